//! What a scan reports.

use std::fmt;

use super::Class;
use super::tally::KINDS;
use crate::{Buffer, Layout, Result, Shape, ShapeError, Stream};

/// A kind of special value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Not a number.
    Nan,
    /// Plus or minus infinity.
    Infinite,
    /// Not zero, but below the least normal number of its type, and so short of digits.
    Subnormal,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; KINDS] = [Self::Nan, Self::Infinite, Self::Subnormal];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nan => "NaN",
            Self::Infinite => "infinite",
            Self::Subnormal => "subnormal",
        })
    }
}

/// Where an entry is in its view. A vector is one column.
///
/// Positions are ordered by batch, then column, then row, whatever the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// Its batch.
    pub batch: usize,
    /// Its column.
    pub col: usize,
    /// Its row.
    pub row: usize,
}

impl Position {
    /// The one that `rank` others precede in matrices with these rows and columns.
    fn ranked(rank: usize, [rows, cols]: [usize; 2]) -> Self {
        Self {
            batch: rank / rows / cols,
            col: rank / rows % cols,
            row: rank % rows,
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batch, col, row } = self;
        write!(f, "row {row}, column {col}, batch {batch}")
    }
}

/// The entries of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Found {
    /// How many there are.
    pub count: u64,
    /// The least [`Position`] among them.
    pub first: Option<Position>,
}

/// The special values of a view. A complex entry counts once for each kind that either part has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The entries that are NaN.
    pub nan: Found,
    /// Those that are infinite.
    pub infinite: Found,
    /// Those that are subnormal.
    pub subnormal: Found,
}

impl Findings {
    /// The entries of one kind.
    pub fn of(&self, kind: Kind) -> Found {
        match kind {
            Kind::Nan => self.nan,
            Kind::Infinite => self.infinite,
            Kind::Subnormal => self.subnormal,
        }
    }

    /// Whether no entry is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.nan.count == 0 && self.infinite.count == 0
    }

    /// Of factors, with one for each of `cols` columns of each batch.
    pub(super) fn among(factors: &[Class], cols: usize) -> Self {
        Self::from_fn(|kind| {
            let has_it = |factor: &Class| factor.kinds >> kind & 1 != 0;
            let first = factors.iter().position(has_it);
            Found {
                count: factors.iter().filter(|factor| has_it(factor)).count() as u64,
                first: first.map(|rank| Position::ranked(rank, [1, cols])),
            }
        })
    }

    fn from_fn(found: impl FnMut(usize) -> Found) -> Self {
        let [nan, infinite, subnormal] = std::array::from_fn(found);
        Self {
            nan,
            infinite,
            subnormal,
        }
    }
}

/// Has `launch` publish its tallies of matrices of `[rows, cols, batches]`, and waits for them.
pub(crate) fn collect(
    stream: &Stream,
    [rows, cols, batches]: [usize; 3],
    launch: impl FnOnce(&mut Buffer<u64>) -> Result<()>,
) -> Result<Findings> {
    stream.live("a scan")?;
    if [rows, cols, batches].contains(&0) {
        return Ok(Findings::default());
    }
    // Only repeated or sparse matrices can have more entries than a rank can count.
    if rows
        .checked_mul(cols)
        .and_then(|each| each.checked_mul(batches))
        .is_none()
    {
        let shape = Shape::new(rows, cols, Layout::ColMajor).batched(batches, 0);
        return Err(ShapeError::Overflow(shape).into());
    }
    let mut record = [0; 2 * KINDS];
    let mut on_device = Buffer::zeros(stream, record.len())?;
    launch(&mut on_device)?;
    stream.download(&on_device, &mut record)?;
    Ok(Findings::from_fn(|kind| {
        let (count, rank) = (record[kind], !record[KINDS + kind] as usize);
        let first = (count > 0).then(|| Position::ranked(rank, [rows, cols]));
        Found { count, first }
    }))
}
