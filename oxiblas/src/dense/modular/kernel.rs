//! The library's own join: alpha and beta as an epilogue.

use super::join;
use super::join::Residues;
use crate::dense::gemm::finish;
use crate::{Complex, MatrixMut, Scalar, gpu_kernel};

/// C = alpha·A·B + beta·C on the certified squares of a panel.
///
/// # Safety
/// That of `join::run`.
#[gpu_kernel(T = [f32, f64], EARLY = [false, true], early_start = EARLY, late_release, threads = join::THREADS, min_blocks = join::RESIDENT, uses(finish, join))]
pub unsafe fn modular_join<T: Real, const EARLY: bool>(
    residues: Residues<'_>,
    c: MatrixMut<Complex<T>>,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let (alpha, beta) = (alpha.get(), beta.get());
    join::run_storing::<T, _>(residues, c, |entries| {
        store_scaled(entries, true, alpha, beta)
    });
}
