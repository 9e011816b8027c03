use crate::dsl::{epilogue, strip};

/// From a main loop's strips, through an epilogue, to the output of a planar product.
///
/// The rows of the output are contiguous here: for a column-major one, the host asks for the
/// transposed product. A warp's sums pass through shared memory in *slabs* of 8 rows and 32 columns,
/// and each lane finishes one column. So every store covers 32 neighbours, whatever the alignment.
#[crate::gpu_module(device_only, uses(epilogue, strip))]
pub mod output {
    /// The rows of a slab, and so the times that an epilogue is compiled.
    pub const HEIGHT: usize = 8;

    /// One plane of a slab, in squares of 8 × 8. The padding puts each in banks of its own.
    type Slab = [[f32; 8 * HEIGHT + 8]; warp::SIZE / 8];

    /// The matrix that a launch writes. One of its three forms has batches.
    pub struct Output<E, O> {
        plain: MatrixMut<O>,
        single: [MatrixMut<f32>; 2],
        half: [MatrixMut<E>; 2],
        /// The elements from one row to the next.
        pitch: usize,
        /// Where the launch's products start in it.
        origin: Corner,
        /// Whether its rows are the columns that the epilogue is told of.
        transposed: bool,
    }

    /// A lane's entries of a slab.
    pub struct Column<E, O> {
        pub sums: [Complex32; HEIGHT],
        /// How many of them the output has.
        count: u32,
        top: Corner,
        /// The addresses of the matrix's planes.
        planes: [usize; 2],
        output: Output<E, O>,
    }

    impl<E, O> Column<E, O> {
        /// What the output holds now.
        pub fn old(self) -> [O; HEIGHT] {
            // SAFETY: `Output::write` makes columns only of entries that are this lane's.
            unsafe { O::load_column(self) }
        }

        /// `epilogue` of each entry that exists. The loads of old values are dropped if it uses none.
        pub fn map(self, epilogue: impl Fn(Entry<Complex32, O>) -> O) -> [O; HEIGHT] {
            let (mut values, Corner { batch, row, col }) = (self.old(), self.top);
            for i in 0..HEIGHT {
                if (i as u32) < self.count {
                    let index = match self.output.transposed {
                        true => [col, row + i, batch],
                        false => [row + i, col, batch],
                    };
                    values[i] = epilogue(Entry::new(self.sums[i], index, &values[i]));
                }
            }
            values
        }

        /// Calls `visit` with the number and the address in a plane of each entry that exists.
        unsafe fn for_each<T>(self, plane: usize, visit: impl FnMut(usize, *mut T)) {
            // Buffers align to whole elements. The mask changes nothing, but lets the compiler know.
            const ALIGN: usize = 1 << (size_of::<T>() | 16).trailing_zeros();
            let matrix = (self.planes[plane] & !(ALIGN - 1)) as *mut T;
            let mut entry = matrix.add(self.top.row * self.output.pitch + self.top.col);
            for i in 0..HEIGHT {
                if (i as u32) < self.count {
                    visit(i, entry);
                }
                entry = entry.add(self.output.pitch);
            }
        }

        unsafe fn load<T>(self, plane: usize) -> [T; HEIGHT] {
            let mut values: [T; HEIGHT];
            self.for_each::<T>(plane, |i, entry| values[i] = *entry);
            values
        }

        unsafe fn store<T>(self, plane: usize, values: [T; HEIGHT]) {
            self.for_each::<T>(plane, |i, entry| *entry = values[i]);
        }
    }

    /// These entries can be split into planes.
    impl Complex32 {
        unsafe fn load_column<E>(column: Column<E, Self>) -> [Self; HEIGHT] {
            let [re, im] = if column.output.single[0].batches() > 0 {
                [0, 1].map(|plane| column.load::<f32>(plane))
            } else if column.output.half[0].batches() > 0 {
                let planes = [0, 1].map(|plane| column.load::<E>(plane));
                planes.map(|parts| parts.map(|part| part.to_f32()))
            } else {
                return column.load::<Self>(0);
            };
            array::from_fn(|i| Complex::new(re[i], im[i]))
        }

