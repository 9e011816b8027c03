/// The share of a product that one lane keeps in registers.
#[crate::gpu_module]
pub mod tile {
    /// The threads of a block.
    pub const THREADS: usize = 128;
    /// Stating any number of resident blocks keeps ptxas from spilling to fit one more.
    pub const RESIDENT: usize = 1;
    /// The rows of the tile that may reach beyond its block, and so serves every dimension.
    pub const RAGGED: usize = 5;

    /// How a lane reads B.
    pub enum Reading {
        /// Several columns, in aligned runs along a row.
        Packed,
        /// Several columns, entry by entry.
        Strided,
        /// One column.
        Single,
        /// As fragments for FP64 tensor cores (sm_90), 16 columns to a warp.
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
                Reading::Tensor16 | Reading::Tensor32 => true,
                _ => false,
            }
        }

        /// The lanes down a tile.
        pub const fn lanes_down(self) -> usize {
            if self.is_tensor() { 8 } else { 1 }
        }
    }

    /// A lane's rows for a block dimension. With FMAs, fewer than [`RAGGED`] are the whole block.
    pub const fn rows_for(block: usize, reading: Reading) -> usize {
        if reading.is_tensor() {
            if block <= 8 { 1 } else { 2 }
        } else if block < RAGGED {
            block
        } else if block.is_multiple_of(8) {
            8
        } else if block.is_multiple_of(6) {
            6
        } else {
            RAGGED
        }
    }

    /// The columns of a block that a tile takes in one step: one load of entries of `bytes`.
    pub const fn depth(rows: usize, bytes: usize) -> usize {
        pack(if rows == 8 { 4 } else { rows }, bytes)
    }

    /// The columns of a tile, for sums of `bytes`.
    pub const fn cols(rows: usize, reading: Reading, bytes: usize) -> usize {
        match reading {
            Reading::Single => 1,
            Reading::Tensor16 => 4,
            Reading::Tensor32 => 8,
            _ => {
                if rows * bytes > 64 {
                    2
                } else {
                    4
                }
            }
        }
    }

    /// The entries of `bytes` in one load, where `count` of them lie side by side.
    pub const fn pack(count: usize, bytes: usize) -> usize {
        (1 << ((count * bytes) | 16).trailing_zeros()) / bytes
    }

    /// Whether a kernel is compiled for this tile, and for entries of A and B of these bytes.
    pub const fn is_useful(rows: usize, reading: Reading, a_bytes: usize, b_bytes: usize) -> bool {
        match reading {
            Reading::Packed => b_bytes < 16,
            Reading::Tensor16 | Reading::Tensor32 => a_bytes == 16 && rows <= 2,
            _ => true,
        }
    }

    /// What is asked of the L2 cache before its turn: lanes have too few loads in flight to hide
    /// the latency of A's memory.
    #[derive(Clone, Copy, Debug)]
    pub struct Prefetch {
        /// How many of its blocks a lane looks ahead. `u32::MAX` is beyond every row.
        pub ahead: u32,
        /// The cache lines of a tile's rows in one block.
        pub lines: u32,
        /// The bytes from one of those to the next.
        pub line_bytes: usize,
    }

    pub fn prefetch_line(address: usize) {
        // SAFETY: a prefetch is a hint, and takes any address.
        unsafe { ptx!("prefetch.global.L2 [{address}];") }
    }

    impl Prefetch {
        /// Asks for a lane's share of the lines from `address` on.
        ///
        /// # Safety
        /// `lanes` is not 0.
        #[unchecked]
        pub unsafe fn share(self, address: usize, lane: usize, lanes: usize) {
            #[unroll(never)]
            for line in (lane as u32..self.lines).step_by(lanes) {
                prefetch_line(address + line as usize * self.line_bytes);
            }
        }
    }

    /// The distances that the inner loop adds to its addresses.
    #[derive(Clone, Copy, Debug)]
    pub struct Bytes {
        /// From a row of a block to the next.
        pub a_down: usize,
        /// From a lane's block to its next.
        pub a_trip: usize,
        /// The same for their indices.
        pub index_trip: usize,
        /// From a row of B to the next.
        pub b_down: usize,
        /// From a block of rows of B to the next. Only the fast loop takes it.
        pub b_block: u32,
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
        pub strips: u32,
        /// The binary logarithm of the lanes side by side in a row.
        pub lane_shift: u32,
        /// The binary logarithm of the lanes that a row's blocks are dealt to.
        pub split_shift: u32,
        /// The values of A from one of the batch to the next.
        pub value_stride: usize,
        /// The block columns before this one take the fast loop, which reads whole blocks as they
        /// are stored, in aligned runs of [`depth`]. It is 0, or else all whole ones, below 2³¹.
        pub fast_cols: u32,
        /// Whether an index may be padding by its high word alone.
        pub reads_high_words: bool,
        /// The steps of the inner loop.
        pub bytes: Bytes,
        /// What is fetched early.
        pub prefetch: Prefetch,
        /// Whether just one of A and B is conjugated.
        pub opposite: bool,
        /// Whether this launch sums the pieces of long rows, for the next to add up.
        pub of_pieces: bool,
    }
}
