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
        let times = |factor: Complex<T>, entries: [Complex<T>; N]| match factor == Complex::ONE {
            true => entries,
            false => entries.map(|z| factor * z),
        };
        let scaled = if has_terms {
            times(alpha, products)
        } else {
            [Complex::ZERO; N]
        };
        if beta == Complex::ZERO {
            return scaled;
        }
        let kept = times(beta, old());
        if has_terms {
            array::from_fn(|i| scaled[i] + kept[i])
        } else {
            kept
        }
    }
}
