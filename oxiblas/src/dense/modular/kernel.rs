//! The library's own join: alpha and beta as an epilogue.

use super::join;
use super::join::Residues;
use crate::dense::gemm::scaling;
use crate::{Complex, MatrixMut, Scalar, gpu_kernel};

/// C = alpha·A·B + beta·C on the certified squares of a panel.
///
/// # Safety
/// That of `join::run`.
#[gpu_kernel(T = [f32, f64], EARLY = [false, true], early_start = EARLY, threads = join::THREADS, min_blocks = join::RESIDENT, uses(join, scaling))]
pub unsafe fn modular_join<T: Real, const EARLY: bool>(
    residues: Residues<'_>,
    c: MatrixMut<Complex<T>>,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let (alpha, beta, hermitian) = (alpha.get(), beta.get(), residues.is_hermitian());
    join::run::<T, _>(residues, c, |entry| {
        let kind = (hermitian, [hermitian & (entry.row == entry.col)]);
        scale_and_add_complex([entry.product], || [entry.old()], kind, true, [alpha, beta])[0]
    });
}
