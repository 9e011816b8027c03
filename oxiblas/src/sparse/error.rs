//! What can be wrong with a sparse matrix.

/// Why a sparse matrix was refused. Positions count from 0, through the whole array.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum SparseError {
    /// Blocks have at least one row, and fewer than 2²⁴.
    #[error("the block dimension is {block}, but must be from 1 to 2^24 - 1")]
    Block { block: usize },
    /// A row of Blocked-ELL has fewer than 2³¹ entries, padding included.
    #[error("a row has {width} slots of {block} entries, but must have fewer than 2^31 entries")]
    Width { width: usize, block: usize },
    /// An array is too short for the structure.
    #[error("the {array} have {len} elements, but the structure needs {needed}")]
    TooShort {
        array: &'static str,
        len: usize,
        needed: u128,
    },
    /// The first row offset is not the index base.
    #[error("the row offset at position {position} is {value}, but must be the index base {base}")]
    FirstOffset {
        position: usize,
        value: i64,
        base: i64,
    },
    /// Row offsets decrease.
    #[error("the row offset at position {position} is {value}, below the {previous} before it")]
    DecreasingOffset {
        position: usize,
        value: i64,
        previous: i64,
    },
    /// A column index is out of range.
    #[error(
        "the column at position {position} is {value}, but there are {count}, counted from {base}"
    )]
    Column {
        position: usize,
        value: i64,
        count: usize,
        base: i64,
    },
    /// An entry lies outside the matrix.
    #[error("the entry at position {position} is at ({row}, {col}), outside {rows} × {cols}")]
    Entry {
        position: usize,
        row: usize,
        col: usize,
        rows: usize,
        cols: usize,
    },
}

impl SparseError {
    /// The elements that `batches` runs of `each`, `stride` apart, span, if those fit in `len`.
    pub(super) fn check_len(
        array: &'static str,
        len: usize,
        each: u128,
        (batches, stride): (usize, usize),
    ) -> Result<usize, Self> {
        let needed = match batches {
            0 => 0,
            _ => each.saturating_add((batches - 1) as u128 * stride as u128),
        };
        match needed <= len as u128 {
            true => Ok(needed as usize),
            false => Err(Self::TooShort { array, len, needed }),
        }
    }
}
