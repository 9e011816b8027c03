//! The row offsets of BSR and CSR, checked on the host.

use std::ops::Range;

use super::indices::HostIndices;
use super::{IndexBase, Indices, SparseError};
use crate::Result;

/// Checks that the offsets at `positions` start at the base and never fall, and gives the last,
/// counted from 0.
pub(super) fn check_offsets(
    mut positions: Range<usize>,
    offset: impl Fn(usize) -> i64,
    base: IndexBase,
) -> Result<usize, SparseError> {
    let (base, position) = (base as i64, positions.start);
    let value = offset(position);
    if value != base {
        return Err(SparseError::FirstOffset {
            position,
            value,
            base,
        });
    }
    let last = positions.try_fold(base, |previous, position| match offset(position) {
        value if value < previous => Err(SparseError::DecreasingOffset {
            position,
            value,
            previous,
        }),
        value => Ok(value),
    })?;
    Ok((last - base) as usize)
}

/// The valid row offsets of a batch of structures.
pub(super) struct RowOffsets {
    stored: HostIndices,
    base: IndexBase,
    block_rows: usize,
    batch_stride: usize,
    /// The structures that have offsets of their own.
    pub structures: usize,
    /// The most slots of any.
    pub slots: usize,
}

impl RowOffsets {
    /// Downloads and checks those of `batches` structures.
    pub fn download(
        offsets: &Indices,
        block_rows: usize,
        batches: usize,
        base: IndexBase,
    ) -> Result<Self> {
        let (each, batch_stride) = (block_rows as u128 + 1, offsets.batch_stride);
        let used =
            SparseError::check_len("row offsets", offsets.len(), each, (batches, batch_stride))?;
        let stored = offsets.download(0..used)?;
        let structures = match batch_stride {
            0 => batches.min(1),
            _ => batches,
        };
        let mut slots = 0;
        for first in (0..structures).map(|structure| structure * batch_stride) {
            let positions = first..first + block_rows + 1;
            slots = slots.max(check_offsets(positions, |at| stored.get(at), base)?);
        }
        Ok(Self {
            stored,
            base,
            block_rows,
            batch_stride,
            structures,
            slots,
        })
    }

    /// The slots of each block row of one structure, counted from 0.
    pub fn rows(&self, structure: usize) -> impl Iterator<Item = Range<usize>> {
        let first = structure * self.batch_stride;
        let start = move |row| self.stored.get(first + row) as usize - self.base as usize;
        (0..self.block_rows).map(move |row| start(row)..start(row + 1))
    }
}
