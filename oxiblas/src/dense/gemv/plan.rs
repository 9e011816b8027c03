//! Choosing a kernel and its launch: a pure function of the precision, the shape and the card.

use super::teams_file::teams::{THREADS, Teams};
use crate::{Card, Complex, Grid, Layout, Real};

/// How a product is spread over the card. It fixes the order of each sum, and so the bits.
///
/// Every plan computes every product. A number out of its range counts as the nearest within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The consecutive rows that neighbouring threads take: 1 to 256.
    pub width: usize,
    /// The threads of a block that share the sum of a row: 1 to 256 / `width`.
    pub sharers: usize,
    /// The blocks that share it. More than one need workspace and a second launch.
    pub parts: usize,
    /// The terms that a thread loads at a time: 2, 4 or 8.
    pub depth: usize,
}

impl Plan {
    /// The fastest for an A of `[rows, cols, batches]` whose view has this layout.
    pub fn best<T: Real>([rows, cols, batches]: [usize; 3], layout: Layout, card: &Card) -> Self {
        let depth = (64 / size_of::<Complex<T>>()).min(cols.next_power_of_two().max(2));
        let threads = card.multiprocessors as usize * 4 * THREADS;
        let sums = rows.saturating_mul(batches).max(1);
        let most = cols.div_ceil(depth).max(1);
        let wanted = (threads / sums).clamp(1, most);
        let (width, sharers) = match layout {
            Layout::ColMajor => (rows.clamp(1, 32), wanted),
            Layout::RowMajor => (1, wanted.max(most.min(32)).next_power_of_two()),
        };
        let sharers = sharers.min(THREADS / width);
        let parts = if most > 4 * sharers {
            wanted / sharers
        } else {
            1
        };
        Self {
            width,
            sharers,
            parts,
            depth,
        }
        .within_range(cols)
    }

    /// The nearest plan that the kernels take, with no more parts than `terms`.
    pub(super) fn within_range(self, terms: usize) -> Self {
        let width = self.width.clamp(1, THREADS);
        Self {
            width,
            sharers: self.sharers.clamp(1, THREADS / width),
            parts: self.parts.min(terms).clamp(1, Grid::LIMIT[1] as usize),
            depth: self.depth.clamp(2, 8).next_power_of_two(),
        }
    }

    pub(super) fn teams(self) -> Teams {
        Teams::new(self.width as u32, self.sharers as u32)
    }

    /// The teams that add up the parts. There are few, so each thread loads its own at once.
    pub(super) fn joining_teams(self) -> Teams {
        let sharers = self.parts.div_ceil(4).next_power_of_two().min(THREADS);
        Teams::new((THREADS / sharers) as u32, sharers as u32)
    }
}
