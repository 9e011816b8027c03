//! Where the blocks of a matrix are, validated once.

use super::offsets::RowOffsets;
use super::pattern::Pattern;
use super::pieces::Pieces;
use super::{BlockShape, Format, IndexBase, Indices, SparseError};
use crate::{Device, Error, Layout, Result};

/// The index arrays of a matrix, or of a batch of them, before they are validated.
#[derive(Debug)]
#[must_use = "nothing is checked before `validate`"]
pub struct Description {
    pub(super) shape: BlockShape,
    pub(super) format: Format,
    /// `None` for Blocked-ELL.
    pub(super) offsets: Option<Indices>,
    pub(super) columns: Indices,
    pub(super) width: usize,
    pub(super) base: IndexBase,
    pub(super) batches: usize,
}

impl Description {
    /// Counts offsets and columns from `base`, in place of 0.
    pub fn base(self, base: IndexBase) -> Self {
        Self { base, ..self }
    }

    /// Describes this many structures. See [`Indices::with_batch_stride`].
    pub fn batched(self, batches: usize) -> Self {
        Self { batches, ..self }
    }

    /// Checks every index, so that no product can read out of bounds. This blocks.
    ///
    /// The columns are checked on the device. Row offsets are downloaded, to find long rows too.
    ///
    /// # Errors
    /// A [`SparseError`] that names the first bad position.
    pub fn validate(mut self) -> Result<Structure> {
        self.shape.check()?;
        if self.batches == 1 {
            self.columns.batch_stride = 0;
            self.offsets = self.offsets.map(|offsets| offsets.with_batch_stride(0));
        }
        let offsets = self.row_offsets()?;
        let slots = match &offsets {
            Some(offsets) => offsets.slots as u128,
            None => self.shape.block_rows() as u128 * self.width as u128,
        };
        let batching = (self.batches, self.columns.batch_stride);
        SparseError::check_len("columns", self.columns.len(), slots, batching)?;
        let (width, block) = (self.width, self.shape.block);
        if slots > 0 && width.saturating_mul(block) > i32::MAX as usize {
            return Err(SparseError::Width { width, block }.into());
        }
        let slots = if self.batches == 0 { 0 } else { slots as usize };
        let structure = Structure {
            pieces: match &offsets {
                Some(offsets) => Pieces::of(self.columns.device(), offsets)?,
                None => Pieces::none(self.columns.device())?,
            },
            description: self,
            slots,
        };
        structure.check_columns()?;
        Ok(structure)
    }

    /// The checked row offsets, unless this is Blocked-ELL.
    pub(super) fn row_offsets(&self) -> Result<Option<RowOffsets>> {
        let Some(offsets) = &self.offsets else {
            return Ok(None);
        };
        self.check_device(offsets.device(), "offsets")?;
        RowOffsets::download(offsets, self.shape.block_rows(), self.batches, self.base).map(Some)
    }

    /// Checks that another array of the matrix is on the device of the columns.
    pub(super) fn check_device(&self, device: &Device, argument: &'static str) -> Result<()> {
        let operation = "a sparse matrix";
        match device == self.columns.device() {
            true => Ok(()),
            false => Err(Error::WrongDevice {
                operation,
                argument,
            }),
        }
    }
}

/// The validated positions of the blocks of a matrix, or of a batch of matrices.
///
/// Block columns may be unsorted, and repeated ones add up. Any values of the right length make it
/// a matrix: see [`SparseRef::new`](super::SparseRef::new).
#[derive(Debug)]
pub struct Structure {
    pub(super) description: Description,
    /// The most of any one of the batch.
    slots: usize,
    pieces: Pieces,
}

impl Structure {
    /// Describes BSR: an offset for each block row and one more, and the column of each block.
    pub fn bsr(
        shape: BlockShape,
        blocks: Layout,
        offsets: Indices,
        columns: Indices,
    ) -> Description {
        Description {
            format: Format::Bsr(blocks),
            offsets: Some(offsets),
            ..Self::ell(shape, 0, columns)
        }
    }

    /// Describes [`Format::Ell`] with `width` slots in each block row.
    ///
    /// A column below the index base is padding, whose values are never used.
    pub fn ell(shape: BlockShape, width: usize, columns: Indices) -> Description {
        Description {
            shape,
            format: Format::Ell,
            offsets: None,
            columns,
            width,
            base: IndexBase::Zero,
            batches: 1,
        }
    }

    /// The same for [`Format::SlotMajorEll`].
    pub fn slot_major_ell(
        shape: BlockShape,
        blocks: Layout,
        width: usize,
        columns: Indices,
    ) -> Description {
        Description {
            format: Format::SlotMajorEll(blocks),
            ..Self::ell(shape, width, columns)
        }
    }

    /// The size of each matrix and of its blocks.
    pub fn shape(&self) -> BlockShape {
        self.description.shape
    }

    /// How blocks are found and stored.
    pub fn format(&self) -> Format {
        self.description.format
    }

    /// The number of structures.
    pub fn batches(&self) -> usize {
        self.description.batches
    }

    /// The blocks that a matrix has values for, padding included. In a batch, the most of any.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The device that holds the indices.
    pub fn device(&self) -> &Device {
        self.description.columns.device()
    }

    /// Whether any row is so long that it is summed in pieces.
    pub(super) fn has_pieces(&self) -> bool {
        self.pieces.places > 0
    }

    pub(super) fn pattern(&self) -> Pattern<'_> {
        let Description {
            shape,
            format,
            offsets,
            columns,
            width,
            base,
            ..
        } = &self.description;
        Pattern {
            offsets: offsets.as_ref().unwrap_or(columns).argument(*base),
            columns: columns.argument(*base),
            width: *width,
            block: shape.block,
            block_rows: shape.block_rows(),
            addressing: format.addressing(*shape, *width),
            pieces: self.pieces.starts.as_slice(),
            piece_places: self.pieces.places,
            piece_stride: self.pieces.stride,
            piece_shift: self.pieces.shift,
        }
    }
}
