/// The whole launch: its size, and reductions over it.
#[crate::gpu_module(device_only, track_caller)]
pub mod grid {
    /// Its blocks along x, y and z.
    pub fn size() -> [usize; 3] {
        // SAFETY: these read special registers.
        let counts: [u32; 3] = unsafe {
            [
                ptx!("mov.u32 {out}, %nctaid.x;", pure),
                ptx!("mov.u32 {out}, %nctaid.y;", pure),
                ptx!("mov.u32 {out}, %nctaid.z;", pure),
            ]
        };
        counts.map(|count| count as usize)
    }

    /// All its blocks.
    pub fn blocks() -> usize {
        let [x, y, z] = size();
        x * y * z
    }

    /// Its threads along x: the step of a loop that starts at `thread::global_x()`.
    pub fn threads_x() -> usize {
        size()[0] * block::size()[0]
    }

    /// Combines the values of all threads of the grid, and calls `finish` with the result in one.
    ///
    /// The order depends only on the sizes of grid and block, so the bits repeat. `combine` is
    /// commutative and `identity` changes nothing. `partials` has an element for each block.
    /// `counter` is 0 before the launch, and is left 0 for the next.
    pub fn reduce<T>(
        value: T,
        identity: T,
        combine: impl Fn(T, T) -> T,
        partials: &mut [T],
        counter: &mut u32,
        finish: impl Fn(T),
    ) {
        let partial = block::reduce(value, combine);
        let is_leader = thread::index() == 0;
        let mut is_last = false;
        if is_leader {
            partials[block::index()] = partial;
            is_last = atomic::add(counter, 1) as usize == blocks() - 1;
        }
        if block::any(is_last) {
            let mut total = identity;
            for block in (thread::index()..blocks()).step_by(block::threads()) {
                total = combine(total, partials[block]);
            }
            let total = block::reduce(total, combine);
            if is_leader {
                *counter = 0;
                finish(total);
            }
        }
    }

    /// [`reduce`] with addition.
    pub fn sum<T>(value: T, partials: &mut [T], counter: &mut u32, finish: impl Fn(T)) {
        let zero: T;
        reduce(value, zero, |a, b| a + b, partials, counter, finish);
    }
}
