use crate::dsl::divisor;

/// How the threads of a block divide many sums among them.
#[crate::gpu_module(uses(divisor))]
pub mod teams {
    use crate::dsl::divisor::Divisor;

    /// The threads of a block.
    pub const THREADS: usize = 256;

    /// The fraction bits of a reciprocal: enough for exact quotients of numbers up to `THREADS`.
    const FRACTION: u32 = 20;

    /// A block as teams of `width` × `sharers` threads, each with `width` consecutive sums.
    ///
    /// Neighbouring threads take neighbouring sums until the width is full, and then the next term.
    /// So loads coalesce with a width of 1 where terms are contiguous, and a larger one where sums are.
    #[derive(Clone, Copy, Debug)]
    pub struct Teams {
        width: u32,
        sharers: u32,
        count: u32,
        width_reciprocal: u32,
        sharers_reciprocal: u32,
    }

    /// Some consecutive entries of a batch of vectors, counted through all batches.
    #[derive(Clone, Copy, Debug)]
    pub struct Panel {
        /// The first of them.
        pub start: usize,
        /// How many there are.
        pub len: usize,
        /// The entries of one vector.
        pub rows: Divisor,
    }

    /// Which sum a thread works on.
    #[device_only]
    pub struct Place {
        /// Its position in the panel.
        pub index: usize,
        pub row: usize,
        pub batch: usize,
    }

    impl Teams {
        /// As many teams as a block holds. `width · sharers` is between 1 and `THREADS`.
        pub const fn new(width: u32, sharers: u32) -> Self {
            Self {
                width,
                sharers,
                count: THREADS as u32 / (width * sharers),
                width_reciprocal: (1u32 << FRACTION).div_ceil(width),
                sharers_reciprocal: (1u32 << FRACTION).div_ceil(sharers),
            }
        }

        /// The sums that a block takes at a time.
        pub const fn sums(self) -> usize {
            (self.width * self.count) as usize
        }

        /// The threads that share each sum.
        pub const fn sharers(self) -> usize {
            self.sharers as usize
        }

        /// For each entry of `panel`, adds up the `share` of each sharer in a fixed order, and
        /// calls `finish` with the total in one thread.
        ///
        /// # Safety
        /// All threads of the block call this together.
        #[unchecked]
        pub unsafe fn for_each_sum<S>(
            self,
            panel: Panel,
            share: impl Fn(Place, usize) -> S,
            finish: impl Fn(Place, S),
        ) {
            let thread = thread::x() as u32;
            let line = thread * self.width_reciprocal >> FRACTION;
            let team = line * self.sharers_reciprocal >> FRACTION;
            let sharer = line - team * self.sharers;
            let own = (team * self.width + (thread - line * self.width)) as usize;

            let (mut first, step) = (block::x() * self.sums(), grid::size()[0] * self.sums());
            while first < panel.len {
                let index = first + own;
                let (batch, row) = panel.rows.divide(panel.start + index);
                let place = Place { index, row, batch };
                let has_sum = team < self.count && index < panel.len;
                let mut sum: S;
                if has_sum {
                    sum = share(place, sharer as usize);
                }
                sum = self.add_up(sum, sharer, team < self.count);
                if has_sum && sharer == 0 {
                    finish(place, sum);
                }
                first += step;
            }
        }

        /// Folds the later half of the sharers onto the earlier, until the first has the total.
        #[unchecked]
        unsafe fn add_up<S>(self, mut sum: S, sharer: u32, in_team: bool) -> S {
            let handed: &mut [S; THREADS] = shared::alloc();
            // Only then do the last folds stay inside warps.
            let is_aligned = (self.width * self.sharers).is_power_of_two();
            let mut left = self.sharers;
            while left > 1 && !(is_aligned && left * self.width <= warp::SIZE as u32) {
                let half = (left + 1) / 2;
                if half <= sharer && sharer < left {
                    handed[thread::x()] = sum;
                }
                block::sync();
                if in_team && sharer + half < left {
                    sum += handed[thread::x() + (half * self.width) as usize];
                }
                left = half;
            }
            if left < self.sharers {
                // The block's next sums pass through the same memory.
                block::sync();
            }
            while left > 1 {
                left /= 2;
                sum += warp::shuffle_down(sum, (left * self.width) as usize);
            }
            sum
        }
    }
}
