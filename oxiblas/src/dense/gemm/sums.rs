use super::panel_file::panel;
use super::tiling;

/// A warp's part of the output, in registers.
#[crate::gpu_module(device_only, uses(panel, tiling))]
pub mod sums {
    /// The columns of the output that leave the registers together.
    pub const SLAB: usize = 8;

    /// `ROWS` × `COLS` sums. The lanes stand in 8 rows of 4, as tensor cores need them.
    pub struct Sums<T, const ENGINE: Engine, const ROWS: usize, const COLS: usize> {
        own: [[Complex<T>; COLS / 4]; ROWS / 8],
        /// Where the warp's part starts in the block's tile.
        first_row: usize,
        first_col: usize,
    }

    /// A lane's row and column among the lanes.
    fn seat() -> (usize, usize) {
        (warp::lane() / 4, warp::lane() % 4)
    }

    impl<T: Real, const ENGINE: Engine, const ROWS: usize, const COLS: usize>
        Sums<T, ENGINE, ROWS, COLS>
    {
        /// The terms that one instruction sums.
        const STEP: usize = match ENGINE {
            Engine::Fma => 1,
            Engine::Mma | Engine::HopperMma => 4,
        };

        pub fn zero(first_row: usize, first_col: usize) -> Self {
            Self {
                own: [[Complex::ZERO; COLS / 4]; ROWS / 8],
                first_row,
                first_col,
            }
        }

        /// Adds the `count` terms of two stages, taking A's entries conjugated if asked.
        ///
        /// # Safety
        /// The stages have those terms and the warp's lines, and all lanes call it together.
        pub unsafe fn add(
            &mut self,
            a: Stage<Complex<T>>,
            b: Stage<Complex<T>>,
            count: usize,
            conjugate: bool,
        ) {
            #[unroll]
            for k in (0..count).step_by(Self::STEP) {
                match ENGINE {
                    Engine::Fma => self.add_by_fma(a, b, k, conjugate),
                    Engine::Mma | Engine::HopperMma => self.add_by_mma(a, b, k, conjugate),
                }
            }
        }

        /// A lane owns pairs of rows and of columns, so that one load brings two `Complex32`.
        unsafe fn add_by_fma(
            &mut self,
            a: Stage<Complex<T>>,
            b: Stage<Complex<T>>,
            k: usize,
            conjugate: bool,
        ) {
            let (down, across) = seat();
            let pair = |stage: Stage<_>, line| *(stage.at(line, k) as *const [Complex<T>; 2]);
            let left: [[Complex<T>; 2]; ROWS / 16] =
                array::from_fn(|i| pair(a, self.first_row + 2 * down + 16 * i));
            let right: [[Complex<T>; 2]; COLS / 8] =
                array::from_fn(|j| pair(b, self.first_col + 2 * across + 8 * j));
            for i in 0..ROWS / 8 {
                let left = left[i / 2][i % 2].conj_if(conjugate);
                for j in 0..COLS / 4 {
                    self.own[i][j] += left * right[j / 2][j % 2];
                }
            }
        }

        /// Four terms for each square of 8 × 8 sums.
        unsafe fn add_by_mma(
            &mut self,
            a: Stage<Complex<T>>,
            b: Stage<Complex<T>>,
            k: usize,
            conjugate: bool,
        ) {
            let (down, across) = seat();
            let right: [Complex<T>; COLS / 8] =
                array::from_fn(|j| *b.at(self.first_col + down + 8 * j, k + across));
            for i in 0..ROWS / 8 {
                let left = (*a.at(self.first_row + down + 8 * i, k + across)).conj_if(conjugate);
                for j in 0..COLS / 8 {
                    let sums = &mut self.own[i];
                    let pair = [sums[2 * j], sums[2 * j + 1]];
                    [sums[2 * j], sums[2 * j + 1]] = match ENGINE {
                        Engine::HopperMma => mma::complex_sm90(left, right[j], pair),
                        _ => mma::complex(left, right[j], pair),
                    };
                }
            }
        }

        /// Calls `put(row, col, sum)` for this lane's sums in one slab, counting from its corner.
        pub fn slab(&self, slab: usize, put: impl Fn(usize, usize, Complex<T>)) {
            let (down, across) = seat();
            // Registers cannot be indexed at run time, so each slab has a branch of its own.
            for j in 0..COLS / SLAB {
                if j == slab {
                    for i in 0..ROWS / 8 {
                        let row = match ENGINE {
                            Engine::Fma => 16 * (i / 2) + 2 * down + i % 2,
                            Engine::Mma | Engine::HopperMma => 8 * i + down,
                        };
                        put(row, 2 * across, self.own[i][2 * j]);
                        put(row, 2 * across + 1, self.own[i][2 * j + 1]);
                    }
                }
            }
        }
    }
}
