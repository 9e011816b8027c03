use super::tiling;

/// A warp's part of the output, in registers.
#[crate::gpu_module(device_only, uses(tiling))]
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
            Engine::Mma => 4,
            Engine::HopperMma => 8,
        };

        pub fn zero(first_row: usize, first_col: usize) -> Self {
            Self {
                own: [[Complex::ZERO; COLS / 4]; ROWS / 8],
                first_row,
                first_col,
            }
        }

        /// Adds `count` terms of two stages from `first` on, taking A's entries conjugated if asked.
        ///
        /// # Safety
        /// The stages have those terms and the warp's lines, and all lanes call it together.
        pub unsafe fn add<A, B>(
            &mut self,
            a: &A,
            b: &B,
            first: usize,
            count: usize,
            conjugate: bool,
        ) {
            #[unroll]
            for k in (0..count).step_by(Self::STEP) {
                match ENGINE {
                    Engine::Fma => self.add_by_fma(a, b, first + k, conjugate),
                    Engine::Mma => self.add_by_mma::<8, A, B>(a, b, first + k, conjugate),
                    Engine::HopperMma => self.add_by_mma::<16, A, B>(a, b, first + k, conjugate),
                }
            }
        }

        /// A lane owns pairs of rows and of columns, so that one load brings two `Complex32`.
        #[unchecked]
        unsafe fn add_by_fma<A, B>(&mut self, a: &A, b: &B, k: usize, conjugate: bool) {
            let (down, across) = seat();
            let left: [[Complex<T>; 2]; ROWS / 16] =
                array::from_fn(|i| *a[k].chunk(self.first_row / 2 + down + 8 * i));
            let right: [[Complex<T>; 2]; COLS / 8] =
                array::from_fn(|j| *b[k].chunk(self.first_col / 2 + across + 4 * j));
            for i in 0..ROWS / 8 {
                let left = left[i / 2][i % 2].conj_if(conjugate);
                for j in 0..COLS / 4 {
                    self.own[i][j] += left * right[j / 2][j % 2];
                }
            }
        }

        /// Four real products for each fragment of `M` × 8 sums.
        #[unchecked]
        unsafe fn add_by_mma<const M: usize, A, B>(
            &mut self,
            a: &A,
            b: &B,
            k: usize,
            conjugate: bool,
        ) {
            const K: usize = Self::STEP;
            const BANDS: usize = M / 8;
            let (down, across) = seat();
            let right: [[Complex<T>; K / 4]; COLS / 8] = array::from_fn(|j| {
                array::from_fn(|n| b[k + across + 4 * n][self.first_col + down + 8 * j])
            });
            for i in 0..ROWS / M {
                let left: [Complex<T>; M * K / 32] = array::from_fn(|n| {
                    a[k + across + 4 * (n / BANDS)][self.first_row + down + M * i + 8 * (n % BANDS)]
                });
                let (re, im, minus_im) =
                    (left.map(|z| z.re), left.map(|z| z.im), left.map(|z| -z.im));
                let (im, minus_im) = if conjugate {
                    (minus_im, im)
                } else {
                    (im, minus_im)
                };
                for j in 0..COLS / 8 {
                    let sum = |n: usize| &mut self.own[BANDS * i + n / 2][2 * j + n % 2];
                    let (right_re, right_im) = (right[j].map(|z| z.re), right[j].map(|z| z.im));
                    let real = mma::f64::<M, K>(re, right_re, array::from_fn(|n| sum(n).re));
                    let imaginary = mma::f64::<M, K>(re, right_im, array::from_fn(|n| sum(n).im));
                    let real = mma::f64::<M, K>(minus_im, right_im, real);
                    let imaginary = mma::f64::<M, K>(im, right_re, imaginary);
                    for n in 0..2 * BANDS {
                        *sum(n) = Complex::new(real[n], imaginary[n]);
                    }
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
