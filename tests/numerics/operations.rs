//! Each dense operation blames what it reads and writes, and nothing else.

use oxiblas::dense::gemm::{MARK_SIZE, Path};
use oxiblas::dense::herk::mirror;
use oxiblas::vector::{self, Factor};
use oxiblas::{
    Buffer, Complex, Complex32, Device, Error, Gemm, Herk, Layout, Matrix, PlanarGemm,
    PlanarMatrix, Result, Uplo, f16, gemm, gemv, gpu_epilogue, her, herk, planar,
};

use crate::harness::{Blames, HUGE, INFINITY, NAN, ONE, ZERO, checking_device, ones};

#[gpu_epilogue(T = [f32], planar = [f16])]
fn inverse<T: Real>(entry: Entry<Complex<T>, T>, pole: T) -> T {
    1.0 / (entry.product.re - pole)
}

#[test]
fn products() -> Result<()> {
    let device = checking_device()?;
    let (good, bad) = (
        ones(&device, [3, 3], &[])?,
        ones(&device, [3, 3], &[([1, 2], NAN)])?,
    );
    let (good, bad) = (good.view(), bad.view());
    let poisoned = || ones(&device, [3, 3], &[([2, 0], INFINITY)]);
    let run = |alpha, a, b, beta| gemm::<f32>(alpha, a, b, beta, poisoned()?.view_mut());
    run(ONE, bad, good, ZERO).blames("gemm input a NaN [1, 2, 0]");
    run(ONE, good, bad.adjoint(), ZERO).blames("gemm input b NaN [2, 1, 0]");
    run(ONE, good, good, ONE).blames("gemm input c infinite [2, 0, 0]");
    run(NAN, good, good, ZERO).blames("gemm input alpha NaN [0, 0, 0]");
    run(ONE, good, good, ZERO)?;
    run(ZERO, bad, bad, ZERO)?;

    let on_device = |value| Buffer::from_slice(&device, &[value]);
    gemm(
        &on_device(ZERO)?,
        bad,
        bad,
        &on_device(ZERO)?,
        poisoned()?.view_mut(),
    )?;
    let result = gemm(
        ONE,
        good,
        good,
        &on_device(INFINITY)?,
        poisoned()?.view_mut(),
    );
    result.blames("gemm input beta infinite [0, 0, 0]");

    let huge = ones(&device, [3, 3], &[([1, 1], HUGE)])?;
    for path in [Path::Native, Path::Modular] {
        let result =
            Gemm::new(huge.view(), huge.view())
                .path(path)
                .run(ONE, ZERO, poisoned()?.view_mut());
        result.blames("gemm output c infinite [1, 1, 0]");
    }
    // No entry of C reads A.
    let mut empty = ones(&device, [3, 0], &[])?;
    gemm(ONE, bad, good.submatrix(.., ..0)?, ZERO, empty.view_mut())
}

#[test]
fn unmarked_squares_are_not_at_fault() -> Result<()> {
    let device = checking_device()?;
    let (a, b) = (
        ones(&device, [MARK_SIZE + 1, 1], &[])?,
        ones(&device, [1, 1], &[])?,
    );
    let mut c = ones(&device, [MARK_SIZE + 1, 1], &[([MARK_SIZE, 0], NAN)])?;
    let mut run = |marks: &[u8]| {
        let marks = Buffer::from_slice(&device, marks)?;
        Gemm::new(a.view(), b.view())
            .only(&marks)
            .run(ONE, ONE, c.view_mut())
    };
    run(&[1, 0])?;
    run(&[0, 1]).blames("gemm input c NaN [128, 0, 0]");
    assert!(matches!(
        run(&[1]),
        Err(Error::ShapeMismatch {
            left: "the marks",
            ..
        })
    ));
    Ok(())
}

fn planes(device: &Device, entries: [f32; 4]) -> Result<PlanarMatrix<f16>> {
    let entries = entries.map(|im| Complex::new(f16::ZERO, f16::from_f32(im)));
    PlanarMatrix::from_slice(device, &entries, 2, 2, Layout::RowMajor)
}

#[test]
fn an_epilogue_answers_only_for_what_it_writes() -> Result<()> {
    let device = checking_device()?;
    let (a, half) = (ones(&device, [2, 2], &[])?, planes(&device, [1.0; 4])?);
    let poisoned = || Matrix::from_slice(&device, &[f32::NAN; 4], 2, 2, Layout::ColMajor);
    let dense =
        |pole| Gemm::new(a.view(), a.view()).run_with(inverse::with(pole), poisoned()?.view_mut());
    dense(0.0)?;
    dense(2.0).blames("gemm output c infinite [0, 0, 0]");
    let planar = |pole| {
        PlanarGemm::new(half.view(), half.view())
            .run_with(inverse::with(pole), poisoned()?.view_mut())
    };
    planar(0.0)?;
    planar(-2.0).blames("planar::gemm output c infinite [0, 0, 0]");
    Ok(())
}

