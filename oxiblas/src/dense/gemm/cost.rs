//! What a native plan costs: a pure function of the precision, the shape and the card.
//!
//! The figures were fitted to timings of random shapes on an H100, and are scaled to other cards by
//! their peak rates.

use super::fit::Parcel;
use super::packing::Pieces;
use super::short_product::{SHORT_THREADS, short_resident, short_run, short_step};
use super::short_tiles::ShortTiles;
use super::tiling::Tiling;
use super::{Class, Engine, Plan, Tile};
use crate::{Card, Complex, Layout, Real};

/// The clocks that the second launch of a split product takes.
pub(super) const SPLIT_CLOCKS: f32 = 6200.0;
/// What each part adds to that: for itself, and for each clock of storing the output.
const PART_CLOCKS: [f32; 2] = [1.7, 0.23];
/// The bytes that a multiprocessor moves in a clock: with stacked memory, and with other memory.
const MEMORY_BYTES: [f32; 2] = [11.5, 3.5];
/// The unit of the L2 cache.
const SECTOR: usize = 32;
/// How much longer an output takes if stores end within sectors.
const RAGGED: f32 = 1.4;
/// The factor in its place if each warp stores long runs.
const WHOLE_LINES: f32 = 0.8;
/// How much longer memory takes for the share of the waves that no block fills.
const IDLE_WAVES: f32 = 0.2;
/// What a short product pays for an entry of B, and for one of an A whose rows are contiguous,
/// beside one of an A whose columns are.
const SHORT_COPIES: [f32; 2] = [10.8, 3.5];
/// The complex multiply-adds of an H100's multiprocessor in a clock.
const H100_PRODUCTS: f32 = 32.0;
/// How much longer tiles take with FMAs than with tensor cores of the same peak rate.
const TILED_FMA: f32 = 1.3;

/// The clocks that a tile takes on an H100, or one run of a short product's tile. Arithmetic is
/// counted in clocks at the peak rate.
struct Kind {
    /// On a full multiprocessor: to start and finish, for each clock of its arithmetic, and for
    /// each entry that it copies.
    crowded: [f32; 3],
    /// By itself: to start and finish, and for each clock of arithmetic if all threads had work.
    alone: [f32; 2],
    /// What the kernel takes however few blocks it has.
    latency: f32,
}

impl Kind {
    fn of<T: Real>(plan: Plan) -> Self {
        use Tile::{Large, Small, Tiny};
        let [single, double] = match (plan.class, plan.engine, plan.tile) {
            (Class::Tiled, _, Large) => [
                [1900., 0.915, 0.079, 3400., 0.926, 790.],
                [2400., 0.988, 0.1, 3200., 0.869, 650.],
            ],
            (Class::Tiled, _, Small) => [
                [860., 0.887, 0.097, 2300., 1.15, 960.],
                [1200., 0.993, 0.1, 2500., 1.21, 380.],
            ],
            (Class::Tiled, _, Tiny) => [
                [580., 0.834, 0.094, 1600., 1.26, 1300.],
                [1100., 1.27, 0.1, 1700., 1.33, 600.],
            ],
            (Class::Short, _, Large) => [
                [330., 1.6, 0.14, 1200., 2.2, 1700.],
                [230., 2.1, 0.42, 700., 2.6, 1900.],
            ],
            (Class::Short, _, _) => [
                [530., 1.15, 0.083, 2000., 1.18, 2200.],
                [550., 2.1, 0.19, 930., 2.8, 1100.],
            ],
            (_, Engine::Fma, Large) => [
                [100., 1.4, 0.72, 5000., 4.5, 2700.],
                [100., 2.3, 0.97, 3400., 7., 2700.],
            ],
            (_, Engine::Fma, Small) => [
                [100., 2.7, 0.74, 4400., 9.6, 2700.],
                [100., 4.4, 1.1, 3600., 9.8, 2700.],
            ],
            (_, Engine::Fma, Tiny) => [
                [100., 2.7, 0.62, 3500., 26., 2700.],
                [100., 2.1, 1., 3500., 26., 2700.],
            ],
            (_, _, Large) => [
                [280., 0.9, 0.35, 3200., 2.2, 2700.],
                [460., 0.91, 0.53, 3000., 2., 2700.],
            ],
            (_, _, _) => [
                [100., 0.7, 0.33, 3000., 4.5, 2700.],
                [100., 2.5, 0.11, 3000., 4.5, 2700.],
            ],
        };
        let [start, arithmetic, copy, first, all, latency] =
            if size_of::<T>() == 4 { single } else { double };
        Self {
            crowded: [start, arithmetic, copy],
            alone: [first, all],
            latency,
        }
    }
}

