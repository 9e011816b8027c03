//! The library's own product kernels: alpha and beta as an epilogue.
//!
//! Where `part` is not 0, a product's terms are split along the grid's y, that many to each block.
//! Its parts go to outputs like `c` that lie end to end, and alpha is not multiplied in.

use super::packing::Packing;
use super::short_product::Seating;
use super::split_product::Addends;
use super::{
    Engine, Tile, finish, packed_product, packing, product, scaling, short_product, split_product,
    tiling,
};
use crate::dense::region;
use crate::dense::region::Region;
use crate::{Complex, MatrixMut, MatrixRef, Op, Scalar, gpu_kernel, gpu_module};

#[gpu_module(device_only, uses(finish, product, region, scaling, tiling))]
pub mod call {
    /// What one block makes of the arguments of a product.
    pub struct Call<P> {
        pub product: Product<P>,
        pub c: MatrixMut<P>,
        /// In shared memory, where it takes no registers from the main loop.
        scaling: &Scaling<P>,
    }

    impl<P> Call<P> {
        /// # Safety
        /// If `part` is not 0, this block's part has terms and an output.
        pub unsafe fn new(
            [a, b]: [MatrixRef<P>; 2],
            c: MatrixMut<P>,
            (region, part): (Region, usize),
            [alpha, beta]: [Scalar<P>; 2],
        ) -> Self {
            let (alpha, beta, first) = (alpha.get(), beta.get(), block::y() * part);
            let terms = match part {
                _ if alpha == P::ZERO => 0,
                0 => a.cols(),
                _ => part.min(a.cols() - first),
            };
            // A whole line, so that the stages that follow it start on one.
            let line: &mut (Scaling<P>, [u8; 128 - size_of::<Scaling<P>>()]) = shared::alloc();
            let scaling = &mut line.0;
            // The first warp has a tour to find.
            if thread::index() == warp::SIZE {
                let alpha = if part == 0 { alpha } else { P::ONE };
                *scaling = Scaling::new([alpha, beta], terms > 0, region.is_triangle());
            }
            let a = a.shifted(first as isize * a.col_stride());
            let b = b.shifted(first as isize * b.row_stride());
            Self {
                product: Product {
                    terms,
                    ..Product::of(a, b)
                },
                c: c.shifted((block::y() * c.rows() * c.cols() * c.batches()) as isize),
                scaling,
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

        /// # Safety
        /// The block has passed a barrier since `new`.
        pub unsafe fn reads_output(self) -> bool {
            self.scaling.reads_output
        }

        /// # Safety
        /// That of `store_scaled`, and the block has passed a barrier since `new`.
        pub unsafe fn store<const N: usize>(self, entries: [Ready<P, P>; N]) {
            store_scaled(entries, self.scaling);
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
    let call = Call::new([a, b], c, (region, part), [alpha, beta]);
    run_tiles::<T, _, ENGINE, TILE>(
        call.stored_as(A, B),
        call.c,
        marks,
        region,
        first_tile(),
        || call.reads_output(),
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
    let call = Call::new([a, b], c, (region, part), [alpha, beta]);
    packed_product::run::<T, _, ENGINE, TILE>(
        call.product,
        call.c,
        packing,
        region,
        || call.reads_output(),
        |entries| call.store(entries),
    );
}

/// The same, for few terms.
#[gpu_kernel(
    T = [f32, f64],
    TILE = [Tile::Large, Tile::Small],
    EARLY = [false, true],
    threads = SHORT_THREADS,
    min_blocks = short_resident::<Complex<T>>(TILE),
    early_start = EARLY,
    late_release,
    uses(call, region, short_product, tiling),
)]
pub unsafe fn gemm_short<T: Real, const TILE: Tile, const EARLY: bool>(
    a: MatrixRef<Complex<T>>,
    b: MatrixRef<Complex<T>>,
    c: MatrixMut<Complex<T>>,
    seating: Seating,
    region: Region,
    part: usize,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let call = Call::new([a, b], c, (region, part), [alpha, beta]);
    short_product::run::<T, _, TILE>(
        call.product,
        call.c,
        seating,
        region,
        || call.reads_output(),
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
    uses(finish, region, scaling, split_product),
)]
pub unsafe fn gemm_total<T: Real, const EARLY: bool>(
    partials: &[Complex<T>],
    addends: Addends,
    c: MatrixMut<Complex<T>>,
    region: Region,
    alpha: Scalar<Complex<T>>,
    beta: Scalar<Complex<T>>,
) {
    let scalars = [alpha.get(), beta.get()];
    let scaling = Scaling::new(scalars, scalars[0] != Complex::ZERO, region.is_triangle());
    split_product::run::<T, _>(partials, addends, c, region, |entries| {
        store_scaled(entries, &scaling)
    });
}
