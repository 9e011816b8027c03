//! Where the entries of a batch of matrices lie in a run of elements.

use std::ops::Range;

use crate::Layout;

/// The dimensions and strides of a batch of matrices, in elements.
///
/// Any values make a `Shape`; a view checks it against its memory.
///
/// ```
/// # use oxiblas_core::{Layout, Shape};
/// let shape = Shape::new(3, 2, Layout::ColMajor).with_leading_dimension(4).batched(10, 8);
/// assert_eq!(shape.offset_of(1, 1, 2), 21);
/// assert_eq!(shape.span(), Ok(79));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The rows of each matrix.
    pub rows: usize,
    /// The columns of each matrix.
    pub cols: usize,
    /// Whether columns or rows are contiguous.
    pub layout: Layout,
    /// The distance from one contiguous column or row to the next.
    pub leading_dimension: usize,
    /// The number of matrices.
    pub batches: usize,
    /// The distance from one matrix to the next. 0 repeats an input.
    pub batch_stride: usize,
}

/// Why a [`Shape`] or a range does not describe valid memory.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ShapeError {
    /// Columns or rows would run into each other.
    #[error("leading dimension {leading_dimension} is less than the {contiguous} entries it spans")]
    LeadingDimension {
        leading_dimension: usize,
        contiguous: usize,
    },
    /// An offset does not fit in `isize`.
    #[error("the offsets of {0:?} overflow")]
    Overflow(Shape),
    /// The memory ends before the last entry.
    #[error("{shape:?} needs {needed} elements, but its memory holds {len}")]
    TooShort {
        shape: Shape,
        needed: usize,
        len: usize,
    },
    /// Two matrices of an output share an element.
    #[error("the batches of the output {0:?} overlap")]
    Overlap(Shape),
    /// A vector's entries would all be one element.
    #[error("the increment of a vector must not be 0")]
    ZeroIncrement,
    /// A range is reversed or goes past the end.
    #[error("{axis} {range:?} are not within 0..{len}")]
    Range {
        axis: &'static str,
        range: Range<usize>,
        len: usize,
    },
}

impl ShapeError {
    /// Checks that `range` lies within `0..len`. `axis` names what is counted.
    pub fn check_range(axis: &'static str, range: &Range<usize>, len: usize) -> Result<(), Self> {
        if range.start <= range.end && range.end <= len {
            return Ok(());
        }
        let range = range.clone();
        Err(Self::Range { axis, range, len })
    }
}

impl Shape {
    /// One matrix with no padding.
    pub fn new(rows: usize, cols: usize, layout: Layout) -> Self {
        let shape = Self {
            rows,
            cols,
            layout,
            leading_dimension: 1,
            batches: 1,
            batch_stride: 0,
        };
        shape.with_leading_dimension(shape.lines().0.max(1))
    }

    /// The same shape with another leading dimension.
    pub fn with_leading_dimension(self, leading_dimension: usize) -> Self {
        Self {
            leading_dimension,
            ..self
        }
    }

    /// `batches` such matrices, `batch_stride` elements apart.
    pub fn batched(self, batches: usize, batch_stride: usize) -> Self {
        Self {
            batches,
            batch_stride,
            ..self
        }
    }

    /// The same elements with rows and columns exchanged.
    pub fn transpose(self) -> Self {
        let layout = match self.layout {
            Layout::ColMajor => Layout::RowMajor,
            Layout::RowMajor => Layout::ColMajor,
        };
        Self {
            rows: self.cols,
            cols: self.rows,
            layout,
            ..self
        }
    }

    /// The distances from an entry to the next one down and to the next one right.
    pub fn strides(self) -> (usize, usize) {
        match self.layout {
            Layout::ColMajor => (1, self.leading_dimension),
            Layout::RowMajor => (self.leading_dimension, 1),
        }
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.cols == 0 || self.batches == 0
    }

    /// The position of an entry, which must be one of a valid shape.
    pub fn offset_of(self, row: usize, col: usize, batch: usize) -> usize {
        let (row_stride, col_stride) = self.strides();
        row * row_stride + col * col_stride + batch * self.batch_stride
    }

