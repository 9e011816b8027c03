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
        // Multiplying by 1 would turn an infinite part into NaN.
        let times = |factor: Complex<T>, z: Complex<T>| {
            if factor == Complex::ONE {
                z
            } else {
                factor * z
            }
        };
        match (has_terms, beta != Complex::ZERO) {
            (true, true) => times(alpha, entry.product) + times(beta, entry.old()),
            (true, false) => times(alpha, entry.product),
            (false, true) => times(beta, entry.old()),
            (false, false) => Complex::ZERO,
        }
    }
}
