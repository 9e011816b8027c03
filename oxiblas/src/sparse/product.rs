use super::{lane_sums, pattern, task, tensor_sums, terms, tile};
use crate::dsl::epilogue;

/// Every sparse product: a thread finds its task, sums it in one of two ways, and finishes it.
#[crate::gpu_module(
    device_only,
    uses(epilogue, lane_sums, pattern, task, tensor_sums, terms, tile)
)]
pub mod sparse_product {
    /// Row `r`, which is known only at run time. A rolled loop over this compiles the epilogue
    /// only for one row.
    fn pick<T, const ROWS: usize>(rows: [T; ROWS], r: u32) -> T {
        let mut row = rows[0];
        for other in 1..ROWS {
            row = if r == other as u32 { rows[other] } else { row };
        }
        row
    }

    /// Each sum plus the same entry of `other`.
    fn add_all<S, const ROWS: usize, const COLS: usize>(
        sums: &mut [[S; COLS]; ROWS],
        other: [[S; COLS]; ROWS],
    ) {
        *sums = array::from_fn(|r| array::from_fn(|j| sums[r][j] + other[r][j]));
    }

    impl<'a, A, B> Operands<'a, A, B> {
        /// Sets each entry of the plan's part of `c` to `epilogue` of that entry of the product,
        /// which is 0 unless it `has_terms`. `partials` holds the tiles of the pieces of long rows.
        ///
        /// # Safety
        /// The arguments and the grid are those that `Spmm` gives.
        #[unchecked]
        pub unsafe fn multiply<S, O, const ROWS: usize, const READING: Reading>(
            self,
            has_terms: bool,
            c: MatrixMut<O>,
            partials: &mut [S],
            epilogue: impl Fn(Entry<S, O>) -> O,
        ) {
            const RUN: usize = READING.run(size_of::<S>());
            const RUNS: usize = READING.runs();
            const COLS: usize = RUN * RUNS;
            const DOWN: usize = READING.lanes_down();
            const IS_TENSOR: bool = READING.is_tensor();
            // Cells of these sides are always whole blocks.
            const IS_BLOCK: bool = !IS_TENSOR && ROWS <= 2;
            let Self { pattern, plan, .. } = self;
            let block = if IS_BLOCK { ROWS as u32 } else { pattern.block as u32 };

            let split_shift = if IS_TENSOR { 0 } else { plan.split_shift };
            let (lanes, split) = (1u32 << plan.lane_shift, 1u32 << split_shift);
            let part = thread::x() as u32 >> plan.lane_shift & split - 1;
            let number = (thread::global_x() >> plan.lane_shift + split_shift) as u32 as usize;
            let (row, strip) = if IS_BLOCK { (number, 0) } else { plan.strips.divide(number) };
            let left = block::y() * (lanes as usize / DOWN * COLS);
            let col_of = |run: usize| {
                left + if IS_TENSOR {
                    tensor_run::<B, RUNS>(plan, run)
                } else {
                    lane_run::<RUN, RUNS>(plan, run)
                } as usize
            };
            let mut task = Task {
                batch: plan.first_batch + block::z(),
                row: plan.first_row + row,
                top: strip * (ROWS * DOWN) as u32,
                first: 0,
                end: 0,
            };

            let mut pieces = 0;
            if plan.of_pieces {
                if task.row >= pattern.piece_places || !has_terms {
                    return;
                }
                task.first = pattern.pieces[task.batch * pattern.piece_stride + task.row];
                if task.first == NO_PIECE {
                    return;
                }
                task.end = task.first + (1usize << pattern.piece_shift);
            } else if task.row >= pattern.block_rows {
                return;
            } else if has_terms {
                (task.first, task.end) = pattern.slots(task.batch, task.row);
                if pattern.piece_places > 0 {
                    pieces = pieces_of(task.end - task.first, pattern.piece_shift) as u32;
                    task.first += (pieces as usize) << pattern.piece_shift;
                }
            }

            let mut sums: [[S; COLS]; ROWS] = if IS_TENSOR {
                tensor_sum::<A, B, S, ROWS, COLS>(self, task, left)
            } else {
                // Lanes beyond the last column read the first, and store nothing.
                let col = if col_of(0) < plan.cols { col_of(0) } else { 0 };
                lane_sum::<A, B, S, ROWS, READING>(self, task, plan.first_col + col)
            };

            // The same lane of another launch sums a piece, so its tile is kept just as it is.
            let partial = |place: usize| {
                let tile = (block::z() * pattern.piece_places + place) * plan.strips.value as usize + strip as usize;
                let tile = (tile * grid::size()[1] + block::y() << plan.lane_shift) + (thread::x() & lanes as usize - 1);
                &mut *(partials.as_mut_ptr() as *mut [[S; COLS]; ROWS]).add(tile)
            };
            #[unroll(never)]
            for piece in (part..pieces).step_by(split as usize) {
                add_all(&mut sums, *partial((task.first >> pattern.piece_shift) - (pieces - piece) as usize));
            }
            if !IS_TENSOR {
                let mut distance = lanes;
                #[unroll(never)]
                while distance < lanes * split {
                    let other = warp::shuffle_xor(sums, distance as usize);
                    add_all(&mut sums, other);
                    distance *= 2;
                }
            }
            if plan.of_pieces {
                if part == 0 {
                    *partial(task.row) = sums;
                }
                return;
            }

            // The lanes that shared the cells now share the rows.
            let c_start = c.batch_ptr(task.batch) as *mut O;
            #[unroll(never)]
            for r in (part..ROWS as u32).step_by(split as usize) {
                let within = task.top + r * DOWN as u32 + if IS_TENSOR { warp::lane() as u32 / 4 } else { 0 };
                let row = task.row * block as usize + within as usize;
                if (within >= block) | (row >= c.rows()) {
                    break;
                }
                let (line, products) = (c_start.offset(row as isize * c.row_stride()), pick(sums, r));
                for run in 0..RUNS {
                    let col = plan.first_col + col_of(run);
                    let start = line.offset(col as isize * c.col_stride());
                    let output = |j: usize| start.offset(j as isize * c.col_stride());
                    let exists = |j: usize| col_of(run) + j < plan.cols;
                    let mut results: [O; RUN];
                    for j in 0..RUN {
                        if exists(j) {
                            // conj(A)·B is the conjugate of A·conj(B).
                            let product = products[run * RUN + j].conjugated(plan.conjugate_a);
                            results[j] = epilogue(Entry::new(product, [row, col + j, task.batch], &*output(j)));
                        }
                    }
                    if RUN > 1 && can_store_run(RUN, size_of::<O>()) && plan.stores_runs {
                        if exists(0) {
                            *((start as usize & !(RUN * size_of::<O>() - 1)) as *mut [O; RUN]) = results;
                        }
                    } else {
                        for j in 0..RUN {
                            if exists(j) {
                                *output(j) = results[j];
                            }
                        }
                    }
                }
            }
        }
    }
}
