use crate::dsl::epilogue;

/// The library's own epilogue.
#[crate::gpu_module(device_only, uses(epilogue))]
pub mod scaling {
    /// alpha times the product, if that `has_terms`, plus beta times the old entry, if beta is not 0.
    pub fn scale_and_add<T>(entry: Entry<T, T>, has_terms: bool, alpha: T, beta: T) -> T {
        let scaled = || times(alpha, [entry.product])[0];
        let kept = || times(beta, [entry.old()])[0];
        match (has_terms, beta != T::ZERO) {
            (true, true) => scaled() + kept(),
            (true, false) => scaled(),
            (false, true) => kept(),
            (false, false) => T::ZERO,
        }
    }

    /// The same for several entries, with each multiplication and `old` compiled once.
    pub fn scale_and_add_all<T, const N: usize>(
        products: [T; N],
        old: impl Fn() -> [T; N],
        has_terms: bool,
        alpha: T,
        beta: T,
    ) -> [T; N] {
        let mut sums = times(alpha, products);
        if beta != T::ZERO {
            let kept = times(beta, old());
            sums = array::from_fn(|i| {
                if has_terms {
                    sums[i] + kept[i]
                } else {
                    kept[i]
                }
            });
        } else if !has_terms {
            sums = [T::ZERO; N];
        }
        sums
    }

    /// `factor` times each entry. Multiplying by 1 would turn an infinite part into NaN.
    pub fn times<T, const N: usize>(factor: T, mut entries: [T; N]) -> [T; N] {
        if factor != T::ONE {
            entries = entries.map(|z| factor * z);
        }
        entries
    }

    /// alpha and beta of a complex product, with their special cases found once.
    pub struct Scaling<P> {
        pub alpha: Factor<P>,
        pub beta: Factor<P>,
        /// Whether the old entries count, and whether any is to change.
        pub reads_output: bool,
        pub writes_output: bool,
    }

    pub struct Factor<P> {
        value: P,
        /// Whether it scales each part by itself.
        is_real: bool,
    }

    impl<P> Scaling<P> {
        /// For sums that are 0 unless the product `has_terms`. If it is `hermitian`, only the real
        /// parts of the scalars count.
        pub fn new([alpha, beta]: [P; 2], has_terms: bool, hermitian: bool) -> Self {
            let factor = |value: P, is_real: bool| Factor {
                value,
                is_real: is_real | (value == P::ONE),
            };
            let reads_output = beta != P::ZERO;
            // Empty sums become -0 where they are added, which changes not even a zero.
            let sign = Complex::new(if reads_output { -1.0 } else { 1.0 }, 0.0);
            Self {
                alpha: factor(if has_terms { alpha } else { sign }, hermitian | !has_terms),
                beta: factor(beta, hermitian),
                reads_output,
                writes_output: has_terms | (beta != P::ONE),
            }
        }
    }

    impl<P> Factor<P> {
        /// [`times`], without the register moves that its branch takes.
        pub fn times<const N: usize>(self, entries: [P; N]) -> [P; N] {
            let factor = self.value;
            let mut products = entries.map(|z| z * factor.re);
            if !self.is_real {
                for (i, z) in entries.iter().enumerate() {
                    products[i].re = (-factor.im).mul_add(z.im, products[i].re);
                    products[i].im = factor.im.mul_add(z.re, products[i].im);
                }
            }
            products
        }
    }
}
