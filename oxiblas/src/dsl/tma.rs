/// Copies of whole tiles by the tensor memory accelerator (from sm_90).
///
/// One thread starts a copy. Coordinates are those of the map: the contiguous axis, the other,
/// and the batch. A tile in shared memory is aligned to 128 bytes, or with a swizzle to eight lines.
#[crate::gpu_module(device_only, track_caller)]
pub mod tma {
    /// Fetches a map ahead of its first use.
    pub fn prefetch<T>(map: TensorMap<T>) {
        let map = map.descriptor();
        // SAFETY: it only warms a cache.
        unsafe { ptx!("prefetch.tensormap [{map}];", sm_90) }
    }

    /// Starts copying the tile at `corner` to `to`. Its bytes count towards `landed`'s phase.
    ///
    /// # Safety
    /// `to` is aligned, has room for the map's tile, and is not in use until the phase ends.
    pub unsafe fn load<T, S>(
        to: *mut S,
        map: TensorMap<T>,
        corner: [usize; 3],
        landed: &mut mbarrier::Barrier,
    ) {
        let (map, corner) = (map.descriptor(), corner.map(|position| position as i32));
        ptx!(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes",
            "{to:shared}, [{map}, {corner}], {landed:shared};",
            sm_90,
        );
    }

    /// The same, to the same addresses in each of the first `blocks` blocks of the cluster.
    ///
    /// # Safety
    /// As for `load`, in each of those blocks.
    pub unsafe fn multicast<T, S>(
        to: *mut S,
        map: TensorMap<T>,
        corner: [usize; 3],
        landed: &mut mbarrier::Barrier,
        blocks: usize,
    ) {
        let (map, corner) = (map.descriptor(), corner.map(|position| position as i32));
        let mask = (1u32 << blocks) - 1;
        ptx!(
            ".reg .b16 blocks;",
            "cvt.u16.u32 blocks, {mask};",
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster",
            "{to:shared}, [{map}, {corner}], {landed:shared}, blocks;",
            sm_90a,
        );
    }

    /// Makes what this thread wrote to shared memory visible to later copies and to `wgmma`.
    pub fn fence() {
        // SAFETY: a fence touches no memory.
        unsafe { ptx!("fence.proxy.async.shared::cta;", sm_90) }
    }

    /// Starts copying a tile from `from` to `corner`. Its writers call `fence` and then a barrier first.
    ///
    /// # Safety
    /// `from` is aligned, holds the map's tile, and is kept, and the block running, until `wait`.
    pub unsafe fn store<T, S>(map: TensorMapMut<T>, corner: [usize; 3], from: *const S) {
        let (map, corner) = (map.descriptor(), corner.map(|position| position as i32));
        ptx!(
            "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [{map}, {corner}], {from:shared};",
            sm_90,
        );
    }

    /// Makes a group of the stores that this thread has started since the last one.
    pub fn commit() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("cp.async.bulk.commit_group;", sm_90) }
    }

    /// Waits until all but the newest `PENDING` groups have read their shared memory.
    pub fn wait<const PENDING: usize>() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("cp.async.bulk.wait_group.read {PENDING};", sm_90) }
    }
}
