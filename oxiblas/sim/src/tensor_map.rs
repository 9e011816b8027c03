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
}
