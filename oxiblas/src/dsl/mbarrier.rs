/// Barriers in shared memory that count arrivals and bytes (from sm_90).
///
/// A *phase* ends when all arrivals have come and all expected bytes have landed; the next then
/// begins. Waiters name a phase by its parity, starting from `false`.
#[crate::gpu_module(device_only, track_caller)]
pub mod mbarrier {
    /// Make it with `shared::alloc`.
    pub struct Barrier(u64);

    impl Barrier {
        /// Starts the first phase. A block or cluster barrier must follow before others use it.
        ///
        /// # Safety
        /// One thread calls it, while no other uses the barrier.
        pub unsafe fn init(&mut self, arrivals: usize) {
            let arrivals = arrivals as u32;
            ptx!(
                "mbarrier.init.shared::cta.b64 {self:shared}, {arrivals};",
                sm_90
            );
            ptx!("fence.mbarrier_init.release.cluster;", sm_90);
        }

        /// # Safety
        /// The barrier is initialised, and its phase lacks an arrival.
        pub unsafe fn arrive(&mut self) {
            ptx!("mbarrier.arrive.shared::cta.b64 _, {self:shared};", sm_90);
        }

        /// Arrives, and has the phase wait for `bytes` more of asynchronous copies.
        ///
        /// # Safety
        /// As for `arrive`.
        pub unsafe fn arrive_expecting(&mut self, bytes: usize) {
            let bytes = bytes as u32;
            ptx!(
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, {self:shared}, {bytes};",
                sm_90
            );
        }

        /// Arrives at the barrier with this address in the block of the cluster with this `rank`.
        ///
        /// # Safety
        /// As for `arrive`, and that block has not ended.
        pub unsafe fn arrive_in(&mut self, rank: usize) {
            let (own, rank) = (self as *mut Self as usize as u32, rank as u32);
            let remote: u32 = ptx!(
                "mapa.shared::cluster.u32 {out}, {own}, {rank};",
                pure,
                sm_90
            );
            ptx!("mbarrier.arrive.shared::cluster.b64 _, [{remote}];", sm_90);
        }

        /// Waits until the phase of this parity has ended. At first, `true` has.
        ///
        /// # Safety
        /// The barrier is initialised, and the phase is the current one or the one before.
        pub unsafe fn wait(&mut self, parity: bool) {
            let parity = parity as u32;
            ptx!(
                ".reg .pred ended;",
                "waiting:",
                "mbarrier.try_wait.parity.shared::cta.b64 ended, {self:shared}, {parity};",
                "@!ended bra waiting;",
                sm_90,
            );
        }
    }
}
