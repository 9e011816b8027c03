//! Choosing a kernel, and how its lanes share a row.

use bytemuck::Pod;

use super::tile::{self, Divisor, LEAST_TENSOR_BLOCK, LINE, Plan, Reading, Staging, TEAM, THREADS, WIDEST};
use super::{Format, SparseRef, Structure};
use crate::{Layout, MatrixMut, MatrixRef, Shape};

const WARP: usize = 32;
/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 512;
/// A copy of B pays if the product reads each of its rows about this often.
const READS_TO_PACK: usize = 6;
const MOST_LINKS: usize = i32::MAX as usize;

pub(super) fn patched(kernel: &'static crate::kernel::Kernel, plan: Plan) -> &'static crate::kernel::Kernel { // TUNE
    static CACHE: std::sync::Mutex<Vec<(&str, usize, &'static crate::kernel::Kernel)>> = std::sync::Mutex::new(Vec::new());
    let (m, p) = (tune("x", 0), tune("p", 0));
    let bytes = if tune("trim", 0) == 1 { (128 >> plan.task_shift) * plan.staging.units * 16 } else { kernel.shared_bytes };
    if m == 0 && p == 0 && bytes == kernel.shared_bytes { return kernel; }
    let x = m + 100 * p + 10000 * bytes as usize;
    let mut cache = CACHE.lock().unwrap();
    if let Some(hit) = cache.iter().find(|e| e.0 == kernel.name && e.1 == x) { return hit.2; }
    let mut ptx: String = kernel.ptx.lines().map(|l| if m > 0 && l.contains(".minnctapersm") { format!(".minnctapersm {m}\n") } else { format!("{l}\n") }).collect();
    if p & 1 == 1 { ptx = ptx.replace("evict_first", "evict_normal"); }
    if p & 2 == 2 { ptx = ptx.replace("L2::128B", "L2::256B"); }
    if p & 4 == 4 { ptx = ptx.replace(".L2::128B", ""); }
    if p & 8 == 8 { ptx = ptx.replace("st.global.v", "st.global.cs.v"); }
    if p & 16 == 16 { ptx = ptx.replace("ld.global.nc.v", "ld.global.nc.L2::128B.v"); }
    let new = &*Box::leak(Box::new(crate::kernel::Kernel { ptx: ptx.leak(), shared_bytes: bytes, ..*kernel }));
    cache.push((kernel.name, x, new));
    new
}

fn tune(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// A kernel's tile, and how the threads of a task stand. The bits of a result depend only on
/// `lanes`, `split`, and whether tensor cores are used.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    pub reading: Reading,
    pub rows: usize,
    /// The threads side by side.
    lanes: usize,
    /// The lanes that a row's cells are dealt to.
    split: usize,
    /// The entries in each row of a copy of B, if the kernel is to read one.
    pub packing: Option<usize>,
}

/// Whether matrices at `address` consist of aligned runs of `run` entries along their rows.
fn has_runs<T>(address: Option<u64>, shape: Shape, run: usize) -> bool {
    let distances = [shape.cols, shape.leading_dimension, shape.batch_stride];
    shape.layout == Layout::RowMajor
        && address.is_some_and(|address| address.is_multiple_of((run * size_of::<T>()) as u64))
        && distances.iter().all(|distance| distance.is_multiple_of(run))
}

/// The lanes that a row's cells are dealt to, where `lanes` stand side by side in each of `tasks`.
fn split_of(structure: &Structure, side: usize, is_staged: bool, lanes: usize, tasks: usize) -> usize {
    let (pattern, card) = (structure.pattern(), structure.device().card());
    // Adding up the parts takes time, but so does every load that a lane waits for.
    let least = match side {
        _ if pattern.piece_places > 0 => WARP,
        ..=3 if lanes > 8 => 16,
        _ => 8,
    };
    let mean_cells = structure.slots() / pattern.block_rows * pattern.block.div_ceil(side);
    if !is_staged {
        return 1 << (mean_cells / 4).clamp(1, WARP / lanes).ilog2();
    }
    let to_fill_card = card.multiprocessors as usize * BUSY_THREADS / tasks;
    let useful = (to_fill_card.clamp(least, WARP) / lanes).min(mean_cells / 2);
    1 << useful.max(TEAM.div_ceil(lanes)).ilog2()
}

/// As many cells as fit in each row's share of a warp's stage.
fn staging<A: Pod, B: Pod>(a: SparseRef<'_, A>, b: MatrixRef<'_, B>, side: usize, lanes: usize, split: usize) -> Staging {
    let pitch = tile::cell_pitch(side, size_of::<A>());
    let room = tile::stage_bytes(side, size_of::<A>()) / (WARP / (lanes * split));
    // A copy may start before its first cell.
    let slack = WIDEST - (1 << (pitch | WIDEST).trailing_zeros());
    let needed = |cells: usize| (4 * cells).next_multiple_of(WIDEST) + (cells * pitch + slack).next_multiple_of(WIDEST);
    let copied = tile::stage_turns(side, size_of::<A>()) * lanes * split * WIDEST;
    let mut cells = (copied - slack) / (side * side * size_of::<A>());
    while needed(cells) > room || cells > split && !cells.is_multiple_of(split) {
        cells -= 1;
    }
    // Rows lie in the banks as if each went on where the cells that the last one reads together end.
    let skew = (split * pitch).next_multiple_of(WIDEST);
    let skewed = needed(cells) + skew.wrapping_sub(needed(cells)) % LINE;
    let pattern = a.structure.pattern();
    let (link_rows, links) = match pattern.block == side {
        true => (side, b.rows() / side),
        false => (1, b.rows().saturating_sub(side - 1)),
    };
    let link_bytes = u32::try_from((b.row_stride() as usize).saturating_mul(link_rows * size_of::<B>()));
    Staging {
        cells: cells as u32,
        units: (if skewed <= room { skewed } else { needed(cells) } / WIDEST) as u32,
        link_bytes: link_bytes.unwrap_or(0),
        whole_links: link_bytes.map_or(0, |_| links.min(MOST_LINKS) as u32),
    }
}

impl Choice {
    /// The choice for A·B with sums of type `S`, for each of `batches`.
    pub fn new<A: Pod, B: Pod, S>(a: SparseRef<'_, A>, b: MatrixRef<'_, B>, batches: usize) -> Self {
        let (structure, cols) = (a.structure, b.cols());
        let (pattern, card) = (structure.pattern(), structure.device().card());
        let exists = |reading| tile::is_useful(1, reading, size_of::<A>(), size_of::<S>());
        if exists(Reading::Tensor8)
            && card.sm >= 90
            && card.fp32_to_fp64_ratio <= 4
            && pattern.block >= tune("tb", LEAST_TENSOR_BLOCK)
        {
            let widest = if pattern.block > 8 && size_of::<S>() == 8 && size_of::<A>() == 8 { 16 } else { 32 };
            let reading = match cols.min(tune("tw", widest)) {
                ..=8 => Reading::Tensor8,
                9..=16 => Reading::Tensor16,
                _ => Reading::Tensor32,
            };
            // The warps of a block of threads share A through the cache.
            let tiles = cols.div_ceil(8 * reading.runs());
            let warps = 1 << (tiles | THREADS / WARP).trailing_zeros();
            return Self { reading, rows: tune("tr", tile::rows_for(pattern.block, reading)), lanes: warps * WARP, split: 1, packing: None };
        }

        let side = tile::rows_for(pattern.block, Reading::Single);
        let run = Reading::Narrow.run(size_of::<S>());
        let is_ready = has_runs::<B>(b.address(), b.shape(), run) && a.conjugated == b.is_conjugated();
        let reads = structure.slots() * pattern.block.div_ceil(side) / b.rows().div_ceil(pattern.block).max(1);
        let has_runs = cols > 1 && (is_ready || reads >= tune("rp", READS_TO_PACK));
        let wide_cols = LINE / WIDEST * Reading::Wide.cols(size_of::<S>());
        let reading = match has_runs {
            true if cols.is_multiple_of(wide_cols) && tune("wide", 1) == 1 => Reading::Wide,
            true if exists(Reading::Narrow) => Reading::Narrow,
            _ => Reading::Single,
        };
        // Where a run is one entry, only another layout is worth a copy.
        let packs = has_runs && !is_ready && (reading != Reading::Single || b.col_stride() != 1);
        let lanes = cols.div_ceil(reading.cols(size_of::<S>())).min(tune("lanes", WARP)).next_power_of_two();
        let tasks = (pattern.block_rows * pattern.block.div_ceil(side)).saturating_mul(batches);
        Self {
            reading,
 rows: side,
           lanes,
            split: tune("split", split_of(structure, side, tile::is_staged(side, reading), lanes, tasks)),
            packing: packs.then(|| cols.next_multiple_of(run)),
        }
    }

    /// The same sums from B as it is, for when there is no room for a copy.
    pub fn unpacked(self) -> Self {
        Self { reading: Reading::Single, packing: None, ..self }
    }

    /// The columns that the threads of a task take together.
    pub fn span<S>(self) -> usize {
        self.lanes / self.reading.lanes_down() * self.reading.cols(size_of::<S>())
    }

    /// The plan of a launch over the whole of `c`.
    pub fn plan<A: Pod, B: Pod, S, O: Pod>(self, a: SparseRef<'_, A>, b: MatrixRef<'_, B>, c: &MatrixMut<'_, O>) -> Plan {
        let Self { reading, lanes, split, .. } = self;
        let block = a.structure.shape().block;
        let (rows, pattern) = (self.rows, a.structure.pattern());
        let is_bsr = matches!(a.structure.format(), Format::Bsr(_));
        let is_wide = !pattern.columns.wide.is_empty();
        let starts = [a.values.address() as usize, a.value_stride.wrapping_mul(size_of::<A>())];
        let is_aligned = starts.iter().all(|start| start.is_multiple_of(WIDEST));
        let run = reading.run(size_of::<S>());
        // A wide index may be padding, or a far column, by its high word alone.
        let has_high_words = is_wide && (!is_bsr || b.rows() / block >= MOST_LINKS);
        let flags = [
            (Plan::CONJUGATE, a.conjugated),
            (Plan::OPPOSITE, a.conjugated != b.is_conjugated()),
            (Plan::CONTIGUOUS, block == rows && is_bsr && (pattern.addressing.right == 1) && is_aligned),
            (Plan::INDICES_LINK, block == rows && !has_high_words),
            (Plan::STORES_RUNS, has_runs::<O>(c.as_ref().address(), c.shape(), run)),
            (Plan::SIMPLE_PATTERN, !is_wide && pattern.offsets.wide.is_empty() && pattern.piece_places == 0),
        ];
        Plan {
            first_row: 0,
            first_col: 0,
            cols: 0,
            first_batch: 0,
            strips: Divisor::new(block.div_ceil(rows * reading.lanes_down()) as u32),
            lane_shift: lanes.ilog2(),
            split: split as u32,
 task_shift: (lanes * split).ilog2(),
            value_stride: a.value_stride,
            staging: if !tile::is_staged(rows, reading) { Staging { cells: 0, units: tune("ord", 3) as u32, link_bytes: 0, whole_links: 0 } } else { staging(a, b, rows, lanes, split) },
            flags: flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum(),
        }
    }
}
