//! The first pass: the scale of each line, bounds on what rounding it will change, and its magnitudes.

use super::records::{Bounds, CHOICES, Exponents, Frame, Panel, Verdict};
use super::{arithmetic, lines, records, tally};
use crate::{Complex, MatrixRef, Scalar, gpu_kernel, gpu_module};
pub(super) use sweep::SWEEP;

#[gpu_module(uses(arithmetic, lines, records, tally))]
mod sweep {
    use super::lines::RUN;

    /// The threads that share a line.
    pub const SLOTS: usize = 32;
    /// The terms that they take at once. The planes of magnitudes are padded to a multiple of it.
    pub const SWEEP: usize = SLOTS * RUN;

    /// The typical size of a line's nonzero parts, in its unit.
    const TYPICAL_IN_UNITS: f32 = 20.0;
    /// Magnitudes are clipped at this, to fit a signed byte.
    const LARGEST: u32 = 127;

    /// The places along a line at which it is sampled.
    const PLACES: usize = 4;

    /// One slot's part of the sample of a line of `terms`.
    pub fn sample<T: Real>(reader: Reader<T>, terms: usize, slot: usize) -> [Complex<T>; PLACES] {
        // A 64-bit division would be a call, which waits for every load in flight.
        let spacing =
            terms.saturating_sub(SLOTS).min(u32::MAX as usize) as u32 / (PLACES as u32 - 1);
        array::from_fn(|place| reader.get(place * spacing as usize + slot))
    }

    /// For each line, the reciprocal of the unit of its magnitudes, or 0 if no nonzero part was seen.
    ///
    /// Any unit gives true lower bounds, so a sample does, and the line need be read only once. The
    /// typical size is the square of the mean root: one outlier would move the plain mean so far
    /// that the rest of the line rounds down to nothing.
    ///
    /// # Safety
    /// All threads of the block call this together, each with its own `line` and `slot`.
    #[unchecked]
    pub unsafe fn units<T: Real>(
        entries: [Complex<T>; PLACES],
        line: usize,
        slot: usize,
    ) -> &[T; GROUP] {
        // The sum of the roots, and their count.
        let mut sums: [T; 2] = [0.0; 2];
        for entry in entries {
            for part in [entry.re, entry.im] {
                // Halving the exponent gives the root to within 6%.
                let root = T::from_bits((part.abs().to_bits() >> 1) + (T::ONE.to_bits() >> 1));
                sums = if part == 0.0 {
                    sums
                } else {
                    [sums[0] + root, sums[1] + 1.0]
                };
            }
        }
        let partials: &mut [[[T; 2]; GROUP + 1]; SLOTS] = shared::alloc();
        let found: &mut [T; GROUP] = shared::alloc();
        partials[slot][line] = sums;
        block::sync();
        let [roots, count] = partials[warp::lane()][warp::index()].map(|sum| warp::sum(sum));
        if warp::lane() == 0 {
            let per_root = if count > 0.0 { count / roots } else { 0.0 };
            found[warp::index()] = (TYPICAL_IN_UNITS as T * per_root * per_root).min(T::MAX);
        }
        block::sync();
        found
    }

    /// Stores the magnitudes for M_re at `to`, and those for M_im a `plane` further, rounded down.
    ///
    /// Each term of an M is two products, of which one is kept: the terms take turns between the
    /// real and the imaginary part of A. Nothing cancels, so a small part keeps a bound of its own.
    /// A row's two are the same as the first of a column's, which therefore serve a folded panel.
    ///
    /// # Safety
    /// Both are aligned runs that may be written.
    pub unsafe fn store_magnitudes<T: Real>(
        to: *mut i8,
        plane: usize,
        entries: [Complex<T>; RUN],
        per_unit: T,
        (slot, is_column): (usize, bool),
    ) {
        // A line of zeros has exact entries, which must not be the least of their cells.
        let least = if per_unit == 0.0 { LARGEST } else { 0 };
        let magnitude = |part: T| (mul_down(part.abs(), per_unit) as u32).clamp(least, LARGEST);
        // The turns shift after each row of slots, so that no common pattern of zeros follows them.
        let parts: [(u32, u32); RUN] = array::from_fn(|index| {
            let (re, im) = (magnitude(entries[index].re), magnitude(entries[index].im));
            if (slot % 2 == 0) == (index % 2 == 0) {
                (re, im)
            } else {
                (im, re)
            }
        });
        *(to as *mut u64) = low_bytes(parts.map(|(own, _)| own));
        *(to.add(plane) as *mut u64) =
            low_bytes(parts.map(|(own, other)| if is_column { other } else { own }));
    }

