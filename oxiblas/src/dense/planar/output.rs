use crate::dsl::{cache, epilogue, strip};

/// From a main loop's strips, through an epilogue, to the output of a planar product.
///
/// The rows of the output are contiguous here: for a column-major one, the host asks for the
/// transposed product. A warp's sums pass through shared memory in *slabs* of 8 rows and 32 columns,
/// so that every store covers whole rows of a slab, whatever the alignment.
#[crate::gpu_module(device_only, uses(cache, epilogue, strip))]
pub mod output {
    /// The rows of a slab, and a lane's entries of it.
    pub const HEIGHT: usize = 8;
    /// The neighbours of one wide access.
    const RUN: usize = 4;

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

    /// A lane's entries of a slab: two runs, half a slab apart, if `wide`, and otherwise a column.
    pub struct Entries<E, O> {
        pub sums: [Complex32; HEIGHT],
        wide: bool,
        /// How many of them the output has.
        count: u32,
        first: Corner,
        /// The addresses of the matrix's planes, and the elements from there to the first entry.
        planes: [usize; 2],
        offset: usize,
        output: Output<E, O>,
    }

    impl<E, O> Entries<E, O> {
        /// What the output holds now.
        pub fn old(self) -> [O; HEIGHT] {
            // SAFETY: `Output::write` hands out only entries that are this lane's.
            unsafe { O::load_entries(self) }
        }

        /// `epilogue` of each entry that exists. The loads of old values are dropped if it uses none.
        pub fn map(self, epilogue: impl Fn(Entry<Complex32, O>) -> O) -> [O; HEIGHT] {
            let (old, Corner { batch, row, col }) = (self.old(), self.first);
            // Starting from `old` would keep its loads alive, for the entries that do not exist.
            let mut values: [O; HEIGHT];
            for i in 0..HEIGHT {
                if (i as u32) < self.count {
                    let (row, col) = if self.wide {
                        (row + i / RUN * HEIGHT / 2, col + i % RUN)
                    } else {
                        (row + i, col)
                    };
                    let index = if self.output.transposed {
                        [col, row, batch]
                    } else {
                        [row, col, batch]
                    };
                    values[i] = epilogue(Entry::new(self.sums[i], index, &old[i]));
                }
            }
            values
        }

        /// The `U` at the first entry's column, so many `rows` down, in a plane of `T`.
        fn address<T, U>(self, plane: usize, rows: usize) -> *mut U {
            // The mask changes nothing, but lets the compiler know the alignment.
            const ALIGN: usize = 1 << (size_of::<U>() | 16).trailing_zeros();
            let offset = self.offset + rows * self.output.pitch;
            ((self.planes[plane] + offset * size_of::<T>()) & !(ALIGN - 1)) as *mut U
        }

        /// Calls `visit` with the number and the address of each entry of a column that exists.
        unsafe fn for_column<T>(self, plane: usize, visit: impl FnMut(usize, *mut T)) {
            let mut entry = self.address::<T, T>(plane, 0);
            for i in 0..HEIGHT {
                if (i as u32) < self.count {
                    visit(i, entry);
                }
                entry = entry.add(self.output.pitch);
            }
        }

        /// The entries in each of `PLANES` planes. Only those in two are ever wide.
        unsafe fn load<T, const PLANES: usize>(self) -> [[T; HEIGHT]; PLANES] {
            let mut values: [[T; HEIGHT]; PLANES];
            if PLANES == 2 && self.wide {
                values = array::from_fn(|plane| {
                    let runs =
                        [0, HEIGHT / 2].map(|rows| *self.address::<T, [T; RUN]>(plane, rows));
                    array::from_fn(|i| runs[i / RUN][i % RUN])
                });
            } else {
                for plane in 0..PLANES {
                    self.for_column::<T>(plane, |i, entry| values[plane][i] = *entry);
                }
            }
            values
        }

        unsafe fn store<T, const PLANES: usize>(self, values: [[T; HEIGHT]; PLANES]) {
            if PLANES == 2 && self.wide {
                for plane in 0..PLANES {
                    for run in 0..2 {
                        let to = self.address::<T, [T; RUN]>(plane, run * HEIGHT / 2);
                        store_once(to, array::from_fn(|i| values[plane][run * RUN + i]));
                    }
                }
            } else {
                for plane in 0..PLANES {
                    self.for_column::<T>(plane, |i, entry| *entry = values[plane][i]);
                }
            }
        }
    }

