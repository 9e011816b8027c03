//! The interpreter's loop.

use super::block::Progress;
use super::cluster::{ClusterArrivals, ClusterState};
use super::copy::Copies;
use super::grid::Grid;
use super::paths::{Path, Paths, State};
use super::{Checked, Trap};
use crate::check::{Clock, Order};
use crate::error::FaultKind;
use crate::program::{Collective, Op};
use crate::registers::{ALL_LANES, Mask, Registers, WARP, first_lane, lanes, lanes_where};

/// The backward branches that lanes may take before others get a turn.
const LOOP_BUDGET: u32 = 1024;
/// The same for lanes that poll, and so probably wait for those others.
const POLL_BUDGET: u32 = 8;

pub struct Warp {
    /// Its block's position in the grid.
    pub block: u32,
    pub index: usize,
    pub registers: Registers,
    pub paths: Paths,
    pub copies: Copies,
    pub cluster_arrivals: ClusterArrivals,
    /// The groups of bulk stores that each lane has committed.
    pub bulk_groups: [u32; WARP],
    /// In the first warp of a warpgroup, the groups of `wgmma` that it has committed.
    pub product_groups: u32,
    /// The sleeps, and strong accesses that changed nothing, since lanes last rested.
    pub polls: u32,
    loops: u32,
}

impl Warp {
    pub fn new(index: usize, rows: u32) -> Self {
        let registers = Registers::new(rows);
        Self {
            block: 0,
            index,
            registers,
            paths: Paths::default(),
            copies: Copies::default(),
            cluster_arrivals: ClusterArrivals::default(),
            bulk_groups: [0; WARP],
            product_groups: 0,
            polls: 0,
            loops: 0,
        }
    }

    pub fn restart(&mut self, block: u32, live: Mask) {
        self.block = block;
        self.paths.restart(live);
        self.copies.clear();
        self.cluster_arrivals = ClusterArrivals::default();
        (self.bulk_groups, self.product_groups) = ([0; WARP], 0);
    }

    /// `mask`, or all 32 lanes if it lacks only lanes that have exited or never existed.
    pub fn completed(&self, mask: Mask) -> Mask {
        if mask == self.paths.live {
            ALL_LANES
        } else {
            mask
        }
    }

    pub fn trap(&self, lane: usize, pc: usize, kind: FaultKind) -> Box<Trap> {
        Box::new(Trap {
            kind,
            block: self.block,
            thread: self.index * WARP + lane,
            pc,
            other: None,
        })
    }
}

/// All that an instruction can reach.
pub struct Context<'a> {
    pub grid: &'a Grid<'a>,
    pub cluster: &'a mut ClusterState,
    /// The block's position in the cluster.
    pub rank: usize,
    pub order: &'a mut Order,
    pub warp: &'a mut Warp,
    /// The instruction being run.
    pub pc: usize,
}

impl<'a> Context<'a> {
    pub fn trap(&self, lane: usize, kind: FaultKind) -> Box<Trap> {
        self.warp.trap(lane, self.pc, kind)
    }

    pub fn undefined(&self, lane: usize, misuse: &'static str) -> Box<Trap> {
        self.trap(lane, FaultKind::Undefined(misuse))
    }

    /// All that precedes this instruction in the lanes of `mask`.
    pub fn past(&mut self, mask: Mask) -> Clock {
        self.order.past(self.warp.index, self.warp.completed(mask))
    }

    /// Runs the warp until each lane has exited, waits or rests.
    pub fn turn(&mut self) -> Checked<Progress> {
        (self.warp.loops, self.warp.polls) = (0, 0);
        let mut progress = None;
        while let Some((path, stop)) = self.warp.paths.take_next() {
            progress = progress.max(self.follow(path, stop)?);
            self.gather()?;
        }
        self.warp
            .paths
            .shift(ALL_LANES, State::Resting, State::Ready, 0);
        Ok(progress.unwrap_or(Progress::Running))
    }

