use super::{pattern, task, terms, tile};
use crate::dsl::cache;

/// Sums on Hopper's FP64 tensor cores, which are as fast as its `f32` FMAs and need far fewer loads.
///
/// A warp loads its fragments straight from global memory, entry by entry, so any strides will do.
/// Lane `4 * g + t` sums rows `g + 8 * r`. The columns of a row's blocks are cut into short
/// stretches, which are dealt to the four values of `t`.
#[crate::gpu_module(device_only, uses(cache, pattern, task, terms, tile))]
pub mod tensor_sums {
    /// The slots by which the L2 cache is asked for A ahead of its turn.
    const AHEAD: u32 = 2;

    /// Whether a term's registers are loaded again as soon as it is added. That takes some more.
    const fn loads_ahead(rows: usize, runs: usize, sum_bytes: usize) -> bool {
        rows * runs * sum_bytes < 8 * WIDEST
    }

    /// The fragments whose columns alternate, so that the load of any one asks for whole lines.
    const fn alternating(runs: usize, bytes: usize) -> usize {
        runs.min(WIDEST / bytes)
    }

    /// The column of a warp's tile that has position `n` in fragment `run`.
    ///
    /// The four rows of B in a fragment would meet in the same banks of the cache. So this gives
    /// neighbouring fragments other banks, and lanes with an odd `t` load them in the other order.
    fn column<B, const RUNS: usize>(run: u32, n: u32) -> u32 {
        const SET: u32 = alternating(RUNS, size_of::<B>()) as u32;
        let first = run / SET * SET;
        8 * first + (n ^ first % 2 * 2) * SET + run % SET
    }

    /// The fragment that has a lane's sum `j`, and which of the lane's two it is there. Sums `2 * i`
    /// and `2 * i + 1` are neighbours.
    const fn source<B, const RUNS: usize>(j: usize) -> (usize, usize) {
        if alternating(RUNS, size_of::<B>()) == 1 {
            (j / 2, j % 2)
        } else {
            (j / 4 * 2 + j % 2, j / 2 % 2)
        }
    }

    /// The first column of one of a lane's pairs of sums, among those of its block of threads.
    pub fn tensor_run<B, const RUNS: usize>(plan: Plan, pair: usize) -> u32 {
        let (run, which) = source::<B, RUNS>(2 * pair);
        left::<RUNS>(plan)
            + column::<B, RUNS>(run as u32, 2 * (warp::lane() as u32 % 4) + which as u32)
    }

    /// The first column of the warp's tile.
    fn left<const RUNS: usize>(plan: Plan) -> u32 {
        (thread::x() as u32 & (1 << plan.lane_shift) - 1) / warp::SIZE as u32 * 8 * RUNS as u32
    }

    fn widened<T>(entry: T) -> [f64; size_of::<T>() / size_of::<T::Part>()] {
        let parts: [T::Part; size_of::<T>() / size_of::<T::Part>()] = transmute(entry);
        parts.map(|part| part as f64)
    }

    /// `x`, negated if `sign` has its top bit set. This keeps the FP64 units free.
    fn signed(x: f64, sign: u32) -> f64 {
        let [low, high]: [u32; 2] = transmute(x);
        transmute([low, high ^ sign])
    }

