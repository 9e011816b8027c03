//! Small matrices that are written out in full.

use oxiblas::sparse::{BlockShape, Indices, SparseRef, Structure};
use oxiblas::{Complex, Complex64, Device, Layout, Matrix, Result, spmm};

pub fn z(re: i32, im: i32) -> Complex64 {
    Complex::new(re.into(), im.into())
}

pub fn bsr(
    device: &Device,
    shape: BlockShape,
    offsets: &[i32],
    columns: &[i32],
) -> Result<Structure> {
    let (offsets, columns) = (
        Indices::from_slice(device, offsets)?,
        Indices::from_slice(device, columns)?,
    );
    Structure::bsr(shape, Layout::RowMajor, offsets, columns).validate()
}

pub fn column(device: &Device, entries: &[Complex64]) -> Result<Matrix<Complex64>> {
    Matrix::from_slice(device, entries, entries.len(), 1, Layout::ColMajor)
}

/// A·x + beta·y.
pub fn apply(
    a: SparseRef<'_, Complex64>,
    x: &[Complex64],
    beta: Complex64,
    y: &[Complex64],
) -> Result<Vec<Complex64>> {
    let device = a.structure().device();
    let mut y = column(device, y)?;
    spmm(z(1, 0), a, column(device, x)?.view(), beta, y.view_mut())?;
    y.to_vec()
}
