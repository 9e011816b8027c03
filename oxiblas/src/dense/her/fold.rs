use crate::dsl::divisor;

/// A triangle folded into a rectangle, so that every thread has an entry.
#[crate::gpu_module(uses(divisor))]
pub mod fold {
    use crate::dsl::divisor::Divisor;

    /// An entry of a batch of folded triangles, or the distance between two.
    #[derive(Clone, Copy, Debug)]
    pub struct Position {
        /// Its matrix.
        pub batch: usize,
        line: u32,
        along: u32,
    }

    impl Position {
        /// Whether it is the first entry of its matrix.
        pub fn is_first(self) -> bool {
            self.line | self.along == 0
        }
    }

    /// The triangle of a square matrix, as lines that each join a long column and a short one.
    #[derive(Clone, Copy, Debug)]
    pub struct Fold {
        /// No memory holds a square whose side needs 32 bits.
        order: u32,
        upper: bool,
        width: Divisor,
        lines: Divisor,
        /// From one entry of a thread to its next.
        step: Position,
    }

    impl Fold {
        /// The upper or the lower triangle of a matrix of `order` rows, which is not 0, for
        /// threads whose entries are `step` apart.
        pub const fn new(order: usize, upper: bool, step: usize) -> Self {
            let (width, lines) = (order | 1, order.div_ceil(2));
            Self {
                order: order as u32,
                upper,
                width: Divisor::new(width),
                lines: Divisor::new(lines),
                step: Position {
                    batch: step / width / lines,
                    line: (step / width % lines) as u32,
                    along: (step % width) as u32,
                },
            }
        }

        /// The entries of the triangle.
        pub const fn entries(self) -> usize {
            self.width.get() * self.lines.get()
        }

        /// Where entry number `index` is, counted through all batches.
        pub fn position(self, index: usize) -> Position {
            let (line, along) = self.width.divide(index);
            let (batch, line) = self.lines.divide(line);
            Position {
                batch,
                line: line as u32,
                along: along as u32,
            }
        }

        /// The entry that is a step after `from`, without a division.
        pub fn next(self, from: Position) -> Position {
            let (width, lines) = (self.width.get() as u32, self.lines.get() as u32);
            let along = from.along + self.step.along;
            let line = from.line + self.step.line + (along >= width) as u32;
            Position {
                batch: from.batch + self.step.batch + (line >= lines) as usize,
                line: if line >= lines { line - lines } else { line },
                along: if along >= width { along - width } else { along },
            }
        }

        /// The row and the column of an entry in its matrix.
        pub fn unfold(self, at: Position) -> [usize; 2] {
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
