//! Choosing a kernel, and how its lanes share a row.

use bytemuck::Pod;

use super::SparseRef;
use super::plan::{has_runs, is_contiguous};
use super::tile::{self, Reading, TEAM, WARP};
use crate::{Layout, MatrixRef, Shape};

/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 1024;
/// The same in warps on tensor cores.
const BUSY_WARPS: usize = 12;
/// The warps of a task on tensor cores.
const MOST_WARPS: usize = 4;
/// To start and finish a warp's tile takes as long as to sum this many terms.
const WARP_TERMS: usize = 16;
/// For warps to add up their sums takes as long as this many more.
const SPLIT_TERMS: usize = 32;
/// The most terms of a sum that takes less time than its scattered store.
const SHORT_SUM: usize = 32;
/// A multiprocessor reads about this many scattered entries in the time of one more launch.
const READS_FOR_A_LAUNCH: f64 = 8192.0;
/// A copy of B pays if the product reads each of its rows about this often.
const READS_TO_PACK: usize = 4;

/// A kernel's tile, and how the threads of a task stand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub reading: Reading,
    pub rows: usize,
    /// The threads side by side.
    pub lanes: usize,
    /// The lanes, or on tensor cores the warps, that a row's terms are dealt to. With FMAs, nothing
    /// else decides the bits.
    pub split: usize,
    /// The entries in each row of a copy of B, if the kernel is to read one.
    pub packing: Option<usize>,
}

/// The tile's rows, if a kernel reads B in this way for A, with sums of type `S`.
fn rows_of<A, S>(block: usize, reading: Reading) -> Option<usize> {
    let rows = tile::rows_for(block, reading, size_of::<A>());
    tile::is_useful(rows, reading, size_of::<A>(), size_of::<S>()).then_some(rows)
}

/// The sizes that a choice goes by.
#[derive(Clone, Copy)]
struct Work {
    block: usize,
    /// The block rows of the whole batch.
    block_rows: usize,
    /// The slots of a row, on average.
    slots: usize,
    cols: usize,
    /// Whether B consists of aligned runs, as `Reading::Narrow` needs them.
    has_runs: bool,
    multiprocessors: usize,
}

impl Work {
    /// The strips of all rows, if they are this high.
    fn tasks(self, height: usize) -> usize {
        self.block_rows.saturating_mul(self.block.div_ceil(height))
    }

    fn suits_tensor_cores<A>(self) -> bool {
        let Self { block, cols, .. } = self;
        let side = tile::rows_for(block, Reading::Single, size_of::<A>());
        // FMAs are faster on one or two columns, and where their cells fit and are used well.
        let fits = block.is_multiple_of(side) && (block <= 8 || self.has_runs && cols >= 48);
        let suits_fmas =
            size_of::<A>() < 16 && (cols <= 2 || block == 6 || size_of::<A>() == 4 && fits);
        let is_large = self.tasks(8) >= 3 * self.multiprocessors;
        block >= tile::LEAST_TENSOR_BLOCK && !(suits_fmas && is_large)
    }
}

/// How FMAs are to read B, and whether that is from a copy.
fn fma_reading<A: Pod, B: Pod, S>(
    a: SparseRef<'_, A>,
    b: MatrixRef<'_, B>,
    work: Work,
) -> (Reading, bool) {
    let Work {
        block,
        cols,
        has_runs,
        ..
    } = work;
    let (run, is_by_rows) = (Reading::Narrow.run(size_of::<S>()), b.col_stride() == 1);
    let exists = |reading| rows_of::<A, S>(block, reading).is_some();
    // A small product does better with more threads.
    let is_large = work.tasks(4).saturating_mul(cols) >= work.multiprocessors * BUSY_THREADS;
    let doubles = is_by_rows && exists(Reading::Double) && cols > TEAM && is_large;
    let reads_runs = match has_runs {
        // Runs would leave too few lanes side by side.
        true => cols > 1 && !(block == 2 && cols <= 4 && run == 2),
        false => cols > 1 && !doubles && is_worth_packing(a, b, work, run),
    };
    // Only a team that is complete takes several runs.
    let fills_teams = cols.is_multiple_of(TEAM * Reading::Wide.cols(size_of::<S>()));
    let reading = match reads_runs {
        true if fills_teams => Reading::Wide,
        true if exists(Reading::Narrow) => Reading::Narrow,
        _ if doubles => Reading::Double,
        _ => Reading::Single,
    };
    // Where a run is one entry, only another layout is worth a copy.
    let packs = reads_runs && !has_runs && (reading != Reading::Single || !is_by_rows);
    (reading, packs)
}

