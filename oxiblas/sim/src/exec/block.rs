//! A block's state, and the turns of its warps.

use std::collections::{BTreeMap, HashMap};

use super::barrier::Barriers;
use super::cluster::ClusterState;
use super::grid::Grid;
use super::mbarrier::Mbarriers;
use super::paths::State;
use super::storage::Storage;
use super::warp::{Context, Warp};
use super::{Checked, Trap, coordinates};
use crate::check::{Clock, Order, SharedShadow, Stamp};
use crate::error::{FaultKind, Space};
use crate::program::Preset;
use crate::registers::{ALL_LANES, WARP};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Finished,
    /// Polling memory that does not change.
    Spinning,
    Running,
}

pub struct Block {
    /// The position in its cluster.
    rank: usize,
    pub warps: Vec<Warp>,
    pub order: Order,
    barriers: Barriers,
}

/// The part of a block that the whole cluster can reach.
pub struct Common {
    pub storage: Storage,
    pub shadow: SharedShadow,
    pub mbarriers: Mbarriers,
    /// What strong writes have published to this block, by location.
    pub published: HashMap<(Space, u64), Clock>,
    /// The last access by each thread of other blocks.
    pub visits: BTreeMap<(u32, usize), Stamp>,
    pub exited: bool,
}

impl Common {
    pub fn new(grid: &Grid) -> Self {
        let (shared_bytes, local_bytes) =
            (grid.launch.shared_bytes, grid.program.header.local_bytes);
        Self {
            storage: Storage::new(shared_bytes, local_bytes, grid.threads()),
            shadow: SharedShadow::new(shared_bytes),
            mbarriers: Mbarriers::default(),
            published: HashMap::new(),
            visits: BTreeMap::new(),
            exited: false,
        }
    }

    pub fn clear(&mut self) {
        self.shadow.clear();
        self.mbarriers = Mbarriers::default();
        self.published.clear();
        self.visits.clear();
        self.exited = false;
    }
}

impl Block {
    pub fn new(grid: &Grid, rank: usize) -> Self {
        let mut warps: Vec<_> = (0..grid.threads().div_ceil(WARP))
            .map(|index| Warp::new(index, grid.program.rows))
            .collect();
        for warp in &mut warps {
            fill_lasting_presets(grid, rank, warp);
        }
        Self {
            rank,
            order: Order::new(warps.len()),
            warps,
            barriers: Barriers::default(),
        }
    }

    /// Starts again, in the cluster at `cluster_position`.
    pub fn restart(&mut self, grid: &Grid, cluster_position: [u32; 3]) {
        let within = coordinates(self.rank as u32, grid.cluster);
        let position @ [x, y, z] =
            [0, 1, 2].map(|axis| cluster_position[axis] * grid.cluster[axis] + within[axis]);
        let index = x + grid.launch.grid[0] * (y + grid.launch.grid[1] * z);
        self.barriers.clear();
        self.order.restart(index);
        for warp in &mut self.warps {
            let missing = ((warp.index + 1) * WARP).saturating_sub(grid.threads());
            warp.restart(index, ALL_LANES >> missing);
        }
        for &(reg, preset) in &grid.program.presets {
            let value = match preset {
                Preset::BlockIndex(axis) => position[axis],
                Preset::ClusterIndex(axis) => cluster_position[axis],
                _ => continue,
            };
            for warp in &mut self.warps {
                warp.registers.fill(reg, value.into(), ALL_LANES);
            }
        }
    }

    /// Gives each warp that can run one turn, and says how they fare if there is any.
    pub fn round(&mut self, grid: &Grid, cluster: &mut ClusterState) -> Checked<Option<Progress>> {
        if cluster.blocks[self.rank].mbarriers.take_news() {
            for warp in &mut self.warps {
                warp.paths
                    .shift(ALL_LANES, State::Watching, State::Ready, 0);
            }
        }
        let mut progress = None;
        for index in 0..self.warps.len() {
            if self.warps[index].paths.can_run() {
                progress = progress.max(Some(self.context(grid, cluster, index, 0).turn()?));
                self.barriers
                    .update(grid.program, &mut self.warps, index, &mut self.order)?;
                self.run_warpgroup_of(index, grid, cluster)?;
            }
        }
        if progress.is_some() && self.warps.iter().all(|warp| warp.paths.live == 0) {
            self.exit(&mut cluster.blocks[self.rank])?;
        }
        Ok(progress)
    }

    pub fn context<'a>(
        &'a mut self,
        grid: &'a Grid<'a>,
        cluster: &'a mut ClusterState,
        warp: usize,
        pc: usize,
    ) -> Context<'a> {
        Context {
            grid,
            cluster,
            rank: self.rank,
            order: &mut self.order,
            warp: &mut self.warps[warp],
            pc,
        }
    }

    /// Releases a barrier that lacks only warps that have exited, and tells whether there was one.
    pub fn release_abandoned(&mut self, grid: &Grid) -> bool {
        self.barriers
            .release_abandoned(grid.program, &mut self.warps, &mut self.order)
    }

    /// An access from another block that no thread here has heard of could as well come later.
    fn exit(&self, common: &mut Common) -> Checked {
        common.exited = true;
        let unheard = (common.visits.values()).find(|&&visit| !self.order.has_heard_of(visit));
        unheard.map_or(Ok(()), |&visit| {
            Err(Trap::at(visit, FaultKind::ExitedBlock))
        })
    }
}

/// Fills the presets that are the same in every cluster.
fn fill_lasting_presets(grid: &Grid, rank: usize, warp: &mut Warp) {
    let (launch, first_thread) = (grid.launch, (warp.index * WARP) as u32);
    for &(reg, preset) in &grid.program.presets {
        let mut by_lane = |value: &dyn Fn(u32) -> u32| {
            let values = std::array::from_fn(|lane| value(lane as u32).into());
            warp.registers.write_bits(reg, &values, ALL_LANES);
        };
        let uniform = match preset {
            Preset::Constant(value) => value,
            Preset::BlockSize(axis) => launch.block[axis].into(),
            Preset::GridSize(axis) => launch.grid[axis].into(),
            Preset::ClusterSize(axis) => grid.cluster[axis].into(),
            Preset::ClusterCount(axis) => grid.clusters()[axis].into(),
            Preset::IndexInCluster(axis) => coordinates(rank as u32, grid.cluster)[axis].into(),
            Preset::Rank => rank as u64,
            Preset::RankCount => grid.cluster.iter().product::<u32>().into(),
            Preset::SharedBytes => launch.shared_bytes.into(),
            Preset::WarpIndex => warp.index as u64,
            Preset::BlockIndex(_) | Preset::ClusterIndex(_) => continue,
            Preset::LaneIndex => {
                by_lane(&|lane| lane);
                continue;
            }
            Preset::ThreadIndex(axis) => {
                by_lane(&|lane| coordinates(first_thread + lane, launch.block)[axis]);
                continue;
            }
        };
        warp.registers.fill(reg, uniform, ALL_LANES);
    }
}
