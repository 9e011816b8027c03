//! Users' epilogues, and the choice of which squares to compute.

use oxiblas::dense::gemm::{MARK_SIZE, product, tiling};
use oxiblas::{
    Buffer, Complex, Complex32, Error, Grid, Layout, Matrix, MatrixMut, MatrixRef, Op, Real,
    Result, Shape, gpu_epilogue, gpu_kernel,
};
use oxiblas_suite::operand::{Batching, Operand, indices};
use oxiblas_suite::{narrow, same_bits};

use crate::harness::{GUARDED, NAN, Path, Product, Storage, Values, device};

crate::in_both_precisions!(
    it_gets_the_raw_product_of_any_operands,
    marks_choose_the_squares
);

#[gpu_epilogue(T = [f32, f64])]
fn added<T: Real>(entry: Entry<Complex<T>, Complex<T>>, gain: T) -> Complex<T> {
    entry.product * gain + entry.old()
}

fn operand<T: Real>(
    path: Path,
    values: &Values,
    placement: oxiblas_suite::operand::Placement,
) -> Result<Operand<T>> {
    Operand::new(path.device, values.place(placement, NAN))
}

fn it_gets_the_raw_product_of_any_operands<T: Real>() -> Result<()> {
    let product = Product::random([70, 37, 35], 2).scaled(2.0.into(), 1.0.into());
    let references = product.references::<T>();
    let ops = [
        (Op::N, Op::N),
        (Op::C, Op::T),
        (Op::T, Op::R),
        (Op::R, Op::C),
    ];
    for path in Path::all::<T>() {
        for ((op_a, op_b), layout) in ops
            .into_iter()
            .zip([Layout::ColMajor, Layout::RowMajor].repeat(2))
        {
            let storage = Storage::odd(layout, Batching::Strided(1)).with_ops(op_a, op_b);
            let (a, b) = (
                operand::<T>(path, &product.a, storage.a)?,
                operand::<T>(path, &product.b, storage.b)?,
            );
            let mut c = operand::<T>(path, &product.c, storage.c)?;
            let (a, b) = (a.input()?, b.input()?);
            path.gemm(a.view(), b.view())
                .run_with(added::with(T::from_f64(2.0)), c.output()?.view_mut())?;
            let result = c.download()?;
            for (index, reference) in indices(product.c.size).zip(&references) {
                assert!(
                    reference.admits(result.get(index)),
                    "{index:?}: {path:?}, {storage:?}"
                );
            }
        }
    }
    Ok(())
}

/// Writes each entry's position, plus a weight read from a view, and counts its calls.
#[gpu_epilogue]
fn labelled(entry: Entry<Complex32, [u32; 3]>, weights: &[u32], calls: &mut [u32]) -> [u32; 3] {
    atomic::add_relaxed(&mut calls[0], 1);
    let weight = weights[entry.col]; // weight
    [
        entry.row as u32 + weight,
        entry.col as u32,
        entry.batch as u32,
    ]
}

#[test]
fn it_runs_once_for_each_entry_and_may_fail_a_check() -> Result<()> {
    let [rows, cols, batches] = [131, 67, 2];
    let cases = [
        (0, Layout::ColMajor),
        (5, Layout::ColMajor),
        (5, Layout::RowMajor),
    ];
    for (path, (k, layout)) in Path::all::<f32>()
        .into_iter()
        .flat_map(|path| cases.map(|case| (path, case)))
    {
        let stream = path.device.new_stream()?;
        let a = Matrix::<Complex32>::zeros(&stream, rows, k, Layout::ColMajor)?;
        let b = Matrix::<Complex32>::zeros(&stream, k, cols, Layout::ColMajor)?;
        let weights = Buffer::from_slice(&stream, &vec![1000; cols])?;
        let mut calls = Buffer::zeros(&stream, 1)?;
        let mut labels = Buffer::from_slice(&stream, &vec![[u32::MAX; 3]; rows * cols * batches])?;
        let shape = Shape::new(rows, cols, layout).batched(batches, rows * cols);
        let gemm = path.gemm(a.view(), b.view()).on(&stream);

        gemm.run_with(
            labelled::with(&weights, &mut calls),
            MatrixMut::new(&mut labels, shape)?,
        )?;
        stream.synchronize()?;
        assert_eq!(calls.to_vec()?, [(rows * cols * batches) as u32]);
        let found = labels.to_vec()?;
        for [row, col, batch] in indices([rows, cols, batches]) {
            assert_eq!(
                found[shape.offset_of(row, col, batch)],
                [row + 1000, col, batch].map(|n| n as u32)
            );
        }

        gemm.run_with(
            labelled::with(weights.slice(1..)?, &mut calls),
            MatrixMut::new(&mut labels, shape)?,
        )?;
        let Err(Error::Check {
            location,
            index: 66,
            length: 66,
            ..
        }) = stream.synchronize()
        else {
            panic!("the short slice went unnoticed on {path:?}")
        };
        let line = include_str!("epilogue.rs")
            .lines()
            .nth(location.line as usize - 1);
        assert!(line.unwrap().ends_with("// weight"), "{location}");
    }
    Ok(())
}

