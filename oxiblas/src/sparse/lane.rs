use super::{pattern, stage, task, terms, tile};

/// Sums with FMAs.
///
/// A lane keeps the rows of a cell, for a few columns of the output. Neighbouring lanes take the
/// next columns, then the next cells of the same strip, and then the next strips.
#[crate::gpu_module(device_only, uses(pattern, stage, task, terms, tile))]
pub mod lane_sums {
    /// The first column of one of a lane's runs, among those of its block of threads.
    pub fn lane_run<const RUN: usize, const RUNS: usize>(plan: Plan, run: usize) -> u32 {
        let lane = thread::x() as u32 & (1 << plan.lane_shift) - 1;
        let (team, member) = (lane / TEAM as u32, lane % TEAM as u32);
        let position = (team * RUNS as u32 + run as u32) * TEAM as u32 + member;
        if RUNS == 1 {
            lane * RUN as u32
        } else {
            position * RUN as u32
        }
    }

    /// A lane's sums over the task's cells from `part` on, `split` apart. `col` is its first column.
    ///
    /// # Safety
    /// The whole warp calls this, with tasks and columns that exist.
    #[unchecked]
    pub unsafe fn lane_sum<A, B, S, const SIDE: usize, const READING: Reading>(
        operands: Operands<A, B>,
        task: Task,
        col: u32,
        part: u32,
    ) -> [[S; READING.cols(size_of::<S>())]; SIDE] {
        const RUN: usize = READING.run(size_of::<S>());
        const COLS: usize = READING.cols(size_of::<S>());
        const TOGETHER: usize = together(SIDE, READING);
        let Operands { pattern, plan, .. } = operands;
        let b_right = if RUN > 1 {
            size_of::<B>()
        } else {
            operands.b_right()
        };
        let b_start = task.b + col as usize * b_right;
        let to_next_run = match READING {
            // A second column that does not exist repeats the first, and is never stored.
            Reading::Double if col + TEAM as u32 >= plan.cols => 0,
            Reading::Double => TEAM * b_right,
            _ => TEAM * RUN * size_of::<B>(),
        };
        let b_down = operands.b_down();
        let Staging {
            link_bytes,
            whole_links,
            ..
        } = plan.staging;
        let b_row = |address: usize| -> [B; COLS] {
            let runs: [[B; RUN]; COLS / RUN] =
                array::from_fn(|run| load::<B, RUN>(address + run * to_next_run));
            array::from_fn(|j| runs[j / RUN][j % RUN])
        };
        let b_rows = |link: u32| -> [[B; COLS]; SIDE] {
            let mut rows: [[B; COLS]; SIDE];
            let mut address: usize =
                ptx!("mad.wide.u32 {out}, {link}, {link_bytes}, {b_start};", pure);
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

        let empty = Stage::<A, SIDE>::new::<{ threads(SIDE, READING, size_of::<A>()) }>(plan);
        let (mut first, end) = (0, task.slots * Stage::<A, SIDE>::across(plan));
        let split = plan.split;
        #[unroll(never)]
        while warp::any(first < end) {
            let count = (end - first).min(plan.staging.cells);
            let stage = empty.fill(operands, task, first, count);
            warp::sync();
            if A::IS_COMPLEX && plan.has(Plan::OPPOSITE) {
                stage.conjugate(count);
                warp::sync();
            }
            let mut cell = part;
            let mut links: [u32; TOGETHER];
            // Reads the links of the next `n` cells, and says whether those are there and whole.
            let mut look_ahead = |cell: u32, n: usize| {
                let mut are_whole = cell + (n as u32 - 1) * split < count;
                if are_whole {
                    for i in 0..n {
                        links[i] =
                            stage.link(cell + i as u32 * split) - pattern.columns.base as u32;
                    }
                }
                for i in 0..n {
                    are_whole &= links[i] < whole_links;
                }
                are_whole
            };
            let mut add_whole_cells = |n: usize| {
                let mut goes_on = look_ahead(cell, n);
                #[unroll(never)]
                while goes_on {
                    let mut rows: [[[B; COLS]; SIDE]; TOGETHER];
                    for i in 0..n {
                        rows[i] = b_rows(links[i]);
                    }
                    goes_on = look_ahead(cell + n as u32 * split, n);
                    for i in 0..n {
                        add_cell(*stage.cell(cell), rows[i]);
                        cell += split;
                    }
                }
            };
            if TOGETHER > 1 {
                add_whole_cells(TOGETHER);
            }
            #[unroll(never)]
            loop {
                add_whole_cells(1);
                if cell >= count {
                    break;
                }
                if links[0] as i32 >= 0 {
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
