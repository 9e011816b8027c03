use super::panel_file::panel;
use super::sums_file::sums;
use super::tiling;
use super::tour_file::tour;

/// The pipeline of a tile: its terms pass through the stages of two panels, into sums.
#[crate::gpu_module(device_only, uses(panel, sums, tiling, tour))]
pub mod feed {
    /// How far the copies of a tile have come.
    pub struct Progress {
        shares: [Share; 2],
        /// The stages that are still to be fetched, which goes below 0.
        unfetched: isize,
        is_skewed: bool,
    }

    /// The panels of A and of Bᵀ.
    pub struct Feed<T, const ENGINE: Engine, const TILE: Tile> {
        pub a: Panel<Complex<T>, ENGINE, TILE, { Tiling::of::<Complex<T>>(ENGINE, TILE).rows }>,
        pub b: Panel<Complex<T>, ENGINE, TILE, { Tiling::of::<Complex<T>>(ENGINE, TILE).cols }>,
    }

    impl<T: Real, const ENGINE: Engine, const TILE: Tile> Feed<T, ENGINE, TILE> {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(ENGINE, TILE);
        const STAGES: u32 = Self::SIZE.stages as u32;
        /// Whether skewed tiles get a loop of their own. No other engine has been timed with one.
        const MINDS_SKEW: bool = ENGINE == Engine::HopperMma && size_of::<T>() == 8;

        /// Starts the copies of a tile into every stage but the last.
        ///
        /// # Safety
        /// The tile has these `terms`, and no thread is reading those stages.
        pub unsafe fn begin(self, stop: Stop, terms: usize) -> Progress {
            let (Self { a, b }, [first_row, first_col]) = (self, stop.lines);
            let shares = [
                a.share(first_row, stop.size[0]),
                b.share(first_col, stop.size[1]),
            ];
            // The last terms go first, since they may not fill their stage. The main loop then has
            // only whole stages to fetch.
            let whole = terms.saturating_sub(1) / Self::SIZE.depth;
            let rest = (terms - whole * Self::SIZE.depth) as u32;
            let mut progress = Progress {
                shares: [
                    a.rest(shares[0], whole, rest),
                    b.rest(shares[1], whole, rest),
                ],
                unfetched: whole as isize + 1,
                is_skewed: a.is_skewed(first_row) | b.is_skewed(first_col),
            };
            let fetch = |cached: bool| {
                self.fetch(&mut progress, 0, cached, [0, 1]);
                progress.shares = shares;
                for stage in 1..Self::STAGES - 1 {
                    self.fetch(&mut progress, stage, cached, [0, 1]);
                }
            };
            if Self::MINDS_SKEW && progress.is_skewed {
                fetch(true)
            } else {
                fetch(false)
            }
            progress
        }

        /// One of some `slices` of the next stage's copies. Past the last terms they write zeros,
        /// since a branch would keep ptxas from mixing the slices with the arithmetic.
        unsafe fn fetch(
            self,
            progress: &mut Progress,
            stage: u32,
            cached: bool,
            [slice, slices]: [usize; 2],
        ) {
            let exists = progress.unfetched > 0;
            self.a.fetch(
                &mut progress.shares[0],
                stage,
                exists,
                cached,
                [slice, slices],
            );
            self.b.fetch(
                &mut progress.shares[1],
                stage,
                exists,
                cached,
                [slice, slices],
            );
            if slice + 1 == slices {
                copy::commit();
                progress.unfetched -= 1;
            }
        }

        /// Adds all terms of a tile that has begun, taking A's entries conjugated if asked. Every
        /// stage is free afterwards.
        ///
        /// # Safety
        /// `seats` are the cursors of `sums` in the first stage. All threads call this together.
        pub unsafe fn multiply<const ROWS: usize, const COLS: usize>(
            self,
            progress: Progress,
            seats: [Cursor<Complex<T>>; 2],
            sums: &mut Sums<T, ENGINE, ROWS, COLS>,
            conjugate: bool,
        ) {
            if !Sums::<T, ENGINE, ROWS, COLS>::CONJUGATES_LAST && conjugate {
                self.main_loop(progress, seats, sums, true, false)
            } else if Self::MINDS_SKEW && progress.is_skewed {
                self.main_loop(progress, seats, sums, false, true)
            } else {
                self.main_loop(progress, seats, sums, false, false)
            }
            copy::wait::<0>();
            block::sync();
        }

        unsafe fn main_loop<const ROWS: usize, const COLS: usize>(
            self,
            mut progress: Progress,
            seats: [Cursor<Complex<T>>; 2],
            sums: &mut Sums<T, ENGINE, ROWS, COLS>,
            conjugate: bool,
            cached: bool,
        ) {
            // Tensor cores work a step behind the reads, and among the copies, so that neither they
            // nor a barrier leave them idle. FMAs have no registers for that. With two stages, the
            // copies cannot wait until the last step.
            const LAGS: bool = ENGINE != Engine::Fma;
            const STEP: usize = Sums::<T, ENGINE, ROWS, COLS>::STEP;
            const STEPS: usize = Self::SIZE.depth / STEP;
            const SLICES: usize = match (LAGS, Self::STAGES) {
                (false, _) => 1,
                (true, 2) => 2,
                (true, _) => STEPS,
            };
            let read =
                |cursors: [Cursor<Complex<T>>; 2]| Sums::<T, ENGINE, ROWS, COLS>::read(cursors);
            let first_of = |stage: u32| {
                [
                    self.a.in_stage(seats[0], stage),
                    self.b.in_stage(seats[1], stage),
                ]
            };
            // The oldest stage is then whole, and every warp is done with the one before it.
            let arrive = || {
                copy::wait::<{ Self::SIZE.stages - 2 }>();
                block::sync();
            };

            let (mut oldest, mut free) = (0, Self::STAGES - 1);
            let mut held: Factors<T, ROWS, COLS>;
            arrive();
            if LAGS {
                held = read(seats);
            }
            #[unroll(never)]
            loop {
                let mut cursors = first_of(oldest);
                #[unroll]
                for step in 0..STEPS {
                    if step < SLICES {
                        self.fetch(&mut progress, free, cached, [step, SLICES]);
                    }
                    let factors = if LAGS { held } else { read(cursors) };
                    cursors = cursors.map(|cursor| cursor.moved(0, STEP));
                    if step + 1 == STEPS {
                        free = oldest;
                        oldest = if oldest + 1 == Self::STAGES {
                            0
                        } else {
                            oldest + 1
                        };
                        cursors = first_of(oldest);
                        arrive();
                    }
                    if LAGS {
                        held = read(cursors);
                    }
                    sums.add(factors, conjugate);
                }
                if progress.unfetched == 1 - Self::STAGES as isize {
                    break;
                }
            }
        }
    }
}
