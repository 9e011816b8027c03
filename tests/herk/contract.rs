//! What BLAS and the contract of `gemm` promise.

use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Error, Layout, Matrix, MatrixMut, MatrixRef, Op,
    Real, Result, Shape, Uplo, herk,
};
use oxiblas_suite::operand::indices;
use oxiblas_suite::values::{NAN, Values};
use proptest::prelude::*;
use proptest::sample::select;

use crate::harness::{Route, TRIANGLES, Update, by_device, device};
use crate::strategies::{check_seeded, placement, scalar};

crate::in_both_precisions!(
    random_calls_keep_their_bound,
    tiles_on_both_sides_of_the_diagonal,
    zero_and_one_as_factors,
    a_nan_spoils_only_its_row_and_column,
    real_factors_keep_the_parts_apart,
);

fn random_calls_keep_their_bound<T: Real>() -> Result<()> {
    let factor = || scalar().prop_map(|z| f64::from(z.re as f32));
    let size = [0..by_device(40, 80usize), 0..by_device(40, 150), 1..4];
    let placements = (
        placement(&[Op::N, Op::T, Op::C, Op::R]),
        placement(&[Op::N, Op::T]),
    );
    let choices = (
        select(Route::all::<T>()),
        select(&TRIANGLES),
        any::<[bool; 3]>(),
    );
    let cases = (size, [factor(), factor()], placements, choices);
    check_seeded(
        by_device(40, 80),
        cases,
        |(size, factors, (a, c), (route, uplo, flags))| {
            let [alpha_on_device, beta_on_device, one_input] = flags;
            let mut update = Update::random(uplo, size, factors);
            (update.placements, update.on_device) = ([a, c], [alpha_on_device, beta_on_device]);
            if one_input {
                update.a = Values::from_fn([size[0], size[1], 1], |index| update.a.get(index));
            }
            update.check::<T>(&[route]).map(drop)
        },
    );
    Ok(())
}

fn tiles_on_both_sides_of_the_diagonal<T: Real>() -> Result<()> {
    for (uplo, layout) in [
        (Uplo::Lower, Layout::ColMajor),
        (Uplo::Lower, Layout::RowMajor),
        (Uplo::Upper, Layout::ColMajor),
    ] {
        let mut update = Update::random(uplo, by_device([131, 3, 1], [391, 37, 2]), [0.75, -1.5]);
        update.placements[1].layout = layout;
        update.check::<T>(&Route::native::<T>())?;
    }
    Ok(())
}

/// With beta = 1 and nothing to add, even the diagonal keeps its imaginary parts.
fn zero_and_one_as_factors<T: Real>() -> Result<()> {
    for (terms, factors) in [
        (3, [0.0, 1.0]),
        (0, [2.0, 1.0]),
        (3, [0.0, 0.0]),
        (0, [2.0, 0.5]),
        (3, [1.0, 1.0]),
        (3, [2.0, 0.0]),
    ] {
        for on_device in [[false; 2], [true; 2]] {
            let update = Update::random(Uplo::Upper, [3, terms, 1], factors);
            Update {
                on_device,
                ..update
            }
            .check::<T>(&Route::all::<T>())?;
        }
    }
    Ok(())
}

fn a_nan_spoils_only_its_row_and_column<T: Real>() -> Result<()> {
    let mut update = Update::random(Uplo::Lower, [9, 5, 1], [1.0, 0.5]);
    update.a = update
        .a
        .map(|index, z| if index == [4, 2, 0] { NAN } else { z });
    for route in Route::all::<T>() {
        let (result, _) = update.run::<T>(device(), route)?;
        for index @ [row, col, _] in indices(result.size).filter(|&[row, col, _]| row >= col) {
            let z = result.get(index);
            assert_eq!(z.is_nan(), row == 4 || col == 4, "{index:?}, {route:?}");
            assert!(row != col || z.im == 0.0, "{index:?}, {route:?}");
        }
    }
    Ok(())
}

