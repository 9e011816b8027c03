use super::shelves_file::shelves;
use super::sums_file::sums;
use super::{packing, tiling};

/// The sums of one round of a parcel, in registers.
///
/// [`Patches`] and [`Squares`] have the same methods. Sums beyond the edge of a tile repeat its last
/// line, and are dropped at the end.
#[crate::gpu_module(device_only, uses(packing, shelves, sums, tiling))]
pub mod pieces {
    /// A sum, and its place in the parcel.
    pub struct Placed<T> {
        pub sum: Complex<T>,
        pub product: u32,
        pub row: u32,
        pub col: u32,
        /// Whether the parcel has its piece.
        pub valid: bool,
    }

    /// The product of a piece, and its row and column among the pieces of the tile.
    fn place(packing: Packing, piece: u32) -> [u32; 3] {
        let (column, row) = packing.down.divide(piece);
        let (product, col) = packing.across.divide(column);
        [product, row, col]
    }

    /// A thread's pieces, for FMAs: one of several entries, or several of one entry.
    ///
    /// The lines of a piece are spread evenly over the tile, so that neighbouring threads have
    /// neighbouring entries. `N` is the number of entries in one row of all its pieces.
    pub struct Patches<T, const ROWS: usize, const COLS: usize, const N: usize> {
        sums: [[Complex<T>; N]; ROWS],
        /// The product of each piece, and its first row and column.
        places: [[u32; 3]; N / COLS],
        valid: [bool; N / COLS],
        packing: Packing,
    }

    impl<T: Real, const ROWS: usize, const COLS: usize, const N: usize> Patches<T, ROWS, COLS, N> {
        /// Zeros for the round that starts at the `first` of `count` pieces.
        pub fn zero(packing: Packing, first: u32, count: u32, _: [u32; 2]) -> Self {
            let pieces: [u32; N / COLS] =
                array::from_fn(|i| first + (thread::index() + i * PACKED_THREADS) as u32);
            Self {
                sums: [[Complex::ZERO; N]; ROWS],
                places: pieces.map(|piece| place(packing, piece.min(count - 1))),
                valid: pieces.map(|piece| piece < count),
                packing,
            }
        }

        /// The product, row and column of entry `j` of row `i`.
        fn position(&self, i: u32, j: usize) -> [u32; 3] {
            let [product, row, col] = self.places[j / COLS];
            let Packing { down, across, .. } = self.packing;
            [
                product,
                row + i * down.value,
                col + (j % COLS) as u32 * across.value,
            ]
        }

        /// Adds the first `terms` of a stage, taking A's entries conjugated if asked.
        ///
        /// # Safety
        /// The stage has them.
        pub unsafe fn add(
            &mut self,
            Packing {
                a, b, rows, cols, ..
            }: Packing,
            stage: *const Complex<T>,
            terms: u32,
            conjugate: bool,
        ) {
            let line = |shelf: Shelf, product: u32, line: u32, may_overhang: bool, count: u32| {
                let line = if may_overhang {
                    line.min(count - 1)
                } else {
                    line
                };
                stage.add(shelf.line(product, line) as usize)
            };
            let left: [[*const Complex<T>; N / COLS]; ROWS] = array::from_fn(|i| {
                array::from_fn(|piece| {
                    let [product, row, _] = self.position(i as u32, piece * COLS);
                    line(a, product, row, i > 0, rows) as *const Complex<T>
                })
            });
            let right: [*const Complex<T>; N] = array::from_fn(|j| {
                let [product, _, col] = self.position(0, j);
                line(b, product, col, j % COLS > 0, cols) as *const Complex<T>
            });
            let terms = if self.valid[0] { terms } else { 0 };
            let multiply = |conjugate: bool| {
                #[unroll(never)]
                for k in 0..terms {
                    let right = right.map(|line| *line.add((k * b.k_pitch) as usize));
                    for i in 0..ROWS {
                        let left = left[i].map(|line| *line.add((k * a.k_pitch) as usize));
                        for j in 0..N {
                            self.sums[i][j] += left[j / COLS].conj_if(conjugate) * right[j];
                        }
                    }
                }
            };
            if conjugate {
                multiply(true)
            } else {
                multiply(false)
            }
        }

        /// Hands over the sums, `N` at a time. It is told whether A was conjugated.
        pub fn give(self, _: bool, take: impl Fn([Placed<T>; N])) {
            const { assert!(ROWS <= 2) };
            let (mut sums, mut i) = (self.sums[0], 0);
            // Rolled, so that the epilogue is compiled once for each column.
            #[unroll(never)]
            while self.valid[0] {
                take(array::from_fn(|j| {
                    let [product, row, col] = self.position(if ROWS > 1 { i } else { 0 }, j);
                    let (sum, valid) = (sums[j], self.valid[j / COLS]);
                    Placed {
                        sum,
                        product,
                        row,
                        col,
                        valid,
                    }
                }));
                if ROWS == 1 || i == 1 {
                    break;
                }
                (sums, i) = (self.sums[ROWS - 1], 1);
            }
        }
    }

