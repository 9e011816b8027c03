use crate::dsl::{epilogue, strip};

/// From a main loop's strips, through an epilogue, to the output of a planar product.
///
/// The rows of the output are contiguous here: for a column-major one, the host asks for the
/// transposed product.
#[crate::gpu_module(device_only, uses(epilogue, strip))]
pub mod output {
    /// A warp's sums pass through shared memory in *slabs* of this size. Its stores then fill whole
    /// cache lines, and the epilogue is compiled once for each entry of a `Run`.
    const SLAB_ROWS: usize = 8;
    const SLAB_COLS: usize = 32;
    const RUN: usize = 4;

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

    /// The entries that a lane finishes together: neighbours in a row if `wide`, else in a column.
    struct Run {
        /// The addresses of the matrix's planes, and the elements from there to the first entry.
        planes: [usize; 2],
        offset: usize,
        pitch: usize,
        /// Whether they all exist, and are aligned for one access.
        wide: bool,
        /// How many exist.
        count: usize,
    }

    impl Run {
        /// The mask changes nothing, but lets the compiler know the alignment of a `U`.
        fn at<T, U>(self, plane: usize, entry: usize) -> *mut U {
            const ALIGN: usize = 1 << (size_of::<U>() | 16).trailing_zeros();
            let address = self.planes[plane] + (self.offset + entry * self.pitch) * size_of::<T>();
            (address & !(ALIGN - 1)) as *mut U
        }

        #[unchecked]
        unsafe fn load<T>(self, plane: usize) -> [T; RUN] {
            let absent: T;
            match self.wide && size_of::<T>() <= 4 {
                true => *self.at::<T, [T; RUN]>(plane, 0),
                false => array::from_fn(|i| {
                    if i < self.count {
                        *self.at::<T, T>(plane, i)
                    } else {
                        absent
                    }
                }),
            }
        }

        #[unchecked]
        unsafe fn store<T>(self, plane: usize, values: [T; RUN]) {
            if self.wide && size_of::<T>() <= 4 {
                *self.at::<T, [T; RUN]>(plane, 0) = values;
            } else {
                for i in 0..RUN {
                    if i < self.count {
                        *self.at::<T, T>(plane, i) = values[i];
                    }
                }
            }
        }
    }

    /// These entries can be split into planes.
    impl Complex32 {
        unsafe fn load_run<E>(output: Output<E, Self>, run: Run) -> [Self; RUN] {
            let [re, im] = if output.single[0].batches() > 0 {
                [0, 1].map(|plane| run.load::<f32>(plane))
            } else if output.half[0].batches() > 0 {
                [0, 1].map(|plane| run.load::<E>(plane).map(|part| part.to_f32()))
            } else {
                return run.load::<Self>(0);
            };
            array::from_fn(|i| Complex::new(re[i], im[i]))
        }

        unsafe fn store_run<E>(output: Output<E, Self>, run: Run, values: [Self; RUN]) {
            let planes = [values.map(|z| z.re), values.map(|z| z.im)];
            if output.single[0].batches() > 0 {
                for plane in 0..2 {
                    run.store(plane, planes[plane]);
                }
            } else if output.half[0].batches() > 0 {
                for plane in 0..2 {
                    run.store(plane, planes[plane].map(|part| E::from_f32(part)));
                }
            } else {
                run.store(0, values);
            }
        }
    }

    /// Any other is stored as it is. Of two `impl`s that fit, the earlier is taken.
    impl<O> O {
        unsafe fn load_run<E>(_: Output<E, O>, run: Run) -> [O; RUN] {
            run.load::<O>(0)
        }

        unsafe fn store_run<E>(_: Output<E, O>, run: Run, values: [O; RUN]) {
            run.store(0, values);
        }
    }

    impl<E, O> Output<E, O> {
        /// The addresses of the planes of one of the batch, and the bytes of their elements.
        unsafe fn planes(self, batch: usize) -> ([usize; 2], usize) {
            if self.single[0].batches() > 0 {
                (self.single.map(|plane| plane.batch_ptr(batch) as usize), 4)
            } else if self.half[0].batches() > 0 {
                (self.half.map(|plane| plane.batch_ptr(batch) as usize), 2)
            } else {
                ([self.plain.batch_ptr(batch) as usize; 2], size_of::<O>())
            }
        }

