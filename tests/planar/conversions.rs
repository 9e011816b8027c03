//! Conversions between forms, precisions and layouts.

use oxiblas::planar::{Part, convert};
use oxiblas::{Complex, Layout, Matrix, Op, PlanarMatrix, Result, bf16, f16};
use oxiblas_suite::operand::planar::{PlanarOperand, Plane};
use oxiblas_suite::operand::{Batching, Image, Operand, Placement, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::values::Values;

use crate::harness::{GUARD, assert_same_bits, device};
use crate::storage::{LAYOUTS, Stored};

#[test]
fn every_form_and_placement() -> Result<()> {
    let (mut random, guard) = (Random::new(3), oxiblas_suite::narrow::<f32>(GUARD));
    for size in [[1, 1, 1], [70, 37, 2], [2100, 1, 1], [3, 300, 3], [0, 3, 1]] {
        let values = Values::from_fn(size, |_| random.normal());
        let placements = |op, layout| {
            let dense = Placement {
                op,
                layout,
                ..Placement::DENSE
            };
            let padded = Placement {
                pad: 3,
                batching: Batching::Strided(0),
                ..dense
            };
            let odd = |is_list| Stored {
                op,
                layout,
                is_aligned: false,
                is_list,
            };
            let [strided, list] = [false, true].map(|is_list| odd(is_list).placement(size));
            [dense, padded, strided, list]
        };
        for (op, layout) in Op::ALL
            .into_iter()
            .flat_map(|op| LAYOUTS.map(|layout| (op, layout)))
        {
            for (from, to) in placements(op, Layout::ColMajor)
                .into_iter()
                .zip(placements(Op::N, layout))
            {
                let source = Operand::new(device(), values.place::<f32>(from, GUARD))?;
                let blank = Image::new(size, to, guard);
                let mut planar = PlanarOperand::<f16>::new(device(), blank.clone())?;
                let mut back = Operand::new(
                    device(),
                    Image::new(size, Placement { op: Op::N, ..from }, guard),
                )?;
                convert(
                    device(),
                    source.input()?.view(),
                    planar.output()?.view_mut(),
                )?;
                convert(
                    device(),
                    planar.input()?.view().conjugate(),
                    back.output()?.view_mut(),
                )?;

                // Between 16-bit types, a block's tile is larger.
                let mut narrow = PlanarOperand::<f16>::new(device(), back.image.clone())?;
                convert(
                    device(),
                    planar.input()?.view().conjugate(),
                    narrow.output()?.view_mut(),
                )?;

                let (mut expected, mut expected_back) = (blank, back.image.clone());
                for index in indices(size) {
                    let z = source.image.get(index);
                    let z = Complex::new(f16::nearest(z.re).widen(), f16::nearest(z.im).widen());
                    expected.set(index, z);
                    expected_back.set(index, z.conj());
                }
                assert_same_bits(
                    &planar.download()?.elements,
                    &expected.elements,
                    (size, from, to),
                );
                for found in [back.download()?, narrow.download()?] {
                    assert_same_bits(&found.elements, &expected_back.elements, (size, from, to));
                }
            }
        }
    }
    Ok(())
}

/// A binary format, by its digits and the exponents of its normal numbers.
trait Format: Part + Into<f64> {
    const LIMITS: (u32, i32, i32);
}

macro_rules! formats {
    ($($type:ident),*) => {$(
        impl Format for $type {
            const LIMITS: (u32, i32, i32) = ($type::MANTISSA_DIGITS, $type::MIN_EXP, $type::MAX_EXP);
        }
    )*};
}

formats!(f16, bf16, f32, f64);

/// Rounds to nearest, ties to even, by the definition.
fn nearest<T: Format>(value: f64) -> f64 {
    let (digits, least, most) = T::LIMITS;
    if size_of::<T>() == 8 || !value.is_normal() {
        return value;
    }
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    let step = 2f64.powi(exponent.max(least) - digits as i32);
    let rounded = (value / step).round_ties_even() * step;
    if rounded.abs() < 2f64.powi(most) {
        rounded
    } else {
        f64::INFINITY.copysign(value)
    }
}

/// From `f64` to planes of `S`, and on to interleaved `D`.
fn check_rounding<S: Format, D: Format>(values: &[f64]) -> Result<()> {
    let host: Vec<_> = values
        .iter()
        .map(|&value| Complex::new(value, -value))
        .collect();
    let first = Matrix::from_slice(device(), &host, host.len(), 1, Layout::ColMajor)?;
    let mut second = PlanarMatrix::<S>::zeros(device(), host.len(), 1, Layout::ColMajor)?;
    let mut third = Matrix::<Complex<D>>::zeros(device(), host.len(), 1, Layout::ColMajor)?;
    convert(device(), first.view(), second.view_mut())?;
    convert(device(), second.view(), third.view_mut())?;
    for (&value, z) in values.iter().zip(third.to_vec()?) {
        for (value, found) in [(value, z.re.into()), (-value, z.im.into())] {
            let (expected, found): (f64, f64) = (nearest::<D>(nearest::<S>(value)), found);
            let same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
            assert!(
                same,
                "{value:e} through {:?} to {:?}: {found:e}, not {expected:e}",
                S::LIMITS,
                D::LIMITS
            );
        }
    }
    Ok(())
}

#[test]
fn every_pair_of_precisions_rounds_once() -> Result<()> {
    let mut random = Random::new(4);
    let mut values = vec![
        0.0,
        f64::INFINITY,
        f64::NAN,
        1e300,
        1e-300,
        65519.99,
        65520.0,
    ];
    values.extend((0..500).map(|_| random.spread(25.0).re));
    // Ties, and numbers that become ties if they are first rounded to `f32`.
    for tie in [8, 11, 24]
        .into_iter()
        .flat_map(|digits| [1.0, 3.0].map(|odd| 1.0 + odd * 0.5f64.powi(digits)))
    {
        values.extend([tie, tie + 1e-12, tie - 1e-12]);
    }
    fn from<S: Format>(values: &[f64]) -> Result<()> {
        check_rounding::<S, f16>(values)?;
        check_rounding::<S, bf16>(values)?;
        check_rounding::<S, f32>(values)?;
        check_rounding::<S, f64>(values)
    }
    [from::<f16>, from::<bf16>, from::<f32>, from::<f64>]
        .iter()
        .try_for_each(|check| check(&values))
}

#[test]
fn different_sizes_are_refused() -> Result<()> {
    let from = PlanarMatrix::<f32>::zeros(device(), 2, 3, Layout::ColMajor)?;
    let mut to = PlanarMatrix::<f16>::zeros(device(), 2, 4, Layout::ColMajor)?;
    let error = convert(device(), from.view(), to.view_mut()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "convert: the columns of `from` (3) must equal those of `to` (4)"
    );
    Ok(())
}
