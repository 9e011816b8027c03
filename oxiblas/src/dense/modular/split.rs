//! Turning both operands into planes of residues, with each line's terms contiguous.

use super::records::{Findings, MOST_MODULI, Panel};
use super::{arithmetic, lines, records};
use crate::{Complex, MatrixRef, gpu_kernel, gpu_module};
pub(super) use share::{Divisor, OFFSET_BITS, TILE_LINES};

#[gpu_module(uses(lines, records))]
mod share {
    use super::lines::RUN;
    use super::records::SQUARE;

    /// A block takes this many lines, and a square's side of terms.
    pub const TILE_LINES: usize = 16;
    /// The threads that share a line.
    pub const RUNS: usize = SQUARE / RUN;

    /// Adding 2 to this power makes every scaled part positive.
    pub const OFFSET_BITS: u32 = 62;

    /// What reduces x + jy and x - jy modulo p, where j² = -1.
    #[derive(Clone, Copy, Debug)]
    pub struct Divisor {
        /// For x and for jy, what each of the eight bytes is worth, as a signed byte.
        pub worths: [[u32; 2]; 2],
        /// For x and for jy, what takes the offset out again. The first keeps both sums positive.
        pub starts: [u32; 2],
    }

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
        let entries = band.reader(line, true).run(start + run, RUNS);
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

    /// A word whose lowest byte is `value` modulo `p`, from `-p / 2` to `p / 2`. `value < 2^22`.
    ///
    /// Read as floats, such words are subnormal, so each FMA rounds to an integer at no cost. The
    /// quotient is lowered by 256 to keep the remainder positive without changing its lowest byte.
    pub fn reduce(value: u32, p: u32) -> u32 {
        let (value, p) = (f32::from_bits(value), p as f32);
        let quotient = value.mul_add(1.0 / p, -f32::from_bits(256));
        quotient.mul_add(-p, value).to_bits()
    }
}

/// Scales and rounds each entry to x + iy, and writes x + jy and x - jy for each modulus in use.
///
/// # Safety
/// The rows of `a` and `b` are the lines of `findings`, which are complete. The grid covers the
/// panel's terms along x, its lines along y and its batches along z.
/// `planes` has room for the largest choice.
#[gpu_kernel(T = [f32, f64], threads = TILE_LINES * RUNS, min_blocks = 3, uses(arithmetic, lines, records, share))]
#[unchecked]
pub unsafe fn modular_split<T: Real>(
    [a, b]: [MatrixRef<Complex<T>>; 2],
    findings: Findings<'_>,
    panel: Panel,
    divisors: [Divisor; MOST_MODULI],
    planes: &mut [i8],
) {
    let count = findings.verdict[0].moduli;
    if count == 0 {
        return;
    }
    let (line, run, start) = (thread::x() / RUNS, thread::x() % RUNS, block::x() * SQUARE);
    let band = Band::at(a, b, findings.frame, panel, block::y() * TILE_LINES);
    let scale = two_to(findings.exponent(band.number + line)) as T;
    let im_scale = if band.is_conjugated() { -scale } else { scale };
    let entries = read(band, panel.term + start);
    let words = |part: T| -> [u32; 2] { transmute(nearest(part) + (1 << OFFSET_BITS)) };
    let integers = entries.map(|entry| [words(entry.re * scale), words(entry.im * im_scale)]);

    let mut to = planes
        .as_mut_ptr()
        .add(band.place + line * panel.terms + start + run * RUN);
    for index in 0..moduli::<T>(CHOICES - 1) {
        if index < moduli::<T>(0) || (index as u32) < count {
            let (Divisor { worths, starts }, p) = (divisors[index], MODULI[index]);
            let fold = |[low, high]: [u32; 2], part: usize| {
                dot(
                    low,
                    worths[part][0],
                    dot(high, worths[part][1], starts[part]),
                )
            };
            let parts = integers.map(|[x, y]| (fold(x, 0), fold(y, 1)));
            store_bytes(to, parts.map(|(x, jy)| reduce(x + jy, p)));
            to = to.add(panel.operand_bytes());
            store_bytes(to, parts.map(|(x, jy)| reduce(x - jy, p)));
            to = to.add(panel.operand_bytes());
        }
    }
}
