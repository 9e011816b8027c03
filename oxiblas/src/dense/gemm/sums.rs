use super::panel_file::panel;
use super::tiling;

/// A warp's part of the output, in registers.
#[crate::gpu_module(device_only, uses(panel, tiling))]
pub mod sums {
    /// The rows and the columns of the output that leave the registers together.
    pub const SLAB: [usize; 2] = [16, 8];

    /// `ROWS` × `COLS` sums. The lanes stand in 8 rows of 4, as tensor cores need them.
    pub struct Sums<T, const ENGINE: Engine, const ROWS: usize, const COLS: usize> {
        /// For FMAs.
        own: [[Complex<T>; COLS / 4]; ROWS / 8],
        /// For tensor cores.
        fragments: [[Fragment<ENGINE>; COLS / 8]; ROWS / 8],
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
    /// Hopper takes both parts of A as one real matrix, just as they are loaded. Its products
    /// with the two parts of B are kept apart, so no operand has to be negated or repeated. That
    /// takes twice the registers, but FP64 instructions would hold up the tensor cores.
    pub struct Fragment<const ENGINE: Engine> {
        by_parts: [[Complex64; 2]; 2],
    }

    /// Changes two sums as the real fragment that has their real parts above their imaginary ones.
    fn update(sums: &mut [Complex64; 2], change: impl Fn([f64; 4]) -> [f64; 4]) {
        let parts = change([sums[0].re, sums[1].re, sums[0].im, sums[1].im]);
        *sums = array::from_fn(|i| Complex::new(parts[i], parts[i + 2]));
    }

    impl<const ENGINE: Engine> Fragment<ENGINE> {
        /// Adds four terms, taking `a` conjugated if asked.
        ///
        /// # Safety
        /// All 32 lanes make this call together.
        pub unsafe fn add(&mut self, a: Complex64, b: Complex64, conjugate: bool) {
            let sums = &mut self.by_parts;
            if ENGINE != Engine::HopperMma {
                sums[0] = mma::complex(a.conj_if(conjugate), b, sums[0]);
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
                // Adding -0 changes no number, but frees ptxas from keeping the parts side by side.
                return by_re.map(|z| Complex::new(z.re + -0.0, z.im + -0.0));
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
        /// Whether `add` does the same with and without conjugation, which is left to `slabs`.
        pub const CONJUGATES_LAST: bool = ENGINE == Engine::HopperMma;

        /// The terms that one instruction sums.
        pub const STEP: usize = match ENGINE {
            Engine::Fma => 1,
            Engine::Mma | Engine::HopperMma => 4,
        };

        pub fn zero() -> Self {
            let zero: Self;
            zero
        }

        /// Where this lane has its first entries, if its warp's lines start at `a` and `b`.
        ///
        /// # Safety
        /// The stages have those lines.
        pub unsafe fn cursors([a, b]: [Cursor<Complex<T>>; 2]) -> [Cursor<Complex<T>>; 2] {
            let (down, across) = seat();
            match ENGINE {
                Engine::Fma => [a.moved(2 * down, 0), b.moved(2 * across, 0)],
                _ => [a.moved(down, across), b.moved(down, across)],
            }
        }

        /// This lane's entries of the next `STEP` terms.
        ///
        /// # Safety
        /// The stages have those terms.
        pub unsafe fn read([mut a, mut b]: [Cursor<Complex<T>>; 2]) -> Factors<T, ROWS, COLS> {
            let mut factors: Factors<T, ROWS, COLS>;
            if ENGINE == Engine::Fma {
                // A lane owns pairs of rows and of columns, so that one load brings two `Complex32`.
                let pair = |cursor: Cursor<_>| *(cursor.entry as *const [Complex<T>; 2]);
                for i in 0..ROWS / 16 {
                    [factors.left[2 * i], factors.left[2 * i + 1]] = pair(a.moved(16 * i, 0));
                }
                for j in 0..COLS / 8 {
                    [factors.right[2 * j], factors.right[2 * j + 1]] = pair(b.moved(8 * j, 0));
                }
            } else {
                for j in 0..COLS / 8 {
                    (factors.right[j], b) = (*b.entry, b.moved(8, 0));
                }
                for i in 0..ROWS / 8 {
                    (factors.left[i], a) = (*a.entry, a.moved(8, 0));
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

        /// This lane's sums in each slab, down and then across: two neighbours in each of two rows.
        /// `conjugate` says whether A is.
        pub fn slabs(self, conjugate: bool) -> [[[Complex<T>; 2]; 2]; ROWS * COLS / 128] {
            array::from_fn(|slab| {
                array::from_fn(|row| {
                    let (i, j) = (2 * (slab % (ROWS / 16)) + row, slab / (ROWS / 16));
                    match ENGINE {
                        Engine::Fma => [self.own[i][2 * j], self.own[i][2 * j + 1]],
                        _ => (self.fragments[i][j].get(conjugate)).map(|sum| sum.cast::<T>()),
                    }
                })
            })
        }

        /// The row and the column in its slab of this lane's sum `[i][j]`.
        pub fn place(i: usize, j: usize) -> (usize, usize) {
            let (down, across) = seat();
            let row = if ENGINE == Engine::Fma {
                2 * down + i
            } else {
                down + 8 * i
            };
            (row, 2 * across + j)
        }
    }
}
