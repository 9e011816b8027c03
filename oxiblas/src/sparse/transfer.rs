//! Copying block-sparse matrices between the host and a device, in any format.

use std::borrow::Cow;

use super::host::gather;
use super::indices::HostIndices;
use super::{Format, HostBlocks, SparseMatrix, Structure, Value};
use crate::memory::host_zeros;
use crate::{AsStream, Buffer, Error, Layout, Result};

impl<T: Value> HostBlocks<T> {
    /// A copy on a device. Blocked-ELL gets as many slots in each row as the longest has blocks.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], before anything is allocated, if it would be larger than the card's memory.
    pub fn upload(&self, stream: &impl AsStream, format: Format) -> Result<SparseMatrix<T>> {
        let (shape, is_bsr) = (self.shape, matches!(format, Format::Bsr(_)));
        let width = self.rows().map(<[_]>::len).max().unwrap_or(0);
        let (slots, offsets) = match is_bsr {
            true => (self.blocks() as u128, shape.block_rows() as u128 + 1),
            false => (shape.block_rows() as u128 * width as u128, 0),
        };
        let slot_bytes = shape.block_len() * size_of::<T>() + size_of::<i32>();
        let bytes = (slots.saturating_mul(slot_bytes as u128))
            .saturating_add(offsets * size_of::<i32>() as u128);
        if bytes > stream.as_stream().card().memory_bytes as u128 {
            return Err(Error::OutOfMemory { bytes });
        }

        let (slots, addressing) = (slots as usize, format.addressing(shape, width));
        // Each block with its slot, which BSR counts through the whole matrix.
        let placed = || {
            let in_row = self.rows().flat_map(|row| 0..row.len());
            let slots = (0..).zip(in_row);
            let slots = slots.map(|(in_all, in_row)| if is_bsr { in_all } else { in_row });
            slots.zip(self.stored())
        };
        let last_column = self.positions.iter().map(|&[_, col]| col).max();
        let mut columns = HostIndices::filled(-1, slots, last_column.unwrap_or(0))?;
        for (slot, ([row, col], _)) in placed() {
            let at = addressing.index.at(row, slot);
            columns.set(at..at + 1, col);
        }
        let columns = columns.upload(stream)?;
        let structure = match format {
            Format::Bsr(layout) => {
                Structure::bsr(shape, layout, self.offsets()?.upload(stream)?, columns)
            }
            Format::Ell => Structure::ell(shape, width, columns),
            Format::SlotMajorEll(layout) => {
                Structure::slot_major_ell(shape, layout, width, columns)
            }
        }
        .validate()?;

        let mut values = Cow::Borrowed(&self.values[..]);
        if format != Format::Bsr(Layout::RowMajor) {
            let mut arranged = host_zeros(slots * shape.block_len())?;
            for (slot, ([row, col], block)) in placed() {
                for [r, c] in shape.entries_of([row, col]) {
                    arranged[addressing.entry(row, slot, r, c)] = block[r * shape.block + c];
                }
            }
            values = Cow::Owned(arranged);
        }
        SparseMatrix::new(structure, Buffer::from_slice(stream, &values)?)
    }

    /// The row offsets of BSR.
    fn offsets(&self) -> Result<HostIndices> {
        let (blocks, len) = (self.blocks(), self.shape.block_rows() + 1);
        let (mut offsets, mut done) = (HostIndices::filled(0, len, blocks)?, 0);
        for (slot, &[row, _]) in self.positions.iter().enumerate() {
            offsets.set(done..row + 1, slot);
            done = row + 1;
        }
        offsets.set(done..len, blocks);
        Ok(offsets)
    }
}

impl<T: Value> SparseMatrix<T> {
    /// Downloads the matrix. [`HostBlocks::upload`] then gives it in any format.
    pub fn to_host(&self) -> Result<HostBlocks<T>> {
        let (description, slots) = (&self.structure().description, self.structure().slots());
        let (shape, width) = (description.shape, description.width);
        let addressing = description.format.addressing(shape, width);
        let columns = description.columns.download(0..slots)?;
        let values = self.values().slice(..slots * shape.block_len())?.to_vec()?;

        let block_in = |(row, slot)| {
            let column = columns.get(addressing.index.at(row, slot));
            let col = usize::try_from(column.saturating_sub(description.base as i64)).ok()?;
            Some(Ok(([row, col], slot)))
        };
        let blocks = match description.row_offsets()? {
            Some(offsets) => {
                let rows = offsets.rows(0).enumerate();
                let slots = rows.flat_map(|(row, slots)| slots.map(move |slot| (row, slot)));
                gather(slots.filter_map(block_in))
            }
            None => gather(
                (0..slots)
                    .map(|at| (at / width, at % width))
                    .filter_map(block_in),
            ),
        }?;
        let add = |&(position @ [row, _], slot): &([usize; 2], usize), sums: &mut [T]| {
            for [r, c] in shape.entries_of(position) {
                let sum = &mut sums[r * shape.block + c];
                *sum = *sum + values[addressing.entry(row, slot, r, c)];
            }
        };
        HostBlocks::assemble(shape, blocks, |block| block.0, add)
    }

    /// A copy of Aᵀ in the same format, made on the host. Its [conjugate](super::SparseRef::conjugate) is Aᴴ.
    pub fn transposed(&self) -> Result<Self> {
        let transpose = self.to_host()?.transpose()?;
        transpose.upload(self.structure().device(), self.structure().format())
    }
}