/// Operands of this size are copied into panels first, by a conversion that is not checked itself.
#[test]
fn planar_products() -> Result<()> {
    let device = checking_device()?;
    let (good, bad) = (
        planes(&device, [1.0, 1.0, 1.0, 300.0])?,
        planes(&device, [1.0, f32::NAN, 1.0, 1.0])?,
    );
    let (good, bad) = (good.view(), bad.view());
    let poisoned = || planes(&device, [1.0, 1.0, f32::NAN, 1.0]);
    let run = |alpha, a, b, beta| planar::gemm(alpha, a, b, beta, poisoned()?.view_mut());
    run(ONE, good, bad, ZERO).blames("planar::gemm input b NaN [0, 1, 0]");
    run(ONE, good, good, ONE).blames("planar::gemm input c NaN [1, 0, 0]");
    run(ONE, good, good, ZERO).blames("planar::gemm output c infinite [1, 1, 0]");
    run(ZERO, bad, bad, ZERO)?;
    let mut single = PlanarMatrix::<f32>::zeros(&device, 2, 2, Layout::ColMajor)?;
    planar::gemm(ONE, good, good, ZERO, single.view_mut())
}

/// A scan of so many would never end.
#[test]
fn planar_batches_that_disagree_are_refused_unscanned() -> Result<()> {
    let device = checking_device()?;
    let (a, mut c) = (planes(&device, [1.0; 4])?, planes(&device, [1.0; 4])?);
    let endless = a.view().broadcast(1 << 50)?;
    for result in [
        planar::gemm(ONE, endless, a.view(), ZERO, c.view_mut()),
        planar::convert(&device, endless, c.view_mut()),
    ] {
        assert!(matches!(result, Err(Error::ShapeMismatch { .. })));
    }
    Ok(())
}

#[test]
fn dense_batches_that_disagree_are_refused_unscanned() -> Result<()> {
    let device = checking_device()?;
    let (a, mut c) = (ones(&device, [2, 2], &[])?, ones(&device, [2, 2], &[])?);
    let mut real = Matrix::<f32>::zeros(&device, 2, 2, Layout::ColMajor)?;
    let (a, endless) = (a.view(), a.view().broadcast(1 << 50)?);
    for result in [
        gemm(ONE, endless, a, ZERO, c.view_mut()),
        Gemm::new(endless, a).run_with(inverse::with(0f32), real.view_mut()),
        gemv(ONE, endless, a.col(0)?, ZERO, c.view_mut().col(0)?),
        her(Uplo::Lower, 1.0, endless.col(0)?, c.view_mut()),
        herk(Uplo::Lower, 1.0, endless, 0.0, c.view_mut()),
        Herk::new(Uplo::Lower, endless).run_with(inverse::with(0f32), real.view_mut()),
    ] {
        assert!(matches!(result, Err(Error::ShapeMismatch { .. })));
    }
    Ok(())
}

#[test]
fn conversions() -> Result<()> {
    let device = checking_device()?;
    let (mut half, mut single) = (
        planes(&device, [1.0, f32::NAN, 1.0, 1.0])?,
        ones(&device, [2, 2], &[([1, 0], HUGE)])?,
    );
    planar::convert(&device, half.view(), single.view_mut())
        .blames("convert input from NaN [0, 1, 0]");
    planar::convert(&device, single.view(), half.view_mut())
        .blames("convert output to infinite [1, 0, 0]");
    planar::convert(&device, ones(&device, [2, 2], &[])?.view(), half.view_mut())
}

#[test]
fn products_with_vectors() -> Result<()> {
    let device = checking_device()?;
    let (good, bad) = (
        ones(&device, [2, 2], &[([0, 0], HUGE)])?,
        ones(&device, [2, 2], &[([0, 1], NAN)])?,
    );
    let vector = |entries: [Complex32; 2]| Buffer::from_slice(&device, &entries);
    let run = |alpha, a: &Matrix<_>, x, beta| {
        gemv::<f32>(alpha, a.view(), &vector(x)?, beta, &mut vector([ONE, NAN])?)
    };
    run(ONE, &bad, [ONE; 2], ZERO).blames("gemv input a NaN [0, 1, 0]");
    run(ONE, &good, [ONE, NAN], ZERO).blames("gemv input x NaN [1, 0, 0]");
    run(ONE, &good, [ONE; 2], ONE).blames("gemv input y NaN [1, 0, 0]");
    run(ONE, &good, [HUGE; 2], ZERO).blames("gemv output y infinite [0, 0, 0]");
    run(ZERO, &bad, [NAN; 2], ZERO)
}

