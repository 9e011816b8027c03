//! Vectors and matrices alike, as the columns that vector operations work on.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::block::Access;
use super::view::{Direction, View};
use super::{Buffer, Matrix, MatrixMut, MatrixRef, Slice, SliceMut, VectorMut, VectorRef};
use crate::launch::{KernelArg, Launch};
use crate::{Device, Layout, Result, Shape};

/// Columns to read: a `&`[`Buffer`], [`Slice`] or [`VectorRef`] as one, or all those of a
/// `&`[`Matrix`] or [`MatrixRef`]. Views may be batches.
#[derive(Clone, Copy, Debug)]
pub struct Columns<'a, T: Pod> {
    view: View<'a>,
    direction: Direction,
    element: PhantomData<fn() -> T>,
}

/// Columns to write: what [`Columns`] takes, but mutable.
#[derive(Debug)]
pub struct ColumnsMut<'a, T: Pod>(Columns<'a, T>);

impl<'a, T: Pod> Columns<'a, T> {
    fn of(view: View<'a>, direction: Direction) -> Self {
        Self {
            view,
            direction,
            element: PhantomData,
        }
    }

    /// The rows, columns and batches.
    pub(crate) fn size(&self) -> [usize; 3] {
        let shape = self.view.shape;
        [shape.rows, shape.cols, shape.batches]
    }

    pub(crate) fn shape(&self) -> Shape {
        self.view.shape
    }

    pub(crate) fn device(&self) -> &'a Device {
        self.view.device
    }

    /// Checks that `stream` can reach this argument of an operation.
    pub(crate) fn check_device(
        &self,
        stream: &crate::Stream,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<()> {
        (self.view.block).check_device(&stream.queue, operation, argument)
    }

    pub(crate) fn conjugate(mut self) -> Self {
        self.view.conjugated ^= true;
        self
    }

    pub(crate) fn broadcast(self, batches: usize) -> Result<Self> {
        Ok(Self::of(self.view.broadcast(batches)?, self.direction))
    }

    /// How many consecutive columns lie closer to one another than the entries of each do.
    pub(crate) fn interleaved(&self) -> usize {
        let shape = self.view.shape;
        let (down, across) = shape.strides();
        let (count, step) = match shape.cols {
            1 => (shape.batches, shape.batch_stride),
            cols => (cols, across),
        };
        if 0 < step && step < down { count } else { 1 }
    }

    /// The same entries as a matrix, unless they are a reversed vector.
    pub(crate) fn as_matrix(&self) -> Option<MatrixRef<'a, T>> {
        (self.direction == Direction::Forward).then(|| MatrixRef::of(self.view))
    }

    /// Every entry in one column, in the order of memory, if nothing lies between them.
    pub(crate) fn joined(mut self) -> Option<Self> {
        let shape = self.view.shape;
        let ((length, lines), entries) = (shape.lines(), shape.rows * shape.cols);
        let is_dense = self.direction == Direction::Forward
            && (lines == 1 || shape.leading_dimension == length)
            && (shape.batches == 1 || shape.batch_stride == entries);
        is_dense.then(|| {
            self.view.shape = Shape::new(entries * shape.batches, 1, Layout::ColMajor);
            self
        })
    }
}

impl<'a, T: Pod> ColumnsMut<'a, T> {
    /// As [`Columns::as_matrix`].
    pub(crate) fn as_matrix(&mut self) -> Option<MatrixMut<'_, T>> {
        self.0.as_matrix().map(|matrix| MatrixMut::of(matrix.view))
    }

    /// As [`Columns::joined`].
    pub(crate) fn joined(&mut self) -> Option<ColumnsMut<'_, T>> {
        self.0.joined().map(ColumnsMut)
    }
}

/// A mutable view whose entries the library also reads, before or after the work that writes them.
pub(crate) trait Written<'a, T: Pod> {
    fn entries(&self) -> Columns<'a, T>;
}

impl<'a, T: Pod> Written<'a, T> for ColumnsMut<'a, T> {
    fn entries(&self) -> Columns<'a, T> {
        self.0
    }
}

impl<'a, T: Pod> Written<'a, T> for MatrixMut<'a, T> {
    fn entries(&self) -> Columns<'a, T> {
        Columns::of(self.view, Direction::Forward)
    }
}

impl<'a, T: Pod> Written<'a, T> for VectorMut<'a, T> {
    fn entries(&self) -> Columns<'a, T> {
        Columns::of(self.view, self.direction)
    }
}

impl<'a, T: Pod> Written<'a, T> for SliceMut<'a, T> {
    fn entries(&self) -> Columns<'a, T> {
        self.0.into()
    }
}

macro_rules! conversions {
    ($To:ident: $($From:ty => |$from:ident| $columns:expr;)*) => {$(
        impl<'a, T: Pod> From<$From> for $To<'a, T> {
            fn from($from: $From) -> Self {
                $columns
            }
        }
    )*};
}

conversions! { Columns:
    MatrixRef<'a, T> => |matrix| Self::of(matrix.view, Direction::Forward);
    VectorRef<'a, T> => |vector| Self::of(vector.view, vector.direction);
    Slice<'a, T> => |slice| VectorRef::from(slice).into();
    &'a Buffer<T> => |buffer| buffer.as_slice().into();
    &'a Matrix<T> => |matrix| matrix.view().into();
}

conversions! { ColumnsMut:
    MatrixMut<'a, T> => |matrix| Self(matrix.entries());
    VectorMut<'a, T> => |vector| Self(vector.entries());
    SliceMut<'a, T> => |slice| Self(slice.entries());
    &'a mut Buffer<T> => |buffer| buffer.as_slice_mut().into();
    &'a mut Matrix<T> => |matrix| matrix.view_mut().into();
}

// SAFETY: the fields of a view, which was checked against its memory.
unsafe impl<T: Pod> KernelArg for Columns<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        self.view.write::<T>(self.direction, Access::Read, launch);
    }
}

// SAFETY: as for `Columns`.
unsafe impl<T: Pod> KernelArg for ColumnsMut<'_, T> {
    fn write(&self, launch: &mut Launch<'_>) {
        (self.0.view).write::<T>(self.0.direction, Access::Write, launch);
    }
}

// SAFETY: as for `Columns`; `None` is a matrix with no batches, through which nothing can be read.
unsafe impl<T: Pod> KernelArg for Option<Columns<'_, T>> {
    fn write(&self, launch: &mut Launch<'_>) {
        match self {
            Some(columns) => columns.write(launch),
            None => super::planar::Optional::<MatrixRef<'_, T>>(None).write(launch),
        }
    }
}
