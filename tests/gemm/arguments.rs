//! Bad arguments are errors that name them, and nothing is written.

use oxiblas::dense::gemm::{Engine, Report};
use oxiblas::{
    Buffer, Complex, Complex32, Device, Error, Gemm, Layout, Matrix, MatrixMut, MatrixRef, Real,
    Result, Shape, ShapeError, gemm,
};
use oxiblas_suite::operand::Index;

use crate::harness::{Path, device};

const ONE: Complex32 = Complex::ONE;

/// The error from matrices of these sizes, which must have left C as it was.
fn refusal(a: Index, b: Index, c: Index) -> Result<Error> {
    let shape = |[rows, cols, batches]: Index| {
        Shape::new(rows, cols, Layout::ColMajor).batched(batches, rows * cols)
    };
    let inputs = Buffer::from_slice(device(), &[ONE; 100])?;
    let mut output = Buffer::from_slice(device(), &[ONE; 100])?;
    let (a, b) = (
        MatrixRef::new(&inputs, shape(a))?,
        MatrixRef::new(&inputs, shape(b))?,
    );
    let outcome = gemm(ONE, a, b, ONE, MatrixMut::new(&mut output, shape(c))?);
    assert_eq!(output.to_vec()?, [ONE; 100]);
    Ok(outcome.expect_err("the shapes do not match"))
}

#[test]
fn sizes_that_differ_are_named_with_their_values() -> Result<()> {
    for (a, b, c, mut values) in [
        ([2, 3, 1], [4, 5, 1], [2, 5, 1], [3, 4]),
        ([2, 3, 1], [3, 5, 1], [6, 5, 1], [2, 6]),
        ([2, 3, 1], [3, 5, 1], [2, 7, 1], [5, 7]),
        ([2, 3, 2], [3, 5, 3], [2, 5, 3], [2, 3]),
        ([2, 3, 1], [3, 5, 4], [2, 5, 1], [4, 1]),
        // An empty output is no excuse.
        ([0, 3, 1], [4, 5, 1], [0, 5, 1], [3, 4]),
    ] {
        let error = refusal(a, b, c)?;
        let Error::ShapeMismatch {
            operation: "gemm",
            left_value,
            right_value,
            ..
        } = error
        else {
            panic!("{a:?} times {b:?} into {c:?} gave: {error}");
        };
        values.sort_unstable();
        let found = [left_value.min(right_value), left_value.max(right_value)];
        assert_eq!(found, values, "{error}");
    }
    Ok(())
}

fn square<T: Real>(device: &Device) -> Result<Matrix<Complex<T>>> {
    Matrix::from_slice(
        device,
        &[Complex::from(T::one()); 4],
        2,
        2,
        Layout::ColMajor,
    )
}

#[test]
fn a_device_scalar_has_one_element() -> Result<()> {
    let (a, mut c) = (square(device())?, square(device())?);
    let pair = Buffer::from_slice(device(), &[ONE; 2])?;
    let error = gemm(&pair, a.view(), a.view(), ONE, c.view_mut()).unwrap_err();
    assert!(
        matches!(
            error,
            Error::ScalarLength {
                argument: "alpha",
                len: 2,
                ..
            }
        ),
        "{error}"
    );
    let error = gemm(ONE, a.view(), a.view(), pair.slice(..0)?, c.view_mut()).unwrap_err();
    assert!(
        matches!(
            error,
            Error::ScalarLength {
                argument: "beta",
                len: 0,
                ..
            }
        ),
        "{error}"
    );
    assert_eq!(c.to_vec()?, [ONE; 4]);
    Ok(())
}

#[test]
fn what_is_on_another_device_is_named_on_every_route() -> Result<()> {
    /// A column of this many rows, with as many terms, goes to `gemv` by default.
    const SIDE: usize = 512;
    let other = Device::simulator();
    let paths = [Path::all::<f32>(), vec![Path::dispatched(device())]].concat();
    for path in paths.into_iter().filter(|path| path.device == device()) {
        for stray in ["a", "b", "c", "alpha", "beta", "report"] {
            let home = |name| if name == stray { &other } else { device() };
            let ones = |name, cols| {
                let entries = vec![ONE; SIDE * cols];
                Matrix::from_slice(home(name), &entries, SIDE, cols, Layout::RowMajor)
            };
            let (a, b, mut c) = (ones("a", SIDE)?, ones("b", 1)?, ones("c", 1)?);
            let scalar = |name| Buffer::from_slice(home(name), &[ONE]);
            let report = Report::new(home("report"))?;
            let product = path.gemm(a.view(), b.view()).on(device()).report(&report);
            let outcome = product.run(&scalar("alpha")?, &scalar("beta")?, c.view_mut());
            assert!(
                matches!(outcome, Err(Error::WrongDevice { argument, .. }) if argument == stray),
                "{stray} gave {outcome:?}: {path:?}"
            );
            assert!(c.to_vec()? == [ONE; SIDE], "{stray}: {path:?}");
        }
    }
    Ok(())
}

#[test]
fn an_engine_that_cannot_do_the_job_is_refused() -> Result<()> {
    fn try_engine<T: Real>(sm: u32, engine: Engine) -> Result<()> {
        let device = Device::simulator_as(sm);
        assert!(!engine.supports::<T>(device.card()));
        let (a, mut c, one) = (
            square::<T>(&device)?,
            square(&device)?,
            Complex::from(T::one()),
        );
        Gemm::new(a.view(), a.view())
            .engine(engine)
            .run(one, one, c.view_mut())
    }
    let error = try_engine::<f32>(90, Engine::Mma).unwrap_err();
    assert!(matches!(error, Error::NoVariant { .. }), "{error}");
    let error = try_engine::<f64>(80, Engine::HopperMma).unwrap_err();
    assert!(
        matches!(error, Error::Architecture { sm: 80, .. }),
        "{error}"
    );
    Ok(())
}

#[test]
fn output_batches_with_stride_zero_are_refused() -> Result<()> {
    let mut memory = Buffer::<Complex32>::zeros(device(), 8)?;
    let shape = Shape::new(2, 2, Layout::ColMajor).batched(2, 0);
    let error = MatrixMut::new(&mut memory, shape).unwrap_err();
    assert!(
        matches!(error, Error::Shape(ShapeError::Overlap(_))),
        "{error}"
    );
    Ok(())
}
