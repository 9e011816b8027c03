/// The share of a product that one lane keeps in registers, and the plan of a launch.
#[crate::gpu_module]
pub mod tile {
    /// The threads of a block.
    pub const THREADS: usize = 128;
    /// The bytes that one load or copy moves at most.
    pub const WIDEST: usize = 16;
    /// The bytes of a cache line, and of all banks of shared memory.
    pub const LINE: usize = 128;

    /// Smaller blocks leave too much of a fragment empty.
    pub const LEAST_TENSOR_BLOCK: usize = 5;

    /// How a lane reads B.
    pub enum Reading {
        /// One column, with any strides.
        Single,
        /// Aligned neighbours in a row, for 16 bytes of sums.
        Narrow,
        /// Two such runs, which lie 8 lanes' runs apart.
        Wide,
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
                Reading::Single | Reading::Narrow | Reading::Wide => false,
                _ => true,
            }
        }

        /// The lanes down a tile.
        pub const fn lanes_down(self) -> usize {
            if self.is_tensor() { 8 } else { 1 }
        }

        /// A lane's neighbouring columns, for sums of `bytes`.
        pub const fn run(self, bytes: usize) -> usize {
            match self {
                Reading::Single => 1,
                Reading::Narrow | Reading::Wide => WIDEST / bytes,
                _ => 2,
            }
        }

        /// A lane's runs.
        pub const fn runs(self) -> usize {
            match self {
                Reading::Tensor32 => 4,
                Reading::Wide | Reading::Tensor16 => 2,
                _ => 1,
            }
        }

        /// A lane's columns, for sums of `bytes`.
        pub const fn cols(self, bytes: usize) -> usize {
            self.runs() * self.run(bytes)
        }
    }

    /// A lane's rows for a block dimension. With FMAs, that is also the side of the square *cells*
    /// that blocks are cut into.
    pub const fn rows_for(block: usize, reading: Reading) -> usize {
        if reading.is_tensor() {
            if block <= 8 { 1 } else { 2 }
        } else if block <= 4 {
            block
        } else if block == 5 || block.is_multiple_of(3) && !block.is_multiple_of(4) {
            3
        } else {
            4
        }
    }

    /// Whether a kernel is compiled for this tile, and for entries of A and sums of these bytes.
    pub const fn is_useful(rows: usize, reading: Reading, a_bytes: usize, sum_bytes: usize) -> bool {
        match reading {
            Reading::Single | Reading::Wide => true,
            Reading::Narrow => sum_bytes < WIDEST,
            _ => a_bytes > 2 && rows <= 2,
        }
    }

    /// The blocks that a multiprocessor is to have registers for. Latency, not arithmetic, limits
    /// these kernels, so this is the most that spills nothing.
    pub const fn resident(rows: usize, reading: Reading, a_bytes: usize, sum_bytes: usize) -> usize {
        let registers = if reading.is_tensor() {
            match rows * reading.runs() {
                1 => 72,
                2 => 96,
                4 => 128,
                _ => 168,
            }
        } else {
            let sums = rows * reading.cols(sum_bytes) * sum_bytes / 4;
            40 + 2 * sums + rows * a_bytes / 4
        };
        512 / registers
    }

    /// Whether one store can take a run of outputs of `bytes`.
    pub const fn can_store_run(run: usize, bytes: usize) -> bool {
        bytes.is_power_of_two() && run * bytes <= WIDEST
    }

    /// The bytes from a cell to the next in shared memory. Padding spreads them over the banks.
    pub const fn cell_pitch(side: usize, a_bytes: usize) -> usize {
        let bytes = side * side * a_bytes;
        if bytes.is_multiple_of(64) { bytes + WIDEST } else { bytes }
    }

    /// The most cells whose indices a lane fetches at a time.
    pub const fn cells_per_lane(side: usize) -> usize {
        if side == 1 { 4 } else { 2 }
    }

    /// A warp's shared memory: cells, an offset in B for each, and some room to align the rows.
    pub const fn stage_bytes(side: usize, a_bytes: usize) -> usize {
        let (fitting, most) = (4096 / (side * side * a_bytes), 32 * cells_per_lane(side));
        let cells = if fitting < most { fitting } else { most };
        (cells * (cell_pitch(side, a_bytes) + 8)).next_multiple_of(LINE) + 2 * LINE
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
        /// The quotient and the remainder of an `x` whose product with the number is below 2⁶³.
        pub fn divide(self, x: usize) -> (usize, u32) {
            let (twice, reciprocal) = (2 * x, self.reciprocal);
            // SAFETY: arithmetic on registers.
            let quotient: usize = unsafe { ptx!("mul.hi.u64 {out}, {twice}, {reciprocal};", pure) };
            (quotient, x as u32 - quotient as u32 * self.value)
        }
    }

    /// How the cells of a block row pass through shared memory.
    #[derive(Clone, Copy, Debug)]
    pub struct Staging {
        /// The cells of a row that are staged at a time.
        pub cells: u32,
        /// The room of a row, in units of [`WIDEST`].
        pub units: u32,
        /// Whether the cells follow one another in memory, by rows, from an aligned start.
        pub contiguous: bool,
        /// Whether the L2 cache is to give them up before anything else.
        pub evict_first: bool,
    }

    /// The part of the output that a launch computes, and how its threads share that.
    #[derive(Clone, Copy, Debug)]
    pub struct Plan {
        /// The block row, or place of a piece, of the grid's first thread.
        pub first_row: usize,
        /// The first column.
        pub first_col: usize,
        /// The number of columns.
        pub cols: usize,
        /// The batch of the grid's first layer.
        pub first_batch: usize,
        /// The tiles down a block.
        pub strips: Divisor,
        /// The binary logarithm of the threads side by side in a strip. With tensor cores, that is
        /// all lanes of a few warps.
        pub lane_shift: u32,
        /// The binary logarithm of the lanes that a row's cells are dealt to.
        pub split_shift: u32,
        /// The values of A from one of the batch to the next.
        pub value_stride: usize,
        /// Only for FMAs.
        pub staging: Staging,
        /// Only for tensor cores: how many slots ahead they ask the L2 cache for A.
        pub ahead: u32,
        /// Whether A is conjugated.
        pub conjugate_a: bool,
        /// Whether a lane's runs of C are whole, contiguous and aligned.
        pub stores_runs: bool,
        /// Whether this launch sums the pieces of long rows, for the next to add up.
        pub of_pieces: bool,
    }
}
