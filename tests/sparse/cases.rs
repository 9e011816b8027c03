//! Inputs that sparse libraries are known to get wrong.

use oxiblas::sparse::{BlockShape, HostBlocks, Indices, SparseRef, Structure};
use oxiblas::{
    Buffer, Complex, Complex32, Complex64, Device, Layout, Matrix, MatrixList, MatrixMut,
    MatrixRef, Result, Shape, Spmm, spmm,
};
use oxiblas_suite::same_bits;
use oxiblas_suite::values::NAN;

use crate::harness::FORMATS;
use crate::small::{apply, bsr, column, z};

const ZERO: Complex64 = Complex::ZERO;
const ONE: Complex64 = Complex::ONE;
const I: Complex64 = Complex::I;

#[test]
fn empty_matrices_and_rows_scale_the_output() -> Result<()> {
    let device = Device::auto()?;
    let shape = BlockShape::new(2, 2, 1);
    let (none, one) = (
        Buffer::zeros(&device, 0)?,
        Buffer::from_slice(&device, &[I])?,
    );
    let empty = bsr(&device, shape, &[0, 0, 0], &[])?;
    assert_eq!(
        apply(SparseRef::new(&empty, &none)?, &[NAN; 2], ZERO, &[NAN; 2])?,
        [ZERO; 2]
    );
    let second = bsr(&device, shape, &[0, 0, 1], &[0])?;
    let y = apply(
        SparseRef::new(&second, &one)?,
        &[ONE, NAN],
        z(2, 0),
        &[z(1, 2), ONE],
    )?;
    assert_eq!(y, [z(2, 4), z(2, 1)]);
    Ok(())
}

#[test]
fn unsorted_and_repeated_columns_add_up() -> Result<()> {
    let device = Device::auto()?;
    let structure = bsr(&device, BlockShape::new(1, 2, 1), &[0, 3], &[1, 0, 1])?;
    let values = Buffer::from_slice(&device, &[I, z(2, 0), z(3, 0)])?;
    let y = apply(
        SparseRef::new(&structure, &values)?,
        &[ONE, z(10, 0)],
        ZERO,
        &[NAN],
    )?;
    assert_eq!(y, [z(32, 10)]);
    Ok(())
}

#[test]
fn the_adjoint_is_a_conjugated_transposed_copy() -> Result<()> {
    let device = Device::auto()?;
    for (block, format) in [1, 2, 3]
        .into_iter()
        .flat_map(|block| FORMATS.map(|format| (block, format)))
    {
        let triplets = [(0, 0, I), (0, 1, z(2, 0)), (1, 1, z(0, 3))];
        let a = HostBlocks::from_triplets(BlockShape::new(2, 2, block), triplets)?;
        let transposed = a.upload(&device, format)?.transposed()?;
        let y = apply(transposed.view().conjugate(), &[ONE; 2], ZERO, &[NAN; 2])?;
        assert_eq!(y, [-I, z(2, -3)]);
    }
    Ok(())
}

#[test]
fn padding_in_any_slot_is_never_used() -> Result<()> {
    let device = Device::auto()?;
    for (columns, values) in [
        ([1, -1], [ONE, ZERO, NAN, NAN, ZERO, ONE, NAN, NAN]),
        ([-1, 1], [NAN, NAN, ONE, ZERO, NAN, NAN, ZERO, ONE]),
    ] {
        let columns = Indices::from_slice(&device, &columns)?;
        let structure = Structure::ell(BlockShape::new(2, 4, 2), 2, columns).validate()?;
        let values = Buffer::from_slice(&device, &values)?;
        let x = [NAN, NAN, z(3, 0), z(0, 4)];
        assert_eq!(
            apply(SparseRef::new(&structure, &values)?, &x, ZERO, &[NAN; 2])?,
            x[2..]
        );
    }
    Ok(())
}

#[test]
fn the_bits_repeat() -> Result<()> {
    let device = Device::auto()?;
    let entry = |at: usize| Complex32::cis(at as f32);
    let quarter = (0..1_000_000).filter(|at| (at / 4000 + at % 1000 / 4) % 4 == 0);
    let triplets = quarter.map(|at| (at / 1000, at % 1000, entry(at)));
    let a = HostBlocks::from_triplets(BlockShape::new(1000, 1000, 4), triplets)?
        .upload(&device, FORMATS[0])?;
    let b: Vec<_> = (0..2000).map(entry).collect();
    let b = Matrix::from_slice(&device, &b, 1000, 2, Layout::RowMajor)?;
    let run = || {
        let mut c = Matrix::zeros(&device, 1000, 2, Layout::RowMajor)?;
        spmm(
            Complex32::ONE,
            a.view(),
            b.view(),
            Complex32::ZERO,
            c.view_mut(),
        )?;
        c.to_vec()
    };
    let first = run()?;
    assert!(first.iter().all(|z| z.norm() > 0.0));
    for _ in 1..50 {
        assert!(same_bits(&run()?, &first));
    }
    Ok(())
}

