//! The kernel that scans dense views.

use super::Region;
use super::tally;
use super::tally::Landmarks;
use crate::vector::walk;
use crate::vector::walk::Walk;
use crate::{MatrixRef, gpu_kernel, gpu_module};

/// The kernel's side of the host's `Region`.
#[gpu_module(device_only)]
pub mod region {
    pub struct Region {
        is_triangle: bool,
        uplo: Uplo,
        has_real_diagonal: bool,
        /// Empty if every entry is marked.
        marks: &[u8],
        spans: [usize; 3],
        steps: [usize; 3],
    }

    impl Region {
        /// Those kinds of the real and imaginary part of an entry that count.
        ///
        /// # Safety
        /// The marks, if any, cover the entry.
        #[unchecked]
        pub unsafe fn kinds(self, at: [usize; 3], [re, im]: [u32; 2]) -> u32 {
            let [row, col, _] = at;
            let mut counts = !self.is_triangle || self.uplo.contains(row, col);
            if !self.marks.is_empty() {
                let mut mark = 0;
                for axis in 0..3 {
                    mark += at[axis] / self.spans[axis] * self.steps[axis];
                }
                counts &= self.marks[mark] != 0;
            }
            let im = if self.has_real_diagonal && row == col {
                0
            } else {
                im
            };
            if counts { re | im } else { 0 }
        }
    }
}

/// Tallies the entries of `x`, each of `PARTS` numbers with the bits `P`. `imaginary` is the second
/// plane of a planar matrix, or has no batches.
#[gpu_kernel(P = [u16, u32, u64], PARTS = [1, 2], threads = THREADS, min_blocks = RESIDENT, uses(region, tally, walk))]
pub unsafe fn scan<P, const PARTS: usize>(
    x: MatrixRef<[P; PARTS]>,
    imaginary: MatrixRef<[P; PARTS]>,
    landmarks: Landmarks,
    region: Region,
    walk: Walk,
    record: &mut [u64],
) {
    const TURNS: usize = turns::<[P; PARTS]>();
    let mut tally: Tally;
    walk.for_each_lane(|lane| {
        if !lane.has_line {
            return;
        }
        walk.for_each_trip::<TURNS>(lane, |trip| {
            let first = trip.load::<_, TURNS>(lane.line_of(x));
            let mut second: [[P; PARTS]; TURNS];
            if PARTS == 2 {
                second = first;
            } else if imaginary.batches() > 0 {
                second = trip.load(lane.line_of(imaginary));
            }
            // A hexadecimal digit for each turn. Most trips find nothing, and never ask the region.
            let mut kinds = [0u32; 2];
            for turn in 0..TURNS {
                kinds[0] |= landmarks.kinds(first[turn][0] as u64) << (4 * turn);
                kinds[1] |= landmarks.kinds(second[turn][PARTS - 1] as u64) << (4 * turn);
            }
            let mut turn = 0;
            while kinds[0] | kinds[1] != 0 {
                let at = [trip.row(turn), lane.col, lane.batch];
                let counted = region.kinds(at, kinds.map(|digits| digits & 0xf));
                tally.add(counted, at, [walk.rows, walk.cols]);
                (kinds, turn) = (kinds.map(|digits| digits >> 4), turn + 1);
            }
        });
    });
    tally.publish(record);
}
