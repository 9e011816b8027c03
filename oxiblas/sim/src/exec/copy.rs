//! `cp.async`. The bytes move at once; shadow memory forbids their use until the wait.

use super::Checked;
use super::storage::Request;
use super::warp::Context;
use crate::check::Touch;
use crate::program::{AsyncCopy, CopySource};
use crate::registers::{Mask, WARP, lanes, lanes_where};

/// A warp's copies in flight. Each thread counts its own groups.
#[derive(Default)]
pub struct Copies {
    committed: [u32; WARP],
    in_flight: Vec<InFlight>,
}

struct InFlight {
    /// Its mask holds the lanes that have not waited yet.
    destination: Request,
    groups: [u32; WARP],
    pc: usize,
}

impl Copies {
    pub fn clear(&mut self) {
        self.committed = [0; WARP];
        self.in_flight.clear();
    }

    pub fn commit(&mut self, mask: Mask) {
        lanes(mask).for_each(|lane| self.committed[lane] += 1);
    }
}

impl Context<'_> {
    pub fn start_copy(&mut self, copy: &AsyncCopy, mask: Mask) -> Checked {
        let sizes = match copy.source {
            CopySource::Bytes(reg) => *self.warp.registers.read::<u32>(reg),
            CopySource::NoneIf(condition) => {
                let ignored = self.warp.registers.test(condition);
                std::array::from_fn(|lane| {
                    if ignored >> lane & 1 == 0 {
                        copy.bytes
                    } else {
                        0
                    }
                })
            }
        };
        if let Some(lane) = lanes(mask & lanes_where(|lane| sizes[lane] > copy.bytes)).next() {
            return Err(self.undefined(lane, "a copy's source size exceeds its size"));
        }
        let reading = mask & lanes_where(|lane| sizes[lane] != 0);
        let source = self.request(copy.from, copy.bytes, reading)?;
        let payload = self.load_prefixes(source, &sizes, Touch::Read)?;
        let destination = self.request(copy.to, copy.bytes, mask)?;
        self.store(&destination, Touch::Copying, &payload)?;
        let copies = &mut self.warp.copies;
        copies.in_flight.push(InFlight {
            destination,
            groups: copies.committed,
            pc: self.pc,
        });
        Ok(())
    }

    pub fn wait_for_copies(&mut self, pending: Option<u32>, mask: Mask) {
        let copies = &mut self.warp.copies;
        if pending.is_none() {
            copies.commit(mask);
        }
        let pending = pending.unwrap_or(0);
        copies.in_flight.retain_mut(
            |InFlight {
                 destination,
                 groups,
                 pc,
             }| {
                let due = lanes_where(|lane| copies.committed[lane] - groups[lane] > pending);
                let landing = destination.mask & mask & due;
                let observer = self.order.observer(destination.warp, *pc, Touch::Write);
                self.cluster.blocks[self.rank].shadow.land_copies(
                    observer,
                    &destination.addresses,
                    destination.bytes,
                    landing,
                );
                destination.mask &= !landing;
                destination.mask != 0
            },
        );
    }
}
