//! Assembling and transposing block-sparse matrices on the host.

use std::ops::Add;

use bytemuck::Pod;

use super::offsets::check_offsets;
use super::{BlockShape, IndexBase, SparseError};
use crate::memory::host_zeros;
use crate::{Error, Result};

/// A type of entries that can be assembled, where repeated ones add up.
pub trait Value: Pod + Add<Output = Self> {}

impl<T: Pod + Add<Output = T>> Value for T {}

/// The items up to the first error, or an error where `collect` would abort.
pub(super) fn gather<T>(mut items: impl Iterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    while let Some(item) = items.next().transpose()? {
        let more = items.size_hint().0.saturating_add(1);
        all.try_reserve(more).map_err(|_| Error::OutOfMemory {
            bytes: (all.len() as u128 + more as u128) * size_of::<T>() as u128,
        })?;
        all.push(item);
    }
    Ok(all)
}

/// A block-sparse matrix in the host's memory, which takes room only for its blocks.
#[derive(Clone, Debug, PartialEq)]
pub struct HostBlocks<T> {
    pub(super) shape: BlockShape,
    /// The block row and column of each block, sorted and distinct.
    pub(super) positions: Vec<[usize; 2]>,
    /// Block after block, each by rows.
    pub(super) values: Vec<T>,
}

impl<T: Value> HostBlocks<T> {
    /// The matrix with these `(row, col, value)`s, counted from 0, in any order. Repeated ones add up.
    ///
    /// # Errors
    /// An entry outside the matrix, or entries or blocks that the host has no memory for.
    pub fn from_triplets(
        shape: BlockShape,
        triplets: impl IntoIterator<Item = (usize, usize, T)>,
    ) -> Result<Self> {
        let BlockShape { rows, cols, .. } = shape;
        let checked = |(position, (row, col, value))| match row < rows && col < cols {
            true => Ok((row, col, value)),
            false => Err(Error::from(SparseError::Entry {
                position,
                row,
                col,
                rows,
                cols,
            })),
        };
        Self::from_entries(shape, triplets.into_iter().enumerate().map(checked))
    }

    /// The matrix of CSR arrays: an offset for each row and one more, and each entry's column and
    /// value. The indices are of any integer types.
    ///
    /// # Errors
    /// A [`SparseError`] that names the first bad position, or as for [`Self::from_triplets`].
    pub fn from_csr<O: Copy + TryInto<i64>, I: Copy + TryInto<i64>>(
        shape: BlockShape,
        base: IndexBase,
        offsets: &[O],
        columns: &[I],
        values: &[T],
    ) -> Result<Self> {
        let check_len = |array, len, needed| SparseError::check_len(array, len, needed, (1, 0));
        let used = check_len("row offsets", offsets.len(), shape.rows as u128 + 1)?;
        let offset = |row: usize| offsets[row].try_into().unwrap_or(i64::MAX);
        let entries = check_offsets(0..used, offset, base)?;
        check_len("columns", columns.len(), entries as u128)?;
        check_len("values", values.len(), entries as u128)?;

        let (base, count) = (base as i64, shape.cols);
        let triplet = |row: usize, position: usize| {
            let value = columns[position].try_into().unwrap_or(i64::MAX);
            match usize::try_from(value.saturating_sub(base)) {
                Ok(col) if col < count => Ok((row, col, values[position])),
                _ => Err(Error::from(SparseError::Column {
                    position,
                    value,
                    count,
                    base,
                })),
            }
        };
        let start = |row: usize| (offset(row) - base) as usize;
        let triplets = (0..shape.rows)
            .flat_map(|row| (start(row)..start(row + 1)).map(move |at| triplet(row, at)));
        Self::from_entries(shape, triplets)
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

    /// Of triplets that lie in the matrix.
    fn from_entries(
        shape: BlockShape,
        triplets: impl Iterator<Item = Result<(usize, usize, T)>>,
    ) -> Result<Self> {
        shape.check()?;
        let block = shape.block;
        let position = |&(row, col, _): &(usize, usize, T)| [row / block, col / block];
        Self::assemble(shape, gather(triplets)?, position, |triplet, sums| {
            let sum = &mut sums[triplet.0 % block * block + triplet.1 % block];
            *sum = *sum + triplet.2;
        })
    }

    /// Has each of `parts` `add` itself to the block at its `position`, in the order given.
    pub(super) fn assemble<P>(
        shape: BlockShape,
        mut parts: Vec<P>,
        position: impl Fn(&P) -> [usize; 2],
        add: impl Fn(&P, &mut [T]),
    ) -> Result<Self> {
        parts.sort_by_key(&position);
        let blocks = || parts.chunk_by(|left, right| position(left) == position(right));
        let positions = gather(blocks().map(|parts| Ok(position(&parts[0]))))?;
        let len = positions.len() as u128 * shape.block_len() as u128;
        let bytes = len * size_of::<T>() as u128;
        let len = usize::try_from(len).map_err(|_| Error::OutOfMemory { bytes })?;
        // Zeros cost nothing until they are touched, which most of a huge block never is.
        let mut values = host_zeros(len)?;
        for (parts, sums) in blocks().zip(values.chunks_mut(shape.block_len())) {
            parts.iter().for_each(|part| add(part, sums));
        }
        Ok(Self {
            shape,
            positions,
            values,
        })
    }

    /// The size of the matrix and of its blocks.
    pub fn shape(&self) -> BlockShape {
        self.shape
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.positions.len()
    }

    /// The `(row, col, value)` of every entry of every block that lies in the matrix, zeros included.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, T)> {
        let order = self.shape.block;
        self.stored().flat_map(move |(position, block)| {
            let [top, left] = position.map(|index| index * order);
            let entries = self.shape.entries_of(position);
            entries.map(move |[r, c]| (top + r, left + c, block[r * order + c]))
        })
    }

    /// Aᵀ.
    pub fn transpose(&self) -> Result<Self> {
        let BlockShape { rows, cols, block } = self.shape;
        Self::assemble(
            BlockShape::new(cols, rows, block),
            gather(self.stored().map(Ok))?,
            |&([row, col], _)| [col, row],
            |&(position, from), to| {
                for [r, c] in self.shape.entries_of(position) {
                    to[c * block + r] = from[r * block + c];
                }
            },
        )
    }

    /// The position and the values of each block.
    pub(super) fn stored(&self) -> impl Iterator<Item = ([usize; 2], &[T])> {
        let blocks = self.values.chunks(self.shape.block_len());
        self.positions.iter().copied().zip(blocks)
    }

    /// The positions in each block row that has any.
    pub(super) fn rows(&self) -> impl Iterator<Item = &[[usize; 2]]> {
        self.positions.chunk_by(|left, right| left[0] == right[0])
    }
}
