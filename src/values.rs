//! The entries of operands on the host, and what surrounds them in tests.

use std::fmt::Debug;

use oxiblas::{Complex, Complex64, Real, Result};

use crate::operand::{Image, Index, Operand, Placement, indices};
use crate::random::Random;
use crate::{narrow, same_bits, widen};

/// What surrounds the entries of an input, so that a stray read shows in the result.
pub const NAN: Complex64 = Complex::new(f64::NAN, f64::NAN);

/// What surrounds the entries of an output. Not a NaN, which a stray update would leave as it is.
pub const GUARD: Complex64 = Complex::new(-12_345.0, 54_321.0);

/// Column-major, with a guard band on each side of each buffer.
pub const GUARDED: Placement = Placement {
    before: 64,
    after: 64,
    ..Placement::DENSE
};

/// A batch of matrices on the host.
#[derive(Clone)]
pub struct Values {
    /// Its rows, columns and batches.
    pub size: Index,
    image: Image<f64>,
}

impl Values {
    /// The `entry` of each position.
    pub fn from_fn(size: Index, mut entry: impl FnMut(Index) -> Complex64) -> Self {
        let mut image = Image::new(size, Placement::DENSE, NAN);
        indices(size).for_each(|index| image.set(index, entry(index)));
        Self { size, image }
    }

    /// `value` everywhere.
    pub fn filled(size: Index, value: Complex64) -> Self {
        Self::from_fn(size, |_| value)
    }

    /// Standard normal entries.
    pub fn random(size: Index, seed: u64) -> Self {
        let mut random = Random::new(seed);
        Self::from_fn(size, |_| random.normal())
    }

    /// What `change` makes of each entry.
    pub fn map(&self, mut change: impl FnMut(Index, Complex64) -> Complex64) -> Self {
        Self::from_fn(self.size, |index| change(index, self.get(index)))
    }

    /// An entry. A single matrix stands for every batch.
    pub fn get(&self, [row, col, batch]: Index) -> Complex64 {
        self.image.get([row, col, batch % self.size[2]])
    }

    /// Every entry, in the order of [`indices`].
    pub fn entries(&self) -> &[Complex64] {
        &self.image.elements[..self.size.iter().product()]
    }

    /// The entries rounded to `T`, with `around` in every other element.
    pub fn place<T: Real>(&self, placement: Placement, around: Complex64) -> Image<T> {
        let mut image = Image::new(self.size, placement, narrow(around));
        indices(self.size).for_each(|index| image.set(index, narrow(self.get(index))));
        image
    }

    /// The same entries, rounded to `T`.
    pub fn rounded<T: Real>(&self) -> Self {
        self.map(|_, z| widen(narrow::<T>(z)))
    }

    /// The entries of an `output` of `size` after `call`. Panics if anything around them has changed.
    pub fn written<T: Real>(output: &Operand<T>, size: Index, call: &impl Debug) -> Result<Self> {
        let mut written = output.download()?;
        let entries = Self::from_fn(size, |index| widen(written.get(index)));
        indices(size).for_each(|index| written.set(index, output.image.get(index)));
        let kept = same_bits(&written.elements, &output.image.elements);
        assert!(kept, "an output's guard band was written: {call:?}");
        Ok(entries)
    }
}
