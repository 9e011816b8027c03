//! Scans of every type, storage and region.

use std::num::FpCategory;

use oxiblas::numerics::{self, Findings, Found, Kind, Position, Scan};
use oxiblas::planar::Part;
use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Error, Layout, Matrix, MatrixRef, Op,
    PlanarMatrix, Real, Result, Shape, Uplo, VectorRef, bf16, f16,
};
use oxiblas_suite::operand::{Batching, Image, Index, Operand, Placement, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::values::{GUARDED, NAN};
use oxiblas_suite::{in_both_precisions, narrow};

/// What a scan should find, from the categories of the parts that count.
fn expected(size: Index, parts: impl Fn(Index) -> Vec<FpCategory>) -> Findings {
    let [nan, infinite, subnormal] = [FpCategory::Nan, FpCategory::Infinite, FpCategory::Subnormal]
        .map(|category| {
            let found: Vec<_> = indices(size)
                .filter(|&index| parts(index).contains(&category))
                .collect();
            Found {
                count: found.len() as u64,
                first: found
                    .first()
                    .map(|&[row, col, batch]| Position { batch, col, row }),
            }
        });
    Findings {
        nan,
        infinite,
        subnormal,
    }
}

fn any_storage_and_region<T: Real>() -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(1));
    let special = [
        T::nan(),
        T::neg_infinity(),
        T::min_positive_value() / T::from_f64(-2.0),
    ];
    let sizes = [
        [0, 3, 1],
        [1, 1, 1],
        [9000, 1, 1],
        [3, 3, 200],
        [70, 70, 2],
        [700, 5, 1],
        [4, 300, 1],
    ];
    for (number, size) in sizes.into_iter().cycle().take(2 * sizes.len()).enumerate() {
        let placement = Placement {
            op: Op::ALL[number % 4],
            layout: [Layout::ColMajor, Layout::RowMajor][random.index(2)],
            pad: random.index(2),
            batching: [Batching::Strided(1), Batching::List][random.index(2)],
            ..GUARDED
        };
        let (mut image, rarity) = (
            Image::<T>::new(size, placement, narrow(NAN)),
            [4, 500][random.index(2)],
        );
        for index in indices(size) {
            let mut part = || *special.get(random.index(rarity)).unwrap_or(&T::one());
            image.set(index, Complex::new(part(), part()));
        }
        let operand = Operand::new(&device, image)?;
        let (input, uplo) = (operand.input()?, [Uplo::Upper, Uplo::Lower][number % 2]);
        let scan = Scan::new(input.view());
        for (region, scan) in [scan, scan.triangle(uplo), scan.hermitian(uplo)]
            .into_iter()
            .enumerate()
        {
            let expected = expected(size, |index @ [row, col, _]| {
                let z = operand.image.get(index);
                match region {
                    1 | 2 if !uplo.contains(row, col) => vec![],
                    2 if row == col => vec![z.re.classify()],
                    _ => vec![z.re.classify(), z.im.classify()],
                }
            });
            assert_eq!(
                scan.run()?,
                expected,
                "region {region} of {size:?}, {placement:?}"
            );
        }
    }
    Ok(())
}

in_both_precisions!(any_storage_and_region);

/// Each number alone, as either part of a complex one, and in either plane.
fn numbers<T: Part>(values: &[T], classify: fn(T) -> FpCategory) -> Result<()> {
    let (device, len) = (Device::auto()?, values.len());
    let real = expected([len, 1, 1], |[row, ..]| vec![classify(values[row])]);
    assert!(Kind::ALL.iter().all(|&kind| real.of(kind).count > 0));
    assert_eq!(numerics::scan(&Buffer::from_slice(&device, values)?)?, real);

    let pairs: Vec<_> = (0..len)
        .map(|i| Complex::new(values[i], values[(i + 3) % len]))
        .collect();
    let complex = expected([len, 1, 1], |[row, ..]| {
        vec![classify(pairs[row].re), classify(pairs[row].im)]
    });
    assert_eq!(
        numerics::scan(&Buffer::from_slice(&device, &pairs)?)?,
        complex
    );
    let planes = PlanarMatrix::from_slice(&device, &pairs, len, 1, Layout::ColMajor)?;
    assert_eq!(Scan::planar(planes.view()).run()?, complex);
    Ok(())
}

#[test]
fn every_half_precision_number() -> Result<()> {
    numbers(
        &(0..=u16::MAX).map(f16::from_bits).collect::<Vec<_>>(),
        f16::classify,
    )?;
    numbers(
        &(0..=u16::MAX).map(bf16::from_bits).collect::<Vec<_>>(),
        bf16::classify,
    )
}

#[test]
fn both_sides_of_each_boundary_in_single_and_double_precision() -> Result<()> {
    macro_rules! boundaries {
        ($T:ident) => {{
            let landmarks = [0.0, $T::MIN_POSITIVE, $T::INFINITY].map($T::to_bits);
            let bits = landmarks
                .map(|bits| [bits.wrapping_sub(1), bits, bits + 1])
                .concat();
            let values = bits.into_iter().map($T::from_bits).flat_map(|x| [x, -x]);
            numbers(&values.collect::<Vec<_>>(), $T::classify)
        }};
    }
    boundaries!(f32)?;
    boundaries!(f64)
}

#[test]
fn positions_follow_a_negative_increment() -> Result<()> {
    let x = Buffer::from_slice(&Device::auto()?, &[f32::NAN, f32::NAN, 1.0, f32::NAN, 1.0])?;
    let found = numerics::scan(VectorRef::new(&x, 3, -2)?)?;
    assert_eq!(
        (found.nan.count, found.nan.first.map(|first| first.row)),
        (1, Some(2))
    );
    assert!(!found.is_finite() && numerics::scan(x.slice(4..)?)?.is_finite());
    Ok(())
}

#[test]
fn what_cannot_be_scanned_is_an_error() -> Result<()> {
    let (device, other) = (Device::auto()?, Device::simulator());
    let x = Matrix::<Complex32>::zeros(&device, 2, 2, Layout::ColMajor)?;
    assert!(matches!(
        Scan::new(&x).on(&other).run(),
        Err(Error::WrongDevice { .. })
    ));
    let captured = device
        .as_stream()
        .capture(|stream| Scan::new(&x).on(stream).run().map(drop));
    assert!(matches!(captured, Err(Error::NotCapturable { .. })));
    let endless = MatrixRef::new(
        x.as_slice(),
        Shape::new(2, 2, Layout::ColMajor).batched(usize::MAX, 0),
    )?;
    assert!(matches!(numerics::scan(endless), Err(Error::Shape(_))));
    Ok(())
}
