//! Where the lanes of a diverged warp are.
//!
//! The lanes that are furthest behind run first, until they catch up with others and merge. That
//! reconverges structured code without any analysis. Correctness does not rest on it, since
//! instructions that involve several lanes wait for them.

use crate::registers::Mask;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Has looped for long enough to let other lanes and warps have a turn.
    Resting,
    /// At an instruction that waits for other lanes of the warp.
    Gathering,
    /// At a block barrier that has not counted this warp yet.
    Arriving,
    /// Counted, and waiting for other warps.
    Blocked,
    /// At `barrier.cluster.wait`.
    Clustering,
    /// At a wait for an mbarrier's phase, which has failed but not yet timed out.
    Watching,
    /// At a `wgmma` instruction, which waits for the whole warpgroup.
    Assembling,
}

#[derive(Clone, Copy)]
pub struct Path {
    pub pc: usize,
    pub lanes: Mask,
    pub state: State,
}

#[derive(Default)]
pub struct Paths {
    /// The lanes that exist and have not exited.
    pub live: Mask,
    /// Every live lane that is not running at this moment is in exactly one.
    parked: Vec<Path>,
}

impl Paths {
    pub fn restart(&mut self, live: Mask) {
        self.live = live;
        self.parked.clear();
        self.park(0, live, State::Ready);
    }

    pub fn park(&mut self, pc: usize, lanes: Mask, state: State) {
        match self
            .parked
            .iter_mut()
            .find(|path| (path.pc, path.state) == (pc, state))
        {
            Some(path) => path.lanes |= lanes,
            None if lanes == 0 => {}
            None => self.parked.push(Path { pc, lanes, state }),
        }
    }

    pub fn all(&self) -> &[Path] {
        &self.parked
    }

    pub fn in_state(&self, state: State) -> impl Iterator<Item = Path> {
        self.parked
            .iter()
            .copied()
            .filter(move |path| path.state == state)
    }

    pub fn can_run(&self) -> bool {
        self.in_state(State::Ready).next().is_some()
    }

    /// Takes the path to run next, and gives the instruction at which it should stop for another.
    pub fn take_next(&mut self) -> Option<(Path, usize)> {
        let pc = self.in_state(State::Ready).map(|path| path.pc).min()?;
        let index = self
            .parked
            .iter()
            .position(|path| (path.pc, path.state) == (pc, State::Ready))?;
        let path = self.parked.swap_remove(index);
        Some((
            path,
            self.in_state(State::Ready)
                .map(|path| path.pc)
                .min()
                .unwrap_or(usize::MAX),
        ))
    }

    /// Puts the lanes of `mask` that are in state `from` into state `to`, `steps` instructions on.
    pub fn shift(&mut self, mask: Mask, from: State, to: State, steps: usize) {
        while let Some(index) = self
            .parked
            .iter()
            .position(|path| path.state == from && path.lanes & mask != 0)
        {
            let Path { pc, lanes, .. } = self.parked.swap_remove(index);
            self.park(pc, lanes & !mask, from);
            self.park(pc + steps, lanes & mask, to);
        }
    }
}
