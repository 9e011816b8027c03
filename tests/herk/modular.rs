//! The modular path, which computes U alone and reads V as its transpose.

use oxiblas::{Complex, Device, Layout, Op, Real, Result, Uplo};
use oxiblas_suite::operand::{Batching, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::same_bits;
use oxiblas_suite::values::NAN;

use crate::harness::{Route, Update, by_device, device};

crate::in_both_precisions!(
    the_squares_of_a_triangle_are_certified,
    refused_squares_go_to_the_native_kernel,
    the_workspace_limit_changes_no_bit,
);

fn the_squares_of_a_triangle_are_certified<T: Real>() -> Result<()> {
    let size @ [n, _, batches]: [usize; 3] = by_device([140, 64, 1], [400, 70, 2]);
    let down = n.div_ceil(128);
    for (uplo, op, route) in [
        (Uplo::Lower, Op::N, Route::MODULAR[0]),
        (Uplo::Upper, Op::C, Route::MODULAR[1]),
    ] {
        let mut update = Update::random(uplo, size, [0.75, -1.5]);
        update.placements[0].op = op;
        let outcome = update.check::<T>(&[route])?[0];
        assert_eq!(
            (outcome.squares, outcome.refused),
            (down * (down + 1) / 2 * batches, 0)
        );
    }
    Ok(())
}

fn refused_squares_go_to_the_native_kernel<T: Real>() -> Result<()> {
    let mut update = Update::random(
        Uplo::Upper,
        by_device([130, 64, 1], [400, 70, 1]),
        [1.0, 0.5],
    );
    update.placements[1].layout = Layout::RowMajor;
    // The last row's imaginary parts are too small for any count of moduli.
    let (last, mut random) = (update.a.size[0] - 1, Random::new(3));
    update.a = update.a.map(|[row, ..], z| match row == last {
        true => Complex::new(z.re, 1e-20 * z.im),
        false => z * (1.0 + random.normal().re.abs()),
    });
    for outcome in update.check::<T>(&Route::MODULAR[..by_device(1, 2)])? {
        assert!(
            0 < outcome.refused && outcome.refused < outcome.squares,
            "{outcome:?}"
        );
    }
    Ok(())
}

/// Panels off the diagonal have both U and V, and those on it add up their terms.
fn the_workspace_limit_changes_no_bit<T: Real>() -> Result<()> {
    let mut update = Update::random(
        Uplo::Lower,
        by_device([130, 140, 1], [700, 1100, 2]),
        [1.0, 0.0],
    );
    update.placements[0].batching = Batching::List;
    let spoilt = [129, 7, 1];
    update.a = update
        .a
        .map(|index, z| if index == spoilt { NAN } else { z });
    let (whole, outcome) = update.run::<T>(device(), Route::MODULAR[1])?;
    assert!(indices(whole.size).all(|[row, col, _]| whole.get([row, col, 0]).is_finite()));

    let square_bytes = 4 * 128 * 128 * if size_of::<T>() == 4 { 20 } else { 34 };
    for &(squares, route) in by_device(&[(1, 1)][..], &[(1, 0), (1, 1), (12, 0), (40, 0)]) {
        let device = Device::auto()?;
        device.set_workspace_limit(squares * square_bytes + (1 << 17));
        let (cut, again) = update.run::<T>(&device, Route::MODULAR[route])?;
        assert_eq!(outcome, again);
        assert!(
            same_bits(whole.entries(), cut.entries()),
            "{squares} squares"
        );
    }
    Ok(())
}
