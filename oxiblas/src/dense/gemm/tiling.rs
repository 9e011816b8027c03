/// How a product is cut up, for the host and the kernels alike.
#[crate::gpu_module]
pub mod tiling {
    /// The instructions that multiply.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Engine {
        /// Fused multiply-adds.
        Fma,
        /// The FP64 tensor cores of sm_80 and later, for `Complex64`.
        Mma,
        /// The larger FP64 tensor-core shapes of sm_90 and later. `Complex32` is widened as it is
        /// read, and summed in double precision.
        HopperMma,
    }

    /// The size of the piece of the output that one block computes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Tile {
        /// The fastest, where there are enough of them to fill the card.
        Large,
        /// For outputs that large tiles would not spread over the card.
        Small,
        /// For outputs that not even small tiles would.
        Tiny,
    }

    /// The rows and the columns of the output that one mark stands for. Every tile divides it.
    pub const MARK_SIZE: usize = 128;

    /// The most tiles that a block computes: one for each lane of the warp that finds them.
    pub const LONGEST_TOUR: usize = 32;

    /// Whether `engine` has tiled kernels for entries of type `P`.
    pub const fn serves<P>(engine: Engine) -> bool {
        engine as u32 != Engine::Mma as u32 || size_of::<P>() == 16
    }

    /// The sizes of one kernel, in entries.
    #[derive(Clone, Copy, Debug)]
    pub struct Tiling {
        /// The rows of a block's tile.
        pub rows: usize,
        /// Its columns.
        pub cols: usize,
        /// The rows of a warp's part of it.
        pub warp_rows: usize,
        /// Its columns.
        pub warp_cols: usize,
        /// How much of the inner dimension one stage of shared memory holds.
        pub depth: usize,
        /// The stages of the pipeline.
        pub stages: usize,
        /// The blocks that a multiprocessor has registers for.
        pub resident: usize,
    }

    impl Tiling {
        /// The sizes for entries of type `P`. Each fits in the 99 KiB of the smallest cards.
        pub const fn of<P>(engine: Engine, tile: Tile) -> Self {
            let [rows, cols, warp_rows, warp_cols, depth, stages, resident] =
                match (size_of::<P>(), engine, tile) {
                    (8, Engine::Fma, Tile::Large) => [128, 64, 64, 16, 16, 3, 2],
                    (8, Engine::Fma, Tile::Small) => [64, 32, 64, 8, 16, 3, 4],
                    (_, Engine::Fma, Tile::Large) => [64, 32, 32, 16, 8, 3, 2],
                    (_, Engine::Fma, Tile::Small) => [32, 32, 16, 16, 8, 3, 3],
                    (_, Engine::Fma, Tile::Tiny) => [32, 16, 16, 8, 16, 3, 4],
                    (_, Engine::Mma, Tile::Large) => [64, 64, 32, 32, 16, 2, 2],
                    (8, Engine::HopperMma, Tile::Large) => [64, 32, 32, 16, 16, 3, 2],
                    (_, Engine::HopperMma, Tile::Large) => [64, 32, 16, 16, 16, 3, 2],
                    (8, _, Tile::Tiny) => [32, 16, 16, 8, 32, 3, 4],
                    (_, _, Tile::Small) => [32, 32, 16, 16, 16, 3, 3],
                    (_, _, Tile::Tiny) => [32, 16, 16, 8, 32, 3, 2],
                };
            Self {
                rows,
                cols,
                warp_rows,
                warp_cols,
                depth,
                stages,
                resident,
            }
        }

        /// The threads of a block.
        pub const fn threads(self) -> usize {
            32 * (self.rows / self.warp_rows) * (self.cols / self.warp_cols)
        }
    }
}