    /// The tally of line `lane % GROUP` in each lane of the first warp.
    ///
    /// # Safety
    /// That of [`units`].
    #[unchecked]
    pub unsafe fn gather_tallies<T: Real>(own: Tally<T>, line: usize, slot: usize) -> Tally<T> {
        let tallies: &mut [[Tally<T>; GROUP + 1]; SLOTS] = shared::alloc();
        tallies[slot][line] = own;
        block::sync();
        let mut total = Tally::<T>::EMPTY;
        if warp::index() == 0 {
            #[unroll(never)]
            for turn in 0..GROUP {
                total = total.merge(
                    tallies[warp::lane() / GROUP + turn * (SLOTS / GROUP)][warp::lane() % GROUP],
                );
            }
            for mask in [GROUP, 2 * GROUP] {
                total = total.merge(warp::shuffle_xor(total, mask));
            }
        }
        total
    }
}

/// Describes a group of lines in each block, writes their two planes of magnitudes, and clears the
/// verdict's count of arrivals. If alpha is 0, no line is read and all are unfit.
///
/// # Safety
/// The rows of `a` and `b` are the lines of `frame`, and `panel` has all their terms. The grid has
/// the panel's groups along x and its batches along z. `lines` and `groups` are for the whole frame.
#[gpu_kernel(
    T = [f32, f64],
    EARLY = [false, true],
    early_start = EARLY,
    late_release,
    threads = GROUP * SLOTS,
    // Only from sm_90 on does it fit the registers of a fourth block without spilling.
    min_blocks = if size_of::<T>() == 8 { 2 } else { 3 + EARLY as usize },
    uses(lines, records, sweep, tally),
)]
#[unchecked]
pub unsafe fn modular_survey<T: Real, const EARLY: bool>(
    [a, b]: [MatrixRef<Complex<T>>; 2],
    alpha: Scalar<Complex<T>>,
    frame: Frame,
    panel: Panel,
    reaches: [f64; CHOICES],
    exponents: &mut [Exponents],
    groups: &mut [Bounds],
    verdict: &mut [Verdict],
    planes: &mut [i8],
) {
    let band = Band::at(a, b, frame, panel, block::x() * GROUP);
    // A slot has the same terms in either layout, so the sums do too.
    let (line, slot) = match band.is_along_terms() {
        true => (warp::index(), warp::lane()),
        false => (thread::x() % GROUP, thread::x() / GROUP),
    };
    let wanted = alpha.get() != Complex::ZERO;
    let mut reader = band.reader(line, wanted);

    let sample = sample(reader, a.cols(), slot);
    reader = reader.after(slot);
    // Each run is asked for a turn before it is needed.
    let mut next = reader.run(SLOTS, false);
    let units = units(sample, line, slot);
    let per_unit = units[line];
    let mut to = planes
        .as_mut_ptr()
        .add(band.place + line * panel.terms + slot * RUN);
    let mut tally = Tally::<T>::EMPTY;
    for _ in 0..(panel.terms / SWEEP) as u32 {
        let entries = next;
        reader = reader.after(SWEEP);
        next = reader.run(SLOTS, false);
        for entry in entries {
            tally.include(entry);
        }
        store_magnitudes(
            to,
            panel.pitches()[0],
            entries,
            per_unit,
            (slot, band.are_columns | panel.folded),
        );
        to = to.add(SWEEP);
    }

    let tally = gather_tallies(tally, line, slot);
    if warp::index() == 0 {
        let (line, per_unit) = (warp::lane() % GROUP, units[warp::lane() % GROUP] as f64);
        let (scales, bounds) = if wanted {
            tally.describe(reaches, per_unit, a.cols())
        } else {
            blank(false)
        };
        let bounds = widest(bounds, GROUP);
        if warp::lane() < GROUP {
            exponents[band.number + line] = scales;
        }
        if warp::lane() == 0 {
            groups[band.number / GROUP] = bounds;
            if block::index() == 0 {
                verdict[0].arrivals = 0;
            }
        }
    }
}
