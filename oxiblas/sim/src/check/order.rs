//! The happens-before relation, as the threads of one block know it.
//!
//! Barriers of a whole block or warp are each one number. Everything rarer (barriers of some warps
//! or lanes, fences, atomics) goes through [`Clock`]s, which stay empty in most kernels.

use std::cell::Cell;

use super::clock::Agent;
use super::{Clock, Stamp, Ticket, Touch};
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
    memo: Memo,
}

/// Recent findings that a thread follows a ticket: the ticket's block, the ticket and the thread.
/// A tile's thousands of pieces all ask the same, and what is known stays known.
type Memo = [Cell<Option<(u32, u32, usize)>>; 16];

/// The order as one warp sees it during one instruction.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    /// The access being made, as lane 0's unless one lane makes all of it.
    pub access: Stamp,
    /// What is kept of the index of an address to get its lane.
    lane_bits: usize,
    pub touch: Touch,
    settled: u32,
    synced: u32,
    views: &'a [(Mask, View)],
    memo: &'a Memo,
}

impl Observer<'_> {
    /// For an access all of whose addresses are `lane`'s. An asynchronous one has a ticket.
    pub fn issued_by(mut self, lane: usize, ticket: Option<Ticket>) -> Self {
        (self.access, self.lane_bits) = (self.access.in_lane(lane), 0);
        if let Some(Ticket(ticket)) = ticket {
            self.access.time = ticket;
        }
        self
    }

    /// The record of the access to the `index`th address.
    #[inline(always)]
    pub fn stamp(&self, index: usize) -> Stamp {
        self.access.in_lane(index & self.lane_bits)
    }

    /// Whether program order or a barrier of the whole block or warp puts `earlier` before `now`.
    #[inline(always)]
    pub fn plainly_follows(&self, earlier: Stamp, now: Stamp) -> bool {
        earlier.is(Touch::Never)
            || earlier.block == now.block
                && earlier.ticket().is_none()
                && (earlier.time < self.settled
                    || earlier.thread() == now.thread()
                    || earlier.warp() == now.warp() && earlier.time < self.synced)
    }

    #[inline(always)]
    pub fn follows(&self, earlier: Stamp, now: Stamp) -> bool {
        self.plainly_follows(earlier, now)
            || match earlier.ticket() {
                Some(ticket) => self.follows_ticket(ticket, earlier, now.thread()),
                None => has_learnt(self.views, now.thread() % WARP, earlier),
            }
    }

    #[inline(always)]
    fn follows_ticket(&self, ticket: Ticket, earlier: Stamp, thread: usize) -> bool {
        let slot = &self.memo[ticket.channel() % self.memo.len()];
        let finding = Some((earlier.block, ticket.0, thread));
        if slot.get() != finding && has_learnt(self.views, thread % WARP, earlier) {
            slot.set(finding);
        }
        slot.get() == finding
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
            memo: Memo::default(),
        }
    }

    pub fn restart(&mut self, block: u32) {
        (self.block, self.now, self.settled) = (block, 0, 0);
        self.warps.fill(WarpOrder::default());
        self.memo = Memo::default();
    }

    pub fn observer(&self, warp: usize, pc: usize, touch: Touch) -> Observer<'_> {
        let WarpOrder { synced, views } = &self.warps[warp];
        let access = Stamp::new(self.block, self.now, warp, pc, touch);
        Observer {
            access,
            lane_bits: WARP - 1,
            touch,
            settled: self.settled,
            synced: *synced,
            views,
            memo: &self.memo,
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

    /// The same as a clock that threads of other blocks can learn too.
    pub fn past(&mut self, warp: usize, mask: Mask) -> Clock {
        let mut past = self.testimony(warp, mask).known;
        past.include(self.block, Agent::Block, self.settled);
        past
    }

    /// Whether any thread has learnt of an access by another block.
    pub fn has_heard_of(&self, access: Stamp) -> bool {
        let mut views = self.warps.iter().flat_map(|warp| &warp.views);
        views.any(|(_, view)| view.known.contains(access))
    }

    /// A barrier of some warps, which also learn `news`.
    pub fn sync_warps(&mut self, warps: impl Iterator<Item = usize> + Clone, mut news: View) {
        for warp in warps.clone() {
            news.join(&self.testimony(warp, ALL_LANES));
        }
        warps.for_each(|warp| self.learn(warp, ALL_LANES, &news));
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
        let past = self.past(warp, mask);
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

    /// Teaches the lanes of `mask` that the block's work up to `ticket` is complete.
    pub fn redeem(&mut self, warp: usize, mask: Mask, ticket: Ticket) {
        let mut complete = Clock::default();
        complete.include_ticket(self.block, ticket);
        self.acquire(warp, mask, &complete);
    }

    /// Teaches the lanes of `mask` what was published at a location that they have read.
    pub fn acquire(&mut self, warp: usize, mask: Mask, published: &Clock) {
        self.learn(
            warp,
            mask,
            &View {
                known: published.clone(),
                ..View::default()
            },
        );
    }
}
