use super::strip;

/// The tensor-core main loop for Hopper (sm_90a).
///
/// One warpgroup feeds a ring of stages by TMA, and two multiply, each 64 rows of a block's tile.
/// The blocks of a cluster stand below one another and share the copies of B. Blocks stay resident
/// and take one tile after another, so that the next one's operands arrive during an epilogue. The
/// feeder also finds the tiles, since the tensor cores would be idle while the others did.
#[crate::gpu_module(uses(strip))]
pub mod hopper {
    /// The threads of a block. The kernel also needs `min_blocks = 1`.
    pub const THREADS: usize = threads(TILE_ROWS);
    /// The rows of a block's tile.
    pub const TILE_ROWS: usize = 128;
    /// The squares of the output about which `wanted` is asked.
    pub const SQUARE: usize = 128;

    /// The threads of a block whose tiles have so many `rows`.
    pub const fn threads(rows: usize) -> usize {
        128 + 2 * rows
    }

    /// The tile of the tensor maps, which also need `Swizzle::Bytes128`.
    pub const fn map_tile<E>() -> [u32; 2] {
        [(128 / size_of::<E>()) as u32, 64]
    }

    /// The blocks to launch for an output of `[rows, cols, batches]`, with tiles of `tile_cols`.
    pub const fn blocks(
        [rows, cols, batches]: [usize; 3],
        tile_cols: usize,
        cluster: usize,
        multiprocessors: usize,
    ) -> usize {
        let tiles = rows.div_ceil(TILE_ROWS * cluster) * cols.div_ceil(tile_cols) * batches;
        let resident = multiprocessors / cluster;
        cluster * if tiles < resident { tiles } else { resident }
    }

    /// The fewest and the most rows of tiles that are taken together.
    const BAND: [usize; 2] = [8, 64];
    /// Between those, a band has this many bytes of A.
    const BAND_BYTES: usize = 4 << 20;
    /// The boxes for each multiplying warpgroup. With two, they leave 32 KiB of shared memory to the epilogue.
    const BOXES: usize = 12;

    /// The planes of A or of B.
    #[device_only]
    pub struct Source<E, const PLANES: usize> {
        pub maps: [TensorMap<E>; PLANES],
        /// Whether the terms are the maps' contiguous axis, as `i8` needs.
        pub along_k: bool,
        /// Whether the maps have a matrix for each batch, or one for all.
        pub batched: bool,
        pub conjugate: bool,
    }

    impl<E, const PLANES: usize> Source<E, PLANES> {
        fn coordinates(self, batch: usize, line: usize, term: usize) -> [usize; 3] {
            let batch = if self.batched { batch } else { 0 };
            if self.along_k {
                [term, line, batch]
            } else {
                [line, term, batch]
            }
        }
    }

    #[device_only]
    struct Stage<const PLANES: usize, const ROWS: usize, const COLS: usize> {
        a: [[wgmma::TileBox; ROWS / wgmma::BOX_LINES]; PLANES],
        b: [[wgmma::TileBox; COLS.div_ceil(wgmma::BOX_LINES)]; PLANES],
    }

    /// What comes with the first stage of a tile, or alone after the last tile.
    #[device_only]
    struct Ticket {
        corner: Corner,
        is_tile: bool,
    }

    /// The stages, and one role's position among them.
    #[device_only]
    struct Ring<const PLANES: usize, const ROWS: usize, const COLS: usize, const CLUSTER: usize> {
        stages: *mut Stage<PLANES, ROWS, COLS>,
        tickets: *mut Ticket,
        /// A phase of `full` ends when a stage has landed, and one of `free` when every warp of
        /// the cluster has done with it.
        full: *mut mbarrier::Barrier,
        free: *mut mbarrier::Barrier,
        at: u32,
        parity: bool,
    }