#[gpu_epilogue(T = [f32], SHIFTED = [true])]
fn residual<T: Real, const SHIFTED: bool>(
    entry: Entry<Complex<T>, T>,
    x: MatrixRef<Complex<T>>,
) -> T {
    let shift = if SHIFTED {
        x[(entry.row, entry.col)]
    } else {
        Complex::ZERO
    };
    (entry.product - shift).norm()
}

#[test]
fn it_takes_views_and_exists_only_as_listed() -> Result<()> {
    let z = Complex32::new;
    let a = Matrix::from_slice(device(), &[z(2.0, 2.0)], 1, 1, Layout::ColMajor)?;
    let x = Matrix::from_slice(device(), &[z(-3.0, -4.0)], 1, 1, Layout::ColMajor)?;
    let mut out = Matrix::from_slice(device(), &[f32::NAN], 1, 1, Layout::ColMajor)?;
    let gemm = oxiblas::Gemm::new(a.view(), a.view());
    gemm.run_with(residual::with(true, x.view().conjugate()), out.view_mut())?;
    assert_eq!(out.to_vec()?, [5.0]);
    let unlisted = gemm.run_with(residual::with(false, x.view()), out.view_mut());
    assert!(matches!(
        unlisted,
        Err(Error::NoVariant {
            kernel: "residual",
            ..
        })
    ));
    Ok(())
}

/// A kernel of one's own round the library's tile loop.
#[gpu_kernel(threads = Tiling::of::<Complex32>(Engine::Fma, Tile::Tiny).threads(), uses(product, tiling))]
unsafe fn doubled(
    a: MatrixRef<Complex32>,
    b: MatrixRef<Complex32>,
    c: MatrixMut<Complex32>,
    marks: &[u8],
) {
    run::<_, _, { Engine::Fma }, { Tile::Tiny }>(product::Product::of(a, b), c, marks, |entry| {
        entry.product * 2.0
    });
}

#[test]
fn the_tile_loop_covers_the_output_with_any_grid() -> Result<()> {
    let product = Product::random([70, 37, 5], 8).scaled(2.0.into(), 0.0.into());
    let place = |values: &Values| Operand::<f32>::new(device(), values.place(GUARDED, NAN));
    let (a, b, mut c) = (place(&product.a)?, place(&product.b)?, place(&product.c)?);
    let (a, b, marks) = (a.input()?, b.input()?, Buffer::zeros(device(), 0)?);
    // Each block has more tiles than one tour takes.
    // SAFETY: the shapes agree, and there are no marks.
    unsafe {
        doubled::launch(
            device(),
            Grid::blocks(2),
            a.view(),
            b.view(),
            c.output()?.view_mut(),
            &marks,
        )
    }?;
    let result = c.download()?;
    for (index, reference) in indices(product.c.size).zip(product.references::<f32>()) {
        assert!(reference.admits(result.get(index)), "{index:?}");
    }
    Ok(())
}

fn marks_choose_the_squares<T: Real>() -> Result<()> {
    let size @ [rows, cols, _] = [MARK_SIZE + 3, 2 * MARK_SIZE + 1, 2];
    let product = Product::random([rows, cols, 3], 2).scaled(1.0.into(), 0.0.into());
    let (references, storage) = (
        product.references::<T>(),
        Storage::odd(Layout::ColMajor, Batching::Strided(0)),
    );
    let marks = [1, 0, 0, 7, 0, 1, 0, 1, 1, 0, 0, 0];
    for path in Path::all::<T>() {
        let (a, b) = (
            operand::<T>(path, &product.a, storage.a)?,
            operand::<T>(path, &product.b, storage.b)?,
        );
        let mut c = operand::<T>(path, &product.c, storage.c)?;
        let (a, b, uploaded) = (
            a.input()?,
            b.input()?,
            Buffer::from_slice(path.device, &marks)?,
        );
        let (one, zero) = (narrow::<T>(1.0.into()), narrow::<T>(0.0.into()));
        let gemm = path.gemm(a.view(), b.view());
        let short = gemm
            .only(uploaded.slice(1..)?)
            .run(one, zero, c.output()?.view_mut());
        assert!(matches!(
            short,
            Err(Error::ShapeMismatch {
                left_value: 11,
                right_value: 12,
                ..
            })
        ));

        gemm.only(&uploaded)
            .run(one, zero, c.output()?.view_mut())?;
        let result = c.download()?;
        for (index @ [row, col, batch], reference) in indices(size).zip(&references) {
            let right = match marks[row / MARK_SIZE + 2 * (col / MARK_SIZE + 3 * batch)] {
                0 => same_bits(&[result.get(index)], &[c.image.get(index)]),
                _ => reference.admits(result.get(index)),
            };
            assert!(right, "{index:?}: {path:?}");
        }
    }
    Ok(())
}
