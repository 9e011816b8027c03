/// Memory that the threads of a block share.
#[crate::gpu_module(device_only, track_caller)]
pub mod shared {
    /// Room for a `T`, the same for all threads of the block, aligned to at least 16 bytes.
    ///
    /// It holds nothing until it is written. Each call that is compiled takes room of its own, and
    /// so does each unrolled copy of one.
    #[intrinsic]
    pub fn alloc<T>() -> &mut T {}
}