    /// Adds a product of fragments to the sums of each row, run, part and column.
    unsafe fn add_product<A, B, const ROWS: usize, const RUNS: usize, const PARTS: usize>(
        a: [[f64; size_of::<A>() / size_of::<A::Part>()]; ROWS],
        b: [[f64; PARTS]; RUNS],
        conjugate_b: bool,
        sums: &mut [[[[f64; 2]; PARTS]; RUNS]; ROWS],
    ) {
        const SIGN: u32 = 1 << 31;
        const LAST: usize = PARTS - 1;
        let flip = if conjugate_b { SIGN } else { 0 };
        let twice = |a: [f64; 2], b: f64, upper: [f64; 2], lower: [f64; 2]| {
            let sums = mma::real::<16, 4>(a, [b], [upper[0], upper[1], lower[0], lower[1]]);
            ([sums[0], sums[1]], [sums[2], sums[3]])
        };
        for part in 0..PARTS {
            if A::IS_COMPLEX {
                // [Ar; Ai]·Br, and then [-Ai; Ar]·Bi.
                for r in 0..ROWS {
                    let (re, im) = (a[r][0], a[r][a[r].len() - 1]);
                    let a = if part == 0 {
                        [re, im]
                    } else {
                        [signed(im, flip ^ SIGN), signed(re, flip)]
                    };
                    for run in 0..RUNS {
                        let sums = &mut sums[r][run];
                        (sums[0], sums[LAST]) = twice(a, b[run][part], sums[0], sums[LAST]);
                    }
                }
            } else {
                let a = a.map(|a| if part == 0 { a[0] } else { signed(a[0], flip) });
                for run in 0..RUNS {
                    let (upper, lower) = (sums[0][run][part], sums[ROWS - 1][run][part]);
                    if ROWS == 1 {
                        sums[0][run][part] = mma::real::<8, 4>([a[0]], [b[run][part]], upper);
                    } else {
                        (sums[0][run][part], sums[ROWS - 1][run][part]) =
                            twice([a[0], a[ROWS - 1]], b[run][part], upper, lower);
                    }
                }
            }
        }
    }

    /// Gives each of the warps that shared a task's terms the total of their sums.
    ///
    /// # Safety
    /// The whole block of threads calls this.
    #[unchecked]
    pub unsafe fn add_warps<S, const ROWS: usize, const COLS: usize, const THREADS: usize>(
        plan: Plan,
        sums: &mut [[S; COLS]; ROWS],
    ) {
        // One pair at a time, since shared memory is taken from the cache of B.
        let pairs: &mut [[S; 2]; THREADS] = shared::alloc();
        let (thread, lanes) = (thread::x() as u32, 1u32 << plan.lane_shift);
        let first = thread & !(plan.task_threads - lanes);
        if plan.split > 1 {
            for r in 0..ROWS {
                for j in (0..COLS).step_by(2) {
                    pairs[thread as usize] = [sums[r][j], sums[r][j + 1]];
                    block::sync();
                    let mut total = pairs[first as usize];
                    #[unroll(never)]
                    for part in 1..plan.split {
                        let pair = pairs[(first + part * lanes) as usize];
                        total = [total[0] + pair[0], total[1] + pair[1]];
                    }
                    (sums[r][j], sums[r][j + 1]) = (total[0], total[1]);
                    block::sync();
                }
            }
        }
    }

