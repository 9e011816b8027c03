use super::{lane_sums, paired_sums, pattern, scalar_sums, task, tensor_sums, terms, tile};
use crate::dsl::epilogue;

/// Every sparse product: a thread finds its task, sums it in one of four ways, and finishes it.
#[crate::gpu_module(
    device_only,
    uses(
        epilogue,
        lane_sums,
        paired_sums,
        pattern,
        scalar_sums,
        task,
        tensor_sums,
        terms,
        tile
    )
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

    /// A block's place in the grid along x and y, and a thread's in the block.
    type Position = (u32, u16, u8);

    /// A thread's place in the plan's part of the output.
    struct Seat<B, S, const ROWS: usize, const READING: Reading> {
        /// The block row, or the place of a piece, from the plan's first on.
        row: u32,
        strip: u32,
        /// Its number among the `split` lanes that the row's cells are dealt to.
        part: u32,
        split: u32,
        /// The first column of its block of threads.
        left: u32,
    }

    impl<B, S, const ROWS: usize, const READING: Reading> Seat<B, S, ROWS, READING> {
        const RUN: usize = READING.run(size_of::<S>());
        const COLS: usize = READING.cols(size_of::<S>());
        /// Cells of these sides are always whole blocks.
        const IS_BLOCK: bool = !READING.is_tensor() && ROWS <= 2;

        fn new(plan: Plan, (down, across, thread): Position) -> Self {
            let (across, thread, shift) = (across as u32, thread as u32, plan.task_shift);
            let task = down * plan.block_tasks + (thread >> shift);
            let (row, strip) = if Self::IS_BLOCK {
                (task, 0)
            } else {
                plan.strips.divide(task)
            };
            Self {
                row,
                strip,
                part: thread >> plan.lane_shift & plan.split - 1,
                split: plan.split,
                left: (across * (Self::COLS as u32) << plan.lane_shift)
                    / READING.lanes_down() as u32,
            }
        }

        /// Its block row, the plan's first column and its batch. `from_origin` is a constant, and
        /// true only if the plan has that flag.
        fn origin(self, plan: Plan, from_origin: bool) -> [usize; 3] {
            if from_origin {
                [self.row as usize, 0, 0]
            } else {
                [
                    plan.first_row + self.row as usize,
                    plan.first_col,
                    plan.first_batch + block::z(),
                ]
            }
        }

        /// The first row of the strip in its block.
        fn top(self) -> u32 {
            self.strip * (ROWS * READING.lanes_down()) as u32
        }

        /// The first column of a run.
        fn col(self, plan: Plan, run: usize) -> u32 {
            self.left
                + if READING.is_tensor() {
                    tensor_run::<B, { READING.runs() }>(plan, run)
                } else {
                    lane_run::<{ Self::RUN }, { READING.runs() }>(plan, run)
                }
        }
    }

    /// A lane's tile of the product.
    pub struct Sums<B, S, const ROWS: usize, const READING: Reading> {
        seat: Seat<B, S, ROWS, READING>,
        entries: [[S; READING.cols(size_of::<S>())]; ROWS],
    }

    impl<'a, A, B> Operands<'a, A, B> {
        /// The slots that are a seat's own to sum: a piece, or what the pieces leave of a row.
        ///
        /// This is as long as the sum of a short row. So it is compiled a second time for a launch
        /// that `is_simple`, where most of it folds away.
        #[unchecked]
        unsafe fn task<S, const ROWS: usize, const READING: Reading>(
            self,
            seat: Seat<B, S, ROWS, READING>,
            has_terms: bool,
            is_simple: bool,
        ) -> Task {
            let Self {
                pattern, plan, b, ..
            } = self;
            let pattern = if is_simple { pattern.simple() } else { pattern };
            let [row, col, batch] = seat.origin(plan, is_simple);
            let (mut first, mut slots) = (0usize, 0u32);
            if !is_simple && plan.has(Plan::OF_PIECES) {
                if has_terms & (row < pattern.piece_places) {
                    first = pattern.pieces[batch * pattern.piece_stride + row];
                    slots = if first == NO_PIECE {
                        0
                    } else {
                        1 << pattern.piece_shift
                    };
                }
            } else if has_terms & (row < pattern.block_rows) {
                let (start, end) = pattern.slots(batch, row);
                first = start + (pattern.pieces_in(end - start) << pattern.piece_shift);
                slots = end as u32 - first as u32;
            }
            if is_simple {
                first = first as u32 as usize;
            }
            let Addressing {
                index, value, down, ..
            } = pattern.addressing;
            let offset =
                batch * plan.value_stride + value.at(row, first) + seat.top() as usize * down;
            Task {
                index: pattern.columns.address(batch, index.at(row, first)),
                values: self.values.as_ptr().add(offset) as usize,
                slots,
                top: seat.top(),
                b: b.batch_ptr(batch) as usize + col * self.b_right(),
            }
        }

        /// This thread's tile of the product, which is 0 unless that `has_terms`. `partials` holds
        /// the tiles of the pieces of long rows. A thread that sums one of those ends here.
        ///
        /// # Safety
        /// The arguments and the grid are those that `Spmm` gives.
        #[unchecked]
        pub unsafe fn multiply<S, const ROWS: usize, const READING: Reading>(
            self,
            has_terms: bool,
            partials: &mut [S],
        ) -> Sums<B, S, ROWS, READING> {
            const COLS: usize = READING.cols(size_of::<S>());
            const THREADS: usize = threads(ROWS, READING, size_of::<A>());
            let Self { pattern, plan, .. } = self;
            let position: Position = (block::x() as u32, block::y() as u16, thread::x() as u8);
            let (mut seat, mut has_terms) =
                (Seat::<B, S, ROWS, READING>::new(plan, position), has_terms);
            let task = if plan.has(Plan::FROM_ORIGIN | Plan::SIMPLE_PATTERN) {
                self.task(seat, has_terms, true)
            } else {
                self.task(seat, has_terms, false)
            };
            let mut sums: [[S; COLS]; ROWS] = if READING.is_tensor() {
                // This loop leaves no registers to keep the seat in.
                let kept: &mut [(u32, u16, u8, bool); THREADS] = shared::alloc();
                kept[thread::x()] = (position.0, position.1, position.2, has_terms);
                let sums = tensor_sum::<A, B, S, ROWS, COLS>(self, task, seat.left, seat.part);
                let (down, across, thread, had_terms) = kept[thread::x()];
                (seat, has_terms) = (Seat::new(plan, (down, across, thread)), had_terms);
                sums
            } else {
                // Lanes beyond the last column read the first, and store nothing.
                let col = seat.col(plan, 0);
                let col = if col < plan.cols { col } else { 0 };
                if is_staged(ROWS, READING) {
                    lane_sum::<A, B, S, ROWS, READING>(self, task, col, seat.part)
                } else if READING == Reading::Paired {
                    paired_sum::<A, B, S, ROWS, COLS>(self, task, col, seat.part)
                } else {
                    [[scalar_sum::<A, B, S>(self, task, col, seat.part); COLS]; ROWS]
                }
            };

            // The same lane of another launch sums a piece, so its tile is kept just as it is.
            let partial = |place: usize| {
                let tile = (block::z() * pattern.piece_places + place) * plan.strips.value as usize
                    + seat.strip as usize;
                let lane = thread::x() & (1 << plan.lane_shift) - 1;
                let tile = (tile * grid::size()[1] + block::y() << plan.lane_shift) + lane;
                &mut *(partials.as_mut_ptr() as *mut [[S; COLS]; ROWS]).add(tile)
            };
            if plan.flags & (Plan::SIMPLE_PATTERN | Plan::OF_PIECES) == 0 {
                let [row, _, batch] = seat.origin(plan, false);
                if has_terms & (row < pattern.block_rows) {
                    let (start, end) = pattern.slots(batch, row);
                    #[unroll(never)]
                    for piece in (seat.part..pattern.pieces_in(end - start) as u32)
                        .step_by(seat.split as usize)
                    {
                        add_all(
                            &mut sums,
                            *partial((start >> pattern.piece_shift) + piece as usize),
                        );
                    }
                }
            }
            if READING.is_tensor() {
                add_warps::<S, ROWS, COLS, THREADS>(plan, &mut sums);
            } else {
                let mut distance = 1u32 << plan.lane_shift;
                #[unroll(never)]
                while distance < plan.task_threads {
                    let other = warp::shuffle_xor(sums, distance as usize);
                    add_all(&mut sums, other);
                    distance *= 2;
                }
            }
            if plan.has(Plan::OF_PIECES) {
                if (seat.part == 0) & (task.slots > 0) {
                    *partial(seat.origin(plan, false)[0]) = sums;
                }
                ptx!("exit;");
            }
            Sums {
                seat,
                entries: sums,
            }
        }

        /// Whether [`finish`](Self::finish) may be told that it `is_simple`.
        pub fn has_simple_output(self) -> bool {
            const SIMPLE: u32 = Plan::FROM_ORIGIN | Plan::STORES_RUNS;
            self.plan.flags & (SIMPLE | Plan::CONJUGATE) == SIMPLE
        }

        /// Sets each entry of `c` in a tile to `epilogue` of that entry of the product.
        ///
        /// If the constant `is_simple` holds, this is faster, but compiles the epilogue for each row.
        ///
        /// # Safety
        /// The sums are from `multiply`, and `c` is the output that `Spmm` gives.
        #[unchecked]
        pub unsafe fn finish<S, O, const ROWS: usize, const READING: Reading>(
            self,
            sums: Sums<B, S, ROWS, READING>,
            c: MatrixMut<O>,
            is_simple: bool,
            epilogue: impl Fn(Entry<S, O>) -> O,
        ) {
            const RUN: usize = READING.run(size_of::<S>());
            let (Self { pattern, plan, .. }, seat) = (self, sums.seat);
            let block = if Seat::<B, S, ROWS, READING>::IS_BLOCK {
                ROWS as u32
            } else {
                pattern.block as u32
            };
            let top = seat.top()
                + if READING.is_tensor() {
                    warp::lane() as u32 / 4
                } else {
                    0
                };
            let [block_row, first_col, batch] = seat.origin(plan, is_simple);
            let first_row = block_row * block as usize + top as usize;
            let right = if is_simple { 1 } else { c.col_stride() };
            let corner = (c.batch_ptr(batch) as *mut O).offset(first_row as isize * c.row_stride());

            let finish_row = |r: u32, products: [S; READING.cols(size_of::<S>())]| {
                let down = r * READING.lanes_down() as u32;
                let row = first_row + down as usize;
                for run in 0..READING.runs() {
                    let col = first_col + seat.col(plan, run) as usize;
                    let start =
                        corner.offset(down as isize * c.row_stride() + col as isize * right);
                    let output = |j: usize| start.offset(j as isize * right);
                    let exists =
                        |j: usize| is_simple || seat.col(plan, run) + (j as u32) < plan.cols;
                    if (top + down < block) & (row < c.rows()) & (seat.col(plan, run) < plan.cols) {
                        let mut results: [O; RUN];
                        for j in 0..RUN {
                            if j == 0 || exists(j) {
                                let product = products[run * RUN + j]
                                    .conjugated(!is_simple && plan.has(Plan::CONJUGATE));
                                results[j] = epilogue(Entry::new(
                                    product,
                                    [row, col + j, batch],
                                    &*output(j),
                                ));
                            }
                        }
                        if RUN > 1
                            && can_store_run(RUN, size_of::<O>())
                            && (is_simple || plan.has(Plan::STORES_RUNS))
                        {
                            *((start as usize & !(RUN * size_of::<O>() - 1)) as *mut [O; RUN]) =
                                results;
                        } else {
                            for j in 0..RUN {
                                if j == 0 || exists(j) {
                                    *output(j) = results[j];
                                }
                            }
                        }
                    }
                }
            };
            // The lanes that shared the cells now share the rows.
            if is_simple {
                for r in 0..ROWS {
                    if r as u32 & seat.split - 1 == seat.part {
                        finish_row(r as u32, sums.entries[r]);
                    }
                }
            } else {
                let mut r = seat.part;
                #[unroll(never)]
                while r < ROWS as u32 {
                    finish_row(r, pick(sums.entries, r));
                    r += seat.split;
                }
            }
        }
    }
}
