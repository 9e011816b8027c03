//! Matrices to read.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::block::Access;
use super::view::{Direction, View, matrix_getters};
use super::{Slice, VectorRef};
use crate::launch::{KernelArg, Launch};
use crate::{Op, Result, Shape};

/// A matrix, or a batch of them, in device memory that is borrowed for reading.
///
/// Transposing, conjugating and slicing make another view and touch no memory.
///
/// ```
/// use oxiblas::{Buffer, Complex32, Device, Layout, MatrixRef, Shape};
///
/// let memory = Buffer::<Complex32>::zeros(&Device::auto()?, 100)?;
/// let shape = Shape::new(3, 2, Layout::ColMajor).with_leading_dimension(4).batched(10, 8);
/// let a = MatrixRef::new(memory.slice(5..)?, shape)?.adjoint();
/// assert_eq!((a.rows(), a.cols(), a.batches()), (2, 3, 10));
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MatrixRef<'a, T: Pod> {
    pub(super) view: View<'a>,
    element: PhantomData<fn() -> T>,
}

impl<'a, T: Pod> MatrixRef<'a, T> {
    /// The matrices of `shape`, from the start of `memory`. Fails unless they fit in it.
    pub fn new(memory: impl Into<Slice<'a, T>>, shape: Shape) -> Result<Self> {
        View::new(memory.into(), shape, Access::Read).map(Self::of)
    }

    pub(super) fn of(view: View<'a>) -> Self {
        let element = PhantomData;
        Self { view, element }
    }

    matrix_getters!();

    /// The address of the first entry, unless the matrices are a list.
    pub(crate) fn address(&self) -> Option<u64> {
        let place = self.view.place;
        (place.table == 0).then_some(place.base)
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        Self::of(self.view.transpose())
    }

    /// The complex conjugate of each entry.
    pub fn conjugate(mut self) -> Self {
        self.view.conjugated ^= true;
        self
    }

    /// Aᴴ, the conjugate transpose.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// op(A), for an operation that is chosen at run time.
    pub fn apply(self, op: Op) -> Self {
        match op {
            Op::N => self,
            Op::T => self.transpose(),
            Op::C => self.adjoint(),
            Op::R => self.conjugate(),
        }
    }

    /// These rows and columns of each matrix.
    pub fn submatrix(
        self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Self> {
        self.view.submatrix::<T>(rows, cols).map(Self::of)
    }

    /// One column of each matrix.
    pub fn col(self, col: usize) -> Result<VectorRef<'a, T>> {
        let column = self.view.submatrix::<T>(.., col..=col)?;
        Ok(VectorRef::of(column, Direction::Forward))
    }

    /// One row of each matrix.
    pub fn row(self, row: usize) -> Result<VectorRef<'a, T>> {
        self.submatrix(row..=row, ..)?.transpose().col(0)
    }

    /// The diagonal of each matrix.
    pub fn diagonal(self) -> VectorRef<'a, T> {
        VectorRef::of(self.view.diagonal(), Direction::Forward)
    }

    /// Every column, as a batch of vectors. Fails unless this is a single matrix.
    pub fn columns(self) -> Result<VectorRef<'a, T>> {
        Ok(VectorRef::of(self.view.columns()?, Direction::Forward))
    }

    /// A batch of `batches` matrices: a single one repeated, or this batch if it has that many.
    pub fn broadcast(self, batches: usize) -> Result<Self> {
        self.view.broadcast(batches).map(Self::of)
    }
}

// SAFETY: the fields of a view, which was checked against its memory.
unsafe impl<T: Pod> KernelArg for MatrixRef<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.view
            .write::<T>(Direction::Forward, Access::Read, launch);
    }
}
