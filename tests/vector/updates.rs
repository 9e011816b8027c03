//! scal, axpy, axpby and copy.

use oxiblas::vector::{self, Columns, ColumnsMut, Factor, Vectors};
use oxiblas::{Buffer, Complex, Complex32, Complex64, Device, Error, Layout, Matrix, Real, Result};
use oxiblas::{VectorMut, VectorRef};
use oxiblas_suite::operand::indices;
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{NAN, Values};
use oxiblas_suite::{in_both_precisions, narrow};

use crate::harness::{Case, cases};

const ZERO: Complex64 = Complex::ZERO;
const ONE: Complex64 = Complex::ONE;
const FACTORS: [Complex64; 5] = [
    Complex::new(1.5, -0.25),
    ZERO,
    ONE,
    Complex::new(-3.0, 0.0),
    Complex::new(0.0, 2.0),
];

/// Checks that `call` gives y = alpha·x + beta·y, with NaN wherever a column's factor is 0.
fn check<T: Real>(
    device: &Device,
    case: &Case,
    factors: impl Fn(usize) -> [Complex64; 2],
    call: impl Fn(Columns<'_, Complex<T>>, ColumnsMut<'_, Complex<T>>) -> Result<()>,
) -> Result<Values> {
    let cols = case.size[1];
    let x = case.x_values::<T>();
    let serves = |col, batch| {
        (batch..case.size[2])
            .step_by(x.size[2])
            .map(move |b| col + cols * b)
    };
    let x = x.map(
        |[_, col, batch], z| match serves(col, batch).all(|c| factors(c)[0] == ZERO) {
            true => NAN,
            false => z,
        },
    );
    let y = case.y_values::<T>();
    let y = y.map(|[_, col, batch], z| {
        if factors(col + cols * batch)[1] == ZERO {
            NAN
        } else {
            z
        }
    });
    let (input, mut output) = (
        case.x.input::<T>(device, &x)?,
        case.y.output::<T>(device, &y)?,
    );
    call(
        case.x.view(&input.input()?)?,
        case.y.view_mut(&mut output.output()?)?,
    )?;
    input.assert_unchanged(case)?;
    let written = case.y.written(&output, case)?;
    for index @ [_, col, batch] in indices(case.size) {
        let [alpha, beta] = factors(col + cols * batch);
        let reference =
            Reference::new(alpha, [(x.get(index), ONE)].into_iter(), beta, y.get(index));
        assert!(
            reference.admits(narrow::<T>(written.get(index))),
            "{index:?} of {case:?}"
        );
    }
    Ok(written)
}

fn shared_factors<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    for (number, case) in cases(1).iter().enumerate() {
        let [alpha, beta] = [FACTORS[number % 5], FACTORS[number / 5 % 5]];
        let on_device = Buffer::from_slice(&device, &[narrow::<T>(alpha)])?;
        let factor = match number / 3 % 2 {
            0 => Factor::from(narrow::<T>(alpha)),
            _ => Factor::from(&on_device),
        };
        match number % 3 {
            0 => check(
                &device,
                case,
                |_| [alpha, ONE],
                |x, y| vector::axpy(factor, x, y),
            ),
            1 => check(
                &device,
                case,
                |_| [ZERO, alpha],
                |_, y| vector::scal(factor, y),
            ),
            _ => check(
                &device,
                case,
                |_| [alpha, beta],
                |x, y| vector::axpby(factor, x, narrow::<T>(beta), y),
            ),
        }?;
    }
    Ok(())
}

fn a_factor_for_each_column<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    let factors = |column: usize| [FACTORS[column % 5], FACTORS[column % 4].re.into()];
    for case in cases(2) {
        let all = || (0..case.columns()).map(factors);
        let alphas: Vec<_> = all().map(|[alpha, _]| narrow::<T>(alpha)).collect();
        let betas: Vec<_> = all().map(|[_, beta]| T::from_f64(beta.re)).collect();
        let alphas = Buffer::from_slice(&device, &alphas)?;
        let betas = Buffer::from_slice(&device, &betas)?;
        check::<T>(&device, &case, factors, |x, y| {
            vector::axpby(&alphas, x, &betas, y)
        })?;
    }
    Ok(())
}

fn copies_are_exact<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    for case in cases(3) {
        let written = check::<T>(&device, &case, |_| [ONE, ZERO], |x, y| vector::copy(x, y))?;
        let x = case.x_values::<T>();
        assert!(
            indices(case.size).all(|index| written.get(index) == x.get(index)),
            "{case:?}"
        );
    }
    Ok(())
}

