//! What the tests, the examples and the benchmark share.

pub mod market;
pub mod number;
pub mod operand;
pub mod random;
pub mod reference;
pub mod timing;
pub mod values;

use oxiblas::{Complex, Complex64, Real};

/// The same number in double precision.
pub fn widen<T: Real>(z: Complex<T>) -> Complex64 {
    Complex::new(z.re.into_f64(), z.im.into_f64())
}

/// The nearest number of precision `T`.
pub fn narrow<T: Real>(z: Complex64) -> Complex<T> {
    Complex::new(T::from_f64(z.re), T::from_f64(z.im))
}

/// Whether two arrays are the same down to the signs of zeros and the payloads of NaNs.
pub fn same_bits<T: Real>(left: &[Complex<T>], right: &[Complex<T>]) -> bool {
    let bytes = oxiblas::bytemuck::cast_slice::<_, u8>;
    bytes(left) == bytes(right)
}

/// Declares a module with a test in each precision for each of these generic functions.
#[macro_export]
macro_rules! in_both_precisions {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn complex32() -> oxiblas::Result<()> {
                super::$test::<f32>()
            }

            #[test]
            fn complex64() -> oxiblas::Result<()> {
                super::$test::<f64>()
            }
        }
    )*};
}

/// The code in the manual, which `cargo test` compiles and runs.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/testing.md")]
#[doc = include_str!("../docs/language.md")]
#[doc = include_str!("../docs/math.md")]
#[doc = include_str!("../docs/interop.md")]
#[doc = include_str!("../docs/gemm.md")]
#[doc = include_str!("../docs/herk.md")]
#[doc = include_str!("../docs/matrix-vector.md")]
#[doc = include_str!("../docs/sparse.md")]
#[doc = include_str!("../docs/vectors.md")]
#[doc = include_str!("../docs/numerics.md")]
struct Manual;