/// How one kernel cuts up one output.
struct Cut {
    blocks: usize,
    /// The blocks that a multiprocessor holds.
    resident: usize,
    /// The entries that a block computes, padding included, and those that it could.
    entries: [usize; 2],
    /// The rows of A and columns of B that it copies.
    lines: f32,
    /// The terms that it takes together.
    depth: usize,
    /// How much longer than usual its stores take.
    stores: f32,
}

impl Cut {
    fn tiled<T: Real>(Plan { engine, tile, .. }: Plan, output: [usize; 3]) -> Self {
        let size = Tiling::of::<Complex<T>>(engine, tile);
        Self {
            blocks: tile.count::<T>(engine, output),
            resident: size.resident,
            entries: [size.rows * size.cols; 2],
            lines: (size.rows + size.cols) as f32,
            depth: size.depth,
            stores: 1.0,
        }
    }

    /// Of a column-major output.
    fn packed<T: Real>(Plan { engine, tile, .. }: Plan, output: [usize; 3]) -> Self {
        let pieces = Pieces::of::<Complex<T>>(engine, tile);
        let parcel @ Parcel {
            lines: [rows, cols],
            group,
        } = Parcel::of_a_round(pieces, output);
        // Tensor cores skip the fragments beyond an edge.
        let padded =
            rows.next_multiple_of(pieces.rows.min(8)) * cols.next_multiple_of(pieces.cols.min(8));
        let ends_within = |rows: usize| !rows.is_multiple_of(SECTOR / size_of::<Complex<T>>());
        // Only pieces of one entry are stored in the order of memory.
        let is_ragged = pieces.rows > 1
            && (ends_within(output[0])
                || engine == Engine::Fma && ends_within(rows.div_ceil(pieces.rows)));
        Self {
            blocks: (parcel.count(output).into_iter()).fold(1, usize::saturating_mul),
            resident: pieces.resident,
            entries: [padded * group, pieces.round * pieces.rows * pieces.cols],
            lines: ((rows + cols) * group) as f32,
            depth: 1,
            stores: if is_ragged { RAGGED } else { 1.0 },
        }
    }

    /// Of a column-major output. Each run of a block counts as one.
    fn short<T: Real>(
        tile: Tile,
        output: [usize; 3],
        terms: usize,
        a_by_rows: bool,
        card: &Card,
    ) -> Self {
        let (tiles, run) = (
            ShortTiles::of::<T>(tile, output, terms, card),
            short_run::<Complex<T>>(),
        );
        let row = if a_by_rows { SHORT_COPIES[1] } else { 1.0 } / tiles.runs as f32;
        let threads = (tiles.rows * tiles.teams).next_multiple_of(32);
        Self {
            blocks: (tiles.count.into_iter()).fold(tiles.runs, usize::saturating_mul),
            resident: short_resident::<Complex<T>>(tile),
            entries: [threads * run, SHORT_THREADS * run],
            lines: (tiles.teams * run) as f32 * SHORT_COPIES[0] + tiles.rows as f32 * row,
            depth: short_step::<Complex<T>>(tile),
            stores: WHOLE_LINES,
        }
    }
}

/// One kernel's work on one output.
pub(super) struct Work {
    /// For each part of the terms.
    pub blocks: usize,
    /// The blocks that the card holds at once.
    pub wave: usize,
    multiprocessors: usize,
    terms: usize,
    depth: usize,
    latency: f32,
    /// Clocks, each as a fixed number and one for each term: of a block among others, of a block by
    /// itself, and of moving all operands through memory.
    crowded: [f32; 2],
    alone: [f32; 2],
    memory: [f32; 2],
}

