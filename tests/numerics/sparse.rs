//! A sparse product answers only for the values that it uses.

use oxiblas::sparse::{BlockShape, Format, HostBlocks, Indices, SparseRef, Structure};
use oxiblas::{Buffer, Complex32, Error, Layout, MatrixMut, MatrixRef, Result, Shape, spmm};

use crate::harness::{Blames, HUGE, NAN, ONE, ZERO, checking_device, ones};

#[test]
fn positions_are_those_of_the_matrix_in_every_format() -> Result<()> {
    let device = checking_device()?;
    let layouts = [Layout::RowMajor, Layout::ColMajor];
    let formats = [
        layouts.map(Format::Bsr),
        layouts.map(Format::SlotMajorEll),
        [Format::Ell; 2],
    ];
    for format in formats.concat() {
        let run = |alpha, value, x: &[_], beta| {
            let entries = [(0, 0, ONE), (0, 6, ONE), (4, 2, value)];
            let a = HostBlocks::from_triplets(BlockShape::new(5, 7, 3), entries)?
                .upload(&device, format)?;
            let (x, mut y) = (
                ones(&device, [7, 2], x)?,
                ones(&device, [5, 2], &[([3, 1], NAN)])?,
            );
            spmm::<Complex32, _>(alpha, a.view(), x.view(), beta, y.view_mut())
        };
        run(ONE, NAN, &[], ZERO).blames("spmm input a NaN [4, 2, 0]");
        run(ONE, ONE, &[([6, 1], NAN)], ZERO).blames("spmm input b NaN [6, 1, 0]");
        run(ONE, ONE, &[], ONE).blames("spmm input c NaN [3, 1, 0]");
        run(ONE, HUGE, &[([2, 1], HUGE)], ZERO).blames("spmm output c infinite [4, 1, 0]");
        // No block is in the second block column.
        run(ONE, ONE, &[([3, 0], NAN), ([5, 1], NAN)], ZERO)?;
        run(ZERO, NAN, &[([0, 0], NAN)], ZERO)?;
    }
    Ok(())
}

#[test]
fn padding_and_values_beyond_the_order_are_not_at_fault() -> Result<()> {
    let device = checking_device()?;
    let columns = Indices::from_slice(&device, &[-1i32, 1])?;
    let structure =
        Structure::slot_major_ell(BlockShape::new(1, 3, 2), Layout::RowMajor, 2, columns)
            .validate()?;
    let mut values = [NAN; 8];
    values[4] = ONE;
    let values = Buffer::from_slice(&device, &values)?;
    let (x, mut y) = (
        ones(&device, [3, 1], &[([0, 0], NAN)])?,
        ones(&device, [1, 1], &[])?,
    );
    let a = SparseRef::new(&structure, &values)?;
    spmm(ONE, a, x.view(), ZERO, y.view_mut())
}

#[test]
fn sizes_that_disagree_are_refused_unscanned() -> Result<()> {
    let device = checking_device()?;
    let (x, mut y) = (ones(&device, [1, 1], &[])?, ones(&device, [1, 1], &[])?);
    for (rows, cols) in [(1, usize::MAX), (1 << 60, 1)] {
        let empty = HostBlocks::<Complex32>::from_triplets(BlockShape::new(rows, cols, 1), [])?;
        let a = empty.upload(&device, Format::Ell)?;
        let result = spmm(ONE, a.view(), x.view(), ZERO, y.view_mut());
        assert!(matches!(result, Err(Error::ShapeMismatch { .. })));
    }
    Ok(())
}

#[test]
fn each_structure_of_a_batch_reaches_its_own_rows() -> Result<()> {
    let device = checking_device()?;
    let columns = Indices::from_slice(&device, &[0i64, 1])?.with_batch_stride(1);
    let structure = Structure::ell(BlockShape::new(1, 2, 1), 1, columns)
        .batched(2)
        .validate()?;
    let run = |values: [f64; 2], x: &[f64]| {
        let shape = |rows, batches| Shape::new(rows, 1, Layout::ColMajor).batched(batches, rows);
        let (values, batches) = (Buffer::from_slice(&device, &values)?, x.len() / 2);
        let (x, mut y) = (Buffer::from_slice(&device, x)?, Buffer::zeros(&device, 2)?);
        let a = SparseRef::batched(&structure, &values, 2, 1)?;
        spmm(
            1.0,
            a,
            MatrixRef::new(&x, shape(2, batches))?,
            0.0,
            MatrixMut::new(&mut y, shape(1, 2))?,
        )
    };
    let nan = f64::NAN;
    run([1.0; 2], &[1.0, nan, nan, 1.0])?;
    run([1.0; 2], &[1.0, nan, nan, nan]).blames("spmm input b NaN [1, 0, 1]");
    run([1.0; 2], &[1.0, nan]).blames("spmm input b NaN [1, 0, 0]");
    run([1.0, nan], &[1.0; 2]).blames("spmm input a NaN [0, 1, 1]");
    Ok(())
}
