/// How the threads of a grid share the entries of many columns.
///
/// The columns of all batches are numbered in turn, as *lines*. A block takes a *tile* of
/// consecutive lines, and a *piece* of their rows. Each thread keeps to one line, and so needs one
/// factor and one sum. It takes its rows in *trips* of several loads that are in flight together.
#[crate::gpu_module]
pub mod walk {
    pub const THREADS: usize = 256;
    /// The blocks that a multiprocessor holds at least. More would make trips spill.
    pub const RESIDENT: usize = 3;

    /// The entries of a trip: 64 bytes, but no more than 8.
    pub const fn turns<E>() -> usize {
        if size_of::<E>() > 8 { 4 } else { 8 }
    }

    /// Those of a norm, which keeps as many bytes in flight with one operand as others do with two.
    pub const fn norm_turns<E>() -> usize {
        2 * turns::<E>()
    }

    /// A block's threads are counted across `width` lines, then down `height` rows, and then on to
    /// the next lines of the tile.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Walk {
        pub rows: usize,
        /// The lines of each batch.
        pub cols: usize,
        pub lines: usize,
        pub tiles: usize,
        /// The blocks that share a tile, taking trips in turn.
        pub pieces: usize,
        pub width: u32,
        pub height: u32,
        /// The lines of a tile: `width`, if there are several pieces, or else a multiple of it.
        pub tile_lines: u32,
    }

    /// A thread's place in one piece of one tile.
    #[device_only]
    pub struct Lane {
        pub tile: usize,
        pub piece: usize,
        pub line: usize,
        pub col: usize,
        pub batch: usize,
        /// Its line's position in the tile.
        pub slot: u32,
        /// Its position among the threads of its line.
        pub down: u32,
        pub has_line: bool,
    }

    /// The rows `first`, `first + step` and so on, that come before `first + left`.
    #[device_only]
    pub struct Trip {
        first: usize,
        step: u32,
        left: u32,
    }

    /// Where the entries of a line are.
    #[device_only]
    pub struct Line<E> {
        pub start: *const E,
        pub stride: isize,
    }

    /// The quotient and remainder, by a positive `divisor`. A single vector needs no division.
    #[unchecked]
    unsafe fn divide(number: usize, divisor: usize) -> (usize, usize) {
        let quotient = if number < divisor {
            0
        } else if divisor == 1 {
            number
        } else {
            number / divisor
        };
        (quotient, number - quotient * divisor)
    }

    impl Walk {
        /// Calls `work` in every thread, for each piece that falls to this block.
        ///
        /// # Safety
        /// The counts of the walk, but for its rows, are positive.
        #[unchecked]
        pub unsafe fn for_each_lane(self, work: impl Fn(Lane)) {
            let thread = thread::x() as u32;
            let row = thread / self.width;
            let group = row / self.height;
            let slot = thread + (group - row) * self.width;
            for job in (block::x()..self.tiles * self.pieces).step_by(grid::size()[0]) {
                // Neighbouring blocks take neighbouring memory.
                let across = self.width > 1;
                let (slow, fast) = divide(job, if across { self.tiles } else { self.pieces });
                let (tile, piece) = if across { (fast, slow) } else { (slow, fast) };
                let line = tile * self.tile_lines as usize + slot as usize;
                let (batch, col) = divide(line, self.cols);
                work(Lane {
                    tile,
                    piece,
                    line,
                    col,
                    batch,
                    slot,
                    down: row - group * self.height,
                    has_line: slot < self.tile_lines && line < self.lines,
                });
            }
        }

        /// Calls `work` for each trip of `TURNS` rows that a lane with a line makes.
        ///
        /// # Safety
        /// As for `for_each_lane`.
        #[unchecked]
        pub unsafe fn for_each_trip<const TURNS: usize>(self, lane: Lane, work: impl Fn(Trip)) {
            let span = self.height as usize * TURNS;
            let start = lane.piece * span + lane.down as usize;
            #[unroll(never)]
            for first in (start..self.rows).step_by(self.pieces * span) {
                work(Trip {
                    first,
                    step: self.height,
                    left: (self.rows - first).min(span) as u32,
                });
            }
        }
    }

    impl Lane {
        /// Its line in a view.
        ///
        /// # Safety
        /// It has a line, and the view has the size of the walk.
        pub unsafe fn line_of<E, const MUTABLE: bool>(
            self,
            view: View<E, true, MUTABLE>,
        ) -> Line<E> {
            let first = self.col as isize * view.col_stride();
            Line {
                start: view.batch_ptr(self.batch).offset(first),
                stride: view.row_stride(),
            }
        }
    }

    impl Trip {
        pub fn row(self, turn: usize) -> usize {
            self.first + turn * self.step as usize
        }

        fn for_each_entry<E, const TURNS: usize>(
            self,
            line: Line<E>,
            visit: impl Fn(usize, *mut E),
        ) {
            // SAFETY: `visit` gets only the addresses of the line's rows.
            unsafe {
                let mut entry = line.start.offset(self.first as isize * line.stride);
                for turn in 0..TURNS {
                    if turn as u32 * self.step < self.left {
                        visit(turn, entry as *mut E);
                    }
                    entry = entry.offset(self.step as isize * line.stride);
                }
            }
        }

        /// The entries of these rows, and zeros after the last.
        ///
        /// # Safety
        /// The line has the rows of the walk.
        pub unsafe fn load<E, const TURNS: usize>(self, line: Line<E>) -> [E; TURNS] {
            let mut values: [E; TURNS];
            self.for_each_entry::<E, TURNS>(line, |turn, entry| values[turn] = *entry);
            values
        }

        /// # Safety
        /// As for `load`, and the line may be written.
        pub unsafe fn store<E, const TURNS: usize>(self, line: Line<E>, values: [E; TURNS]) {
            self.for_each_entry::<E, TURNS>(line, |turn, entry| *entry = values[turn]);
        }
    }
}
