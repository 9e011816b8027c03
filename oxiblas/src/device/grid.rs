//! The size of a launch.

use oxiblas_core::kernel::Kernel;

use crate::{Error, Result};

/// A count along one to three axes: `n`, `[x, y]` or `[x, y, z]`.
pub trait Extent {
    /// The counts along x, y and z, with 1 for an axis left out.
    fn xyz(self) -> [usize; 3];
}

impl Extent for usize {
    fn xyz(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl Extent for [usize; 2] {
    fn xyz(self) -> [usize; 3] {
        [self[0], self[1], 1]
    }
}

impl Extent for [usize; 3] {
    fn xyz(self) -> [usize; 3] {
        self
    }
}

/// How many blocks a launch has. A grid with none runs nothing, and succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid(Size);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Size {
    Blocks([usize; 3]),
    Threads([usize; 3]),
}

impl Grid {
    /// The most blocks along x, y and z, on every card.
    pub const LIMIT: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

    /// Exactly this many blocks.
    pub fn blocks(blocks: impl Extent) -> Self {
        Self(Size::Blocks(blocks.xyz()))
    }

    /// The fewest of the kernel's blocks, in whole clusters, that have at least this many threads along each axis.
    pub fn covering(threads: impl Extent) -> Self {
        Self(Size::Threads(threads.xyz()))
    }

    /// The blocks along each axis, or `None` for an empty grid.
    pub(super) fn resolve(self, kernel: &Kernel) -> Result<Option<[u32; 3]>> {
        let blocks = match self.0 {
            Size::Blocks(blocks) => blocks,
            Size::Threads(threads) => [0, 1, 2].map(|axis| {
                let cluster = kernel.cluster[axis] as usize;
                let clusters = threads[axis].div_ceil(kernel.block[axis] as usize * cluster);
                clusters.saturating_mul(cluster)
            }),
        };
        if blocks.contains(&0) {
            return Ok(None);
        }
        if (0..3).any(|axis| blocks[axis] > Self::LIMIT[axis] as usize) {
            return Err(Error::Grid {
                kernel: kernel.name,
                blocks,
                limit: Self::LIMIT,
            });
        }
        if (0..3).any(|axis| !blocks[axis].is_multiple_of(kernel.cluster[axis] as usize)) {
            return Err(Error::Cluster {
                kernel: kernel.name,
                blocks,
                cluster: kernel.cluster,
            });
        }
        Ok(Some(blocks.map(|count| count as u32)))
    }
}
