//! The types that sparse products multiply.

use bytemuck::Pod;

use super::kernel::{spmm, spmm_early, spmm_half};
use super::pack::pack_rows;
use super::tile::Reading;
use crate::kernel::Kernel;
use crate::launch::KernelArg;
use crate::{Complex32, Complex64, Result, bf16, f16};

/// A type of sparse values that multiplies dense entries of type `B`.
///
/// | A | B | C and the sums |
/// |---|---|---|
/// | `f32`, `f64`, `Complex32`, `Complex64` | the same | the same |
/// | `f32`, `f64` | complex, of that precision | as B |
/// | `f16`, `bf16` | the same | `f32` |
pub trait Multiplies<B: Pod>: Pod + Library<B> {
    /// The type of the sums, and of C.
    type Sum: Pod + KernelArg;
}

/// Finds the library's kernels. It cannot be named, and so not implemented, outside.
pub trait Library<B> {
    fn kernel(rows: usize, reading: Reading) -> Result<&'static Kernel>;

    /// With FMAs, from sm_90. Only the common types are compiled a second time to start early.
    fn early_kernel(rows: usize, reading: Reading) -> Result<&'static Kernel> {
        Self::kernel(rows, reading)
    }

    fn packing() -> Result<&'static Kernel>;
}

macro_rules! products {
    ($($a:ty, $b:ty => $sum:ty, $variant:expr $(, $early:expr)?;)*) => {$(
        impl Multiplies<$b> for $a {
            type Sum = $sum;
        }

        impl Library<$b> for $a {
            fn kernel(rows: usize, reading: Reading) -> Result<&'static Kernel> {
                Ok($variant(rows, reading)?.kernel())
            }

            $(fn early_kernel(rows: usize, reading: Reading) -> Result<&'static Kernel> {
                Ok($early(rows, reading)?.kernel())
            })?

            fn packing() -> Result<&'static Kernel> {
                Ok(pack_rows::variant::<$b>()?.kernel())
            }
        }
    )*};
}

products! {
    f32, f32 => f32, spmm::variant::<f32, f32>, spmm_early::variant::<f32>;
    f64, f64 => f64, spmm::variant::<f64, f64>, spmm_early::variant::<f64>;
    Complex32, Complex32 => Complex32, spmm::variant::<Complex32, Complex32>, spmm_early::variant::<Complex32>;
    Complex64, Complex64 => Complex64, spmm::variant::<Complex64, Complex64>, spmm_early::variant::<Complex64>;
    f32, Complex32 => Complex32, spmm::variant::<f32, Complex32>;
    f64, Complex64 => Complex64, spmm::variant::<f64, Complex64>;
    f16, f16 => f32, spmm_half::variant::<f16>;
    bf16, bf16 => f32, spmm_half::variant::<bf16>;
}
