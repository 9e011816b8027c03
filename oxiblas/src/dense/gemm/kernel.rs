//! The library's own product kernels: alpha and beta as an epilogue.

use super::{Engine, Tile, product, scaling, tiling};
use crate::{Complex, MatrixMut, MatrixRef, Op, Scalar, gpu_kernel};

/// C = alpha·A·B + beta·C.
///
/// `A` and `B` say how the operands are stored. `A` conjugates if just one of the views does.
#[gpu_kernel(
    T = [f32, f64],
    A = [Op::N, Op::T, Op::C, Op::R],
    B = [Op::N, Op::T],
    ENGINE = [Engine::Fma, Engine::Mma, Engine::HopperMma],
    TILE = [Tile::Large, Tile::Small],
    only = serves::<Complex<T>>(ENGINE),
    threads = Tiling::of::<Complex<T>>(ENGINE, TILE).threads(),
    min_blocks = Tiling::of::<Complex<T>>(ENGINE, TILE).resident,
    uses(product, scaling, tiling),
)]
pub unsafe fn gemm<T: Real, const A: Op, const B: Op, const ENGINE: Engine, const TILE: Tile>(
    a: MatrixRef<Complex<T>>,
    b: MatrixRef<Complex<T>>,
    c: MatrixMut<Complex<T>>,
    marks: &[u8],
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let terms = if alpha.get() == Complex::ZERO {
        0
    } else {
        a.cols()
    };
    let product = Product {
        a,
        b,
        terms,
        a_by_rows: A.transposes(),
        b_by_rows: B.transposes(),
        opposite: A.conjugates(),
    };
    run::<_, _, ENGINE, TILE>(product, c, marks, |entry| {
        // Read here, they take no registers from the main loop.
        scale_and_add(entry, terms > 0, alpha.get(), beta.get())
    });
}
