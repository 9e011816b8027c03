use super::{pattern, terms, tile};

/// What the ways to sum have in common.
#[crate::gpu_module(device_only, uses(pattern, terms, tile))]
pub mod task {
    /// The operands, as the host has validated them.
    pub struct Operands<'a, A, B> {
        pub pattern: Pattern<'a>,
        pub values: &'a [A],
        pub b: MatrixRef<B>,
        pub plan: Plan,
    }

    /// A strip of a block row, over some of its slots.
    pub struct Task {
        /// The address of the first slot's index.
        pub index: usize,
        /// The address of the strip's first value in that slot.
        pub values: usize,
        /// The slots, which have fewer than 2³¹ columns together.
        pub slots: u32,
        /// The first row of the strip in its block.
        pub top: u32,
        /// The address of the first column that the plan takes of B.
        pub b: usize,
    }

    impl<'a, A, B> Operands<'a, A, B> {
        /// The address of the index in a slot of a task.
        pub fn index_address(self, task: Task, slot: u32) -> usize {
            task.index + slot as usize * self.plan.index_step
        }

        /// Starts loading that index.
        ///
        /// # Safety
        /// The task has the slot.
        pub unsafe fn index(self, task: Task, slot: u32) -> Index {
            self.pattern.columns.fetch(self.index_address(task, slot))
        }

        /// The bytes from the first value of a strip to the one in column `k` of a later `slot`.
        pub fn value_offset(self, slot: u32, k: u32) -> usize {
            let Addressing { value, right, .. } = self.pattern.addressing;
            slot as usize * (value.slot * size_of::<A>()) + k as usize * (right * size_of::<A>())
        }

        /// The bytes from a row of B to the next.
        pub fn b_down(self) -> usize {
            self.b.row_stride() as usize * size_of::<B>()
        }

        /// The bytes from a column of B to the next.
        pub fn b_right(self) -> usize {
            self.b.col_stride() as usize * size_of::<B>()
        }

        /// The row of B that meets column `k` of the block with this index, and how many of the
        /// `most` columns from there on count: none of padding, nor any beyond the block or B.
        pub fn inner(self, index: Index, k: u32, most: u32) -> (usize, u32) {
            let (column, block) = (self.pattern.columns.value(index), self.pattern.block as u32);
            let inner = column as usize * block as usize + k as usize;
            let left = self.b.rows() - inner;
            let depth = if left < most as usize {
                left as u32
            } else {
                most
            };
            let counts = (column >= 0) & (left as isize > 0);
            (inner, if counts { depth.min(block - k) } else { 0 })
        }
    }

    /// The `N` entries at `address`, in one load. They are aligned to their size.
    ///
    /// An address that was computed in bytes hides that from the compiler. The read-only cache is
    /// not for kernels that start early. The widest loads ask the L1 cache to keep their lines, which
    /// neighbouring rows often read again.
    pub unsafe fn load<T, const N: usize>(address: usize) -> [T; N] {
        const BYTES: usize = N * size_of::<T>();
        const PARTS: usize = BYTES / size_of::<T::Part>();
        const WORDS: usize = BYTES.div_ceil(4);
        // Doubles that are put together from words cost ptxas a move, which waits for the load.
        if size_of::<T::Part>() == 8 {
            let parts: [T::Part; PARTS] = match PARTS {
                1 => [ptx!("ld.global.f64 {out}, [{address}];"); PARTS],
                _ => ptx!("ld.global.L1::evict_last.v2.f64 {out}, [{address}];"),
            };
            return transmute(parts);
        }
        let words: [u32; WORDS] = match BYTES {
            2 => [ptx!("ld.global.u16 {out}, [{address}];"); WORDS],
            4 => [ptx!("ld.global.b32 {out}, [{address}];"); WORDS],
            8 => ptx!("ld.global.v{WORDS}.b32 {out}, [{address}];"),
            _ => ptx!("ld.global.L1::evict_last.v{WORDS}.b32 {out}, [{address}];"),
        };
        let entries: [T; 4 * WORDS / size_of::<T>()] = transmute(words);
        array::from_fn(|i| entries[i])
    }
}
