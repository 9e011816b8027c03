use super::scaling;
use crate::dense::region;
use crate::dsl::{cache, epilogue, strip};

/// The end of every native product: from sums in registers, through an epilogue, into the output.
///
/// Entries are finished a few at a time. Their old values are all read before any is stored, so
/// that the reads overlap.
#[crate::gpu_module(device_only, uses(cache, epilogue, region, scaling, strip))]
pub mod finish {
    /// Where the sums of a kernel go.
    pub struct Target<O> {
        pub c: MatrixMut<O>,
        /// Whether they are the conjugates of the product.
        pub conjugated: bool,
        /// Whether the kernel computes Bᵀ·Aᵀ, and `c` is the transpose of the output.
        pub transposed: bool,
        /// The entries of `c` that are wanted.
        pub region: Region,
    }

    /// A part of one matrix of a target.
    pub struct Window<O> {
        target: Target<O>,
        corner: Corner,
        start: *mut O,
        rows: u32,
        cols: u32,
        edge: Edge,
    }

    /// A sum, and the entry that it is for.
    pub struct Ready<P, O> {
        sum: P,
        position: [usize; 3],
        place: *mut O,
        /// Whether there is such an entry. If not, the sum is dropped.
        exists: bool,
        /// Whether it is on the diagonal of a Hermitian product.
        on_diagonal: bool,
    }

    impl<O> Target<O> {
        /// The address of the entry at `corner`.
        ///
        /// # Safety
        /// The target has that batch.
        pub unsafe fn address(self, corner: Corner) -> *mut O {
            let (row, col) = (corner.row as isize, corner.col as isize);
            let offset = row * self.c.row_stride() + col * self.c.col_stride();
            self.c.batch_ptr(corner.batch).offset(offset) as *mut O
        }

        /// How many of `rows` × `cols` entries from `corner` on it has each way.
        pub fn room(self, corner: Corner, [rows, cols]: [usize; 2]) -> [u32; 2] {
            [
                self.c.rows().saturating_sub(corner.row).min(rows) as u32,
                self.c.cols().saturating_sub(corner.col).min(cols) as u32,
            ]
        }

        /// That many entries from `corner` on, whose address is `start`.
        pub fn window(self, corner: Corner, start: *mut O, size: [u32; 2]) -> Window<O> {
            self.window_at(
                corner,
                start,
                size,
                self.region.edge(corner.row, corner.col),
            )
        }

        /// The same, where the region's `edge` at that corner is known.
        pub fn window_at(
            self,
            corner: Corner,
            start: *mut O,
            [rows, cols]: [u32; 2],
            edge: Edge,
        ) -> Window<O> {
            Window {
                target: self,
                corner,
                start,
                rows,
                cols,
                edge,
            }
        }
    }

    impl<O> Window<O> {
        /// The same entries of the matrix that is `later` in the batch, where their address is `start`.
        pub fn moved(self, later: usize, start: *mut O) -> Self {
            let batch = self.corner.batch + later;
            Self {
                corner: Corner {
                    batch,
                    ..self.corner
                },
                start,
                ..self
            }
        }

        /// Has the block start bringing the old values into the L2 cache. A thread that read them
        /// from memory, a few at a time, would wait for longer than a short product takes.
        pub fn prefetch(self) {
            const STEP: u32 = (64 / size_of::<O>().clamp(1, 64)) as u32;
            let c = self.target.c;
            let (run, runs, stride) = match c.row_stride() {
                1 => (self.rows, self.cols, c.col_stride()),
                _ => (self.cols, self.rows, c.row_stride()),
            };
            let thread = thread::index() as u32;
            #[unroll(never)]
            for number in (thread / 8..runs).step_by(block::threads() / 8) {
                #[unroll(never)]
                for within in (thread % 8 * STEP..run).step_by(8 * STEP as usize) {
                    let offset = number as isize * stride + within as isize;
                    // SAFETY: the entry is in the window.
                    cache::prefetch(unsafe { self.start.offset(offset) } as usize);
                }
            }
        }

