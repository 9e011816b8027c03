//! Seeded random entries.

use oxiblas::{Complex32, Complex64};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

/// The cases that a seeded test runs: `OXIBLAS_SAMPLES`, or else its `default`.
pub fn samples(default: usize) -> usize {
    let count = |text: String| text.parse().expect("OXIBLAS_SAMPLES is a count");
    std::env::var("OXIBLAS_SAMPLES").map_or(default, count)
}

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

    /// Sets each element to what `draw` gives, on all cores.
    pub fn fill<T: Send>(seed: u64, elements: &mut [T], draw: impl Fn(&mut Self) -> T + Sync) {
        let chunks = elements.par_chunks_mut(1 << 16).enumerate();
        chunks.for_each(|(index, chunk)| {
            let mut random = Self::new((seed << 32) + index as u64);
            chunk.fill_with(|| draw(&mut random));
        });
    }

    /// `len` numbers whose parts are standard normal.
    pub fn normals(seed: u64, len: usize) -> Vec<Complex32> {
        let mut numbers = vec![Complex32::ZERO; len];
        Self::fill(seed, &mut numbers, |random| crate::narrow(random.normal()));
        numbers
    }

    /// A number whose parts are (uniform − 0.5)·exp(`spread`·normal).
    pub fn spread(&mut self, spread: f64) -> Complex64 {
        let exponents = self.normal() * spread;
        let mut part = |exponent: f64| (self.0.random::<f64>() - 0.5) * exponent.exp();
        Complex64::new(part(exponents.re), part(exponents.im))
    }
}