impl Work {
    /// For an output of `[rows, cols, batches]` that is not empty, and the layouts of A, B and C.
    pub fn of<T: Real>(
        plan: Plan,
        output: [usize; 3],
        terms: usize,
        [a, b, c]: [Layout; 3],
        card: &Card,
    ) -> Self {
        let [rows, cols, batches] = output;
        let (by_columns, a_by_rows) = match c {
            Layout::ColMajor => (output, a == Layout::RowMajor),
            Layout::RowMajor => ([cols, rows, batches], b == Layout::ColMajor),
        };
        let cut = match plan.class {
            Class::Tiled => Cut::tiled::<T>(plan, output),
            Class::Packed { .. } => Cut::packed::<T>(plan, by_columns),
            Class::Short => Cut::short::<T>(plan.tile, by_columns, terms, a_by_rows, card),
        };
        // The rate of the kernel that was timed, over that of this one.
        let slowness = match (plan.class, plan.engine) {
            (Class::Tiled, Engine::Fma) => 4.0 * H100_PRODUCTS * TILED_FMA,
            (_, Engine::Fma) if size_of::<T>() == 8 => 2.0 * H100_PRODUCTS,
            _ => 4.0 * H100_PRODUCTS,
        } / peak::<T>(plan.engine, card);
        let Kind {
            crowded,
            alone,
            latency,
        } = Kind::of::<T>(plan);
        let [arithmetic, all] = cut.entries.map(|entries| entries as f32 / H100_PRODUCTS);
        let term = arithmetic.max(crowded[1] * arithmetic + crowded[2] * cut.lines);

        let multiprocessors = card.multiprocessors as usize;
        let bandwidth = MEMORY_BYTES[usize::from(Engine::best::<f64>(card) == Engine::Fma)];
        let entry = size_of::<Complex<T>>() as f32 / bandwidth / multiprocessors as f32;
        let [rows, cols, batches] = output.map(|size| size as f32);
        let stores = rows * cols * cut.stores;
        Self {
            blocks: cut.blocks,
            wave: cut.resident * multiprocessors,
            multiprocessors,
            terms,
            depth: cut.depth,
            latency,
            crowded: [crowded[0], term * slowness],
            alone: [alone[0], alone[1] * all * slowness],
            memory: [stores, rows + cols].map(|entries| entries * batches * entry),
        }
    }

    /// The clocks for the terms in this many parts, beyond those of one launch.
    pub fn clocks(&self, parts: usize) -> f32 {
        let blocks = self.blocks.saturating_mul(parts);
        let (terms, count) = (self.terms as f32, parts as f32);
        let part = self.terms.div_ceil(parts).div_ceil(self.depth) as f32 * self.depth as f32;
        let of = |[fixed, each]: [f32; 2], terms: f32| fixed + each * terms;
        let waves = blocks.div_ceil(self.wave) as f32;
        let idle = 1.0 - blocks as f32 / (waves * self.wave as f32);
        let bounds = [
            blocks.div_ceil(self.multiprocessors) as f32 * of(self.crowded, part),
            waves * of(self.alone, part),
            of(self.memory, terms) * (1.0 + IDLE_WAVES * idle),
        ];
        // The three overlap, but not perfectly.
        let squares = bounds.map(|bound| f64::from(bound) * f64::from(bound));
        let whole = squares.iter().map(|x| x * x).sum::<f64>().sqrt().sqrt() as f32 + self.latency;
        match parts {
            1 => whole,
            _ => whole + SPLIT_CLOCKS + count * of(PART_CLOCKS, self.memory[0]),
        }
    }
}

/// The real multiply-adds of a multiprocessor in a clock.
pub(crate) fn peak<T: Real>(engine: Engine, card: &Card) -> f32 {
    let fp32 = if card.sm == 80 { 64.0 } else { 128.0 };
    let fp64 = fp32 / card.fp32_to_fp64_ratio as f32;
    match engine {
        Engine::Fma if size_of::<T>() == 4 => fp32,
        Engine::Fma => fp64,
        Engine::Mma | Engine::HopperMma => 2.0 * fp64,
    }
}
