use super::{pattern, tile};

/// What the two ways to sum have in common.
#[crate::gpu_module(device_only, uses(pattern, tile))]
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
        pub batch: usize,
        /// Not used for BSR, and so of no meaning for a piece.
        pub row: usize,
        /// The first row of the strip in its block.
        pub top: u32,
        pub first: usize,
        pub end: usize,
    }

    impl<'a, A, B> Operands<'a, A, B> {
        /// Whether just one of A and B is conjugated. B is then conjugated in the sums.
        pub fn is_opposite(self) -> bool {
            self.plan.conjugate_a != self.b.is_conjugated()
        }

        /// The first value of a task's matrix.
        pub unsafe fn matrix(self, task: Task) -> *const A {
            self.values.as_ptr().add(task.batch * self.plan.value_stride)
        }

        /// The index in a slot of a task's row.
        pub unsafe fn index(self, task: Task, slot: usize) -> Index {
            let position = self.pattern.addressing.index.at(task.row, slot);
            self.pattern.columns.fetch(task.batch, position)
        }

        /// The row of B that meets column `k` of the block with this index, and how many of the
        /// `most` columns from there on count: none of padding, nor any beyond the block or B.
        pub fn inner(self, index: Index, k: u32, most: u32) -> (usize, u32) {
            let (column, block) = (self.pattern.columns.value(index), self.pattern.block as u32);
            let inner = column as usize * block as usize + k as usize;
            let left = self.b.rows() - inner;
            let depth = if left < most as usize { left as u32 } else { most };
            let counts = (column >= 0) & (left as isize > 0);
            (inner, if counts { depth.min(block - k) } else { 0 })
        }
    }

    /// The `N` entries at `address`, in one load. They are aligned to their size.
    ///
    /// An address that was computed in bytes hides that from the compiler.
    pub unsafe fn load<T, const N: usize>(address: usize) -> [T; N] {
        const BYTES: usize = N * size_of::<T>();
        const WORDS: usize = BYTES.div_ceil(4);
        let words: [u32; WORDS] = match BYTES {
            2 => [ptx!("ld.global.nc.u16 {out}, [{address}];"); WORDS],
            4 => [ptx!("ld.global.nc.b32 {out}, [{address}];"); WORDS],
            _ => ptx!("ld.global.nc.v{WORDS}.b32 {out}, [{address}];"),
        };
        let entries: [T; 4 * WORDS / size_of::<T>()] = transmute(words);
        array::from_fn(|i| entries[i])
    }
}
