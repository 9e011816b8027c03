/// Bringing an operand into shared memory, one stage at a time.
///
/// A *line* is a row of A or a column of B. Entries are copied one by one, so any leading
/// dimension and any offset run at the same speed.
#[crate::gpu_module(device_only)]
pub mod panel {
    /// `DEPTH` entries of each of `LINES` lines, with the lines side by side.
    ///
    /// The padding spreads both a warp's copies along a line and its fragments over the banks.
    pub type Stage<P, const LINES: usize, const DEPTH: usize> = [[P; LINES + 2]; DEPTH];

    /// One thread's share of the copies of `LINES` lines.
    pub struct Panel<P, const LINES: usize, const DEPTH: usize> {
        /// The thread's first entry, and where in a stage it goes.
        first: *const P,
        line: usize,
        k: usize,
        /// From one of its copies to the next; one of the two is 0.
        line_step: usize,
        k_step: usize,
        line_stride: isize,
        k_stride: isize,
        /// How many of the lines exist.
        lines: usize,
    }

    impl<P, const LINES: usize, const DEPTH: usize> Panel<P, LINES, DEPTH> {
        /// The rows of `matrix` from `first_line` on. Neighbouring threads copy neighbouring
        /// entries, which lie `along_k` or else across the lines.
        ///
        /// # Safety
        /// `batch` and `first_line` are within `matrix`.
        #[unchecked]
        pub unsafe fn new(
            matrix: MatrixRef<P>,
            batch: usize,
            first_line: usize,
            along_k: bool,
        ) -> Self {
            let (thread, threads) = (thread::index(), block::threads());
            let (line, k, line_step, k_step) = match along_k {
                true => (thread / DEPTH, thread % DEPTH, threads / DEPTH, 0),
                false => (thread % LINES, thread / LINES, 0, threads / LINES),
            };
            let (line_stride, k_stride) = (matrix.row_stride(), matrix.col_stride());
            let offset = (first_line + line) as isize * line_stride + k as isize * k_stride;
            let lines = (matrix.rows() - first_line).min(LINES);
            let first = matrix.batch_ptr(batch).offset(offset);
            Self {
                first,
                line,
                k,
                line_step,
                k_step,
                line_stride,
                k_stride,
                lines,
            }
        }

        /// Starts copying the entries from `start` on. What lies outside the matrix becomes zero.
        ///
        /// # Safety
        /// `start < length`, and the lines have `length` entries.
        #[unchecked]
        pub unsafe fn fetch(self, stage: &mut Stage<P, LINES, DEPTH>, start: usize, length: usize) {
            let depth = (length - start).min(DEPTH);
            let (lines_left, k_left) = (
                self.lines as i32 - self.line as i32,
                depth as i32 - self.k as i32,
            );
            let (moving, fixed) = if self.k_step == 0 {
                (lines_left, k_left)
            } else {
                (k_left, lines_left)
            };
            let room = if fixed > 0 { moving } else { 0 };

            let jump =
                self.line_step as isize * self.line_stride + self.k_step as isize * self.k_stride;
            let mut from = self.first.offset(start as isize * self.k_stride);
            for turn in 0..LINES * DEPTH / block::threads() {
                let to = &mut stage[self.k + turn * self.k_step][self.line + turn * self.line_step];
                copy::start(
                    to,
                    from,
                    ((turn * (self.line_step + self.k_step)) as i32) < room,
                );
                from = from.offset(jump);
            }
        }
    }
}
