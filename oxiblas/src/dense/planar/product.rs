use super::output_file::output;
use crate::dense::gemm::split_product;
use crate::dsl::{hopper, pipeline, strip};

/// The bodies of the planar product's kernels, round any epilogue.
///
/// Each sets entries of `c` to what `finish` makes of those of A·B, which are zeros unless it
/// reads the operands.
#[crate::gpu_module(uses(hopper, output, pipeline, split_product, strip))]
pub mod planar_product {
    use crate::dense::gemm::split_product;
    use crate::dsl::{hopper, pipeline};

    /// The instructions that multiply, and the size of a block's tile.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Engine {
        /// `mma.sync` on tiles of 128 × 64, from sm_80.
        Mma,
        /// Hopper's `wgmma` on tiles of 128 × 128, in clusters of two.
        WgmmaLarge,
        /// The same on single tiles of 128 × 64, for outputs that large ones would not spread over
        /// the card.
        WgmmaSmall,
        /// The same on tiles of 128 × 32, where even small ones leave half the card idle.
        WgmmaNarrow,
    }

    impl Engine {
        /// The columns of a tile.
        pub const fn cols(self) -> usize {
            match self {
                Self::Mma => pipeline::tile_cols(2),
                Self::WgmmaLarge => 128,
                Self::WgmmaSmall => 64,
                Self::WgmmaNarrow => 32,
            }
        }

        /// The blocks of a cluster.
        pub const fn cluster(self) -> usize {
            match self {
                Self::WgmmaLarge => 2,
                Self::Mma | Self::WgmmaSmall | Self::WgmmaNarrow => 1,
            }
        }

        /// The threads of a block.
        pub const fn threads(self) -> usize {
            match self {
                Self::Mma => pipeline::THREADS,
                Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow => hopper::THREADS,
            }
        }

        /// The blocks that a multiprocessor has registers for.
        pub const fn resident(self) -> usize {
            match self {
                Self::Mma => pipeline::RESIDENT,
                Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow => 1,
            }
        }
    }

    #[device_only]
    pub type Destination<E, O> = Output<E, O>;

    /// What a product reads.
    #[device_only]
    pub struct Reads {
        pub operands: bool,
        /// Whether the old output is known to be needed, and so worth prefetching.
        pub output: bool,
    }

    /// The planes of A and of B, and whether each is conjugated.
    #[device_only]
    pub struct Views<E> {
        a: [MatrixRef<E>; 2],
        b: [MatrixRef<E>; 2],
        conjugate: [bool; 2],
        pub products: Products,
    }

    impl<E> Views<E> {
        /// # Safety
        /// The operands and the block suit `pipeline::run`, and `c` suits `Output::write`.
        pub unsafe fn multiply<const ENGINE: Engine, O>(
            self,
            c: Output<E, O>,
            reads: Reads,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            let products = terms_if(reads.operands, self.products);
            pipeline::run::<E, 2>(
                self.a,
                self.b,
                products,
                self.conjugate,
                |_| true,
                |strip| {
                    if reads.output {
                        c.prefetch::<{ pipeline::STRIP_COLS }>(strip.corner, products);
                    }
                    c.write::<{ pipeline::STRIP_COLS }, { pipeline::THREADS / warp::SIZE }>(
                        strip, products, finish,
                    )
                },
            );
        }
    }

    /// The same as tensor maps.
    #[device_only]
    pub struct Maps<E> {
        a: Source<E, 2>,
        b: Source<E, 2>,
        pub products: Products,
    }

    impl<E> Maps<E> {
        /// # Safety
        /// The operands and the block suit `hopper::run`, and `c` suits `Output::write`.
        pub unsafe fn multiply<const ENGINE: Engine, O>(
            self,
            c: Output<E, O>,
            reads: Reads,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            let products = terms_if(reads.operands, self.products);
            hopper::run_with::<E, 2, { ENGINE.cols() }, { ENGINE.cluster() }, ()>(
                self.a,
                self.b,
                products,
                |_| true,
                |corner| {
                    if reads.output {
                        c.prefetch::<{ ENGINE.cols() }>(corner, products);
                    }
                },
                |strip, ()| {
                    c.write::<{ ENGINE.cols() }, { hopper::TILE_ROWS / 16 }>(
                        strip, products, finish,
                    )
                },
            );
        }
    }

    /// The threads of a block that adds [`Partials`].
    pub const ADDING_THREADS: usize = split_product::TOTAL_THREADS;

    /// The products of the parts of a split inner dimension: row-major, and end to end.
    pub struct Partials<'a> {
        pub(crate) sums: &'a [Complex32],
        pub(crate) addends: split_product::Addends,
        pub(crate) rows: usize,
        pub(crate) cols: usize,
    }

    #[device_only]
    impl Partials<'_> {
        /// # Safety
        /// They suit `split_product::add_parts`, and `c` has their entries from its origin on.
        #[unchecked]
        pub unsafe fn add<E, O>(
            self,
            c: Output<E, O>,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            let size = [self.rows, self.cols, 1];
            split_product::add_parts(self.sums, self.addends, size, |entry, sum| {
                c.write_entry([entry / self.cols, entry % self.cols], sum, finish)
            });
        }
    }

    fn terms_if(wanted: bool, products: Products) -> Products {
        let terms = if wanted { products.terms } else { 0 };
        Products { terms, ..products }
    }
}
