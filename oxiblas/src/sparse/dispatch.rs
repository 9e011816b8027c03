//! Choosing a kernel, and how its lanes share a row.

use bytemuck::Pod;

use super::tile::{self, Divisor, LINE, Plan, Reading, Staging, TEAM, THREADS, WIDEST};
use super::{Format, SparseRef};
use crate::{Layout, MatrixMut, MatrixRef, Shape};

const WARP: usize = 32;
/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 512;
/// A copy of B pays if the product reads each of its rows about this often.
const READS_TO_PACK: usize = 6;
/// What an H100's L2 cache keeps from one product to the next. With more, evicting A first costs time.
const KEPT_BYTES: f64 = 28e6;
/// Links have 31 bits.
const MOST_LINKS: usize = i32::MAX as usize;

/// A kernel's tile, and how the threads of a task stand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub reading: Reading,
    pub rows: usize,
    /// The threads side by side.
    lanes: usize,
    /// The lanes that a row's cells are dealt to. With FMAs, nothing else decides the bits.
    split: usize,
    /// The entries in each row of a copy of B, if the kernel is to read one.
    pub packing: Option<usize>,
}

/// Whether matrices at `address` consist of aligned runs of `run` entries along their rows.
fn has_runs<T>(address: Option<u64>, shape: Shape, run: usize) -> bool {
    let distances = [shape.cols, shape.leading_dimension, shape.batch_stride];
    shape.layout == Layout::RowMajor
        && address.is_some_and(|address| address.is_multiple_of((run * size_of::<T>()) as u64))
        && distances
            .iter()
            .all(|distance| distance.is_multiple_of(run))
}

/// The tile's rows, if a kernel reads B in this way for A, with sums of type `S`.
fn rows_of<A: Pod, S>(a: SparseRef<'_, A>, reading: Reading) -> Option<usize> {
    let rows = tile::rows_for(a.structure.shape().block, reading, size_of::<A>());
    tile::is_useful(rows, reading, size_of::<A>(), size_of::<S>()).then_some(rows)
}

impl Choice {
    /// The choice for A·B with sums of type `S`, for each of `batches`.
    pub fn new<A: Pod, B: Pod, S>(
        a: SparseRef<'_, A>,
        b: MatrixRef<'_, B>,
        batches: usize,
    ) -> Self {
        Self::on_tensor_cores::<A, S>(a, b.cols())
            .unwrap_or_else(|| Self::with_fmas::<A, B, S>(a, b, batches))
    }

    fn on_tensor_cores<A: Pod, S>(a: SparseRef<'_, A>, cols: usize) -> Option<Self> {
        let (card, block) = (a.structure.device().card(), a.structure.shape().block);
        if card.sm < 90 || card.fp32_to_fp64_ratio > 4 || block < tile::LEAST_TENSOR_BLOCK {
            return None;
        }
        // FMAs are faster on one or two columns, and as fast where their cells fit well.
        let fits_cells =
            block.is_multiple_of(tile::rows_for(block, Reading::Single, size_of::<A>()));
        if size_of::<A>() < 16 && (cols <= 2 || block == 6 || size_of::<A>() == 4 && fits_cells) {
            return None;
        }
        // A wider tile is about this much faster for each column, spare ones included.
        let tiles = [
            (Reading::Tensor8, 20),
            (Reading::Tensor16, 12),
            (Reading::Tensor32, 10),
        ];
        let (_, reading, rows) = tiles
            .into_iter()
            .filter_map(|(reading, cost)| {
                let cost = cols
                    .next_multiple_of(8 * reading.runs())
                    .saturating_mul(cost);
                Some((cost, reading, rows_of::<A, S>(a, reading)?))
            })
            .min_by_key(|tile| tile.0)?;
        // The warps of a block of threads share A through the cache.
        let warps = 1 << (cols.div_ceil(8 * reading.runs()) | (THREADS / WARP)).trailing_zeros();
        Some(Self {
            reading,
            rows,
            lanes: warps * WARP,
            split: 1,
            packing: None,
        })
    }

