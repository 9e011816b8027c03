//! The library's own kernels: alpha and beta as an epilogue.

use super::Tile;
use super::product_file::product;
use super::teams_file::teams;
use super::teams_file::teams::{Panel, Teams};
use super::tiling_file::tiling;
use crate::dense::gemm::scaling;
use crate::{Complex, MatrixRef, Scalar, VectorMut, VectorRef, gpu_kernel};

/// y = alpha·A·x + beta·y, or the parts of A·x.
///
/// # Safety
/// That of `product::run`.
#[gpu_kernel(
    T = [f32, f64],
    TILE = [Tile::Short, Tile::Paired, Tile::Long, Tile::Deep],
    EARLY = [false, true],
    early_start = EARLY,
    late_release,
    threads = Tiling::of::<Complex<T>>(TILE).threads,
    min_blocks = Tiling::of::<Complex<T>>(TILE).resident[EARLY as usize],
    uses(product, scaling, teams, tiling),
)]
pub unsafe fn gemv<T: Real, const TILE: Tile, const EARLY: bool>(
    a: MatrixRef<Complex<T>>,
    x: VectorRef<Complex<T>>,
    y: VectorMut<Complex<T>>,
    share: (Teams, Panel),
    partials: &mut [Complex<T>],
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let terms = if alpha.get() == Complex::ZERO {
        0
    } else {
        a.cols()
    };
    run::<T, _, TILE>((a, x, terms), y, share, partials, |entry| {
        scale_and_add(entry, terms > 0, alpha.get(), beta.get())
    });
}

/// y = alpha·(the sum of the parts) + beta·y.
///
/// # Safety
/// That of `product::join`.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    early_start = EARLY,
    late_release,
    threads = JOIN_THREADS,
    uses(product, scaling, teams, tiling),
)]
pub unsafe fn gemv_join<T: Real, const EARLY: bool>(
    partials: &[Complex<T>],
    parts: usize,
    y: VectorMut<Complex<T>>,
    share: (Teams, Panel),
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let (alpha, beta) = (alpha.get(), beta.get());
    join((partials, parts), y, share, |entry| {
        scale_and_add(entry, alpha != Complex::ZERO, alpha, beta)
    });
}