        unsafe fn store_column<E>(column: Column<E, Self>, values: [Self; HEIGHT]) {
            let planes = [values.map(|z| z.re), values.map(|z| z.im)];
            if column.output.single[0].batches() > 0 {
                for plane in 0..2 {
                    column.store(plane, planes[plane]);
                }
            } else if column.output.half[0].batches() > 0 {
                for plane in 0..2 {
                    column.store(plane, planes[plane].map(|part| E::from_f32(part)));
                }
            } else {
                column.store(0, values);
            }
        }
    }

    /// Any other is stored as it is. Of two `impl`s that fit, the earlier is taken.
    impl<O> O {
        unsafe fn load_column<E>(column: Column<E, O>) -> [O; HEIGHT] {
            column.load::<O>(0)
        }

        unsafe fn store_column<E>(column: Column<E, O>, values: [O; HEIGHT]) {
            column.store(0, values);
        }
    }

    impl<E, O> Output<E, O> {
        /// The addresses of the planes of one of the batch.
        unsafe fn planes(self, batch: usize) -> [usize; 2] {
            if self.single[0].batches() > 0 {
                self.single.map(|plane| plane.batch_ptr(batch) as usize)
            } else if self.half[0].batches() > 0 {
                self.half.map(|plane| plane.batch_ptr(batch) as usize)
            } else {
                [self.plain.batch_ptr(batch) as usize; 2]
            }
        }

        /// Stores what `finish` makes of each column of a strip of `products`.
        ///
        /// # Safety
        /// The output has the entries of `products` from its origin on. Whole warps call it, from
        /// among `WARPS` consecutive ones, and for each strip once.
        #[unchecked]
        pub unsafe fn write<const COLS: usize, const WARPS: usize>(
            self,
            strip: &Strip<f32, 2, COLS>,
            products: Products,
            finish: impl Fn(Column<E, O>) -> [O; HEIGHT],
        ) {
            const { assert!(COLS % warp::SIZE == 0) };
            let slabs: &mut [[Slab; 2]; WARPS] = shared::alloc();
            let (slab, lane) = (&mut slabs[warp::index() % WARPS], warp::lane());
            let Corner { batch, row, col } = strip.corner;
            let rows = products.rows.saturating_sub(row).min(2 * HEIGHT) as u32;
            let cols = products.cols.saturating_sub(col).min(COLS) as u32;
            let (batch, row, col) = (
                self.origin.batch + batch,
                self.origin.row + row,
                self.origin.col + col,
            );
            let planes = self.planes(batch);

            #[unroll(never)]
            for index in 0..(2 * COLS / warp::SIZE) as u32 {
                fill(slab, strip, index, (0, 2 * COLS / warp::SIZE));
                warp::sync();
                let part = |plane: usize, i: usize| slab[plane][lane / 8][8 * i + lane % 8];
                let sums = array::from_fn(|i| Complex::new(part(0, i), part(1, i)));
                warp::sync();
                let (down, across) = (
                    index % 2 * HEIGHT as u32,
                    index / 2 * warp::SIZE as u32 + lane as u32,
                );
                if down < rows && across < cols {
                    let top = Corner {
                        batch,
                        row: row + down as usize,
                        col: col + across as usize,
                    };
                    let column = Column {
                        sums,
                        count: rows - down,
                        top,
                        planes,
                        output: self,
                    };
                    O::store_column(column, finish(column));
                }
            }
        }
    }

    /// Copies the `index`th slab of a strip, counting down and then across, to shared memory.
    ///
    /// Registers cannot be indexed at run time, so this searches the `count` slabs from `first` on.
    #[unchecked]
    unsafe fn fill<const COLS: usize>(
        slab: &mut [Slab; 2],
        strip: &Strip<f32, 2, COLS>,
        index: u32,
        (first, count): (usize, usize),
    ) {
        let middle = first + count / 2;
        if count == 1 {
            for plane in 0..2 {
                for (square, to) in slab[plane].iter_mut().enumerate() {
                    let sums = strip.sums[plane][first / 2 * warp::SIZE / 8 + square];
                    let pairs = to.as_mut_ptr() as *mut [f32; 2];
                    *pairs.add(warp::lane()) = [sums[first % 2 * 2], sums[first % 2 * 2 + 1]];
                }
            }
        } else if index < middle as u32 {
            fill(slab, strip, index, (first, count / 2));
        } else {
            fill(slab, strip, index, (middle, count - count / 2));
        }
    }
}
