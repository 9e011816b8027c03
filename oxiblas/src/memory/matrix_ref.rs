//! Matrices to read.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::block::Access;
use super::view::{Direction, View, matrix_methods};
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

    matrix_methods!(VectorRef);

    /// The address of the first entry, unless the matrices are a list.
    pub(crate) fn address(&self) -> Option<u64> {
        let place = self.view.place;
        (place.table == 0).then_some(place.base)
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
