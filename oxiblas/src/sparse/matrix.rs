//! Owned sparse matrices on a device.

use bytemuck::Pod;

use super::{HostBlocks, SparseRef, Structure, Value};
use crate::{Buffer, Error, Result, Slice, SliceMut};

/// One block-sparse matrix that owns its structure and its values.
#[derive(Debug)]
pub struct SparseMatrix<T: Pod> {
    structure: Structure,
    values: Buffer<T>,
}

impl<T: Pod> SparseMatrix<T> {
    /// Fails if the values are too few, or the structure is a batch.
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

impl<T: Value> SparseMatrix<T> {
    /// Downloads the matrix. [`HostBlocks::upload`] then gives it in any format.
    pub fn to_host(&self) -> Result<HostBlocks<T>> {
        let description = &self.structure.description;
        let (shape, width) = (description.shape, description.width);
        let addressing = description.format.addressing(shape, width);
        let (columns, values) = (description.columns.to_vec()?, self.values.to_vec()?);
        let starts = description.row_starts()?.pop();
        let mut triplets = Vec::new();
        for row in 0..shape.block_rows() {
            for slot in starts
                .as_ref()
                .map_or(0..width, |starts| starts[row]..starts[row + 1])
            {
                let stored = columns[addressing.index.at(row, slot)];
                let Ok(col) = usize::try_from(stored.saturating_sub(description.base as i64))
                else {
                    continue;
                };
                let value = |[r, c]: [usize; 2]| values[addressing.entry(row, slot, r, c)];
                triplets.extend(
                    shape
                        .entries_of(row, col)
                        .map(|([i, j], at)| (i, j, value(at))),
                );
            }
        }
        HostBlocks::from_triplets(shape, triplets)
    }

    /// A copy of Aᵀ in the same format, made on the host. Its [conjugate](SparseRef::conjugate) is Aᴴ.
    pub fn transposed(&self) -> Result<Self> {
        let transpose = self.to_host()?.transpose()?;
        transpose.upload(self.structure.device(), self.structure.format())
    }
}