    /// A warp's piece of `N / 2` × `N / 2` fragments of 8 × 8, for FP64 tensor cores.
    ///
    /// `Complex32` is widened as it is read. That is as fast as FMAs are, and leaves the
    /// multiprocessor free to issue the copies and stores.
    pub struct Squares<T, const ENGINE: Engine, const N: usize> {
        own: [[Fragment<ENGINE>; N / 2]; N / 2],
        product: u32,
        /// The corner of the piece in its tile.
        row: u32,
        col: u32,
        /// Its fragments within the tile, down and across. There are none if the warp has no piece.
        fragments: [i32; 2],
        /// Where in a stage this lane's entries of the first terms are.
        left: [u32; N / 2],
        right: [u32; N / 2],
    }

    impl<T: Real, const ENGINE: Engine, const N: usize> Squares<T, ENGINE, N> {
        /// Zeros for the round that starts at the `first` of `count` pieces, in tiles of this size.
        pub fn zero(packing: Packing, first: u32, count: u32, [rows, cols]: [u32; 2]) -> Self {
            // Warps take turns at the edges of a tile, where large pieces have less to do. The
            // shuffle shows ptxas that a whole warp takes the same branches.
            const WARPS: u32 = (PACKED_THREADS / warp::SIZE) as u32;
            let turn = if N > 2 {
                first / WARPS + block::x() as u32
            } else {
                0
            };
            let piece = first + warp::shuffle((warp::index() as u32 + turn) % WARPS, 0);
            let [product, row, col] = place(packing, piece);
            let (row, col) = (row * 4 * N as u32, col * 4 * N as u32);
            let (down, across) = (seat().0 as u32, seat().1 as u32);
            let lines = |shelf: Shelf, first: u32, count: u32| -> [u32; N / 2] {
                array::from_fn(|i| {
                    let line = (first + down + 8 * i as u32).min(count - 1);
                    shelf.line(product, line) + across * shelf.k_pitch
                })
            };
            let fragments =
                |first: u32, count: u32| ((count as i32 + 7 - first as i32) >> 3).min(N as i32 / 2);
            let exists = piece < count && row < rows && col < cols;
            let zero: Self;
            Self {
                own: zero.own,
                product,
                row,
                col,
                fragments: [
                    if exists { fragments(row, rows) } else { 0 },
                    fragments(col, cols),
                ],
                left: lines(packing.a, row, rows),
                right: lines(packing.b, col, cols),
            }
        }

        /// Adds the first `terms` of a stage, taking A's entries conjugated if asked.
        ///
        /// # Safety
        /// There are some, and the stage has them and zeros up to a multiple of 4. All lanes call it together.
        pub unsafe fn add(
            &mut self,
            packing: Packing,
            stage: *const Complex<T>,
            terms: u32,
            conjugate: bool,
        ) {
            let Packing { a, b, .. } = packing;
            let left = self.left.map(|at| stage.add(at as usize));
            let right = self.right.map(|at| stage.add(at as usize));
            let multiply = |fragments_down: usize, fragments_across: usize| {
                let read = |k: u32| {
                    (
                        left.map(|line| *line.add((k * a.k_pitch) as usize)),
                        right.map(|line| *line.add((k * b.k_pitch) as usize)),
                    )
                };
                let add = |(left, right): ([Complex<T>; N / 2], [Complex<T>; N / 2])| {
                    for i in 0..fragments_down {
                        for j in 0..fragments_across {
                            self.own[i][j].add(
                                left[i].cast::<f64>(),
                                right[j].cast::<f64>(),
                                conjugate,
                            );
                        }
                    }
                };
                // The reads run ahead as far as there are registers.
                let mut k = 0;
                if N == 2 {
                    #[unroll(never)]
                    while k + 12 < terms {
                        for step in 0..4 {
                            add(read(k + 4 * step));
                        }
                        k += 16;
                    }
                } else if size_of::<T>() == 4 {
                    let mut held = read(0);
                    #[unroll(never)]
                    while k + 4 < terms {
                        k += 4;
                        let next = read(k);
                        add(held);
                        held = next;
                    }
                    return add(held);
                }
                #[unroll(never)]
                while k < terms {
                    add(read(k));
                    k += 4;
                }
            };
            // Fragments beyond the edge are left out.
            for i in 1..=N / 2 {
                for j in 1..=N / 2 {
                    if self.fragments == [i as i32, j as i32] {
                        multiply(i, j);
                    }
                }
            }
        }

        /// Hands over the sums, `N` at a time. It is told whether A was conjugated.
        pub fn give(self, conjugate: bool, take: impl Fn([Placed<T>; N])) {
            let mut sums = self
                .own
                .map(|row| row.map(|sums| sums.get(conjugate).map(|sum| sum.cast::<T>())));
            let (down, across) = (seat().0 as u32, seat().1 as u32);
            let mut row = 0;
            // Rolled, so that the epilogue is compiled once for each column.
            #[unroll(never)]
            while row < 8 * self.fragments[0] {
                take(array::from_fn(|j| Placed {
                    sum: sums[0][j / 2][j % 2],
                    product: self.product,
                    row: self.row + row as u32 + down,
                    col: self.col + 2 * across + (8 * (j / 2) + j % 2) as u32,
                    valid: true,
                }));
                sums[0] = sums[N / 2 - 1];
                row += 8;
            }
        }
    }
}