    fn with_fmas<A: Pod, B: Pod, S>(
        a: SparseRef<'_, A>,
        b: MatrixRef<'_, B>,
        batches: usize,
    ) -> Self {
        let (shape, cols) = (a.structure.shape(), b.cols());
        let rows = tile::rows_for(shape.block, Reading::Single, size_of::<A>());
        let (strips, run) = (
            shape.block.div_ceil(rows),
            Reading::Narrow.run(size_of::<S>()),
        );
        let is_ready =
            has_runs::<B>(b.address(), b.shape(), run) && a.conjugated == b.is_conjugated();
        let reads = a.structure.slots().saturating_mul(strips) / shape.block_cols().max(1);
        // Short rows of B are read well enough entry by entry.
        let is_worth_packing = reads >= READS_TO_PACK && (b.col_stride() != 1 || cols > 32 / run);
        let reads_runs = cols > 1 && (is_ready || is_worth_packing);
        // Only a team that is complete takes several runs.
        let fits = |reading: Reading| {
            reading.runs() == 1 || cols.is_multiple_of(TEAM * reading.cols(size_of::<S>()))
        };
        let reading = [Reading::Wide, Reading::Narrow]
            .into_iter()
            .find(|&reading| reads_runs && fits(reading) && rows_of::<A, S>(a, reading).is_some())
            .unwrap_or(Reading::Single);
        // Where a run is one entry, only another layout is worth a copy.
        let packs = reads_runs && !is_ready && (reading != Reading::Single || b.col_stride() != 1);
        let choice = Self {
            reading,
            rows,
            lanes: cols
                .div_ceil(reading.cols(size_of::<S>()))
                .min(WARP)
                .next_power_of_two(),
            split: 1,
            packing: packs.then(|| cols.next_multiple_of(run)),
        };
        Self {
            split: choice.best_split(a, strips, batches),
            ..choice
        }
    }

    /// More lanes to a row mean more warps to set up and more sums to add, but longer copies.
    fn best_split<A: Pod>(self, a: SparseRef<'_, A>, strips: usize, batches: usize) -> usize {
        let (pattern, card) = (a.structure.pattern(), a.structure.device().card());
        let mean_cells = a.structure.slots() / pattern.block_rows * strips;
        let tasks = (pattern.block_rows * strips).saturating_mul(batches);
        let to_fill_card = card.multiprocessors as usize * BUSY_THREADS / tasks;
        // The lanes that a task should have, and those that it must.
        let (wanted, least) = match tile::is_staged(self.rows, self.reading) {
            true if self.rows == 3 && self.lanes * size_of::<A>() >= 64 => (2 * TEAM, TEAM),
            true => (TEAM, TEAM),
            false => (self.lanes * (mean_cells / 4), 1),
        };
        // A warp is as slow as its longest row.
        let wanted = if pattern.piece_places > 0 {
            WARP
        } else {
            wanted.max(to_fill_card).min(WARP)
        };
        let useful = (wanted / self.lanes).min(mean_cells / 2);
        1 << useful.max(least.div_ceil(self.lanes)).ilog2()
    }

    /// The same sums from B as it is, for when there is no room for a copy.
    pub fn unpacked(self) -> Self {
        Self {
            reading: self.packing.map_or(self.reading, |_| Reading::Single),
            packing: None,
            ..self
        }
    }

    /// The rows of a strip.
    pub fn height(self) -> usize {
        self.rows * self.reading.lanes_down()
    }

    /// The columns that the threads of a task take together.
    pub fn span<S>(self) -> usize {
        self.lanes / self.reading.lanes_down() * self.reading.cols(size_of::<S>())
    }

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
        let slack = WIDEST - (1 << (pitch | WIDEST).trailing_zeros());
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
        let pattern = a.structure.pattern();
        let (block, is_bsr) = (
            pattern.block,
            matches!(a.structure.format(), Format::Bsr(_)),
        );
        let starts = [
            a.values.address() as usize,
            a.value_stride.wrapping_mul(size_of::<A>()),
        ];
        let is_aligned = starts.iter().all(|start| start.is_multiple_of(WIDEST));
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
        let flags = [
            (Plan::EVICTS_A, others < KEPT_BYTES),
            (Plan::CONJUGATE, a.conjugated),
            (Plan::OPPOSITE, a.conjugated != b.is_conjugated()),
            (
                Plan::CONTIGUOUS,
                block == rows && is_bsr && pattern.addressing.right == 1 && is_aligned,
            ),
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
