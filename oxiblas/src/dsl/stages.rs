/// An operand of `pipeline` in shared memory: filled by `cp.async`, read by `ldmatrix`.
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
        along_k: bool,
        memory: *mut E,
    }

    /// One thread's share of the copies for one tile.
    pub struct Share<E, const PLANES: usize> {
        /// Its first chunk in each plane.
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

        /// The position in a stage of the chunk that starts at entry `k` of a line.
        fn place(self, line: usize, k: usize) -> usize {
            match self.along_k {
                true => line * LINE_CHUNKS + ((k / Self::CHUNK) ^ (line / 2 % LINE_CHUNKS)),
                false => k * Self::WIDTH + ((line / Self::CHUNK) ^ (k % 8)),
            }
        }

        unsafe fn chunk(self, stage: usize, plane: usize, place: usize) -> *mut E {
            let first = (stage * PLANES + plane) * LINES * LINE_CHUNKS;
            self.memory.add((first + place) * Self::CHUNK)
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
            first_line: usize,
            lines: usize,
        ) -> Share<E, PLANES> {
            let ((line, k), (line_stride, k_stride)) = (self.first_copy(), self.strides());
            let offset = (first_line + line) * line_stride + k * k_stride;
            Share {
                sources: self.planes.map(|plane| plane.batch_ptr(batch).add(offset)),
                lines_left: (lines - first_line).min(LINES) as i32 - line as i32,
            }
        }

        /// Starts copying terms from `start` on. Those past `terms` or the last line become zero.
        ///
        /// # Safety
        /// `start < terms`, the lines have that many, and no thread is reading the stage.
        #[unchecked]
        pub unsafe fn fetch(
            self,
            share: Share<E, PLANES>,
            stage: usize,
            start: usize,
            terms: usize,
        ) {
            let ((line, k), (line_stride, k_stride)) = (self.first_copy(), self.strides());
            let k_left = (terms - start).min(Self::DEPTH) as i32 - k as i32;
            // A thread's copies move along the strided axis, and keep their place on the other.
            let (step, stride, strided_left, contiguous_left) = match self.along_k {
                true => (
                    block::threads() / LINE_CHUNKS,
                    line_stride,
                    share.lines_left,
                    k_left,
                ),
                false => (
                    block::threads() / Self::WIDTH,
                    k_stride,
                    k_left,
                    share.lines_left,
                ),
            };
            let bytes = contiguous_left.clamp(0, Self::CHUNK as i32) as u32 * size_of::<E>() as u32;
            let place = self.place(line, k);
            for plane in 0..PLANES {
                let mut from = share.sources[plane].add(start * k_stride);
                for turn in 0..LINES * LINE_CHUNKS / block::threads() {
                    let to = self.chunk(stage, plane, place + turn * block::threads());
                    let exists = ((turn * step) as i32) < strided_left;
                    copy::start_padded(to, from, if exists { bytes } else { 0 });
                    from = from.add(step * stride);
                }
            }
        }

        /// Reads 32 bytes of `16 * GROUPS` lines as four matrices for each 16.
        ///
        /// `corner` is the first line and term of the matrix whose row this lane addresses.
        ///
        /// # Safety
        /// The stage is whole and has those entries, the lines start at a multiple of their number,
        /// and all lanes call it together.
        pub unsafe fn read<const GROUPS: usize>(
            self,
            stage: usize,
            (line, k): (usize, usize),
        ) -> [[[mma::Packed<E>; 4]; GROUPS]; PLANES] {
            let row = warp::lane() % 8;
            if self.along_k {
                let place = self.place(line + row, k);
                let at = |plane, group: usize| {
                    self.chunk(stage, plane, place + 16 * group * LINE_CHUNKS)
                };
                array::from_fn(|plane| array::from_fn(|group| mma::load::<E, 4>(at(plane, group))))
            } else {
                let place = self.place(line, k + row);
                let at = |plane, group: usize| self.chunk(stage, plane, place ^ (2 * group));
                array::from_fn(|plane| {
                    array::from_fn(|group| mma::load_transposed::<E, 4>(at(plane, group)))
                })
            }
        }
    }
}