        /// Sets the entries of a strip of `products` to `epilogue` of its sums.
        ///
        /// Their old values are read only if `reads_old`, and if the epilogue asks for any.
        ///
        /// # Safety
        /// The output has the entries of `products` from its origin on. Whole warps call it, from
        /// among `WARPS` consecutive ones, and for each strip once.
        #[unchecked]
        pub unsafe fn write<const COLS: usize, const WARPS: usize>(
            self,
            strip: &Strip<f32, 2, COLS>,
            products: Products,
            reads_old: bool,
            epilogue: impl Fn(Entry<Complex32, O>) -> O,
        ) {
            let slabs: &mut [[Slab; 2]; WARPS] = shared::alloc();
            let slab = &mut slabs[warp::index() % WARPS];
            let batch = self.origin.batch + strip.corner.batch;
            let (top, left) = (
                self.origin.row + strip.corner.row,
                self.origin.col + strip.corner.col,
            );
            let (planes, bytes) = self.planes(batch);
            // Larger elements fill whole sectors only if neighbouring lanes hold neighbours.
            let starts = planes[0] | planes[1] | (self.pitch | left) * bytes;
            let aligned = (bytes == 2 || bytes == 4) && starts & (RUN * bytes - 1) == 0;
            let rows = products.rows.saturating_sub(strip.corner.row).min(16) as u32;
            let cols = products.cols.saturating_sub(strip.corner.col).min(COLS) as u32;
            let lane = warp::lane() as u32;

            #[unroll(never)]
            for index in 0..2 * cols.div_ceil(SLAB_COLS as u32) {
                fill(slab, strip, index);
                warp::sync();
                let (slab_row, slab_col) =
                    (index % 2 * SLAB_ROWS as u32, index / 2 * SLAB_COLS as u32);
                let wide = aligned && slab_col + SLAB_COLS as u32 <= cols;
                #[unroll(never)]
                for first in (0..SLAB_ROWS as u32).step_by(RUN) {
                    let (i, j) = if wide {
                        (first + lane / 8, lane % 8 * RUN as u32)
                    } else {
                        (first, lane)
                    };
                    let below = rows.saturating_sub(slab_row + i);
                    if below == 0 || slab_col + j >= cols {
                        continue;
                    }
                    let (row, col) = (
                        top + (slab_row + i) as usize,
                        left + (slab_col + j) as usize,
                    );
                    let count = if wide { RUN } else { below as usize };
                    let run = Run {
                        planes,
                        offset: row * self.pitch + col,
                        pitch: self.pitch,
                        wide,
                        count,
                    };
                    let mut values: [O; RUN];
                    if reads_old {
                        values = O::load_run(self, run);
                    }
                    let [re, im] = [0, 1].map(|plane| slab[plane].run(i, j, wide));
                    for entry in 0..RUN {
                        if entry < count {
                            let (row, col) = if wide {
                                (row, col + entry)
                            } else {
                                (row + entry, col)
                            };
                            let index = if self.transposed {
                                [col, row, batch]
                            } else {
                                [row, col, batch]
                            };
                            let sum = Complex::new(re[entry], im[entry]);
                            values[entry] = epilogue(Entry::new(sum, index, &values[entry]));
                        }
                    }
                    O::store_run(self, run, values);
                }
                warp::sync();
            }
        }
    }

    /// One plane of a slab. Groups of 8 columns change places from row to row, to use every bank.
    struct Slab([[f32; SLAB_COLS]; SLAB_ROWS]);

    impl Slab {
        /// `N` neighbours from a column that is a multiple of `N`.
        #[unchecked]
        unsafe fn at<const N: usize>(&mut self, row: u32, col: u32) -> &mut [f32; N] {
            let chunks = self.0[row as usize].as_mut_ptr() as *mut [f32; N];
            &mut *chunks.add(((col ^ (row % 4 * 8)) / N as u32) as usize)
        }

        unsafe fn run(&mut self, row: u32, col: u32, wide: bool) -> [f32; RUN] {
            match wide {
                true => *self.at::<RUN>(row, col),
                false => array::from_fn(|i| self.at::<1>(row + i as u32, col)[0]),
            }
        }
    }

    /// Copies the `index`th slab of a strip, counting down and then across, to shared memory.
    #[unchecked]
    unsafe fn fill<const COLS: usize>(
        slab: &mut [Slab; 2],
        strip: &Strip<f32, 2, COLS>,
        index: u32,
    ) {
        const { assert!(COLS % SLAB_COLS == 0) };
        let (row, pair) = (warp::lane() as u32 / 4, warp::lane() as u32 % 4);
        // Registers cannot be indexed at run time, so each slab has a branch of its own.
        for candidate in 0..2 * COLS / SLAB_COLS {
            if candidate as u32 == index {
                for plane in 0..2 {
                    for group in 0..SLAB_COLS / 8 {
                        let sums = strip.sums[plane][candidate / 2 * SLAB_COLS / 8 + group];
                        let first = candidate % 2 * 2;
                        *slab[plane].at::<2>(row, 8 * group as u32 + 2 * pair) =
                            [sums[first], sums[first + 1]];
                    }
                }
            }
        }
    }
}
