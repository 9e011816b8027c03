//! Where the compiler refuses instead of running out of time or stack. docs/language.md lists them.

/// Variants of one kernel.
pub const VARIANTS: usize = 1024;
/// Expressions, calls and constants inside one another.
pub const NESTING: usize = 512;
/// Brackets, and operators of one statement, round any token.
pub const BRACKETS: usize = 128;
pub const OPERATORS: usize = 512;
/// Types that one type is written with, counting repeats.
pub const TYPE_PARTS: usize = 16_384;
/// Work on one variant, counted in expressions evaluated and scalars copied.
pub const STEPS: usize = 4_000_000;
/// Trips of a `for` loop with constant bounds that is unrolled without being asked.
pub const AUTOMATIC_UNROLL: u64 = 32;
/// The product of the trips of such loops inside one another.
pub const AUTOMATIC_UNROLL_NEST: u64 = 4096;
/// Calls of one function inside one another.
pub const RECURSION: usize = 16;
/// Scalars in one value that is moved as a whole.
pub const LEAVES: usize = 65_536;
/// Bytes of any type.
pub const TYPE_BYTES: u64 = 1 << 30;
/// Shared memory of a block on the roomiest card.
pub const SHARED_BYTES: u64 = 227 * 1024;
/// Local memory of a thread.
pub const LOCAL_BYTES: u64 = 512 * 1024;
/// The arguments of a launch, leaving room for the address of the fault record.
pub const PARAM_BYTES: u64 = 4096 - 8;
/// Threads of a block along x, y and z; the first is also the limit of their product.
pub const THREADS: [u32; 3] = [1024, 1024, 64];
/// Run-time checks that a fault record can tell apart.
pub const CHECKS: usize = u16::MAX as usize - 1;
/// Scalars in one `println!`.
pub const PRINTED: usize = 256;
/// What a kernel prints between synchronisations: a word for each call and for each scalar.
pub const LOG_WORDS: usize = 1 << 17;
/// Blocks on one multiprocessor.
pub const RESIDENT_BLOCKS: u32 = 32;
/// Blocks of a cluster.
pub const CLUSTER: u32 = 8;
