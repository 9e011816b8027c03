//! Compiles loops for the vector instructions of the CPU that runs them.

/// Whether code for AVX2 and FMA can run.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

/// Runs `body` with AVX2 and FMA if this CPU has them. It must be `#[inline(always)]`.
pub fn run_vectorised(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        // SAFETY: both features have just been detected.
        return unsafe { with_avx2(body) };
    }
    body();
}