    impl<const PLANES: usize, const ROWS: usize, const COLS: usize, const CLUSTER: usize>
        Ring<PLANES, ROWS, COLS, CLUSTER>
    {
        const STAGES: usize = BOXES * ROWS / wgmma::BOX_LINES * size_of::<wgmma::TileBox>()
            / size_of::<Stage<PLANES, ROWS, COLS>>();

        unsafe fn new() -> Self {
            let stages: &mut [Stage<PLANES, ROWS, COLS>; Self::STAGES] = shared::alloc();
            let tickets: &mut [Ticket; Self::STAGES] = shared::alloc();
            let [full, free]: &mut [[mbarrier::Barrier; Self::STAGES]; 2] = shared::alloc();
            if thread::index() == 0 {
                for stage in 0..Self::STAGES {
                    full[stage].init(1);
                    free[stage].init(ROWS / 16 * CLUSTER);
                }
            }
            if CLUSTER > 1 {
                cluster::sync()
            } else {
                block::sync()
            }
            let (full, free) = (full.as_mut_ptr(), free.as_mut_ptr());
            Self {
                stages: stages.as_mut_ptr(),
                tickets: tickets.as_mut_ptr(),
                full,
                free,
                at: 0,
                parity: false,
            }
        }

        fn advance(&mut self) {
            let wraps = self.at + 1 == Self::STAGES as u32;
            (self.at, self.parity) = (if wraps { 0 } else { self.at + 1 }, self.parity != wraps);
        }

        unsafe fn wait_until_free(&self) {
            (*self.free.add(self.at as usize)).wait(!self.parity);
        }

        /// Sends a ticket with the next stage.
        unsafe fn announce(&self, ticket: Ticket) {
            self.wait_until_free();
            *self.tickets.add(self.at as usize) = ticket;
        }

        /// The ticket that comes with the next stage. The whole warp calls this.
        unsafe fn receive(&self) -> Ticket {
            (*self.full.add(self.at as usize)).wait(self.parity);
            // The lane that reads is the one that hands the stage back to this block.
            let reader = if CLUSTER == 1 { 0 } else { cluster::rank() };
            let mut ticket: Ticket;
            if warp::lane() == reader {
                ticket = *self.tickets.add(self.at as usize);
            }
            Ticket {
                corner: warp::shuffle(ticket.corner, reader),
                is_tile: warp::shuffle(ticket.is_tile as u32, reader) != 0,
            }
        }

        /// Tells the consumers that no tile is left, and waits until the cluster has done with every
        /// stage: the block must outlive the last arrivals from the others.
        unsafe fn close(&mut self) {
            let nothing: Ticket;
            self.announce(nothing);
            (*self.full.add(self.at as usize)).arrive();
            for _ in 1..Self::STAGES {
                self.advance();
                self.wait_until_free();
            }
        }

        /// Starts filling the next stage with the terms from `term` on.
        #[unchecked]
        unsafe fn fill<E>(
            &mut self,
            a: Source<E, PLANES>,
            b: Source<E, PLANES>,
            corner: Corner,
            term: usize,
        ) {
            self.wait_until_free();
            let (stage, full) = (
                &mut *self.stages.add(self.at as usize),
                &mut *self.full.add(self.at as usize),
            );
            full.arrive_expecting(size_of::<Stage<PLANES, ROWS, COLS>>());
            for plane in 0..PLANES {
                for (index, to) in stage.a[plane].iter_mut().enumerate() {
                    let from =
                        a.coordinates(corner.batch, corner.row + index * wgmma::BOX_LINES, term);
                    tma::load(to, a.maps[plane], from, full);
                }
                for (index, to) in stage.b[plane].iter_mut().enumerate() {
                    let from =
                        b.coordinates(corner.batch, corner.col + index * wgmma::BOX_LINES, term);
                    if CLUSTER == 1 {
                        tma::load(to, b.maps[plane], from, full);
                    } else if (plane * stage.b[0].len() + index) % CLUSTER == cluster::rank() {
                        tma::multicast(to, b.maps[plane], from, full, CLUSTER);
                    }
                }
            }
            self.advance();
        }

        /// Tells every block of the cluster that this warp has done with a stage.
        unsafe fn release(&self, stage: u32) {
            let free = &mut *self.free.add(stage as usize);
            if warp::lane() < CLUSTER {
                if CLUSTER == 1 {
                    free.arrive()
                } else {
                    free.arrive_in(warp::lane())
                }
            }
        }

        /// Sums `steps` stages, at least one, for one `half` of the tile. The flags are constants.
        #[unchecked]
        unsafe fn multiply<E: wgmma::Operand>(
            &mut self,
            sums: &mut [[[E::Sum; 4]; COLS / 8]; PLANES],
            (half, steps): (usize, usize),
            [a_along_k, b_along_k, conjugate_a]: [bool; 3],
        ) {
            // Restarting is faster, but the loop of 16 bits has several forms, and ptxas would serialise them.
            if size_of::<E>() == 2 {
                let zeros: [[[E::Sum; 4]; COLS / 8]; PLANES];
                *sums = zeros;
            }
            let mut previous = 0;
            #[unroll(never)]
            for step in 0..steps {
                (*self.full.add(self.at as usize)).wait(self.parity);
                let stage = &*self.stages.add(self.at as usize);
                wgmma::fence();
                for k in 0..wgmma::BOX_DEPTH / wgmma::STEP_DEPTH {
                    for (i, j) in [(0, 0), (0, 1), (1, 1), (1, 0)] {
                        if i < PLANES && j < PLANES {
                            let a = wgmma::Descriptor::new(&stage.a[i][half], a_along_k, k);
                            let b = wgmma::Descriptor::new(&stage.b[j][0], b_along_k, k);
                            // Of A's imaginary part: i·i is -1, and conjugation changes the sign again.
                            let negate = i == 1 && (j == 1) != conjugate_a;
                            let add = size_of::<E>() == 2 || step > 0 || k > 0;
                            E::start_or_restart::<COLS>(&mut sums[i ^ j], a, b, negate, add);
                        }
                    }
                }
                wgmma::commit();
                // The tensor cores keep this stage's work while the last one is handed back.
                wgmma::wait::<1>();
                if step > 0 {
                    self.release(previous);
                }
                previous = self.at;
                self.advance();
            }
            wgmma::wait::<0>();
            self.release(previous);
        }
    }

