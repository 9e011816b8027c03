use super::teams_file::teams;
use super::tiling_file::tiling;
use crate::dsl::{cache, epilogue};

/// The loops of a matrix-vector product, round any epilogue.
#[crate::gpu_module(device_only, uses(cache, epilogue, teams, tiling))]
pub mod product {
    /// Sets each entry of the `panel` of `y` to `epilogue` of that entry of A·x, over `terms` columns.
    ///
    /// A grid with several blocks along y splits each sum into as many parts. These go to
    /// `partials` for [`join`], by band, then part, then place.
    ///
    /// # Safety
    /// The shapes and batches agree, and `terms` is at most the columns. The block, the teams and
    /// the panel's bands are those of the tile, and `partials` has room for any parts. All threads
    /// of the block call this together.
    #[unchecked]
    pub unsafe fn run<T: Real, O, const TILE: Tile>(
        (a, x, terms): (MatrixRef<Complex<T>>, VectorRef<Complex<T>>, usize),
        y: VectorMut<O>,
        (teams, panel): (Teams, Panel),
        partials: &mut [Complex<T>],
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        const SIZE: Tiling = Tiling::of::<Complex<T>>(TILE);
        let (part, parts) = (block::y(), grid::size()[1]);
        // conj(A)·x is the conjugate of A·conj(x), so only x is ever conjugated in the loop.
        let opposite = a.is_conjugated() != x.is_conjugated();
        let share = |place: Place, sharer: usize| {
            let mut trip =
                Trip::<{ SIZE.depth }>::first(terms, (sharer, teams.sharers()), (part, parts));
            let matrix = a.batch_ptr(place.batch);
            let mut rows: [_; SIZE.bands] = array::from_fn(|band| {
                // A row beyond the last repeats the first band's, and is never finished.
                let row = panel.row(place, band);
                let row = if band == 0 || row < a.rows() {
                    row
                } else {
                    place.row
                };
                trip.walk(matrix.offset(row as isize * a.row_stride()), a.col_stride())
            });
            let mut vector = trip.walk(x.batch_ptr(place.batch), x.increment());
            let mut sums = [Complex::<T>::ZERO; SIZE.bands];
            while trip.has_terms() {
                let entries: [_; SIZE.bands] = array::from_fn(|band| {
                    trip.take(&mut rows[band], |from| cache::load_with_line(from))
                });
                let factors = trip.take(&mut vector, |from| *from);
                for i in 0..SIZE.depth {
                    let factor = factors[i].conj_if(opposite);
                    sums = array::from_fn(|band| sums[band] + entries[band][i] * factor);
                }
                trip.advance();
            }
            sums
        };
        teams.for_each_place::<_, { SIZE.bands }, { SIZE.threads }>(panel, share, |place, sums| {
            for band in 0..SIZE.bands {
                // Subtraction, unlike negation, leaves a zero positive.
                let Complex { re, im } = sums[band];
                let sum = Complex::new(re, if a.is_conjugated() { 0.0 - im } else { im });
                if parts == 1 {
                    finish(y, [panel.row(place, band), place.batch], sum, epilogue);
                } else {
                    partials[(band * parts + part) * panel.len + place.index] = sum;
                }
            }
        });
    }

    /// Adds up the `parts` that [`run`] left of each entry, and finishes it.
    ///
    /// # Safety
    /// `y`, the panel and `partials` are those of `run`, and the grid has a block along y for each
    /// band. The block and the teams are of `JOIN_THREADS`, all of which call this together.
    pub unsafe fn join<T: Real, O>(
        (partials, parts): (&[Complex<T>], usize),
        y: VectorMut<O>,
        (teams, panel): (Teams, Panel),
        epilogue: impl Fn(Entry<Complex<T>, O>) -> O,
    ) {
        let band = block::y();
        let share = |place: Place, sharer: usize| {
            let mut trip = Trip::<JOIN_DEPTH>::first(parts, (sharer, teams.sharers()), (0, 1));
            let start = partials
                .as_ptr()
                .add(band * parts * panel.len + place.index);
            let mut walk = trip.walk(start, panel.len as isize);
            let mut sum = Complex::<T>::ZERO;
            while trip.has_terms() {
                for partial in trip.take(&mut walk, |from| *from) {
                    sum += partial;
                }
                trip.advance();
            }
            [sum]
        };
        teams.for_each_place::<_, 1, JOIN_THREADS>(panel, share, |place, [sum]| {
            finish(y, [panel.row(place, band), place.batch], sum, epilogue)
        });
    }

    unsafe fn finish<P, O>(
        y: VectorMut<O>,
        [row, batch]: [usize; 2],
        sum: P,
        epilogue: impl Fn(Entry<P, O>) -> O,
    ) {
        if row < y.len() {
            let output = y.batch_ptr(batch).offset(row as isize * y.increment()) as *mut O;
            *output = epilogue(Entry::new(sum, [row, 0, batch], &*output));
        }
    }

    /// The next `DEPTH` terms of a sum that one thread takes, `sharers` apart.
    ///
    /// The parts take turns with such trips, so that the grid moves through memory as one front.
    struct Trip<const DEPTH: usize> {
        /// The first term of the thread's first trip.
        start: usize,
        /// The terms from the first of this trip to the end of the sum.
        left: isize,
        sharers: usize,
        parts: usize,
    }

    /// Where one operand has the first term of a trip, and the elements to the next.
    struct Walk<P> {
        next: *const P,
        step: isize,
    }

    impl<const DEPTH: usize> Trip<DEPTH> {
        fn first(
            terms: usize,
            (sharer, sharers): (usize, usize),
            (part, parts): (usize, usize),
        ) -> Self {
            let start = part * sharers * DEPTH + sharer;
            Self {
                start,
                left: terms as isize - start as isize,
                sharers,
                parts,
            }
        }

        fn has_terms(self) -> bool {
            self.left > 0
        }

        fn advance(&mut self) {
            self.left -= (self.sharers * DEPTH * self.parts) as isize;
        }

        /// The thread's way through terms that lie `stride` elements apart from `terms` on.
        unsafe fn walk<P>(self, terms: *const P, stride: isize) -> Walk<P> {
            Walk {
                next: terms.offset(self.start as isize * stride),
                step: self.sharers as isize * stride,
            }
        }

        /// Loads the terms of this trip, with zeros beyond the sum, and moves `walk` to the next.
        unsafe fn take<P>(self, walk: &mut Walk<P>, load: impl Fn(*const P) -> P) -> [P; DEPTH] {
            // No trip is nearly so long, and 32 bits compare faster.
            let left = self.left.min(1 << 30) as u32;
            let (mut terms, mut term) = ([P::ZERO; DEPTH], walk.next);
            for i in 0..DEPTH {
                if i == 0 || left > (i * self.sharers) as u32 {
                    terms[i] = load(term);
                }
                term = term.offset(walk.step);
            }
            walk.next = walk.next.offset((DEPTH * self.parts) as isize * walk.step);
            terms
        }
    }
}