/// Whether a copy of B, in aligned rows of whole runs, saves more than it takes.
fn is_worth_packing<A: Pod, B: Pod>(
    a: SparseRef<'_, A>,
    b: MatrixRef<'_, B>,
    work: Work,
    run: usize,
) -> bool {
    let side = tile::rows_for(work.block, Reading::Single, size_of::<A>());
    let (slots, block_cols) = (a.structure.slots(), a.structure.shape().block_cols());
    let per_row = slots.saturating_mul(work.block.div_ceil(side)) / block_cols.max(1);
    let entries = work.tasks(side) as f64 * (work.slots * work.block) as f64 * work.cols as f64;
    let each = entries / work.multiprocessors as f64;
    match b.col_stride() {
        // Rows are read well enough entry by entry, above all short ones.
        1 => {
            work.cols > WARP / run
                && per_row >= 3 * READS_TO_PACK
                && each >= 16.0 * READS_FOR_A_LAUNCH
        }
        _ => work.cols > 2 && per_row >= READS_TO_PACK && each >= READS_FOR_A_LAUNCH,
    }
}

impl Choice {
    /// The choice for A·B with sums of type `S`, and an output of shape `c`, that is to fill so many
    /// `multiprocessors`.
    pub fn new<A: Pod, B: Pod, S>(
        a: SparseRef<'_, A>,
        b: MatrixRef<'_, B>,
        c: Shape,
        multiprocessors: u32,
    ) -> Self {
        let (shape, card) = (a.structure.shape(), a.structure.device().card());
        let work = Work {
            block: shape.block,
            block_rows: shape.block_rows().saturating_mul(c.batches),
            slots: a.structure.slots() / shape.block_rows(),
            cols: c.cols,
            has_runs: has_runs::<B>(b.address(), b.shape(), Reading::Narrow.run(size_of::<S>())),
            multiprocessors: multiprocessors as usize,
        };
        let has_tensor_cores = card.sm >= 90 && card.fp32_to_fp64_ratio <= 4;
        (has_tensor_cores && work.suits_tensor_cores::<A>())
            .then(|| Self::on_tensor_cores::<A, S>(work))
            .flatten()
            .or_else(|| Self::paired::<A, B, S>(a, b, work))
            .unwrap_or_else(|| Self::with_fmas::<A, B, S>(a, b, c.layout, work))
    }

    /// One that needs no copy of B.
    fn in_place(reading: Reading, rows: usize, lanes: usize, split: usize) -> Self {
        Self {
            reading,
            rows,
            lanes,
            split,
            packing: None,
        }
    }

    fn on_tensor_cores<A, S>(work: Work) -> Option<Self> {
        // A wider tile is about this much faster for each column, spare ones included.
        let tiles = [
            (Reading::Tensor8, 20),
            (Reading::Tensor16, 12),
            (Reading::Tensor32, 10),
        ];
        let terms = work.slots * work.block;
        let mut best: Option<(f64, Self)> = None;
        for (reading, cost) in tiles {
            let Some(rows) = rows_of::<A, S>(work.block, reading) else {
                continue;
            };
            let across = work.cols.div_ceil(8 * reading.runs());
            let warps = work.tasks(8 * rows) as f64 * across as f64;
            for split in [1, 2, 4] {
                // Too few warps take as long as enough of them.
                let turns = (warps * split as f64).max((work.multiprocessors * BUSY_WARPS) as f64);
                let rest = WARP_TERMS + usize::from(split > 1) * SPLIT_TERMS;
                let each = terms.div_ceil(split).next_multiple_of(16) + rest;
                let time = turns * each as f64 * (cost * reading.runs() * rows) as f64;
                // The warps of a block of threads share A through the cache.
                let lanes = WARP << (across | (MOST_WARPS / split)).trailing_zeros();
                if best.is_none_or(|(least, _)| time < least) {
                    best = Some((time, Self::in_place(reading, rows, lanes, split)));
                }
            }
        }
        best.map(|(_, choice)| choice)
    }

