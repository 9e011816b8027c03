use super::{pattern, task, terms, tile};

/// Sums on Hopper's FP64 tensor cores, which are as fast as its `f32` FMAs and need far fewer loads.
///
/// A warp loads its fragments straight from global memory, entry by entry, so any strides will do.
/// Lane `4 * g + t` sums rows `g + 8 * r`. The columns of a row's blocks are cut into short
/// stretches, which are dealt to the four values of `t`.
#[crate::gpu_module(device_only, uses(pattern, task, terms, tile))]
pub mod tensor_sums {
    /// The slots by which the L2 cache is asked for A ahead of its turn.
    const AHEAD: u32 = 2;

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

    /// A lane's sums over the task. `first_col` is that of its block of threads, in the plan's part.
    ///
    /// # Safety
    /// The whole warp calls this with the same valid arguments.
    #[unchecked]
    pub unsafe fn tensor_sum<A, B, S, const ROWS: usize, const COLS: usize>(
        operands: Operands<A, B>,
        task: Task,
        first_col: u32,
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

        let mut sums: [[[[f64; 2]; PARTS]; RUNS]; ROWS];
        #[unroll(never)]
        for _ in 0..(task.slots * (width / DEPTH as u32)).div_ceil(4) {
            let (inner, depth) = operands.inner(index, k, DEPTH as u32);
            let depth = if slot < task.slots { depth } else { 0 };
            let (a_offset, b_offset) = (operands.value_offset(slot, k), inner * b_down);
            let a_starts = a_rows.map(|row| row + a_offset);
            // Where a term does not count, both factors are 0, so that no NaN comes in.
            let mut loaded: [([A; ROWS], [B; RUNS]); DEPTH];
            for step in 0..DEPTH {
                if (step as u32) < depth {
                    let b = b_cols.map(|col| load::<B, 1>(col + (b_offset + step * b_down))[0]);
                    loaded[step] = (a_starts.map(|a| load::<A, 1>(a + step * a_right)[0]), b);
                }
            }
            // Taller strips have enough loads in flight.
            if ROWS == 1 && slot + AHEAD < task.slots {
                let address = a_starts[0] + operands.value_offset(AHEAD, 0);
                ptx!("prefetch.global.L2 [{address}];");
            }
            advance(4);
            for step in 0..DEPTH {
                let (a, mut b) = loaded[step];
                b = array::from_fn(|run| {
                    if order == 1 {
                        b[run ^ 1 % RUNS]
                    } else {
                        b[run]
                    }
                });
                let (a, b) = (a.map(|a| widened(a)), b.map(|b| widened(b)));
                add_product::<A, B, ROWS, RUNS, PARTS>(a, b, plan.has(Plan::OPPOSITE), &mut sums);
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
