use super::panel_file::panel;
use super::tiling;

/// A warp's part of the output, in registers.
#[crate::gpu_module(device_only, uses(panel, tiling))]
pub mod sums {
    /// The columns of the output that leave the registers together.
    pub const SLAB: usize = 8;

    /// The most sums of a warp for which there are registers to keep the parts apart.
    const MOST_APART: usize = 512;

    /// `ROWS` × `COLS` sums. The lanes stand in 8 rows of 4, as tensor cores need them.
    pub struct Sums<T, const ENGINE: Engine, const ROWS: usize, const COLS: usize> {
        /// For FMAs.
        own: [[Complex<T>; COLS / 4]; ROWS / 8],
        /// For tensor cores.
        fragments: [[Fragment<ENGINE, { ROWS * COLS <= MOST_APART }>; COLS / 8]; ROWS / 8],
        /// Where the warp's part starts in the block's tile.
        first_row: usize,
        first_col: usize,
    }

    /// A lane's entries of A and of B for one step. Tensor cores need only half of `right`.
    pub struct Factors<T, const ROWS: usize, const COLS: usize> {
        left: [Complex<T>; ROWS / 8],
        right: [Complex<T>; COLS / 4],
    }

    /// A lane's row and column among the lanes.
    pub fn seat() -> (usize, usize) {
        (warp::lane() / 4, warp::lane() % 4)
    }

    /// A lane's share of 8 × 8 sums on tensor cores: two neighbours in a row.
    ///
    /// Hopper takes both parts of A as one real matrix, just as they are loaded. If the products
    /// with the two parts of B are kept `APART`, no operand has to be negated or repeated. That
    /// takes twice the registers, but FP64 instructions would hold up the tensor cores.
    pub struct Fragment<const ENGINE: Engine, const APART: bool> {
        by_parts: [[Complex64; 2]; 2],
    }

    /// Changes two sums as the real fragment that has their real parts above their imaginary ones.
    fn update(sums: &mut [Complex64; 2], change: impl Fn([f64; 4]) -> [f64; 4]) {
        let parts = change([sums[0].re, sums[1].re, sums[0].im, sums[1].im]);
        *sums = array::from_fn(|i| Complex::new(parts[i], parts[i + 2]));
    }

    impl<const ENGINE: Engine, const APART: bool> Fragment<ENGINE, APART> {
        /// Adds four terms, taking `a` conjugated if asked.
        ///
        /// # Safety
        /// All 32 lanes make this call together.
        pub unsafe fn add(&mut self, a: Complex64, b: Complex64, conjugate: bool) {
            let sums = &mut self.by_parts;
            if ENGINE != Engine::HopperMma {
                sums[0] = mma::complex(a.conj_if(conjugate), b, sums[0]);
            } else if !APART && !conjugate {
                sums[0] = mma::complex_sm90(a, b, sums[0]);
            } else if !APART {
                // The conjugate of the sum, a·conj(b), takes `a` as it was loaded too.
                let (left, right) = ([a.re, a.im, a.im + -0.0, -a.re], [b.re, b.im]);
                update(&mut sums[0], |sums| mma::real::<16, 8>(left, right, sums));
            } else {
                for (part, b) in [b.re, b.im].iter().enumerate() {
                    update(&mut sums[part], |sums| {
                        mma::real::<16, 4>([a.re, a.im], [*b], sums)
                    });
                }
            }
        }

        /// The sums, where `conjugate` is what `add` was given.
        pub fn get(self, conjugate: bool) -> [Complex64; 2] {
            let [by_re, by_im] = self.by_parts;
            if ENGINE != Engine::HopperMma {
                return by_re;
            } else if !APART {
                // Subtraction, unlike negation, leaves a zero positive.
                return by_re
                    .map(|z| Complex::new(z.re, if conjugate { 0.0 - z.im } else { z.im }));
            }
            // Multiplying by a sign is exact.
            let sign = if conjugate { -1.0 } else { 1.0 };
            array::from_fn(|i| {
                Complex::new(
                    by_im[i].im.mul_add(-sign, by_re[i].re),
                    by_re[i].im.mul_add(sign, by_im[i].re),
                )
            })
        }
    }

