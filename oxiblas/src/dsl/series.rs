/// Taylor series, with their coefficients computed at compile time.
#[crate::gpu_module(device_only, track_caller)]
pub mod series {
    /// One of two counts, for `f32` or for `f64`.
    pub const fn by_precision<T>(single: usize, double: usize) -> usize {
        if size_of::<T>() == 4 { single } else { double }
    }

    /// The sum over `n < terms` of `coefficient(n) * xⁿ`.
    fn polynomial<T: Real>(x: T, terms: usize, coefficient: impl Fn(usize) -> f64) -> T {
        let mut sum = coefficient(terms - 1) as T;
        #[unroll]
        for n in (0..terms - 1).rev() {
            sum = sum.mul_add(x, coefficient(n) as T);
        }
        sum
    }

    /// The sum of `xⁿ / (first + step·n)!`.
    pub fn over_factorials<T: Real>(x: T, first: usize, step: usize, terms: usize) -> T {
        polynomial(x, terms, |n| {
            let mut factorial = 1.0;
            #[unroll]
            for factor in 1..=first + step * n {
                factorial *= factor as f64;
            }
            1.0 / factorial
        })
    }

    /// The sum of `xⁿ / (first + 2n)`.
    pub fn over_odd_numbers<T: Real>(x: T, first: usize, terms: usize) -> T {
        polynomial(x, terms, |n| 1.0 / (first + 2 * n) as f64)
    }
}