    /// A lane's sums over one `part` of the task's terms. `first_col` is that of its block of threads,
    /// in the plan's part.
    ///
    /// # Safety
    /// The whole warp calls this with the same valid arguments.
    #[unchecked]
    pub unsafe fn tensor_sum<A, B, S, const ROWS: usize, const COLS: usize>(
        operands: Operands<A, B>,
        task: Task,
        first_col: u32,
        part: u32,
    ) -> [[S; COLS]; ROWS] {
        const RUNS: usize = COLS / 2;
        const PARTS: usize = size_of::<S>() / size_of::<S::Part>();
        const DEPTH: usize = if ROWS > 1 && RUNS <= 2 && size_of::<S>() < WIDEST {
            4
        } else {
            2
        };
        let Operands {
            pattern, plan, b, ..
        } = operands;
        let block = pattern.block as u32;
        let (g, t) = (warp::lane() as u32 / 4, warp::lane() as u32 % 4);
        let (a_right, b_down) = (operands.value_offset(0, 1), operands.b_down());
        let order = if b.col_stride() == 1 {
            t % RUNS.min(2) as u32
        } else {
            0
        };
        // Rows and columns beyond the last repeat it, and are never stored.
        let a_rows: [usize; ROWS] = array::from_fn(|r| {
            let r = (8 * r as u32 + g).min(block - 1 - task.top);
            task.values + r as usize * (pattern.addressing.down * size_of::<A>())
        });
        let b_cols: [usize; RUNS] = array::from_fn(|run| {
            let col = first_col + left::<RUNS>(plan) + column::<B, RUNS>(run as u32 ^ order, g);
            task.b + col.min(plan.cols - 1) as usize * operands.b_right()
        });

        // The lane's stretch. Its index is fetched a trip early, since the loads of B wait for it.
        let (mut slot, mut k) = (0u32, 0u32);
        let mut index: Index;
        let width = block.next_multiple_of(DEPTH as u32);
        let mut trips = (task.slots * (width / DEPTH as u32)).div_ceil(4);
        if plan.split > 1 {
            // Trips beyond the last slot add nothing.
            trips = trips + plan.split - 1 >> plan.task_shift - plan.lane_shift;
            let skipped = part * trips * 4 * DEPTH as u32;
            (slot, k) = (skipped / width, skipped % width);
        }
        let mut advance = |stretches: u32| {
            k += stretches * DEPTH as u32;
            // A block has at least two stretches.
            for _ in 0..2 {
                if k >= width {
                    (slot, k) = (slot + 1, k - width);
                }
            }
            if slot < task.slots {
                index = operands.index(task, slot);
            }
        };
        advance(t);

        // The addresses of the stretch in A, its offset in B, and its terms that count.
        let mut take_stretch = || {
            let (inner, depth) = operands.inner(index, k, DEPTH as u32);
            let depth = if slot < task.slots { depth } else { 0 };
            let a_starts = a_rows.map(|row| row + operands.value_offset(slot, k));
            // Taller strips have enough loads in flight.
            if ROWS == 1 && slot + AHEAD < task.slots {
                cache::prefetch(a_starts[0] + operands.value_offset(AHEAD, 0));
            }
            advance(4);
            (a_starts, inner * b_down, depth)
        };
        let mut terms: [([A; ROWS], [B; RUNS]); DEPTH];
        let mut load_term = |(a_starts, b_offset, depth): ([usize; ROWS], usize, u32),
                             step: usize| {
            // Where a term does not count, both factors are 0, so that no NaN comes in.
            let zeros: ([A; ROWS], [B; RUNS]);
            terms[step] = zeros;
            if (step as u32) < depth {
                let b = b_cols.map(|col| load::<B, 1>(col + (b_offset + step * b_down))[0]);
                terms[step] = (a_starts.map(|a| load::<A, 1>(a + step * a_right)[0]), b);
            }
        };
        let mut sums: [[[[f64; 2]; PARTS]; RUNS]; ROWS];
        let mut add_term = |(a, b): ([A; ROWS], [B; RUNS])| {
            let b: [B; RUNS] = array::from_fn(|run| {
                if order == 1 {
                    b[run ^ 1 % RUNS]
                } else {
                    b[run]
                }
            });
            let (a, b) = (a.map(|a| widened(a)), b.map(|b| widened(b)));
            add_product::<A, B, ROWS, RUNS, PARTS>(a, b, plan.has(Plan::OPPOSITE), &mut sums);
        };

        let mut load_terms = || {
            let stretch = take_stretch();
            for step in 0..DEPTH {
                load_term(stretch, step);
            }
        };
        if loads_ahead(ROWS, RUNS, size_of::<S>()) {
            load_terms();
            #[unroll(never)]
            while trips > 1 {
                trips -= 1;
                let stretch = take_stretch();
                for step in 0..DEPTH {
                    add_term(terms[step]);
                    load_term(stretch, step);
                }
            }
            for term in terms {
                add_term(term);
            }
        } else {
            #[unroll(never)]
            while trips > 0 {
                trips -= 1;
                load_terms();
                for term in terms {
                    add_term(term);
                }
            }
        }
        sums.map(|row| {
            array::from_fn(|j| {
                let (run, which) = source::<B, RUNS>(j);
                transmute(row[run].map(|part| part[which] as S::Part))
            })
        })
    }
}
