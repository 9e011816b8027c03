use crate::dsl::epilogue;

/// The library's own epilogue.
#[crate::gpu_module(device_only, uses(epilogue))]
pub mod scaling {
    /// alpha times the product, if that `has_terms`, plus beta times the old entry, if beta is not 0.
    pub fn scale_and_add<T: Real>(
        entry: Entry<Complex<T>, Complex<T>>,
        has_terms: bool,
        alpha: Complex<T>,
        beta: Complex<T>,
    ) -> Complex<T> {
        scale_and_add_all([entry.product], || [entry.old()], has_terms, alpha, beta)[0]
    }

    /// The same for several entries, with one set of branches.
    pub fn scale_and_add_all<T: Real, const N: usize>(
        products: [Complex<T>; N],
        old: impl Fn() -> [Complex<T>; N],
        has_terms: bool,
        alpha: Complex<T>,
        beta: Complex<T>,
    ) -> [Complex<T>; N] {
        // Multiplying by 1 would turn an infinite part into NaN.
        let times = |factor: Complex<T>, mut entries: [Complex<T>; N]| {
            if factor != Complex::ONE {
                entries = entries.map(|z| factor * z);
            }
            entries
        };
        let mut sums = times(alpha, products);
        if beta != Complex::ZERO {
            let kept = times(beta, old());
            sums = array::from_fn(|i| {
                if has_terms {
                    sums[i] + kept[i]
                } else {
                    kept[i]
                }
            });
        } else if !has_terms {
            sums = [Complex::ZERO; N];
        }
        sums
    }
}
