//! The dimensions and formats of block-sparse matrices.

use super::SparseError;
use super::pattern::{Addressing, Steps};
use crate::Layout;

/// What the first row or column is called in index arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexBase {
    /// As in C and Rust.
    Zero = 0,
    /// As in Fortran.
    One = 1,
}

/// The size of a matrix and of its square blocks.
///
/// The size need not be a multiple of the block dimension. What the last blocks hold beyond it is
/// never used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockShape {
    /// The rows of entries.
    pub rows: usize,
    /// The columns of entries.
    pub cols: usize,
    /// The rows, and the columns, of a block.
    pub block: usize,
}

impl BlockShape {
    /// `rows` × `cols` entries, in blocks of `block` × `block`.
    pub fn new(rows: usize, cols: usize, block: usize) -> Self {
        Self { rows, cols, block }
    }

    pub(super) fn check(self) -> Result<(), SparseError> {
        match self.block {
            1..0x100_0000 => Ok(()),
            block => Err(SparseError::Block { block }),
        }
    }

    pub(super) fn block_rows(self) -> usize {
        self.rows.div_ceil(self.block)
    }

    pub(super) fn block_cols(self) -> usize {
        self.cols.div_ceil(self.block)
    }

    pub(super) fn block_len(self) -> usize {
        self.block * self.block
    }

    /// The row and column in the block of each of its entries that lie in the matrix.
    pub(super) fn entries_of(self, [row, col]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
        let height = self.block.min(self.rows - row * self.block);
        let width = self.block.min(self.cols - col * self.block);
        (0..height).flat_map(move |r| (0..width).map(move |c| [r, c]))
    }
}

/// How blocks are found and stored.
///
/// Below, b is the block dimension, W the slots of a row, Mb the block rows, i a block row, s a
/// slot, and (r, c) a position in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Row offsets, and contiguous blocks in this layout.
    Bsr(Layout),
    /// Blocked-ELL as cuSPARSE has it: the index at `i*W + s`, the value at `(i*b + r)*W*b + s*b + c`.
    Ell,
    /// Blocked-ELL with the index at `s*Mb + i`, and a contiguous block in this layout at that position.
    SlotMajorEll(Layout),
}

impl Format {
    /// Steps that saturate belong to a structure with no slots, or to one that no values can fit.
    pub(super) fn addressing(self, shape: BlockShape, width: usize) -> Addressing {
        let BlockShape { block, .. } = shape;
        let contiguous = |row: usize, slot: usize, layout| {
            let (down, right) = match layout {
                Layout::RowMajor => (block, 1),
                Layout::ColMajor => (1, block),
            };
            let value = Steps {
                row: row * shape.block_len(),
                slot: slot.saturating_mul(shape.block_len()),
            };
            Addressing {
                index: Steps { row, slot },
                value,
                down,
                right,
            }
        };
        match self {
            Self::Bsr(layout) => contiguous(0, 1, layout),
            Self::SlotMajorEll(layout) => contiguous(1, shape.block_rows(), layout),
            Self::Ell => Addressing {
                // Kernels know Blocked-ELL by a step that is not 0.
                index: Steps {
                    row: width.max(1),
                    slot: 1,
                },
                value: Steps {
                    row: width.saturating_mul(shape.block_len()),
                    slot: block,
                },
                down: width.saturating_mul(block),
                right: 1,
            },
        }
    }
}
