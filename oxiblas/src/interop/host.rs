//! Conversions between [`Matrix`] and the matrices of ndarray, faer and nalgebra.

use bytemuck::Pod;

use crate::{AsStream, Layout, Matrix, Result};

impl<T: Pod> Matrix<T> {
    /// Uploads entries that lie `strides` apart, in the layout in which they lie closer.
    fn gather(
        stream: &impl AsStream,
        [rows, cols]: [usize; 2],
        strides: [usize; 2],
        entry: impl Fn(usize, usize) -> T,
    ) -> Result<Self> {
        let layout = if strides[0] <= strides[1] {
            Layout::ColMajor
        } else {
            Layout::RowMajor
        };
        // First on the device, which refuses the absurd size of a broadcast view.
        let mut matrix = Self::zeros(stream, rows, cols, layout)?;
        let mut host = crate::memory::host_zeros(rows * cols)?;
        let line_len = if layout == Layout::ColMajor {
            rows
        } else {
            cols
        };
        for (line, entries) in host.chunks_mut(line_len.max(1)).enumerate() {
            for (at, to) in entries.iter_mut().enumerate() {
                *to = if layout == Layout::ColMajor {
                    entry(at, line)
                } else {
                    entry(line, at)
                };
            }
        }
        stream.as_stream().upload(&host, matrix.as_slice_mut())?;
        Ok(matrix)
    }

    /// Downloads the entries, and gives a function from a row and a column to one of them.
    fn entries(&self) -> Result<impl Fn(usize, usize) -> T> {
        let (host, shape) = (self.to_vec()?, self.view().shape());
        Ok(move |row, col| host[shape.offset_of(row, col, 0)])
    }

    /// A copy of an ndarray view, whatever its strides.
    #[cfg(feature = "ndarray")]
    pub fn from_ndarray(stream: &impl AsStream, host: ndarray::ArrayView2<'_, T>) -> Result<Self> {
        let strides = [0, 1].map(|axis| host.strides()[axis].unsigned_abs());
        Self::gather(stream, host.dim().into(), strides, |row, col| {
            host[(row, col)]
        })
    }

    /// Downloads the matrix, as [`Self::to_vec`] does.
    #[cfg(feature = "ndarray")]
    pub fn to_ndarray(&self) -> Result<ndarray::Array2<T>> {
        let entry = self.entries()?;
        Ok(ndarray::Array2::from_shape_fn(
            (self.rows(), self.cols()),
            |(row, col)| entry(row, col),
        ))
    }

    /// A copy of a faer view, whatever its strides.
    #[cfg(feature = "faer")]
    pub fn from_faer(stream: &impl AsStream, host: faer::MatRef<'_, T>) -> Result<Self> {
        let strides = [host.row_stride(), host.col_stride()].map(isize::unsigned_abs);
        Self::gather(stream, host.shape().into(), strides, |row, col| {
            host[(row, col)]
        })
    }

    /// Downloads the matrix, as [`Self::to_vec`] does.
    #[cfg(feature = "faer")]
    pub fn to_faer(&self) -> Result<faer::Mat<T>> {
        Ok(faer::Mat::from_fn(
            self.rows(),
            self.cols(),
            self.entries()?,
        ))
    }

    /// A copy of a nalgebra matrix or view, whatever its strides.
    #[cfg(feature = "nalgebra")]
    pub fn from_nalgebra<R: nalgebra::Dim, C: nalgebra::Dim>(
        stream: &impl AsStream,
        host: &nalgebra::Matrix<T, R, C, impl nalgebra::RawStorage<T, R, C>>,
    ) -> Result<Self> {
        Self::gather(
            stream,
            host.shape().into(),
            host.strides().into(),
            |row, col| host[(row, col)],
        )
    }

    /// Downloads the matrix, as [`Self::to_vec`] does.
    #[cfg(feature = "nalgebra")]
    pub fn to_nalgebra(&self) -> Result<nalgebra::DMatrix<T>>
    where
        T: nalgebra::Scalar,
    {
        Ok(nalgebra::DMatrix::from_fn(
            self.rows(),
            self.cols(),
            self.entries()?,
        ))
    }
}
