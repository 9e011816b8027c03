use super::{pattern, task, terms, tile};

/// Sums on Hopper's FP64 tensor cores, which are as fast as its `f32` FMAs and need far fewer loads.
///
/// A warp loads its fragments straight from global memory, entry by entry, so any strides will do.
/// Lane `4 * g + t` sums rows `g + 8 * r`. The columns of a row's blocks are cut into short
/// stretches, which are dealt to the four values of `t`.
#[crate::gpu_module(device_only, uses(pattern, task, terms, tile))]
pub mod tensor_sums {
    /// The column of a warp's tile that has position `n` in fragment `run`.
    ///
    /// The four rows of B in a fragment would meet in the same banks of the cache. So lanes load
    /// their fragments in an order that depends on `t`, and this gives each fragment other banks.
    fn column<B>(run: u32, n: u32) -> u32 {
        let twist = match size_of::<B>() {
            16 => 2 * run,
            8 => run / 2 * 4,
            _ => 0,
        };
        8 * run + (n ^ twist)
    }

    /// The first column of one of a lane's pairs of sums, among those of its block of threads.
    pub fn tensor_run<B, const RUNS: usize>(plan: Plan, run: usize) -> u32 {
        left::<RUNS>(plan) + column::<B>(run as u32, 2 * (warp::lane() as u32 % 4))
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
                    let a = if part == 0 { [re, im] } else { [signed(im, flip ^ SIGN), signed(re, flip)] };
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
                        (sums[0][run][part], sums[ROWS - 1][run][part]) = twice([a[0], a[ROWS - 1]], b[run][part], upper, lower);
                    }
                }
            }
        }
    }

    /// A lane's next stretch of a row.
    struct Cursor {
        slot: usize,
        /// Its first column in the block.
        k: u32,
        index: Index,
    }

    /// Where a stretch starts in A and in B, in bytes, and how many of its terms count.
    struct Stretch {
        a: usize,
        b: usize,
        depth: u32,
    }

    /// A lane's sums over the task. `first_col` is that of its block of threads, in the plan's part.
    ///
    /// # Safety
    /// The whole warp calls this with the same valid arguments.
    #[unchecked]
    pub unsafe fn tensor_sum<A, B, S, const ROWS: usize, const COLS: usize>(
        operands: Operands<A, B>,
        task: Task,
        first_col: usize,
    ) -> [[S; COLS]; ROWS] {
        const RUNS: usize = COLS / 2;
        const PARTS: usize = size_of::<S>() / size_of::<S::Part>();
        const DEPTH: usize = if ROWS > 1 && size_of::<S>() < WIDEST { 4 } else { 2 };
        // The orders in which lanes load their fragments of B. Putting those back takes selections,
        // and taller tiles have time for some conflicts.
        const ORDERS: usize = RUNS.min(4 / ROWS);
        let Operands { pattern, plan, b, .. } = operands;
        let (addressing, block) = (pattern.addressing, pattern.block as u32);
        let (g, t) = (warp::lane() as u32 / 4, warp::lane() as u32 % 4);
        let (a_right, b_down) = (addressing.right * size_of::<A>(), b.row_stride() as usize * size_of::<B>());
        let order = if b.col_stride() == 1 { t % ORDERS as u32 } else { 0 };
        // Rows and columns beyond the last repeat it, and are never stored.
        let a_rows: [usize; ROWS] = array::from_fn(|r| {
            let r = (task.top + 8 * r as u32 + g).min(block - 1) as usize;
            operands.matrix(task).add(addressing.entry(task.row, 0, r, 0)) as usize
        });
        let b_cols: [usize; RUNS] = array::from_fn(|run| {
            let col = first_col + (left::<RUNS>(plan) + column::<B>(run as u32 ^ order, g)) as usize;
            let col = plan.first_col + col.min(plan.cols - 1);
            b.batch_ptr(task.batch).add(col * b.col_stride() as usize) as usize
        });

        let width = block.next_multiple_of(DEPTH as u32);
        let mut cursor = Cursor { slot: task.first, k: 0, index: transmute([0i32; 2]) };
        let mut advance = |stretches: u32| {
            cursor.k += stretches * DEPTH as u32;
            // A block has at least two stretches.
            for _ in 0..2 {
                if cursor.k >= width {
                    (cursor.slot, cursor.k) = (cursor.slot + 1, cursor.k - width);
                }
            }
            if cursor.slot < task.end {
                cursor.index = operands.index(task, cursor.slot);
            }
        };
        let mut take = || {
            let Cursor { slot, k, index } = cursor;
            let (inner, depth) = operands.inner(index, k, DEPTH as u32);
            let a_slot = addressing.value.slot * size_of::<A>();
            let a = slot * a_slot + k as usize * a_right;
            if slot + (plan.ahead as usize) < task.end {
                for row in a_rows {
                    let address = row + a + plan.ahead as usize * a_slot;
                    ptx!("prefetch.global.L2 [{address}];");
                }
            }
            advance(4);
            Stretch { a, b: inner * b_down, depth: if slot < task.end { depth } else { 0 } }
        };
        // Where a term does not count, both factors are 0, so that no NaN comes in.
        let fetch = |stretch: Stretch, step: usize| {
            let mut entries: ([A; ROWS], [B; RUNS]);
            if (step as u32) < stretch.depth {
                let (a, b) = (stretch.a + step * a_right, stretch.b + step * b_down);
                entries = (a_rows.map(|row| load::<A, 1>(row + a)[0]), b_cols.map(|col| load::<B, 1>(col + b)[0]));
            }
            entries
        };

        advance(t);
        let start = take();
        let mut loaded: [([A; ROWS], [B; RUNS]); DEPTH] = array::from_fn(|step| fetch(start, step));
        let mut sums: [[[[f64; 2]; PARTS]; RUNS]; ROWS];
        #[unroll(never)]
        for _ in 0..((task.end - task.first) * (width as usize / DEPTH)).div_ceil(4) {
            let next = take();
            for step in 0..DEPTH {
                let (a, mut b) = loaded[step];
                for bit in 0..ORDERS.ilog2() {
                    let swapped = order >> bit & 1 == 1;
                    b = array::from_fn(|run| if swapped { b[run ^ 1 << bit] } else { b[run] });
                }
                let (a, b) = (a.map(|a| widened(a)), b.map(|b| widened(b)));
                loaded[step] = fetch(next, step);
                add_product::<A, B, ROWS, RUNS, PARTS>(a, b, operands.is_opposite(), &mut sums);
            }
        }
        sums.map(|row| array::from_fn(|j| transmute(row[j / 2].map(|part| part[j % 2] as S::Part))))
    }
}
