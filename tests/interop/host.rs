//! ndarray, faer and nalgebra, with strides of every kind.

use ndarray::{Array2, s};
use oxiblas::{Complex32, Device, Error, Layout, Matrix, Result};

fn entry(row: usize, col: usize) -> Complex32 {
    Complex32::new(row as f32, col as f32)
}

/// The entries by rows, as the library sees them.
fn by_rows(matrix: &Matrix<Complex32>) -> Result<Vec<Complex32>> {
    let mut copy = Matrix::zeros(
        matrix.device(),
        matrix.rows(),
        matrix.cols(),
        Layout::RowMajor,
    )?;
    oxiblas::vector::copy(matrix, &mut copy)?;
    copy.to_vec()
}

#[test]
fn ndarray_views_go_there_and_back() -> Result<()> {
    let (device, all) = (
        Device::auto()?,
        Array2::from_shape_fn((5, 7), |(r, c)| entry(r, c)),
    );
    let row = all.row(2);
    for view in [
        all.view(),
        all.t(),
        all.slice(s![..;-2, 1..;3]),
        all.slice(s![..0, ..]),
        row.broadcast((3, 7)).unwrap(),
    ] {
        let matrix = Matrix::from_ndarray(&device, view)?;
        assert_eq!(by_rows(&matrix)?, Vec::from_iter(view.iter().copied()));
        assert_eq!(matrix.to_ndarray()?, view);
    }
    let absurd = Matrix::from_ndarray(&device, row.broadcast((1 << 50, 7)).unwrap());
    assert!(matches!(absurd, Err(Error::OutOfMemory { .. })));
    Ok(())
}

#[test]
fn faer_views_go_there_and_back() -> Result<()> {
    let (device, all) = (Device::auto()?, faer::Mat::from_fn(5, 7, entry));
    for view in [
        all.as_ref(),
        all.transpose(),
        all.submatrix(1, 2, 3, 4).reverse_rows(),
    ] {
        let matrix = Matrix::from_faer(&device, view)?;
        assert_eq!(
            by_rows(&matrix)?,
            Vec::from_iter(view.row_iter().flat_map(|row| row.iter().copied()))
        );
        assert!(matrix.to_faer()? == view);
    }
    Ok(())
}

#[test]
fn nalgebra_views_go_there_and_back() -> Result<()> {
    let (device, all) = (Device::auto()?, nalgebra::DMatrix::from_fn(5, 7, entry));
    let view = all.view_with_steps((1, 0), (2, 3), (1, 2));
    let matrix = Matrix::from_nalgebra(&device, &view)?;
    assert_eq!(by_rows(&matrix)?, view.transpose().as_slice());
    assert_eq!(matrix.to_nalgebra()?, view);
    assert_eq!(Matrix::from_nalgebra(&device, &all)?.to_nalgebra()?, all);
    Ok(())
}
