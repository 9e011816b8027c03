/// The share of a product that one lane keeps in registers, and the plan of a launch.
#[crate::gpu_module]
pub mod tile {
    /// The threads of a warp.
    pub const WARP: usize = 32;
    /// The bytes that one load or copy moves at most.
    pub const WIDEST: usize = 16;
    /// The bytes of a cache line, and of all banks of shared memory.
    pub const LINE: usize = 128;

    /// The lanes whose widest loads fill a line. A task has at least as many.
    pub const TEAM: usize = LINE / WIDEST;
    /// Smaller blocks leave too much of a fragment empty.
    pub const LEAST_TENSOR_BLOCK: usize = 5;
    /// The parts that a row's slots are dealt to, with [`Reading::Paired`].
    pub const PAIRED_SPLIT: usize = 4;
    /// The slots of a part whose loads are in flight together. More warps hide more than more slots do.
    pub const PAIRED_SLOTS: usize = 2;

    /// How a lane reads B.
    pub enum Reading {
        /// One column, with any strides.
        Single,
        /// Two columns that lie a [`TEAM`] apart, with any strides.
        Double,
        /// Aligned neighbours in a row, for 16 bytes of sums.
        Narrow,
        /// Two such runs, which lie a [`TEAM`]'s runs apart.
        Wide,
        /// As `Narrow`, for blocks of 2 whose rows neighbouring lanes load and exchange.
        Paired,
        /// As fragments for FP64 tensor cores (sm_90), 8 columns to a warp.
        Tensor8,
        /// The same, 16 columns to a warp.
        Tensor16,
        /// The same, 32 columns to a warp.
        Tensor32,
    }

