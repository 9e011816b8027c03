use super::tiling;

/// How a packed product is cut up, for the host and the kernels alike.
///
/// A block takes a *parcel*: one tile of each of a few neighbouring products. A tile consists of
/// *pieces*, each for one thread's FMAs or for one warp's tensor cores.
#[crate::gpu_module(uses(tiling))]
pub mod packing {
    use super::tiling::{Engine, Tile};

    /// The threads of a block.
    pub const PACKED_THREADS: usize = 128;

    /// Whether there is such a packed kernel.
    pub const fn packs(engine: Engine, tile: Tile) -> bool {
        engine as u32 == Engine::Fma as u32 || tile as u32 != Tile::Tiny as u32
    }

    /// The sizes of one kernel.
    #[derive(Clone, Copy, Debug)]
    pub struct Pieces {
        /// The rows of a piece.
        pub rows: usize,
        /// Its columns.
        pub cols: usize,
        /// How many of them a block computes in one round.
        pub round: usize,
        /// The entries that a thread finishes together.
        pub run: usize,
        /// The blocks that a multiprocessor has registers for.
        pub resident: usize,
        /// The entries that a block's shared memory holds.
        pub room: usize,
    }

    impl Pieces {
        /// The sizes for entries of type `P`.
        pub const fn of<P>(engine: Engine, tile: Tile) -> Self {
            let [rows, cols, round, run] = match (engine, tile) {
                (Engine::Fma, Tile::Large) => [2, 4, PACKED_THREADS, 4],
                (Engine::Fma, Tile::Small) => [1, 1, 4 * PACKED_THREADS, 4],
                (Engine::Fma, Tile::Tiny) => [1, 1, PACKED_THREADS, 1],
                (_, Tile::Large) => [16, 16, PACKED_THREADS / 32, 4],
                (_, _) => [8, 8, PACKED_THREADS / 32, 2],
            };
            // Copies of 8 bytes pass through the L1 cache, so `Complex32` leaves it some room.
            let [resident, kibibytes] = match (size_of::<P>(), rows) {
                (8, 16) => [4, 48],
                (8, 8) => [5, 36],
                (8, 2) => [7, 22],
                (8, _) => [8, 19],
                (_, 2 | 16) => [4, 55],
                _ => [5, 43],
            };
            Self {
                rows,
                cols,
                round,
                run,
                resident,
                // A kernel keeps its scalars there too.
                room: ((kibibytes << 10) - 128) / size_of::<P>(),
            }
        }
    }

    /// A small number to divide by.
    #[derive(Clone, Copy, Debug)]
    pub struct SmallDivisor {
        pub(crate) value: u32,
        inverse: u32,
    }

    impl SmallDivisor {
        pub(crate) const fn new(value: u32) -> Self {
            let inverse = (1u32 << 31).div_ceil(value);
            Self { value, inverse }
        }

        /// The quotient and the remainder, where `n` times the divisor is below 2³¹.
        pub fn divide(self, n: u32) -> (u32, u32) {
            let (twice, inverse) = (2 * n, self.inverse);
            // SAFETY: arithmetic on registers.
            let quotient: u32 = unsafe { ptx!("mul.hi.u32 {out}, {twice}, {inverse};", pure) };
            (quotient, n - quotient * self.value)
        }
    }

    /// Where one operand lies in a stage of shared memory. It lies as it does in global memory, in
    /// *runs* of neighbouring entries. A *line* is a row of A or a column of B.
    #[derive(Clone, Copy, Debug)]
    pub struct Shelf {
        /// Whether a run is part of a line.
        pub(crate) along_k: bool,
        /// Whether `Complex32` is aligned for copies of two.
        pub(crate) by_pairs: bool,
        /// Whether the runs of the parcel's matrices go on evenly, as if they were those of one.
        pub(crate) is_even: bool,
        /// The copies for a run.
        pub(crate) copies: SmallDivisor,
        /// The runs of a matrix.
        pub(crate) runs: u32,
        /// Those that the block copies at once.
        pub(crate) runs_at_once: SmallDivisor,
        /// The matrices that it copies at once.
        pub(crate) matrices_at_once: u32,
        /// The copies that those come to. Only a very long run has more than there are threads.
        pub(crate) seats: u32,
        /// The distances between runs, between lines and between terms.
        pub(crate) run_pitch: u32,
        pub(crate) line_pitch: u32,
        pub(crate) k_pitch: u32,
        /// The distance between matrices, or 0 if one serves the whole parcel.
        pub(crate) matrix_pitch: u32,
        /// Where the first matrix starts.
        pub(crate) start: u32,
    }

    /// The sizes of one launch.
    #[derive(Clone, Copy, Debug)]
    pub struct Packing {
        /// The rows of a tile.
        pub(crate) rows: u32,
        /// Its columns.
        pub(crate) cols: u32,
        /// The products of a parcel.
        pub(crate) group: u32,
        /// The terms of a stage. A parcel with more terms than two stages hold has only one round.
        pub(crate) depth: u32,
        /// The pieces down a tile.
        pub(crate) down: SmallDivisor,
        /// The pieces across it.
        pub(crate) across: SmallDivisor,
        pub(crate) a: Shelf,
        pub(crate) b: Shelf,
        /// The distance to the second stage, which exists if the terms need it.
        pub(crate) stage_len: u32,
        /// The tiles down a matrix and across it, and the groups.
        pub(crate) parcels: [usize; 3],
        /// Which of those three is the only one above 1, or else 3.
        pub(crate) axis: u32,
        /// Whether the operands and the output were transposed, to make its columns contiguous.
        pub(crate) transposed: bool,
    }
}
