/// An operand of a tiled loop in shared memory: filled by `cp.async` or through registers, and read by
/// `ldmatrix`.
///
/// A *line* is a row of A or a column of B. A stage keeps the operand's orientation, in *chunks* of
/// 16 bytes. They are swizzled, so that the eight of one `ldmatrix` matrix are in different banks.
#[crate::gpu_module(device_only)]
pub mod stages {
    /// The bytes of each line that a stage holds.
    pub const DEPTH_BYTES: usize = 64;
    const CHUNK_BYTES: usize = 16;
    const LINE_CHUNKS: usize = DEPTH_BYTES / CHUNK_BYTES;

    /// `COUNT` stages of `LINES` lines in each plane.
    pub struct Stages<E, const PLANES: usize, const LINES: usize, const COUNT: usize> {
        planes: [MatrixRef<E>; PLANES],
        /// Whether a line's entries are neighbours in memory.
        pub along_k: bool,
        memory: *mut E,
    }

    /// One thread's share of the copies for one tile.
    pub struct Share<E, const PLANES: usize> {
        /// Its next chunk in each plane.
        sources: [*const E; PLANES],
        /// How many lines there are from that chunk's first on.
        lines_left: i32,
    }

    impl<E, const PLANES: usize, const LINES: usize, const COUNT: usize>
        Stages<E, PLANES, LINES, COUNT>
    {
        /// The elements of a chunk.
        const CHUNK: usize = CHUNK_BYTES / size_of::<E>();
        const DEPTH: usize = DEPTH_BYTES / size_of::<E>();
        /// The chunks across all lines, where those are contiguous.
        const WIDTH: usize = LINES / Self::CHUNK;

        /// Stages for the rows of `planes`.
        pub fn new(planes: [MatrixRef<E>; PLANES]) -> Self {
            let memory: &mut [E; COUNT * PLANES * LINES * Self::DEPTH] = shared::alloc();
            Self {
                planes,
                along_k: size_of::<E>() == 1 || planes[0].col_stride() == 1,
                memory: memory.as_mut_ptr(),
            }
        }

        /// The bytes from the start of a stage to the chunk that starts at entry `k` of a line.
        pub fn place(self, line: usize, k: usize) -> u32 {
            let chunk = match self.along_k {
                true => line * LINE_CHUNKS + ((k / Self::CHUNK) ^ (line / 2 % LINE_CHUNKS)),
                false => k * Self::WIDTH + ((line / Self::CHUNK) ^ (k % 8)),
            };
            (chunk * CHUNK_BYTES) as u32
        }

        /// The chunk at `place` in one plane of a stage, and then the room of so many `lines` on.
        ///
        /// # Safety
        /// The stages reach that far.
        pub unsafe fn chunk(self, stage: u32, plane: usize, place: u32, lines: usize) -> *mut E {
            let start = stage * (PLANES * LINES * DEPTH_BYTES) as u32 + place;
            let first = (self.memory as *mut u8).add(start as usize);
            first.add((plane * LINES + lines) * DEPTH_BYTES) as *mut E
        }

        /// The line and term of this thread's first chunk. Neighbours take neighbouring chunks.
        fn first_copy(self) -> (usize, usize) {
            let thread = thread::index();
            match self.along_k {
                true => (thread / LINE_CHUNKS, thread % LINE_CHUNKS * Self::CHUNK),
                false => (thread % Self::WIDTH * Self::CHUNK, thread / Self::WIDTH),
            }
        }

        /// The elements from one line to the next, and from one term to the next.
        fn strides(self) -> (usize, usize) {
            match self.along_k {
                true => (self.planes[0].row_stride() as usize, 1),
                false => (1, self.planes[0].col_stride() as usize),
            }
        }

        /// # Safety
        /// The planes have this batch, and `first_line < lines`.
        pub unsafe fn share(
            self,
            batch: usize,
            [first_line, first_k]: [usize; 2],
            lines: usize,
        ) -> Share<E, PLANES> {
            let ((line, k), (line_stride, k_stride)) = (self.first_copy(), self.strides());
            let offset = (first_line + line) * line_stride + (first_k + k) * k_stride;
            Share {
                sources: self.planes.map(|plane| plane.batch_ptr(batch).add(offset)),
                lines_left: (lines - first_line).min(LINES) as i32 - line as i32,
            }
        }

        /// The lines or terms from one of a thread's copies to its next, and the same in elements.
        fn step(self) -> (usize, usize) {
            let (line_stride, k_stride) = self.strides();
            let (step, stride) = match self.along_k {
                true => (block::threads() / LINE_CHUNKS, line_stride),
                false => (block::threads() / Self::WIDTH, k_stride),
            };
            (step, step * stride)
        }

        /// Calls `start(to, from, turn)` for this thread's chunks of the next terms.
        #[unchecked]
        unsafe fn copies(
            self,
            share: &mut Share<E, PLANES>,
            stage: u32,
            start: impl Fn(*mut E, *const E, usize),
        ) {
            let (line, k) = self.first_copy();
            let lines_a_turn = block::threads() / LINE_CHUNKS;
            for plane in 0..PLANES {
                let mut from = share.sources[plane];
                for turn in 0..LINES / lines_a_turn {
                    start(
                        self.chunk(stage, plane, self.place(line, k), turn * lines_a_turn),
                        from,
                        turn,
                    );
                    from = from.add(self.step().1);
                }
                share.sources[plane] = share.sources[plane].add(Self::DEPTH * self.strides().1);
            }
        }

        /// Starts copying the next terms, of which `left` exist. The rest become zero, as do the
        /// lines past the last.
        ///
        /// # Safety
        /// The lines have those terms, and no thread is reading the stage.
        pub unsafe fn fetch(self, share: &mut Share<E, PLANES>, stage: u32, left: usize) {
            let k_left = left.min(Self::DEPTH) as i32 - self.first_copy().1 as i32;
            // A thread's copies move along the strided axis, and keep their place on the other.
            let (strided_left, contiguous_left) = match self.along_k {
                true => (share.lines_left, k_left),
                false => (k_left, share.lines_left),
            };
            let bytes = contiguous_left.clamp(0, Self::CHUNK as i32) as u32 * size_of::<E>() as u32;
            self.copies(share, stage, |to, from, turn| {
                let exists = ((turn * self.step().0) as i32) < strided_left;
                copy::start_padded(to, from, if exists { bytes } else { 0 });
            });
        }

        /// The same with a third of the instructions, for a stage with no zeros.
        ///
        /// # Safety
        /// All its lines and terms exist, and no thread is reading it.
        pub unsafe fn fetch_whole(self, share: &mut Share<E, PLANES>, stage: u32) {
            self.copies(share, stage, |to, from, _| {
                copy::start(to as *mut [u32; 4], from as *const [u32; 4], true)
            });
        }

        /// Where this lane reads A's fragments from a line on. The lines change first among their matrices.
        pub fn left_reader(self, line: usize) -> u32 {
            self.reader(
                line + warp::lane() / 8 % 2 * 8,
                warp::lane() / 16 * Self::CHUNK,
            )
        }

        /// The same for B's, among whose matrices the terms change first.
        pub fn right_reader(self, line: usize) -> u32 {
            self.reader(
                line + warp::lane() / 16 * 8,
                warp::lane() / 8 % 2 * Self::CHUNK,
            )
        }

        /// Where this lane reads, for the matrix that starts at a line and term of the first 32 bytes.
        fn reader(self, line: usize, k: usize) -> u32 {
            let row = warp::lane() % 8;
            if self.along_k {
                self.place(line + row, k)
            } else {
                self.place(line, k + row)
            }
        }

        /// Reads one `half` of the terms of `16 * GROUPS` lines, as four matrices for each 16.
        ///
        /// # Safety
        /// The stage is whole and has those lines, which start at a multiple of their number, and
        /// all lanes call it together.
        pub unsafe fn read<const GROUPS: usize>(
            self,
            stage: u32,
            reader: u32,
            half: usize,
        ) -> [[[mma::Packed<E>; 4]; GROUPS]; PLANES] {
            // A step along the contiguous axis is swizzled, and one along the other is not.
            let at = |plane: usize, pairs: usize, lines: usize| {
                self.chunk(
                    stage,
                    plane,
                    reader ^ (pairs * 2 * CHUNK_BYTES) as u32,
                    lines,
                )
            };
            if self.along_k {
                array::from_fn(|plane| {
                    array::from_fn(|group| mma::load::<E, 4>(at(plane, half, 16 * group)))
                })
            } else {
                array::from_fn(|plane| {
                    array::from_fn(|group| {
                        mma::load_transposed::<E, 4>(at(plane, group, half * LINES / 2))
                    })
                })
            }
        }
    }
}
