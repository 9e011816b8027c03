//! Users' epilogues.

use oxiblas::sparse::{BlockShape, HostBlocks};
use oxiblas::{
    Buffer, Complex, Complex64, Device, Error, Layout, Matrix, MatrixMut, MatrixRef, Result, Shape,
    Spmm, f16, gpu_epilogue,
};
use oxiblas_suite::operand::indices;

use crate::harness::FORMATS;
use crate::small::z;

/// Z = s·(A·X - c·X) + b·Z.
#[gpu_epilogue(T = [f64], sparse = [Complex64], blocks = [3, 7, 8])]
fn chebyshev<T: Real>(
    entry: Entry<Complex<T>, Complex<T>>,
    x: MatrixRef<Complex<T>>,
    s: T,
    c: T,
    b: T,
) -> Complex<T> {
    s * (entry.product - c * x[(entry.row, entry.col)]) + b * entry.old()
}

/// Counts its calls, and gives an entry's position and product as one number.
#[gpu_epilogue(sparse = [f16], blocks = [2])]
fn stamp(entry: Entry<f32, u32>, calls: &mut [u32], limit: f32) -> u32 {
    atomic::add(&mut calls[0], 1);
    assert!(entry.product <= limit);
    ((entry.batch * 10 + entry.row) * 10 + entry.col) as u32 * 1000 + entry.product as u32
}

#[test]
fn a_chebyshev_step_reaches_empty_rows() -> Result<()> {
    chebyshev_step(&Device::auto()?)?;
    // Before Hopper, other kernels serve.
    chebyshev_step(&Device::simulator_as(80))
}

fn chebyshev_step(device: &Device) -> Result<()> {
    let order = 26;
    let filled_rows = (0..order).filter(|row| !(6..24).contains(row));
    let triplets: Vec<_> = filled_rows
        .flat_map(|row| [1, 5, 11].map(|k| (row, row * k % order, z(k as i32, row as i32))))
        .collect();
    for n in [1, 6, 16, 32] {
        let x: Vec<_> = (0..order * n).map(|at| z(at as i32, 2)).collect();
        let old: Vec<_> = x.iter().map(|x| x * x).collect();
        let mut expected: Vec<_> = x.iter().zip(&old).map(|(x, old)| -6.0 * x - old).collect();
        for &(row, inner, value) in &triplets {
            (0..n).for_each(|col| expected[row * n + col] += 2.0 * value * x[inner * n + col]);
        }
        let x = Matrix::from_slice(device, &x, order, n, Layout::RowMajor)?;
        for (block, format) in [3, 7, 8]
            .into_iter()
            .flat_map(|block| FORMATS.map(|format| (block, format)))
        {
            let a =
                HostBlocks::from_triplets(BlockShape::new(order, order, block), triplets.clone())?;
            let mut next = Matrix::from_slice(device, &old, order, n, Layout::RowMajor)?;
            let step = chebyshev::with(x.view(), 2.0, 3.0, -1.0);
            Spmm::new(a.upload(device, format)?.view(), x.view())
                .run_with(step, next.view_mut())?;
            assert_eq!(next.to_vec()?, expected, "{block} {format:?}");
        }
    }
    Ok(())
}

#[test]
fn each_entry_is_visited_once_also_in_split_rows() -> Result<()> {
    let device = Device::auto()?;
    let (rows, inner, cols, batches) = (3, 601, 5, 2);
    let long_row = (0..inner).map(|col| (0, col, f16::ONE));
    let upload = |block| {
        HostBlocks::from_triplets(BlockShape::new(rows, inner, block), long_row.clone())?
            .upload(&device, FORMATS[0])
    };
    let b = Matrix::from_slice(
        &device,
        &vec![f16::ONE; inner * cols],
        inner,
        cols,
        Layout::ColMajor,
    )?;
    let run = |block, limit| -> Result<_> {
        let (mut c, mut calls) = (
            Buffer::zeros(&device, rows * cols * batches)?,
            Buffer::zeros(&device, 1)?,
        );
        let output = MatrixMut::new(
            &mut c,
            Shape::new(rows, cols, Layout::ColMajor).batched(batches, rows * cols),
        )?;
        Spmm::new(upload(block)?.view(), b.view())
            .run_with(stamp::with(&mut calls, limit), output)?;
        Ok((c.to_vec()?, calls.to_vec()?[0]))
    };
    let expected = indices([rows, cols, batches]).map(|[row, col, batch]| {
        ((batch * 100 + row * 10 + col) * 1000 + if row == 0 { inner } else { 0 }) as u32
    });
    assert_eq!(run(2, 1e9)?, (expected.collect(), 30));
    assert!(matches!(run(2, 600.0), Err(Error::Check { .. })));
    let unlisted = run(3, 1e9).expect_err("no kernel").to_string();
    assert!(unlisted.contains("in blocks of 3"), "{unlisted}");
    Ok(())
}