    /// These entries can be split into planes.
    impl Complex32 {
        fn has_planes() -> bool {
            true
        }

        unsafe fn load_entries<E>(entries: Entries<E, Self>) -> [Self; HEIGHT] {
            let [re, im] = if entries.output.single[0].batches() > 0 {
                entries.load::<f32, 2>()
            } else if entries.output.half[0].batches() > 0 {
                entries
                    .load::<E, 2>()
                    .map(|parts| parts.map(|part| part.to_f32()))
            } else {
                return entries.load::<Self, 1>()[0];
            };
            array::from_fn(|i| Complex::new(re[i], im[i]))
        }

        unsafe fn store_entries<E>(entries: Entries<E, Self>, values: [Self; HEIGHT]) {
            let planes = [values.map(|z| z.re), values.map(|z| z.im)];
            if entries.output.single[0].batches() > 0 {
                entries.store(planes);
            } else if entries.output.half[0].batches() > 0 {
                entries.store(planes.map(|parts| parts.map(|part| E::from_f32(part))));
            } else {
                entries.store([values]);
            }
        }
    }

    /// Any other is stored as it is. Of two `impl`s that fit, the earlier is taken.
    impl<O> O {
        fn has_planes() -> bool {
            false
        }

        unsafe fn load_entries<E>(entries: Entries<E, O>) -> [O; HEIGHT] {
            entries.load::<O, 1>()[0]
        }

        unsafe fn store_entries<E>(entries: Entries<E, O>, values: [O; HEIGHT]) {
            entries.store([values]);
        }
    }

    impl<E, O> Output<E, O> {
        /// The addresses of the planes of one of the batch, and whether there are two at which a
        /// run can start.
        unsafe fn planes(self, batch: usize) -> ([usize; 2], bool) {
            let checked =
                |[re, im]: [usize; 2], bytes: usize| ([re, im], (re | im) % (RUN * bytes) == 0);
            if self.single[0].batches() > 0 {
                checked(self.single.map(|plane| plane.batch_ptr(batch) as usize), 4)
            } else if self.half[0].batches() > 0 {
                checked(self.half.map(|plane| plane.batch_ptr(batch) as usize), 2)
            } else {
                ([self.plain.batch_ptr(batch) as usize; 2], false)
            }
        }

        /// The same with its origin so many `batches` on.
        pub fn after(self, batches: usize) -> Self {
            let batch = self.origin.batch + batches;
            let origin = Corner {
                batch,
                ..self.origin
            };
            Self { origin, ..self }
        }

        /// Starts bringing the old values of the strip at `corner` into the L2 cache, if they are
        /// `wanted`. With so few warps, each slab would otherwise wait for memory in turn.
        ///
        /// # Safety
        /// The output has the entries of `products` from its origin on.
        pub unsafe fn prefetch<const COLS: usize>(
            self,
            wanted: bool,
            corner: Corner,
            products: Products,
        ) {
            if !wanted {
                return;
            }
            let (planes, _) = self.planes(self.origin.batch + corner.batch);
            // A lane takes one row of one plane, or half a row of a plain matrix.
            let (half, row) = (
                warp::lane() / (2 * HEIGHT),
                corner.row + warp::lane() % (2 * HEIGHT),
            );
            let (bytes, col, width) = if self.single[0].batches() > 0 {
                (4, corner.col, COLS)
            } else if self.half[0].batches() > 0 {
                (2, corner.col, COLS)
            } else {
                (size_of::<O>(), corner.col + half * COLS / 2, COLS / 2)
            };
            let start = if half == 0 { planes[0] } else { planes[1] };
            let first =
                start + ((self.origin.row + row) * self.pitch + self.origin.col + col) * bytes;
            let cols = if row < products.rows {
                products.cols.saturating_sub(col).min(width)
            } else {
                0
            };
            #[unroll(never)]
            for address in (first..first + cols * bytes).step_by(128) {
                cache::prefetch(address);
            }
        }

