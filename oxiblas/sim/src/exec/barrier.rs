//! A block's sixteen barriers. They count warps, and a warp arrives when all its live lanes have.

use super::Checked;
use super::paths::State;
use super::warp::Warp;
use crate::check::{Order, View};
use crate::error::FaultKind;
use crate::program::{Barrier, Op, Program};
use crate::registers::{ALL_LANES, Mask, WARP, first_lane, lanes};

/// A set of warps, one bit each.
type WarpSet = u32;

#[derive(Default)]
pub struct Barriers {
    phases: [Phase; 16],
    exited: WarpSet,
}

/// The arrivals at a barrier since it last completed.
#[derive(Default)]
struct Phase {
    /// The number of warps that complete it, unless that is all that are live.
    expected: Option<u32>,
    arrivals: u32,
    waiting: WarpSet,
    /// The past of the warps that arrived without waiting.
    testimony: View,
    ayes: u32,
    noes: u32,
}

/// The barrier instructions at which lanes of `warp` are in `state`.
fn barriers_of<'p>(
    program: &'p Program,
    warp: &Warp,
    state: State,
) -> impl Iterator<Item = (usize, Mask, &'p Barrier)> {
    warp.paths
        .in_state(state)
        .filter_map(|path| match &program.instructions[path.pc].op {
            Op::Barrier(barrier) => Some((path.pc, path.lanes, &**barrier)),
            _ => None,
        })
}

impl Barriers {
    pub fn clear(&mut self) {
        self.exited = 0;
        for phase in self.phases.iter_mut().filter(|phase| phase.arrivals > 0) {
            *phase = Phase::default();
        }
    }

    /// Takes note of how a warp's turn ended, and releases the barriers that this completes.
    pub fn update(
        &mut self,
        program: &Program,
        warps: &mut [Warp],
        index: usize,
        order: &mut Order,
    ) -> Checked {
        let paths = &warps[index].paths;
        if paths.live == 0 {
            self.exited |= 1 << index;
        } else if paths.all().iter().all(|path| path.state == State::Arriving) {
            self.arrive(program, &mut warps[index], order)?;
        }
        let live = warps.len() as u32 - self.exited.count_ones();
        for phase in self.phases.iter_mut().filter(|phase| phase.arrivals > 0) {
            if phase.arrivals >= phase.expected.unwrap_or(live) {
                std::mem::take(phase).release(program, warps, order);
            }
        }
        Ok(())
    }

    fn arrive(&mut self, program: &Program, warp: &mut Warp, order: &mut Order) -> Checked {
        let (mut agreed, mut ayes, mut noes) = (None, 0, 0);
        for (pc, lanes, barrier) in barriers_of(program, warp, State::Arriving) {
            let lane = first_lane(lanes);
            let operand = |reg| warp.registers.read::<u32>(reg)[lane];
            let request = (
                operand(barrier.id),
                barrier.threads.map(operand),
                barrier.waits,
            );
            let expected = request.1.map(|threads| threads / WARP as u32);
            let misuse = match self.phases.get(request.0 as usize) {
                None => Some("a barrier's number must be below 16"),
                _ if request
                    .1
                    .is_some_and(|threads| threads == 0 || threads % WARP as u32 != 0) =>
                {
                    Some("a barrier's thread count must be a positive multiple of 32")
                }
                Some(phase)
                    if phase.arrivals > 0
                        && phase.expected.zip(expected).is_some_and(|(a, b)| a != b) =>
                {
                    Some("warps disagree on a barrier's thread count")
                }
                _ => None,
            };
            if let Some(misuse) = misuse {
                return Err(warp.trap(lane, pc, FaultKind::Undefined(misuse)));
            }
            if *agreed.get_or_insert(request) != request {
                return Err(warp.trap(lane, pc, FaultKind::Deadlock));
            }
            if let Some(reduction) = &barrier.reduction {
                let votes = warp.registers.test(reduction.vote);
                ayes += (lanes & votes).count_ones();
                noes += (lanes & !votes).count_ones();
            }
        }
        let Some((id, threads, waits)) = agreed else {
            return Ok(());
        };
        let phase = &mut self.phases[id as usize];
        phase.expected = phase
            .expected
            .or(threads.map(|threads| threads / WARP as u32));
        phase.arrivals += 1;
        phase.ayes += ayes;
        phase.noes += noes;
        if !waits {
            phase
                .testimony
                .join(&order.testimony(warp.index, ALL_LANES));
            warp.paths
                .shift(ALL_LANES, State::Arriving, State::Ready, 1);
        } else {
            phase.waiting |= 1 << warp.index;
            warp.paths
                .shift(ALL_LANES, State::Arriving, State::Blocked, 0);
        }
        Ok(())
    }

    /// For when no warp can run: releases a barrier that lacks only warps that have exited, and
    /// tells whether there was one.
    pub fn release_abandoned(
        &mut self,
        program: &Program,
        warps: &mut [Warp],
        order: &mut Order,
    ) -> bool {
        let exited = self.exited.count_ones();
        let abandoned = |phase: &&mut Phase| {
            phase.waiting != 0
                && phase
                    .expected
                    .is_some_and(|warps| phase.arrivals + exited >= warps)
        };
        let Some(phase) = self.phases.iter_mut().find(abandoned) else {
            return false;
        };
        std::mem::take(phase).release(program, warps, order);
        true
    }
}

impl Phase {
    fn release(self, program: &Program, warps: &mut [Warp], order: &mut Order) {
        if self.expected.is_none() || self.waiting.count_ones() as usize == warps.len() {
            order.sync_block();
        } else {
            order.sync_warps(lanes(self.waiting), self.testimony);
        }
        for index in lanes(self.waiting) {
            let warp = &mut warps[index];
            let reductions: Vec<_> = barriers_of(program, warp, State::Blocked)
                .filter_map(|(_, lanes, barrier)| Some((lanes, barrier.reduction.as_ref()?)))
                .collect();
            for (lanes, reduction) in reductions {
                warp.registers.fill(
                    reduction.result,
                    (reduction.tally)(self.ayes, self.noes).into(),
                    lanes,
                );
            }
            warp.paths.shift(ALL_LANES, State::Blocked, State::Ready, 1);
        }
    }
}
