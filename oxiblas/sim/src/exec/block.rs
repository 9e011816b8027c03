//! A block's state, which is made once for each host thread and reused for block after block.

use std::collections::HashMap;

use super::barrier::Barriers;
use super::grid::Grid;
use super::storage::Storage;
use super::warp::{Context, Warp};
use super::{Checked, coordinates};
use crate::check::{Clock, Order, SharedShadow};
use crate::error::Space;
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
    pub index: u32,
    warps: Vec<Warp>,
    barriers: Barriers,
    common: Common,
}

/// What the warps of a block share.
pub struct Common {
    pub storage: Storage,
    pub shadow: SharedShadow,
    pub order: Order,
    /// What strong writes have published to this block, by location.
    pub published: HashMap<(Space, u64), Clock>,
}

impl Block {
    pub fn new(grid: &Grid) -> Self {
        let Grid {
            program, launch, ..
        } = *grid;
        let threads = launch.block.iter().product::<u32>() as usize;
        let mut warps: Vec<_> = (0..threads.div_ceil(WARP))
            .map(|index| Warp::new(index, program.rows))
            .collect();
        for warp in &mut warps {
            for &(reg, preset) in &program.presets {
                let first_thread = warp.index * WARP;
                let uniform = match preset {
                    Preset::Constant(value) => value,
                    Preset::BlockSize(axis) => launch.block[axis].into(),
                    Preset::GridSize(axis) => launch.grid[axis].into(),
                    Preset::SharedBytes => launch.shared_bytes.into(),
                    Preset::WarpIndex => warp.index as u64,
                    Preset::BlockIndex(_) => continue,
                    Preset::LaneIndex => {
                        warp.registers.write_bits(
                            reg,
                            &std::array::from_fn(|lane| lane as u64),
                            ALL_LANES,
                        );
                        continue;
                    }
                    Preset::ThreadIndex(axis) => {
                        let index = |lane| {
                            coordinates((first_thread + lane) as u32, launch.block)[axis].into()
                        };
                        warp.registers
                            .write_bits(reg, &std::array::from_fn(index), ALL_LANES);
                        continue;
                    }
                };
                warp.registers.fill(reg, uniform, ALL_LANES);
            }
        }
        let common = Common {
            storage: Storage::new(launch.shared_bytes, program.header.local_bytes, threads),
            shadow: SharedShadow::new(launch.shared_bytes),
            order: Order::new(warps.len()),
            published: HashMap::new(),
        };
        Self {
            index: 0,
            warps,
            barriers: Barriers::default(),
            common,
        }
    }

    pub fn restart(&mut self, grid: &Grid, index: u32) {
        self.index = index;
        self.barriers.clear();
        self.common.shadow.clear();
        self.common.order.restart(index);
        self.common.published.clear();
        let threads = grid.launch.block.iter().product::<u32>() as usize;
        for warp in &mut self.warps {
            warp.restart(ALL_LANES >> ((warp.index + 1) * WARP).saturating_sub(threads));
        }
        let position = coordinates(index, grid.launch.grid);
        for &(reg, preset) in &grid.program.presets {
            if let Preset::BlockIndex(axis) = preset {
                for warp in &mut self.warps {
                    warp.registers.fill(reg, position[axis].into(), ALL_LANES);
                }
            }
        }
    }

    /// Gives each warp one turn.
    pub fn round(&mut self, grid: &Grid) -> Checked<Progress> {
        let mut progress = None;
        for index in 0..self.warps.len() {
            if self.warps[index].paths.can_run() {
                let mut context = Context {
                    grid,
                    block: &mut self.common,
                    warp: &mut self.warps[index],
                    pc: 0,
                };
                progress = progress.max(Some(context.turn()?));
                self.barriers.update(
                    grid.program,
                    &mut self.warps,
                    index,
                    &mut self.common.order,
                )?;
            }
        }
        if self.warps.iter().all(|warp| warp.paths.live == 0) {
            return Ok(Progress::Finished);
        }
        match progress {
            Some(Progress::Spinning) => Ok(Progress::Spinning),
            Some(_) => Ok(Progress::Running),
            None => {
                self.barriers.release_abandoned(
                    grid.program,
                    &mut self.warps,
                    &mut self.common.order,
                )?;
                Ok(Progress::Running)
            }
        }
    }
}
