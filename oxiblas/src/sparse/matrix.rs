//! Owned sparse matrices on a device.

use bytemuck::Pod;

use super::{SparseRef, Structure};
use crate::{Buffer, Error, Result, Slice, SliceMut};

/// One block-sparse matrix that owns its structure and its values.
#[derive(Debug)]
pub struct SparseMatrix<T: Pod> {
    structure: Structure,
    values: Buffer<T>,
}

impl<T: Pod> SparseMatrix<T> {
    /// Fails if the values are too few or on another device, or the structure is a batch.
    pub fn new(structure: Structure, values: Buffer<T>) -> Result<Self> {
        let structures = ("the batches of the structure", structure.batches());
        Error::check_equal("SparseMatrix", structures, ("the matrices", 1))?;
        SparseRef::new(&structure, &values)?;
        Ok(Self { structure, values })
    }

    /// The matrix, to multiply.
    pub fn view(&self) -> SparseRef<'_, T> {
        SparseRef {
            structure: &self.structure,
            values: self.values(),
            batches: 1,
            value_stride: 0,
            conjugated: false,
        }
    }

    /// Where the blocks are.
    pub fn structure(&self) -> &Structure {
        &self.structure
    }

    /// The values, in the order of the structure's [`Format`](super::Format).
    pub fn values(&self) -> Slice<'_, T> {
        self.values.as_slice()
    }

    /// The same, to write.
    pub fn values_mut(&mut self) -> SliceMut<'_, T> {
        self.values.as_slice_mut()
    }
}
