use super::in_place_file::in_place;
use crate::dsl::stages_file::stages;
use crate::dsl::{fragment, strip};

/// A main loop that reads its operands where they lie, and shares them among a block's warps.
#[crate::gpu_module(uses(fragment, in_place, stages, strip))]
pub mod staged {
    /// The rows and the columns of a block's tile.
    pub const SIDE: usize = 64;
    /// The columns of a warp's strip.
    pub const STRIP_WIDTH: usize = 32;

    /// The terms of a stage.
    #[device_only]
    const DEPTH: usize = 32;
    /// A thread's elements of each plane of a stage.
    #[device_only]
    const TURNS: usize = SIDE * DEPTH / in_place::THREADS;

    #[device_only]
    const STAGES: u32 = 4;
    #[device_only]
    type Ring<E> = Stages<E, 2, SIDE, { STAGES as usize }>;

    /// One thread's share of the loads of an operand. Neighbours take neighbouring elements.
    #[device_only]
    struct Loader<E> {
        stages: Ring<E>,
        /// Its line, from its term of the next stage on.
        line: Lines<E, 1>,
        /// The bytes from one of its elements to the next.
        spacing: usize,
        /// Its first term in a stage, and its turns whose lines exist.
        term: i32,
        turns: i32,
        /// Where its first two elements go. The swizzle repeats after them.
        places: [u32; 2],
    }

    impl<E> Loader<E> {
        /// For the tile from the line and term `first` on, of an operand with so many `lines`.
        unsafe fn new(
            operand: Operand<E>,
            stages: Ring<E>,
            batch: usize,
            first: [usize; 2],
            lines: usize,
        ) -> Self {
            let thread = thread::index();
            let (plane, lines) = (operand.planes[0], (lines - first[0]).min(SIDE) as i32);
            let place = |line: usize, term: usize, contiguous: usize| {
                stages.place(line, term) + (contiguous * size_of::<E>() % 16) as u32
            };
            let (line, term, elements, turns, places) = if stages.along_k {
                const STEP: usize = SIDE / TURNS;
                let (line, term) = (thread / DEPTH, thread % DEPTH);
                let turns = (lines + (STEP - 1 - line) as i32) as u32 / STEP as u32;
                let places = [0, STEP].map(|after| place(line + after, term, term));
                (
                    line,
                    term,
                    STEP * plane.row_stride() as usize,
                    turns as i32,
                    places,
                )
            } else {
                const STEP: usize = DEPTH / TURNS;
                let (line, term) = (thread % SIDE, thread / SIDE);
                let turns = if (line as i32) < lines {
                    TURNS as i32
                } else {
                    0
                };
                let places = [0, STEP].map(|after| place(line, term + after, line));
                (
                    line,
                    term,
                    STEP * plane.col_stride() as usize,
                    turns,
                    places,
                )
            };
            Self {
                stages,
                line: operand
                    .lines(batch, first[0], [line as u32])
                    .after(first[1] + term),
                spacing: elements * size_of::<E>(),
                term: term as i32,
                turns,
                places,
            }
        }

        /// The bits of its elements of the next stage, with zeros after the terms that are `left`.
        unsafe fn load(&mut self, left: i32) -> [[u32; 2]; TURNS] {
            let left = (left - self.term).clamp(0, DEPTH as i32) as u32;
            let with_terms = match self.stages.along_k {
                true => left * TURNS as u32,
                false => (left + (DEPTH / TURNS - 1) as u32) / (DEPTH / TURNS) as u32,
            };
            let turns = self.turns.min(with_terms as i32);
            let mut bits: [[u32; 2]; TURNS];
            let mut line = self.line;
            for turn in 0..TURNS {
                if (turn as i32) < turns {
                    bits[turn] = line.load(0, 0);
                }
                line = line.shifted(self.spacing);
            }
            // Across the lines, the turns have passed just the terms of a stage.
            self.line = if self.stages.along_k {
                self.line.shifted(DEPTH * size_of::<E>())
            } else {
                line
            };
            bits
        }

        /// Stores them in a stage that no thread is reading.
        unsafe fn put(self, stage: u32, bits: [[u32; 2]; TURNS]) {
            for turn in 0..TURNS {
                for plane in 0..2 {
                    let to = self.stages.chunk(
                        stage,
                        plane,
                        self.places[turn % 2],
                        turn / 2 * 2 * SIDE / TURNS,
                    );
                    // A cast to `u16` would cost an instruction.
                    ptx!(
                        "st.shared.u16 {to:shared}, {word};",
                        word = bits[turn][plane]
                    );
                }
            }
        }
    }

    /// A block's work. Each pair is for A and then B.
    #[device_only]
    struct Tile {
        batch: usize,
        /// Its first lines, and the lines of the operands.
        starts: [usize; 2],
        sizes: [usize; 2],
        first: usize,
        terms: i32,
    }

