//! The blocks that run together and can reach one another's shared memory. Without
//! `.reqnctapercluster`, each block is a cluster of its own.

use super::block::{Block, Common, Progress};
use super::grid::Grid;
use super::paths::State;
use super::storage::Request;
use super::warp::{Context, Warp};
use super::{Checked, Trap, coordinates};
use crate::check::{Clock, Touch};
use crate::error::FaultKind;
use crate::program::{Address, MemoryOp, RANK_SHIFT};
use crate::registers::{ALL_LANES, Mask, first_lane, groups};

/// How often the waits on mbarriers may all time out, with no phase completing, before that counts
/// as a deadlock. A kernel may poll a phase while it does other work.
const MAX_TIMEOUTS: u32 = 1 << 14;

/// Made once for each host thread, and reused for cluster after cluster.
pub struct Cluster {
    blocks: Vec<Block>,
    state: ClusterState,
}

/// What any warp of a cluster can reach.
pub struct ClusterState {
    /// By rank.
    pub blocks: Vec<Common>,
    /// The timeouts since an mbarrier last completed a phase.
    pub timeouts: u32,
    /// The past of the threads at `barrier.cluster`, once any has arrived.
    arrivals: Option<Clock>,
    /// The same for its last complete phase.
    released: Clock,
}

/// Where the lanes of a warp stand with `barrier.cluster`.
#[derive(Default)]
pub struct ClusterArrivals {
    /// In the phase that is not complete.
    counted: Mask,
    /// Between their arrival and their wait.
    owing_wait: Mask,
}

impl Cluster {
    pub fn new(grid: &Grid) -> Self {
        let ranks = 0..grid.cluster.iter().product::<u32>() as usize;
        Self {
            blocks: ranks.clone().map(|rank| Block::new(grid, rank)).collect(),
            state: ClusterState {
                blocks: ranks.map(|_| Common::new(grid)).collect(),
                timeouts: 0,
                arrivals: None,
                released: Clock::default(),
            },
        }
    }

    pub fn restart(&mut self, grid: &Grid, index: u32) {
        let position = coordinates(index, grid.clusters());
        for block in &mut self.blocks {
            block.restart(grid, position);
        }
        self.state.blocks.iter_mut().for_each(Common::clear);
        (self.state.timeouts, self.state.arrivals) = (0, None);
    }

    /// Gives each warp a turn, and deals with all of them waiting.
    pub fn round(&mut self, grid: &Grid) -> Checked<Progress> {
        let progress = self.take_turns(grid)?;
        if self.state.blocks.iter().all(|block| block.exited) {
            return Ok(Progress::Finished);
        }
        match progress {
            Some(Progress::Spinning) => {
                if self.time_out_waits() {
                    self.take_turns(grid)?;
                }
                return Ok(Progress::Spinning);
            }
            Some(_) => {}
            None => self.unblock(grid)?,
        }
        Ok(Progress::Running)
    }

    fn take_turns(&mut self, grid: &Grid) -> Checked<Option<Progress>> {
        let mut progress = None;
        for block in &mut self.blocks {
            progress = progress.max(block.round(grid, &mut self.state)?);
        }
        self.release_barrier();
        Ok(progress)
    }

    fn warps(&self) -> impl Iterator<Item = &Warp> {
        self.blocks.iter().flat_map(|block| &block.warps)
    }

    /// Completes `barrier.cluster` if every live thread has arrived.
    fn release_barrier(&mut self) {
        let has_arrived = |warp: &Warp| warp.paths.live & !warp.cluster_arrivals.counted == 0;
        if self.state.arrivals.is_none() || !self.warps().all(has_arrived) {
            return;
        }
        self.state.released = self.state.arrivals.take().unwrap_or_default();
        for Block { warps, order, .. } in &mut self.blocks {
            for warp in warps {
                let exited = !std::mem::take(&mut warp.cluster_arrivals.counted);
                if exited != 0 {
                    self.state.released.join(&order.past(warp.index, exited));
                }
                warp.paths
                    .shift(ALL_LANES, State::Clustering, State::Ready, 0);
            }
        }
    }

