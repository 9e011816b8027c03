//! Deciding which squares are certified, and with how many moduli.

use super::{arithmetic, records, tally};
use crate::{gpu_kernel, gpu_module};
pub(super) use judgement::{Costs, SQUARES_IN_BLOCK};
use records::{Basis, Bounds, CHOICES, Frame, Verdict};

#[gpu_module(uses(arithmetic, records, tally))]
mod judgement {
    /// A warp takes one square.
    pub const SQUARES_IN_BLOCK: usize = 8;

    /// Set in the first sufficient choice of a square that only mirrors one of a triangle.
    pub const MIRRORED: u8 = 0x80;

    /// The times that the choice of a count weighs, in any one unit.
    #[derive(Clone, Copy, Debug)]
    pub struct Costs {
        /// Of splitting, for one modulus.
        pub split: f32,
        /// Of a certified square, for one modulus.
        pub square: f32,
        /// Of a wave of the native kernel.
        pub wave: f32,
        /// The squares in such a wave.
        pub wave_squares: f32,
    }

    impl Costs {
        /// Of the rest of a call.
        pub fn of(self, moduli: u32, certified: u32, refused: u32) -> f32 {
            let waves = (refused as f32 / self.wave_squares).ceil();
            moduli as f32 * (self.split + certified as f32 * self.square) + waves * self.wave
        }
    }

    /// Lower bounds of M_re and M_im throughout a square, in the units of its lines.
    ///
    /// # Safety
    /// `cells` has both planes of minima for each of `squares`, once for each slab of terms. The
    /// whole warp calls this.
    #[unchecked]
    pub unsafe fn least_scales(cells: &[i32], square: usize, squares: usize) -> [f32; 2] {
        const { assert!(2 * CELLS == warp::SIZE) };
        let mut least = 0i64;
        for index in (square * warp::SIZE + warp::lane()..cells.len()).step_by(squares * warp::SIZE)
        {
            least += cells[index] as i64;
        }
        let mut least = convert_down(least);
        for mask in [1, 2, 4, 8] {
            least = least.min(warp::shuffle_xor(least, mask));
        }
        [warp::shuffle(least, 0), warp::shuffle(least, CELLS)]
    }

    /// The first choice that keeps the error in each part within `allowed`, or else `CHOICES`.
    pub fn first_enough(a: Bounds, b: Bounds, allowed: [f32; 2]) -> u8 {
        let mut first = CHOICES;
        for choice in (0..CHOICES).rev() {
            let plus_product = |p: usize, q: usize, sum: f32| {
                let sum = mul_add_up(a.lengths[p], b.steps[choice][q], sum);
                mul_add_up(a.steps[choice][p], b.lengths[q], sum)
            };
            let re = plus_product(0, 0, plus_product(1, 1, 0.0));
            let im = plus_product(0, 1, plus_product(1, 0, 0.0));
            // An unfit line makes these infinite or NaN. A later choice has no larger steps.
            if re <= allowed[0] && im <= allowed[1] {
                first = choice;
            }
        }
        first as u8
    }

    /// Chooses the cheapest count, and turns each square's first sufficient choice into its mark.
    ///
    /// # Safety
    /// One whole block calls this, after all of `marks` is written.
    #[unchecked]
    pub unsafe fn decide(
        marks: &mut [u8],
        squares: u32,
        counts: [u32; CHOICES],
        costs: Costs,
        verdict: &mut Verdict,
    ) {
        let mut certified = [0u32; CHOICES];
        for square in (thread::x()..marks.len()).step_by(block::threads()) {
            let first = marks[square] as usize;
            certified = array::from_fn(|choice| certified[choice] + (first <= choice) as u32);
        }
        let certified = block::reduce(certified, |a, b| {
            array::from_fn(|choice| a[choice] + b[choice])
        });

        let (mut best, mut moduli, mut refused) = (0u32, 0, squares);
        let mut least = costs.of(0, 0, squares);
        for choice in 0..CHOICES {
            let (count, rest) = (counts[choice], squares - certified[choice]);
            let cost = costs.of(count, certified[choice], rest);
            if cost < least {
                (least, best, moduli, refused) = (cost, choice as u32, count, rest);
            }
        }

        for square in (thread::x()..marks.len()).step_by(block::threads()) {
            marks[square] = (moduli == 0 || (marks[square] & !MIRRORED) as u32 > best) as u8;
        }
        if thread::x() == 0 {
            (verdict.moduli, verdict.choice) = (moduli, best);
            (verdict.squares, verdict.refused) = (squares as u64, refused as u64);
        }
    }

