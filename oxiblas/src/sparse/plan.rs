//! What a chosen kernel is told about its operands.

use bytemuck::Pod;

use super::dispatch::Choice;
use super::pattern::Pattern;
use super::tile::{self, Divisor, LINE, Plan, Staging, WARP, WIDEST};
use super::{Format, SparseRef};
use crate::{Layout, MatrixMut, MatrixRef, Shape};

/// What an H100's L2 cache keeps from one product to the next. With more, evicting A first costs time,
/// unless A has large cells.
const KEPT_BYTES: f64 = 28e6;
/// The bytes of such a cell.
const LARGE_CELL: usize = 256;
/// Links have 31 bits.
const MOST_LINKS: usize = i32::MAX as usize;

/// Whether matrices at `address` consist of aligned runs of `run` entries along their rows.
pub(super) fn has_runs<T>(address: Option<u64>, shape: Shape, run: usize) -> bool {
    let distances = [shape.cols, shape.leading_dimension, shape.batch_stride];
    shape.layout == Layout::RowMajor
        && address.is_some_and(|address| address.is_multiple_of((run * size_of::<T>()) as u64))
        && distances
            .iter()
            .all(|distance| distance.is_multiple_of(run))
}

/// Whether A consists of cells of this `side` that follow one another by rows, from an aligned start.
pub(super) fn is_contiguous<A: Pod>(a: SparseRef<'_, A>, side: usize) -> bool {
    let starts = [
        a.values.address() as usize,
        a.value_stride.wrapping_mul(size_of::<A>()),
    ];
    let is_by_rows = match a.structure.format() {
        Format::Bsr(layout) => layout == Layout::RowMajor || side == 1,
        _ => false,
    };
    let align = tile::cell_align(side, size_of::<A>());
    is_by_rows
        && a.structure.shape().block == side
        && starts.iter().all(|start| start.is_multiple_of(align))
}

impl Choice {
    /// As many cells as fit in each task's share of a warp's stage.
    fn staging<A: Pod, B: Pod>(self, block: usize, b: MatrixRef<'_, B>) -> Staging {
        let Self {
            rows: side,
            lanes,
            split,
            ..
        } = self;
        let pitch = tile::cell_pitch(side, size_of::<A>());
        let room = tile::stage_bytes(side, size_of::<A>()) / (WARP / (lanes * split));
        // A copy may start before its first cell.
        let slack = WIDEST - tile::cell_align(side, size_of::<A>());
        let needed = |cells: usize| {
            (4 * cells).next_multiple_of(WIDEST) + (cells * pitch + slack).next_multiple_of(WIDEST)
        };
        let copied = tile::stage_turns(side, size_of::<A>()) * lanes * split * WIDEST;
        let mut cells = (copied - slack) / (side * side * size_of::<A>());
        // Whole trips, unless that leaves much of the stage empty. Any multiple of the split deals
        // each lane the same cells.
        let trip = split * tile::together(side, self.reading);
        let trip = if cells < 2 * trip { split } else { trip };
        while needed(cells) > room || cells > trip && !cells.is_multiple_of(trip) {
            cells -= 1;
        }
        // A task's cells start in the bank after those that the last task reads at the same time.
        let skew = (split * pitch).next_multiple_of(WIDEST);
        let skewed = needed(cells) + skew.wrapping_sub(needed(cells)) % LINE;

        let (link_rows, links) = match block == side {
            true => (side, b.rows() / side),
            false => (1, b.rows().saturating_sub(side - 1)),
        };
        let link_bytes =
            u32::try_from((b.row_stride() as usize).saturating_mul(link_rows * size_of::<B>()));
        Staging {
            cells: cells as u32,
            units: (if skewed <= room {
                skewed
            } else {
                needed(cells)
            } / WIDEST) as u32,
            link_units: (4 * cells).div_ceil(WIDEST) as u32,
            link_bytes: link_bytes.unwrap_or(0),
            whole_links: link_bytes.map_or(0, |_| links.min(MOST_LINKS) as u32),
        }
    }

    /// The plan of every launch, but for its part of `c`.
    pub fn plan<A: Pod, B: Pod, S, O: Pod>(
        self,
        a: SparseRef<'_, A>,
        pattern: Pattern<'_>,
        b: MatrixRef<'_, B>,
        c: &MatrixMut<'_, O>,
    ) -> Plan {
        let Self {
            reading,
            rows,
            lanes,
            split,
            ..
        } = self;
        let (block, is_bsr) = (
            pattern.block,
            matches!(a.structure.format(), Format::Bsr(_)),
        );
        let is_wide = !pattern.columns.wide.is_empty();
        // A wide index may be padding, or a far column, by its high word alone.
        let has_high_words = is_wide && (!is_bsr || b.rows() / block >= MOST_LINKS);
        let index_bytes = if is_wide { 8 } else { 4 };
        let [b_len, c_len] = [b.shape(), c.shape()].map(|shape| {
            shape
                .rows
                .saturating_mul(shape.cols)
                .saturating_mul(shape.batches)
        });
        let others = [
            (b_len, size_of::<B>()),
            (c_len, size_of::<O>()),
            (a.structure.slots(), index_bytes),
        ];
        let others: f64 = others
            .iter()
            .map(|&(len, bytes)| len as f64 * bytes as f64)
            .sum();
        let conjugates_sums = if reading.is_tensor() {
            a.conjugated
        } else {
            b.is_conjugated()
        };
        let has_large_cells = rows * rows * size_of::<A>() >= LARGE_CELL;
        let flags = [
            (Plan::EVICTS_A, others < KEPT_BYTES || has_large_cells),
            (Plan::CONJUGATE, conjugates_sums),
            (Plan::OPPOSITE, a.conjugated != b.is_conjugated()),
            (Plan::CONTIGUOUS, is_contiguous(a, rows)),
            (Plan::INDICES_LINK, block == rows && !has_high_words),
            (
                Plan::STORES_RUNS,
                has_runs::<O>(c.as_ref().address(), c.shape(), reading.run(size_of::<S>())),
            ),
            (
                Plan::SIMPLE_PATTERN,
                !is_wide && pattern.offsets.wide.is_empty() && pattern.piece_places == 0,
            ),
        ];
        Plan {
            first_row: 0,
            first_col: 0,
            cols: 0,
            first_batch: 0,
            strips: Divisor::new(block.div_ceil(self.height()) as u32),
            lane_shift: lanes.ilog2(),
            split: split as u32,
            task_threads: (lanes * split) as u32,
            task_shift: (lanes * split).ilog2(),
            block_tasks: (self.threads::<A>() / (lanes * split)) as u32,
            value_stride: a.value_stride,
            index_step: pattern.addressing.index.slot * index_bytes,
            staging: match tile::is_staged(rows, reading) {
                true => self.staging::<A, B>(block, b),
                false => Staging::default(),
            },
            flags: flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum(),
        }
    }
}
