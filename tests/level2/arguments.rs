//! Bad arguments are errors that name them, and nothing is written.

use oxiblas::dense::gemv::Tile;
use oxiblas::{
    Buffer, Complex32, Device, Error, Gemv, Layout, MatrixMut, MatrixRef, Result, Shape,
    ShapeError, Uplo, VectorMut, VectorRef, gemv, her,
};

use crate::harness::{DEVICES, plan};

const ONE: Complex32 = Complex32::ONE;

fn shape([rows, cols, batches]: [usize; 3]) -> Shape {
    Shape::new(rows, cols, Layout::ColMajor).batched(batches, rows * cols)
}

/// The error of `call` on an input and an output of ones, which it must have left as it was.
fn refusal(
    call: impl FnOnce(&Buffer<Complex32>, &mut Buffer<Complex32>) -> Result<()>,
) -> Result<Error> {
    let input = Buffer::from_slice(&DEVICES[0], &[ONE; 64])?;
    let mut output = Buffer::from_slice(&DEVICES[0], &[ONE; 64])?;
    let error = call(&input, &mut output).expect_err("the call is wrong");
    assert_eq!(output.to_vec()?, [ONE; 64], "{error}");
    Ok(error)
}

#[test]
fn sizes_of_a_product_that_differ_are_named_with_their_values() -> Result<()> {
    for (a, [x_len, x_batches], [y_len, y_batches], message) in [
        (
            [2, 3, 1],
            [4, 1],
            [2, 1],
            "the columns of a (3) must equal the length of x (4)",
        ),
        (
            [0, 3, 1],
            [4, 1],
            [0, 1],
            "the columns of a (3) must equal the length of x (4)",
        ),
        (
            [2, 3, 1],
            [3, 1],
            [5, 1],
            "the rows of a (2) must equal the length of y (5)",
        ),
        (
            [2, 3, 2],
            [3, 1],
            [2, 4],
            "the batches of a (2) must equal the batches of y (4)",
        ),
        (
            [2, 3, 1],
            [3, 2],
            [2, 1],
            "the batches of x (2) must equal the batches of y (1)",
        ),
    ] {
        let error = refusal(|input, output| {
            let x = VectorRef::batched(input, x_len, 1, x_batches, x_len)?;
            let y = VectorMut::batched(output, y_len, 1, y_batches, y_len)?;
            gemv(ONE, MatrixRef::new(input, shape(a))?, x, ONE, y)
        })?;
        assert_eq!(error.to_string(), format!("gemv: {message}"));
    }
    Ok(())
}

#[test]
fn sizes_of_an_update_that_differ_are_named_with_their_values() -> Result<()> {
    for (a, [len, batches], message) in [
        (
            [2, 3, 1],
            [2, 1],
            "the rows of a (2) must equal the columns of a (3)",
        ),
        (
            [0, 0, 1],
            [4, 1],
            "the rows of a (0) must equal the length of x (4)",
        ),
        (
            [2, 2, 3],
            [2, 2],
            "the batches of x (2) must equal the batches of a (3)",
        ),
    ] {
        let error = refusal(|input, output| {
            let x = VectorRef::batched(input, len, 1, batches, len)?;
            her(Uplo::Lower, 1.0, x, MatrixMut::new(output, shape(a))?)
        })?;
        assert_eq!(error.to_string(), format!("her: {message}"));
    }
    Ok(())
}

#[test]
fn a_device_scalar_has_one_element() -> Result<()> {
    let pair = Buffer::from_slice(&DEVICES[0], &[1f32; 2])?;
    let product = refusal(|input, output| {
        let a = MatrixRef::new(input, shape([64, 1, 1]))?;
        gemv(ONE, a, input.slice(..1)?, input, output)
    })?;
    assert!(
        matches!(
            product,
            Error::ScalarLength {
                argument: "beta",
                len: 64,
                ..
            }
        ),
        "{product}"
    );
    let update = refusal(|input, output| {
        her(
            Uplo::Upper,
            &pair,
            input.slice(..8)?,
            MatrixMut::new(output, shape([8, 8, 1]))?,
        )
    })?;
    assert!(
        matches!(
            update,
            Error::ScalarLength {
                argument: "alpha",
                len: 2,
                ..
            }
        ),
        "{update}"
    );
    Ok(())
}

#[test]
fn everything_is_on_one_device() -> Result<()> {
    let elsewhere = Buffer::from_slice(&Device::simulator(), &[ONE; 8])?;
    let square = shape([8, 8, 1]);
    let mut errors = vec![refusal(|_, output| {
        her(
            Uplo::Upper,
            1.0,
            &elsewhere,
            MatrixMut::new(output, square)?,
        )
    })?];
    for parts in [1, 2] {
        errors.push(refusal(|input, output| {
            let gemv = Gemv::new(MatrixRef::new(input, square)?, &elsewhere);
            gemv.plan(plan(Tile::Long, 1, 1, parts))
                .run(ONE, ONE, output.slice_mut(..8)?)
        })?);
    }
    for error in errors {
        assert!(
            matches!(error, Error::WrongDevice { argument: "x", .. }),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn outputs_that_overlap_and_zero_increments_are_refused() -> Result<()> {
    for (increment, stride) in [(1, 0), (1, 3), (-2, 4), (0, 8)] {
        let error = refusal(|input, output| {
            let y = VectorMut::batched(output, 4, increment, 2, stride)?;
            gemv(
                ONE,
                MatrixRef::new(input, shape([4, 1, 1]))?,
                input.slice(..1)?,
                ONE,
                y,
            )
        })?;
        match error {
            Error::Shape(ShapeError::ZeroIncrement) => assert_eq!(increment, 0),
            _ => assert!(
                matches!(error, Error::Shape(ShapeError::Overlap(_))),
                "{error}"
            ),
        }
    }
    Ok(())
}

#[test]
fn one_column_of_a_matrix_can_be_the_output_for_the_others() -> Result<()> {
    let mut memory = Buffer::from_slice(&DEVICES[0], &[ONE; 8])?;
    let (a, rest) = MatrixMut::new(&mut memory, shape([2, 4, 1]))?.split_at_col(2)?;
    let (x, y) = rest.split_at_col(1)?;
    gemv(ONE, a.as_ref(), x.as_ref().col(0)?, ONE, y.col(0)?)?;
    assert_eq!(memory.to_vec()?[5..], [1.0, 3.0, 3.0].map(Complex32::from));
    Ok(())
}
