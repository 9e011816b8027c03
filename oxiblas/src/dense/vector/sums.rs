use super::walk;

/// Sums along the lines of a walk, in an order that depends only on the walk.
#[crate::gpu_module(device_only, uses(walk))]
pub mod sums {
    /// The `N` sums of each line go to `finish`, in one thread, with the line's number.
    ///
    /// `of_line` gives the share of a lane that has a line. `counters` are 0, and are left 0.
    ///
    /// # Safety
    /// If the walk has several pieces, there is a counter for each tile, and a partial result for
    /// each line of each piece.
    #[unchecked]
    pub unsafe fn sum_lines<T: Real, const N: usize>(
        walk: Walk,
        partials: &mut [[T; N]],
        counters: &mut [u32],
        of_line: impl Fn(Lane) -> [T; N],
        finish: impl Fn(usize, [T; N]),
    ) {
        let exchange: &mut [[T; N]; THREADS] = shared::alloc();
        walk.for_each_lane(|lane| {
            let leads = lane.has_line && lane.down == 0;
            let mut sums = gather(walk, lane, exchange, || of_line(lane));
            let mut is_complete = true;
            if walk.pieces > 1 {
                let width = walk.width as usize;
                let first = lane.tile * walk.pieces * width + lane.slot as usize;
                if leads {
                    partials[first + lane.piece * width] = sums;
                }
                is_complete = arrives_last(&mut counters[lane.tile], walk.pieces);
                if is_complete {
                    let pieces = Line {
                        start: partials.as_ptr().add(first),
                        stride: width as isize,
                    };
                    sums = gather(walk, lane, exchange, || add_pieces(walk, lane, pieces));
                }
            }
            if is_complete && leads {
                finish(lane.line, sums);
            }
        });
    }

    /// The total of what `of_trip` gives for a lane's trips. The rounding errors of adding them are
    /// added too, so the error does not grow with their number.
    ///
    /// # Safety
    /// As for `Walk::for_each_trip`.
    pub unsafe fn sum_trips<T: Real, const N: usize, const TURNS: usize>(
        walk: Walk,
        lane: Lane,
        of_trip: impl Fn(Trip) -> [T; N],
    ) -> [T; N] {
        let (mut sums, mut errors) = ([T::ZERO; N], [T::ZERO; N]);
        walk.for_each_trip::<TURNS>(lane, |trip| {
            let terms = of_trip(trip);
            for i in 0..N {
                let sum = sums[i] + terms[i];
                let taken = sum - sums[i];
                errors[i] += (sums[i] - (sum - taken)) + (terms[i] - taken);
                sums[i] = sum;
            }
        });
        // The error of an infinite sum is NaN.
        array::from_fn(|i| {
            sums[i]
                + if errors[i].is_finite() {
                    errors[i]
                } else {
                    0.0
                }
        })
    }

    fn plus<T, const N: usize>(a: [T; N], b: [T; N]) -> [T; N] {
        array::from_fn(|i| a[i] + b[i])
    }

    /// The total of `share` over the threads of a line, in the first of them.
    #[unchecked]
    unsafe fn gather<T: Real, const N: usize>(
        walk: Walk,
        lane: Lane,
        exchange: &mut [[T; N]; THREADS],
        share: impl Fn() -> [T; N],
    ) -> [T; N] {
        let mut sums = if lane.has_line { share() } else { [T::ZERO; N] };
        let mut left = walk.height;
        while left > 1 {
            let kept = (left + 1) / 2;
            // A thread writes once, as it drops out, so no round overwrites what another reads.
            if kept <= lane.down && lane.down < left {
                exchange[thread::x()] = sums;
            }
            block::sync();
            if lane.has_line && lane.down + kept < left {
                sums = plus(sums, exchange[thread::x() + (kept * walk.width) as usize]);
            }
            left = kept;
        }
        block::sync();
        sums
    }

    /// Counts this block in, and tells whether it is the last of `blocks` and sees what all wrote.
    /// Its threads' own writes are ordered by a barrier first.
    fn arrives_last(counter: &mut u32, blocks: usize) -> bool {
        block::sync();
        let is_last = thread::x() == 0 && atomic::add(counter, 1) as usize == blocks - 1;
        if is_last {
            *counter = 0;
        }
        block::any(is_last)
    }

    /// A lane's share of the partial results of its line.
    unsafe fn add_pieces<T: Real, const N: usize>(
        walk: Walk,
        lane: Lane,
        pieces: Line<[T; N]>,
    ) -> [T; N] {
        let walk = Walk {
            rows: walk.pieces,
            pieces: 1,
            ..walk
        };
        const TURNS: usize = if size_of::<[T; N]>() > 16 { 4 } else { 8 };
        sum_trips::<T, N, TURNS>(walk, Lane { piece: 0, ..lane }, |trip| {
            let mut sums = trip.load::<_, TURNS>(pieces);
            for distance in [4, 2, 1] {
                for turn in 0..distance.min(TURNS - distance) {
                    sums[turn] = plus(sums[turn], sums[turn + distance]);
                }
            }
            sums[0]
        })
    }
}
