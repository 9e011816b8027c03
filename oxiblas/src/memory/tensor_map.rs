//! Matrices as Hopper's tensor memory accelerator (TMA) sees them.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use oxiblas_sim::TiledTensor;

use super::block::Access;
use super::view::View;
use super::{MatrixMut, MatrixRef};
use crate::device::backend::EncodedTensor;
use crate::launch::{KernelArg, Launch};
use crate::{AsStream, Result};

const OLDEST_SM: u32 = 90;
/// Addresses, strides and the lines of a tile are multiples of this many bytes.
const GRAIN: u64 = 16;
/// Kernels give coordinates as `i32`.
const MAX_EXTENT: usize = i32::MAX as usize;
const STRIDE_LIMIT: u128 = 1 << 40;
const MAX_TILE_EXTENT: u32 = 256;
const PARAM_ALIGNMENT: usize = 64;

/// How the 16-byte pieces of each line of a tile change places in shared memory, to spread the
/// lines over its banks. A swizzled tile's lines have exactly the bytes that the name gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    /// Lines lie as they do in the matrix.
    None,
    /// Bit 7 of the address is XORed into bit 4.
    Bytes32,
    /// Bits 7 and 8 of the address are XORed into bits 4 and 5.
    Bytes64,
    /// Bits 7 to 9 of the address are XORed into bits 4 to 6.
    Bytes128,
}

impl Swizzle {
    fn bytes(self) -> u32 {
        match self {
            Self::None => 16,
            Self::Bytes32 => 32,
            Self::Bytes64 => 64,
            Self::Bytes128 => 128,
        }
    }
}

/// Why a matrix cannot have a tensor map.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum TensorMapError {
    /// The card has no tensor memory accelerator.
    #[error("a tensor map needs sm_90 or later, but the card is sm_{sm}")]
    Architecture { sm: u32 },
    /// The batch has no stride.
    #[error("a tensor map cannot describe a list of separate matrices")]
    List,
    /// Copies do not conjugate.
    #[error("a tensor map cannot describe a conjugated view")]
    Conjugated,
    /// The matrices are empty or too large.
    #[error("a tensor map needs 1 to 2^31 - 1 rows, columns and batches, not {extent}")]
    Extent { extent: usize },
    /// The first entry is misaligned.
    #[error("the address of a tensor map must be a multiple of 16, not {address:#x}")]
    Address { address: u64 },
    /// The leading dimension or the batch stride is misaligned or too large.
    #[error("the {stride} of a tensor map must be a multiple of 16 bytes below 2^40, not {bytes}")]
    Stride { stride: &'static str, bytes: u128 },
    /// The card stores 16 bytes at a time, so it would write past the end of each line.
    #[error("the lines of an output's tensor map must have a multiple of 16 bytes, not {bytes}")]
    OutputLine { bytes: u64 },
    /// The tile is empty or too large.
    #[error("the tile of a tensor map has 1 to 256 elements each way, not {tile:?}")]
    Tile { tile: [u32; 2] },
    /// The first extent of the tile does not suit the swizzle.
    #[error(
        "the lines of a tile have {bytes} bytes, but must have a multiple of 16, and as many as \
         a swizzle names (here `{swizzle:?}`)"
    )]
    TileLine { bytes: u32, swizzle: Swizzle },
}

/// A strided batch of matrices from which kernels copy whole tiles to shared memory.
///
/// It is a tensor of rank 3: dimension 0 is the matrices' contiguous axis, 1 the other, and 2 the
/// batch. A single or broadcast matrix has only batch 0. Entries outside the tensor read as zero.
///
/// ```
/// use oxiblas::{Device, Layout, Matrix, Swizzle, TensorMap};
///
/// let a = Matrix::<i8>::zeros(&Device::simulator(), 1000, 512, Layout::RowMajor)?;
/// assert!(TensorMap::accepts(&a.view()));
/// // Tiles of 64 rows and 128 columns.
/// let map = TensorMap::new(a.view(), [128, 64], Swizzle::Bytes128)?;
/// assert_eq!(map.extents(), [512, 1000, 1]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct TensorMap<'a, T: Pod> {
    view: View<'a>,
    tensor: TiledTensor,
    encoded: EncodedTensor,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> TensorMap<'a, T> {
    /// A map whose tiles have `tile[0]` entries along the contiguous axis and `tile[1]` along the
    /// other. `T` has 1, 2, 4 or 8 bytes. Fails with a [`TensorMapError`].
    pub fn new(matrix: MatrixRef<'a, T>, tile: [u32; 2], swizzle: Swizzle) -> Result<Self> {
        Self::of(matrix.view, tile, swizzle)
    }

    /// Whether [`TensorMap::new`] succeeds on this matrix, given a valid tile.
    pub fn accepts(matrix: &MatrixRef<'_, T>) -> bool {
        extents_and_strides::<T>(&matrix.view).is_ok()
    }

    /// The entries along the contiguous axis and along the other, and the distinct batches.
    pub fn extents(&self) -> [u32; 3] {
        self.tensor.extents
    }

    fn of(view: View<'a>, tile: [u32; 2], swizzle: Swizzle) -> Result<Self> {
        let element_bytes = const {
            let is_supported = matches!(size_of::<T>(), 1 | 2 | 4 | 8);
            assert!(is_supported, "elements must have 1, 2, 4 or 8 bytes");
            size_of::<T>() as u32
        };
        let (extents, strides) = extents_and_strides::<T>(&view)?;
        check_tile(tile, element_bytes, swizzle)?;
        let tensor = TiledTensor {
            address: view.place.base,
            strides,
            extents,
            tile: [tile[0], tile[1], 1],
            element_bytes,
            swizzle_bytes: swizzle.bytes(),
        };
        let backend = &view.device.as_stream().queue.backend;
        Ok(Self {
            view,
            tensor,
            encoded: backend.encode_tensor(&tensor)?,
            element: PhantomData,
        })
    }

    fn write_as(&self, access: Access, launch: &mut Launch<'_>) {
        launch.points_to::<T>(Some(self.view.block.used(access)));
        launch.bytes(&self.encoded, PARAM_ALIGNMENT);
    }
}

