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
}
