//! Entries of any type that sparse products take.

use oxiblas::bytemuck::Pod;
use oxiblas::{Complex32, Complex64, Real, bf16, f16};

use crate::{narrow, widen};

/// A type of entries.
pub trait Number: Pod + Send + Sync {
    /// What its products are summed in.
    type Precision: Real;
    /// The nearest number of this type. Real ones drop the imaginary part.
    fn nearest(z: Complex64) -> Self;
    /// The same number in double precision.
    fn exact(self) -> Complex64;
}

macro_rules! numbers {
    ($($number:ty: $precision:ty, $nearest:expr, $exact:expr;)*) => {$(
        impl Number for $number {
            type Precision = $precision;

            fn nearest(z: Complex64) -> Self {
                $nearest(z)
            }

            fn exact(self) -> Complex64 {
                $exact(self).into()
            }
        }
    )*};
}

numbers! {
    f16: f32, |z: Complex64| f16::from_f64(z.re), f64::from;
    bf16: f32, |z: Complex64| bf16::from_f64(z.re), f64::from;
    f32: f32, |z: Complex64| z.re as f32, f64::from;
    f64: f64, |z: Complex64| z.re, f64::from;
    Complex32: f32, narrow, widen;
    Complex64: f64, narrow, widen;
}