    /// The rows of tiles that are taken together, if each of `steps` has so many `lines` of A.
    ///
    /// With few terms the stores of the output fill the memory bus, which loses time whenever it
    /// turns round to read. In a tall band, the reads come together.
    #[unchecked]
    unsafe fn band(steps: usize, lines: usize) -> usize {
        let most_steps = BAND_BYTES / (lines * wgmma::BOX_DEPTH);
        ((most_steps as u32 / steps.min(most_steps) as u32) as usize).clamp(BAND[0], BAND[1])
    }

    /// Calls `visit` with the corner of each of this block's tiles.
    #[unchecked]
    unsafe fn for_each_tile<const ROWS: usize, const COLS: usize, const CLUSTER: usize>(
        products: Products,
        band: usize,
        wanted: impl Fn(Corner) -> bool,
        visit: impl FnMut(Corner),
    ) {
        let (down, across) = (
            products.rows.div_ceil(ROWS * CLUSTER),
            products.cols.div_ceil(COLS),
        );
        for tile in (block::x() / CLUSTER..down * across * products.batches)
            .step_by(grid::size()[0] / CLUSTER)
        {
            let Corner { batch, row, col } = locate(tile, down, across, band);
            let (top, left) = (row * ROWS * CLUSTER, col * COLS);
            let mut any = false;
            for below in 0..CLUSTER {
                for beside in 0..COLS.div_ceil(SQUARE) {
                    let (row, col) = (
                        (top + below * ROWS) / SQUARE * SQUARE,
                        (left / SQUARE + beside) * SQUARE,
                    );
                    any |= row < products.rows
                        && col < products.cols
                        && wanted(Corner { batch, row, col });
                }
            }
            if any {
                visit(Corner {
                    batch,
                    row: top + block::x() % CLUSTER * ROWS,
                    col: left,
                });
            }
        }
    }

    /// Calls `body` with `flag` as a constant.
    fn specialise(flag: bool, body: impl FnMut(bool)) {
        if flag { body(true) } else { body(false) }
    }

    /// Multiplies A and B, of `i8`, `f16` or `bf16`, and hands the sums to `finish`.
    ///
    /// One plane is a real matrix, and two are the parts of a complex one. A block's tile has
    /// `COLS` columns: 32, 64, 128, or with one plane 256. `CLUSTER` is 1 or 2. A cluster skips its
    /// tiles unless one of their squares is `wanted`. Whole warps call `finish` for each strip of
    /// the others, also for those outside the output, and may not use block barriers in it.
    /// The loop is compiled for each value of the sources' flags that is not a constant.
    ///
    /// # Safety
    /// - The maps have `map_tile` and the 128-byte swizzle, and end at the last term of `products`.
    /// - The kernel has [`THREADS`] and clusters of `CLUSTER`. All threads call this together, as
    ///   the last thing that they do. They agree on `products`, and a cluster on what is `wanted`.
    #[unchecked]
    pub unsafe fn run<
        E: wgmma::Operand,
        const PLANES: usize,
        const COLS: usize,
        const CLUSTER: usize,
    >(
        a: Source<E, PLANES>,
        b: Source<E, PLANES>,
        products: Products,
        wanted: impl Fn(Corner) -> bool,
        finish: impl Fn(&Strip<E::Sum, PLANES, COLS>),
    ) {
        run_with::<E, PLANES, COLS, CLUSTER, ()>(
            a,
            b,
            products,
            wanted,
            |_| (),
            |strip, ()| finish(strip),
        );
    }

