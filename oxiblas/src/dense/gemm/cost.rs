//! What a native plan costs: a pure function of the precision, the shape and the card.
//!
//! The figures were fitted to timings of random shapes on an H100, and are scaled to other cards by
//! their peak rates.

use super::fit::Parcel;
use super::packing::Pieces;
use super::tiling::Tiling;
use super::{Class, Engine, Plan, Tile};
use crate::{Card, Complex, Layout, Real};

/// The clocks that the second launch of a split product takes.
pub(super) const SPLIT_CLOCKS: f32 = 8500.0;
/// What each part adds to that: for itself, and for each clock of storing the output.
const PART_CLOCKS: [f32; 2] = [2.0, 0.42];
/// The bytes that a multiprocessor moves in a clock: with stacked memory, and with other memory.
const MEMORY_BYTES: [f32; 2] = [11.5, 3.5];
/// The unit of the L2 cache.
const SECTOR: usize = 32;
/// How much longer an output takes if stores end within sectors.
const RAGGED: f32 = 1.4;
/// The complex multiply-adds of an H100's multiprocessor in a clock.
const H100_PRODUCTS: f32 = 32.0;
/// How much longer tiles take with FMAs than with tensor cores of the same peak rate.
const TILED_FMA: f32 = 1.3;

/// The clocks that a block takes on an H100. Arithmetic is counted in clocks at the peak rate.
struct Kind {
    /// On a full multiprocessor: to start and finish, for each clock of its arithmetic, and for
    /// each entry that it copies.
    crowded: [f32; 3],
    /// By itself: to start and finish, and for each clock of arithmetic if all threads had work.
    alone: [f32; 2],
}

impl Kind {
    fn of<T: Real>(plan: Plan) -> Self {
        use Tile::{Large, Small, Tiny};
        let [single, double] = match (plan.class, plan.engine, plan.tile) {
            (Class::Tiled, _, Large) => {
                [[4200., 1., 0.1, 6900., 1.1], [3700., 0.97, 0.1, 2900., 1.1]]
            }
            (Class::Tiled, _, Small) => [
                [1600., 0.92, 0.098, 1500., 1.2],
                [1800., 1., 0.1, 1500., 1.15],
            ],
            (Class::Tiled, _, Tiny) => [
                [700., 0.84, 0.094, 2200., 1.3],
                [1900., 1.2, 0.1, 1500., 1.3],
            ],
            (_, Engine::Fma, Large) => {
                [[100., 1.4, 0.72, 5000., 4.5], [100., 2.3, 0.97, 3400., 7.]]
            }
            (_, Engine::Fma, Small) => {
                [[100., 2.7, 0.74, 4400., 9.6], [100., 4.4, 1.1, 3600., 9.8]]
            }
            (_, Engine::Fma, Tiny) => [[100., 2.7, 0.62, 3500., 26.], [100., 2.1, 1., 3500., 26.]],
            (_, _, Large) => [[280., 0.9, 0.35, 3200., 2.2], [460., 0.91, 0.53, 3000., 2.]],
            _ => [[100., 0.7, 0.33, 3000., 4.5], [100., 2.5, 0.11, 3000., 4.5]],
        };
        let [start, arithmetic, copy, first, all] =
            if size_of::<T>() == 4 { single } else { double };
        Self {
            crowded: [start, arithmetic, copy],
            alone: [first, all],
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
    lines: usize,
    is_ragged: bool,
}

impl Cut {
    fn tiled<T: Real>(Plan { engine, tile, .. }: Plan, output: [usize; 3]) -> Self {
        let size = Tiling::of::<Complex<T>>(engine, tile);
        Self {
            blocks: tile.count::<T>(engine, output),
            resident: size.resident,
            entries: [size.rows * size.cols; 2],
            lines: size.rows + size.cols,
            is_ragged: false,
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
        Self {
            blocks: (parcel.count(output).into_iter()).fold(1, usize::saturating_mul),
            resident: pieces.resident,
            entries: [padded * group, pieces.round * pieces.rows * pieces.cols],
            lines: (rows + cols) * group,
            // Only pieces of one entry are stored in the order of memory.
            is_ragged: pieces.rows > 1
                && (ends_within(output[0])
                    || engine == Engine::Fma && ends_within(rows.div_ceil(pieces.rows))),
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
    /// Clocks, each as a fixed number and one for each term: of a block among others, of a block by
    /// itself, and of moving all operands through memory.
    crowded: [f32; 2],
    alone: [f32; 2],
    memory: [f32; 2],
}

impl Work {
    /// For an output of `[rows, cols, batches]` that is not empty.
    pub fn of<T: Real>(plan: Plan, output: [usize; 3], layout: Layout, card: &Card) -> Self {
        let [rows, cols, batches] = output;
        let cut = match (plan.class, layout) {
            (Class::Tiled, _) => Cut::tiled::<T>(plan, output),
            (_, Layout::ColMajor) => Cut::packed::<T>(plan, output),
            (_, Layout::RowMajor) => Cut::packed::<T>(plan, [cols, rows, batches]),
        };
        // The rate of the kernel that was timed, over that of this one.
        let slowness = match (plan.class, plan.engine) {
            (Class::Tiled, Engine::Fma) => 4.0 * H100_PRODUCTS * TILED_FMA,
            (_, Engine::Fma) if size_of::<T>() == 8 => 2.0 * H100_PRODUCTS,
            _ => 4.0 * H100_PRODUCTS,
        } / peak::<T>(plan.engine, card);
        let Kind { crowded, alone } = Kind::of::<T>(plan);
        let [arithmetic, all] = cut.entries.map(|entries| entries as f32 / H100_PRODUCTS);
        let term = arithmetic.max(crowded[1] * arithmetic + crowded[2] * cut.lines as f32);

        let multiprocessors = card.multiprocessors as usize;
        let bandwidth = MEMORY_BYTES[usize::from(Engine::best::<f64>(card) == Engine::Fma)];
        let entry = size_of::<Complex<T>>() as f32 / bandwidth / multiprocessors as f32;
        let [rows, cols, batches] = output.map(|size| size as f32);
        let stores = rows * cols * if cut.is_ragged { RAGGED } else { 1.0 };
        Self {
            blocks: cut.blocks,
            wave: cut.resident * multiprocessors,
            multiprocessors,
            crowded: [crowded[0], term * slowness],
            alone: [alone[0], alone[1] * all * slowness],
            memory: [stores, rows + cols].map(|entries| entries * batches * entry),
        }
    }

    /// The clocks for these terms in this many parts, beyond those of one launch.
    pub fn clocks(&self, terms: usize, parts: usize) -> f32 {
        let blocks = self.blocks.saturating_mul(parts);
        let (terms, count) = (terms as f32, parts as f32);
        let of = |[fixed, each]: [f32; 2], terms: f32| fixed + each * terms;
        let bounds = [
            blocks.div_ceil(self.multiprocessors) as f32 * of(self.crowded, terms / count),
            blocks.div_ceil(self.wave) as f32 * of(self.alone, terms / count),
            of(self.memory, terms),
        ];
        // The three overlap, but not perfectly.
        let squares = bounds.map(|bound| f64::from(bound) * f64::from(bound));
        let whole = squares.iter().map(|x| x * x).sum::<f64>().sqrt().sqrt() as f32;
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
