/// The sizes of the kernels, for the host and the kernels alike.
#[crate::gpu_module]
pub mod tiling {
    /// The entries of A that a thread loads at a time.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Tile {
        /// Four of one row, for the shortest sums.
        Short,
        /// Four of each of two rows, which share the work round a short sum.
        Paired,
        /// Eight of one row.
        Long,
        /// 128 bytes of one row, in a block that fills a multiprocessor alone.
        Deep,
    }

    /// The threads of a block that adds up the parts of split sums.
    pub const JOIN_THREADS: usize = 256;
    /// The parts that each of them loads at a time.
    pub const JOIN_DEPTH: usize = 4;

    /// The sizes of one kernel.
    #[derive(Clone, Copy, Debug)]
    pub struct Tiling {
        /// The rows of a thread, one in each band.
        pub bands: usize,
        /// The terms of each that it loads at a time.
        pub depth: usize,
        /// The threads of a block.
        pub threads: usize,
        /// The blocks that a multiprocessor has registers for, before Hopper and on it.
        pub resident: [usize; 2],
    }

    impl Tiling {
        /// The sizes for entries of type `P`.
        pub const fn of<P>(tile: Tile) -> Self {
            let ([bands, depth, threads], resident) = match (size_of::<P>(), tile) {
                (_, Tile::Short) => ([1, 4, 128], [8, 8]),
                (8, Tile::Paired) => ([2, 4, 128], [8, 8]),
                (_, Tile::Paired) => ([2, 4, 128], [6, 6]),
                (8, Tile::Long) => ([1, 8, 128], [7, 8]),
                (_, Tile::Long) => ([1, 8, 128], [4, 4]),
                (8, Tile::Deep) => ([1, 16, 512], [1, 1]),
                (_, Tile::Deep) => ([1, 8, 512], [1, 1]),
            };
            Self {
                bands,
                depth,
                threads,
                resident,
            }
        }
    }
}