    impl Tile {
        /// Fills one stage after another through registers, and calls `multiply` on each.
        unsafe fn load_elements<E>(
            self,
            operands: [Operand<E>; 2],
            stages: [Ring<E>; 2],
            multiply: impl FnMut(u32),
        ) {
            let mut loaders = [0, 1].map(|side| {
                let first = [self.starts[side], self.first];
                Loader::new(
                    operands[side],
                    stages[side],
                    self.batch,
                    first,
                    self.sizes[side],
                )
            });
            let (mut left, mut stage) = (self.terms, 0);
            let mut loaded = [0, 1].map(|side| loaders[side].load(left));
            #[unroll(never)]
            while left > 0 {
                // Every warp was done with this stage before the last barrier.
                for side in 0..2 {
                    loaders[side].put(stage, loaded[side]);
                }
                block::sync();
                left -= DEPTH as i32;
                if left > 0 {
                    loaded = [0, 1].map(|side| loaders[side].load(left));
                }
                multiply(stage);
                stage ^= 1;
            }
        }

        /// The same by asynchronous copies of 16 bytes, which take far fewer instructions.
        unsafe fn copy_chunks<E>(self, stages: [Ring<E>; 2], multiply: impl FnMut(u32)) {
            let mut shares = [0, 1].map(|side| {
                stages[side].share(
                    self.batch,
                    [self.starts[side], self.first],
                    self.sizes[side],
                )
            });
            // The first steps only start copies.
            let (mut step, mut left) = (0, self.terms);
            #[unroll(never)]
            while left > -((STAGES - 1) as i32) * DEPTH as i32 {
                if step >= STAGES - 1 {
                    copy::wait::<{ STAGES as usize - 2 }>();
                    block::sync();
                }
                if left > 0 {
                    for side in 0..2 {
                        stages[side].fetch(&mut shares[side], step % STAGES, left as usize);
                    }
                }
                copy::commit();
                if step >= STAGES - 1 {
                    multiply((step + 1) % STAGES);
                }
                (step, left) = (step + 1, left - DEPTH as i32);
            }
        }
    }

    /// Multiplies the terms from `first` on. Each warp whose strip has entries calls `prepare`
    /// before its products, and `finish` after them.
    ///
    /// # Safety
    /// The operands have the lines, batches and terms of `products`, fewer than 2³¹. The block has
    /// `in_place::THREADS`, which all call this together. There is a block along x and z for each tile
    /// that `teams` counts. If they `are_aligned`, they suit `pipeline::run` from the term `first` on.
    #[unchecked]
    pub unsafe fn run<E: mma::Factor>(
        operands: [Operand<E>; 2],
        (first, products): (usize, Products),
        teams: Teams,
        are_aligned: bool,
        prepare: impl Fn(Corner),
        finish: impl Fn(&Strip<f32, 2, STRIP_WIDTH>),
    ) {
        const { assert!(DEPTH * size_of::<E>() == DEPTH_BYTES) };
        let Corner { batch, row, col } = teams.tile(0, 1);
        if batch >= products.batches {
            return;
        }
        let (starts, sizes) = ([row * SIDE, col * SIDE], [products.rows, products.cols]);
        let stages = operands.map(|operand| Ring::<E>::new(operand.planes));

        // The shuffle shows ptxas that a warp agrees, so it keeps the corner in uniform registers.
        let index = warp::shuffle(warp::index() as u32, 0) as usize;
        let (down, across) = (index % (SIDE / 16) * 16, index / (SIDE / 16) * STRIP_WIDTH);
        let corner = Corner {
            batch,
            row: starts[0] + down,
            col: starts[1] + across,
        };
        let exists = corner.row < products.rows && corner.col < products.cols;
        if exists {
            prepare(corner);
        }
        let readers = [stages[0].left_reader(down), stages[1].right_reader(across)];
        let zero = Sums::<Mma<E, 16, 16>, 16, STRIP_WIDTH>::zero();
        let mut sums = Complex::new(zero, zero);
        let mut multiply = |stage: u32| {
            if exists {
                for half in 0..2 {
                    let [a_re, a_im] = stages[0]
                        .read::<1>(stage, readers[0], half)
                        .map(|parts| Left { parts });
                    let [b_re, b_im] = stages[1]
                        .read::<{ STRIP_WIDTH / 16 }>(stage, readers[1], half)
                        .map(|parts| Right {
                            parts: transmute(parts),
                        });
                    let transforms =
                        operands.map(|operand| ComplexTransform::conjugate_if(operand.conjugate));
                    sums = multiply_add_planar(
                        Complex::new(a_re, a_im),
                        Complex::new(b_re, b_im),
                        transforms,
                        sums,
                    );
                }
            }
        };
        let tile = Tile {
            batch,
            starts,
            sizes,
            first,
            terms: products.terms as i32,
        };
        if are_aligned {
            tile.copy_chunks(stages, multiply);
        } else {
            tile.load_elements(operands, stages, multiply);
        }
        if exists {
            let sums = [sums.re.parts[0], sums.im.parts[0]];
            finish(&Strip { corner, sums });
        }
    }
}
