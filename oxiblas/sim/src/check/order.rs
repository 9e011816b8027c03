//! The happens-before relation, as the threads of one block know it.
//!
//! Barriers of a whole block or warp are each one number. Everything rarer (barriers of some warps
//! or lanes, fences, atomics) goes through [`Clock`]s, which stay empty in most kernels.

use super::clock::Agent;
use super::{Clock, Stamp, Touch};
use crate::registers::{ALL_LANES, Mask, WARP, lanes};

/// The threads towards which a fence or an atomic takes effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
}

/// What a thread has learnt from others.
#[derive(Clone, Default)]
pub struct View {
    /// The accesses that are ordered before the thread's next.
    pub known: Clock,
    /// What the thread's strong writes publish in each scope: all that it knew at its last fence.
    fenced: [Clock; 2],
}

impl View {
    pub fn fenced(&self, scope: Scope) -> &Clock {
        &self.fenced[scope as usize]
    }

    pub fn join(&mut self, other: &Self) {
        self.known.join(&other.known);
        for (ours, theirs) in self.fenced.iter_mut().zip(&other.fenced) {
            ours.join(theirs);
        }
    }

    fn is_empty(&self) -> bool {
        self.known.is_empty() && self.fenced(Scope::Block).is_empty()
    }
}

#[derive(Clone, Default)]
struct WarpOrder {
    /// The time of the last barrier of all its lanes.
    synced: u32,
    /// Disjoint sets of lanes that have learnt the same.
    views: Vec<(Mask, View)>,
}

pub struct Order {
    block: u32,
    now: u32,
    /// The time of the last barrier of all its threads.
    settled: u32,
    warps: Vec<WarpOrder>,
}

/// The order as one warp sees it during one instruction.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    /// The access being made, as lane 0's.
    pub access: Stamp,
    pub touch: Touch,
    settled: u32,
    synced: u32,
    views: &'a [(Mask, View)],
}

impl Observer<'_> {
    /// Whether program order or a barrier of the whole block or warp puts `earlier` before `now`.
    #[inline(always)]
    pub fn plainly_follows(&self, earlier: Stamp, now: Stamp) -> bool {
        earlier.is(Touch::Never)
            || earlier.block == now.block
                && (earlier.time < self.settled
                    || earlier.thread() == now.thread()
                    || earlier.warp() == now.warp() && earlier.time < self.synced)
    }

    #[inline(always)]
    pub fn follows(&self, earlier: Stamp, now: Stamp) -> bool {
        self.plainly_follows(earlier, now) || has_learnt(self.views, now.thread() % WARP, earlier)
    }
}

#[cold]
fn has_learnt(views: &[(Mask, View)], lane: usize, earlier: Stamp) -> bool {
    views
        .iter()
        .any(|(lanes, view)| lanes >> lane & 1 != 0 && view.known.contains(earlier))
}

impl Order {
    pub fn new(warps: usize) -> Self {
        Self {
            block: 0,
            now: 0,
            settled: 0,
            warps: vec![WarpOrder::default(); warps],
        }
    }

    pub fn restart(&mut self, block: u32) {
        (self.block, self.now, self.settled) = (block, 0, 0);
        self.warps.fill(WarpOrder::default());
    }

    pub fn observer(&self, warp: usize, pc: usize, touch: Touch) -> Observer<'_> {
        let WarpOrder { synced, views } = &self.warps[warp];
        let access = Stamp::new(self.block, self.now, warp, pc, touch);
        Observer {
            access,
            touch,
            settled: self.settled,
            synced: *synced,
            views,
        }
    }

    /// All that the lanes of `mask` have learnt between them.
    pub fn view(&self, warp: usize, mask: Mask) -> View {
        let mut joined = View::default();
        for (_, view) in self.warps[warp]
            .views
            .iter()
            .filter(|(lanes, _)| lanes & mask != 0)
        {
            joined.join(view);
        }
        joined
    }

    /// Teaches `news` to the lanes of `mask`.
    pub fn learn(&mut self, warp: usize, mask: Mask, news: &View) {
        if news.is_empty() {
            return;
        }
        let views = &mut self.warps[warp].views;
        let mut ignorant = mask;
        for index in 0..views.len() {
            let lanes = views[index].0;
            if lanes & mask != 0 {
                if lanes & !mask != 0 {
                    views.push((lanes & !mask, views[index].1.clone()));
                }
                views[index].0 &= mask;
                views[index].1.join(news);
                ignorant &= !lanes;
            }
        }
        if ignorant != 0 {
            views.push((ignorant, news.clone()));
        }
    }

    /// What the lanes of `mask` bring to a barrier or fence: their past and all they have learnt.
    pub fn testimony(&mut self, warp: usize, mask: Mask) -> View {
        self.now += 1;
        let mut view = self.view(warp, mask);
        if mask == ALL_LANES {
            view.known.include(self.block, Agent::Warp(warp), self.now);
            return view;
        }
        view.known
            .include(self.block, Agent::Warp(warp), self.warps[warp].synced);
        for lane in lanes(mask) {
            view.known
                .include(self.block, Agent::Thread(warp * WARP + lane), self.now);
        }
        view
    }

    pub fn sync_block(&mut self) {
        self.now += 1;
        self.settled = self.now;
        let mut joined = View::default();
        (0..self.warps.len()).for_each(|warp| joined.join(&self.view(warp, ALL_LANES)));
        if !joined.is_empty() {
            self.warps
                .iter_mut()
                .for_each(|warp| warp.views = vec![(ALL_LANES, joined.clone())]);
        }
    }

    pub fn sync_lanes(&mut self, warp: usize, mask: Mask) {
        let view = if mask == ALL_LANES {
            self.now += 1;
            self.warps[warp].synced = self.now;
            self.view(warp, mask)
        } else {
            self.testimony(warp, mask)
        };
        self.learn(warp, mask, &view);
    }

    pub fn fence(&mut self, warp: usize, mask: Mask, scope: Scope) {
        let mut past = self.testimony(warp, mask).known;
        past.include(self.block, Agent::Block, self.settled);
        let for_device = if scope == Scope::Device {
            past.clone()
        } else {
            Clock::default()
        };
        self.learn(
            warp,
            mask,
            &View {
                known: Clock::default(),
                fenced: [past, for_device],
            },
        );
    }

    /// Teaches one thread what was published at a location that it has read.
    pub fn acquire(&mut self, warp: usize, lane: usize, published: &Clock) {
        self.learn(
            warp,
            1 << lane,
            &View {
                known: published.clone(),
                ..View::default()
            },
        );
    }
}
