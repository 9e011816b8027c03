/// Asynchronous matrix products of a *warpgroup*, four consecutive warps, on Hopper (sm_90a).
///
/// Both operands are in shared memory, in *boxes* of 64 rows of 128 bytes with the 128-byte swizzle.
/// Each warp gets 16 of the 64 rows of sums, as a row of the C fragments that `mma` describes.
///
/// All threads of the warpgroup make each call together.
#[crate::gpu_module(device_only, track_caller)]
pub mod wgmma {
    /// The threads of a warpgroup.
    pub const THREADS: usize = 128;
    /// The lines of a box: rows of A, or columns of B.
    pub const BOX_LINES: usize = 64;
    /// The bytes of each line that a box holds.
    pub const BOX_DEPTH: usize = 128;
    /// Those that one instruction multiplies.
    pub const STEP_DEPTH: usize = 32;

    /// What a tensor map with tiles of 128 bytes by 64 and `Swizzle::Bytes128` copies.
    #[repr(align(1024))]
    pub struct TileBox([u8; BOX_LINES * BOX_DEPTH]);

    /// An operand of one instruction.
    pub struct Descriptor {
        bits: u64,
        along_k: bool,
    }

    impl Descriptor {
        /// The `step`th 32 bytes of the lines in consecutive boxes from `first` on.
        ///
        /// `along_k` is a constant: whether the terms of a line are contiguous, as `i8` needs.
        pub fn new(first: *const TileBox, along_k: bool, step: usize) -> Self {
            // Across the lines, a row of a box is one term, and an instruction takes 16 rows.
            let (step_bytes, next_box) = match along_k {
                true => (STEP_DEPTH, 16),
                false => (16 * BOX_DEPTH, size_of::<TileBox>()),
            };
            let (next_eight_rows, swizzle_128) = (8 * BOX_DEPTH, 1 << 30);
            // Addresses and distances count 16 bytes. The mask drops the block's rank in its cluster.
            let start = (first as usize as u32 & 0x3ffff) / 16;
            let words = [
                start + (step * step_bytes / 16 + (next_box / 16 << 16)) as u32,
                (next_eight_rows / 16 + swizzle_128) as u32,
            ];
            Self {
                bits: transmute(words),
                along_k,
            }
        }
    }

    /// A type that `multiply` takes.
    pub trait Operand: mma::Factor {
        /// Starts adding A·B, or subtracting it if `negate`, to 64 × `N` sums.
        ///
        /// `N` is a multiple of 16 up to 256. `negate` is a constant, and false for `i8`.
        ///
        /// # Safety
        /// `fence` has been called since `sums` was last touched. Neither it nor the operands are
        /// touched again before a `wait` for this instruction's group.
        unsafe fn start<const N: usize>(
            sums: &mut [[Self::Sum; 4]; N / 8],
            a: Descriptor,
            b: Descriptor,
            negate: bool,
        ) {
            Self::start_or_restart::<N>(sums, a, b, negate, true);
        }

        /// The same, where the sums count as zeros unless `add`. That is faster than clearing them.
        ///
        /// # Safety
        /// That of `start`.
        unsafe fn start_or_restart<const N: usize>(
            sums: &mut [[Self::Sum; 4]; N / 8],
            a: Descriptor,
            b: Descriptor,
            negate: bool,
            add: bool,
        );
    }

    impl Operand for i8 {
        unsafe fn start_or_restart<const N: usize>(
            sums: &mut [[i32; 4]; N / 8],
            a: Descriptor,
            b: Descriptor,
            negate: bool,
            add: bool,
        ) {
            assert!(
                a.along_k && b.along_k && !negate,
                "products of i8 cannot be transposed or negated"
            );
            ptx!(
                "wgmma.mma_async.sync.aligned.m64n{N}k32.s32.s8.s8 {sums:mut}, {a.0}, {b.0}, {add};",
                sm_90a,
            );
        }
    }

    impl<const FRACTION: u32> Operand for Half<FRACTION> {
        unsafe fn start_or_restart<const N: usize>(
            sums: &mut [[f32; 4]; N / 8],
            a: Descriptor,
            b: Descriptor,
            negate: bool,
            add: bool,
        ) {
            let sign = if negate { -1 } else { 1 };
            let across = [!a.along_k as u32, !b.along_k as u32];
            if Self::ONE.to_bits() == f16::ONE.to_bits() {
                ptx!(
                    "wgmma.mma_async.sync.aligned.m64n{N}k16.f32.f16.f16",
                    "{sums:mut}, {a.0}, {b.0}, {add}, {sign}, 1, {across.0}, {across.1};",
                    sm_90a,
                );
            } else {
                ptx!(
                    "wgmma.mma_async.sync.aligned.m64n{N}k16.f32.bf16.bf16",
                    "{sums:mut}, {a.0}, {b.0}, {add}, {sign}, 1, {across.0}, {across.1};",
                    sm_90a,
                );
            }
        }
    }

    /// Orders what the threads did to their sums before the products that follow.
    ///
    /// # Safety
    /// The warpgroup calls it together, as it does the functions below.
    pub unsafe fn fence() {
        ptx!("wgmma.fence.sync.aligned;", sm_90a);
    }

    /// Makes a group of the products started since the last one.
    pub unsafe fn commit() {
        ptx!("wgmma.commit_group.sync.aligned;", sm_90a);
    }

    /// Waits until at most the newest `PENDING` groups are unfinished.
    pub unsafe fn wait<const PENDING: usize>() {
        ptx!("wgmma.wait_group.sync.aligned {PENDING};", sm_90a);
    }

    /// Gives up all but `COUNT` registers a thread, a multiple of 8. The kernel needs `min_blocks`.
    pub unsafe fn release_registers<const COUNT: usize>() {
        ptx!("setmaxnreg.dec.sync.aligned.u32 {COUNT};", sm_90a);
    }

    /// Waits for registers that others give up, until each thread has `COUNT`.
    pub unsafe fn claim_registers<const COUNT: usize>() {
        ptx!("setmaxnreg.inc.sync.aligned.u32 {COUNT};", sm_90a);
    }
}
