use super::{pattern, task, tile};

/// The cells of a block row in shared memory.
///
/// Many lanes read each value of A. From shared memory that costs half as much as from the cache,
/// and the copies ask the L2 cache for whole lines, where lanes would ask for a sector at a time.
#[crate::gpu_module(device_only, uses(pattern, task, tile))]
pub mod stage {
    /// Where the cell's rows of B start, in bytes. It is negative if fewer than all of them count.
    pub struct Link(i64);

    impl Link {
        const DEPTH_SHIFT: u32 = 60;

        pub fn is_whole(self) -> bool {
            self.0 >= 0
        }

        /// Of a whole cell.
        pub fn offset(self) -> usize {
            self.0 as usize
        }

        /// The offset and the columns that count, of any other. Padding has none.
        pub fn remnant(self) -> (usize, u32) {
            let offset = self.0 & (1 << Self::DEPTH_SHIFT) - 1;
            (offset as usize, (self.0 >> Self::DEPTH_SHIFT) as u32 & 3)
        }
    }

    /// The room of the lanes that share a task: `lanes` neighbours, of which this is number `seat`.
    pub struct Stage<A, const SIDE: usize> {
        links: *mut Link,
        values: *mut u8,
        seat: u32,
        lanes: u32,
    }

    impl<A, const SIDE: usize> Stage<A, SIDE> {
        const BYTES: usize = SIDE * SIDE * size_of::<A>();
        const PITCH: usize = cell_pitch(SIDE, size_of::<A>());

        pub unsafe fn new(plan: Plan) -> Self {
            const UNITS: usize = stage_bytes(SIDE, size_of::<A>()) / WIDEST;
            let memory: &mut [[u8; WIDEST]; THREADS / warp::SIZE * UNITS] = shared::alloc();
            let (shift, lane) = (plan.lane_shift + plan.split_shift, warp::lane() as u32);
            let first = warp::index() as u32 * UNITS as u32 + (lane >> shift) * plan.staging.units;
            let start = (&mut memory[0] as *mut [u8; WIDEST]).add(first as usize);
            Self {
                links: start as *mut Link,
                values: start.add(plan.staging.cells.div_ceil(2) as usize) as *mut u8,
                seat: lane & (1 << shift) - 1,
                lanes: 1 << shift,
            }
        }

        /// The cells across a block.
        pub fn across(plan: Plan) -> usize {
            if SIDE <= 2 { 1 } else { plan.strips.value as usize }
        }

        /// The slot of a cell, and the cell's first column in that block.
        fn locate(plan: Plan, cell: usize) -> (usize, u32) {
            let (slot, rest) = if SIDE <= 2 { (cell, 0) } else { plan.strips.divide(cell) };
            (slot, rest * SIDE as u32)
        }

        /// Fetches `count` cells of the task from `first` on, and gives the stage to read them from.
        /// A barrier of the warp comes before and after.
        pub unsafe fn fill<B>(self, operands: Operands<A, B>, task: Task, first: usize, count: u32) -> Self {
            const EACH: usize = cells_per_lane(SIDE);
            let cell_of = |turn: usize| self.seat + turn as u32 * self.lanes;
            let mut indices: [Index; EACH];
            let mut columns: [u32; EACH];
            for turn in 0..EACH {
                if cell_of(turn) < count {
                    let (slot, k) = Self::locate(operands.plan, first + cell_of(turn) as usize);
                    (indices[turn], columns[turn]) = (operands.index(task, slot), k);
                }
            }
            let mut skipped = 0;
            if operands.plan.staging.contiguous {
                // The copy starts at an aligned address, which may be in the cell before.
                skipped = (first * Self::BYTES % WIDEST) as u32;
                let start = operands.matrix(task) as usize + first * Self::BYTES - skipped as usize;
                let bytes = if count > 0 { skipped + count * Self::BYTES as u32 } else { 0 };
                self.copy_bytes(start, bytes, operands.plan.staging.evict_first);
            } else {
                self.copy_entries(operands, task, first, count);
            }
            copy::commit();

            let b_down = operands.b.row_stride() as usize * size_of::<B>();
            for turn in 0..EACH {
                if cell_of(turn) < count {
                    let (inner, depth) = operands.inner(indices[turn], columns[turn], SIDE as u32);
                    let mut link = (inner * b_down) as i64;
                    if depth < SIDE as u32 {
                        link = link & (1 << Link::DEPTH_SHIFT) - 1 | ((8 + depth) as i64) << Link::DEPTH_SHIFT;
                    }
                    *self.links.add(cell_of(turn) as usize) = Link(link);
                }
            }
            copy::wait::<0>();
            const ALIGN: usize = 1 << (Self::BYTES | WIDEST).trailing_zeros();
            Self {
                values: self.values.add((skipped / ALIGN as u32) as usize * ALIGN),
                ..self
            }
        }

