//! `epilogue:OPERATION:..`: a user's epilogue beside the plain call that computes the same.

use anyhow::{Result, bail, ensure};
use oxiblas::planar::Output;
use oxiblas::sparse::{Indices, SparseRef, Structure};
use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Gemm, Herk, Layout, MatrixMut, MatrixRef,
    PlanarGemm, PlanarMatrix, Real, Shape, Spmm, Uplo, f16, gpu_epilogue,
};
use oxiblas_suite::random::Random;
use oxiblas_suite::{narrow, widen};

use crate::Bench;
use crate::case::Case;
use crate::race::Rival;
use crate::report::Measurement;
use crate::sparse_matrices::Blocks;

#[gpu_epilogue(T = [f32, f64], planar = [f16])]
fn scaled<T: Real>(entry: Entry<Complex<T>, Complex<T>>, factor: Complex<T>) -> Complex<T> {
    factor * entry.product
}

#[gpu_epilogue(planar = [f16])]
fn updated(entry: Entry<Complex32, Complex32>, factors: [Complex32; 2]) -> Complex32 {
    factors[0] * entry.product + factors[1] * entry.old()
}

#[gpu_epilogue(planar = [f16])]
fn power(entry: Entry<Complex32, f32>) -> f32 {
    entry.product.norm_sqr()
}

#[gpu_epilogue(sparse = [Complex32], blocks = [3, 16])]
fn scaled_sparse(entry: Entry<Complex32, Complex32>, factor: Complex32) -> Complex32 {
    factor * entry.product
}

fn random<T: Real>(device: &Device, seed: u64, len: usize) -> Result<Buffer<Complex<T>>> {
    let mut buffer = Buffer::zeros(device, len)?;
    let mut host = vec![Complex::default(); len];
    Random::fill(seed, &mut host, |random| narrow(random.normal()));
    device.as_stream().upload(&host, &mut buffer)?;
    Ok(buffer)
}

/// A batch of matrices with no padding.
fn packed(rows: usize, cols: usize, batches: usize) -> Shape {
    Shape::new(rows, cols, Layout::ColMajor).batched(batches, rows.saturating_mul(cols))
}

/// Checks that `product` writes the same with and without its epilogue, and times both.
fn both_ways<T: Real>(
    bench: &Bench,
    case: &Case<'_>,
    output: Shape,
    product: impl Fn(bool, Complex<T>, MatrixMut<'_, Complex<T>>) -> oxiblas::Result<()>,
) -> Result<Measurement> {
    let zeros = || Buffer::zeros(&bench.device, output.span()?);
    compare(
        bench,
        case,
        [zeros()?, zeros()?],
        |fused, factor, c| product(fused, factor, MatrixMut::new(c, output)?),
        |c| c.slice(..c.len().min(1 << 16))?.to_vec(),
    )
}

/// The same for two outputs of any kind, of which a `sample` is checked.
fn compare<T: Real, C>(
    bench: &Bench,
    case: &Case<'_>,
    [mut fused, mut plain]: [C; 2],
    product: impl Fn(bool, Complex<T>, &mut C) -> oxiblas::Result<()>,
    sample: impl Fn(&C) -> oxiblas::Result<Vec<Complex<T>>>,
) -> Result<Measurement> {
    case.finish()?;
    let factor = narrow(Complex::new(1.5, 0.5));
    let run = |fused, c: &mut C| anyhow::Ok(product(fused, factor, c)?);
    run(true, &mut fused)?;
    run(false, &mut plain)?;
    for (found, expected) in sample(&fused)?.into_iter().zip(sample(&plain)?) {
        ensure!(
            widen(found - expected).norm() <= 1e-4 * (1.0 + widen(expected).norm()),
            "{found} with the epilogue, and {expected} without"
        );
    }
    bench.race(
        case.name,
        || run(true, &mut fused),
        vec![Rival::new("plain call", || run(false, &mut plain))],
    )
}

fn dense<T: Real>(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let ([m, n, k], batches) = (case.sizes()?, case.value("batch")?.unwrap_or(1));
    let shapes = [packed(m, k, batches), packed(k, n, batches)];
    let (a, b) = (
        random::<T>(&bench.device, 1, shapes[0].span()?)?,
        random(&bench.device, 2, shapes[1].span()?)?,
    );
    let gemm = Gemm::new(
        MatrixRef::new(&a, shapes[0])?,
        MatrixRef::new(&b, shapes[1])?,
    );
    both_ways(
        bench,
        &case,
        packed(m, n, batches),
        |fused, factor, c| match fused {
            true => gemm.run_with(scaled::with(factor), c),
            false => gemm.run(factor, Complex::default(), c),
        },
    )
}

fn hermitian(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let [n, k] = case.sizes()?;
    let shape = packed(n, k, 1);
    let a = random::<f32>(&bench.device, 1, shape.span()?)?;
    let herk = Herk::new(Uplo::Lower, MatrixRef::new(&a, shape)?);
    both_ways::<f32>(
        bench,
        &case,
        packed(n, n, 1),
        |fused, factor, c| match fused {
            true => herk.run_with(scaled::with(Complex32::from(factor.re)), c),
            false => herk.run(factor.re, 0.0, c),
        },
    )
}

fn planar(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let ([m, n, k], device) = (case.sizes()?, &bench.device);
    let operand = |seed, shape: Shape| -> Result<_> {
        let single = random::<f32>(device, seed, shape.span()?)?;
        let mut half = PlanarMatrix::<f16>::zeros(device, shape.rows, shape.cols, shape.layout)?;
        oxiblas::planar::convert(device, MatrixRef::new(&single, shape)?, half.view_mut())?;
        Ok(half)
    };
    let (a, b) = (operand(1, packed(m, k, 1))?, operand(2, packed(k, n, 1))?);
    let gemm = PlanarGemm::new(a.view(), b.view());
    if case.flag("power") {
        case.finish()?;
        return detected(bench, &case, gemm, packed(m, n, 1));
    }
    let (to_planes, has_beta) = (case.flag("planes"), case.flag("beta"));
    let beta = if has_beta {
        Complex32::new(0.5, -1.0)
    } else {
        Complex32::ZERO
    };
    let run = |fused, factor, c: Output<'_, f16, Complex32>| match (fused, has_beta) {
        (true, false) => gemm.run_with(scaled::with(factor), c),
        (true, true) => gemm.run_with(updated::with([factor, beta]), c),
        (false, _) => gemm.run(factor, beta, c),
    };
    if !to_planes {
        return both_ways(bench, &case, packed(m, n, 1), |fused, factor, c| {
            run(fused, factor, c.into())
        });
    }
    let zeros = || PlanarMatrix::<f32>::zeros(device, m, n, Layout::ColMajor);
    compare(
        bench,
        &case,
        [zeros()?, zeros()?],
        |fused, factor, c| run(fused, factor, c.view_mut().into()),
        PlanarMatrix::to_vec,
    )
}

