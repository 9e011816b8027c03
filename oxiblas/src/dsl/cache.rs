/// Loads that advise the caches.
#[crate::gpu_module(device_only, track_caller)]
pub mod cache {
    /// Starts bringing the line at this address of global memory into L2.
    pub fn prefetch(address: usize) {
        // SAFETY: a prefetch changes nothing, and cannot fail.
        unsafe { ptx!("prefetch.global.L2 [{address}];") }
    }

    /// The policy, for a load's or a copy's `.L2::cache_hint`, that gives its lines up first.
    pub fn evict_first() -> u64 {
        // SAFETY: it touches no memory.
        unsafe {
            ptx!(
                "createpolicy.fractional.L2::evict_first.b64 {out};",
                pure,
                sm_80
            )
        }
    }

    /// A `T` of 8 or 16 bytes from global memory. A miss in L2 fetches its whole line of 128
    /// bytes, which pays where other loads will want the rest.
    ///
    /// # Safety
    /// It can be read, and its address is a multiple of its size.
    pub unsafe fn load_with_line<T>(from: *const T) -> T {
        const WORDS: usize = size_of::<T>() / 4;
        let words: [u32; WORDS] = ptx!("ld.global.L2::128B.v{WORDS}.b32 {out}, {from:global};");
        transmute(words)
    }
}
