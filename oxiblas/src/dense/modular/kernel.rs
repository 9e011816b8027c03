//! The library's own join: alpha and beta as an epilogue.

use super::join;
use super::join::Residues;
use crate::dense::gemm::{finish, scaling};
use crate::dense::region;
use crate::{Complex, MatrixMut, Scalar, gpu_kernel};

/// C = alpha·A·B + beta·C on the certified squares of a panel.
///
/// # Safety
/// That of `join::run`.
#[gpu_kernel(T = [f32, f64], EARLY = [false, true], early_start = EARLY, late_release, threads = join::THREADS, min_blocks = join::RESIDENT, uses(finish, join, region, scaling))]
pub unsafe fn modular_join<T: Real, const EARLY: bool>(
    residues: Residues<'_>,
    c: MatrixMut<Complex<T>>,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let hermitian = residues.findings.frame.region.is_triangle();
    let scaling = Scaling::new([alpha.get(), beta.get()], true, hermitian);
    join::run_storing::<T, _>(residues, c, |entries| store_scaled(entries, &scaling));
}
