use super::{pattern, task, terms, tile};
use crate::dsl::cache;

/// The cells of a block row in shared memory.
///
/// Many lanes read each value of A. From shared memory that costs half as much as from the cache,
/// and the copies ask the L2 cache for whole lines, where lanes would ask for a sector at a time.
#[crate::gpu_module(device_only, uses(cache, pattern, task, terms, tile))]
pub mod stage {
    /// The link of a cell that has none, since it is cut short or too far into B.
    const UNLINKED: u32 = i32::MAX as u32;
    /// A link of padding.
    const PADDING: u32 = u32::MAX;

    /// The room of the lanes that share a task: `lanes` neighbours, of which this is number `seat`.
    pub struct Stage<A, const SIDE: usize> {
        links: *mut u32,
        values: *mut u8,
        seat: u32,
        lanes: u32,
    }

    impl<A, const SIDE: usize> Stage<A, SIDE> {
        const BYTES: usize = SIDE * SIDE * size_of::<A>();
        const PITCH: usize = cell_pitch(SIDE, size_of::<A>());
        const TURNS: usize = stage_turns(SIDE, size_of::<A>());

        /// # Safety
        /// The plan is the host's for this kernel.
        pub unsafe fn new<const THREADS: usize>(plan: Plan) -> Self {
            const UNITS: usize = stage_bytes(SIDE, size_of::<A>()) / WIDEST;
            let memory: &mut [[u8; WIDEST]; THREADS / warp::SIZE * UNITS] = shared::alloc();
            let (shift, thread) = (plan.task_shift, thread::x() as u32);
            let first = (thread >> shift) * plan.staging.units;
            let start = (&mut memory[0] as *mut [u8; WIDEST]).add(first as usize);
            Self {
                links: start as *mut u32,
                values: start.add(plan.staging.link_units as usize) as *mut u8,
                seat: thread & plan.task_threads - 1,
                lanes: plan.task_threads,
            }
        }

        /// The cells across a block.
        pub fn across(plan: Plan) -> u32 {
            if SIDE <= 2 { 1 } else { plan.strips.value }
        }

        /// The slot of a cell, and the cell's first column in that block.
        pub fn locate(plan: Plan, cell: u32) -> (u32, u32) {
            let (slot, rest) = if SIDE <= 2 {
                (cell, 0)
            } else {
                plan.strips.divide(cell)
            };
            (slot, rest * SIDE as u32)
        }

        /// Fetches `count` cells of the task from `first` on, and gives the stage to read them from.
        ///
        /// # Safety
        /// The task has them, they fit, and a barrier of the warp comes before and after.
        pub unsafe fn fill<B>(
            self,
            operands: Operands<A, B>,
            task: Task,
            first: u32,
            count: u32,
        ) -> Self {
            const ALIGN: usize = cell_align(SIDE, size_of::<A>());
            // A copy of bytes starts and ends at aligned addresses, which may be in other cells.
            let start = task.values + first as usize * Self::BYTES;
            let mut skipped = start as u32 & (WIDEST - ALIGN) as u32;
            let bytes = if count > 0 {
                skipped + count * Self::BYTES as u32
            } else {
                0
            };
            let limit =
                operands.values.as_ptr().add(operands.values.len()) as usize & !(WIDEST - 1);
            let start = start - skipped as usize;
            let is_inside =
                (start >= operands.values.as_ptr() as usize) & (start + bytes as usize <= limit);
            if operands.plan.has(Plan::CONTIGUOUS) & (ALIGN == WIDEST || is_inside) {
                if operands.plan.has(Plan::EVICTS_A) {
                    self.copy_bytes(start, bytes, true);
                } else {
                    self.copy_bytes(start, bytes, false);
                }
            } else {
                skipped = 0;
                if Self::across(operands.plan) == 1 {
                    self.copy_blocks(operands, task, first, count);
                } else {
                    self.copy_cells(operands, task, first, count);
                }
            }
            self.copy_links(operands, task, first, count);
            copy::commit();
            copy::wait::<0>();
            Self {
                values: self.values.add((skipped / ALIGN as u32) as usize * ALIGN),
                ..self
            }
        }

        /// Copies that pass the L1 cache by are up to a tenth slower here.
        unsafe fn copy_bytes(self, start: usize, bytes: u32, evict_first: bool) {
            // A team copies one line after another, so that a lane's addresses differ by constants.
            // The last team takes one more where the bytes start inside a line.
            const ALIGNS: bool = Self::BYTES <= LINE;
            let (team, member) = (self.seat / TEAM as u32, self.seat % TEAM as u32);
            let lead = if ALIGNS {
                start as u32 % LINE as u32
            } else {
                0
            };
            let own = (team * (Self::TURNS * LINE) as u32 + member * WIDEST as u32 - lead) as i32;
            let padded = |offset: i32| {
                (offset + (offset >> Self::BYTES.ilog2()) * (Self::PITCH - Self::BYTES) as i32)
                    as isize
            };
            let (to, from) = (self.values.offset(padded(own)), start + own as usize);
            for turn in 0..Self::TURNS + ALIGNS as usize {
                let step = (turn * LINE) as i32;
                let (to, from) = (to.offset(padded(step)), from + turn * LINE);
                let exists = (bytes as i32 - own > step)
                    & (turn > 0 || own >= 0)
                    & (turn < Self::TURNS || self.seat + TEAM as u32 >= self.lanes);
                if evict_first {
                    let policy = cache::evict_first();
                    ptx!(
                        "@{exists} cp.async.ca.shared.global.L2::cache_hint.L2::128B {to:shared}, [{from}], 16, {policy};",
                        sm_80
                    );
                } else {
                    ptx!(
                        "@{exists} cp.async.ca.shared.global.L2::128B {to:shared}, [{from}], 16;",
                        sm_80
                    );
                }
            }
        }

