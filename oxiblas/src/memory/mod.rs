//! Device memory, and the slices and views that kernels take.

pub(crate) mod block;
mod buffer;
pub(crate) mod claims;
mod columns;
mod list;
mod matrix;
mod matrix_mut;
mod matrix_ref;
mod pinned;
pub(crate) mod planar;
mod scalar;
mod slice;
mod tensor_map;
mod transfer;
mod vector;
mod view;

pub use self::buffer::Buffer;
pub(crate) use self::columns::Written;
pub use self::columns::{Columns, ColumnsMut};
pub use self::list::{MatrixList, MatrixListMut};
pub use self::matrix::Matrix;
pub use self::matrix_mut::MatrixMut;
pub use self::matrix_ref::MatrixRef;
pub use self::pinned::PinnedBuffer;
pub use self::planar::{PlanarMatrix, PlanarMut, PlanarRef};
pub use self::scalar::Scalar;
pub use self::slice::{Slice, SliceMut};
pub use self::tensor_map::{Swizzle, TensorMap, TensorMapError, TensorMapMut};
pub(crate) use self::transfer::host_zeros;
pub use self::vector::{VectorMut, VectorRef};
use crate::{Error, Result};

/// The size of `len` elements, if any memory could be that large.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "elements must have a size") };
    let bytes = len as u128 * size_of::<T>() as u128;
    match isize::try_from(bytes) {
        Ok(bytes) => Ok(bytes as usize),
        Err(_) => Err(Error::OutOfMemory { bytes }),
    }
}

/// Checks that the `bytes` at `address` are whole `T`s, aligned as kernels take elements to be.
pub(crate) fn check_elements<T>(address: u64, bytes: usize) -> Result<()> {
    let size = bytes_of::<T>(1)?;
    let alignment = 1 << size.trailing_zeros().min(4);
    match bytes.is_multiple_of(size) && address.is_multiple_of(alignment) {
        true => Ok(()),
        false => Err(Error::Cast {
            bytes,
            address,
            size,
            alignment,
        }),
    }
}
