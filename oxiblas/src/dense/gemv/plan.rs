//! Choosing a kernel and its launch: a pure function of the precision, the shape and the card.

use super::Tile;
use super::teams_file::teams::Teams;
use super::tiling_file::tiling::{JOIN_DEPTH, JOIN_THREADS, Tiling};
use crate::{Card, Complex, Grid, Layout, Real};

/// With this many times the blocks that a card holds, the idle time after the last ones is small.
const WAVES: usize = 8;
/// A sum of no more trips than this takes less time than a second launch.
const FEW_TRIPS: usize = 8;
/// Memory is fetched in pieces of this many bytes.
const FETCH_BYTES: usize = 64;

/// How a product is spread over the card. It fixes the order of each sum, and so the bits.
///
/// Every plan computes every product. A count that is out of its range, such as a `width` times
/// `sharers` above the threads of the tile's block, is brought within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The kernel.
    pub tile: Tile,
    /// The consecutive rows that neighbouring threads take.
    pub width: usize,
    /// The threads of a block that share the sum of a row.
    pub sharers: usize,
    /// The blocks that share it. More than one need workspace and a second launch.
    pub parts: usize,
}

impl Tile {
    /// Every tile.
    pub const ALL: [Self; 4] = [Self::Short, Self::Paired, Self::Long, Self::Deep];

    pub(super) fn sizes<T: Real>(self) -> Tiling {
        Tiling::of::<Complex<T>>(self)
    }
}

impl Plan {
    /// The fastest for an A of `[rows, cols, batches]` whose view has this layout.
    pub fn best<T: Real>(size: [usize; 3], layout: Layout, card: &Card) -> Self {
        let [rows, terms, batches] = size.map(|len| len.max(1));
        let work = Work {
            rows,
            terms,
            sums: rows.saturating_mul(batches),
            multiprocessors: card.multiprocessors as usize,
            is_hopper: card.sm >= 90,
        };
        let plan = match layout {
            _ if terms <= 4 => work.tiny::<T>(),
            Layout::RowMajor => work.by_rows::<T>(),
            Layout::ColMajor => work
                .in_one_wave::<T>()
                .unwrap_or_else(|| work.by_columns::<T>()),
        };
        plan.within_range::<T>(terms)
    }

    fn whole(tile: Tile, width: usize, sharers: usize) -> Self {
        Self {
            tile,
            width,
            sharers,
            parts: 1,
        }
    }

    /// The nearest plan that the kernels take, with no more parts than `terms`.
    pub(super) fn within_range<T: Real>(self, terms: usize) -> Self {
        let threads = self.tile.sizes::<T>().threads;
        let width = self.width.clamp(1, threads);
        Self {
            tile: self.tile,
            width,
            sharers: self.sharers.clamp(1, threads / width),
            parts: self.parts.min(terms).clamp(1, Grid::LIMIT[1] as usize),
        }
    }

    pub(super) fn teams<T: Real>(self) -> Teams {
        Teams::new(self.width, self.sharers, self.tile.sizes::<T>().threads)
    }

    /// The teams that add up the parts. Sums that were split are few, so each gets many threads.
    pub(super) fn joining_teams(self) -> Teams {
        let sharers = self
            .parts
            .div_ceil(JOIN_DEPTH)
            .next_power_of_two()
            .min(JOIN_THREADS);
        Teams::new(JOIN_THREADS / sharers, sharers, JOIN_THREADS)
    }
}

/// A product that is not empty, and the size of the card.
#[derive(Clone, Copy)]
struct Work {
    rows: usize,
    terms: usize,
    /// The rows of all batches.
    sums: usize,
    multiprocessors: usize,
    is_hopper: bool,
}

impl Work {
    /// A thread for each sum, or for two where one would leave it too few bytes in flight.
    fn tiny<T: Real>(self) -> Plan {
        let is_light = size_of::<T>() == 4 && self.rows > 1;
        Plan::whole(if is_light { Tile::Paired } else { Tile::Short }, 1, 1)
    }

