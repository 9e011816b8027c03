//! Vector clocks over a whole grid.

use std::sync::Arc;

use super::{Stamp, Ticket};

/// The threads or the asynchronous work of a block that a component of a [`Clock`] speaks for.
#[derive(Clone, Copy)]
pub enum Agent {
    Thread(usize),
    Warp(usize),
    Block,
    Channel(usize),
}

impl Agent {
    fn key(self, block: u32) -> u64 {
        let index = match self {
            Self::Thread(thread) => thread,
            Self::Warp(warp) => 1024 + warp,
            Self::Block => 2047,
            Self::Channel(channel) => 2048 + channel,
        };
        u64::from(block) << 13 | index as u64
    }
}

/// A set of accesses: for each agent, those before some time.
///
/// It is a binary trie whose copies share nodes, so handing a clock through a counter from each of
/// N blocks to the next costs log N a block, and not N.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Node>>);

struct Node {
    /// Any key under this node. They all agree but for their low `level` bits.
    key: u64,
    level: u32,
    content: Content,
}

enum Content {
    Time(u32),
    Halves([Arc<Node>; 2]),
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Adds what `agent` did before `time`.
    pub fn include(&mut self, block: u32, agent: Agent, time: u32) {
        if time > 0 {
            let leaf = Node {
                key: agent.key(block),
                level: 0,
                content: Content::Time(time),
            };
            self.join(&Self(Some(Arc::new(leaf))));
        }
    }

    /// Adds the asynchronous work of `ticket`, and all before it in its channel.
    pub fn include_ticket(&mut self, block: u32, ticket: Ticket) {
        self.include(block, Agent::Channel(ticket.channel()), ticket.0 + 1);
    }

    pub fn join(&mut self, other: &Self) {
        if let Some(theirs) = &other.0 {
            self.0 = Some(
                self.0
                    .as_ref()
                    .map_or_else(|| theirs.clone(), |ours| union(ours, theirs)),
            );
        }
    }

    pub fn contains(&self, access: Stamp) -> bool {
        let Some(root) = &self.0 else { return false };
        let covers = |agent: Agent| access.time < root.time_of(agent.key(access.block));
        match access.ticket() {
            Some(ticket) => covers(Agent::Channel(ticket.channel())),
            None => {
                covers(Agent::Block)
                    || covers(Agent::Warp(access.warp()))
                    || covers(Agent::Thread(access.thread()))
            }
        }
    }
}

impl Node {
    fn time_of(&self, key: u64) -> u32 {
        match &self.content {
            Content::Halves(halves) => halves[side(key, self.level)].time_of(key),
            &Content::Time(time) if self.key == key => time,
            Content::Time(_) => 0,
        }
    }

    fn branch(level: u32, halves: [Arc<Self>; 2]) -> Arc<Self> {
        Arc::new(Self {
            key: halves[0].key,
            level,
            content: Content::Halves(halves),
        })
    }

    fn consists_of(&self, parts: &[Arc<Self>; 2]) -> bool {
        matches!(&self.content, Content::Halves(halves) if halves.iter().zip(parts).all(|(a, b)| Arc::ptr_eq(a, b)))
    }
}

fn side(key: u64, level: u32) -> usize {
    (key >> (level - 1) & 1) as usize
}

/// Returns one of its arguments if that already is the union, which keeps nodes shared.
fn union(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    if Arc::ptr_eq(a, b) {
        return a.clone();
    }
    let (a, b) = if a.level >= b.level { (a, b) } else { (b, a) };
    let parting = 64 - (a.key ^ b.key).leading_zeros();
    if parting > a.level {
        let (low, high) = if a.key < b.key { (a, b) } else { (b, a) };
        return Node::branch(parting, [low.clone(), high.clone()]);
    }
    let halves = match (&a.content, &b.content) {
        (Content::Time(ours), Content::Time(theirs)) if ours < theirs => return b.clone(),
        (Content::Time(_), _) => return a.clone(),
        (Content::Halves(ours), Content::Halves(theirs)) if a.level == b.level => {
            [union(&ours[0], &theirs[0]), union(&ours[1], &theirs[1])]
        }
        (Content::Halves(ours), _) => {
            let (mut halves, side) = (ours.clone(), side(b.key, a.level));
            halves[side] = union(&ours[side], b);
            halves
        }
    };
    match [a, b].into_iter().find(|node| node.consists_of(&halves)) {
        Some(unchanged) => unchanged.clone(),
        None => Node::branch(a.level, halves),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Touch;

    #[test]
    fn a_join_keeps_the_later_time_of_each_agent() {
        const BLOCKS: usize = 100;
        let mut clocks = vec![(Clock::default(), [0; BLOCKS]); 8];
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for _ in 0..500 {
            let (other, other_times) = clocks[below(8)].clone();
            let (clock, times) = &mut clocks[below(8)];
            let (block, time) = (below(BLOCKS), below(1000) as u32);
            clock.include(block as u32, Agent::Warp(1), time);
            clock.join(&other);
            times[block] = times[block].max(time);
            for (block, (time, other)) in (0..).zip(times.iter_mut().zip(other_times)) {
                *time = other.max(*time);
                let has = |warp, at| clock.contains(Stamp::new(block, at, warp, 0, Touch::Write));
                assert!(*time == 0 || has(1, *time - 1));
                assert!(!has(1, *time) && !has(0, 0));
            }
        }
    }
}
