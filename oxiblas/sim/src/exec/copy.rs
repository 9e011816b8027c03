//! `cp.async`. The bytes move at once; shadow memory forbids their use until the wait.

use super::Checked;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::Touch;
use crate::error::FaultKind;
use crate::program::{AsyncCopy, CopySource};
use crate::registers::{Mask, WARP, first_lane, lanes, lanes_where};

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
        let mut source = self.request(
            copy.from,
            copy.bytes,
            mask & lanes_where(|lane| sizes[lane] != 0),
        )?;
        let partial = source.mask & lanes_where(|lane| sizes[lane] != copy.bytes);
        source.mask &= !partial;
        let mut payload = Payload::default();
        self.load(&source, Touch::Read, &mut payload)?;
        for lane in lanes(partial) {
            payload[lane] = self.load_part(
                Request {
                    mask: 1 << lane,
                    ..source
                },
                sizes[lane],
            )?;
        }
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

    /// The first `size` bytes of one lane's `request`, and then zeros.
    fn load_part(&mut self, mut request: Request, size: u32) -> Checked<[u32; 4]> {
        let lane = first_lane(request.mask);
        if size > request.bytes {
            return Err(self.trap(
                lane,
                FaultKind::Undefined("a copy's source size exceeds its size"),
            ));
        }
        request.bytes = 1 << size.trailing_zeros();
        let (mut part, mut payload) = ([0; 16], Payload::default());
        for piece in part[..size as usize].chunks_mut(request.bytes as usize) {
            self.load(&request, Touch::Read, &mut payload)?;
            piece.copy_from_slice(&bytemuck::bytes_of(&payload[lane])[..piece.len()]);
            request.addresses[lane] += u64::from(request.bytes);
        }
        Ok(bytemuck::cast::<[u8; 16], _>(part))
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
                let observer = self
                    .block
                    .order
                    .observer(destination.warp, *pc, Touch::Write);
                self.block.shadow.land_copies(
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
