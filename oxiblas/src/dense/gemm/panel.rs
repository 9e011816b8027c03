use super::tiling;

/// Bringing an operand into shared memory, one stage at a time.
///
/// A *line* is a row of A or a column of B. Entries are copied one by one, so any leading
/// dimension and any offset will do.
///
/// An epilogue's kernels learn the layouts at run time, and have few registers to spare. So all that
/// depends on a layout is worked out once, and addresses move by a few small steps.
#[crate::gpu_module(device_only, uses(tiling))]
pub mod panel {
    /// A place in shared memory.
    pub struct Cursor<P> {
        pub entry: *mut P,
        /// The bytes between lines, and between terms.
        pitches: [u32; 2],
    }

    impl<P> Cursor<P> {
        /// The place that is so many `lines` and `terms` further on.
        ///
        /// # Safety
        /// It is used only if the stage has it.
        pub unsafe fn moved(self, lines: usize, terms: usize) -> Self {
            self.skip(self.bytes(lines, terms))
        }

        fn bytes(self, lines: usize, terms: usize) -> u32 {
            lines as u32 * self.pitches[0] + terms as u32 * self.pitches[1]
        }

        unsafe fn skip(self, bytes: u32) -> Self {
            let entry = (self.entry as *mut u8).add(bytes as usize) as *mut P;
            Self { entry, ..self }
        }
    }

    /// The stages of `LINES` lines of a matrix.
    ///
    /// A thread copies into a stage in several *turns*. They move along the axis whose entries are not
    /// neighbours in global memory, and keep their place on the other.
    pub struct Panel<P, const ENGINE: Engine, const TILE: Tile, const LINES: usize> {
        /// The start of the first stage.
        pub start: Cursor<P>,
        /// Whether a line's entries are neighbours in global memory.
        along_k: bool,
        /// The distance there along the other axis.
        stride: isize,
        /// The bytes there from one turn to the next, and from one stage to the next.
        turn_bytes: isize,
        stage_bytes: isize,
        /// Where this thread's first copy goes, and the bytes from there to its next.
        first: Cursor<P>,
        step: u32,
    }

    /// One thread's share of the copies for one tile.
    pub struct Share {
        /// The address of its next entry.
        source: usize,
        /// Its turns copy entries for as long as they have `TURN_ROOM` of this left.
        room: i32,
    }

    impl<P, const ENGINE: Engine, const TILE: Tile, const LINES: usize> Panel<P, ENGINE, TILE, LINES> {
        const DEPTH: usize = Tiling::of::<P>(ENGINE, TILE).depth;
        const STAGES: usize = Tiling::of::<P>(ENGINE, TILE).stages;
        const THREADS: usize = Tiling::of::<P>(ENGINE, TILE).threads();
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
        const TURNS: usize = LINES * Self::DEPTH / Self::THREADS;
        /// The lines of a turn that moves along them, and the terms of one that does not.
        const TURN: [usize; 2] = [Self::THREADS / Self::DEPTH, Self::THREADS / LINES];
        /// The room that a turn takes, in a unit that divides a line's and a term's part of it.
        const TURN_ROOM: usize = Self::THREADS;
        const ALL_ROOM: usize = Self::TURNS * Self::TURN_ROOM;

        /// Stages for the rows of `matrix`, the last of which has room for `SCRATCH` entries.
        ///
        /// # Safety
        /// Its rows are contiguous if `along_k`, and else its columns.
        pub unsafe fn new<const SCRATCH: usize>(matrix: MatrixRef<P>, along_k: bool) -> Self {
            let memory: &mut [P; Self::STAGE_LEN * (Self::STAGES - 1)
                     + Self::STAGE_LEN.max(SCRATCH)] = shared::alloc();
            // Scattered 16-byte copies are slow, so tensor cores take lines as they lie. FMAs need
            // them side by side.
            let pitches = match along_k && ENGINE != Engine::Fma {
                true => [Self::LINE_PITCH, 1],
                false => [1, Self::K_PITCH],
            };
            let start = Cursor {
                entry: memory.as_mut_ptr(),
                pitches: pitches.map(|pitch| (pitch * size_of::<P>()) as u32),
            };
            let ([lines, terms], [line, term]) = (Self::TURN, Self::seat(along_k));
            let (stride, turn, step) = match along_k {
                true => (matrix.row_stride(), lines, start.bytes(lines, 0)),
                false => (matrix.col_stride(), terms, start.bytes(0, terms)),
            };
            let bytes = stride * size_of::<P>() as isize;
            Self {
                start,
                along_k,
                stride,
                turn_bytes: turn as isize * bytes,
                stage_bytes: Self::DEPTH as isize
                    * if along_k {
                        size_of::<P>() as isize
                    } else {
                        bytes
                    },
                first: start.moved(line, term),
                step,
            }
        }