    /// Terms are contiguous, so the sharers of a sum are neighbours.
    fn by_rows<T: Real>(self) -> Plan {
        let sharers = match self.terms {
            ..=8 => 1,
            9..=16 if self.rows > 1 => return Plan::whole(Tile::Paired, 1, 4),
            9..=47 => 4,
            // A second trip halves the work of adding up, if the card is full without more sharers.
            _ if self.sums < self.threads::<T>() / 32 => (self.terms / 8).next_power_of_two(),
            _ => 1 << (self.terms / 16).max(8).ilog2(),
        };
        let whole = Plan::whole(Tile::Long, 1, sharers);
        if self.split::<T>(whole).parts == 1 {
            return whole;
        }
        // Parts fill the card, so a block can take several rows, which share their loads of x.
        let rows = 1 << self.sums.min(8).ilog2();
        let sharers = sharers.min(Tile::Long.sizes::<T>().threads / rows);
        self.split::<T>(Plan { sharers, ..whole })
    }

    /// Columns are contiguous, and each multiprocessor takes a few rows to their end, if that
    /// keeps most of them busy or ends soon.
    fn in_one_wave<T: Real>(self) -> Option<Plan> {
        let Tiling { depth, threads, .. } = Tile::Deep.sizes::<T>();
        let each = self.sums.div_ceil(self.multiprocessors);
        if each > 64 {
            return None;
        }
        let width = each.next_multiple_of(FETCH_BYTES / size_of::<Complex<T>>());
        let sharers = threads / width;
        let is_busy = 10 * self.sums.div_ceil(width) >= 7 * self.multiprocessors;
        let ends_soon = self.terms <= FEW_TRIPS * sharers * depth;
        let sharers = sharers.min(self.terms.div_ceil(4));
        (is_busy || ends_soon).then_some(Plan::whole(Tile::Deep, width, sharers))
    }

    /// Columns are contiguous, so neighbours take neighbouring rows.
    fn by_columns<T: Real>(self) -> Plan {
        let width = self.rows.min(32);
        // Sharers fill the card, and the cache lines of narrow matrices.
        let wanted = (WAVES * self.threads::<T>() / self.sums).min(self.terms / 16);
        let plan = match wanted.max((16 / width).min(self.terms / 8)) {
            0 | 1 => Plan::whole(Tile::Long, 1, 1),
            // Any other count may leave threads of the block without a team.
            sharers => {
                let most = Tile::Long.sizes::<T>().threads / width;
                Plan::whole(Tile::Long, width, most / most.div_ceil(sharers))
            }
        };
        self.split::<T>(plan)
    }

    /// `plan` with long sums in parts, if its blocks would not keep the card full to the end.
    fn split<T: Real>(self, plan: Plan) -> Plan {
        let plan = plan.within_range::<T>(self.terms);
        let size = plan.tile.sizes::<T>();
        let resident = self.resident(size);
        let blocks = self.sums.div_ceil(plan.teams::<T>().places());
        let trips = self.terms.div_ceil(plan.sharers * size.depth);
        let full_waves = blocks / resident;
        if full_waves >= WAVES / 2 || trips <= FEW_TRIPS * (1 + full_waves) {
            return plan;
        }
        // The parts of a few blocks fill one wave almost exactly, and more would slow the join.
        let waves = (2 * WAVES * blocks / resident).clamp(1, WAVES);
        Plan {
            parts: (waves * resident / blocks).clamp(1, trips / 2),
            ..plan
        }
    }

    /// The threads of the long tile that the card holds.
    fn threads<T: Real>(self) -> usize {
        let size = Tile::Long.sizes::<T>();
        self.resident(size) * size.threads
    }

    /// The blocks of this size that the card holds.
    fn resident(self, size: Tiling) -> usize {
        self.multiprocessors * size.resident[usize::from(self.is_hopper)]
    }
}
