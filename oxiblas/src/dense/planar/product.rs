use super::output_file::output;
use crate::dsl::{epilogue, pipeline, strip};

/// The bodies of the planar product's kernels, round any epilogue.
#[crate::gpu_module(device_only, uses(epilogue, output, pipeline, strip))]
pub mod planar_product {
    pub const THREADS: usize = pipeline::THREADS;
    pub const RESIDENT: usize = pipeline::RESIDENT;

    pub type Destination<E, O> = Output<E, O>;

    /// The planes of A and of B, and whether each is conjugated.
    pub struct Operands<E> {
        pub a: [MatrixRef<E>; 2],
        pub b: [MatrixRef<E>; 2],
        pub conjugate: [bool; 2],
    }

    /// Sets entries of `c` to `epilogue` of those of A·B, or of zeros unless it `reads_operands`.
    ///
    /// # Safety
    /// The operands and the block suit `pipeline::run`, and `c` suits `Output::write`.
    pub unsafe fn portable<E, O>(
        Operands { a, b, conjugate }: Operands<E>,
        c: Output<E, O>,
        reads_operands: bool,
        reads_old: bool,
        epilogue: impl Fn(Entry<Complex32, O>) -> O,
    ) {
        let products = Products {
            rows: a[0].rows(),
            cols: b[0].cols(),
            terms: if reads_operands { a[0].cols() } else { 0 },
            batches: a[0].batches(),
        };
        pipeline::run::<E, 2>(
            a,
            b,
            products,
            conjugate,
            |_| true,
            |strip| {
                c.write::<{ pipeline::STRIP_COLS }, { THREADS / warp::SIZE }>(
                    strip, products, reads_old, epilogue,
                )
            },
        );
    }
}
