/// Blocks that run at the same time and can reach one another's shared memory (from sm_90).
///
/// `cluster = N` in a kernel's attribute groups each N consecutive blocks along x.
#[crate::gpu_module(device_only, track_caller)]
pub mod cluster {
    /// The running block's position in its cluster.
    pub fn rank() -> usize {
        // SAFETY: it reads a special register.
        let rank: u32 = unsafe { ptx!("mov.u32 {out}, %cluster_ctarank;", pure, sm_90) };
        rank as usize
    }

    /// Waits for the cluster's threads, and makes what they wrote visible to one another.
    pub fn sync() {
        // SAFETY: a barrier touches no memory.
        unsafe { ptx!("barrier.cluster.arrive;", "barrier.cluster.wait;", sm_90) }
    }
}
