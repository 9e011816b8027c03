//! Seeded random entries.

use oxiblas::Complex64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// A source of random numbers that depend only on the seed.
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// The sequence for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A uniformly random index below `len`.
    pub fn index(&mut self, len: usize) -> usize {
        self.0.random_range(0..len)
    }

    /// A number whose parts are standard normal.
    #[inline]
    pub fn normal(&mut self) -> Complex64 {
        Complex64::new(self.0.sample(StandardNormal), self.0.sample(StandardNormal))
    }

    /// A number whose parts are (uniform − 0.5)·exp(`spread`·normal).
    pub fn spread(&mut self, spread: f64) -> Complex64 {
        let exponents = self.normal() * spread;
        let mut part = |exponent: f64| (self.0.random::<f64>() - 0.5) * exponent.exp();
        Complex64::new(part(exponents.re), part(exponents.im))
    }
}
