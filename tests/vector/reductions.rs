//! dotu, dotc and nrm2.

use oxiblas::vector::{self, Vectors};
use oxiblas::{AsStream, Buffer, Complex, Complex32, Complex64, Device, Error, Layout, MatrixRef};
use oxiblas::{Real, Result, Shape, VectorMut, VectorRef};
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::{NAN, Values};
use oxiblas_suite::{in_both_precisions, narrow, same_bits, widen};

use crate::harness::cases;

fn roundoff<T: Real>() -> f64 {
    T::epsilon().into_f64() / 2.0
}

fn poisoned<T: Real>(device: &Device, len: usize) -> Result<Buffer<Complex<T>>> {
    Buffer::from_slice(device, &vec![narrow(NAN); len])
}

fn column_dot(x: &Values, y: &Values, column: usize, conjugates: bool) -> Reference {
    let [rows, cols, _] = y.size;
    let terms = (0..rows).map(|row| {
        let [x, y] = [x, y].map(|values| values.get([row, column % cols, column / cols]));
        (if conjugates { x.conj() } else { x }, y)
    });
    Reference::new(Complex::ONE, terms, Complex::ZERO, NAN)
}

fn dot_products<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    for (number, case) in cases(5).iter().enumerate() {
        let (x, y) = (case.x_values::<T>(), case.y_values::<T>());
        let operands = (
            case.x.input::<T>(&device, &x)?,
            case.y.input::<T>(&device, &y)?,
        );
        let inputs = (operands.0.input()?, operands.1.input()?);
        let views = (case.x.view(&inputs.0)?, case.y.view(&inputs.1)?);
        let mut results = poisoned::<T>(&device, case.columns() + 2)?;
        let inner = results.slice_mut(1..=case.columns())?;
        // In the last form it is the second argument that may be conjugated or repeated.
        match number % 3 {
            0 => vector::dotc(views.0, views.1, inner),
            1 => vector::dotu(views.0, views.1, inner),
            _ => vector::dotu(views.1, views.0, inner),
        }?;
        let results = results.to_vec()?;
        assert!(
            results[0].re.is_nan() && results[case.columns() + 1].re.is_nan(),
            "{case:?}"
        );
        for (column, &result) in results[1..=case.columns()].iter().enumerate() {
            let reference = column_dot(&x, &y, column, number % 3 == 0);
            let is_right = reference.admits(result) && reference.error_units(result) <= 6.0;
            assert!(is_right, "column {column} of {case:?}");
        }
    }
    Ok(())
}

fn norms<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    for case in cases(6) {
        let x = case.x_values::<T>();
        let operand = case.x.input::<T>(&device, &x)?;
        let mut norms = vec![T::nan(); x.size[1] * x.size[2]];
        vector::nrm2::<T, T>(case.x.view(&operand.input()?)?, &mut norms)?;
        for (column, norm) in norms.into_iter().enumerate() {
            let expected = column_dot(&x, &x, column, true).value().re.sqrt();
            let error = (norm.into_f64() - expected).abs();
            assert!(
                error <= 4.0 * roundoff::<T>() * expected,
                "column {column} of {case:?}"
            );
        }
    }
    Ok(())
}

/// Each column has 3·2^e and 4·2^e far apart, for one of all the exponents that there are.
fn norms_neither_overflow_nor_underflow<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    let (two, tiniest) = (T::from_f64(2.0), T::min_positive_value() * T::epsilon());
    let powers = std::iter::successors(Some(tiniest), |&power| Some(power * two));
    let powers: Vec<T> = powers
        .take_while(|&power| (power * T::from_f64(5.0)).is_finite())
        .collect();
    let (rows, zero) = (9, T::zero());
    let mut entries = vec![Complex::from(zero); rows * powers.len()];
    for (column, &power) in entries.chunks_mut(rows).zip(&powers) {
        column[0].re = power * T::from_f64(3.0);
        column[rows - 2].im = power * T::from_f64(-4.0);
    }
    let x = Buffer::from_slice(&device, &entries)?;
    let x = MatrixRef::new(&x, Shape::new(rows, powers.len(), Layout::ColMajor))?;
    let mut norms = poisoned::<T>(&device, powers.len())?;
    vector::nrm2::<T, Complex<T>>(x, &mut norms)?;
    for (norm, power) in norms.to_vec()?.into_iter().zip(powers) {
        assert_eq!(norm, Complex::from(power * T::from_f64(5.0)));
    }
    Ok(())
}

fn infinity_and_nan_reach_the_result<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    let (huge, infinity) = (T::max_value().sqrt().into_f64() * 1e3, f64::INFINITY);
    for (first, last, expected) in [
        (infinity, 1.0, infinity),
        (huge, f64::NAN, f64::NAN),
        (0.0, f64::NAN, f64::NAN),
        (0.0, 0.0, 0.0),
    ] {
        let mut entries = vec![narrow::<T>(Complex::ZERO); 5000];
        (entries[0].re, entries[4999].re) = (T::from_f64(first), T::from_f64(last));
        let x = Buffer::from_slice(&device, &entries)?;
        let (mut norm, mut dot) = (T::one(), narrow::<T>(NAN));
        vector::nrm2::<T, T>(&x, &mut norm)?;
        vector::dotu(&x, &x, &mut dot)?;
        for found in [norm, dot.re].map(T::into_f64) {
            assert!(
                found == expected || found.is_nan() && expected.is_nan(),
                "{first}, {last}"
            );
        }
    }
    Ok(())
}