    /// Puts the tables where later passes can index them, a warp for each.
    ///
    /// # Safety
    /// Only one block calls this.
    #[unchecked]
    pub unsafe fn publish(bases: [Basis; CHOICES], verdict: &mut Verdict) {
        for choice in 0..CHOICES {
            if thread::x() == choice * warp::SIZE {
                verdict.bases[choice] = bases[choice];
            }
        }
        if warp::index() == CHOICES && warp::lane() < MOST_MODULI {
            let p = select(MODULI, warp::lane() as u32);
            // Newton's method doubles the 5 bits that are right at first.
            let mut inverse = (3 * p) ^ 2;
            for _ in 0..3 {
                inverse *= 2 - p * inverse;
            }
            verdict.factors[warp::lane()] = [inverse, 0x1_0000 / p];
        }
    }
}

/// Marks the squares in which rounding the operands might move a part of some entry by more than
/// `tolerance` times its M, and writes the verdict.
///
/// # Safety
/// `groups` and `cells` are complete for `frame`. There is a mark for each square, and after the
/// first block a warp for each. The verdict counts no arrivals.
#[gpu_kernel(EARLY = [false, true], early_start = EARLY, late_release, threads = SQUARES_IN_BLOCK * warp::SIZE, uses(arithmetic, judgement, records, tally))]
#[unchecked]
pub unsafe fn modular_certify<const EARLY: bool>(
    frame: Frame,
    groups: &[Bounds],
    cells: &[i32],
    tolerance: f32,
    costs: Costs,
    counts: [u32; CHOICES],
    bases: [Basis; CHOICES],
    marks: &mut [u8],
    verdict: &mut [Verdict],
) {
    const GROUPS: usize = SQUARE / GROUP;
    if block::x() == 0 {
        return publish(bases, &mut verdict[0]);
    }
    let index = (block::x() - 1) * SQUARES_IN_BLOCK + warp::index();
    if index < frame.squares() {
        let (index, down, across) = (index as u32, frame.down as u32, frame.across as u32);
        let (row, col) = (
            (index % down) as usize * SQUARE,
            (index / down % across) as usize * SQUARE,
        );
        let batch = (index / down / across) as usize;
        let square = frame.square(batch, row, col);
        let is_wanted = frame.region.contains(row, col);
        let (row, col) = if is_wanted { (row, col) } else { (col, row) };

        // Half the lanes take the rows and half the columns. The bound treats both alike.
        let first = if warp::lane() < GROUPS {
            frame.row(batch, row)
        } else {
            frame.col(batch, col)
        };
        let own = groups[first / GROUP + warp::lane() % GROUPS];
        let scales = least_scales(cells, frame.square(batch, row, col), frame.squares());
        let own = widest(own, GROUPS);
        let allowed = scales.map(|scale| mul_down(scale, tolerance));
        let enough = first_enough(own, warp::shuffle_xor(own, GROUPS), allowed);
        if warp::lane() == 0 {
            marks[square] = if is_wanted { enough } else { enough | MIRRORED };
        }
    }
    block::sync();
    let is_last =
        thread::x() == 0 && atomic::add(&mut verdict[0].arrivals, 1) as usize == grid::blocks() - 2;
    if block::any(is_last) {
        decide(
            marks,
            frame.wanted_squares() as u32,
            counts,
            costs,
            &mut verdict[0],
        );
    }
}
