/// A triangle folded into a rectangle, so that every thread has an entry.
#[crate::gpu_module]
pub mod fold {
    /// The threads of a block.
    pub const THREADS: usize = 256;

    /// An entry of a batch of folded triangles, or the distance between two.
    #[derive(Clone, Copy, Debug)]
    pub struct Position {
        /// Its matrix.
        pub batch: usize,
        /// Its line of the rectangle.
        pub line: u32,
        /// Its place in that line.
        pub along: u32,
    }

    /// The triangle of a matrix of this order, as lines that join a long column and a short one.
    #[derive(Clone, Copy, Debug)]
    pub struct Fold {
        /// The rows of the matrix, at least 1. No memory holds a square whose side needs 32 bits.
        pub order: u32,
        /// Whether it is the upper triangle.
        pub upper: bool,
    }

    impl Fold {
        /// The entries of a line.
        const fn width(self) -> u32 {
            self.order | 1
        }

        const fn lines(self) -> u32 {
            (self.order + 1) / 2
        }

        /// The entries of the triangle.
        pub const fn entries(self) -> usize {
            self.width() as usize * self.lines() as usize
        }

        /// Where entry number `index` is, counted through all batches.
        pub const fn position(self, index: usize) -> Position {
            let line = index / self.width() as usize;
            let batch = line / (self.lines() as usize | (self.order == 0) as usize);
            Position {
                batch,
                line: (line - batch * self.lines() as usize) as u32,
                along: (index - line * self.width() as usize) as u32,
            }
        }

        /// The entry that is `step` after `from`, without a division.
        pub const fn advance(self, from: Position, step: Position) -> Position {
            let along = from.along + step.along;
            let ends_line = along >= self.width();
            let line = from.line + step.line + ends_line as u32;
            let ends_batch = line >= self.lines();
            Position {
                batch: from.batch + step.batch + ends_batch as usize,
                line: if ends_batch {
                    line - self.lines()
                } else {
                    line
                },
                along: if ends_line {
                    along - self.width()
                } else {
                    along
                },
            }
        }

        /// The row and the column of an entry in its matrix.
        pub const fn unfold(self, at: Position) -> [usize; 2] {
            let long = self.order - at.line;
            // With an odd order the first column fills a line alone.
            let short_col = long - 1 + self.order % 2;
            let [row, col] = if at.along < long {
                [at.line + at.along, at.line]
            } else {
                [short_col + (at.along - long), short_col]
            };
            let last = self.order - 1;
            if self.upper {
                [(last - row) as usize, (last - col) as usize]
            } else {
                [row as usize, col as usize]
            }
        }
    }
}