    impl<T: Real, const ENGINE: Engine, const ROWS: usize, const COLS: usize>
        Sums<T, ENGINE, ROWS, COLS>
    {
        /// The terms that one instruction sums.
        pub const STEP: usize = match ENGINE {
            Engine::Fma => 1,
            Engine::Mma | Engine::HopperMma => 4,
        };

        pub fn zero(first_row: usize, first_col: usize) -> Self {
            let zero: Self;
            Self {
                first_row,
                first_col,
                ..zero
            }
        }

        /// This lane's entries of the `STEP` terms from `k` on.
        ///
        /// # Safety
        /// The stages have those terms and the warp's lines.
        pub unsafe fn read(
            &self,
            a: Stage<Complex<T>>,
            b: Stage<Complex<T>>,
            k: usize,
        ) -> Factors<T, ROWS, COLS> {
            let (down, across) = seat();
            let mut factors: Factors<T, ROWS, COLS>;
            if ENGINE == Engine::Fma {
                // A lane owns pairs of rows and of columns, so that one load brings two `Complex32`.
                let pair = |stage: Stage<_>, line| *(stage.at(line, k) as *const [Complex<T>; 2]);
                for i in 0..ROWS / 16 {
                    [factors.left[2 * i], factors.left[2 * i + 1]] =
                        pair(a, self.first_row + 2 * down + 16 * i);
                }
                for j in 0..COLS / 8 {
                    [factors.right[2 * j], factors.right[2 * j + 1]] =
                        pair(b, self.first_col + 2 * across + 8 * j);
                }
            } else {
                for j in 0..COLS / 8 {
                    factors.right[j] = *b.at(self.first_col + down + 8 * j, k + across);
                }
                for i in 0..ROWS / 8 {
                    factors.left[i] = *a.at(self.first_row + down + 8 * i, k + across);
                }
            }
            factors
        }

        /// Adds their products, taking A's entries conjugated if asked.
        ///
        /// # Safety
        /// All lanes call it together.
        pub unsafe fn add(
            &mut self,
            Factors { left, right }: Factors<T, ROWS, COLS>,
            conjugate: bool,
        ) {
            for i in 0..ROWS / 8 {
                if ENGINE == Engine::Fma {
                    for j in 0..COLS / 4 {
                        self.own[i][j] += left[i].conj_if(conjugate) * right[j];
                    }
                } else {
                    for j in 0..COLS / 8 {
                        self.fragments[i][j].add(
                            left[i].cast::<f64>(),
                            right[j].cast::<f64>(),
                            conjugate,
                        );
                    }
                }
            }
        }

        /// Calls `put(row, col, sum)` for this lane's sums in one slab, counting from its corner.
        /// `conjugate` is what `add` was given.
        pub fn slab(&self, slab: usize, conjugate: bool, put: impl Fn(usize, usize, Complex<T>)) {
            let (down, across) = seat();
            // Registers cannot be indexed at run time, so each slab has a branch of its own.
            for j in 0..COLS / SLAB {
                if j == slab {
                    for i in 0..ROWS / 8 {
                        let (row, pair) = match ENGINE {
                            Engine::Fma => (
                                16 * (i / 2) + 2 * down + i % 2,
                                [self.own[i][2 * j], self.own[i][2 * j + 1]],
                            ),
                            Engine::Mma | Engine::HopperMma => (
                                8 * i + down,
                                self.fragments[i][j]
                                    .get(conjugate)
                                    .map(|sum| sum.cast::<T>()),
                            ),
                        };
                        put(row, 2 * across, pair[0]);
                        put(row, 2 * across + 1, pair[1]);
                    }
                }
            }
        }
    }
}
