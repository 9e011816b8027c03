use crate::dsl::divisor;

/// How the threads of a block divide many sums among them.
#[crate::gpu_module(uses(divisor))]
pub mod teams {
    use crate::dsl::divisor::Divisor;

    /// The fraction bits of a reciprocal: enough for exact quotients of a thread's number.
    const FRACTION: u32 = 20;

    /// A block as teams of `width` × `sharers` threads, each with `width` consecutive places.
    ///
    /// Neighbouring threads take neighbouring places until the width is full, and then the next
    /// term. So loads coalesce with a width of 1 where terms are contiguous, and with a larger one
    /// where rows are.
    #[derive(Clone, Copy, Debug)]
    pub struct Teams {
        width: u32,
        sharers: u32,
        count: u32,
        width_reciprocal: u32,
        sharers_reciprocal: u32,
    }

    /// Some consecutive places of a batch of vectors, counted through all batches.
    ///
    /// Each vector is cut into one or more bands, and a place is the same row of each band.
    #[derive(Clone, Copy, Debug)]
    pub struct Panel {
        /// The first of them.
        pub start: usize,
        /// How many there are.
        pub len: usize,
        /// The rows of a band.
        pub band: Divisor,
    }

    /// Which sums a thread works on.
    #[device_only]
    pub struct Place {
        /// Its position in the panel.
        pub index: usize,
        /// Its row in the first band.
        pub row: usize,
        pub batch: usize,
    }

    impl Panel {
        /// The row of `place` in a band. In the last band it may be beyond the vector.
        pub fn row(self, place: Place, band: usize) -> usize {
            band * self.band.get() + place.row
        }
    }

    impl Teams {
        /// As many teams as a block of `threads` holds, which must be at least one.
        pub const fn new(width: usize, sharers: usize, threads: usize) -> Self {
            let (width, sharers) = (width as u32, sharers as u32);
            Self {
                width,
                sharers,
                count: threads as u32 / (width * sharers),
                width_reciprocal: (1u32 << FRACTION).div_ceil(width),
                sharers_reciprocal: (1u32 << FRACTION).div_ceil(sharers),
            }
        }

        /// The places that a block takes at a time.
        pub const fn places(self) -> usize {
            (self.width * self.count) as usize
        }

        /// The threads that share each sum.
        pub const fn sharers(self) -> usize {
            self.sharers as usize
        }

        /// For each place of `panel`, adds up each sharer's `share` of its `N` sums in a fixed
        /// order, and calls `finish` with the totals in one thread.
        ///
        /// # Safety
        /// The teams were made for this block of `THREADS`, all of which call this together.
        pub unsafe fn for_each_place<S, const N: usize, const THREADS: usize>(
            self,
            panel: Panel,
            share: impl Fn(Place, usize) -> [S; N],
            finish: impl Fn(Place, [S; N]),
        ) {
            let thread = thread::x() as u32;
            let line = thread * self.width_reciprocal >> FRACTION;
            let team = line * self.sharers_reciprocal >> FRACTION;
            let sharer = line - team * self.sharers;
            let own = (team * self.width + (thread - line * self.width)) as usize;

            let (mut first, step) = (block::x() * self.places(), grid::size()[0] * self.places());
            while first < panel.len {
                let index = first + own;
                let (batch, row) = panel.band.divide(panel.start + index);
                let place = Place { index, row, batch };
                let has_place = team < self.count && index < panel.len;
                let mut sums: [S; N];
                if has_place {
                    sums = share(place, sharer as usize);
                }
                sums = self.add_up::<S, N, THREADS>(sums, sharer, team < self.count);
                if has_place && sharer == 0 {
                    finish(place, sums);
                }
                first += step;
            }
        }

        /// Folds the later half of the sharers onto the earlier, until the first has the totals.
        #[unchecked]
        unsafe fn add_up<S, const N: usize, const THREADS: usize>(
            self,
            mut sums: [S; N],
            sharer: u32,
            in_team: bool,
        ) -> [S; N] {
            let handed: &mut [[S; N]; THREADS] = shared::alloc();
            // Only then do the last folds stay inside warps.
            let is_aligned = (self.width * self.sharers).is_power_of_two();
            let mut left = self.sharers;
            while left > 1 && !(is_aligned && left * self.width <= warp::SIZE as u32) {
                let half = (left + 1) / 2;
                if half <= sharer && sharer < left {
                    handed[thread::x()] = sums;
                }
                block::sync();
                if in_team && sharer + half < left {
                    let partner = handed[thread::x() + (half * self.width) as usize];
                    sums = array::from_fn(|i| sums[i] + partner[i]);
                }
                left = half;
            }
            if left < self.sharers {
                // The block's next sums pass through the same memory.
                block::sync();
            }
            while left > 1 {
                left /= 2;
                sums = sums.map(|sum| sum + warp::shuffle_down(sum, (left * self.width) as usize));
            }
            sums
        }
    }
}
