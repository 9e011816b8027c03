//! Hands the clusters of a launch to host threads.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use super::block::Progress;
use super::cluster::Cluster;
use super::{Trap, coordinates};
use crate::check::{Clock, GlobalShadow};
use crate::error::{Access, Fault};
use crate::launch::Launch;
use crate::memory::{Memory, lock};
use crate::program::Program;

/// A launch that ends sooner than this would not repay starting threads.
const SOLO_TIME: Duration = Duration::from_micros(200);
/// The most clusters that a host thread keeps going while they all wait for others.
const MAX_RESIDENT_CLUSTERS: usize = 512;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// What the blocks of a launch share.
pub struct Grid<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub memory: &'a Memory,
    /// The blocks of a cluster along each axis.
    pub cluster: [u32; 3],
    pub shadow: GlobalShadow,
    /// What strong writes have published to the whole device, by address.
    pub published: Mutex<HashMap<u64, Clock>>,
    cluster_count: u64,
    next_cluster: AtomicU64,
    failed: AtomicBool,
    fault: Mutex<Option<(u32, Fault)>>,
}

/// Runs a launch that has been validated.
pub fn run(program: &Program, memory: &Memory, launch: &Launch<'_>) -> Result<(), Fault> {
    let cluster = program.header.cluster.unwrap_or([1; 3]);
    let volume = |extents: [u32; 3]| extents.into_iter().map(u64::from).product::<u64>();
    let grid = Grid {
        program,
        launch,
        memory,
        cluster,
        shadow: GlobalShadow::new(),
        published: Mutex::default(),
        cluster_count: volume(launch.grid) / volume(cluster),
        next_cluster: AtomicU64::new(0),
        failed: AtomicBool::new(false),
        fault: Mutex::new(None),
    };
    thread::scope(|scope| {
        let (start, mut alone) = (Instant::now(), true);
        grid.work(|| {
            if alone && start.elapsed() > SOLO_TIME {
                alone = false;
                let waiting = grid
                    .cluster_count
                    .saturating_sub(grid.next_cluster.load(Relaxed));
                for _ in 0..waiting.min(*CORES as u64 - 1) {
                    // If the host has no thread to spare, this one does the work.
                    let _ = thread::Builder::new().spawn_scoped(scope, || grid.work(|| {}));
                }
            }
        });
    });
    lock(&grid.fault)
        .take()
        .map_or(Ok(()), |(_, fault)| Err(fault))
}

impl Grid<'_> {
    /// The clusters along each axis.
    pub fn clusters(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis] / self.cluster[axis])
    }

    /// The threads of a block.
    pub fn threads(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }

    /// Runs clusters until none is left. Usually that is one at a time, but one that spins may
    /// be waiting for one that has not started.
    fn work(&self, mut between_rounds: impl FnMut()) {
        let (mut resident, mut spare) = (Vec::<Cluster>::new(), Vec::new());
        let mut stalled = true;
        while !self.failed.load(Relaxed) {
            if stalled {
                match (resident.len() < MAX_RESIDENT_CLUSTERS)
                    .then(|| self.claim())
                    .flatten()
                {
                    Some(index) => {
                        let mut cluster = spare.pop().unwrap_or_else(|| Cluster::new(self));
                        cluster.restart(self, index);
                        resident.push(cluster);
                    }
                    None if resident.is_empty() => return,
                    None => thread::yield_now(),
                }
            }
            stalled = true;
            for slot in (0..resident.len()).rev() {
                match resident[slot].round(self) {
                    Ok(Progress::Finished) => spare.push(resident.swap_remove(slot)),
                    Ok(Progress::Running) => stalled = false,
                    Ok(Progress::Spinning) => {}
                    Err(trap) => return self.fail(*trap),
                }
            }
            between_rounds();
        }
    }

    fn claim(&self) -> Option<u32> {
        let index = self.next_cluster.fetch_add(1, Relaxed);
        (index < self.cluster_count).then_some(index as u32)
    }

    /// Stops the launch. Of faults found at the same time, the first block's is reported.
    fn fail(&self, trap: Trap) {
        let index = trap.block;
        let locate = |block, thread: usize, pc: usize| Access {
            block: coordinates(block, self.launch.grid),
            thread: coordinates(thread as u32, self.launch.block),
            ptx_line: self.program.instructions[pc].line,
        };
        let Access {
            block,
            thread,
            ptx_line,
        } = locate(index, trap.thread, trap.pc);
        let other = trap
            .other
            .map(|other| locate(other.block, other.thread(), other.pc()));
        let mut fault = lock(&self.fault);
        if fault.as_ref().is_none_or(|(first, _)| index < *first) {
            *fault = Some((
                index,
                Fault {
                    kind: trap.kind,
                    block,
                    thread,
                    ptx_line,
                    other,
                },
            ));
        }
        self.failed.store(true, Relaxed);
    }
}
