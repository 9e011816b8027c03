//! How a matrix is stored, and how an operation reads it.

use num_complex::Complex;

use crate::Real;

/// Which entries of a matrix are neighbours in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Each column is contiguous, as in Fortran and BLAS.
    ColMajor,
    /// Each row is contiguous, as in C and NumPy.
    RowMajor,
}

/// The triangle of a square matrix that is stored, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Uplo {
    /// The entries whose row is at most their column.
    Upper,
    /// The entries whose row is at least their column.
    Lower,
}

impl Uplo {
    /// Whether the entry at (`row`, `col`) is in it.
    pub const fn contains(self, row: usize, col: usize) -> bool {
        match self {
            Self::Upper => row <= col,
            Self::Lower => row >= col,
        }
    }

    /// The same entries of the transpose.
    pub const fn transposed(self) -> Self {
        match self {
            Self::Upper => Self::Lower,
            Self::Lower => Self::Upper,
        }
    }
}

/// What is done to each entry of an operand as it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComplexTransform {
    /// The entry as stored.
    None,
    /// Its complex conjugate.
    Conjugate,
}

impl ComplexTransform {
    /// `z`, or its conjugate.
    pub fn apply<T: Real>(self, z: Complex<T>) -> Complex<T> {
        match self {
            Self::None => z,
            Self::Conjugate => z.conj(),
        }
    }
}

/// The operation on an operand of a product, under BLAS's letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// None.
    N,
    /// Transpose.
    T,
    /// Conjugate transpose (adjoint).
    C,
    /// Conjugate alone.
    R,
}

impl Op {
    /// Every operation.
    pub const ALL: [Self; 4] = [Self::N, Self::T, Self::C, Self::R];

    /// The operation with these two effects.
    pub const fn new(transposes: bool, conjugates: bool) -> Self {
        match (transposes, conjugates) {
            (false, false) => Self::N,
            (true, false) => Self::T,
            (true, true) => Self::C,
            (false, true) => Self::R,
        }
    }

    /// Whether rows and columns change places.
    pub const fn transposes(self) -> bool {
        matches!(self, Self::T | Self::C)
    }

    /// Whether imaginary parts change sign.
    pub const fn conjugates(self) -> bool {
        matches!(self, Self::C | Self::R)
    }
}
