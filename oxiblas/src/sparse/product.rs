use super::{lane_sums, pattern, tensor_sums, terms, tile};
use crate::dsl::epilogue;

/// The loop of every sparse product.
///
/// A lane keeps `ROWS` rows of a few columns of the output in registers. Neighbouring lanes take
/// the next columns, and then the next blocks of the same row; shuffles add those up. Nothing is
/// staged in shared memory, so the whole cache holds the rows of B that nearby rows of A share.
#[crate::gpu_module(
    device_only,
    uses(epilogue, lane_sums, pattern, tensor_sums, terms, tile)
)]
pub mod sparse_product {
    /// The operands, as the host has validated them.
    pub struct Operands<'a, A, B> {
        pub pattern: Pattern<'a>,
        pub values: &'a [A],
        pub b: MatrixRef<B>,
        pub plan: Plan,
    }

    /// Removes the top row. A rolled loop over this compiles the epilogue only for one row.
    fn take_row<T, const ROWS: usize>(rows: &mut [T; ROWS]) -> T {
        let top = rows[0];
        for r in 1..ROWS {
            rows[r - 1] = rows[r];
        }
        top
    }

    impl<'a, A, B> Operands<'a, A, B> {
        /// Sets each entry of the plan's part of `c` to `epilogue` of that entry of the product,
        /// which is 0 unless it `has_terms`. `partials` holds the sums of the pieces of long rows.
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
            const COLS: usize = cols(ROWS, READING, size_of::<S>());
            const RUN: usize = match READING {
                Reading::Packed => pack(COLS, size_of::<B>()),
                Reading::Tensor16 | Reading::Tensor32 => 2,
                _ => 1,
            };
            const DOWN: usize = READING.lanes_down();
            let Self {
                pattern, b, plan, ..
            } = self;
            let (block, strips) = if ROWS < RAGGED && DOWN == 1 {
                (ROWS, 1)
            } else {
                (pattern.block, plan.strips)
            };

            // This lane's tile. With tensor cores, lanes take the next rows in place of the next blocks.
            let (lanes, mut split) = (1usize << plan.lane_shift, 1usize << plan.split_shift);
            let (mut part, mut down) = (thread::x() >> plan.lane_shift & split - 1, 0usize);
            if DOWN > 1 {
                (down, part, split) = (part, 0, 1);
            }
            let task = (thread::global_x() >> plan.lane_shift + plan.split_shift) as u32;
            let row = plan.first_row + (task / strips) as usize;
            let top = (task % strips) as usize * ROWS * DOWN;
            let batch = plan.first_batch + block::z();
            let left = block::y() * lanes * COLS;
            let row_of = |r: usize| top + r * DOWN + down;
            let col_of =
                |j: usize| left + (j / RUN * lanes + (thread::x() & lanes - 1)) * RUN + j % RUN;
            let partial = |place: usize, r: usize| {
                ((block::z() * pattern.piece_places + place) * block + row_of(r)) * plan.cols
            };

            // Its slots.
            let (mut start, mut end) = (0usize, 0usize);
            if plan.of_pieces {
                if row >= pattern.piece_places || !has_terms {
                    return;
                }
                start = pattern.pieces[batch * pattern.piece_stride + row];
                if start == NO_PIECE {
                    return;
                }
                end = start + (1usize << pattern.piece_shift);
            } else if row >= pattern.block_rows {
                return;
            } else if has_terms {
                (start, end) = pattern.slots(batch, row);
            }

            // The pieces of a long row are added as its entries are stored.
            let first_piece = start >> pattern.piece_shift;
            let pieces = if pattern.piece_places == 0 {
                0
            } else {
                pieces_of(end - start, pattern.piece_shift)
            };
            let first = start + (pieces << pattern.piece_shift) + part;
            let a = self.values.as_ptr().add(batch * plan.value_stride);
            let mut tile: [[S; COLS]; ROWS] = if READING.is_tensor() {
                tensor_sum::<A, B, S, ROWS, COLS>(
                    (pattern, plan),
                    a,
                    b,
                    [batch, row, top, left],
                    (first, end),
                )
            } else {
                let lane = Lane::<A, B, ROWS, COLS, RUN> {
                    pattern,
                    plan,
                    a: a.add(pattern.addressing.entry(row, 0, top, 0)),
                    // Columns beyond the last repeat it, and are never stored.
                    b_runs: array::from_fn(|run| {
                        let col = plan.first_col + col_of(run * RUN).min(plan.cols - RUN);
                        b.batch_ptr(batch).add(col * b.col_stride() as usize)
                    }),
                    b_rows: b.rows(),
                    height: (block - top).min(ROWS),
                    batch,
                    row,
                };
                lane.sum::<S>(first, end)
            };

            let c_start = c.batch_ptr(batch) as *mut O;
            let mut kept: [S; COLS];
            #[unroll(never)]
            for r in 0..ROWS {
                let mut sums = take_row(&mut tile);
                if (pieces > 0) & (row_of(r) < block) {
                    for piece in (part..pieces).step_by(split) {
                        for j in 0..COLS {
                            let col = col_of(j).min(plan.cols - 1);
                            sums[j] = sums[j] + partials[partial(first_piece + piece, r) + col];
                        }
                    }
                }
                let mut distance = lanes as u32;
                #[unroll(never)]
                while distance < (lanes * split) as u32 {
                    sums = sums.map(|sum| sum + warp::shuffle_xor(sum, distance as usize));
                    distance *= 2;
                }

                // The parts keep a row each, and then store theirs at the same time.
                let turn = r & split - 1;
                if part == turn {
                    kept = sums;
                }
                let own = r - turn + part;
                if (turn + 1 < split) & (r + 1 < ROWS) | (own > r) | (row_of(own) >= block) {
                    continue;
                }
                let c_row = row * block + row_of(own);
                if plan.of_pieces {
                    for j in 0..COLS {
                        if col_of(j) < plan.cols {
                            partials[partial(row, own) + col_of(j)] = kept[j];
                        }
                    }
                } else if c_row < c.rows() {
                    let line = c_start.offset(c_row as isize * c.row_stride());
                    for j in 0..COLS {
                        if col_of(j) < plan.cols {
                            let col = plan.first_col + col_of(j);
                            let output = &mut *line.offset(col as isize * c.col_stride());
                            // A·conj(B) is the conjugate of conj(A)·B.
                            let product = kept[j].conjugated(b.is_conjugated());
                            *output = epilogue(Entry::new(product, [c_row, col, batch], output));
                        }
                    }
                }
            }
        }
    }
}
