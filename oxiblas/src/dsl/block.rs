/// The running block: its place, barriers, reductions and scans.
///
/// Every thread of the block that has not returned must reach the same barrier. The reductions
/// need all of them.
#[crate::gpu_module(device_only, track_caller)]
pub mod block {
    #[intrinsic]
    fn block_size() -> [usize; 3] {}

    /// Its threads along x, y and z, as the kernel's `threads` says.
    pub fn size() -> [usize; 3] {
        block_size()
    }

    /// All its threads.
    pub fn threads() -> usize {
        let [x, y, z] = size();
        x * y * z
    }

    /// Its position in the grid along x.
    pub fn x() -> usize {
        // SAFETY: it reads a special register.
        let position: u32 = unsafe { ptx!("mov.u32 {out}, %ctaid.x;", pure) };
        position as usize
    }

    /// Along y.
    pub fn y() -> usize {
        // SAFETY: it reads a special register.
        let position: u32 = unsafe { ptx!("mov.u32 {out}, %ctaid.y;", pure) };
        position as usize
    }

    /// Along z.
    pub fn z() -> usize {
        // SAFETY: it reads a special register.
        let position: u32 = unsafe { ptx!("mov.u32 {out}, %ctaid.z;", pure) };
        position as usize
    }

    /// Its number in the grid, with x counting fastest.
    pub fn index() -> usize {
        let [width, height, _] = grid::size();
        x() + width * (y() + height * z())
    }

    /// Waits for the block's threads, and makes what they wrote visible to one another.
    pub fn sync() {
        // The unaligned `barrier.sync` can hang an H100 after a loop that only some lanes run.
        // SAFETY: a barrier touches no memory.
        unsafe { ptx!("bar.sync 0;") }
    }

    /// A barrier that also tells whether `vote` holds in any thread.
    pub fn any(vote: bool) -> bool {
        // SAFETY: as for `sync`.
        unsafe { ptx!("bar.red.or.pred {out}, 0, {vote};") }
    }

    /// A barrier that also tells whether `vote` holds in every thread.
    pub fn all(vote: bool) -> bool {
        !any(!vote)
    }

    /// All threads' values combined in a fixed order, in every thread. `combine` is commutative.
    pub fn reduce<T>(value: T, combine: impl Fn(T, T) -> T) -> T {
        let partials: &mut [T; 32] = shared::alloc();
        let partial = warp::reduce(value, combine);
        if warp::lane() == 0 {
            partials[warp::index()] = partial;
        }
        sync();
        let mut total = partials[0];
        for warp in 1..threads() / warp::SIZE {
            total = combine(total, partials[warp]);
        }
        // In a loop, the next call writes the same memory.
        sync();
        total
    }

    /// The sum over the block, in every thread.
    pub fn sum<T>(value: T) -> T {
        reduce(value, |a, b| a + b)
    }

    /// The values of the threads up to this one, combined in their order. `combine` is associative.
    pub fn scan<T>(value: T, combine: impl Fn(T, T) -> T) -> T {
        let totals: &mut [T; 32] = shared::alloc();
        let mut value = warp::scan(value, combine);
        if warp::lane() == warp::SIZE - 1 {
            totals[warp::index()] = value;
        }
        sync();
        for warp in (0..threads() / warp::SIZE - 1).rev() {
            if warp < warp::index() {
                value = combine(totals[warp], value);
            }
        }
        // In a loop, the next call writes the same memory.
        sync();
        value
    }

    /// The sum over the threads up to this one, its own value included.
    pub fn prefix_sum<T>(value: T) -> T {
        scan(value, |a, b| a + b)
    }
}