    /// The same, where each warp first calls `prepare` with the corner of the strip that it is about
    /// to compute, and `finish` gets the result. What it loads has the time of the products to arrive.
    ///
    /// # Safety
    /// That of [`run`].
    #[unchecked]
    pub unsafe fn run_with<
        E: wgmma::Operand,
        const PLANES: usize,
        const COLS: usize,
        const CLUSTER: usize,
        Prepared,
    >(
        a: Source<E, PLANES>,
        b: Source<E, PLANES>,
        products: Products,
        wanted: impl Fn(Corner) -> bool,
        prepare: impl Fn(Corner) -> Prepared,
        finish: impl Fn(&Strip<E::Sum, PLANES, COLS>, Prepared),
    ) {
        run_from::<E, PLANES, TILE_ROWS, COLS, CLUSTER, Prepared>(
            a,
            b,
            (0, products),
            wanted,
            prepare,
            finish,
        );
    }

    /// The same for a part of a longer sum: the terms of `products` start at the maps' term `first`.
    ///
    /// A tile has [`TILE_ROWS`], or half as many `ROWS`. Then only one warpgroup multiplies, and the
    /// kernel has `min_blocks = 2`.
    ///
    /// # Safety
    /// That of [`run`], but that the maps may go on if each line's terms fill a multiple of 128 bytes,
    /// and the kernel has the [`threads`] of its `ROWS`.
    #[unchecked]
    pub unsafe fn run_from<
        E: wgmma::Operand,
        const PLANES: usize,
        const ROWS: usize,
        const COLS: usize,
        const CLUSTER: usize,
        Prepared,
    >(
        a: Source<E, PLANES>,
        b: Source<E, PLANES>,
        (first, products): (usize, Products),
        wanted: impl Fn(Corner) -> bool,
        prepare: impl Fn(Corner) -> Prepared,
        finish: impl Fn(&Strip<E::Sum, PLANES, COLS>, Prepared),
    ) {
        const {
            assert!(
                COLS.is_power_of_two() && COLS >= 32 && PLANES * COLS <= 256,
                "a tile has 32, 64, 128 or 256 / PLANES columns"
            )
        };
        const {
            assert!(
                ROWS == TILE_ROWS || ROWS == TILE_ROWS / 2,
                "a tile has 64 or 128 rows"
            )
        };
        let depth = wgmma::BOX_DEPTH / size_of::<E>();
        // With no terms, one step before the first brings zeros and reads nothing.
        let steps = products.terms.div_ceil(depth).max(1);
        let first_term = if products.terms == 0 {
            0 - depth
        } else {
            first
        };
        if thread::index() == 0 {
            a.maps.map(tma::prefetch);
            b.maps.map(tma::prefetch);
        }
        let ring = Ring::<PLANES, ROWS, COLS, CLUSTER>::new();
        // The shuffle shows ptxas that a warp agrees, so it keeps descriptors in uniform registers.
        let group = warp::shuffle((thread::index() / wgmma::THREADS) as u32, 0) as usize;

        if group == 0 {
            wgmma::release_registers::<56>();
            if thread::index() == 0 {
                let mut ring = ring;
                for_each_tile::<ROWS, COLS, CLUSTER>(
                    products,
                    band(steps, PLANES * CLUSTER * ROWS),
                    wanted,
                    |corner| {
                        ring.announce(Ticket {
                            corner,
                            is_tile: true,
                        });
                        #[unroll(never)]
                        for step in 0..steps {
                            ring.fill(a, b, corner, first_term + step * depth);
                        }
                    },
                );
                ring.close();
            }
        } else {
            wgmma::claim_registers::<{ if ROWS == TILE_ROWS { 224 } else { 200 } }>();
            let mut ring = ring;
            let sums: [[[E::Sum; 4]; COLS / 8]; PLANES];
            loop {
                let Ticket { corner, is_tile } = ring.receive();
                if !is_tile {
                    break;
                }
                let row = corner.row + 16 * (warp::index() - wgmma::THREADS / warp::SIZE);
                let corner = Corner { row, ..corner };
                let prepared = prepare(corner);
                specialise(a.along_k, |a_along_k| {
                    specialise(b.along_k, |b_along_k| {
                        specialise(PLANES == 2 && a.conjugate != b.conjugate, |opposite| {
                            ring.multiply::<E>(
                                &mut sums,
                                (group - 1, steps),
                                [a_along_k, b_along_k, opposite],
                            );
                        });
                    });
                });
                // A·conj(B) is the conjugate of conj(A)·B. Subtraction leaves a zero positive.
                if PLANES == 2 && b.conjugate {
                    let zero: E::Sum;
                    sums[PLANES - 1] =
                        sums[PLANES - 1].map(|fragment| fragment.map(|sum| zero - sum));
                }
                finish(&Strip { corner, sums }, prepared);
            }
        }
    }
}
