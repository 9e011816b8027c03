//! The library's own product kernels: alpha and beta as an epilogue.
//!
//! Where `part` is not 0, a product's terms are split along the grid's y, that many to each block.
//! Its parts go to outputs like `c` that lie end to end, and alpha is not multiplied in.

use super::packing::Packing;
use super::split_product::Addends;
use super::{Engine, Tile, finish, packed_product, packing, product, split_product, tiling};
use crate::dense::region;
use crate::dense::region::Region;
use crate::{Complex, MatrixMut, MatrixRef, Op, Scalar, gpu_kernel, gpu_module};

#[gpu_module(device_only, uses(finish, product, tiling))]
pub mod call {
    /// What one block makes of the arguments of a product.
    pub struct Call<P> {
        pub product: Product<P>,
        pub c: MatrixMut<P>,
        alpha: Scalar<P>,
        beta: Scalar<P>,
        is_split: bool,
    }

    impl<P> Call<P> {
        /// # Safety
        /// If `part` is not 0, this block's part has terms and an output.
        pub unsafe fn new(
            [a, b]: [MatrixRef<P>; 2],
            c: MatrixMut<P>,
            part: usize,
            [alpha, beta]: [Scalar<P>; 2],
        ) -> Self {
            let first = block::y() * part;
            let terms = match part {
                _ if alpha.get() == P::ZERO => 0,
                0 => a.cols(),
                _ => part.min(a.cols() - first),
            };
            let a = a.shifted(first as isize * a.col_stride());
            let b = b.shifted(first as isize * b.row_stride());
            Self {
                product: Product {
                    terms,
                    ..Product::of(a, b)
                },
                c: c.shifted((block::y() * c.rows() * c.cols() * c.batches()) as isize),
                alpha,
                beta,
                is_split: part != 0,
            }
        }

        /// The product, where the kernel is compiled for the ways that its operands are stored.
        pub fn stored_as(self, a: Op, b: Op) -> Product<P> {
            Product {
                a_by_rows: a.transposes(),
                b_by_rows: b.transposes(),
                opposite: a.conjugates(),
                ..self.product
            }
        }

        pub fn reads_output(self) -> bool {
            self.beta.get() != P::ZERO
        }

        /// # Safety
        /// That of `store_scaled`.
        pub unsafe fn store<const N: usize>(self, entries: [Ready<P, P>; N]) {
            // Read here, the scalars take no registers from the main loop.
            let alpha = if self.is_split {
                P::ONE
            } else {
                self.alpha.get()
            };
            store_scaled(entries, self.product.terms > 0, alpha, self.beta.get());
        }
    }
}

/// C = alpha·A·B + beta·C, in tiles of a fixed size.
///
/// `A` and `B` say how the operands are stored. `A` conjugates if just one of the views does.
#[gpu_kernel(
    T = [f32, f64],
    A = [Op::N, Op::T, Op::C, Op::R],
    B = [Op::N, Op::T],
    ENGINE = [Engine::Fma, Engine::Mma, Engine::HopperMma],
    TILE = [Tile::Large, Tile::Small, Tile::Tiny],
    only = serves::<Complex<T>>(ENGINE),
    threads = Tiling::of::<Complex<T>>(ENGINE, TILE).threads(),
    min_blocks = Tiling::of::<Complex<T>>(ENGINE, TILE).resident,
    early_start = ENGINE == Engine::HopperMma,
    late_release,
    uses(call, product, region, tiling),
)]
pub unsafe fn gemm<T: Real, const A: Op, const B: Op, const ENGINE: Engine, const TILE: Tile>(
    a: MatrixRef<Complex<T>>,
    b: MatrixRef<Complex<T>>,
    c: MatrixMut<Complex<T>>,
    marks: &[u8],
    region: Region,
    part: usize,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let call = Call::new([a, b], c, part, [alpha, beta]);
    run_tile::<T, _, ENGINE, TILE>(
        call.stored_as(A, B),
        call.c,
        marks,
        region,
        tile_of_block(),
        call.reads_output(),
        |entries| call.store(entries),
    );
}

/// The same, in tiles that fit the matrices.
#[gpu_kernel(
    T = [f32, f64],
    ENGINE = [Engine::Fma, Engine::Mma, Engine::HopperMma],
    TILE = [Tile::Large, Tile::Small, Tile::Tiny],
    only = packs(ENGINE, TILE),
    threads = PACKED_THREADS,
    min_blocks = Pieces::of::<Complex<T>>(ENGINE, TILE).resident,
    early_start = ENGINE == Engine::HopperMma,
    late_release,
    uses(call, packed_product, packing, region, tiling),
)]
pub unsafe fn gemm_packed<T: Real, const ENGINE: Engine, const TILE: Tile>(
    a: MatrixRef<Complex<T>>,
    b: MatrixRef<Complex<T>>,
    c: MatrixMut<Complex<T>>,
    packing: Packing,
    region: Region,
    part: usize,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let call = Call::new([a, b], c, part, [alpha, beta]);
    packed_product::run::<T, _, ENGINE, TILE>(
        call.product,
        call.c,
        packing,
        region,
        call.reads_output(),
        |entries| call.store(entries),
    );
}

/// C = alpha times the sum of the partial products, plus beta·C.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    threads = TOTAL_THREADS,
    early_start = EARLY,
    late_release,
    uses(finish, region, split_product),
)]
pub unsafe fn gemm_total<T: Real, const EARLY: bool>(
    partials: &[Complex<T>],
    addends: Addends,
    c: MatrixMut<Complex<T>>,
    region: Region,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let (alpha, beta) = (alpha.get(), beta.get());
    split_product::run::<T, _>(partials, addends, c, region, |entries| {
        store_scaled(entries, alpha != Complex::ZERO, alpha, beta)
    });
}