    /// Runs lanes together until they part, wait, or reach `stop`. If they rest, says how they fare.
    fn follow(
        &mut self,
        Path {
            mut pc, mut lanes, ..
        }: Path,
        stop: usize,
    ) -> Checked<Option<Progress>> {
        let instructions = &self.grid.program.instructions[..];
        while pc < stop {
            let instruction = &instructions[pc];
            let mut active = instruction
                .guard
                .map_or(lanes, |guard| lanes & self.warp.registers.test(guard));
            self.pc = pc;
            pc += 1;
            if active == 0 {
                continue;
            }
            let (destination, state) = match &instruction.op {
                Op::Compute(compute) => {
                    compute(&mut self.warp.registers, active);
                    continue;
                }
                Op::Memory(op) => {
                    self.memory_op(op, active)?;
                    continue;
                }
                Op::Sleep => {
                    self.warp.polls += 1;
                    continue;
                }
                Op::Collective { members, op } => {
                    let members = self.warp.registers.read::<u32>(*members);
                    if active == self.warp.paths.live && *members == [ALL_LANES; WARP] {
                        self.collective(op, active)?;
                        continue;
                    }
                    (self.pc, State::Gathering)
                }
                Op::Barrier(_) => (self.pc, State::Arriving),
                Op::Warpgroup(_) => (self.pc, State::Assembling),
                Op::WaitInCluster => {
                    active = self.wait_in_cluster(active)?;
                    (self.pc, State::Clustering)
                }
                Op::WaitForPhase(wait) => {
                    active = self.test_phase(wait, active)?;
                    (self.pc, State::Watching)
                }
                Op::Exit => {
                    self.warp.paths.live &= !active;
                    lanes &= !active;
                    break;
                }
                &Op::Branch { target } => {
                    if target < pc
                        && let Some(progress) = self.tire()
                    {
                        self.warp.paths.park(target, active, State::Resting);
                        self.warp.paths.park(pc, lanes & !active, State::Ready);
                        return Ok(Some(progress));
                    }
                    if active == lanes {
                        pc = target;
                        continue;
                    }
                    (target, State::Ready)
                }
            };
            self.warp.paths.park(destination, active, state);
            lanes &= !active;
            break;
        }
        self.warp.paths.park(pc, lanes, State::Ready);
        Ok(None)
    }

    /// Counts a backward branch, and tells if it is time to rest.
    fn tire(&mut self) -> Option<Progress> {
        self.warp.loops += 1;
        let polling = self.warp.polls.min(self.warp.loops) >= POLL_BUDGET;
        (polling || self.warp.loops >= LOOP_BUDGET).then(|| {
            (self.warp.loops, self.warp.polls) = (0, 0);
            if polling {
                Progress::Spinning
            } else {
                Progress::Running
            }
        })
    }

    /// Runs each collective instruction whose members have all arrived.
    fn gather(&mut self) -> Checked {
        while let Some((op, group)) = self.complete_group()? {
            self.collective(op, group)?;
            self.warp
                .paths
                .shift(group, State::Gathering, State::Ready, 1);
        }
        Ok(())
    }

    /// Finds such an instruction and its lanes, and makes it the current one.
    fn complete_group(&mut self) -> Checked<Option<(&'a Collective, Mask)>> {
        let (warp, instructions) = (&*self.warp, &self.grid.program.instructions);
        let gathering = || {
            warp.paths.in_state(State::Gathering).filter_map(|path| {
                match &instructions[path.pc].op {
                    Op::Collective { members, op } => {
                        Some((path, warp.registers.read::<u32>(*members), &**op))
                    }
                    _ => None,
                }
            })
        };
        for (path, members, op) in gathering() {
            self.pc = path.pc;
            for lane in lanes(path.lanes) {
                if members[lane] >> lane & 1 == 0 {
                    return Err(self.undefined(lane, "a lane is not in its own member mask"));
                }
                // Lanes may meet at different `bar.warp.sync` instructions.
                let arrived = gathering()
                    .filter(|&(other, _, its_op)| {
                        other.pc == path.pc
                            || matches!((op, its_op), (Collective::Sync, Collective::Sync))
                    })
                    .map(|(other, theirs, _)| {
                        other.lanes & lanes_where(|l| theirs[l] == members[lane])
                    })
                    .fold(0, |all, lanes| all | lanes);
                let group = members[lane] & warp.paths.live;
                if group & !arrived == 0 {
                    return Ok(Some((op, group)));
                }
            }
        }
        Ok(None)
    }

    fn collective(&mut self, op: &Collective, group: Mask) -> Checked {
        match op {
            Collective::Exchange(exchange) => exchange(&mut self.warp.registers, group),
            Collective::Sync => self
                .order
                .sync_lanes(self.warp.index, self.warp.completed(group)),
            _ if group != ALL_LANES => {
                let misuse = "a matrix instruction needs all 32 lanes";
                return Err(self.undefined(first_lane(group), misuse));
            }
            Collective::Multiply(multiply) => multiply(&mut self.warp.registers, group),
            Collective::LoadMatrices(matrices) => self.load_matrices(matrices)?,
            Collective::StoreMatrices(matrices) => self.store_matrices(matrices)?,
        }
        Ok(())
    }
}
