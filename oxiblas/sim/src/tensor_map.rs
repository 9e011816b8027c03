//! The simulator's own encoding of the descriptors that `cp.async.bulk.tensor` takes.

use bytemuck::{Pod, Zeroable};

/// Tells a tensor map from other bytes.
const SIGNATURE: [u8; 8] = *b"oxitile3";

/// A tensor of rank 3 in global memory, and the box of it that one copy moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TiledTensor {
    /// The address of the first element, a multiple of 16.
    pub address: u64,
    /// The bytes from an element to the next along dimensions 1 and 2, multiples of 16.
    pub strides: [u64; 2],
    /// The elements along each dimension. Dimension 0 is contiguous.
    pub extents: [u32; 3],
    /// The elements of the box along each dimension. Its lines are multiples of 16 bytes.
    pub tile: [u32; 3],
    /// 1, 2, 4 or 8.
    pub element_bytes: u32,
    /// The bytes among which 16-byte pieces change places in shared memory: 16 (none), 32, 64 or 128.
    pub swizzle_bytes: u32,
}

impl TiledTensor {
    /// The size of a tensor map.
    pub const ENCODED_BYTES: usize = 128;

    /// The value of a kernel's `.param .align 64 .b8 name[128]`.
    pub fn encode(&self) -> [u8; Self::ENCODED_BYTES] {
        let mut bytes = [0; Self::ENCODED_BYTES];
        let (signature, fields) = bytes.split_at_mut(SIGNATURE.len());
        signature.copy_from_slice(&SIGNATURE);
        fields[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(self));
        bytes
    }

    /// The tensor that `bytes` start with, if they hold one that a driver would have encoded.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = bytes.strip_prefix(&SIGNATURE)?.get(..size_of::<Self>())?;
        let tensor: Self = bytemuck::pod_read_unaligned(fields);
        let line_bytes = tensor.tile[0].checked_mul(tensor.element_bytes)?;
        let [line_stride, plane_stride] = tensor.strides;
        let distances = tensor.address | line_stride | plane_stride | u64::from(line_bytes);
        let is_valid = matches!(tensor.element_bytes, 1 | 2 | 4 | 8)
            && tensor.tile.iter().all(|extent| (1..=256).contains(extent))
            && distances.is_multiple_of(PIECE.into())
            && match tensor.swizzle_bytes {
                PIECE => true,
                span => matches!(span, 32 | 64 | 128) && span == line_bytes,
            };
        is_valid.then_some(tensor)
    }

    pub(crate) fn tile_bytes(&self) -> u64 {
        self.tile.map(u64::from).iter().product::<u64>() * u64::from(self.element_bytes)
    }
}

/// The generic address of a kernel's parameters, far from shared and global addresses.
pub(crate) const PARAM_WINDOW: u64 = 0x6000_0000_0000;

/// The bytes that bulk copies and `wgmma` keep together.
pub(crate) const PIECE: u32 = 16;

/// Where a swizzle among `span` bytes puts the piece of shared memory at `address`.
#[inline(always)]
pub(crate) fn swizzled(address: u64, span: u32) -> u64 {
    address ^ address >> 3 & u64::from(span - PIECE)
}
