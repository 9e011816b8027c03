use super::teams_file::teams;
use crate::dsl::epilogue;

/// The loops of a matrix-vector product, round any epilogue.
#[crate::gpu_module(device_only, uses(epilogue, teams))]
pub mod product {
    /// The partial sums that a thread loads at a time.
    const JOIN_DEPTH: usize = 4;

    /// Sets each entry of the `panel` of `y` to `epilogue` of that entry of A·x, over `terms` columns.
    ///
    /// A grid with several blocks along y splits each sum into as many parts. These go to
    /// `partials`, one panel after another, for [`join`].
    ///
    /// # Safety
    /// The shapes and batches agree, the panel is within `y`, and `terms` is at most the columns.
    /// `partials` has room for any parts. All threads of the block call this together.
    #[unchecked]
    pub unsafe fn run<T: Real, O, const DEPTH: usize>(
        (a, x, terms): (MatrixRef<Complex<T>>, VectorRef<Complex<T>>, usize),
        y: VectorMut<O>,
        (teams, panel): (Teams, Panel),
        partials: &mut [Complex<T>],
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        let (part, parts, sharers) = (block::y(), grid::size()[1], teams.sharers());
        // conj(A)·x is the conjugate of A·conj(x), so only x is ever conjugated in the loop.
        let opposite = a.is_conjugated() != x.is_conjugated();
        let share = |place: Place, sharer: usize| {
            // The parts take turns, so that the whole grid moves through memory as one front.
            let first = part * sharers * DEPTH + sharer;
            let row = a
                .batch_ptr(place.batch)
                .offset(place.row as isize * a.row_stride());
            let mut a = Walk::new(row, a.col_stride(), first, sharers);
            let mut x = Walk::new(x.batch_ptr(place.batch), x.increment(), first, sharers);
            let mut left = terms as isize - first as isize;
            let mut sum = Complex::<T>::ZERO;
            while left > 0 {
                let entries = a.take::<DEPTH>(left, sharers, parts);
                let factors = x.take::<DEPTH>(left, sharers, parts);
                for i in 0..DEPTH {
                    sum += entries[i] * factors[i].conj_if(opposite);
                }
                left -= (sharers * DEPTH * parts) as isize;
            }
            sum
        };
        teams.for_each_sum(panel, share, |place, Complex { re, im }| {
            // Subtraction, unlike negation, leaves a zero positive.
            let sum = Complex::new(re, if a.is_conjugated() { 0.0 - im } else { im });
            if parts == 1 {
                finish(y, place, sum, epilogue);
            } else {
                partials[part * panel.len + place.index] = sum;
            }
        });
    }

    /// Adds up the `parts` that [`run`] left of each entry, and finishes it.
    ///
    /// # Safety
    /// `y`, the panel and `partials` are those of `run`. All threads of the block call this together.
    pub unsafe fn join<T: Real, O>(
        (partials, parts): (&[Complex<T>], usize),
        y: VectorMut<O>,
        (teams, panel): (Teams, Panel),
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        let sharers = teams.sharers();
        let share = |place: Place, sharer: usize| {
            let first = partials.as_ptr().add(place.index);
            let mut walk = Walk::new(first, panel.len as isize, sharer, sharers);
            let mut left = parts as isize - sharer as isize;
            let mut sum = Complex::<T>::ZERO;
            while left > 0 {
                for partial in walk.take::<JOIN_DEPTH>(left, sharers, 1) {
                    sum += partial;
                }
                left -= (sharers * JOIN_DEPTH) as isize;
            }
            sum
        };
        teams.for_each_sum(panel, share, |place, sum| finish(y, place, sum, epilogue));
    }

    unsafe fn finish<P, O>(
        y: VectorMut<O>,
        Place { row, batch, .. }: Place,
        sum: P,
        epilogue: impl Fn(Entry<P, O>) -> O,
    ) {
        let output = y.batch_ptr(batch).offset(row as isize * y.increment()) as *mut O;
        *output = epilogue(Entry::new(sum, [row, 0, batch], &*output));
    }

    /// A thread's way through the terms of its sum, in one operand.
    struct Walk<P> {
        next: *const P,
        step: isize,
    }

    impl<P> Walk<P> {
        /// From term `first` on, in steps of `sharers` terms, each `stride` elements long.
        unsafe fn new(start: *const P, stride: isize, first: usize, sharers: usize) -> Self {
            Self {
                next: start.offset(first as isize * stride),
                step: sharers as isize * stride,
            }
        }

        /// The next `N` entries, with zeros beyond the `left` terms of the sum. It then passes
        /// over those of the other `parts`.
        unsafe fn take<const N: usize>(
            &mut self,
            left: isize,
            sharers: usize,
            parts: usize,
        ) -> [P; N] {
            let near = left.min((THREADS * N) as isize) as u32;
            let (mut entries, mut entry): ([P; N], _) = ([P::ZERO; N], self.next);
            for i in 0..N {
                if i == 0 || near > (i * sharers) as u32 {
                    entries[i] = *entry;
                }
                entry = entry.offset(self.step);
            }
            self.next = self.next.offset((N * parts) as isize * self.step);
            entries
        }
    }
}