/// Like a [`TensorMap`], for copying tiles from shared memory. Entries outside it are dropped.
#[derive(Debug)]
pub struct TensorMapMut<'a, T: Pod>(TensorMap<'a, T>);

impl<'a, T: Pod> TensorMapMut<'a, T> {
    /// As [`TensorMap::new`], for a matrix whose contiguous lines have a multiple of 16 bytes.
    pub fn new(matrix: MatrixMut<'a, T>, tile: [u32; 2], swizzle: Swizzle) -> Result<Self> {
        let map = TensorMap::of(matrix.view, tile, swizzle)?;
        check_output_lines::<T>(&matrix.view)?;
        Ok(Self(map))
    }

    /// As [`TensorMap::accepts`].
    pub fn accepts(matrix: &MatrixMut<'_, T>) -> bool {
        TensorMap::accepts(&matrix.as_ref()) && check_output_lines::<T>(&matrix.view).is_ok()
    }

    /// As [`TensorMap::extents`].
    pub fn extents(&self) -> [u32; 3] {
        self.0.extents()
    }

    /// The same map for a shorter time, so that this one can be used again afterwards.
    pub fn reborrow(&mut self) -> TensorMapMut<'_, T> {
        TensorMapMut(self.0)
    }
}

fn extents_and_strides<T>(view: &View<'_>) -> Result<([u32; 3], [u64; 2]), TensorMapError> {
    let (shape, address, sm) = (view.shape, view.place.base, view.device.card().sm);
    if sm < OLDEST_SM {
        return Err(TensorMapError::Architecture { sm });
    }
    if view.place.table != 0 {
        return Err(TensorMapError::List);
    }
    if view.conjugated {
        return Err(TensorMapError::Conjugated);
    }
    let (line_length, lines) = shape.lines();
    let batches = match shape.batch_stride {
        0 => shape.batches.min(1),
        _ => shape.batches,
    };
    let extents = [line_length, lines, batches];
    if let Some(&extent) = extents.iter().find(|n| !(1..=MAX_EXTENT).contains(n)) {
        return Err(TensorMapError::Extent { extent });
    }
    if !address.is_multiple_of(GRAIN) {
        return Err(TensorMapError::Address { address });
    }
    let bytes_of = |elements: usize| elements as u128 * size_of::<T>() as u128;
    let checked = |stride, bytes: u128| {
        let is_valid = bytes.is_multiple_of(GRAIN.into()) && bytes < STRIDE_LIMIT;
        (is_valid.then_some(bytes as u64)).ok_or(TensorMapError::Stride { stride, bytes })
    };
    // A stride that is never taken still has to be valid for the driver.
    let line_stride = match lines {
        1 => bytes_of(line_length).next_multiple_of(GRAIN.into()),
        _ => bytes_of(shape.leading_dimension),
    };
    let batch_stride = match batches {
        1 => line_stride * lines as u128,
        _ => bytes_of(shape.batch_stride),
    };
    let strides = [
        checked("leading dimension", line_stride)?,
        checked("batch stride", batch_stride)?,
    ];
    Ok((extents.map(|extent| extent as u32), strides))
}

/// The view must have valid extents.
fn check_output_lines<T>(view: &View<'_>) -> Result<(), TensorMapError> {
    let bytes = (view.shape.lines().0 * size_of::<T>()) as u64;
    (bytes.is_multiple_of(GRAIN).then_some(())).ok_or(TensorMapError::OutputLine { bytes })
}

fn check_tile(tile: [u32; 2], element_bytes: u32, swizzle: Swizzle) -> Result<(), TensorMapError> {
    if !tile.iter().all(|n| (1..=MAX_TILE_EXTENT).contains(n)) {
        return Err(TensorMapError::Tile { tile });
    }
    let bytes = tile[0] * element_bytes;
    let suits = match swizzle {
        Swizzle::None => u64::from(bytes).is_multiple_of(GRAIN),
        _ => bytes == swizzle.bytes(),
    };
    (suits.then_some(())).ok_or(TensorMapError::TileLine { bytes, swizzle })
}

// SAFETY: a tensor map of a view, which was checked against its memory.
unsafe impl<T: Pod> KernelArg for TensorMap<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.write_as(Access::Read, launch);
    }
}

// SAFETY: as for `TensorMap`.
unsafe impl<T: Pod> KernelArg for TensorMapMut<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.0.write_as(Access::Write, launch);
    }
}

impl<T: Pod> fmt::Debug for TensorMap<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TensorMap").field(&self.tensor).finish()
    }
}