fn real_factors_keep_infinite_parts_apart<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    let entry = |im| narrow::<T>(Complex::new(f64::INFINITY, im));
    let x = Buffer::from_slice(&device, &[entry(1.0)])?;
    let mut y = Buffer::from_slice(&device, &[entry(2.0)])?;
    vector::axpy(Complex::from(T::one()), &x, &mut y)?;
    assert_eq!(y.to_vec()?, [entry(3.0)]);
    vector::scal(T::from_f64(2.0), &mut y)?;
    assert_eq!(y.to_vec()?, [entry(6.0)]);
    Ok(())
}

in_both_precisions!(
    shared_factors,
    a_factor_for_each_column,
    copies_are_exact,
    real_factors_keep_infinite_parts_apart,
);

#[test]
fn an_adjoint_is_copied_at_any_size() -> Result<()> {
    let device = Device::auto()?;
    for [rows, cols] in [[70, 33], [200, 3]] {
        let values = Values::random([rows, cols, 1], 4);
        let a = Matrix::from_slice(&device, values.entries(), rows, cols, Layout::ColMajor)?;
        let mut b = Matrix::zeros(&device, cols, rows, Layout::ColMajor)?;
        vector::copy(a.view().adjoint(), &mut b)?;
        let adjoint = Values::from_fn([cols, rows, 1], |[i, j, _]| values.get([j, i, 0]).conj());
        assert_eq!(b.to_vec()?, adjoint.entries());
    }
    Ok(())
}

#[test]
fn ratios_are_scaled_and_may_be_negated() -> Result<()> {
    let device = Device::auto()?;
    let large = Complex32::new(1e30, 1e30);
    let numerators = Buffer::from_slice(&device, &[large, large * 2.0])?;
    let mut y = Matrix::from_slice(&device, &[Complex32::ONE; 2], 1, 2, Layout::RowMajor)?;
    vector::scal(-Factor::ratio(&numerators, large.conj()), &mut y)?;
    assert_eq!(y.to_vec()?, [-Complex32::I, -2.0 * Complex32::I]);
    Ok(())
}

#[test]
fn interleaved_batches_with_negative_increments() -> Result<()> {
    let device = Device::auto()?;
    let numbers = |values: [f32; 6]| values.map(Complex32::from);
    let x = Buffer::from_slice(&device, &numbers([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))?;
    let mut y = Buffer::<Complex32>::zeros(&device, 6)?;
    let from = VectorRef::batched(&x, 3, -2, 2, 1)?;
    vector::axpy(10.0, from, VectorMut::batched(&mut y, 3, 2, 2, 1)?)?;
    assert_eq!(y.to_vec()?, numbers([50.0, 60.0, 30.0, 40.0, 10.0, 20.0]));
    Ok(())
}

#[test]
fn bad_arguments_are_named_and_nothing_is_written() -> Result<()> {
    let (device, other) = (Device::auto()?, Device::simulator());
    let ones = |device: &Device, rows, cols| {
        Matrix::from_slice(
            device,
            &vec![ONE; rows * cols],
            rows,
            cols,
            Layout::ColMajor,
        )
    };
    let (x, mut y) = (ones(&device, 2, 3)?, ones(&device, 2, 3)?);
    let (two, foreign) = (
        Buffer::<f64>::zeros(&device, 2)?,
        Buffer::<f64>::zeros(&other, 1)?,
    );
    let message = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        message(vector::axpy(2.0, &ones(&device, 3, 3)?, &mut y)),
        "axpy: the length of x (3) must equal that of y (2)"
    );
    assert_eq!(
        message(vector::copy(&ones(&device, 2, 2)?, &mut y)),
        "copy: the columns of x (2) must equal those of y (3)"
    );
    assert_eq!(
        message(vector::axpy(2.0, x.view().broadcast(2)?, &mut y)),
        "axpy: the batches of x (2) must equal those of y (1)"
    );
    assert_eq!(
        message(vector::axpby(2.0, &x, Factor::ratio(1.0, &two), &mut y)),
        "axpby: `beta` has 2 elements on the device, but needs 1, or one for each of 3 columns"
    );
    assert_eq!(
        message(vector::axpy(2.0, &ones(&other, 2, 3)?, &mut y)),
        "axpy: `x` belongs to another `Device`"
    );
    for result in [
        vector::scal(&foreign, &mut y),
        Vectors::on(&other).scal(2.0, &mut y),
    ] {
        assert!(matches!(result, Err(Error::WrongDevice { .. })));
    }
    assert_eq!(y.to_vec()?, [ONE; 6]);
    Ok(())
}
