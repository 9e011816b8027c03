//! Owned matrices.

use bytemuck::Pod;

use super::view::View;
use super::{Buffer, MatrixMut, MatrixRef, Slice, SliceMut};
use crate::{AsStream, Device, Error, Layout, Result, Shape};

/// A matrix in device memory of its own, with no padding.
///
/// For padding or batches, make a [`MatrixRef`] or a [`MatrixMut`] over a [`Buffer`].
#[derive(Debug)]
pub struct Matrix<T: Pod> {
    buffer: Buffer<T>,
    shape: Shape,
}

impl<T: Pod> Matrix<T> {
    /// A copy of `host`, which holds exactly `rows` × `cols` entries in the order of `layout`.
    pub fn from_slice(
        stream: &impl AsStream,
        host: &[T],
        rows: usize,
        cols: usize,
        layout: Layout,
    ) -> Result<Self> {
        let shape = Shape::new(rows, cols, layout);
        let given = ("the length of `host`", host.len());
        Error::check_equal("Matrix::from_slice", given, ("rows × cols", shape.span()?))?;
        let buffer = Buffer::from_slice(stream, host)?;
        Ok(Self { buffer, shape })
    }

    /// A matrix of zeros.
    pub fn zeros(stream: &impl AsStream, rows: usize, cols: usize, layout: Layout) -> Result<Self> {
        let shape = Shape::new(rows, cols, layout);
        let buffer = Buffer::zeros(stream, shape.span()?)?;
        Ok(Self { buffer, shape })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.shape.cols
    }

    /// Whether columns or rows are contiguous.
    pub fn layout(&self) -> Layout {
        self.shape.layout
    }

    /// The device that holds the memory.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// The matrix, to read.
    pub fn view(&self) -> MatrixRef<'_, T> {
        MatrixRef::of(View::trusting(self.as_slice(), self.shape))
    }

    /// The matrix, to write.
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut::of(View::trusting(self.as_slice(), self.shape))
    }

    /// The entries in the order of the layout, to read.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.buffer.as_slice()
    }

    /// The entries in the order of the layout, to write.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        self.buffer.as_slice_mut()
    }

    /// Downloads the entries in the order of the layout, as [`Slice::to_vec`] does.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.buffer.to_vec()
    }
}