/// Equal terms round alike, so their errors add up. Every thread makes several trips.
fn long_sums_keep_their_accuracy_and_their_bits<T: Real>() -> Result<()> {
    let device = match Device::auto()? {
        // It has fewer multiprocessors, and starts no kernel early.
        device if device.is_simulator() => Device::simulator_as(80),
        device => device,
    };
    let (len, repeats) = if device.is_simulator() {
        (1_400_001, 1)
    } else {
        (100_000_001, 20)
    };
    let entry = narrow::<T>(Complex::new(0.1, 0.7));
    let x = Buffer::from_slice(&device, &vec![entry; len])?;
    let one = Reference::new(
        (len as f64).into(),
        [(widen(entry).conj(), widen(entry))].into_iter(),
        Complex::ZERO,
        NAN,
    );
    let mut results = poisoned::<T>(&device, 2 * repeats)?;
    for repeat in 0..repeats {
        vector::dotc(&x, &x, results.slice_mut(2 * repeat..=2 * repeat)?)?;
        vector::nrm2(&x, results.slice_mut(2 * repeat + 1..=2 * repeat + 1)?)?;
    }
    let results = results.to_vec()?;
    assert!(
        one.error_units(results[0]) <= 4.0,
        "{}",
        one.error_units(results[0])
    );
    let norm = one.value().re.sqrt();
    assert!((widen(results[1]) - norm).norm() <= 3.0 * roundoff::<T>() * norm);
    assert!(results.chunks(2).all(|pair| same_bits(pair, &results[..2])));
    Ok(())
}

in_both_precisions!(
    dot_products,
    norms,
    norms_neither_overflow_nor_underflow,
    infinity_and_nan_reach_the_result,
    long_sums_keep_their_accuracy_and_their_bits,
);

#[test]
fn a_reduction_is_one_launch_whose_bits_repeat_on_any_stream() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, Values::random([20_000, 1, 1], 7).entries())?;
    let mut expected = Complex64::ZERO;
    vector::dotu(&x, &x, &mut expected)?;
    let (stream, mut result) = (device.new_stream()?, poisoned::<f64>(&device, 1)?);
    let graph = stream.capture(|stream| Vectors::on(stream).dotu(&x, &x, &mut result))?;
    assert_eq!(graph.launches().count(), 1);
    drop((x, stream));
    for _ in 0..3 {
        device.as_stream().fill_zeros(&mut result)?;
        graph.launch()?;
        assert!(same_bits(&result.to_vec()?, &[expected]));
    }
    Ok(())
}

#[test]
fn more_batches_than_a_grid_has_along_y() -> Result<()> {
    let device = Device::auto()?;
    let entries: Vec<_> = (0..65_537)
        .map(|batch| Complex32::from(batch as f32))
        .collect();
    let (x, i) = (
        Buffer::from_slice(&device, &entries)?,
        Buffer::from_slice(&device, &[Complex32::I])?,
    );
    let mut dots = vec![Complex32::ZERO; entries.len()];
    vector::dotu(
        VectorRef::batched(&x, 1, 1, entries.len(), 1)?,
        &i,
        &mut dots,
    )?;
    assert!(
        dots.iter()
            .zip(entries)
            .all(|(&dot, entry)| dot == entry * Complex32::I)
    );
    Ok(())
}

#[test]
fn offsets_beyond_32_bits() -> Result<()> {
    let device = Device::auto()?;
    // It takes 16 GiB, of which the simulator touches a few pages.
    let increment = (1 << 30) + 1;
    let mut memory = Buffer::<Complex32>::zeros(&device, 2 * increment as usize + 1)?;
    let x = Buffer::from_slice(&device, &[1.0, 2.0, 3.0].map(Complex32::from))?;
    vector::copy(&x, VectorMut::new(&mut memory, 3, increment)?)?;
    let mut dot = Complex32::ZERO;
    vector::dotu(&x, VectorRef::new(&memory, 3, -increment)?, &mut dot)?;
    assert_eq!(dot, Complex32::from(10.0));
    Ok(())
}

#[test]
fn a_result_of_the_wrong_length_or_on_the_host_in_a_graph_is_refused() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::<Complex32>::zeros(&device, 4)?;
    let mut two = poisoned::<f32>(&device, 2)?;
    assert_eq!(
        vector::dotc(&x, &x, &mut two).unwrap_err().to_string(),
        "dotc: the length of the result (2) must equal the columns of all batches (1)"
    );
    let captured = device
        .as_stream()
        .capture(|stream| Vectors::on(stream).nrm2(&x, &mut 0.0));
    assert!(matches!(captured, Err(Error::NotCapturable { .. })));
    Ok(())
}
