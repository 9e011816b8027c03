//! The caller's arrays. Only the entries that a routine refers to are read or written, since other
//! threads may be using the rest.

use std::ffi::c_int;
use std::sync::LazyLock;

use oxiblas::{Complex, Device, Layout, Matrix, Op, Real, Uplo};

use crate::arguments::{Integer, Result};

static DEVICE: LazyLock<oxiblas::Result<Device>> = LazyLock::new(Device::auto);

/// A matrix, a triangle of one, or a vector as one column.
pub struct HostArray<T> {
    first: *mut Complex<T>,
    size: [usize; 2],
    strides: [isize; 2],
    triangle: Option<Uplo>,
}

impl<T: Real> HostArray<T> {
    /// The matrix that has `size` after `op`. Its leading dimension is the argument `number`.
    ///
    /// # Safety
    /// Its entries can be read if it is uploaded, and written if it is stored.
    pub unsafe fn matrix(
        first: *mut Complex<T>,
        op: Op,
        mut size: [usize; 2],
        leading: Integer,
        number: c_int,
    ) -> Result<Self> {
        if op.transposes() {
            size.reverse();
        }
        let strides = [1, leading.at_least(number, size[0].max(1))? as isize];
        Ok(Self {
            first,
            size,
            strides,
            triangle: None,
        })
    }

    /// A negative increment counts from the far end.
    ///
    /// # Safety
    /// As for a matrix.
    pub unsafe fn vector(start: *mut Complex<T>, len: usize, increment: isize) -> Self {
        let first = start.wrapping_offset(len.saturating_sub(1) as isize * (-increment).max(0));
        Self {
            first,
            size: [len, 1],
            strides: [increment, 0],
            triangle: None,
        }
    }

    pub fn triangle(self, uplo: Uplo) -> Self {
        Self {
            triangle: Some(uplo),
            ..self
        }
    }

    /// The position of each entry in a packed copy, and its address.
    fn entries(&self) -> impl Iterator<Item = (usize, *mut Complex<T>)> {
        let ([rows, cols], [down, across]) = (self.size, self.strides);
        let all = (0..cols).flat_map(move |col| (0..rows).map(move |row| (row, col)));
        all.filter(|&(row, col)| self.triangle.is_none_or(|uplo| uplo.contains(row, col)))
            .map(move |(row, col)| {
                (
                    row + rows * col,
                    self.first
                        .wrapping_offset(row as isize * down + col as isize * across),
                )
            })
    }

    /// A packed copy on the device, or zeros unless the routine `reads` it.
    pub fn upload(&self, reads: bool) -> Result<Matrix<Complex<T>>> {
        let (device, [rows, cols]) = (DEVICE.as_ref().map_err(Clone::clone)?, self.size);
        if !reads {
            return Ok(Matrix::zeros(device, rows, cols, Layout::ColMajor)?);
        }
        let mut packed = vec![Complex::default(); rows * cols];
        for (at, entry) in self.entries() {
            // SAFETY: the promise with which it was made.
            packed[at] = unsafe { entry.read() };
        }
        Ok(Matrix::from_slice(
            device,
            &packed,
            rows,
            cols,
            Layout::ColMajor,
        )?)
    }

    pub fn store(&self, result: &Matrix<Complex<T>>) -> Result {
        let packed = result.to_vec()?;
        for (at, entry) in self.entries() {
            // SAFETY: the promise with which it was made.
            unsafe { entry.write(packed[at]) };
        }
        Ok(())
    }
}
