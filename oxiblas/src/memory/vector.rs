//! Vectors with any nonzero increment. Kernels get them as matrices of one column.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::block::Access;
use super::slice::range_of;
use super::view::{Direction, View, view_getters};
use super::{Buffer, Slice, SliceMut};
use crate::launch::{KernelArg, Launch};
use crate::{Layout, Result, Shape, ShapeError};

/// One vector as a column, and the direction in which its rows are counted.
fn column(len: usize, increment: isize) -> Result<(Shape, Direction)> {
    let direction = match increment {
        0 => return Err(ShapeError::ZeroIncrement.into()),
        1.. => Direction::Forward,
        _ => Direction::Backward,
    };
    let shape = Shape::new(len, 1, Layout::RowMajor);
    let shape = shape.with_leading_dimension(increment.unsigned_abs());
    Ok((shape, direction))
}

/// What reading and writing vectors have in common.
macro_rules! vector {
    ($Vector:ident, $Slice:ident, $access:expr, |$memory:ident| $slice:expr) => {
        impl<'a, T: Pod> $Vector<'a, T> {
            /// `len` entries, `increment` elements apart, from the start of `memory`.
            ///
            /// As in BLAS, a negative increment takes the same elements in the opposite order.
            /// Fails if the increment is 0 or the entries do not fit.
            pub fn new(
                memory: impl Into<$Slice<'a, T>>,
                len: usize,
                increment: isize,
            ) -> Result<Self> {
                Self::batched(memory, len, increment, 1, 0)
            }

            /// `batches` such vectors, `batch_stride` elements apart. Outputs must not overlap.
            pub fn batched(
                memory: impl Into<$Slice<'a, T>>,
                len: usize,
                increment: isize,
                batches: usize,
                batch_stride: usize,
            ) -> Result<Self> {
                let (shape, direction) = column(len, increment)?;
                let $memory = memory.into();
                let view = View::new($slice, shape.batched(batches, batch_stride), $access)?;
                Ok(Self::of(view, direction))
            }

            pub(super) fn of(view: View<'a>, direction: Direction) -> Self {
                Self {
                    view,
                    direction,
                    element: PhantomData,
                }
            }

            /// The entries of each vector.
            pub fn len(&self) -> usize {
                self.view.shape.rows
            }

            /// The elements from an entry to the next.
            pub fn increment(&self) -> isize {
                self.view.row_stride(self.direction)
            }

            /// The elements from a vector to the next: 0 for a single one, and for a list.
            pub fn batch_stride(&self) -> usize {
                self.view.shape.batch_stride
            }

            view_getters!();

            /// These entries of each vector.
            pub fn subvector(self, entries: impl RangeBounds<usize>) -> Result<Self> {
                let (entries, len) = (range_of(entries, self.len()), self.len());
                ShapeError::check_range("entries", &entries, len)?;
                let rows = match self.direction {
                    Direction::Forward => entries,
                    Direction::Backward => len - entries.end..len - entries.start,
                };
                Ok(Self::of(
                    self.view.submatrix::<T>(rows, ..)?,
                    self.direction,
                ))
            }

            /// The same entries in the opposite order.
            pub fn reverse(mut self) -> Self {
                self.direction = match self.direction {
                    Direction::Forward => Direction::Backward,
                    Direction::Backward => Direction::Forward,
                };
                self
            }
        }

        /// Every element, in order.
        impl<'a, T: Pod> From<$Slice<'a, T>> for $Vector<'a, T> {
            fn from($memory: $Slice<'a, T>) -> Self {
                let shape = Shape::new($slice.len(), 1, Layout::RowMajor);
                Self::of(View::trusting($slice, shape), Direction::Forward)
            }
        }

        // SAFETY: the fields of a view, which was checked against its memory.
        unsafe impl<T: Pod> KernelArg for $Vector<'_, T> {
            fn write(&self, launch: &mut Launch<'_>) {
                self.view.write::<T>(self.direction, $access, launch);
            }
        }
    };
}

/// A vector, or a batch of them, in device memory that is borrowed for reading.
#[derive(Clone, Copy, Debug)]
pub struct VectorRef<'a, T: Pod> {
    pub(super) view: View<'a>,
    pub(super) direction: Direction,
    element: PhantomData<fn() -> T>,
}

vector!(VectorRef, Slice, Access::Read, |memory| memory);

impl<T: Pod> VectorRef<'_, T> {
    /// The complex conjugate of each entry.
    pub fn conjugate(mut self) -> Self {
        self.view.conjugated ^= true;
        self
    }

    /// A batch of `batches` vectors: a single one repeated, or this batch if it has that many.
    pub fn broadcast(self, batches: usize) -> Result<Self> {
        Ok(Self::of(self.view.broadcast(batches)?, self.direction))
    }
}

impl<'a, T: Pod> From<&'a Buffer<T>> for VectorRef<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.as_slice().into()
    }
}

/// A vector, or a batch of them, in device memory that is borrowed for writing.
#[derive(Debug)]
pub struct VectorMut<'a, T: Pod> {
    pub(super) view: View<'a>,
    pub(super) direction: Direction,
    element: PhantomData<fn() -> T>,
}

vector!(VectorMut, SliceMut, Access::Write, |memory| memory.0);

impl<T: Pod> VectorMut<'_, T> {
    /// The same vectors, to read.
    pub fn as_ref(&self) -> VectorRef<'_, T> {
        VectorRef::of(self.view, self.direction)
    }

    /// The same vectors for a shorter time, so that this view can be used again afterwards.
    pub fn reborrow(&mut self) -> VectorMut<'_, T> {
        VectorMut::of(self.view, self.direction)
    }
}

impl<'a, T: Pod> From<&'a mut Buffer<T>> for VectorMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.as_slice_mut().into()
    }
}