        /// The line and the term of this thread's first copy. Neighbouring threads take entries that
        /// are neighbours in global memory.
        fn seat(along_k: bool) -> [usize; 2] {
            let thread = thread::index();
            match along_k {
                true => [thread / Self::DEPTH, thread % Self::DEPTH],
                false => [thread % LINES, thread / LINES],
            }
        }

        /// The same place of a later `stage` as `cursor` has in the first.
        ///
        /// # Safety
        /// There is such a stage.
        pub unsafe fn in_stage(self, cursor: Cursor<P>, stage: u32) -> Cursor<P> {
            cursor.skip(stage * (Self::STAGE_LEN * size_of::<P>()) as u32)
        }

        /// The last stage as an `S`. A tile's first copies leave it free.
        ///
        /// # Safety
        /// It has room, and no copy into it is under way.
        pub unsafe fn scratch<S>(self) -> &mut S {
            &mut *(self.in_stage(self.start, Self::STAGES as u32 - 1).entry as *mut S)
        }

        /// Whether lines from `start` on have runs that begin in the middle of a sector. Copies of 16
        /// bytes that pass the L1 cache by would read each of their sectors twice.
        pub fn is_skewed(self, start: usize) -> bool {
            (start | self.stride as usize * size_of::<P>()) & 16 != 0
        }

        /// This thread's share of the copies of some `lines`, the first of which is at `start`.
        pub fn share(self, start: usize, lines: u32) -> Share {
            let [line, term] = Self::seat(self.along_k);
            let (run, within, line_room) = match self.along_k {
                true => (line, term, Self::DEPTH),
                false => (term, line, Self::ALL_ROOM),
            };
            Share {
                source: start + (run * self.stride as usize + within) * size_of::<P>(),
                room: (lines as i32 - line as i32) * line_room as i32,
            }
        }

        /// The same for a stage that has only the first few `terms`, and comes after `whole` others.
        pub fn rest(self, share: Share, whole: usize, terms: u32) -> Share {
            let term_room = if self.along_k { Self::ALL_ROOM } else { LINES };
            let room = (terms as i32 - Self::seat(self.along_k)[1] as i32) * term_room as i32;
            Share {
                source: share.source + whole * self.stage_bytes as usize,
                room: share.room.min(room),
            }
        }

        /// Starts one of some `slices` of the copies of the share's next stage, if that `exists`. What
        /// it lacks becomes zero. The last slice moves the share on. Even 16 bytes can be `cached` in L1.
        ///
        /// # Safety
        /// The lines have those terms, and no thread is reading the stage.
        pub unsafe fn fetch(
            self,
            share: &mut Share,
            stage: u32,
            exists: bool,
            cached: bool,
            [slice, slices]: [usize; 2],
        ) {
            let (mut from, mut to) = (share.source, self.in_stage(self.first, stage));
            if slice + 1 == slices {
                share.source += self.stage_bytes as usize;
            }
            for turn in 0..Self::TURNS {
                if turn * slices / Self::TURNS == slice {
                    let has_room = share.room > (turn * Self::TURN_ROOM) as i32;
                    let (to, from, valid) = (to.entry, from as *const P, exists & has_room);
                    if cached {
                        copy::start_cached(to, from, valid);
                    } else {
                        copy::start(to, from, valid);
                    }
                }
                (from, to) = (from + self.turn_bytes as usize, to.skip(self.step));
            }
        }
    }
}
