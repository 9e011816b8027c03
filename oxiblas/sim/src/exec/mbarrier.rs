//! Barriers in shared memory, which count arrivals and the bytes of bulk copies.
//!
//! Their state is kept beside shared memory. To shadow memory, making or invalidating one is a
//! write of its bytes and any other use a read, so a use must be ordered after `mbarrier.init`.

use std::collections::BTreeMap;

use super::Checked;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::{Clock, Ticket, Touch};
use crate::error::FaultKind;
use crate::program::{Address, MbarrierAction, MbarrierOp, PhaseWait};
use crate::registers::{Mask, Reg, first_lane, groups, lanes, lanes_where};

pub const MBARRIER_BYTES: u32 = 8;
/// The limit of both the arrivals and the bytes of a phase.
const MAX_COUNT: i64 = (1 << 20) - 1;

/// The mbarriers of a block.
#[derive(Default)]
pub struct Mbarriers {
    by_address: BTreeMap<u64, Mbarrier>,
    made: usize,
    /// Whether a phase has completed since the waiting lanes last looked.
    has_news: bool,
}

#[derive(Default)]
struct Mbarrier {
    serial: usize,
    expected_arrivals: i64,
    pending_arrivals: i64,
    /// Negative while copies are ahead of the `expect_tx` that announces them.
    pending_bytes: i64,
    phase: u32,
    /// What precedes the arrivals and copies so far.
    gathered: Clock,
    /// What had been gathered when the last phase completed.
    released: Clock,
}

impl Mbarriers {
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }
}

impl Context<'_> {
    pub fn mbarrier_op(&mut self, op: &MbarrierOp, mask: Mask) -> Checked {
        for group in groups(mask, self.addresses(op.address)) {
            let at = self.mbarrier_at(op.address, group)?;
            match op.action {
                MbarrierAction::Init { arrivals } => self.init_mbarrier(&at, arrivals)?,
                MbarrierAction::Invalidate => {
                    self.use_mbarrier(&at, Touch::Write)?;
                    self.mbarriers(&at).by_address.remove(&at.first_address());
                }
                MbarrierAction::Count {
                    arrivals,
                    bytes,
                    state,
                } => self.count_lanes(&at, group, [arrivals, bytes], state)?,
            }
        }
        Ok(())
    }

    /// Tests each lane's phase, and gives the lanes whose phase is not complete.
    pub fn test_phase(&mut self, wait: &PhaseWait, mask: Mask) -> Checked<Mask> {
        let parities = self.warp.registers.read_bits(wait.phase);
        let odd = lanes_where(|lane| parities[lane] & 1 == 1);
        let mut complete = 0;
        for group in groups(mask, self.addresses(wait.address)) {
            let at = self.mbarrier_at(wait.address, group)?;
            let barrier = self.use_mbarrier(&at, Touch::Read)?;
            let passing = group & if barrier.phase % 2 == 0 { odd } else { !odd };
            if passing != 0 {
                let released = barrier.released.clone();
                self.order.acquire(self.warp.index, passing, &released);
                complete |= passing;
            }
        }
        self.warp
            .registers
            .write_predicate(wait.result, complete, mask);
        Ok(mask & !complete)
    }

    /// The ticket of a copy that completes on the mbarrier `at` now.
    pub fn ticket_of_mbarrier(&mut self, at: &Request) -> Checked<Ticket> {
        let barrier = self.use_mbarrier(at, Touch::Read)?;
        Ok(Ticket::loads(at.rank, barrier.serial, barrier.phase))
    }

    /// Counts the bytes of that copy, which the waiters of this phase may then use.
    pub fn complete_copy(&mut self, at: &Request, ticket: Ticket, bytes: u32) -> Checked {
        let mut past = self.past(at.mask);
        past.include_ticket(self.warp.block, ticket);
        self.mbarrier(at)?.gathered.join(&past);
        self.count(at, 0, -i64::from(bytes))
    }

    /// The mbarrier that all lanes of `group` address, as an access by the first.
    pub fn mbarrier_at(&self, address: Address, group: Mask) -> Checked<Request> {
        self.request(address, MBARRIER_BYTES, 1 << first_lane(group))
    }

    fn mbarriers(&mut self, at: &Request) -> &mut Mbarriers {
        &mut self.cluster.blocks[at.rank].mbarriers
    }

    fn mbarrier(&mut self, at: &Request) -> Checked<&mut Mbarrier> {
        let address = at.first_address();
        let barriers = &mut self.cluster.blocks[at.rank].mbarriers;
        barriers.by_address.get_mut(&address).ok_or_else(|| {
            let kind = FaultKind::UninitialisedMbarrier { address };
            self.warp.trap(first_lane(at.mask), self.pc, kind)
        })
    }

    fn use_mbarrier(&mut self, at: &Request, touch: Touch) -> Checked<&mut Mbarrier> {
        self.mbarrier(at)?;
        self.check(at, touch)?;
        self.mbarrier(at)
    }

    fn init_mbarrier(&mut self, at: &Request, arrivals: Reg) -> Checked {
        let lane = first_lane(at.mask);
        let arrivals = self.warp.registers.read::<u32>(arrivals)[lane].into();
        if !(1..=MAX_COUNT).contains(&arrivals) {
            return Err(self.undefined(lane, "an mbarrier expects 1 to 2^20 - 1 arrivals"));
        }
        self.store(at, Touch::Write, &Payload::default())?;
        let barriers = self.mbarriers(at);
        barriers.made += 1;
        let barrier = Mbarrier {
            serial: barriers.made,
            expected_arrivals: arrivals,
            pending_arrivals: arrivals,
            ..Mbarrier::default()
        };
        barriers.by_address.insert(at.first_address(), barrier);
        Ok(())
    }

    fn count_lanes(&mut self, at: &Request, group: Mask, counts: [Reg; 2], state: Reg) -> Checked {
        let [arrivals, bytes] = counts.map(|reg| *self.warp.registers.read::<u32>(reg));
        self.use_mbarrier(at, Touch::Read)?;
        // `expect_tx` alone orders nothing.
        if lanes(group).any(|lane| arrivals[lane] > 0) {
            let past = self.past(group);
            self.mbarrier(at)?.gathered.join(&past);
        }
        for lane in lanes(group) {
            let phase = self.mbarrier(at)?.phase;
            self.warp.registers.fill(state, phase.into(), 1 << lane);
            self.count(at, arrivals[lane].into(), bytes[lane].into())?;
        }
        Ok(())
    }

    /// Expects `bytes` more, counts `arrivals`, and completes the phase if nothing is left.
    fn count(&mut self, at: &Request, arrivals: i64, bytes: i64) -> Checked {
        let barrier = self.mbarrier(at)?;
        barrier.pending_arrivals -= arrivals;
        barrier.pending_bytes += bytes;
        let misuse = match (barrier.pending_arrivals, barrier.pending_bytes.abs()) {
            (0, 0) => {
                barrier.phase = barrier.phase.wrapping_add(1);
                barrier.pending_arrivals = barrier.expected_arrivals;
                barrier.released = barrier.gathered.clone();
                self.mbarriers(at).has_news = true;
                self.cluster.timeouts = 0;
                return Ok(());
            }
            (0.., ..=MAX_COUNT) => return Ok(()),
            (0.., _) => "an mbarrier counts at most 2^20 - 1 bytes",
            _ => "an mbarrier gets more arrivals than its phase expects",
        };
        Err(self.undefined(first_lane(at.mask), misuse))
    }
}