/// An infinity in B reaches only its own column, and only the rows that have its block column.
#[test]
fn an_infinity_stays_in_the_entries_that_depend_on_it() -> Result<()> {
    let device = Device::auto()?;
    for (block, n) in [(3, 4), (5, 9), (9, 20)] {
        let order = 2 * block;
        let triplets =
            (0..order).flat_map(|row| (0..block).map(move |c| (row, row / block * block + c, 1.0)));
        let a = HostBlocks::from_triplets(BlockShape::new(order, order, block), triplets)?;
        let mut x = vec![1.0; order * n];
        x[block * n + 1] = f64::INFINITY;
        let x = Matrix::from_slice(&device, &x, order, n, Layout::RowMajor)?;
        let expected = (0..order * n).map(|at| match (at / n >= block, at % n) {
            (true, 1) => f64::INFINITY,
            _ => block as f64,
        });
        for format in FORMATS {
            let mut y = Matrix::zeros(&device, order, n, Layout::RowMajor)?;
            spmm(
                1.0,
                a.upload(&device, format)?.view(),
                x.view(),
                0.0,
                y.view_mut(),
            )?;
            assert!(
                y.to_vec()?.into_iter().eq(expected.clone()),
                "{block} {format:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn more_batches_than_a_grid_has_layers() -> Result<()> {
    const BATCHES: usize = 65_537;
    let device = Device::auto()?;
    let structure = bsr(&device, BlockShape::new(1, 1, 1), &[0, 1], &[0])?;
    let values: Vec<_> = (0..BATCHES).map(|batch| z(batch as i32, 0)).collect();
    let (a, mut c) = (
        Buffer::from_slice(&device, &values)?,
        Buffer::zeros(&device, BATCHES)?,
    );
    let output = MatrixMut::new(
        &mut c,
        Shape::new(1, 1, Layout::ColMajor).batched(BATCHES, 1),
    )?;
    let a = SparseRef::batched(&structure, &a, BATCHES, 1)?;
    spmm(ONE, a, column(&device, &[I])?.view(), ZERO, output)?;
    assert!(
        c.to_vec()?
            .into_iter()
            .eq(values.iter().map(|value| value * I))
    );
    Ok(())
}

#[test]
fn a_graph_reads_device_scalars_and_listed_batches_when_it_runs() -> Result<()> {
    let device = Device::auto()?;
    // One long row, so that the graph needs workspace.
    let triplets = (0..200).map(|col| (0, col, I));
    let a = HostBlocks::from_triplets(BlockShape::new(1, 200, 1), triplets)?
        .upload(&device, FORMATS[0])?;
    let (ones, twos) = (
        column(&device, &[ONE; 200])?,
        column(&device, &[z(2, 0); 200])?,
    );
    let b = MatrixList::new(
        &device,
        [ones.as_slice(), twos.as_slice()],
        ones.view().shape(),
    )?;
    let (mut alpha, mut c) = (
        Buffer::from_slice(&device, &[ZERO])?,
        Buffer::from_slice(&device, &[NAN; 2])?,
    );
    let stream = device.new_stream()?;
    let graph = stream.capture(|stream| {
        let c = MatrixMut::new(&mut c, Shape::new(1, 1, Layout::ColMajor).batched(2, 1))?;
        Spmm::new(a.view(), b.view())
            .on(stream)
            .run(&alpha, ZERO, c)
    })?;
    drop(a);
    graph.launch()?;
    assert_eq!(c.to_vec()?, [ZERO; 2]);
    stream.upload(&[I], &mut alpha)?;
    graph.launch()?;
    assert_eq!(c.to_vec()?, [z(-200, 0), z(-400, 0)]);
    Ok(())
}

#[test]
fn a_factor_of_one_keeps_an_infinity_in_its_part() -> Result<()> {
    let device = Device::auto()?;
    let a = HostBlocks::from_triplets(BlockShape::new(1, 1, 1), [(0, 0, 2.0)])?
        .upload(&device, FORMATS[0])?;
    let x = Buffer::from_slice(&device, &[Complex::new(f64::INFINITY, 1.0)])?;
    let mut y = column(&device, &[I])?;
    spmm(
        ONE,
        a.view(),
        MatrixRef::new(&x, y.view().shape())?,
        ONE,
        y.view_mut(),
    )?;
    assert_eq!(y.to_vec()?, [Complex::new(f64::INFINITY, 3.0)]);
    Ok(())
}