    #[allow(
        clippy::match_like_matches_macro,
        reason = "kernels have no `matches!`"
    )]
    impl Reading {
        /// Whether a warp shares one tile, with 8 lanes down it and 4 across.
        pub const fn is_tensor(self) -> bool {
            match self {
                Reading::Tensor8 | Reading::Tensor16 | Reading::Tensor32 => true,
                _ => false,
            }
        }

        /// The lanes down a tile.
        pub const fn lanes_down(self) -> usize {
            if self.is_tensor() { 8 } else { 1 }
        }

        /// A lane's neighbouring columns, for sums of `bytes`.
        pub const fn run(self, bytes: usize) -> usize {
            match self {
                Reading::Single | Reading::Double => 1,
                Reading::Narrow | Reading::Wide | Reading::Paired => WIDEST / bytes,
                _ => 2,
            }
        }

        /// A lane's runs.
        pub const fn runs(self) -> usize {
            match self {
                Reading::Tensor32 => 4,
                Reading::Double | Reading::Wide | Reading::Tensor16 => 2,
                _ => 1,
            }
        }

        /// A lane's columns, for sums of `bytes`.
        pub const fn cols(self, bytes: usize) -> usize {
            self.runs() * self.run(bytes)
        }
    }

    /// A lane's rows, for a block dimension and entries of A of `a_bytes`. With FMAs, that is also the
    /// side of the square *cells* that blocks are cut into.
    pub const fn rows_for(block: usize, reading: Reading, a_bytes: usize) -> usize {
        if reading.is_tensor() {
            match block.div_ceil(8) {
                1 => 1,
                eights if eights % 4 == 0 && reading.runs() == 4 && a_bytes == 16 => 4,
                _ => 2,
            }
        } else if block <= 4 {
            block
        } else if block == 5 || block.is_multiple_of(3) && !block.is_multiple_of(4) {
            3
        } else {
            4
        }
    }

    /// Whether A passes through shared memory.
    pub const fn is_staged(rows: usize, reading: Reading) -> bool {
        match reading {
            Reading::Single => rows > 1,
            Reading::Paired => false,
            _ => !reading.is_tensor(),
        }
    }

    /// The cells that a lane takes together. Small ones have too few loads to hide their latency.
    pub const fn together(side: usize, reading: Reading) -> usize {
        match (side, reading) {
            (1, _) => 4 / reading.runs(),
            (2, Reading::Single) => 2,
            (2, Reading::Narrow) => 3,
            _ => 1,
        }
    }

    /// Whether a kernel is compiled for this tile, and for entries of A and sums of these bytes.
    pub const fn is_useful(
        rows: usize,
        reading: Reading,
        a_bytes: usize,
        sum_bytes: usize,
    ) -> bool {
        match reading {
            Reading::Single | Reading::Wide => true,
            Reading::Narrow => sum_bytes < WIDEST,
            Reading::Double => rows > 2 && a_bytes == sum_bytes && a_bytes < WIDEST,
            Reading::Paired => rows == 2 && a_bytes == sum_bytes && a_bytes < WIDEST,
            Reading::Tensor8 | Reading::Tensor16 => a_bytes > 2 && rows <= 2,
            // With 16 rows, entries of 8 bytes are as fast in the narrower tile.
            Reading::Tensor32 => match rows {
                1 => a_bytes > 2,
                2 => a_bytes > 2 && (a_bytes != 8 || sum_bytes != 8),
                _ => a_bytes == 16 && rows == 4,
            },
        }
    }

    /// The threads of a block. More rows in it find more of B in the cache, but the blocks then hide
    /// one another's start less well. That pays only for the tiles that use each entry of B least.
    pub const fn threads(rows: usize, reading: Reading, a_bytes: usize) -> usize {
        match (rows, reading, a_bytes) {
            (2, Reading::Wide, 8) | (1, Reading::Tensor32, 16) => 256,
            _ => 128,
        }
    }

    /// The blocks that a multiprocessor is to have registers for. More of them hide more latency,
    /// so this is about the most that spills nothing.
    pub const fn resident(
        rows: usize,
        reading: Reading,
        a_bytes: usize,
        sum_bytes: usize,
    ) -> usize {
        let registers = if reading.is_tensor() {
            match (rows, reading.runs()) {
                (1, 1) => 64,
                (1, 2) | (2, 1) => 96,
                (1, _) | (2, 2) => 128,
                (2, _) => 168,
                _ => 255,
            }
        } else if !is_staged(rows, reading) {
            // The kernel for single entries is for sm_75, which holds no more threads.
            if rows == 1 { 64 } else { 56 }
        } else {
            // The sums, the rows of B for the cells in flight, and the rest.
            let tile = rows * reading.cols(sum_bytes) * sum_bytes / 4;
            let rest = match (a_bytes, sum_bytes) {
                (8, 8) if reading.run(8) == 2 && (tile == 12 || reading.runs() == 2) => 32,
                (_, 16) if reading.runs() == 1 && rows > 2 => 48,
                _ => 40,
            };
            tile * (1 + together(rows, reading)) + rest
        };
        65536 / threads(rows, reading, a_bytes) / if registers < 56 { 56 } else { registers }
    }

    /// Whether one store can take a run of outputs of `bytes`.
    pub const fn can_store_run(run: usize, bytes: usize) -> bool {
        bytes.is_power_of_two() && run * bytes <= WIDEST
    }

    /// The alignment of cells that follow one another.
    pub const fn cell_align(side: usize, a_bytes: usize) -> usize {
        1 << ((side * side * a_bytes) | WIDEST).trailing_zeros()
    }

    /// The bytes from a cell to the next in shared memory. Padding spreads them over the banks.
    pub const fn cell_pitch(side: usize, a_bytes: usize) -> usize {
        let bytes = side * side * a_bytes;
        if bytes.is_multiple_of(64) {
            bytes + WIDEST
        } else {
            bytes
        }
    }

    /// The most copies of [`WIDEST`] bytes that each lane starts to fill a stage. What stages take
    /// of a multiprocessor's memory is lost to the cache of B.
    pub const fn stage_turns(side: usize, a_bytes: usize) -> usize {
        let (turns, most) = (
            (side * side * a_bytes).div_ceil(4),
            if side <= 2 { 4 } else { 8 },
        );
        if turns < most { turns } else { most }
    }

    /// A warp's shared memory: cells, a word for each, and some room to align the rows.
    pub const fn stage_bytes(side: usize, a_bytes: usize) -> usize {
        let cells = stage_turns(side, a_bytes) * WARP * WIDEST / (side * side * a_bytes);
        (cells * (cell_pitch(side, a_bytes) + 4)).next_multiple_of(LINE) + LINE
    }

    /// A number below 2³¹ to divide by.
    #[derive(Clone, Copy, Debug)]
    pub struct Divisor {
        /// The number itself.
        pub value: u32,
        /// 2⁶³ over it, rounded up.
        pub reciprocal: u64,
    }

    impl Divisor {
        /// For a `value` that is not 0.
        pub const fn new(value: u32) -> Self {
            Self {
                value,
                reciprocal: (1u64 << 63).div_ceil(value as u64),
            }
        }
    }

    #[device_only]
    impl Divisor {
        /// The quotient and the remainder of an `x` below 2³¹.
        pub fn divide(self, x: u32) -> (u32, u32) {
            let (twice, reciprocal) = ((2 * x) as u64, self.reciprocal);
            let low = twice * (reciprocal as u32 as u64) >> 32;
            let quotient = (twice * (reciprocal >> 32) + low >> 32) as u32;
            (quotient, x - quotient * self.value)
        }
    }

    /// How the cells of a block row pass through shared memory.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Staging {
        /// The cells of a row that are staged at a time.
        pub cells: u32,
        /// The room of a task, in units of [`WIDEST`].
        pub units: u32,
        /// How much of that the links take.
        pub link_units: u32,
        /// A cell's *link* says where its rows of B start. These are the bytes from one to the next.
        pub link_bytes: u32,
        /// The cells with a link below this meet only rows that B has. It is below 2³¹.
        pub whole_links: u32,
    }

    /// The part of the output that a launch computes, and how its threads share that.
    #[derive(Clone, Copy, Debug)]
    pub struct Plan {
        /// The block row, or place of a piece, of the grid's first thread.
        pub first_row: usize,
        /// The first column.
        pub first_col: usize,
        /// The number of columns.
        pub cols: u32,
        /// The batch of the grid's first layer.
        pub first_batch: usize,
        /// The tiles down a block.
        pub strips: Divisor,
        /// The binary logarithm of the threads side by side in a strip. With tensor cores, that is
        /// all lanes of a few warps.
        pub lane_shift: u32,
        /// The lanes, or on tensor cores the warps, that a row's terms are dealt to.
        pub split: u32,
        /// The threads of a task: the product of the two.
        pub task_threads: u32,
        /// The binary logarithm of that.
        pub task_shift: u32,
        /// The tasks of a block of threads.
        pub block_tasks: u32,
        /// The values of A from one of the batch to the next.
        pub value_stride: usize,
        /// The bytes from a slot's index to the next.
        pub index_step: usize,
        /// Only where A [`is_staged`].
        pub staging: Staging,
        /// Any of the constants of this type. As `bool`s, they would take a register each.
        pub flags: u32,
    }

    impl Plan {
        /// The launch sums the pieces of long rows, for the next to add up.
        pub const OF_PIECES: u32 = 1;
        /// The sums are conjugated when they are done.
        pub const CONJUGATE: u32 = 1 << 1;
        /// Just one of A and B is conjugated. FMAs then sum conj(A)·B, and tensor cores A·conj(B).
        pub const OPPOSITE: u32 = 1 << 2;
        /// The cells follow one another in memory, by rows, from an aligned start.
        pub const CONTIGUOUS: u32 = 1 << 3;
        /// The low word of each index is its cell's link, but for the base.
        pub const INDICES_LINK: u32 = 1 << 4;
        /// A lane's runs of C are whole, contiguous and aligned.
        pub const STORES_RUNS: u32 = 1 << 5;
        /// The launch is of just the first of the batch, from its first row and column on.
        pub const FROM_ORIGIN: u32 = 1 << 6;
        /// The indices have 32 bits, and no row has pieces.
        pub const SIMPLE_PATTERN: u32 = 1 << 7;
        /// The L2 cache is to give up A first, and so keep the other operands.
        pub const EVICTS_A: u32 = 1 << 8;

        /// Whether it has all of `flags`.
        pub const fn has(self, flags: u32) -> bool {
            self.flags & flags == flags
        }
    }
}
