/// Making arrays.
#[crate::gpu_module(device_only, track_caller)]
pub mod array {
    /// `[f(0), f(1), ..]`. The calls are unrolled, so each index is a constant.
    pub fn from_fn<T, const N: usize>(f: impl Fn(usize) -> T) -> [T; N] {
        if N == 0 {
            let empty: [T; N];
            return empty;
        }
        // References and views have no zero to start from.
        let mut array = [f(0); N];
        #[unroll]
        for index in 1..N {
            array[index] = f(index);
        }
        array
    }
}
