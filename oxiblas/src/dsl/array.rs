/// Making arrays.
#[crate::gpu_module(device_only, track_caller)]
pub mod array {
    /// `[f(0), f(1), ..]`. The calls are unrolled, so each index is a constant.
    pub fn from_fn<T, const N: usize>(f: impl Fn(usize) -> T) -> [T; N] {
        let array: [T; N];
        #[unroll]
        for index in 0..N {
            array[index] = f(index);
        }
        array
    }
}