/// An epilogue with a real output, beside the plain call with a complex one.
fn detected(
    bench: &Bench,
    case: &Case<'_>,
    gemm: PlanarGemm<'_, f16>,
    shape: Shape,
) -> Result<Measurement> {
    let (device, len) = (&bench.device, shape.span()?);
    let (mut real, mut complex) = (
        Buffer::<f32>::zeros(device, len)?,
        Buffer::<Complex32>::zeros(device, len)?,
    );
    let fused =
        |c: &mut Buffer<_>| anyhow::Ok(gemm.run_with(power::with(), MatrixMut::new(c, shape)?)?);
    let plain = |c: &mut Buffer<Complex32>| {
        anyhow::Ok(gemm.run(Complex32::ONE, Complex32::ZERO, MatrixMut::new(c, shape)?)?)
    };
    fused(&mut real)?;
    plain(&mut complex)?;
    for (found, z) in real.to_vec()?.into_iter().zip(complex.to_vec()?) {
        ensure!(
            (found - z.norm_sqr()).abs() <= 1e-5 * found,
            "{found} is not the power of {z}"
        );
    }
    let rival = Rival::new("plain call", || plain(&mut complex));
    bench.race(case.name, || fused(&mut real), vec![rival])
}

fn sparse(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let (matrix, block, n) = (case.field(), case.size_after('b')?, case.size_after('n')?);
    let (device, blocks) = (&bench.device, Blocks::named(matrix, block)?);
    let columns = blocks.rows.concat();
    let indices = |host: &[i32]| Indices::from_slice(device, host);
    let structure = Structure::bsr(
        blocks.shape,
        Layout::RowMajor,
        indices(&blocks.offsets()?)?,
        indices(&columns)?,
    )
    .validate()?;
    let by_rows = |rows| Shape::new(rows, n, Layout::RowMajor);
    let values = random::<f32>(device, 1, columns.len() * block * block)?;
    let b = random::<f32>(device, 2, by_rows(blocks.shape.cols).span()?)?;
    let (a, b) = (
        SparseRef::new(&structure, &values)?,
        MatrixRef::new(&b, by_rows(blocks.shape.cols))?,
    );
    both_ways(
        bench,
        &case,
        by_rows(blocks.shape.rows),
        |fused, factor, c| match fused {
            true => Spmm::new(a, b).run_with(scaled_sparse::with(factor), c),
            false => Spmm::new(a, b).run(factor, Complex32::ZERO, c),
        },
    )
}

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    match case.field() {
        "cgemm" => dense::<f32>(bench, case),
        "zgemm" => dense::<f64>(bench, case),
        "cherk" => hermitian(bench, case),
        "hplanar" => planar(bench, case),
        "cbsrmm" => sparse(bench, case),
        other => bail!("expected cgemm, zgemm, cherk, hplanar or cbsrmm, but found `{other}`"),
    }
}
