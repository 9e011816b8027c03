//! What a native plan costs: a pure function of the precision, the shape and the card.
//!
//! The figures were fitted to timings on an H100, and are scaled to other cards by their peak rates.

use super::fit::Parcel;
use super::packing::Pieces;
use super::tiling::Tiling;
use super::{Class, Engine, Plan, Tile};
use crate::{Card, Complex, Real};

/// The clocks that the second launch of a split product takes.
pub(super) const SPLIT_CLOCKS: f32 = 6000.0;
/// The bytes that a multiprocessor moves in a clock: to or from stacked memory, and other memory.
const MEMORY_BYTES: [f32; 2] = [11.5, 3.5];

/// The clocks that a block of one kind of kernel takes.
struct Kind {
    /// Among others, on a full multiprocessor: to start and finish, for each clock that its
    /// arithmetic would take at the peak rate, and for each byte that it copies.
    crowded: [f32; 3],
    /// By itself: to start and finish, and for each clock that all its threads' arithmetic would take.
    alone: [f32; 2],
}

impl Kind {
    fn of(plan: Plan) -> Self {
        let (crowded, alone) = match (plan.class, plan.engine, plan.tile) {
            (Class::Tiled, _, Tile::Large) => ([2000.0, 1.1, 0.005], [9000.0, 1.2]),
            (Class::Tiled, _, Tile::Small) => ([700.0, 1.0, 0.01], [5000.0, 1.25]),
            (Class::Tiled, _, Tile::Tiny) => ([500.0, 0.6, 0.025], [4000.0, 1.8]),
            (_, Engine::Fma, Tile::Large) => ([500.0, 4.0, 0.01], [6000.0, 10.0]),
            (_, Engine::Fma, _) => ([300.0, 5.0, 0.01], [5000.0, 25.0]),
            (_, _, Tile::Large) => ([600.0, 1.2, 0.02], [6000.0, 4.0]),
            _ => ([400.0, 1.5, 0.02], [5000.0, 6.0]),
        };
        Self { crowded, alone }
    }
}

/// One kernel's work on one output.
pub(super) struct Work {
    kind: Kind,
    /// For each part of the terms.
    pub blocks: usize,
    /// The blocks that the card holds at once.
    pub wave: usize,
    multiprocessors: usize,
    /// For each term, a block's clocks of arithmetic at the peak rate, those if all its threads had
    /// work, and the bytes that it copies.
    term: [f32; 3],
    /// The clocks of moving the output, and one term of the operands, through memory.
    memory: [f32; 2],
}

impl Work {
    pub fn of<T: Real>(plan: Plan, output: [usize; 3], card: &Card) -> Self {
        let (blocks, resident, entries, most_entries, lines) = match plan.class {
            Class::Tiled => {
                let size = Tiling::of::<Complex<T>>(plan.engine, plan.tile);
                let (blocks, area) = (
                    plan.tile.count::<T>(plan.engine, output),
                    size.rows * size.cols,
                );
                (blocks, size.resident, area, area, size.rows + size.cols)
            }
            Class::Packed { .. } => {
                let pieces = Pieces::of::<Complex<T>>(plan.engine, plan.tile);
                let parcel = Parcel::of_a_round(pieces, output);
                let rows = parcel.lines[0].next_multiple_of(pieces.rows.min(8));
                let cols = parcel.lines[1].next_multiple_of(pieces.cols.min(8));
                (
                    parcel
                        .count(output)
                        .into_iter()
                        .fold(1, usize::saturating_mul),
                    pieces.resident,
                    rows * cols * parcel.group,
                    pieces.round * pieces.rows * pieces.cols,
                    (parcel.lines[0] + parcel.lines[1]) * parcel.group,
                )
            }
        };
        let multiprocessors = card.multiprocessors as usize;
        let per_entry = 4.0 / peak::<T>(plan.engine, card);
        let bandwidth = MEMORY_BYTES[usize::from(Engine::best::<f64>(card) == Engine::Fma)];
        let bytes = size_of::<Complex<T>>() as f32;
        let [rows, cols, batches] = output.map(|size| size as f32);
        Self {
            kind: Kind::of(plan),
            blocks,
            wave: resident * multiprocessors,
            multiprocessors,
            term: [
                entries as f32 * per_entry,
                most_entries as f32 * per_entry,
                lines as f32 * bytes,
            ],
            memory: [rows * cols, rows + cols]
                .map(|entries| entries * batches * bytes / bandwidth / multiprocessors as f32),
        }
    }

    /// The clocks for these terms in this many parts.
    pub fn clocks(&self, terms: usize, parts: usize) -> f32 {
        let Kind { crowded, alone } = self.kind;
        let [arithmetic, all_threads, bytes] = self.term;
        let (blocks, part) = (
            self.blocks.saturating_mul(parts),
            terms as f32 / parts as f32,
        );
        let bounds = [
            blocks.div_ceil(self.multiprocessors) as f32
                * (crowded[0] + part * (crowded[1] * arithmetic + crowded[2] * bytes)),
            blocks.div_ceil(self.wave) as f32 * (alone[0] + part * alone[1] * all_threads),
            self.memory[0] + self.memory[1] * terms as f32,
        ];
        // The three overlap, but not perfectly.
        let sum: f64 = bounds.map(|bound| f64::from(bound).powi(4)).iter().sum();
        let whole = sum.sqrt().sqrt() as f32;
        match parts {
            1 => whole,
            _ => whole + SPLIT_CLOCKS + parts as f32 * self.memory[0],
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