#[test]
fn rank_one_updates() -> Result<()> {
    let device = checking_device()?;
    let run = |uplo, alpha: f32, x: [Complex32; 2]| {
        // The imaginary part of the diagonal is not read.
        let mut a = ones(&device, [2, 2], &[([1, 0], NAN), ([1, 1], NAN)])?;
        her(uplo, alpha, &Buffer::from_slice(&device, &x)?, a.view_mut())
    };
    run(Uplo::Upper, 1.0, [ONE; 2])?;
    run(Uplo::Upper, 0.0, [NAN; 2])?;
    run(Uplo::Lower, 1.0, [ONE; 2]).blames("her input a NaN [1, 0, 0]");
    run(Uplo::Upper, 1.0, [ONE, NAN]).blames("her input x NaN [1, 0, 0]");
    run(Uplo::Upper, 1.0, [ONE, HUGE]).blames("her output a infinite [1, 1, 0]");
    Ok(())
}

#[test]
fn updates_with_a_factor_for_each_column() -> Result<()> {
    let device = checking_device()?;
    let (x, zeros) = (ones(&device, [2, 3], &[([1, 1], NAN)])?, |at: usize| {
        Buffer::from_slice(&device, &[0, 1, 2].map(|col| f32::from(col != at)))
    });
    let poisoned = || ones(&device, [2, 3], &[([0, 2], NAN)]);
    let run = |alpha, beta| vector::axpby(&zeros(alpha)?, &x, &zeros(beta)?, &mut poisoned()?);
    run(1, 2)?;
    run(0, 2).blames("axpby input x NaN [1, 1, 0]");
    run(1, 1).blames("axpby input y NaN [0, 2, 0]");
    let result = vector::axpy(Factor::ratio(1.0, &zeros(2)?), &x, &mut poisoned()?);
    result.blames("axpy input alpha NaN [0, 2, 0]");
    for alpha in [INFINITY, Complex::new(1.0, f32::INFINITY)] {
        vector::scal(alpha, &mut poisoned()?).blames("scal input alpha infinite [0, 0, 0]");
    }
    vector::scal(0.0, &mut poisoned()?)
}

#[test]
fn a_transposing_copy_has_its_own_name() -> Result<()> {
    let device = checking_device()?;
    let (x, mut y) = (
        ones(&device, [40, 40], &[([3, 7], NAN)])?,
        ones(&device, [40, 40], &[([0, 0], NAN)])?,
    );
    vector::copy(x.view().transpose(), &mut y).blames("copy input x NaN [7, 3, 0]");
    vector::copy(ones(&device, [40, 40], &[])?.view().transpose(), &mut y)
}

#[test]
fn reductions() -> Result<()> {
    let device = checking_device()?;
    let (huge, bad) = (
        ones(&device, [2, 2], &[([0, 1], HUGE)])?,
        ones(&device, [2, 2], &[([1, 0], NAN)])?,
    );
    let mut results = Buffer::from_slice(&device, &[NAN; 2])?;
    vector::dotu(&huge, &bad, &mut results).blames("dotu input y NaN [1, 0, 0]");
    vector::nrm2(&bad, &mut results).blames("nrm2 input x NaN [1, 0, 0]");
    vector::nrm2(&huge, &mut results)?;
    vector::dotc(&huge, &huge, &mut vec![ZERO; 2]).blames("dotc output result infinite [1, 0, 0]");
    Ok(())
}

#[test]
fn hermitian_products() -> Result<()> {
    let device = checking_device()?;
    let (good, bad) = (
        ones(&device, [3, 2], &[])?,
        ones(&device, [3, 2], &[([2, 1], NAN)])?,
    );
    let poisoned = || ones(&device, [3, 3], &[([2, 0], INFINITY)]);
    let run = |uplo, a, beta| herk::<f32>(uplo, 1.0, a, beta, poisoned()?.view_mut());
    run(Uplo::Upper, bad.view(), 0.0).blames("herk input a NaN [2, 1, 0]");
    run(Uplo::Lower, good.view(), 1.0).blames("herk input c infinite [2, 0, 0]");
    run(Uplo::Upper, good.view(), 1.0)?;
    run(Uplo::Lower, good.view(), 0.0)?;

    let result = mirror(&device, Uplo::Lower, poisoned()?.view_mut());
    result.blames("mirror input c infinite [2, 0, 0]");
    mirror(&device, Uplo::Upper, poisoned()?.view_mut())
}