    /// The elements from the first entry to the last, both included.
    pub fn span(self) -> Result<usize, ShapeError> {
        let (contiguous, lines) = self.lines();
        let leading_dimension = self.leading_dimension;
        if leading_dimension < contiguous {
            return Err(ShapeError::LeadingDimension {
                leading_dimension,
                contiguous,
            });
        }
        let checked = || {
            isize::try_from(leading_dimension).ok()?;
            if self.is_empty() {
                return Some(0);
            }
            let last_line = (lines - 1).checked_mul(leading_dimension)?;
            let last_batch = (self.batches - 1).checked_mul(self.batch_stride)?;
            let span = last_batch.checked_add(last_line)?.checked_add(contiguous)?;
            isize::try_from(span).is_ok().then_some(span)
        };
        checked().ok_or(ShapeError::Overflow(self))
    }

    /// Checks that every entry lies within `len` elements.
    pub fn check_input(self, len: usize) -> Result<(), ShapeError> {
        let needed = self.span()?;
        if needed > len {
            return Err(ShapeError::TooShort {
                shape: self,
                needed,
                len,
            });
        }
        Ok(())
    }

    /// Checks that every entry has an element of its own within `len` elements.
    pub fn check_output(self, len: usize) -> Result<(), ShapeError> {
        self.check_input(len)?;
        if self.batches_overlap() {
            return Err(ShapeError::Overlap(self));
        }
        Ok(())
    }

    /// Some rows and columns of each matrix of a valid shape, and the offset of their first entry.
    pub fn submatrix(
        self,
        rows: Range<usize>,
        cols: Range<usize>,
    ) -> Result<(Self, usize), ShapeError> {
        ShapeError::check_range("rows", &rows, self.rows)?;
        ShapeError::check_range("columns", &cols, self.cols)?;
        let part = Self {
            rows: rows.len(),
            cols: cols.len(),
            ..self
        };
        if part.is_empty() {
            return Ok((part, 0));
        }
        Ok((part, self.offset_of(rows.start, cols.start, 0)))
    }

    /// The length of the contiguous columns or rows of one matrix, and their number.
    pub fn lines(self) -> (usize, usize) {
        match self.layout {
            Layout::ColMajor => (self.rows, self.cols),
            Layout::RowMajor => (self.cols, self.rows),
        }
    }

    /// Exact, so that matrices may lie in each other's padding. The span must be valid.
    fn batches_overlap(self) -> bool {
        if self.is_empty() {
            return false;
        }
        let (contiguous, lines) = self.lines();
        let (pitch, stride) = (self.leading_dimension, self.batch_stride);
        if stride >= contiguous && (self.batches - 1) * stride + contiguous <= pitch {
            return false;
        }
        // Only the distance between two matrices matters, so the first stands for all.
        let matrix_span = (lines - 1) * pitch + contiguous;
        (1..self.batches)
            .map(|batch| batch * stride)
            .take_while(|&distance| distance < matrix_span)
            .any(|distance| distance % pitch < contiguous || pitch - distance % pitch < contiguous)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn span_and_overlap_agree_with_listing_every_entry() {
        for code in 0..4 * 4 * 7 * 5 * 24 {
            let (rows, cols, pad) = (code % 4, code / 4 % 4, code / 16 % 7);
            let (batches, stride) = (code / 112 % 5, code / 560);
            let shape = Shape::new(rows, cols, Layout::ColMajor)
                .with_leading_dimension(rows + pad)
                .batched(batches, stride);
            let entries = rows * cols * batches;
            let offsets: HashSet<_> = (0..entries)
                .map(|i| shape.offset_of(i % rows, i / rows % cols, i / rows / cols))
                .collect();
            let span = offsets.iter().max().map_or(0, |last| last + 1);
            for shape in [shape, shape.transpose()] {
                assert_eq!(shape.span(), Ok(span), "{shape:?}");
                let distinct = offsets.len() == entries;
                assert_eq!(shape.check_output(span).is_ok(), distinct, "{shape:?}");
            }
        }
    }

    #[test]
    fn overflow_is_an_error() {
        let square = Shape::new(2, 2, Layout::RowMajor);
        for shape in [
            Shape::new(usize::MAX, usize::MAX, Layout::ColMajor),
            square.with_leading_dimension(usize::MAX),
            square.with_leading_dimension(isize::MAX as usize),
            square.batched(3, usize::MAX / 2 + 1),
        ] {
            assert_eq!(shape.span(), Err(ShapeError::Overflow(shape)));
        }
    }
}
