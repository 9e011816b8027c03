//! Turning both operands into planes of residues, with each line's terms contiguous.

use super::records::{Findings, MOST_MODULI, Panel};
use super::{arithmetic, lines, records};
use crate::{Complex, MatrixRef, gpu_kernel, gpu_module};
pub(super) use share::{NARROW_MODULI, TILE_LINES, Worths};

#[gpu_module(uses(arithmetic, lines, records))]
mod share {
    use super::lines::RUN;
    use super::records::SQUARE;

    /// A block takes this many lines, and a square's side of terms.
    pub const TILE_LINES: usize = 16;
    /// The threads that share a line.
    pub const RUNS: usize = SQUARE / RUN;

    /// Up to this many moduli, a scaled part has four digits.
    pub const NARROW_MODULI: usize = 8;

    /// What each of eight digits in base 256 is worth modulo p, as signed bytes: in x, and in jy,
    /// where j² = -1.
    pub type Worths = [[u32; 2]; 2];

    /// Run `thread % RUNS` of line `thread / RUNS` of a tile, read with neighbouring lanes on
    /// neighbouring addresses.
    ///
    /// # Safety
    /// The operands have the band's batch. All threads of the block call this together.
    #[unchecked]
    pub unsafe fn read<T: Real>(band: Band<T>, start: usize) -> [Complex<T>; RUN] {
        const { assert!(RUNS == TILE_LINES) };
        let (slow, fast) = (thread::x() / RUNS, thread::x() % RUNS);
        let (line, run) = if band.is_along_terms() {
            (slow, fast)
        } else {
            (fast, slow)
        };
        let entries = band.reader(line, true).after(start + run).run(RUNS, true);
        if band.is_along_terms() {
            return entries;
        }
        let tile: &mut [[[Complex<T>; TILE_LINES + 1]; RUNS]; RUN] = shared::alloc();
        for index in 0..RUN {
            tile[index][slow][fast] = entries[index];
        }
        block::sync();
        array::from_fn(|index| tile[index][fast][slow])
    }

    /// Rounds the entries to x + iy, and writes x + jy and x - jy for the first `count` moduli.
    ///
    /// # Safety
    /// `to` is an aligned run in the first of `count` pairs, which have `Panel::pitches`.
    /// `count` is at most `MOST`, and each part has `4 * WORDS` digits.
    #[unchecked]
    pub unsafe fn write<T: Real, const WORDS: usize, const MOST: usize>(
        entries: [Complex<T>; RUN],
        worths: [Worths; MOST_MODULI],
        count: usize,
        mut to: *mut i8,
        [other, next]: [usize; 2],
    ) {
        // Digits from -128 to 127 leave no sign to deal with.
        const HALVES: u64 = 0x8080_8080_8080_8080;
        let digits = |part: T| -> [u32; 2] { transmute((nearest(part) as u64 + HALVES) ^ HALVES) };
        let integers = entries.map(|entry| [digits(entry.re), digits(entry.im)]);
        for index in 0..MOST {
            if index >= moduli::<T>(0) && index >= count {
                continue;
            }
            let p = MODULI[index];
            let plus = |digits: [u32; 2], part: usize, mut sum: u32| {
                for word in 0..WORDS {
                    sum = signed_dot(digits[word], worths[index][part][word], sum);
                }
                sum
            };
            // More than sixteen digits times their worths can take away.
            let lift = (1 << 18) / p * p;
            let sums = integers.map(|[x, y]| {
                let real = plus(x, 0, lift);
                let sum = plus(y, 1, real);
                [sum, real + real - sum]
            });
            for plane in 0..2 {
                let to = to.add(plane * other) as *mut u64;
                let bytes = low_bytes(sums.map(|pair| reduce(pair[plane], p)));
                // First out of the L2 cache, which still has operands from the survey.
                ptx!("st.global.cs.u64 {to:global}, {bytes};");
            }
            to = to.add(next);
        }
    }

    /// A word whose lowest byte is `value` modulo `p`, from `-p / 2` to `p / 2`. `value < 2^22`.
    ///
    /// Read as floats, such words are subnormal, so each FMA rounds to an integer at no cost. The
    /// quotient is lowered by 256 to keep the remainder positive without changing its lowest byte.
    fn reduce(value: u32, p: u32) -> u32 {
        let (value, p) = (f32::from_bits(value), p as f32);
        let quotient = value.mul_add(1.0 / p, -f32::from_bits(256));
        quotient.mul_add(-p, value).to_bits()
    }
}

/// Scales each entry, and writes its two residues for each modulus in use.
///
/// # Safety
/// The rows of `a` and `b` are the lines of `findings`, which are complete. The grid covers the
/// panel's terms along x, its lines along y and its batches along z.
/// `planes` has room for the largest choice.
#[gpu_kernel(T = [f32, f64], EARLY = [false, true], early_start = EARLY, threads = TILE_LINES * RUNS, min_blocks = 2 + 8 / size_of::<T>(), uses(lines, records, share))]
#[unchecked]
pub unsafe fn modular_split<T: Real, const EARLY: bool>(
    [a, b]: [MatrixRef<Complex<T>>; 2],
    findings: Findings<'_>,
    panel: Panel,
    worths: [Worths; MOST_MODULI],
    planes: &mut [i8],
) {
    let count = findings.verdict[0].moduli as usize;
    if count == 0 {
        return;
    }
    let (line, run, start) = (thread::x() / RUNS, thread::x() % RUNS, block::x() * SQUARE);
    let band = Band::at(a, b, findings.frame, panel, block::y() * TILE_LINES);
    let scale = two_to(findings.exponent(band.number + line)) as T;
    let im_scale = if band.is_conjugated() { -scale } else { scale };
    let entries =
        read(band, panel.term + start).map(|z| Complex::new(z.re * scale, z.im * im_scale));

    let to = planes
        .as_mut_ptr()
        .add(band.place + line * panel.terms + start + run * RUN);
    if moduli::<T>(0) <= NARROW_MODULI && count <= NARROW_MODULI {
        write::<T, 1, NARROW_MODULI>(entries, worths, count, to, panel.pitches());
    } else {
        write::<T, 2, { moduli::<T>(CHOICES - 1) }>(entries, worths, count, to, panel.pitches());
    }
}
