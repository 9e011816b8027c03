//! Block-sparse matrices on the host: what is assembled, transposed and converted.

use std::ops::Add;

use bytemuck::Pod;

use super::structure::checked_offsets;
use super::{BlockShape, Format, IndexBase, Indices, SparseError, SparseMatrix, Structure};
use crate::{AsStream, Buffer, Error, Result};

/// A type of entries that can be assembled, where repeated ones add up.
pub trait Value: Pod + Add<Output = Self> {}

impl<T: Pod + Add<Output = T>> Value for T {}

/// `len` copies of `value`, or an error where `vec!` would abort.
fn filled<T: Clone>(value: T, len: u128) -> Result<Vec<T>> {
    let mut all = Vec::new();
    match usize::try_from(len) {
        Ok(len) if all.try_reserve_exact(len).is_ok() => all.resize(len, value),
        _ => {
            let bytes = len.saturating_mul(size_of::<T>() as u128);
            return Err(Error::OutOfMemory { bytes });
        }
    }
    Ok(all)
}

/// Uploads indices in 32 bits if they all fit.
fn upload_indices(stream: &impl AsStream, wide: &[i64]) -> Result<Indices> {
    match wide
        .iter()
        .map(|&index| i32::try_from(index))
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(narrow) => Indices::from_slice(stream, &narrow),
        Err(_) => Indices::from_slice(stream, wide),
    }
}

/// A block-sparse matrix in the host's memory, with sorted and distinct blocks in each row.
#[derive(Clone, Debug, PartialEq)]
pub struct HostBlocks<T> {
    shape: BlockShape,
    offsets: Vec<usize>,
    columns: Vec<usize>,
    /// Block after block, each by rows.
    values: Vec<T>,
}

impl<T: Value> HostBlocks<T> {
    /// The matrix with these `(row, col, value)`s, counted from 0, in any order. Repeated ones add up.
    ///
    /// # Errors
    /// An entry outside the matrix, or blocks that the host has no memory for.
    pub fn from_triplets(
        shape: BlockShape,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        shape.check()?;
        let BlockShape { rows, cols, block } = shape;
        let mut triplets: Vec<_> = triplets.into_iter().collect();
        if let Some(position) = triplets
            .iter()
            .position(|entry| entry.0 >= rows || entry.1 >= cols)
        {
            let (row, col, _) = triplets[position];
            return Err(SparseError::Entry {
                position,
                row,
                col,
                rows,
                cols,
            }
            .into());
        }
        let block_of = |&(row, col, _): &(usize, usize, T)| (row / block, col / block);
        // Stable, so that repeated entries add up in the order given.
        triplets.sort_by_key(block_of);
        let blocks = || triplets.chunk_by(|left, right| block_of(left) == block_of(right));

        let mut offsets = filled(0, shape.block_rows() as u128 + 1)?;
        let mut values = filled(
            T::zeroed(),
            blocks().count() as u128 * shape.block_len() as u128,
        )?;
        let mut columns = Vec::new();
        for (entries, dense) in blocks().zip(values.chunks_mut(shape.block_len())) {
            let (block_row, block_col) = block_of(&entries[0]);
            offsets[block_row + 1] += 1;
            columns.push(block_col);
            for &(row, col, value) in entries {
                let sum = &mut dense[row % block * block + col % block];
                *sum = *sum + value;
            }
        }
        for row in 1..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        Ok(Self {
            shape,
            offsets,
            columns,
            values,
        })
    }

    /// The matrix of CSR arrays: an offset for each row and one more, and each entry's column and value.
    ///
    /// # Errors
    /// A [`SparseError`] that names the first bad position, or as for [`Self::from_triplets`].
    pub fn from_csr<O: Copy + Into<i64>, I: Copy + Into<i64>>(
        shape: BlockShape,
        base: IndexBase,
        offsets: &[O],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let check_len = |array, len, needed| SparseError::check_len(array, len, needed, (1, 0));
        check_len("row offsets", offsets.len(), shape.rows as u128 + 1)?;
        let offsets: Vec<i64> = offsets[..=shape.rows]
            .iter()
            .map(|&offset| offset.into())
            .collect();
        let offsets = checked_offsets(&offsets, 0, base)?;
        check_len("columns", columns.len(), offsets[shape.rows] as u128)?;
        check_len("values", values.len(), offsets[shape.rows] as u128)?;

        let (base, count) = (base as i64, shape.cols);
        let triplet = |row: usize, position: usize| {
            let value = columns[position].into();
            match usize::try_from(value.saturating_sub(base)) {
                Ok(col) if col < count => Ok((row, col, values[position])),
                _ => Err(SparseError::Column {
                    position,
                    value,
                    count,
                    base,
                }),
            }
        };
        let triplets = (0..shape.rows)
            .flat_map(|row| (offsets[row]..offsets[row + 1]).map(move |at| triplet(row, at)));
        Self::from_triplets(shape, triplets.collect::<Result<Vec<_>, _>>()?)
    }

