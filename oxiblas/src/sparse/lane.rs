use super::{pattern, terms, tile};

/// The sums of one lane, with FMAs.
#[crate::gpu_module(device_only, uses(pattern, terms, tile))]
pub mod lane_sums {
    /// The `N` entries at `address`, in one load. They are aligned to their size.
    ///
    /// Strides come from the host in bytes, which hides the alignment from the compiler.
    unsafe fn load<T, const N: usize>(address: usize) -> [T; N] {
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

    /// A word, by a load that ptxas leaves in its place. A plain one sinks to its first use.
    unsafe fn load_now(address: usize) -> u32 {
        ptx!("ld.relaxed.cta.global.b32 {out}, [{address}];")
    }

    /// A lane's tile of `ROWS` × `COLS`, whose columns lie in runs of `RUN`.
    pub struct Lane<'a, A, B, const ROWS: usize, const COLS: usize, const RUN: usize> {
        pub pattern: Pattern<'a>,
        pub plan: Plan,
        /// The tile's first value in slot 0 of its block row.
        pub a: *const A,
        /// The start of each of its runs in the first row of B.
        pub b_runs: [*const B; COLS / RUN],
        pub b_rows: usize,
        /// The rows of the tile that lie in the block.
        pub height: usize,
        pub batch: usize,
        pub row: usize,
    }

    impl<'a, A, B, const ROWS: usize, const COLS: usize, const RUN: usize>
        Lane<'a, A, B, ROWS, COLS, RUN>
    {
        /// Adds `DEPTH` columns of A from the address `a` on, times as many rows of B from `b` on,
        /// and moves `b` past them.
        unsafe fn step<S, const DEPTH: usize>(
            self,
            mut a: usize,
            b: &mut [usize; COLS / RUN],
            conjugate: bool,
            sums: &mut [[S; COLS]; ROWS],
        ) {
            let mut tile: [[A; DEPTH]; ROWS];
            for r in 0..ROWS {
                tile[r] = load::<A, DEPTH>(a).map(|a| a.conjugated(conjugate));
                // Rows beyond the block repeat its last one, and are never stored.
                if ROWS != RAGGED || r + 1 < self.height {
                    a += self.plan.bytes.a_down;
                }
            }
            for k in 0..DEPTH {
                for run in 0..COLS / RUN {
                    let entries = load::<B, RUN>(b[run]);
                    b[run] += self.plan.bytes.b_down;
                    for r in 0..ROWS {
                        for j in 0..RUN {
                            let sum = &mut sums[r][run * RUN + j];
                            *sum = tile[r][k].add_product_to(entries[j], *sum);
                        }
                    }
                }
            }
        }

        /// Adds the blocks before column `fast_cols` among `trips` slots from `first` on, and
        /// says whether it may have met one in that column itself.
        unsafe fn add_fast<S>(
            self,
            first: usize,
            trips: u32,
            sums: &mut [[S; COLS]; ROWS],
        ) -> bool {
            const DEPTH: usize = depth(ROWS, size_of::<A>());
            const STEP: usize = DEPTH * size_of::<A>();
            let Pattern {
                columns,
                addressing,
                block,
                ..
            } = self.pattern;
            let Plan {
                bytes,
                prefetch,
                fast_cols,
                lane_shift,
                ..
            } = self.plan;
            let mut a = self.a.add(first * addressing.value.slot) as usize;
            let mut index =
                columns.word_ptr(self.batch, addressing.index.at(self.row, first)) as usize;
            // The low word of an index, and the high one where that may make it padding.
            let fetch = |index: usize, words: &mut [u32; 2]| {
                words[0] = load_now(index);
                if self.plan.reads_high_words {
                    words[1] = load_now(index + 4);
                }
            };
            let lanes = 1usize << lane_shift;
            let across = thread::x() & lanes - 1;
            let early = bytes.a_trip * prefetch.ahead as usize
                + if ROWS < RAGGED {
                    (across as u32).min(prefetch.lines - 1) as usize * prefetch.line_bytes
                } else {
                    0
                };

            let (mut next, mut left, mut met_edge) = ([0u32; 2], trips, false);
            // Each index is fetched a trip early, since the loads of B wait for it.
            fetch(index, &mut next);
            #[unroll(never)]
            while left > 0 {
                let (col, high) = (next[0] - columns.base as u32, next[1]);
                left -= 1;
                // The last trip reads its own index again, which costs less than a branch.
                index += if left > 0 { bytes.index_trip } else { 0 };
                fetch(index, &mut next);
                if left >= prefetch.ahead {
                    if ROWS < RAGGED {
                        prefetch_line(a + early);
                    } else {
                        prefetch.share(a + early, across, lanes);
                    }
                }
                met_edge |= col == fast_cols;
                if (high == 0) & (col < fast_cols) {
                    let mut b = self
                        .b_runs
                        .map(|b| b as usize + col as usize * bytes.b_block as usize);
                    // Unrolled, the loads of a larger block would take every register.
                    if ROWS < RAGGED && ROWS * ROWS * size_of::<A>() < 256 {
                        for step in 0..ROWS / DEPTH {
                            self.step::<S, DEPTH>(a + step * STEP, &mut b, false, sums);
                        }
                    } else {
                        #[unroll(never)]
                        for step in 0..(block / DEPTH) as u32 {
                            self.step::<S, DEPTH>(a + step as usize * STEP, &mut b, false, sums);
                        }
                    }
                }
                a += bytes.a_trip;
            }
            met_edge
        }

        /// The sums over the lane's share of the slots `first..end`.
        ///
        /// # Safety
        /// The fields and the slots are valid, and the plan is the host's for them.
        #[unchecked]
        pub unsafe fn sum<S>(self, first: usize, end: usize) -> [[S; COLS]; ROWS] {
            let Pattern {
                columns,
                addressing,
                block,
                ..
            } = self.pattern;
            let Plan {
                bytes,
                fast_cols,
                split_shift,
                opposite,
                ..
            } = self.plan;
            let mut sums: [[S; COLS]; ROWS];
            let mut has_others = first < end;
            if has_others & (fast_cols > 0) {
                let trips = ((end - first - 1 >> split_shift) + 1) as u32;
                has_others = self.add_fast(first, trips, &mut sums);
            }
            // The last block column where it is cut short, and other ways to store A.
            if has_others {
                #[unroll(never)]
                for slot in (first..end).step_by(1usize << split_shift) {
                    let stored = columns.stored(self.batch, addressing.index.at(self.row, slot));
                    if stored >= columns.base + fast_cols as i64 {
                        let inner = (stored - columns.base) as usize * block;
                        let mut a = self.a.add(slot * addressing.value.slot);
                        let mut b = self.b_runs.map(|b| b as usize + inner * bytes.b_down);
                        #[unroll(never)]
                        for _ in 0..block.min(self.b_rows - inner) as u32 {
                            self.step::<S, 1>(a as usize, &mut b, opposite, &mut sums);
                            a = a.add(addressing.right);
                        }
                    }
                }
            }
            sums
        }
    }
}