/// As a complex factor, 2 + 0i would turn the finite part beside an infinite one into NaN.
fn real_factors_keep_the_parts_apart<T: Real>() -> Result<()> {
    let mut update = Update::random(Uplo::Lower, [2, 1, 1], [3.0, 2.0]);
    update.a = Values::filled([2, 1, 1], Complex::I);
    update.c = Values::filled([2, 2, 1], Complex::new(f64::INFINITY, 1.0));
    for route in Route::all::<T>() {
        let (result, _) = update.run::<T>(device(), route)?;
        assert_eq!(
            result.get([1, 0, 0]),
            Complex::new(f64::INFINITY, 2.0),
            "{route:?}"
        );
    }
    Ok(())
}

#[test]
fn more_batches_than_a_grid_axis_holds() -> Result<()> {
    let count = 65_537;
    let host: Vec<_> = (0..count)
        .map(|batch| Complex32::new((batch % 100) as f32, 1.0))
        .collect();
    let (a, mut c) = (
        Buffer::from_slice(device(), &host)?,
        Buffer::zeros(device(), count)?,
    );
    let shape = Shape::new(1, 1, Layout::ColMajor).batched(count, 1);
    herk(
        Uplo::Lower,
        1.0,
        MatrixRef::new(&a, shape)?,
        0.0,
        MatrixMut::new(&mut c, shape)?,
    )?;
    assert!(
        c.to_vec()?
            .into_iter()
            .eq(host.iter().map(|z| Complex::from(z.norm_sqr())))
    );
    Ok(())
}

#[test]
fn a_graph_reads_its_factors_when_it_is_replayed() -> Result<()> {
    let stream = device().new_stream()?;
    let a = Matrix::from_slice(&stream, &[Complex32::I; 4], 1, 4, Layout::ColMajor)?;
    let mut c = Matrix::zeros(&stream, 1, 1, Layout::ColMajor)?;
    let mut alpha = Buffer::from_slice(&stream, &[1.0])?;
    let graph = stream.capture(|capture| {
        Route::Default
            .herk(Uplo::Upper, a.view())
            .on(capture)
            .run(&alpha, 1.0, c.view_mut())
    })?;
    graph.launch()?;
    stream.upload(&[10.0], &mut alpha)?;
    graph.launch()?;
    assert_eq!(c.to_vec()?, [Complex32::from(44.0)]);
    Ok(())
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() -> Result<()> {
    let ones = Buffer::from_slice(device(), &[Complex32::ONE; 18])?;
    let mut output = Buffer::zeros(device(), 18)?;
    let shape = |rows, cols, batches| {
        Shape::new(rows, cols, Layout::ColMajor).batched(batches, rows * cols)
    };
    for (a, c, message) in [
        (
            shape(2, 3, 1),
            shape(2, 3, 1),
            "the rows of c (2) must equal the columns of c (3)",
        ),
        (
            shape(2, 3, 1),
            shape(3, 3, 1),
            "the rows of a (2) must equal the rows of c (3)",
        ),
        (
            shape(2, 3, 3),
            shape(2, 2, 2),
            "the batches of a (3) must equal the batches of c (2)",
        ),
    ] {
        let (a, c) = (MatrixRef::new(&ones, a)?, MatrixMut::new(&mut output, c)?);
        let error = herk(Uplo::Lower, 1.0, a, 0.0, c).unwrap_err();
        assert_eq!(error.to_string(), format!("herk: {message}"));
    }

    let (a, pair) = (
        MatrixRef::new(&ones, shape(2, 2, 1))?,
        Buffer::zeros(device(), 2)?,
    );
    let mut c = MatrixMut::new(&mut output, shape(2, 2, 1))?;
    let error = herk(Uplo::Lower, 1.0, a, &pair, c.reborrow()).unwrap_err();
    assert!(matches!(
        error,
        Error::ScalarLength {
            operation: "herk",
            argument: "beta",
            len: 2
        }
    ));
    let elsewhere = Buffer::zeros(Device::simulator().as_stream(), 1)?;
    let error = herk(Uplo::Lower, &elsewhere, a, 0.0, c).unwrap_err();
    assert!(
        matches!(
            error,
            Error::WrongDevice {
                argument: "alpha",
                ..
            }
        ),
        "{error}"
    );
    assert_eq!(output.to_vec()?, [Complex32::ZERO; 18]);
    Ok(())
}