    /// The entries of a `sprs` matrix, by rows or by columns, in blocks of dimension `block`.
    #[cfg(feature = "sprs")]
    pub fn from_sprs<I: sprs::SpIndex, O: sprs::SpIndex>(
        matrix: sprs::CsMatViewI<'_, T, I, O>,
        block: usize,
    ) -> Result<Self> {
        let triplets = matrix
            .iter()
            .map(|(&value, (row, col))| (row.index(), col.index(), value));
        Self::from_triplets(
            BlockShape::new(matrix.rows(), matrix.cols(), block),
            triplets,
        )
    }

    /// The size of the matrix and of its blocks.
    pub fn shape(&self) -> BlockShape {
        self.shape
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.columns.len()
    }

    /// The `(row, col, value)` of every entry of every block that lies in the matrix, zeros included.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> {
        self.slots().flat_map(|(row, slot)| {
            let block = self.block(slot);
            let entries = self.shape.entries_of(row, self.columns[slot]);
            entries.map(|([row, col], [r, c])| (row, col, block[r * self.shape.block + c]))
        })
    }

    /// Aᵀ.
    pub fn transpose(&self) -> Result<Self> {
        let BlockShape { rows, cols, block } = self.shape;
        let triplets = self.triplets().map(|(row, col, value)| (col, row, value));
        Self::from_triplets(BlockShape::new(cols, rows, block), triplets)
    }

    /// A copy on a device. Blocked-ELL gets as many slots in each row as the longest has blocks.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`], before anything is allocated, if it would be larger than the card's memory.
    pub fn upload(&self, stream: &impl AsStream, format: Format) -> Result<SparseMatrix<T>> {
        let shape = self.shape;
        let width = self
            .offsets
            .windows(2)
            .map(|row| row[1] - row[0])
            .max()
            .unwrap_or(0);
        let slots = match format {
            Format::Bsr(_) => self.blocks() as u128,
            _ => shape.block_rows() as u128 * width as u128,
        };
        let slot_bytes = shape.block_len() * size_of::<T>() + size_of::<i32>();
        let bytes = slots.saturating_mul(slot_bytes as u128);
        if bytes > stream.as_stream().card().memory_bytes as u128 {
            return Err(Error::OutOfMemory { bytes });
        }

        let addressing = format.addressing(shape, width);
        let mut columns = filled(-1, slots)?;
        let mut values = filled(T::zeroed(), slots * shape.block_len() as u128)?;
        for (row, from) in self.slots() {
            let slot = match format {
                Format::Bsr(_) => from,
                _ => from - self.offsets[row],
            };
            columns[addressing.index.at(row, slot)] = self.columns[from] as i64;
            for (at, &value) in self.block(from).iter().enumerate() {
                values[addressing.entry(row, slot, at / shape.block, at % shape.block)] = value;
            }
        }

        let columns = upload_indices(stream, &columns)?;
        let description = match format {
            Format::Bsr(layout) => {
                let offsets: Vec<_> = self.offsets.iter().map(|&offset| offset as i64).collect();
                Structure::bsr(shape, layout, upload_indices(stream, &offsets)?, columns)
            }
            Format::Ell => Structure::ell(shape, width, columns),
            Format::SlotMajorEll(layout) => {
                Structure::slot_major_ell(shape, layout, width, columns)
            }
        };
        SparseMatrix::new(
            description.validate()?,
            Buffer::from_slice(stream, &values)?,
        )
    }

    /// The block row and the position of each block.
    fn slots(&self) -> impl Iterator<Item = (usize, usize)> {
        let rows = self.offsets.windows(2).enumerate();
        rows.flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |slot| (row, slot)))
    }

    fn block(&self, slot: usize) -> &[T] {
        &self.values[slot * self.shape.block_len()..][..self.shape.block_len()]
    }
}
