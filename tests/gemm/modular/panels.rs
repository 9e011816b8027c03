//! The workspace changes no bit, and no size is too large.

use oxiblas::dense::gemm::{self, Report};
use oxiblas::{
    Buffer, Complex, Device, Error, Gemm, Layout, Matrix, MatrixRef, Op, Real, Result, Shape,
};
use oxiblas_suite::operand::Batching;
use oxiblas_suite::same_bits;

use super::audit::Audit;
use super::{STORAGE, by_device, square_bytes};
use crate::crowding::crowded;
use crate::harness::{NAN, Path, Product, Storage, Values, device, limited};

crate::in_both_precisions!(
    the_limit_changes_no_bit,
    the_largest_sums_of_a_panel_are_read_back_right,
    long_sums_keep_their_bound,
);

fn the_limit_changes_no_bit<T: Real>() -> Result<()> {
    let mut product = Product::random(by_device([130, 129, 200], [700, 900, 1100]), 2);
    // Some squares of the second batch are refused.
    product.a = product
        .a
        .map(|index, z| if index == [129, 7, 1] { NAN } else { z });
    let storage = Storage::odd(Layout::RowMajor, Batching::List).with_ops(Op::C, Op::N);
    let (whole, outcome) = product.run_reporting::<T>(Path::modular(device())[0], storage)?;
    assert!(0 < outcome.refused && outcome.refused < outcome.squares);
    // The first cuts every side, and the second at least the batches.
    for (squares, path) in [(1, 0), (by_device(4, 20), 1)] {
        let device = limited(squares * square_bytes::<T>() + by_device(1 << 15, 1 << 18))?;
        let (cut, again) = product.run_reporting::<T>(Path::modular(device)[path], storage)?;
        assert_eq!(outcome, again);
        assert!(
            same_bits(whole.entries(), cut.entries()),
            "{squares} squares"
        );
    }
    Ok(())
}

#[test]
fn a_nearly_full_card_changes_no_bit() -> Result<()> {
    let product = Product::random([130, 3, 70], 1);
    let result =
        |device| product.run::<f32>(Path::modular(Box::leak(Box::new(device)))[1], STORAGE);
    let (device, _taken) = crowded(square_bytes::<f32>() * 5 / 4)?;
    let (cut, whole) = (result(device)?, result(Device::simulator())?);
    assert!(same_bits(cut.entries(), whole.entries()));
    Ok(())
}

#[test]
fn too_little_workspace_is_an_error_and_nothing_is_written() -> Result<()> {
    let (device, one) = (limited(square_bytes::<f32>() / 2)?, Complex::<f32>::ONE);
    let a = Matrix::from_slice(device, &[one; 4], 2, 2, Layout::ColMajor)?;
    let mut c = Matrix::from_slice(device, &[one; 4], 2, 2, Layout::ColMajor)?;
    let product = Gemm::new(a.view(), a.view());
    let outcome = product
        .path(gemm::Path::Modular)
        .run(one, one, c.view_mut());
    assert!(
        matches!(outcome, Err(Error::WorkspaceLimit { .. })),
        "{outcome:?}"
    );
    assert_eq!(c.to_vec()?, [one; 4]);
    Ok(())
}

/// Rows that are constant give sums of up to k·120², and integers show any slip. The counts of
/// terms are the last before sums are reduced in two steps, and one beyond.
fn the_largest_sums_of_a_panel_are_read_back_right<T: Real>() -> Result<()> {
    let value = |line: usize| Complex::new(line as f64 - 63.0, (line % 3) as f64);
    for &terms in by_device(&[8192][..], &[8192, 16384, 1 << 17]) {
        let a = Values::from_fn([128, terms, 1], |[row, _, _]| value(row));
        let b = Values::from_fn([terms, 128, 1], |[_, col, _]| value(col));
        let expected = Values::from_fn([128, 128, 1], |[row, col, _]| {
            value(row) * value(col) * terms as f64
        });
        let (result, outcome) = Product::plain(a, b)
            .run_reporting::<T>(Path::modular(device())[by_device(1, 0)], STORAGE)?;
        assert_eq!(outcome.refused, 0);
        assert!(result.entries() == expected.entries(), "{terms} terms");
    }
    Ok(())
}

/// Past the two-step reduction. On a GPU also past a slab of the certificate, and the range of `i32`.
fn long_sums_keep_their_bound<T: Real>() -> Result<()> {
    let terms = by_device(8192 + 3, (1 << 18) + 3);
    let product = Product::plain(
        Values::random([3, terms, 1], 1),
        Values::random([terms, 2, 1], 2),
    );
    for path in &Path::modular(device())[by_device(1, 0)..] {
        let (result, outcome) = product.run_reporting::<T>(*path, STORAGE)?;
        assert_eq!(outcome.refused, 0);
        let worst = Audit::of::<T>(&product, &result)?.worst();
        assert!(worst < 1.0, "{worst} u·M");
    }
    Ok(())
}

/// On a GPU, 32768³ under the default limit. One operand is the other's transpose, and its columns
/// are all one vector of small integers.
#[test]
fn a_product_far_larger_than_the_workspace() -> Result<()> {
    let side = by_device(200, 32768);
    let device = limited(by_device(square_bytes::<f32>() + (1 << 15), 8 << 30))?;
    let value = |line: usize| Complex::new((line % 13) as f32 - 6.0, (line % 7) as f32);
    let column = Buffer::from_slice(device, &Vec::from_iter((0..side).map(value)))?;
    let ones = Buffer::from_slice(device, &vec![Complex::ONE; side])?;
    let shape = Shape::new(side, 1, Layout::ColMajor);
    let (column, ones) = (
        MatrixRef::new(&column, shape)?,
        MatrixRef::new(&ones, shape)?,
    );
    let mut a = Matrix::zeros(device, side, side, Layout::ColMajor)?;
    oxiblas::gemm(
        Complex::ONE,
        column,
        ones.transpose(),
        Complex::ZERO,
        a.view_mut(),
    )?;

    let (mut c, report) = (Buffer::zeros(device, side * side)?, Report::new(device)?);
    let output = oxiblas::MatrixMut::new(&mut c, Shape::new(side, side, Layout::ColMajor))?;
    let product = Gemm::new(a.view(), a.view().adjoint()).path(gemm::Path::Modular);
    product
        .report(&report)
        .run(Complex::ONE, Complex::ZERO, output)?;
    assert_eq!(report.read()?.refused, 0);
    for col in (0..side).rev().step_by(side / 16 - 1) {
        let expected = (0..side).map(|row| value(row) * value(col).conj() * side as f32);
        assert!(
            c.slice(col * side..(col + 1) * side)?
                .to_vec()?
                .into_iter()
                .eq(expected),
            "column {col}"
        );
    }
    Ok(())
}
