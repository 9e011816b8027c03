//! The description of a launch, and the limits that a card puts on it.

use crate::syntax::Header;

const MAX_THREADS: u128 = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_CLUSTER_BLOCKS: u128 = 8;
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The shape and arguments of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
    /// The arguments, in the order of the `.param` list, each at its declared alignment.
    pub params: &'a [u8],
    /// The compute capability of the card to pose as, times ten.
    pub sm: u32,
}

/// The most shared memory that a block can have on a card of compute capability `sm` (times ten).
pub fn shared_bytes_per_block(sm: u32) -> u32 {
    let kib = match sm {
        ..80 => 64,
        86 | 89 | 120.. => 99,
        80..90 => 163,
        90..120 => 227,
    };
    kib << 10
}

fn volume(extents: [u32; 3]) -> u128 {
    extents.into_iter().map(u128::from).product()
}

fn fits(extents: [u32; 3], limits: [u32; 3]) -> bool {
    extents
        .iter()
        .zip(limits)
        .all(|(extent, limit)| (1..=limit).contains(extent))
}

impl Launch<'_> {
    /// Says why the card would refuse to run this kernel so, if it would.
    pub(crate) fn validate(&self, kernel: &Header) -> Result<(), String> {
        let Self {
            grid,
            block,
            shared_bytes,
            params,
            sm,
        } = *self;
        let max_shared_bytes = shared_bytes_per_block(sm);
        let max_threads = kernel
            .max_block
            .map_or(MAX_THREADS, volume)
            .min(MAX_THREADS);
        let (target, cluster) = (kernel.target, kernel.cluster.unwrap_or([1; 3]));
        Err(if target.sm > sm || target.exclusive && target.sm != sm {
            let suffix = if target.exclusive { "a" } else { "" };
            format!(
                "a kernel for sm_{}{suffix} does not run on sm_{sm}",
                target.sm
            )
        } else if !fits(grid, MAX_GRID) || volume(grid) > u32::MAX.into() {
            format!("the grid {grid:?} is empty, exceeds {MAX_GRID:?}, or has 2^32 blocks or more")
        } else if kernel.cluster.is_some() && target.sm < 90 {
            "clusters need `.target sm_90` or later".into()
        } else if !(1..=MAX_CLUSTER_BLOCKS).contains(&volume(cluster)) {
            format!("the cluster {cluster:?} is empty, or exceeds {MAX_CLUSTER_BLOCKS} blocks")
        } else if (0..3).any(|axis| !grid[axis].is_multiple_of(cluster[axis])) {
            format!("the grid {grid:?} is no multiple of the cluster {cluster:?}")
        } else if !fits(block, MAX_BLOCK) || volume(block) > max_threads {
            format!(
                "the block {block:?} is empty, or exceeds {MAX_BLOCK:?} or {max_threads} threads"
            )
        } else if let Some(required) = kernel.required_block.filter(|&required| required != block) {
            format!("the block is {block:?}, but the kernel requires {required:?}")
        } else if shared_bytes > max_shared_bytes {
            format!("{shared_bytes} bytes of shared memory exceed the limit of {max_shared_bytes}")
        } else if params.len() < kernel.param_bytes as usize {
            format!(
                "the kernel takes {} bytes of arguments, not {}",
                kernel.param_bytes,
                params.len()
            )
        } else {
            return Ok(());
        })
    }
}
