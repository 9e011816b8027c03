//! Sparse matrices to read.

use bytemuck::Pod;

use super::{SparseError, Structure};
use crate::{Error, Result, Slice};

/// A [`Structure`] with values: a block-sparse matrix, or a batch of them.
#[derive(Clone, Copy, Debug)]
pub struct SparseRef<'a, T: Pod> {
    pub(super) structure: &'a Structure,
    pub(super) values: Slice<'a, T>,
    pub(super) batches: usize,
    pub(super) value_stride: usize,
    pub(super) conjugated: bool,
}

impl<'a, T: Pod> SparseRef<'a, T> {
    /// The matrix with these values. A batch of structures shares them.
    ///
    /// This checks only their number and device, so new values on an old structure cost nothing.
    pub fn new(structure: &'a Structure, values: impl Into<Slice<'a, T>>) -> Result<Self> {
        Self::batched(structure, values, structure.batches(), 0)
    }

    /// `batches` matrices whose values lie `stride` apart, on one structure or on one each.
    pub fn batched(
        structure: &'a Structure,
        values: impl Into<Slice<'a, T>>,
        batches: usize,
        stride: usize,
    ) -> Result<Self> {
        if structure.batches() != 1 {
            let structures = ("the batches of the structure", structure.batches());
            Error::check_equal("sparse batch", structures, ("the count", batches))?;
        }
        let values = values.into();
        structure
            .description
            .check_device(values.device(), "values")?;
        let each = structure.slots() as u128 * structure.shape().block_len() as u128;
        SparseError::check_len("values", values.len(), each, (batches, stride))?;
        Ok(Self {
            structure,
            values,
            batches,
            value_stride: if batches == 1 { 0 } else { stride },
            conjugated: false,
        })
    }

    /// The complex conjugate of each entry.
    pub fn conjugate(self) -> Self {
        Self {
            conjugated: !self.conjugated,
            ..self
        }
    }

    /// Where the blocks are.
    pub fn structure(&self) -> &'a Structure {
        self.structure
    }

    /// The number of matrices.
    pub fn batches(&self) -> usize {
        self.batches
    }
}
