/// Groups of 32 consecutive threads: shuffles, votes, reductions and scans.
///
/// Every lane that has not returned must make the same call. What is read from a lane that has
/// returned is unspecified, so the reductions need all 32. Values are numbers of 32 or 64 bits, or
/// are made of equally wide numbers that fill whole words.
#[crate::gpu_module(device_only, track_caller)]
pub mod warp {
    /// The lanes of a warp.
    pub const SIZE: usize = 32;

    /// The running thread's position in its warp.
    pub fn lane() -> usize {
        thread::index() % SIZE
    }

    /// The warp's position in its block.
    pub fn index() -> usize {
        thread::index() / SIZE
    }

    /// Waits for the warp's lanes, and makes what they wrote visible to one another.
    pub fn sync() {
        // SAFETY: it touches no memory.
        unsafe { ptx!("bar.warp.sync 0xffffffff;") }
    }

    /// A bit for each lane in which `vote` holds.
    pub fn ballot(vote: bool) -> u32 {
        // SAFETY: it only passes registers between lanes.
        unsafe { ptx!("vote.sync.ballot.b32 {out}, {vote}, 0xffffffff;") }
    }

    pub fn any(vote: bool) -> bool {
        // SAFETY: it only passes registers between lanes.
        unsafe { ptx!("vote.sync.any.pred {out}, {vote}, 0xffffffff;") }
    }

    pub fn all(vote: bool) -> bool {
        // SAFETY: it only passes registers between lanes.
        unsafe { ptx!("vote.sync.all.pred {out}, {vote}, 0xffffffff;") }
    }

    fn by_words<T>(value: T, lanes: usize, shuffle: impl Fn(u32, u32) -> u32) -> T {
        const {
            assert!(
                size_of::<T>() % 4 == 0,
                "lanes exchange whole 32-bit words; widen this value"
            )
        };
        let words: [u32; size_of::<T>() / 4] = transmute(value);
        transmute(words.map(|word| shuffle(word, lanes as u32)))
    }

    /// The value of lane `from % 32`.
    pub fn shuffle<T>(value: T, from: usize) -> T {
        // SAFETY: it only passes registers between lanes.
        by_words(value, from, |word, lane| unsafe {
            ptx!("shfl.sync.idx.b32 {out}, {word}, {lane}, 31, 0xffffffff;")
        })
    }

    /// The value of lane `lane() ^ mask`, with `mask` below 32.
    pub fn shuffle_xor<T>(value: T, mask: usize) -> T {
        // SAFETY: it only passes registers between lanes.
        by_words(value, mask, |word, mask| unsafe {
            ptx!("shfl.sync.bfly.b32 {out}, {word}, {mask}, 31, 0xffffffff;")
        })
    }

    /// The value of lane `lane() + distance`, or the lane's own if there is none. `distance < 32`.
    pub fn shuffle_down<T>(value: T, distance: usize) -> T {
        // SAFETY: it only passes registers between lanes.
        by_words(value, distance, |word, distance| unsafe {
            ptx!("shfl.sync.down.b32 {out}, {word}, {distance}, 31, 0xffffffff;")
        })
    }

    /// The value of lane `lane() - distance`, or the lane's own if there is none. `distance < 32`.
    pub fn shuffle_up<T>(value: T, distance: usize) -> T {
        // SAFETY: it only passes registers between lanes.
        by_words(value, distance, |word, distance| unsafe {
            ptx!("shfl.sync.up.b32 {out}, {word}, {distance}, 0, 0xffffffff;")
        })
    }

    fn require_whole_warps() {
        assert!(
            block::threads() % SIZE == 0,
            "a reduction or scan needs `threads` to be a multiple of 32"
        );
    }

    /// All lanes' values combined in a fixed order, in every lane. `combine` is commutative.
    pub fn reduce<T>(value: T, combine: impl Fn(T, T) -> T) -> T {
        reduce_within::<SIZE, T>(value, combine)
    }

    /// The same within each group of `LANES` consecutive lanes, a power of two.
    pub fn reduce_within<const LANES: usize, T>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
        const { assert!(SIZE % LANES == 0, "a group has 1, 2, 4, 8, 16 or 32 lanes") };
        require_whole_warps();
        for step in (0..LANES.ilog2()).rev() {
            value = combine(value, shuffle_xor(value, 1 << step));
        }
        value
    }

    /// The sum over the warp, in every lane.
    pub fn sum<T>(value: T) -> T {
        sum_within::<SIZE, T>(value)
    }

    /// The sum over each group of `LANES` lanes, in each of them.
    pub fn sum_within<const LANES: usize, T>(value: T) -> T {
        reduce_within::<LANES, T>(value, |a, b| a + b)
    }

    /// The values of the lanes up to this one, combined in their order. `combine` is associative.
    pub fn scan<T>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
        require_whole_warps();
        for distance in [1, 2, 4, 8, 16] {
            let earlier = shuffle_up(value, distance);
            if lane() >= distance {
                value = combine(earlier, value);
            }
        }
        value
    }

    /// The sum over the lanes up to this one, its own value included.
    pub fn prefix_sum<T>(value: T) -> T {
        scan(value, |a, b| a + b)
    }
}
