//! Matrices to write.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::block::Access;
use super::view::{Direction, View, matrix_methods};
use super::{MatrixRef, SliceMut, VectorMut};
use crate::launch::{KernelArg, Launch};
use crate::{Result, Shape};

/// A matrix, or a batch of them, in device memory that is borrowed for writing.
///
/// No two entries share an element, and nothing else can borrow them.
#[derive(Debug)]
pub struct MatrixMut<'a, T: Pod> {
    pub(super) view: View<'a>,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> MatrixMut<'a, T> {
    /// The matrices of `shape`, from the start of `memory`.
    ///
    /// Fails unless they fit in it and do not overlap.
    pub fn new(memory: impl Into<SliceMut<'a, T>>, shape: Shape) -> Result<Self> {
        View::new(memory.into().0, shape, Access::Write).map(Self::of)
    }

    matrix_methods!(VectorMut);

    /// The same matrices, to read.
    pub fn as_ref(&self) -> MatrixRef<'_, T> {
        MatrixRef::of(self.view)
    }

    /// The same matrices for a shorter time, so that this view can be used again afterwards.
    pub fn reborrow(&mut self) -> MatrixMut<'_, T> {
        MatrixMut::of(self.view)
    }

    /// The columns before `col`, and the rest: one can be an input while the other is written.
    pub fn split_at_col(self, col: usize) -> Result<(Self, Self)> {
        let left = Self::of(self.view).submatrix(.., ..col)?;
        Ok((left, self.submatrix(.., col..)?))
    }

    /// The rows before `row`, and the rest.
    pub fn split_at_row(self, row: usize) -> Result<(Self, Self)> {
        let top = Self::of(self.view).submatrix(..row, ..)?;
        Ok((top, self.submatrix(row.., ..)?))
    }
}

// SAFETY: the fields of a view, which was checked against its memory.
unsafe impl<T: Pod> KernelArg for MatrixMut<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.view
            .write::<T>(Direction::Forward, Access::Write, launch);
    }
}
