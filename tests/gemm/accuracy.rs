//! Inputs on which shortcuts in the arithmetic show.

use oxiblas::{Complex, Complex64, Real, Result};
use oxiblas_suite::operand::indices;

use crate::harness::{GUARDED, NAN, Path, Product, Storage, Values};

crate::in_both_precisions!(
    sums_over_disjoint_supports_are_exactly_zero,
    scaling_along_k_changes_no_bit,
    tiny_imaginary_parts_keep_their_accuracy,
    every_bit_of_the_inputs_counts,
    subnormals_are_not_flushed,
    nan_and_infinity_spoil_only_their_row_and_column,
);

const STORAGE: Storage = Storage::all(GUARDED);
const N: usize = 16;

fn random(seed: u64) -> Values {
    Values::random([N, N, 1], seed)
}

fn identity() -> Values {
    Values::from_fn([N, N, 1], |[i, j, _]| f64::from(i == j).into())
}

/// Schemes like Strassen's add the large entries in and take them out again.
fn sums_over_disjoint_supports_are_exactly_zero<T: Real>() -> Result<()> {
    let striped = |seed| random(seed).map(|[i, j, _], z| z * f64::from(i % 2 == j % 2));
    let product = Product::plain(striped(1), striped(2));
    let zeros = product.references::<T>().into_iter().filter(|entry| {
        entry.admits(Complex::from(T::zero()))
            && !entry.admits(Complex::from(T::min_positive_value()))
    });
    assert_eq!(
        zeros.count(),
        N * N / 2,
        "the bound is 0 on half the entries"
    );
    product.check::<T>(&[STORAGE])
}

/// (X·D)·(D⁻¹·Y), which defeats fixed-point schemes.
fn scaling_along_k_changes_no_bit<T: Real>() -> Result<()> {
    let d = |l: usize| 2f64.powi((80 * l / (N - 1)) as i32 - 40);
    let plain = Product::plain(random(1), random(2));
    let graded = Product::plain(
        plain.a.map(|[_, l, _], z| z * d(l)),
        plain.b.map(|[l, _, _], z| z / d(l)),
    );
    graded.check::<T>(&[STORAGE])?;
    // The modular path takes the plain product and refuses the graded one.
    for path in Path::native::<T>() {
        let (plain, graded) = (
            plain.run::<T>(path, STORAGE)?,
            graded.run::<T>(path, STORAGE)?,
        );
        assert_eq!(plain.entries(), graded.entries(), "{path:?}");
    }
    Ok(())
}

/// Three-multiplication schemes lose these.
fn tiny_imaginary_parts_keep_their_accuracy<T: Real>() -> Result<()> {
    let nearly_real = |seed| random(seed).map(|_, z| Complex::new(z.re, z.im * 1e-20));
    Product::plain(nearly_real(1), nearly_real(2)).check::<T>(&[STORAGE])
}

/// TF32 and the like would round these.
fn every_bit_of_the_inputs_counts<T: Real>() -> Result<()> {
    let last_bit = T::epsilon().into_f64();
    let full = Values::filled([N, N, 1], Complex::new(1.0 + last_bit, 2.0 - last_bit));
    for product in [
        Product::plain(full.clone(), identity()),
        Product::plain(identity(), full.clone()),
    ] {
        // The modular path may round an input, as far as the bound allows.
        product.expect_on::<T>(&Path::native::<T>(), &full)?;
        product.check::<T>(&[STORAGE])?;
    }
    Ok(())
}

fn subnormals_are_not_flushed<T: Real>() -> Result<()> {
    let tiny = T::min_positive_value().into_f64() / 8.0;
    let subnormal = Values::filled([N, N, 1], Complex::new(tiny, -3.0 * tiny));
    Product::plain(subnormal.clone(), identity()).expect::<T>(&subnormal)
}

/// They stand at the edges, which a kernel may repeat in place of the entries beyond.
fn nan_and_infinity_spoil_only_their_row_and_column<T: Real>() -> Result<()> {
    let [m, n, k] = [13, 9, 5];
    let clean = Product::random([m, n, k], 1);
    let plant =
        |values: &Values, at, bad: Complex64| values.map(|i, z| if i == at { bad } else { z });
    let spoilt = Product {
        a: plant(&clean.a, [m - 1, k - 1, 0], NAN),
        b: plant(&clean.b, [0, 0, 0], f64::INFINITY.into()),
        ..clean.clone()
    };
    // The modular path's own test allows for the neighbours that change path with them.
    for path in Path::native::<T>() {
        let (clean, spoilt) = (
            clean.run::<T>(path, STORAGE)?,
            spoilt.run::<T>(path, STORAGE)?,
        );
        for index @ [row, col, _] in indices(clean.size) {
            if row == m - 1 || col == 0 {
                assert!(!spoilt.get(index).is_finite(), "{index:?}, {path:?}");
            } else {
                assert_eq!(spoilt.get(index), clean.get(index), "{index:?}, {path:?}");
            }
        }
    }
    Ok(())
}
