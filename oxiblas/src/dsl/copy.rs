/// Asynchronous copies from global to shared memory (`cp.async`, from sm_80).
///
/// A thread starts copies, closes them into a group with `commit`, and later calls `wait`. Other
/// threads may read the data after a barrier that follows the wait.
#[crate::gpu_module(device_only, track_caller)]
pub mod copy {
    /// Starts copying a `T` of 4, 8 or 16 bytes. Unless `valid`, it writes zeros and reads nothing.
    ///
    /// # Safety
    /// Both addresses are multiples of the size, and `from` can be read if `valid`.
    pub unsafe fn start<T>(to: *mut T, from: *const T, valid: bool) {
        const BYTES: usize = size_of::<T>();
        const {
            assert!(
                BYTES == 4 || BYTES == 8 || BYTES == 16,
                "a copy is of 4, 8 or 16 bytes"
            )
        };
        let skip = !valid;
        // Only the widest copies can pass the L1 cache by.
        if BYTES == 16 {
            ptx!(
                "cp.async.cg.shared.global.L2::128B {to:shared}, {from:global}, 16, {skip};",
                sm_80
            );
        } else {
            ptx!(
                "cp.async.ca.shared.global {to:shared}, {from:global}, {BYTES}, {skip};",
                sm_80
            );
        }
    }

    /// The same through the L1 cache, which copies of 16 bytes otherwise pass by. It pays where `to`
    /// and `from` lie in different halves of their 32-byte sectors.
    ///
    /// # Safety
    /// As for `start`.
    pub unsafe fn start_cached<T>(to: *mut T, from: *const T, valid: bool) {
        if size_of::<T>() != 16 {
            return start(to, from, valid);
        }
        let skip = !valid;
        ptx!(
            "cp.async.ca.shared.global.L2::128B {to:shared}, {from:global}, 16, {skip};",
            sm_80
        );
    }

    /// Starts filling 16 bytes: the first `bytes` of them from `from`, and the rest with zeros.
    ///
    /// Unless `bytes` is 0, compute-sanitizer wants all 16 to be inside the allocation.
    ///
    /// # Safety
    /// Both addresses are multiples of 16, and `bytes`, which is at most 16, can be read.
    pub unsafe fn start_padded<T>(to: *mut T, from: *const T, bytes: u32) {
        ptx!(
            "cp.async.cg.shared.global.L2::128B {to:shared}, {from:global}, 16, {bytes};",
            sm_80
        );
    }

    /// Makes a group of the copies started since the last one. It may be empty.
    pub fn commit() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("cp.async.commit_group;", sm_80) }
    }

    /// Waits until at most the newest `PENDING` groups of this thread are unfinished.
    pub fn wait<const PENDING: usize>() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("cp.async.wait_group {PENDING};", sm_80) }
    }
}