        /// Stores what `finish` makes of one entry, which is so far from the origin.
        ///
        /// # Safety
        /// The output has that entry, and no other thread writes it.
        pub unsafe fn write_entry(
            self,
            Corner { batch, row, col }: Corner,
            sum: Complex32,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            let Self { origin, .. } = self;
            let (batch, row, col) = (origin.batch + batch, origin.row + row, origin.col + col);
            let entries = Entries {
                sums: [sum; HEIGHT],
                wide: false,
                count: 1,
                first: Corner { batch, row, col },
                planes: self.planes(batch).0,
                offset: row * self.pitch + col,
                output: self,
            };
            O::store_entries(entries, finish(entries));
        }

        /// Stores what `finish` makes of each lane's entries of a strip of `products`.
        ///
        /// # Safety
        /// The output has the entries of `products` from its origin on. Whole warps call it, from
        /// among `WARPS` consecutive ones, and for each strip once.
        #[unchecked]
        pub unsafe fn write<const COLS: usize, const WARPS: usize>(
            self,
            strip: &Strip<f32, 2, COLS>,
            products: Products,
            finish: impl Fn(Entries<E, O>) -> [O; HEIGHT],
        ) {
            const { assert!(COLS % warp::SIZE == 0) };
            const SLABS: usize = 2 * COLS / warp::SIZE;
            const ACROSS: u32 = SLABS as u32 / 2;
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
            let (planes, is_aligned) = self.planes(batch);

            let write_slabs = |wide: bool| {
                let (i, j) = if wide {
                    (lane / 8, lane % 8 * RUN)
                } else {
                    (0, lane)
                };
                let corner = (row + i) * self.pitch + col + j;
                #[unroll(never)]
                for index in 0..SLABS as u32 {
                    fill(slab, strip, index, (0, SLABS));
                    warp::sync();
                    let [re, im] = [0, 1].map(|plane| read(&slab[plane], i, j, wide));
                    warp::sync();
                    let (down, across) = (
                        index / ACROSS * HEIGHT as u32,
                        index % ACROSS * warp::SIZE as u32,
                    );
                    if wide || down < rows && across + (j as u32) < cols {
                        let entries = Entries {
                            sums: array::from_fn(|i| Complex::new(re[i], im[i])),
                            wide,
                            count: if wide { HEIGHT as u32 } else { rows - down },
                            first: Corner {
                                batch,
                                row: row + i + down as usize,
                                col: col + j + across as usize,
                            },
                            planes,
                            offset: corner + down as usize * self.pitch + across as usize,
                            output: self,
                        };
                        O::store_entries(entries, finish(entries));
                    }
                }
            };
            // Runs take half the instructions, and with so few warps nothing hides those.
            let is_whole = rows * cols == (2 * HEIGHT * COLS) as u32;
            if O::has_planes() && is_whole & is_aligned & ((self.pitch | col) % RUN == 0) {
                write_slabs(true)
            } else {
                write_slabs(false)
            }
        }
    }

    /// Stores a run as the first to leave the L2 cache, so that the operands stay there.
    unsafe fn store_once<T>(to: *mut [T; RUN], run: [T; RUN]) {
        const WORDS: usize = size_of::<[T; RUN]>() / 4;
        let words: [u32; WORDS] = transmute(run);
        ptx!("st.global.cs.v{WORDS}.b32 {to:global}, {words};");
    }

    /// A lane's entries of one plane, from row `i` and column `j` on.
    #[unchecked]
    unsafe fn read(plane: &Slab, i: usize, j: usize, wide: bool) -> [f32; HEIGHT] {
        let square = &plane[j / 8];
        if wide {
            let runs = square.as_ptr() as *const [f32; RUN];
            transmute([i, i + HEIGHT / 2].map(|row| *runs.add(2 * row + j / RUN % 2)))
        } else {
            array::from_fn(|row| square[8 * row + j % 8])
        }
    }

    /// Copies the `index`th slab of a strip, counting across and then down, to shared memory.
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
            let (down, across) = (first / (COLS / warp::SIZE), first % (COLS / warp::SIZE));
            for plane in 0..2 {
                for (square, to) in slab[plane].iter_mut().enumerate() {
                    let sums = strip.sums[plane][across * warp::SIZE / 8 + square];
                    let pairs = to.as_mut_ptr() as *mut [f32; 2];
                    *pairs.add(warp::lane()) = [sums[2 * down], sums[2 * down + 1]];
                }
            }
        } else if index < middle as u32 {
            fill(slab, strip, index, (first, count / 2));
        } else {
            fill(slab, strip, index, (middle, count - count / 2));
        }
    }
}
