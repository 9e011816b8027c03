//! Choosing a kernel, and how its lanes share a row.

use bytemuck::Pod;

use super::pattern::Pattern;
use super::tile::{self, Bytes, Plan, Prefetch, RAGGED, Reading};
use super::{Format, SparseRef, Structure};
use crate::{Card, Layout, MatrixRef};

const WARP: usize = 32;
const CACHE_LINE: usize = 128;
/// Smaller blocks leave too much of an 8 × 8 fragment empty.
const LEAST_TENSOR_BLOCK: usize = 6;
/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 256;

/// A kernel's tile, and the plan of a launch over the whole output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub rows: usize,
    pub reading: Reading,
    /// The columns that the lanes of a row take together.
    pub span: usize,
    pub plan: Plan,
}

/// Whether runs of `run` entries are aligned, at these distances in entries from `address`.
fn is_aligned<T>(address: u64, distances: &[usize], run: usize) -> bool {
    address.is_multiple_of((run * size_of::<T>()) as u64)
        && distances
            .iter()
            .all(|distance| distance.is_multiple_of(run))
}

fn reading_of<A, B: Pod, S>(block: usize, b: MatrixRef<'_, B>, card: &Card) -> Reading {
    let rows = tile::rows_for(block, Reading::Packed);
    let run = tile::pack(
        tile::cols(rows, Reading::Packed, size_of::<S>()),
        size_of::<B>(),
    );
    let exists = |reading| {
        tile::is_useful(
            tile::rows_for(block, reading),
            reading,
            size_of::<A>(),
            size_of::<B>(),
        )
    };
    let shape = b.shape();
    let distances = [shape.cols, shape.leading_dimension, shape.batch_stride];
    let is_packed = exists(Reading::Packed)
        && shape.layout == Layout::RowMajor
        && b.address()
            .is_some_and(|address| is_aligned::<B>(address, &distances, run));
    let tensor_cores_pay = exists(Reading::Tensor16)
        && card.sm >= 90
        && card.fp32_to_fp64_ratio <= 4
        && block >= LEAST_TENSOR_BLOCK;
    match shape.cols {
        1 => Reading::Single,
        4..=16 if tensor_cores_pay => Reading::Tensor16,
        17.. if tensor_cores_pay => Reading::Tensor32,
        _ if is_packed => Reading::Packed,
        _ => Reading::Strided,
    }
}

fn prefetch<A>(pattern: Pattern<'_>, tile_rows: usize) -> Prefetch {
    let (block, line) = (pattern.block, CACHE_LINE / size_of::<A>());
    let (lines, line_step) = match (pattern.addressing.down, pattern.addressing.right) {
        (down, 1) if down == block => ((tile_rows.min(block) * block).div_ceil(line), line),
        (down, 1) => (tile_rows.min(block), down),
        (_, right) => (block, right),
    };
    // The loads of a large block run through its lines fast enough by themselves.
    let ahead = match block {
        ..RAGGED => 2,
        RAGGED..32 => 1,
        _ => u32::MAX,
    };
    Prefetch {
        ahead,
        lines: lines as u32,
        line_bytes: line_step.wrapping_mul(size_of::<A>()),
    }
}

/// The lanes that a row's blocks are dealt to, where `lanes` stand side by side in each of `tiles`.
fn split_of(structure: &Structure, lanes: usize, tiles: usize, reading: Reading) -> usize {
    let (pattern, card) = (structure.pattern(), structure.device().card());
    // Adding up the parts takes time, so a row has only the lanes that share its cache lines well.
    let least = match pattern.block {
        _ if pattern.piece_places > 0 => WARP,
        ..RAGGED if reading != Reading::Single => 4,
        _ => 8,
    };
    let to_fill_card = card.multiprocessors as usize * BUSY_THREADS / tiles;
    let mean_slots = structure.slots() / pattern.block_rows;
    1 << (to_fill_card.clamp(least, WARP) / lanes)
        .min(mean_slots / 2)
        .max(1)
        .ilog2()
}

/// The choice for A·B with sums of type `S`.
pub(super) fn choose<A: Pod, B: Pod, S>(a: SparseRef<'_, A>, b: MatrixRef<'_, B>) -> Choice {
    let (pattern, card) = (a.structure.pattern(), a.structure.device().card());
    let reading = reading_of::<A, B, S>(pattern.block, b, card);
    let rows = tile::rows_for(pattern.block, reading);
    let tile_cols = tile::cols(rows, reading, size_of::<S>());
    let strips = pattern.block.div_ceil(rows * reading.lanes_down());

    let (lanes, split) = if reading.is_tensor() {
        (WARP / reading.lanes_down(), reading.lanes_down())
    } else {
        let lanes = b.cols().div_ceil(tile_cols).min(WARP).next_power_of_two();
        let tiles = (pattern.block_rows * strips).saturating_mul(b.batches());
        (lanes, split_of(a.structure, lanes, tiles, reading))
    };

    let opposite = a.conjugated != b.is_conjugated();
    let addressing = pattern.addressing;
    let distances = [
        addressing.down,
        addressing.value.row,
        addressing.value.slot,
        a.value_stride,
    ];
    let run = tile::pack(tile::depth(rows, size_of::<A>()), size_of::<A>());
    // These wrap only where a stride is never taken.
    let b_down = (b.row_stride() as usize).wrapping_mul(size_of::<B>());
    let b_block = u32::try_from(b_down.saturating_mul(pattern.block));
    let is_fast = !opposite
        && addressing.right == 1
        && is_aligned::<A>(a.values.address(), &distances, run)
        && b_block.is_ok()
        && b.rows().div_ceil(pattern.block).max(pattern.width) < i32::MAX as usize;
    let is_wide = !pattern.columns.wide.is_empty();
    let bytes = Bytes {
        a_down: addressing.down.wrapping_mul(size_of::<A>()),
        a_trip: addressing.value.slot.wrapping_mul(split * size_of::<A>()),
        index_trip: addressing
            .index
            .slot
            .wrapping_mul(split * if is_wide { 8 } else { 4 }),
        b_down,
        b_block: b_block.unwrap_or(0),
    };
    Choice {
        rows,
        reading,
        span: lanes * tile_cols,
        plan: Plan {
            first_row: 0,
            first_col: 0,
            cols: b.cols(),
            first_batch: 0,
            strips: strips as u32,
            lane_shift: lanes.ilog2(),
            split_shift: split.ilog2(),
            value_stride: a.value_stride,
            fast_cols: if is_fast {
                (b.rows() / pattern.block) as u32
            } else {
                0
            },
            reads_high_words: is_wide && !matches!(a.structure.format(), Format::Bsr(_)),
            bytes,
            prefetch: prefetch::<A>(pattern, rows * reading.lanes_down()),
            opposite,
            of_pieces: false,
        },
    }
}
