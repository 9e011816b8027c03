//! What all matrix and vector views are made of, and how kernels get it.

use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;

use bytemuck::Pod;

use super::Slice;
use super::block::{Access, Block};
use super::slice::range_of;
use crate::launch::{KernelArg, Launch};
use crate::{Device, Error, Layout, Result, Shape};

/// A batch of matrices whose every entry is known to lie in live memory.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub device: &'a Device,
    /// The memory of the entries, or else the table that points to it.
    pub block: &'a Arc<Block>,
    pub place: Place,
    pub shape: Shape,
    pub conjugated: bool,
}

/// Where the matrices of a view start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// The address of the first entry or, with a table, its offset in bytes from each address.
    pub base: u64,
    /// The address of one address for each matrix, or 0.
    pub table: u64,
}

impl Place {
    pub fn at(address: u64) -> Self {
        Self {
            base: address,
            table: 0,
        }
    }
}

/// Whether the rows of a view are counted from the first in memory or from the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl<'a> View<'a> {
    /// Checks that `shape` fits `slice` and, for writing, that no entries share an element.
    pub fn new<T: Pod>(slice: Slice<'a, T>, mut shape: Shape, access: Access) -> Result<Self> {
        match access {
            Access::Read => shape.check_input(slice.len())?,
            Access::Write => shape.check_output(slice.len())?,
        }
        // Kernels then broadcast a single matrix without asking.
        if shape.batches == 1 {
            shape.batch_stride = 0;
        }
        Ok(Self::trusting(slice, shape))
    }

    /// `shape` must have been checked against `slice`.
    pub fn trusting<T: Pod>(slice: Slice<'a, T>, shape: Shape) -> Self {
        Self {
            device: slice.device(),
            block: &slice.storage.block,
            place: Place::at(slice.address()),
            shape,
            conjugated: false,
        }
    }

    pub fn transpose(mut self) -> Self {
        self.shape = self.shape.transpose();
        self
    }

    pub fn submatrix<T>(
        mut self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let rows = range_of(rows, self.shape.rows);
        let cols = range_of(cols, self.shape.cols);
        let offset;
        (self.shape, offset) = self.shape.submatrix(rows, cols)?;
        self.place.base += (offset * size_of::<T>()) as u64;
        Ok(self)
    }

    /// This view, or its single matrix repeated, as `batches` matrices to read.
    pub fn broadcast(mut self, batches: usize) -> Result<Self> {
        if self.shape.batches != 1 {
            let (has, wanted) = (("the batches", self.shape.batches), ("the count", batches));
            Error::check_equal("broadcast", has, wanted)?;
        }
        self.shape.batches = batches;
        Ok(self)
    }

    /// The diagonal of each matrix, as a column.
    pub fn diagonal(mut self) -> Self {
        let Shape { rows, cols, .. } = self.shape;
        let len = rows.min(cols);
        // A leading dimension that is never stepped over may be the largest that there is.
        let increment = if len > 1 && !self.shape.is_empty() {
            self.shape.leading_dimension + 1
        } else {
            1
        };
        self.shape = Shape::new(len, 1, Layout::RowMajor)
            .with_leading_dimension(increment)
            .batched(self.shape.batches, self.shape.batch_stride);
        self
    }

    /// The columns of a single matrix, as a batch.
    pub fn columns(mut self) -> Result<Self> {
        let shape = self.shape;
        let batches = ("the batches", shape.batches);
        Error::check_equal("columns", batches, ("those of one matrix", 1))?;
        let batch_stride = if shape.cols == 1 {
            0
        } else {
            shape.strides().1
        };
        self.shape = Shape { cols: 1, ..shape }.batched(shape.cols, batch_stride);
        Ok(self)
    }

    /// The distance to the next row: negative when going backward.
    pub fn row_stride(&self, direction: Direction) -> isize {
        let stride = self.shape.strides().0 as isize;
        match direction {
            Direction::Forward => stride,
            Direction::Backward => -stride,
        }
    }

    pub fn write<T>(&self, direction: Direction, access: Access, launch: &mut Launch<'_>) {
        let Self { place, shape, .. } = *self;
        let first_entry = match direction {
            Direction::Backward if !shape.is_empty() => shape.offset_of(shape.rows - 1, 0, 0),
            _ => 0,
        };
        launch.points_to::<T>(Some(self.block.used(access)));
        let base = place.base + (first_entry * size_of::<T>()) as u64;
        (base, place.table, shape.rows, shape.cols).write(launch);
        (self.row_stride(direction), shape.strides().1).write(launch);
        (shape.batch_stride, shape.batches, self.conjugated).write(launch);
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("place", &self.place)
            .field("shape", &self.shape)
            .field("conjugated", &self.conjugated)
            .finish()
    }
}

/// The getters of every type that has a field `view`.
macro_rules! view_getters {
    () => {
        /// The number of batches.
        pub fn batches(&self) -> usize {
            self.view.shape.batches
        }

        /// Whether there are no entries.
        pub fn is_empty(&self) -> bool {
            self.view.shape.is_empty()
        }

        /// Whether a table of addresses finds the batches, as in a list of more than one.
        pub fn is_list(&self) -> bool {
            self.view.place.table != 0
        }

        /// Whether entries are read as their complex conjugates. Mutable views never are.
        pub fn is_conjugated(&self) -> bool {
            self.view.conjugated
        }

        /// The device that holds the memory.
        pub fn device(&self) -> &'a $crate::Device {
            self.view.device
        }
    };
}

/// What both kinds of matrix view can do. `$Vector` is the kind of their rows and columns.
macro_rules! matrix_methods {
    ($Vector:ident) => {
        pub(super) fn of(view: View<'a>) -> Self {
            let element = PhantomData;
            Self { view, element }
        }

        /// The dimensions and strides. For a list, the stride between batches is 0.
        pub fn shape(&self) -> $crate::Shape {
            self.view.shape
        }

        /// The rows of each matrix.
        pub fn rows(&self) -> usize {
            self.view.shape.rows
        }

        /// The columns of each matrix.
        pub fn cols(&self) -> usize {
            self.view.shape.cols
        }

        /// Whether columns or rows are contiguous.
        pub fn layout(&self) -> $crate::Layout {
            self.view.shape.layout
        }

        /// The elements from an entry to the one below it.
        pub fn row_stride(&self) -> isize {
            self.view.shape.strides().0 as isize
        }

        /// The elements from an entry to the one on its right.
        pub fn col_stride(&self) -> isize {
            self.view.shape.strides().1 as isize
        }

        $crate::memory::view::view_getters!();

        /// Aᵀ.
        pub fn transpose(self) -> Self {
            Self::of(self.view.transpose())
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
        pub fn col(self, col: usize) -> Result<$Vector<'a, T>> {
            let column = self.view.submatrix::<T>(.., col..=col)?;
            Ok($Vector::of(column, Direction::Forward))
        }

        /// One row of each matrix.
        pub fn row(self, row: usize) -> Result<$Vector<'a, T>> {
            self.submatrix(row..=row, ..)?.transpose().col(0)
        }

        /// The diagonal of each matrix.
        pub fn diagonal(self) -> $Vector<'a, T> {
            $Vector::of(self.view.diagonal(), Direction::Forward)
        }

        /// Every column, as a batch of vectors. Fails unless this is a single matrix.
        pub fn columns(self) -> Result<$Vector<'a, T>> {
            Ok($Vector::of(self.view.columns()?, Direction::Forward))
        }
    };
}

pub(super) use {matrix_methods, view_getters};
