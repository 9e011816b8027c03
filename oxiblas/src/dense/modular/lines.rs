use super::records;

/// Reading the rows of A and the columns of B alike, as lines.
#[crate::gpu_module(uses(records))]
pub mod lines {
    /// The terms that a thread takes at once: one store to each plane.
    pub const RUN: usize = 8;

    /// Some neighbouring lines of a panel, within one operand and the batch of the running block.
    #[device_only]
    pub struct Band<T> {
        matrix: MatrixRef<Complex<T>>,
        batch: usize,
        /// The first of them, as a row of `matrix`.
        first: usize,
        /// Whether they are columns of B.
        pub are_columns: bool,
        /// Its number among all lines.
        pub number: usize,
        /// Where it starts in a plane of operands, in bytes.
        pub place: usize,
    }

    impl<T: Real> Band<T> {
        /// From line `top` of the panel on. The rows of `a` and of `b` are the lines of `frame`.
        pub fn at(
            a: MatrixRef<Complex<T>>,
            b: MatrixRef<Complex<T>>,
            frame: Frame,
            panel: Panel,
            top: usize,
        ) -> Self {
            let batch = panel.batch + block::z();
            let (matrix, first, origin) = match top < panel.rows {
                true => (a, panel.row + top, frame.row(batch, 0)),
                false => (b, panel.col + top - panel.rows, frame.col(batch, 0)),
            };
            let place = (block::z() * (panel.rows + panel.cols) + top) * panel.terms;
            Self {
                matrix,
                batch,
                first,
                are_columns: top >= panel.rows,
                number: origin + first,
                place,
            }
        }

        /// Whether a line's terms are neighbours in memory. If not, the lines are.
        pub fn is_along_terms(self) -> bool {
            self.matrix.col_stride() == 1
        }

        pub fn is_conjugated(self) -> bool {
            self.matrix.is_conjugated()
        }

        /// One of the lines. It is all zeros if it is padding, or is not `wanted`.
        ///
        /// # Safety
        /// The operands have the batch.
        pub unsafe fn reader(self, line: usize, wanted: bool) -> Reader<T> {
            let Self {
                matrix,
                batch,
                first,
                ..
            } = self;
            Reader {
                start: matrix
                    .batch_ptr(batch)
                    .offset((first + line) as isize * matrix.row_stride()),
                stride: matrix.col_stride(),
                terms: if wanted && first + line < matrix.rows() {
                    matrix.cols()
                } else {
                    0
                },
            }
        }
    }

    /// A line as it is stored, followed by zeros.
    #[device_only]
    pub struct Reader<T> {
        start: *const Complex<T>,
        stride: isize,
        terms: usize,
    }

    impl<T: Real> Reader<T> {
        pub fn get(self, term: usize) -> Complex<T> {
            // SAFETY: the line has this term.
            if term < self.terms {
                unsafe { *self.start.offset(term as isize * self.stride) }
            } else {
                Complex::ZERO
            }
        }

        /// The line without its first `count` terms.
        pub fn after(self, count: usize) -> Self {
            Self {
                // SAFETY: nothing is read from there unless the line has more terms.
                start: unsafe { self.start.offset(count as isize * self.stride) },
                terms: self.terms.saturating_sub(count),
                ..self
            }
        }

        /// Terms that are `step` apart. A sum allows any order, and every line is given the same.
        ///
        /// After their `last_use`, which is a constant, they are the first to leave the L2 cache.
        pub fn run(self, step: usize, last_use: bool) -> [Complex<T>; RUN] {
            let left = self.terms.min(RUN * step) as u32;
            let mut entries = [Complex::<T>::ZERO; RUN];
            // SAFETY: only the terms that the line has are read.
            unsafe {
                let mut from = self.start;
                for index in 0..RUN {
                    if ((index * step) as u32) < left {
                        entries[index] = match last_use {
                            true => ptx!(
                                "ld.global.cs.v2.{part:type} {out}, {from:global};",
                                part = T::ONE
                            ),
                            false => *from,
                        };
                    }
                    from = from.offset(step as isize * self.stride);
                }
            }
            entries
        }
    }
}
