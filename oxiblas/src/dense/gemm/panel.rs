use super::tiling;

/// Bringing an operand into shared memory, one stage at a time.
///
/// A *line* is a row of A or a column of B. Entries are copied one by one, so any leading
/// dimension and any offset will do.
#[crate::gpu_module(device_only, uses(tiling))]
pub mod panel {
    /// A piece of some lines in shared memory.
    pub struct Stage<P> {
        start: *mut P,
        line_pitch: usize,
        k_pitch: usize,
    }

    impl<P> Stage<P> {
        /// Where entry `k` of a line is.
        ///
        /// # Safety
        /// The stage has it.
        pub unsafe fn at(self, line: usize, k: usize) -> *mut P {
            self.start.add(line * self.line_pitch + k * self.k_pitch)
        }
    }

    /// The stages of `LINES` lines of a matrix.
    pub struct Panel<P, const ENGINE: Engine, const TILE: Tile, const LINES: usize> {
        matrix: MatrixRef<P>,
        /// Whether a line's entries are neighbours in global memory.
        along_k: bool,
        first: Stage<P>,
    }

    /// One thread's share of the copies for one tile.
    pub struct Share<P> {
        /// Its first entry, and where in a stage that goes.
        source: *const P,
        line: usize,
        k: usize,
        /// How many lines there are from that one on.
        lines_left: i32,
    }

    impl<P, const ENGINE: Engine, const TILE: Tile, const LINES: usize> Panel<P, ENGINE, TILE, LINES> {
        const DEPTH: usize = Tiling::of::<P>(ENGINE, TILE).depth;
        const STAGES: usize = Tiling::of::<P>(ENGINE, TILE).stages;
        // The padding spreads a warp's fragments over all banks.
        const K_PITCH: usize = LINES
            + if ENGINE != Engine::Fma && size_of::<P>() == 8 {
                4
            } else {
                2
            };
        const LINE_PITCH: usize = Self::DEPTH + 4;
        const STAGE_LEN: usize = match ENGINE {
            Engine::Fma => Self::DEPTH * Self::K_PITCH,
            _ => (Self::DEPTH * Self::K_PITCH).max(LINES * Self::LINE_PITCH),
        };

        /// Stages for the rows of `matrix`.
        pub fn new(matrix: MatrixRef<P>, along_k: bool) -> Self {
            let memory: &mut [P; Self::STAGE_LEN * Self::STAGES] = shared::alloc();
            // Scattered 16-byte copies are slow, so tensor cores take lines as they lie. FMAs need
            // them side by side.
            let (line_pitch, k_pitch) = match along_k && ENGINE != Engine::Fma {
                true => (Self::LINE_PITCH, 1),
                false => (1, Self::K_PITCH),
            };
            Self {
                matrix,
                along_k,
                first: Stage {
                    start: memory.as_mut_ptr(),
                    line_pitch,
                    k_pitch,
                },
            }
        }

        /// # Safety
        /// There is such a stage.
        pub unsafe fn stage(self, stage: usize) -> Stage<P> {
            Stage {
                start: self.first.start.add(stage * Self::STAGE_LEN),
                ..self.first
            }
        }

        /// All its memory as an `S`, for use while no copy is under way.
        pub fn scratch<S>(self) -> &mut S {
            const { assert!(size_of::<S>() <= Self::STAGE_LEN * Self::STAGES * size_of::<P>()) };
            // SAFETY: it fits, and shared memory is aligned for any access.
            unsafe { &mut *(self.first.start as *mut S) }
        }

        /// Neighbouring threads take entries that are neighbours in global memory.
        ///
        /// # Safety
        /// The matrix has this batch and line.
        pub unsafe fn share(self, batch: usize, first_line: usize) -> Share<P> {
            let (matrix, thread) = (self.matrix, thread::index());
            let (line, k) = match self.along_k {
                true => (thread / Self::DEPTH, thread % Self::DEPTH),
                false => (thread % LINES, thread / LINES),
            };
            let offset = (first_line + line) as isize * matrix.row_stride()
                + k as isize * matrix.col_stride();
            let lines_left = (matrix.rows() - first_line).min(LINES) as i32 - line as i32;
            Share {
                source: matrix.batch_ptr(batch).offset(offset),
                line,
                k,
                lines_left,
            }
        }

        /// Starts one of some `slices` of the copies of the share's next `terms`. The rest of the
        /// stage, and lines past the last, become zero. The last slice moves the share on.
        ///
        /// # Safety
        /// The lines have that many more, if it is positive, and no thread is reading the stage.
        pub unsafe fn fetch(
            self,
            share: &mut Share<P>,
            stage: usize,
            terms: i32,
            [slice, slices]: [usize; 2],
        ) {
            let k_left = terms - share.k as i32;
            // A thread's copies move along one axis, and keep their place on the other.
            let (line_step, k_step, moving_left, fixed_left) = match self.along_k {
                true => (block::threads() / Self::DEPTH, 0, share.lines_left, k_left),
                false => (0, block::threads() / LINES, k_left, share.lines_left),
            };
            let room = if fixed_left > 0 { moving_left } else { 0 };
            let (line_stride, k_stride) = (self.matrix.row_stride(), self.matrix.col_stride());
            let mut from = share.source;
            if slice + 1 == slices {
                share.source = from.offset(Self::DEPTH as isize * k_stride);
            }
            let mut to = self.stage(stage).at(share.line, share.k);
            let turns = LINES * Self::DEPTH / block::threads();
            for turn in 0..turns {
                if turn * slices / turns == slice {
                    copy::start(to, from, ((turn * (line_step + k_step)) as i32) < room);
                }
                from = from.offset(line_step as isize * line_stride + k_step as isize * k_stride);
                to = Stage {
                    start: to,
                    ..self.first
                }
                .at(line_step, k_step);
            }
        }
    }
}
