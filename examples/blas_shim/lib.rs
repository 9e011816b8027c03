//! Eight routines of reference BLAS on `Device::auto()`, for programs in Fortran or C to try.
//!
//! ```text
//! cargo build --release --example blas_shim
//! LD_PRELOAD=$PWD/target/release/examples/libblas_shim.so PROGRAM
//! ```
//!
//! Integers have 32 bits. Each call copies its arrays to the device and back, so only large
//! products gain. BLAS has no way to return a failure of the device, so that ends the program.

mod arguments;
mod host;
mod routines;

use oxiblas::Complex;

use crate::arguments::{Failure, Integer, Letter};

/// Exports `routines::$routine`. Fortran passes every argument by its address.
macro_rules! export {
    ($single:ident, $double:ident = $routine:ident $arguments:tt) => {
        export!($single for f32 = $routine $arguments);
        export!($double for f64 = $routine $arguments);
    };
    ($name:ident for $T:ty = $routine:ident($($argument:ident: $kind:ident $type:ty),*)) => {
        /// # Safety
        /// The arguments are as reference BLAS requires.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: *mut std::ffi::c_void),*) {
            type T = $T;
            // SAFETY: the caller's promise.
            let outcome = unsafe { routines::$routine::<T>($(export!(@$kind $argument.cast::<$type>())),*) };
            outcome.unwrap_or_else(|failure: Failure| failure.report(stringify!($name)));
        }
    };
    (@value $address:expr) => { $address.read() };
    (@array $address:expr) => { $address };
}

export!(cgemm_, zgemm_ = gemm(
    op_a: value Letter, op_b: value Letter, m: value Integer, n: value Integer, k: value Integer,
    alpha: value Complex<T>, a: array Complex<T>, lda: value Integer, b: array Complex<T>, ldb: value Integer,
    beta: value Complex<T>, c: array Complex<T>, ldc: value Integer
));
export!(cgemv_, zgemv_ = gemv(
    op: value Letter, m: value Integer, n: value Integer,
    alpha: value Complex<T>, a: array Complex<T>, lda: value Integer, x: array Complex<T>, incx: value Integer,
    beta: value Complex<T>, y: array Complex<T>, incy: value Integer
));
export!(cher_, zher_ = her(
    uplo: value Letter, n: value Integer,
    alpha: value T, x: array Complex<T>, incx: value Integer, a: array Complex<T>, lda: value Integer
));
export!(cherk_, zherk_ = herk(
    uplo: value Letter, op: value Letter, n: value Integer, k: value Integer,
    alpha: value T, a: array Complex<T>, lda: value Integer, beta: value T, c: array Complex<T>, ldc: value Integer
));
