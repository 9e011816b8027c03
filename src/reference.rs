//! Entries of products in double-double arithmetic, with the error that the contract allows.

use oxiblas::{Complex, Complex64, Real, Uplo};
use qd::Quad;
use rayon::prelude::*;

use crate::widen;

/// One entry of alpha·A·B + beta·C.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    value: Complex<Quad>,
    /// For each part, the sum of the magnitudes of the real products that make it up.
    part_scale: Complex64,
    /// |alpha|·|A||B| + |beta|·|C|, with the moduli of the entries.
    modulus_scale: f64,
    /// The inner dimension.
    terms: usize,
}

/// The unit roundoff of `T`.
fn roundoff<T: Real>() -> f64 {
    T::epsilon().into_f64() / 2.0
}

fn extend(z: Complex64) -> Complex<Quad> {
    Complex::new(z.re.into(), z.im.into())
}

/// The scale of each part of x·y, from the scales of the parts of x and y.
fn part_products(x: Complex64, y: Complex64) -> Complex64 {
    let re = (x.re * y.re).abs() + (x.im * y.im).abs();
    let im = (x.re * y.im).abs() + (x.im * y.re).abs();
    Complex::new(re, im)
}

impl Reference {
    /// The entry whose row of A and column of B are paired in `products`, and which held `old`.
    ///
    /// As in BLAS, what a zero factor multiplies does not count.
    pub fn new(
        alpha: Complex64,
        products: impl ExactSizeIterator<Item = (Complex64, Complex64)>,
        beta: Complex64,
        old: Complex64,
    ) -> Self {
        Self::scaled(alpha, Self::dot(products), beta, old)
    }

    /// The same for the `terms` pairs that `pair` gives, which are added on all cores.
    pub fn in_parallel(
        alpha: Complex64,
        terms: usize,
        pair: impl Fn(usize) -> (Complex64, Complex64) + Sync,
        beta: Complex64,
        old: Complex64,
    ) -> Self {
        const RUN: usize = 1 << 16;
        let run = |first: usize| Self::dot((first..terms.min(first + RUN)).map(&pair));
        let runs: Vec<_> = (0..terms).into_par_iter().step_by(RUN).map(run).collect();
        let mut dot = Self::zero(terms);
        runs.iter()
            .for_each(|run| dot.add_product(Complex::ONE, run));
        Self::scaled(alpha, dot, beta, old)
    }

    fn dot(products: impl ExactSizeIterator<Item = (Complex64, Complex64)>) -> Self {
        let mut dot = Self::zero(products.len());
        products.for_each(|(a, b)| dot.add_product(a, &Self::exactly(b)));
        dot
    }

    fn scaled(alpha: Complex64, dot: Self, beta: Complex64, old: Complex64) -> Self {
        let mut sum = Self::zero(dot.terms);
        if alpha != Complex::ZERO {
            sum.add_product(alpha, &dot);
        }
        if beta != Complex::ZERO {
            sum.add_product(beta, &Self::exactly(old));
        }
        sum
    }

    /// The entry at `[row, col]` of A + alpha·x·xᴴ on one triangle, with those two entries of x.
    pub fn of_update(
        uplo: Uplo,
        [row, col]: [usize; 2],
        alpha: f64,
        [left, right]: [Complex64; 2],
        old: Complex64,
    ) -> Self {
        if alpha == 0.0 || !uplo.contains(row, col) {
            return Self::exactly(old);
        }
        let old = if row == col { old.re.into() } else { old };
        Self::new(
            alpha.into(),
            [(left, right.conj())].into_iter(),
            Complex::ONE,
            old,
        )
    }

    fn zero(terms: usize) -> Self {
        Self {
            terms,
            ..Self::exactly(Complex::ZERO)
        }
    }

    fn exactly(z: Complex64) -> Self {
        Self {
            value: extend(z),
            part_scale: Complex::new(z.re.abs(), z.im.abs()),
            modulus_scale: z.norm(),
            terms: 0,
        }
    }

    fn add_product(&mut self, factor: Complex64, other: &Self) {
        self.value += extend(factor) * other.value;
        self.part_scale += part_products(factor, other.part_scale);
        self.modulus_scale += factor.norm() * other.modulus_scale;
    }

    /// The nearest double-precision number.
    pub fn value(&self) -> Complex64 {
        Complex::new(self.value.re.0, self.value.im.0)
    }

    /// The multiple of u times the scale that the contract allows: 2k + 4.
    pub fn allowance(&self) -> f64 {
        (2 * self.terms + 4) as f64
    }

    /// Whether each part of `computed` is within its own bound. A NaN is not.
    pub fn admits<T: Real>(&self, computed: Complex<T>) -> bool {
        let error = self.error(computed);
        let bound = self.part_scale * (self.allowance() * roundoff::<T>());
        error.re.abs() <= bound.re && error.im.abs() <= bound.im
    }

    /// The same for sums on half-precision tensor cores, which may be off by twice as much, and
    /// which are then rounded with a relative error of `output_roundoff`.
    pub fn admits_truncated(&self, computed: Complex<f32>, output_roundoff: f64) -> bool {
        let (error, value) = (self.error(computed), self.value());
        let bound = self.part_scale * (2.0 * self.allowance() * roundoff::<f32>());
        let rounded = |bound: f64, value: f64| bound + output_roundoff * (value.abs() + bound);
        error.re.abs() <= rounded(bound.re, value.re)
            && error.im.abs() <= rounded(bound.im, value.im)
    }

    /// The modulus of the error, in units of u·(|alpha|·|A||B| + |beta|·|C|).
    pub fn error_units<T: Real>(&self, computed: Complex<T>) -> f64 {
        let unit = roundoff::<T>() * self.modulus_scale;
        self.error(computed).norm() / unit.max(f64::MIN_POSITIVE)
    }

    fn error<T: Real>(&self, computed: Complex<T>) -> Complex64 {
        let error = extend(widen(computed)) - self.value;
        Complex::new(error.re.0 + error.re.1, error.im.0 + error.im.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dot(products: &[(Complex64, Complex64)]) -> Reference {
        let nan = Complex::new(f64::NAN, f64::NAN);
        Reference::new(Complex::ONE, products.iter().copied(), Complex::ZERO, nan)
    }

    #[test]
    fn keeps_what_double_precision_loses() {
        let (large, i) = (Complex::from(2f64.powi(70)), Complex::I);
        let reference = dot(&[(large, i), (Complex::from(3.0), i), (-large, i)]);
        assert_eq!(reference.value(), 3.0 * i);
    }

    #[test]
    fn each_part_has_its_own_bound() {
        let z = Complex::new(1.0, 2f64.powi(-80));
        let reference = dot(&[(z, Complex::ONE)]);
        let off = |re: f64, im: f64| {
            Complex::new(
                z.re * (1.0 + re * f64::EPSILON),
                z.im * (1.0 + im * f64::EPSILON),
            )
        };
        assert!(reference.admits(off(3.0, 3.0)));
        assert!(!reference.admits(off(4.0, 0.0)));
        assert!(!reference.admits(off(0.0, 4.0)));
        assert!(!reference.admits(off(f64::NAN, 0.0)));
    }
}