        /// `sums` for the row and column `first`, and for each `step` from there: down if the target
        /// is stored `by_rows`, and else across.
        ///
        /// # Safety
        /// That of `ready`.
        pub unsafe fn ready_run<T, const N: usize>(
            self,
            first: [u32; 2],
            step: u32,
            by_rows: bool,
            sums: [Complex<T>; N],
        ) -> [Ready<Complex<T>, O>; N] {
            let c = self.target.c;
            let ([down, across], stride) = match by_rows {
                true => ([step, 0], c.row_stride()),
                false => ([0, step], c.col_stride()),
            };
            let ([mut row, mut col], mut place) = (first, self.place(first));
            sums.map(|sum| {
                let ready = Ready {
                    place,
                    ..self.ready([row, col], sum, true)
                };
                (row, col) = (row + down, col + across);
                place = place.offset(step as isize * stride);
                ready
            })
        }

        pub fn is_triangle(self) -> bool {
            self.target.region.is_triangle()
        }

        /// All its entries. Those of a constant region take no tests.
        pub fn whole(self) -> Self {
            let target = Target {
                region: Region::Whole,
                ..self.target
            };
            target.window(self.corner, self.start, [self.rows, self.cols])
        }

        pub fn is_by_rows(self) -> bool {
            self.target.c.row_stride() != 1
        }

        unsafe fn place(self, [row, col]: [u32; 2]) -> *mut O {
            let c = self.target.c;
            self.start
                .offset(row as isize * c.row_stride() + col as isize * c.col_stride())
        }

        /// `sum`, if it is `valid`, for a row and column counted from the corner.
        ///
        /// # Safety
        /// The target has the window, whose start is the address of its corner.
        pub unsafe fn ready<T>(
            self,
            [row, col]: [u32; 2],
            sum: Complex<T>,
            valid: bool,
        ) -> Ready<Complex<T>, O> {
            let (target, corner) = (self.target, self.corner);
            let (down, across) = (corner.row + row as usize, corner.col + col as usize);
            let im = if target.conjugated {
                negated(sum.im)
            } else {
                sum.im
            };
            let depth = self.edge.depth(row, col);
            Ready {
                sum: Complex::new(sum.re, im),
                position: match target.transposed {
                    true => [across, down, corner.batch],
                    false => [down, across, corner.batch],
                },
                place: self.place([row, col]),
                exists: valid & (row < self.rows) & (col < self.cols) & (depth >= 0),
                on_diagonal: depth == 0,
            }
        }
    }

    /// -x, but for a zero, which stays positive. FP64 instructions would hold up the tensor cores.
    fn negated<T>(x: T) -> T {
        if size_of::<T>() == 4 {
            return 0.0 - x;
        }
        let bits = (x as f64).to_bits();
        f64::from_bits(if bits == 0 { 0 } else { bits ^ 1 << 63 }) as T
    }

    impl<P, O> Ready<P, O> {
        fn real_on_diagonal(self, z: P) -> P {
            Complex::new(z.re, if self.on_diagonal { 0.0 } else { z.im })
        }

        unsafe fn old(self) -> O {
            let mut old: O;
            if self.exists {
                old = *self.place;
            }
            old
        }
    }

    /// Sets each entry to `epilogue` of it. An epilogue that has no use for the old values leaves
    /// their loads dead.
    ///
    /// # Safety
    /// No other thread has these entries.
    #[unchecked]
    pub unsafe fn store_each<P, O, const N: usize>(
        entries: [Ready<P, O>; N],
        epilogue: impl Fn(Entry<P, O>) -> O,
    ) {
        let old = entries.map(|entry| entry.old());
        for (i, entry) in entries.iter().enumerate() {
            if entry.exists {
                let sum = entry.real_on_diagonal(entry.sum);
                *entry.place = epilogue(Entry::new(sum, entry.position, &old[i]));
            }
        }
    }

    /// Sets each entry to alpha times its sum plus beta times its old value.
    ///
    /// # Safety
    /// No other thread has these entries.
    #[unchecked]
    pub unsafe fn store_scaled<P, const N: usize>(entries: [Ready<P, P>; N], scaling: &Scaling<P>) {
        let mut results = scaling.alpha.times(entries.map(|entry| entry.sum));
        if scaling.reads_output {
            if !scaling.writes_output {
                return;
            }
            let kept = scaling.beta.times(entries.map(|entry| entry.old()));
            results = array::from_fn(|i| results[i] + kept[i]);
        }
        for (i, entry) in entries.iter().enumerate() {
            if entry.exists {
                *entry.place = entry.real_on_diagonal(results[i]);
            }
        }
    }
}
