use super::direct_file::direct;
use super::in_place_file::in_place;
use super::output_file::output;
use super::staged_file::staged;
use crate::dense::gemm::split_product;
use crate::dsl::{hopper, pipeline, strip};

/// The bodies of the planar product's kernels, round any epilogue.
///
/// Each sets entries of `c` to what `finish` makes of those of A·B, which are zeros unless it
/// reads the operands. Where the terms are split, a block's place along y is its part, and `c` has
/// a batch of products for each part.
#[crate::gpu_module(uses(
    direct,
    hopper,
    in_place,
    output,
    pipeline,
    split_product,
    staged,
    strip
))]
pub mod planar_product {
    use super::{direct, in_place, staged};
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
        /// The same on tiles of 64 × 64, where even small ones would be too few or half empty.
        WgmmaNarrow,
        /// `mma.sync` on tiles of 64 × 64, which reads any operand in place. For middle sizes.
        MmaStaged,
        /// `mma.sync` on a warp's tiles of 16 × 32, also in place. For small and thin products.
        MmaDirect,
        /// Fused multiply-adds on single entries, which also reads in place. For the thinnest.
        Fma,
    }

    impl Engine {
        /// The rows of a tile.
        pub const fn rows(self) -> usize {
            match self {
                Self::Mma => pipeline::TILE_ROWS,
                Self::WgmmaLarge | Self::WgmmaSmall => hopper::TILE_ROWS,
                Self::WgmmaNarrow => hopper::TILE_ROWS / 2,
                Self::MmaDirect => direct::WARP_TILE[0],
                Self::Fma => 1,
                Self::MmaStaged => staged::SIDE,
            }
        }

        /// The columns of a tile.
        pub const fn cols(self) -> usize {
            match self {
                Self::Mma => pipeline::tile_cols(2),
                Self::WgmmaLarge => 128,
                Self::WgmmaSmall | Self::WgmmaNarrow => 64,
                Self::MmaStaged => staged::SIDE,
                Self::MmaDirect => direct::WARP_TILE[1],
                Self::Fma => 1,
            }
        }

        /// The blocks of a cluster.
        pub const fn cluster(self) -> usize {
            match self {
                Self::WgmmaLarge => 2,
                _ => 1,
            }
        }

        /// The threads of a block.
        pub const fn threads(self) -> usize {
            match self {
                Self::Mma => pipeline::THREADS,
                Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow => {
                    hopper::threads(self.rows())
                }
                Self::MmaStaged | Self::MmaDirect | Self::Fma => in_place::THREADS,
            }
        }

        /// The blocks that a multiprocessor has registers for.
        pub const fn resident(self) -> usize {
            match self {
                Self::Mma => pipeline::RESIDENT,
                Self::WgmmaLarge | Self::WgmmaSmall => 1,
                Self::WgmmaNarrow | Self::MmaStaged | Self::MmaDirect => 2,
                Self::Fma => 5,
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

    /// The products of a launch, and the terms of each part but the last.
    #[device_only]
    pub struct Work {
        pub products: Products,
        part_terms: usize,
    }

    impl Work {
        /// This block's first term, and its products from there on: with no terms, unless it `reads`.
        fn part(self, reads: Reads) -> (usize, Products) {
            let first = block::y() * self.part_terms;
            let terms = (self.products.terms - first).min(self.part_terms);
            let terms = if reads.operands { terms } else { 0 };
            (
                first,
                Products {
                    terms,
                    ..self.products
                },
            )
        }
    }

    /// The planes of A and of B, and whether each is conjugated.
    #[device_only]
    pub struct Views<E> {
        a: [MatrixRef<E>; 2],
        b: [MatrixRef<E>; 2],
        conjugate: [bool; 2],
        /// Whether both suit `pipeline::run`.
        are_aligned: bool,
        pub work: Work,
        teams: in_place::Teams,
    }

    impl<E> Views<E> {
        /// # Safety
        /// The operands and the block suit the engine's loop, and `c` suits `Output::write`.
        pub unsafe fn multiply<const ENGINE: Engine, O>(
            self,
            c: Output<E, O>,
            reads: Reads,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            let (first, products) = self.work.part(reads);
            let c = c.after(block::y() * products.batches);
            let Self { a, b, .. } = self;
            let lines = [
                in_place::Operand {
                    planes: a,
                    conjugate: self.conjugate[0],
                },
                in_place::Operand {
                    planes: b.map(|plane| plane.transpose()),
                    conjugate: self.conjugate[1],
                },
            ];
            const WARPS: usize = ENGINE.threads() / warp::SIZE;
            match ENGINE {
                Engine::Fma => {
                    direct::by_entries(lines, (first, products), self.teams, |entry, sum| {
                        c.write_entry(entry, sum, finish)
                    })
                }
                Engine::MmaDirect => direct::by_strips(
                    lines,
                    (first, products),
                    self.teams,
                    |corner| {
                        c.prefetch::<{ Engine::MmaDirect.cols() }>(reads.output, corner, products)
                    },
                    |strip| c.write::<{ Engine::MmaDirect.cols() }, WARPS>(strip, products, finish),
                ),
                Engine::MmaStaged => staged::run(
                    lines,
                    (first, products),
                    self.teams,
                    self.are_aligned,
                    |corner| c.prefetch::<{ staged::STRIP_WIDTH }>(reads.output, corner, products),
                    |strip| c.write::<{ staged::STRIP_WIDTH }, WARPS>(strip, products, finish),
                ),
                _ => pipeline::run::<E, 2>(
                    a.map(|plane| plane.shifted(first as isize * plane.col_stride())),
                    b.map(|plane| plane.shifted(first as isize * plane.row_stride())),
                    products,
                    self.conjugate,
                    |_| true,
                    |strip| {
                        c.prefetch::<{ pipeline::STRIP_COLS }>(
                            reads.output,
                            strip.corner,
                            products,
                        );
                        c.write::<{ pipeline::STRIP_COLS }, WARPS>(strip, products, finish)
                    },
                ),
            }
        }
    }

    /// The same as tensor maps.
    #[device_only]
    pub struct Maps<E> {
        a: Source<E, 2>,
        b: Source<E, 2>,
        pub work: Work,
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
            let (first, products) = self.work.part(reads);
            let c = c.after(block::y() * products.batches);
            hopper::run_from::<E, 2, { ENGINE.rows() }, { ENGINE.cols() }, { ENGINE.cluster() }, ()>(
                self.a,
                self.b,
                (first, products),
                |_| true,
                |corner| c.prefetch::<{ ENGINE.cols() }>(reads.output, corner, products),
                |strip, ()| {
                    c.write::<{ ENGINE.cols() }, { ENGINE.rows() / 16 }>(strip, products, finish)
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
        /// The rows, columns and batches of each.
        pub(crate) size: [usize; 3],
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
            let [rows, cols, _] = self.size;
            split_product::add_parts(self.sums, self.addends, self.size, |entry, sum| {
                c.write_entry(locate(entry, rows, cols, 1), sum, finish)
            });
        }
    }
}
