//! What alpha and beta mean, above all when they are 0 or 1.

use oxiblas::{Complex, Complex64, Real, Result};

use crate::harness::{GUARDED, NAN, Product, Storage, Values};

crate::in_both_precisions!(
    on_the_host_or_the_device,
    zero_alpha_reads_no_input,
    zero_beta_reads_no_output,
    an_empty_inner_dimension_scales_the_output,
    a_beta_of_one_is_not_multiplied_in,
    an_alpha_of_one_is_not_multiplied_in,
);

const ZERO: Complex64 = Complex::ZERO;
const ONE: Complex64 = Complex::ONE;
const I: Complex64 = Complex::I;

fn constant(value: Complex64) -> Values {
    Values::filled([3, 2, 1], value)
}

/// A product of small integers over an output that is 1 + 2i everywhere.
fn integers(k: usize) -> Product {
    let (a, b) = (
        Values::filled([3, k, 1], I),
        Values::filled([k, 2, 1], 2.0 + I),
    );
    Product {
        c: constant(1.0 + 2.0 * I),
        ..Product::plain(a, b)
    }
}

fn on_the_host_or_the_device<T: Real>() -> Result<()> {
    let storages = [[false, true], [true, false], [true, true]].map(|on_device| Storage {
        on_device,
        ..Storage::all(GUARDED)
    });
    Product::random([9, 5, 4], 2).check::<T>(&storages)
}

fn zero_alpha_reads_no_input<T: Real>() -> Result<()> {
    integers(4)
        .scaled(ZERO, I)
        .expect::<T>(&constant(-2.0 + I))?;
    integers(4).scaled(-ZERO, ZERO).expect::<T>(&constant(ZERO))
}

fn zero_beta_reads_no_output<T: Real>() -> Result<()> {
    integers(4)
        .scaled(I, ZERO)
        .expect::<T>(&constant(-8.0 - 4.0 * I))?;
    integers(4)
        .scaled(ONE, -ZERO)
        .expect::<T>(&constant(-4.0 + 8.0 * I))
}

fn an_empty_inner_dimension_scales_the_output<T: Real>() -> Result<()> {
    integers(0)
        .scaled(ONE, 2.0 * ONE)
        .expect::<T>(&constant(2.0 + 4.0 * I))?;
    // There is no product for alpha to spoil.
    integers(0).scaled(NAN, ZERO).expect::<T>(&constant(ZERO))
}

/// (1 + 0i)·∞ has a NaN part.
fn a_beta_of_one_is_not_multiplied_in<T: Real>() -> Result<()> {
    let product = Product {
        c: constant(Complex::new(f64::INFINITY, 1.0)),
        ..integers(1).scaled(ONE, ONE)
    };
    product.expect::<T>(&constant(Complex::new(f64::INFINITY, 3.0)))
}

fn an_alpha_of_one_is_not_multiplied_in<T: Real>() -> Result<()> {
    let a = Values::filled([3, 1, 1], Complex::new(f64::INFINITY, 0.0));
    let b = Values::filled([1, 2, 1], 2.0 + I);
    Product::plain(a, b).expect::<T>(&constant(Complex::new(f64::INFINITY, f64::INFINITY)))
}