    /// For a large, plain BSR matrix with blocks of 2 and rows of some length, and two runs of columns.
    fn paired<A: Pod, B: Pod, S>(
        a: SparseRef<'_, A>,
        b: MatrixRef<'_, B>,
        work: Work,
    ) -> Option<Self> {
        let (reading, lanes, split) = (Reading::Paired, 2, tile::PAIRED_SPLIT);
        let rows = rows_of::<A, S>(work.block, reading).filter(|&rows| rows == work.block)?;
        let suits = work.has_runs
            && work.cols == lanes * reading.cols(size_of::<S>())
            && work.slots >= 3 * split
            && work.block_rows >= work.multiprocessors * BUSY_THREADS / (2 * lanes * split);
        let is_plain = || {
            is_contiguous(a, rows)
                && a.structure.pattern().columns.wide.is_empty()
                && b.rows().is_multiple_of(rows)
                && b.row_stride() as usize <= u32::MAX as usize / (rows * size_of::<B>())
        };
        (suits && !a.structure.has_pieces() && is_plain())
            .then_some(Self::in_place(reading, rows, lanes, split))
    }

    fn with_fmas<A: Pod, B: Pod, S>(
        a: SparseRef<'_, A>,
        b: MatrixRef<'_, B>,
        output: Layout,
        work: Work,
    ) -> Self {
        let Work { block, cols, .. } = work;
        let rows = tile::rows_for(block, Reading::Single, size_of::<A>());
        let (reading, packs) = fma_reading::<A, B, S>(a, b, work);

        let across = cols.div_ceil(reading.cols(size_of::<S>()));
        let cells = work.slots * block.div_ceil(rows);
        // A small product waits for one cell after another, so its lanes take cells before columns.
        let to_fill_card = work.multiprocessors * BUSY_THREADS / work.tasks(rows) / across;
        let spread = 1 << to_fill_card.min(cells / 2).clamp(1, WARP).ilog2();
        // Short sums are bound by their stores, which several rows to a warp bring together.
        let is_bound_by_stores = output == Layout::ColMajor && work.slots * block <= SHORT_SUM;
        let most_lanes = (WARP / spread).min(if is_bound_by_stores { TEAM } else { WARP });
        // Several runs lie a team apart.
        let least_lanes = if reading.runs() > 1 { TEAM } else { 1 };
        let lanes = across.min(most_lanes).max(least_lanes).next_power_of_two();

        // More lanes to a row mean more warps to set up and more sums to add, but longer copies.
        // These are the lanes that a task should have, and those that it must.
        let (wanted, least) = match tile::is_staged(rows, reading) {
            true if rows == 3 && lanes * size_of::<A>() >= 64 => (2 * TEAM, TEAM),
            true => (TEAM, TEAM),
            false => (lanes * (cells / 4), 1),
        };
        // A warp is as slow as its longest row.
        let wanted = match a.structure.has_pieces() {
            true => WARP,
            false => wanted.max(lanes * spread).min(WARP),
        };
        let useful = (wanted / lanes).min(cells / 2);
        Self {
            reading,
            rows,
            lanes,
            split: 1 << useful.max(least.div_ceil(lanes)).ilog2(),
            packing: packs.then(|| cols.next_multiple_of(Reading::Narrow.run(size_of::<S>()))),
        }
    }

    /// The same sums from B as it is, for when there is no room for a copy.
    pub fn unpacked(self) -> Self {
        Self {
            reading: self.packing.map_or(self.reading, |_| Reading::Single),
            packing: None,
            ..self
        }
    }

    /// The threads of a block.
    pub fn threads<A>(self) -> usize {
        tile::threads(self.rows, self.reading, size_of::<A>())
    }

    /// The rows of a strip.
    pub fn height(self) -> usize {
        self.rows * self.reading.lanes_down()
    }

    /// The columns that the threads of a task take together.
    pub fn span<S>(self) -> usize {
        self.lanes / self.reading.lanes_down() * self.reading.cols(size_of::<S>())
    }
}
