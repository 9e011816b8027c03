/// The host's views and scalars, as kernel arguments.
///
/// `a[(row, col)]` and `x[i]` are checked, and read conjugated views conjugated. They index the
/// first of a batch; `a.batch(b)` chooses another.
#[crate::gpu_module(device_only, track_caller)]
pub mod view {
    /// The host's `Layout`.
    pub enum Layout {
        ColMajor,
        RowMajor,
    }

    /// The host's `Uplo`.
    pub enum Uplo {
        Upper,
        Lower,
    }

    impl Uplo {
        pub const fn contains(self, row: usize, col: usize) -> bool {
            match self {
                Uplo::Upper => row <= col,
                Uplo::Lower => row >= col,
            }
        }

        pub const fn transposed(self) -> Self {
            match self {
                Uplo::Upper => Uplo::Lower,
                Uplo::Lower => Uplo::Upper,
            }
        }
    }

    /// The host's `Op`.
    pub enum Op {
        N,
        T,
        C,
        R,
    }

    impl Op {
        pub const fn transposes(self) -> bool {
            self == Op::T || self == Op::C
        }

        pub const fn conjugates(self) -> bool {
            self == Op::C || self == Op::R
        }
    }

    /// A batch of matrices, or of vectors held as one column. Use it by the four names below.
    pub struct View<T, const MATRIX: bool, const MUTABLE: bool> {
        /// With a table, an offset in bytes from each of its entries.
        base: *const T,
        /// The address of a list of the batches' addresses, or 0.
        table: usize,
        rows: usize,
        cols: usize,
        row_stride: isize,
        col_stride: isize,
        batch_stride: usize,
        batches: usize,
        conjugated: bool,
    }

    pub type MatrixRef<T> = View<T, true, false>;
    pub type MatrixMut<T> = View<T, true, true>;
    pub type VectorRef<T> = View<T, false, false>;
    pub type VectorMut<T> = View<T, false, true>;

    impl<T, const MATRIX: bool, const MUTABLE: bool> View<T, MATRIX, MUTABLE> {
        pub fn batches(self) -> usize {
            self.batches
        }

        pub fn is_conjugated(self) -> bool {
            self.conjugated
        }

        /// One of the batch.
        pub fn batch(self, batch: usize) -> Self {
            // SAFETY: the check keeps the table's entry, and all that follows from it, in range.
            let base = unsafe {
                let table = (self.table as *const usize).check_index(batch, self.batches);
                self.start(table, batch).check_index(batch, self.batches)
            };
            Self {
                base,
                table: 0,
                batches: 1,
                ..self
            }
        }

        /// The address of the first entry of one of the batch. Conjugation is the caller's to apply.
        ///
        /// # Safety
        /// `batch < self.batches()`.
        pub unsafe fn batch_ptr(self, batch: usize) -> *const T {
            self.start(self.table as *const usize, batch)
        }

        /// The same view, whose addresses then cost no test for a list.
        ///
        /// # Safety
        /// It is no list.
        pub unsafe fn assume_strided(self) -> Self {
            Self { table: 0, ..self }
        }

        /// In a list, brings the address of this batch into L2 for a later `batch_ptr`, if there
        /// is such a batch.
        pub fn prefetch_batch_ptr(self, batch: usize) {
            if self.table != 0 && batch < self.batches() {
                // SAFETY: the table has an address for each batch.
                unsafe {
                    let address = (self.table as *const usize).add(batch);
                    ptx!("prefetch.global.L2 {address:global};");
                }
            }
        }

        /// A view of the same shape that starts `elements` further on in each batch.
        ///
        /// # Safety
        /// Those of its entries that are used lie in memory that the kernel may use in that way.
        pub unsafe fn shifted(self, elements: isize) -> Self {
            Self {
                base: self.base.offset(elements),
                ..self
            }
        }

        unsafe fn start(self, table: *const usize, batch: usize) -> *const T {
            // Buffers align to whole elements. The mask changes nothing, but lets the compiler know.
            const ALIGN: usize = 1 << (size_of::<T>() | 16).trailing_zeros();
            let start = match self.table {
                0 => self.base.add(batch * self.batch_stride),
                _ => {
                    (*table.add(batch).read_only() + self.base as usize & !(ALIGN - 1)) as *const T
                }
            };
            if MUTABLE { start } else { start.read_only() }
        }

        fn entry(self, row: usize, col: usize) -> &mut T {
            let offset = row as isize * self.row_stride + col as isize * self.col_stride;
            // SAFETY: the host has checked that every entry within the bounds is in memory.
            unsafe {
                let entry = self
                    .batch(0)
                    .base
                    .offset(offset)
                    .check_index(row, self.rows);
                &mut *(if MATRIX {
                    entry.check_index(col, self.cols)
                } else {
                    entry
                } as *mut T)
            }
        }
    }

    impl<T, const MUTABLE: bool> View<T, true, MUTABLE> {
        pub fn rows(self) -> usize {
            self.rows
        }

        pub fn cols(self) -> usize {
            self.cols
        }

        /// The elements from an entry to the one below it.
        pub fn row_stride(self) -> isize {
            self.row_stride
        }

        /// The elements from an entry to the one on its right.
        pub fn col_stride(self) -> isize {
            self.col_stride
        }

        pub fn transpose(self) -> Self {
            let Self {
                rows,
                cols,
                row_stride,
                col_stride,
                ..
            } = self;
            Self {
                rows: cols,
                cols: rows,
                row_stride: col_stride,
                col_stride: row_stride,
                ..self
            }
        }
    }

    impl<T, const MUTABLE: bool> View<T, false, MUTABLE> {
        pub fn len(self) -> usize {
            self.rows
        }

        /// The elements from one entry to the next.
        pub fn increment(self) -> isize {
            self.row_stride
        }
    }

    /// Only complex numbers have a conjugate of their own, and their method is found first.
    impl<T> T {
        fn conj_if(self, _: bool) -> T {
            self
        }
    }

    impl<T> MatrixRef<T> {
        pub fn index(self, (row, col): (usize, usize)) -> T {
            self.entry(row, col).conj_if(self.conjugated)
        }
    }

    impl<T> MatrixMut<T> {
        pub fn index(self, (row, col): (usize, usize)) -> &mut T {
            self.entry(row, col)
        }
    }

    impl<T> VectorRef<T> {
        pub fn index(self, index: usize) -> T {
            self.entry(index, 0).conj_if(self.conjugated)
        }
    }

    impl<T> VectorMut<T> {
        pub fn index(self, index: usize) -> &mut T {
            self.entry(index, 0)
        }
    }

    /// What `tma` copies tiles through. Use it by the two names below.
    #[tensor_map]
    pub struct Map<T, const MUTABLE: bool>(u64);

    pub type TensorMap<T> = Map<T, false>;
    pub type TensorMapMut<T> = Map<T, true>;

    impl<T, const MUTABLE: bool> Map<T, MUTABLE> {
        /// The address that instructions take.
        pub fn descriptor(self) -> u64 {
            self.0
        }
    }

    /// A value from the host, or one in device memory.
    pub struct Scalar<T> {
        value: T,
        address: *const T,
    }

    impl<T> Scalar<T> {
        pub fn get(self) -> T {
            // SAFETY: the host gives 0, or the address of an element that it has borrowed.
            if self.address as usize == 0 {
                self.value
            } else {
                unsafe { *self.address.read_only() }
            }
        }
    }
}