    /// Lets every wait on an mbarrier fail, and tells whether there was any.
    fn time_out_waits(&mut self) -> bool {
        let mut any = false;
        for warp in self.blocks.iter_mut().flat_map(|block| &mut block.warps) {
            any |= warp.paths.in_state(State::Watching).next().is_some();
            warp.paths
                .shift(ALL_LANES, State::Watching, State::Ready, 1);
        }
        any
    }

    /// For when no warp can run.
    fn unblock(&mut self, grid: &Grid) -> Checked {
        self.state.timeouts += 1;
        if self
            .blocks
            .iter_mut()
            .any(|block| block.release_abandoned(grid))
        {
            self.state.timeouts = 0;
            return Ok(());
        }
        if self.state.timeouts < MAX_TIMEOUTS && self.time_out_waits() {
            return Ok(());
        }
        // Those at other barriers usually wait for one that watches an mbarrier.
        let paths = self
            .warps()
            .flat_map(|warp| warp.paths.all().iter().map(move |path| (warp, path)));
        let stuck = paths.min_by_key(|(_, path)| path.state != State::Watching);
        stuck.map_or(Ok(()), |(warp, path)| {
            Err(warp.trap(first_lane(path.lanes), path.pc, FaultKind::Deadlock))
        })
    }
}

impl Context<'_> {
    pub fn arrive_in_cluster(&mut self, mask: Mask) -> Checked {
        let arrivals = &mut self.warp.cluster_arrivals;
        let repeating = mask & arrivals.owing_wait;
        arrivals.counted |= mask;
        arrivals.owing_wait |= mask;
        self.require_alternation(repeating)?;
        let past = self.past(mask);
        self.cluster.arrivals.get_or_insert_default().join(&past);
        Ok(())
    }

    /// Gives the lanes that must try again once the barrier is complete.
    pub fn wait_in_cluster(&mut self, mask: Mask) -> Checked<Mask> {
        self.require_alternation(mask & !self.warp.cluster_arrivals.owing_wait)?;
        let arrivals = &mut self.warp.cluster_arrivals;
        let passing = mask & !arrivals.counted;
        if passing != 0 {
            arrivals.owing_wait &= !passing;
            self.order
                .acquire(self.warp.index, passing, &self.cluster.released);
        }
        Ok(mask & !passing)
    }

    fn require_alternation(&self, offenders: Mask) -> Checked {
        if offenders == 0 {
            return Ok(());
        }
        let misuse = "a thread must arrive and wait at `barrier.cluster` in turn";
        Err(self.undefined(first_lane(offenders), misuse))
    }

    /// Runs an access to `.shared::cluster` once for each block that its lanes address.
    pub fn access_cluster(&mut self, address: Address, op: &MemoryOp, mask: Mask) -> Checked {
        let windows = self.addresses(address).map(|address| address >> RANK_SHIFT);
        groups(mask, windows).try_for_each(|group| self.memory_op(op, group))
    }

    /// Turns addresses from `mapa`, which all name one block, into that block's own.
    #[cold]
    pub fn resolve_rank(&self, request: &mut Request) {
        let window = request.addresses[first_lane(request.mask)] >> RANK_SHIFT;
        // Any other window is the block's own, or else out of its bounds.
        if (1..=self.cluster.blocks.len() as u64).contains(&window) {
            request.rank = window as usize - 1;
            request.addresses = request.addresses.map(|at| at % (1 << RANK_SHIFT));
        }
    }

    /// Notes an access to another block, which must not exit before it.
    #[cold]
    pub fn visit(&mut self, request: &Request) -> Checked {
        let observer = self.order.observer(self.warp.index, self.pc, Touch::Read);
        let visit = (observer.access).in_lane(request.lane_of(first_lane(request.mask)));
        let host = &mut self.cluster.blocks[request.rank];
        if host.exited {
            return Err(Trap::at(visit, FaultKind::ExitedBlock));
        }
        host.visits.insert((visit.block, visit.thread()), visit);
        Ok(())
    }
}