        /// Starts copying column `c` of a cell, whose first `rows` are `down` entries apart from `from`
        /// on. The others repeat the last, and are never used.
        unsafe fn copy_column(self, cell: u32, c: u32, mut from: usize, down: usize, rows: u32) {
            const SIZE: usize = size_of::<A>();
            let top = (self.cell(cell) as *mut A).add(c as usize);
            for r in 0..SIDE {
                let to = top.add(r * SIDE);
                if SIZE == 2 {
                    *to = load::<A, 1>(from)[0];
                } else {
                    ptx!(
                        "cp.async.ca.shared.global.L2::128B {to:shared}, [{from}], {SIZE};",
                        sm_80
                    );
                }
                if (r as u32) + 1 < rows {
                    from += down * SIZE;
                }
            }
        }

        /// `x / SIDE` for a small `x`. ptxas would divide by 3 in twenty instructions.
        fn whole_cells(x: u32) -> u32 {
            x * (1u32 << 16).div_ceil(SIDE as u32) >> 16
        }

        /// For cells that are whole blocks, in any storage. A lane keeps to one of their columns.
        unsafe fn copy_blocks<B>(
            self,
            operands: Operands<A, B>,
            task: Task,
            first: u32,
            count: u32,
        ) {
            let (mut cell, step) = (Self::whole_cells(self.seat), Self::whole_cells(self.lanes));
            let (c, down) = (
                self.seat - cell * SIDE as u32,
                operands.pattern.addressing.down,
            );
            let mut from = task.values + operands.value_offset(first + cell, c);
            let end = if cell < step { count } else { 0 };
            #[unroll(never)]
            while cell < end {
                self.copy_column(cell, c, from, down, SIDE as u32);
                from += operands.value_offset(step, 0);
                cell += step;
            }
        }

        /// For the cells of larger blocks. A lane takes a column of a cell at a time.
        unsafe fn copy_cells<B>(
            self,
            operands: Operands<A, B>,
            task: Task,
            first: u32,
            count: u32,
        ) {
            let Operands { pattern, plan, .. } = operands;
            let (mut column, block) = (self.seat, pattern.block as u32);
            #[unroll(never)]
            while column < count * SIDE as u32 {
                let cell = Self::whole_cells(column);
                let (c, (slot, k)) = (
                    column - cell * SIDE as u32,
                    Self::locate(plan, first + cell),
                );
                // Columns beyond the block repeat its last one.
                let from = task.values + operands.value_offset(slot, (k + c).min(block - 1));
                self.copy_column(cell, c, from, pattern.addressing.down, block - task.top);
                column += self.lanes;
            }
        }

        /// Indices that are links already need not be waited for.
        unsafe fn copy_links<B>(
            self,
            operands: Operands<A, B>,
            task: Task,
            first: u32,
            count: u32,
        ) {
            let Operands { pattern, plan, .. } = operands;
            let mut cell = self.seat;
            if plan.has(Plan::INDICES_LINK) {
                #[unroll(never)]
                while cell < count {
                    let from = operands.index_address(task, first + cell) as *const u32;
                    let to = self.links.add(cell as usize);
                    ptx!(
                        "cp.async.ca.shared.global {to:shared}, {from:global}, 4;",
                        sm_80
                    );
                    cell += self.lanes;
                }
            } else {
                #[unroll(never)]
                while cell < count {
                    let (slot, k) = Self::locate(plan, first + cell);
                    let column = pattern.columns.value(operands.index(task, slot));
                    // Links count blocks, or rows of B where a block has several cells.
                    let scale = if Self::across(plan) == 1 {
                        1
                    } else {
                        pattern.block as u32
                    };
                    let link =
                        (column as usize * scale as usize + k as usize).min(UNLINKED as usize);
                    let is_short = k + SIDE as u32 > pattern.block as u32;
                    let link = if column < 0 {
                        PADDING
                    } else if is_short {
                        UNLINKED
                    } else {
                        link as u32
                    };
                    *self.links.add(cell as usize) = link + pattern.columns.base as u32;
                    cell += self.lanes;
                }
            }
        }

        /// Conjugates the first `count` cells.
        ///
        /// # Safety
        /// They are filled, and a barrier of the warp comes before and after.
        pub unsafe fn conjugate(self, count: u32) {
            let mut row = self.seat;
            #[unroll(never)]
            while row < count * SIDE as u32 {
                let cell = Self::whole_cells(row);
                let entries =
                    (self.cell(cell) as *mut [A; SIDE]).add((row - cell * SIDE as u32) as usize);
                *entries = (*entries).map(|entry| entry.conjugated(true));
                row += self.lanes;
            }
        }

        /// A cell's link plus the index base.
        pub unsafe fn link(self, cell: u32) -> u32 {
            *self.links.add(cell as usize)
        }

        /// A cell's values, by rows.
        pub unsafe fn cell(self, cell: u32) -> *const [[A; SIDE]; SIDE] {
            self.values.add(cell as usize * Self::PITCH) as *const [[A; SIDE]; SIDE]
        }
    }
}
