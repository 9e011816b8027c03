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
        combine(products, old, has_terms, [alpha, beta], |factor, z| {
            factor * z
        })
    }

    fn combine<T, const N: usize>(
        products: [T; N],
        old: impl Fn() -> [T; N],
        has_terms: bool,
        [alpha, beta]: [T; 2],
        multiply: impl Fn(T, T) -> T,
    ) -> [T; N] {
        let mut sums = times_by(alpha, products, multiply);
        if beta != T::ZERO {
            let kept = times_by(beta, old(), multiply);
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

    /// The same for a product that may be `hermitian`. Its factors are then real, and scale each part
    /// by itself. The entries `on_diagonal` come out real, unless nothing at all is to change.
    pub fn scale_and_add_complex<P, const N: usize>(
        products: [P; N],
        old: impl Fn() -> [P; N],
        (hermitian, on_diagonal): (bool, [bool; N]),
        has_terms: bool,
        [alpha, beta]: [P; 2],
    ) -> [P; N] {
        let multiply = |factor: P, z: P| if hermitian { z * factor.re } else { factor * z };
        let sums = combine(products, old, has_terms, [alpha, beta], multiply);
        let changes = has_terms | (beta != P::ONE);
        array::from_fn(|i| {
            let is_real = on_diagonal[i] & changes;
            Complex::new(sums[i].re, if is_real { 0.0 } else { sums[i].im })
        })
    }

    /// `factor` times each entry. Multiplying by 1 would turn an infinite part into NaN.
    pub fn times<T, const N: usize>(factor: T, entries: [T; N]) -> [T; N] {
        times_by(factor, entries, |factor, z| factor * z)
    }

    fn times_by<T, const N: usize>(
        factor: T,
        mut entries: [T; N],
        multiply: impl Fn(T, T) -> T,
    ) -> [T; N] {
        if factor != T::ONE {
            entries = entries.map(|z| multiply(factor, z));
        }
        entries
    }
}
