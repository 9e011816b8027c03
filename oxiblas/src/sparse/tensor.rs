use super::{pattern, tile};

/// The sums of `Complex64` tiles on Hopper's FP64 tensor cores.
///
/// A warp loads its fragments straight from global memory: an entry is 16 bytes, so any strides
/// give whole loads. Lane `4 * g + t` sums rows `g + 8 * r` and columns `2 * t + 8 * run + 0..2`.
#[crate::gpu_module(device_only, uses(pattern, tile))]
pub mod tensor_sums {
    /// The columns of A that one instruction takes.
    const DEPTH: usize = 4;
    /// The instructions in depth whose operands are loaded together.
    const STEPS: usize = 2;

    /// A lane's sums over the slots `first..end` of a block row. All three types are `Complex64`.
    ///
    /// # Safety
    /// The whole warp calls this with the same valid arguments. `a` is the first value of the matrix.
    #[unchecked]
    pub unsafe fn tensor_sum<A, B, S, const ROWS: usize, const COLS: usize>(
        (pattern, plan): (Pattern, Plan),
        a: *const A,
        b: MatrixRef<B>,
        [batch, row, top, left]: [usize; 4],
        (first, end): (usize, usize),
    ) -> [[S; COLS]; ROWS] {
        let Pattern {
            columns,
            addressing,
            block,
            ..
        } = pattern;
        let (g, t) = (warp::lane() / 4, warp::lane() % 4);
        let b_down = b.row_stride() as usize;
        // Rows and columns beyond the last repeat it, and are never stored.
        let a_rows: [*const Complex64; ROWS] = array::from_fn(|r| {
            a.add(addressing.entry(row, 0, (top + 8 * r + g).min(block - 1), t))
        });
        let b_cols: [*const Complex64; COLS / 2] = array::from_fn(|run| {
            let col = plan.first_col + (left + 8 * run + g).min(plan.cols - 1);
            b.batch_ptr(batch)
                .add(col * b.col_stride() as usize + t * b_down)
        });
        let column = |slot: usize| columns.stored(batch, addressing.index.at(row, slot));

        let mut sums: [[Complex64; COLS]; ROWS];
        let mut next = if first < end { column(first) } else { 0 };
        for slot in first..end {
            let stored = next;
            next = column((slot + 1).min(end - 1));
            let early = slot + plan.prefetch.ahead as usize;
            if early < end {
                let strip = a.add(addressing.entry(row, early, top, 0));
                plan.prefetch
                    .share(strip as usize, warp::lane(), warp::SIZE);
            }
            if stored < columns.base {
                continue;
            }
            let inner = (stored - columns.base) as usize * block;
            let width = block.min(b.rows() - inner) as u32;
            let (mut a_offset, mut b_offset) = (slot * addressing.value.slot, inner * b_down);
            for k in (0..width).step_by(STEPS * DEPTH) {
                // Beyond the width both factors are 0, so that no NaN comes in.
                let load = |entry: *const Complex64, step: usize| {
                    if k + ((step * DEPTH + t) as u32) < width {
                        *((entry as usize & !15) as *const Complex64).read_only()
                    } else {
                        Complex::ZERO
                    }
                };
                let a: [[Complex64; ROWS]; STEPS] = array::from_fn(|step| {
                    a_rows.map(|a| load(a.add(a_offset + step * DEPTH * addressing.right), step))
                });
                let b: [[Complex64; COLS / 2]; STEPS] = array::from_fn(|step| {
                    b_cols.map(|b| load(b.add(b_offset + step * DEPTH * b_down), step))
                });
                for step in 0..STEPS {
                    for r in 0..ROWS {
                        let a = a[step][r].conj_if(plan.opposite);
                        for run in 0..COLS / 2 {
                            let pair = [sums[r][2 * run], sums[r][2 * run + 1]];
                            let pair = mma::complex_sm90(a, b[step][run], pair);
                            (sums[r][2 * run], sums[r][2 * run + 1]) = (pair[0], pair[1]);
                        }
                    }
                }
                a_offset += STEPS * DEPTH * addressing.right;
                b_offset += STEPS * DEPTH * b_down;
            }
        }
        sums
    }
}
