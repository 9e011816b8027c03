//! Choosing a kernel: a pure function of the precision, the shape and the card.

use super::cost::{SPLIT_CLOCKS, Work};
use super::short_product::short_terms;
use super::tiling::{self, Tiling};
use super::{Engine, Tile, packing};
use crate::dense::modular::{self, MainLoop, Sizes};
use crate::dense::region::Region;
use crate::{Card, Complex, Grid, Layout, Real};

/// Above this ratio of `f32` to `f64` speed, a card's FP64 tensor cores are no faster than its FMAs.
const FAST_FP64_RATIO: u32 = 4;

/// Up to this many terms, a product whose tiny tiles all start at once is bound by its launch.
const LAUNCH_BOUND_TERMS: usize = 256;
/// With this many rows and columns, matrices have no use for tiles that fit them.
const BROAD: usize = 48;
/// The fewest terms of a part.
const FEWEST_TERMS: usize = 32;
/// The terms that [`Tile::best`] reckons with.
const USUAL_TERMS: usize = 1024;

/// An output with about as many tiles as `region` touches in this one.
pub(super) fn as_much_work(region: Region, [rows, cols, batches]: [usize; 3]) -> [usize; 3] {
    /// Tiles on the diagonal are computed whole, and are about this wide.
    const DIAGONAL: usize = 32;
    match region.is_triangle() {
        true => [rows, cols.min((cols + DIAGONAL) / 2), batches],
        false => [rows, cols, batches],
    }
}

/// Whether an output of `[rows, cols, batches]` is one long vector, which `gemv` computes sooner
/// than any plan. It takes no epilogue.
pub(super) fn is_for_gemv([rows, cols, batches]: [usize; 3], terms: usize) -> bool {
    const FEWEST_ENTRIES: usize = 1 << 18;
    batches == 1 && rows.min(cols) == 1 && rows.max(cols).saturating_mul(terms) >= FEWEST_ENTRIES
}

/// How a product is computed. Both keep to the same bound on each part of each entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Path {
    /// In floating point, by an [`Engine`].
    Native,
    /// In integers on the INT8 tensor cores wherever a certificate proves that accurate, and
    /// natively elsewhere.
    Modular,
}

impl Path {
    /// The faster for an output of `[rows, cols, batches]`, each entry a sum of `terms`.
    pub fn best<T: Real>(output: [usize; 3], terms: usize, card: &Card) -> Self {
        let (_, native) = Plan::best_with_clocks::<T>(output, terms, [Layout::ColMajor; 3], card);
        let [rows, cols, batches] = output;
        let sizes = Sizes {
            rows,
            cols,
            terms,
            batches,
            region: Region::Whole,
        };
        Self::faster::<T>(sizes, native, card, MainLoop::best(card))
    }

    /// The same for any region, where the `native` path takes this many clocks.
    pub(super) fn faster<T: Real>(
        sizes: Sizes,
        native: f32,
        card: &Card,
        main_loop: MainLoop,
    ) -> Self {
        match modular::pays::<T>(sizes, native, card, main_loop) {
            true => Self::Modular,
            false => Self::Native,
        }
    }
}

/// The kinds of native kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Tiles of a fixed size, for products that are bound by arithmetic.
    Tiled,
    /// Tiles that fit the matrices, several to a block, for products that are bound by memory or by
    /// latency. Every engine takes both precisions, and only FMAs have [`Tile::Tiny`].
    Packed {
        /// The blocks that fill the card. Blocks are given more work only while there are enough.
        wave: usize,
    },
    /// A row of A in each thread's registers, for products of few terms, which are bound by their
    /// output. [`Tile::Small`] takes up to 8 terms, and [`Tile::Large`] 16; any more are split. It
    /// uses FMAs, whatever the engine.
    Short,
}

/// How the native path computes a product. With the operands, it decides every bit of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The kind of kernel.
    pub class: Class,
    /// Its instructions.
    pub engine: Engine,
    /// The size of its tiles.
    pub tile: Tile,
    /// Above 1, the terms are split into about this many parts, each for blocks of its own. A second
    /// kernel adds the parts from workspace in a fixed order.
    pub parts: usize,
}

impl Plan {
    /// The fastest for an output of `[rows, cols, batches]`, each entry a sum of `terms`, where all
    /// matrices are column-major.
    pub fn best<T: Real>(output: [usize; 3], terms: usize, card: &Card) -> Self {
        Self::best_with_clocks::<T>(output, terms, [Layout::ColMajor; 3], card).0
    }

