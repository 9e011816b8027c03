/// What the tensor-core main loops have in common: their work, and the form of their results.
#[crate::gpu_module(device_only, track_caller)]
pub mod strip {
    /// A batch of products of `rows` × `terms` by `terms` × `cols`.
    pub struct Products {
        pub rows: usize,
        pub cols: usize,
        pub terms: usize,
        pub batches: usize,
    }

    /// The batch, first row and first column of a piece of the output.
    pub struct Corner {
        pub batch: usize,
        pub row: usize,
        pub col: usize,
    }

    /// A warp's sums for 16 rows and `COLS` columns, in each of `PLANES` planes.
    ///
    /// It may reach past the last row or column, or lie wholly beyond them.
    pub struct Strip<S, const PLANES: usize, const COLS: usize> {
        pub corner: Corner,
        /// `sums[plane][j][i]` is entry `(j, i)` of [`Self::position`].
        pub sums: [[[S; 4]; COLS / 8]; PLANES],
    }

    impl<S, const PLANES: usize, const COLS: usize> Strip<S, PLANES, COLS> {
        /// The row and column in the output of element `i` of this lane's `j`th fragment.
        pub fn position(&self, j: usize, i: usize) -> (usize, usize) {
            let (down, across) = (warp::lane() / 4, warp::lane() % 4);
            (
                self.corner.row + down + 8 * (i / 2),
                self.corner.col + 8 * j + 2 * across + i % 2,
            )
        }
    }

    /// The batch, row and column of the `tile`th of `down` × `across` tiles in each batch.
    ///
    /// Tiles are taken in bands of `band` rows, so that the blocks running at one time share their
    /// operands in the L2 cache.
    ///
    /// # Safety
    /// No count is 0.
    #[unchecked]
    pub unsafe fn locate(tile: usize, down: usize, across: usize, band: usize) -> Corner {
        // A 64-bit division takes three times as long, and a remainder as much again.
        let divide = |n: usize, by: usize| {
            let quotient = match (n | by) >> 32 {
                0 => (n as u32 / by as u32) as usize,
                _ => n / by,
            };
            (quotient, n - quotient * by)
        };
        let (batch, within) = divide(tile, down * across);
        let (bands, within) = divide(within, band * across);
        let (col, below) = divide(within, (down - bands * band).min(band));
        Corner {
            batch,
            row: bands * band + below,
            col,
        }
    }
}