        unsafe fn copy_bytes(self, start: usize, bytes: u32, evict_first: bool) {
            let policy: u64 = if evict_first {
                ptx!("createpolicy.fractional.L2::evict_first.b64 {out};", pure, sm_80)
            } else {
                ptx!("createpolicy.fractional.L2::evict_normal.b64 {out};", pure, sm_80)
            };
            let mut offset = self.seat * WIDEST as u32;
            #[unroll(never)]
            while offset < bytes {
                let padding = offset / Self::BYTES as u32 * (Self::PITCH - Self::BYTES) as u32;
                let (to, from) = (self.values.add((offset + padding) as usize), start + offset as usize);
                if Self::BYTES % WIDEST == 0 {
                    ptx!("cp.async.cg.shared.global.L2::cache_hint.L2::128B {to:shared}, [{from}], 16, {policy};", sm_80);
                } else {
                    let size = (bytes - offset).min(WIDEST as u32);
                    ptx!("cp.async.cg.shared.global.L2::cache_hint.L2::128B {to:shared}, [{from}], 16, {size}, {policy};", sm_80);
                }
                offset += self.lanes * WIDEST as u32;
            }
        }

        /// For any storage. A lane takes a column of a cell at a time.
        unsafe fn copy_entries<B>(self, operands: Operands<A, B>, task: Task, first: usize, count: u32) {
            let Pattern { addressing, block, .. } = operands.pattern;
            let strip = operands.matrix(task).add(addressing.entry(task.row, 0, task.top as usize, 0));
            let mut column = self.seat;
            #[unroll(never)]
            while column < count * SIDE as u32 {
                let (cell, c) = (column / SIDE as u32, column % SIDE as u32);
                let (slot, k) = Self::locate(operands.plan, first + cell as usize);
                // Rows and columns beyond the block repeat its last one, and are never used.
                let k = (k + c).min(block as u32 - 1) as usize;
                let mut from = strip.add(slot * addressing.value.slot + k * addressing.right);
                let to = (self.values.add(cell as usize * Self::PITCH) as *mut A).add(c as usize);
                for r in 0..SIDE {
                    const SIZE: usize = size_of::<A>();
                    let to = to.add(r * SIDE);
                    if SIZE == 2 {
                        *to = *from;
                    } else {
                        ptx!("cp.async.ca.shared.global.L2::128B {to:shared}, {from:global}, {SIZE};", sm_80);
                    }
                    if SIDE <= 2 || task.top + (r as u32) + 1 < block as u32 {
                        from = from.add(addressing.down);
                    }
                }
                column += self.lanes;
            }
        }

        pub unsafe fn link(self, cell: u32) -> Link {
            *self.links.add(cell as usize)
        }

        pub unsafe fn cell(self, cell: u32) -> *const [[A; SIDE]; SIDE] {
            self.values.add(cell as usize * Self::PITCH) as *const [[A; SIDE]; SIDE]
        }
    }
}