    /// The same for any layouts of A, B and C, and about how many clocks it takes beyond a launch.
    pub(super) fn best_with_clocks<T: Real>(
        output: [usize; 3],
        terms: usize,
        layouts: [Layout; 3],
        card: &Card,
    ) -> (Self, f32) {
        let tiled = |tile| Self::tiled::<T>(None, Some(tile), output, card);
        let (tiny, multiprocessors) = (tiled(Tile::Tiny), card.multiprocessors as usize);
        let tensor = Engine::best::<f64>(card);
        // The host has no time to weigh the others. Slow FP64 would make it worthwhile.
        if terms <= LAUNCH_BOUND_TERMS
            && (size_of::<T>() == 4 || tensor != Engine::Fma)
            && Tile::Tiny.count::<T>(tiny.engine, output) <= multiprocessors
            || output.contains(&0)
        {
            return (tiny, 0.0);
        }

        let mut best = (tiny, f32::INFINITY);
        let mut weigh = |mut plan: Self| {
            let work = Work::of::<T>(plan, output, terms, layouts, card);
            if let Class::Packed { wave } = &mut plan.class {
                *wave = work.wave;
            }
            // A split should give each multiprocessor a block, or fill the card once or twice, or
            // even out a last wave.
            let goals = [multiprocessors, work.wave, 2 * work.wave].map(|goal| goal / work.blocks);
            let is_uneven = (multiprocessors..2 * work.wave).contains(&work.blocks);
            let evening = [2, 3].into_iter().filter(|_| is_uneven);
            for goal in [1]
                .into_iter()
                .chain(goals.into_iter().filter(|&goal| goal > 1))
                .chain(evening)
            {
                let parts = goal.min(terms / FEWEST_TERMS).max(1);
                if goal == 1 || parts > 1 && best.1 > SPLIT_CLOCKS {
                    let clocks = work.clocks(parts);
                    if clocks < best.1 {
                        best = (Self { parts, ..plan }, clocks);
                    }
                }
            }
        };
        Tile::ALL.map(tiled).into_iter().for_each(&mut weigh);
        let is_narrow = output[0].min(output[1]) < BROAD;
        for engine in Engine::ALL
            .into_iter()
            .filter(|&engine| is_narrow && (engine == Engine::Fma || engine == tensor))
        {
            for tile in Tile::ALL
                .into_iter()
                .filter(|&tile| packing::packs(engine, tile))
            {
                let class = Class::Packed { wave: 0 };
                weigh(Self {
                    class,
                    engine,
                    tile,
                    parts: 1,
                });
            }
        }
        // Beyond a few columns, FP64 FMAs do not keep up with memory for more than 8 terms.
        let width = output[usize::from(layouts[2] == Layout::ColMajor)];
        let pays = |tile: Tile| tile == Tile::Small || size_of::<T>() == 4 || width < BROAD;
        let holds = |&tile: &Tile| (1..=short_terms(tile)).contains(&terms) && pays(tile);
        if let Some(tile) = [Tile::Small, Tile::Large].into_iter().find(holds) {
            weigh(Self {
                class: Class::Short,
                engine: Engine::Fma,
                tile,
                parts: 1,
            });
        }
        best
    }

    /// The best tiled kernel, where the engine or the tile is not given, for all terms at once.
    pub(super) fn tiled<T: Real>(
        engine: Option<Engine>,
        tile: Option<Tile>,
        output: [usize; 3],
        card: &Card,
    ) -> Self {
        let engine = engine.unwrap_or_else(|| Engine::best::<T>(card));
        Self {
            class: Class::Tiled,
            engine,
            tile: tile.unwrap_or_else(|| Tile::best::<T>(engine, output, card)),
            parts: 1,
        }
    }

    /// The terms of each part but the last, if there are several.
    pub(super) fn terms_of_a_part(self, terms: usize) -> Option<usize> {
        let parts = match self.class {
            // It counts its terms in 32 bits.
            Class::Packed { .. } => self.parts.max(terms.div_ceil(1 << 30)),
            Class::Short => self.parts.max(terms.div_ceil(short_terms(self.tile))),
            Class::Tiled => self.parts,
        };
        if parts <= 1 {
            return None;
        }
        let part = terms.div_ceil(parts.min(Grid::LIMIT[1] as usize));
        // Long parts fill their last stage, and start on the boundaries that the operands do.
        let part = if part > 16 {
            part.next_multiple_of(16)
        } else {
            part
        };
        (part < terms).then_some(part)
    }
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 3] = [Self::Fma, Self::Mma, Self::HopperMma];

    /// Whether this card runs its tiled kernels for `Complex<T>`. Packed ones, in either
    /// precision, run wherever those for `f64` do.
    pub fn supports<T: Real>(self, card: &Card) -> bool {
        tiling::serves::<Complex<T>>(self)
            && card.sm >= if self == Self::HopperMma { 90 } else { 80 }
    }

    /// The fastest for `Complex<T>` on this card.
    pub fn best<T: Real>(card: &Card) -> Self {
        // Only Hopper's FP64 tensor cores are known to outrun FP32.
        let pays = |engine: &Self| {
            card.fp32_to_fp64_ratio <= FAST_FP64_RATIO
                && engine.supports::<T>(card)
                && (size_of::<T>() == 8 || card.sm == 90)
        };
        [Self::HopperMma, Self::Mma]
            .into_iter()
            .find(pays)
            .unwrap_or(Self::Fma)
    }
}

impl Tile {
    /// Every tile.
    pub const ALL: [Self; 3] = [Self::Large, Self::Small, Self::Tiny];

    /// How many cover an output of `[rows, cols, batches]`.
    pub(super) fn count<T: Real>(self, engine: Engine, [rows, cols, batches]: [usize; 3]) -> usize {
        let size = Tiling::of::<Complex<T>>(engine, self);
        (rows
            .div_ceil(size.rows)
            .saturating_mul(cols.div_ceil(size.cols)))
        .saturating_mul(batches)
    }

    /// The one that finishes an output of `[rows, cols, batches]` first, if the terms are many.
    pub fn best<T: Real>(engine: Engine, output: [usize; 3], card: &Card) -> Self {
        let clocks = |tile| {
            let plan = Plan::tiled::<T>(Some(engine), Some(tile), output, card);
            (
                tile,
                Work::of::<T>(plan, output, USUAL_TERMS, [Layout::ColMajor; 3], card).clocks(1),
            )
        };
        let fastest = Self::ALL
            .map(clocks)
            .into_iter()
            .min_by(|a, b| a.1.total_cmp(&b.1));
        fastest.map_or(Self::Large, |(tile, _)| tile)
    }
}
