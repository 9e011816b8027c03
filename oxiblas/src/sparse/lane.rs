use super::{pattern, stage, task, terms, tile};

/// Sums with FMAs.
///
/// A lane keeps the rows of a cell, for a few columns of the output. Neighbouring lanes take the
/// next columns, then the next cells of the same strip, and then the next strips.
#[crate::gpu_module(device_only, uses(pattern, stage, task, terms, tile))]
pub mod lane_sums {
    /// The lanes that take neighbouring runs of columns, which then fill a cache line.
    const ABREAST: u32 = 8;

    /// The first column of one of a lane's runs, among those of its block of threads.
    pub fn lane_run<const RUN: usize, const RUNS: usize>(plan: Plan, run: usize) -> u32 {
        let lane = thread::x() as u32 & (1 << plan.lane_shift) - 1;
        (lane + (lane & !(ABREAST - 1)) * (RUNS as u32 - 1) + run as u32 * ABREAST) * RUN as u32
    }

    /// A lane's sums over its share of the task. `col` is its first column of B.
    ///
    /// # Safety
    /// The whole warp calls this, with tasks and columns that exist.
    #[unchecked]
    pub unsafe fn lane_sum<A, B, S, const SIDE: usize, const READING: Reading>(
        operands: Operands<A, B>,
        task: Task,
        col: u32,
    ) -> [[S; READING.cols(size_of::<S>())]; SIDE] {
        const RUN: usize = READING.run(size_of::<S>());
        const COLS: usize = READING.cols(size_of::<S>());
        // Small cells have too few loads to hide their latency, so several are taken together.
        const TOGETHER: usize = (4 / (SIDE * READING.runs())).max(1);
        let Operands { pattern, plan, .. } = operands;
        let b_start = task.b + col as usize * if RUN > 1 { size_of::<B>() } else { operands.b_right() };
        let b_down = operands.b_down();
        let Staging { link_bytes, whole_links, .. } = plan.staging;
        let b_row = |address: usize| -> [B; COLS] {
            let runs: [[B; RUN]; COLS / RUN] = array::from_fn(|run| {
                load::<B, RUN>(address + run * ABREAST as usize * RUN * size_of::<B>())
            });
            // Runs are read only where there is nothing to conjugate.
            let conjugate = READING == Reading::Single && plan.has(Plan::OPPOSITE);
            array::from_fn(|j| runs[j / RUN][j % RUN].conjugated(conjugate))
        };
        let b_rows = |link: u32| -> [[B; COLS]; SIDE] {
            let mut rows: [[B; COLS]; SIDE];
            let mut address = b_start + link as usize * link_bytes as usize;
            for k in 0..SIDE {
                rows[k] = b_row(address);
                address += b_down;
            }
            rows
        };

        let mut sums: [[S; COLS]; SIDE];
        let mut add_column = |a: [A; SIDE], b: [B; COLS]| {
            for r in 0..SIDE {
                for j in 0..COLS {
                    sums[r][j] = a[r].add_product_to(b[j], sums[r][j]);
                }
            }
        };
        let mut add_cell = |a: [[A; SIDE]; SIDE], b: [[B; COLS]; SIDE]| {
            for k in 0..SIDE {
                add_column(a.map(|row| row[k]), b[k]);
            }
        };

        let empty = Stage::<A, SIDE>::new(plan);
        let (mut first, end) = (0, task.slots * Stage::<A, SIDE>::across(plan));
        let split = plan.split;
        #[unroll(never)]
        while warp::any(first < end) {
            let count = (end - first).min(plan.staging.cells);
            let stage = empty.fill(operands, task, first, count);
            let link_of = |cell: u32| stage.link(cell) - pattern.columns.base as u32;
            warp::sync();
            let mut cell = thread::x() as u32 >> plan.lane_shift & split - 1;
            if TOGETHER > 1 {
                #[unroll(never)]
                while cell + (TOGETHER as u32 - 1) * split < count {
                    let cells: [u32; TOGETHER] = array::from_fn(|i| cell + i as u32 * split);
                    let links = cells.map(link_of);
                    let mut are_whole = true;
                    for link in links {
                        are_whole &= link < whole_links;
                    }
                    if !are_whole {
                        break;
                    }
                    let rows = links.map(b_rows);
                    for i in 0..TOGETHER {
                        add_cell(*stage.cell(cells[i]), rows[i]);
                    }
                    cell += TOGETHER as u32 * split;
                }
            }
            #[unroll(never)]
            while cell < count {
                let link = link_of(cell);
                if link < whole_links {
                    let rows = b_rows(link);
                    add_cell(*stage.cell(cell), rows);
                } else if link as i32 >= 0 {
                    let (slot, k) = Stage::<A, SIDE>::locate(plan, first + cell);
                    let (inner, depth) = operands.inner(operands.index(task, slot), k, SIDE as u32);
                    #[unroll(never)]
                    for k in 0..depth {
                        let column = array::from_fn(|r| (*stage.cell(cell))[r][k as usize]);
                        add_column(column, b_row(b_start + (inner + k as usize) * b_down));
                    }
                }
                cell += split;
            }
            first += count;
            warp::sync();
        }
        sums
    }
}
