//! Loads and stores: addresses, checks, and moving bytes to and from registers.

use super::Checked;
use super::Trap;
use super::storage::{Payload, Request};
use super::warp::Context;
use crate::check::{Conflict, Problem, Span, Touch};
use crate::error::{FaultKind, Space};
use crate::program::{Address, Data, LoadMode, MemoryOp};
use crate::registers::{Mask, Registers, WARP, first_lane, lanes_where};

impl Context<'_> {
    pub fn memory_op(&mut self, op: &MemoryOp, mask: Mask) -> Checked {
        match *op {
            MemoryOp::LoadParam { offset, ref data } => self.load_param(offset, data, mask),
            MemoryOp::Load {
                address,
                ref data,
                mode,
            } => {
                let request = self.request(address, data.bytes(), mask)?;
                let mut payload = Payload::default();
                match mode {
                    LoadMode::Plain => self.load(&request, Touch::Read, &mut payload)?,
                    LoadMode::ReadOnly => self.load(&request, Touch::ReadOnly, &mut payload)?,
                    LoadMode::Strong(strong) => self.load_strong(request, strong, &mut payload)?,
                }
                unpack(&payload, data, &mut self.warp.registers, mask);
            }
            MemoryOp::Store {
                address,
                ref data,
                strong,
            } => {
                let request = self.request(address, data.bytes(), mask)?;
                let payload = pack(data, &self.warp.registers);
                match strong {
                    None => self.store(&request, Touch::Write, &payload)?,
                    Some(strong) => self.store_strong(request, strong, &payload)?,
                }
            }
            MemoryOp::Atomic(ref atomic) => self.atomic(atomic, mask)?,
            MemoryOp::Fence(scope) => self.fence(scope, mask),
            MemoryOp::Copy(ref copy) => self.start_copy(copy, mask)?,
            MemoryOp::CommitCopies => self.warp.copies.commit(mask),
            MemoryOp::WaitCopies { pending } => self.wait_for_copies(pending, mask),
        }
        Ok(())
    }

    fn load_param(&mut self, offset: usize, data: &Data, mask: Mask) {
        let size = data.element.bytes() as usize;
        for (&reg, bytes) in data
            .regs
            .iter()
            .zip(self.grid.launch.params[offset..].chunks(size))
        {
            let value = bytes
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u64::from(byte));
            self.warp
                .registers
                .fill(reg, data.element.extend(value), mask);
        }
    }

    /// Computes each lane's address and checks its alignment.
    #[inline(always)]
    pub fn request(
        &self,
        Address {
            space,
            base,
            offset,
        }: Address,
        bytes: u32,
        mask: Mask,
    ) -> Checked<Request> {
        let registers = &self.warp.registers;
        let addresses: [u64; WARP] = if base.is_wide() {
            let bases = registers.read::<u64>(base);
            std::array::from_fn(|lane| bases[lane].wrapping_add(offset))
        } else {
            let bases = registers.read::<u32>(base);
            std::array::from_fn(|lane| bases[lane].wrapping_add(offset as u32).into())
        };
        let is_misaligned = |address: u64| address & u64::from(bytes - 1) != 0;
        if is_misaligned(addresses.iter().fold(0, |any, address| any | address)) {
            let misaligned = mask & lanes_where(|lane| is_misaligned(addresses[lane]));
            if misaligned != 0 {
                let lane = first_lane(misaligned);
                return Err(self.trap(
                    lane,
                    FaultKind::Misaligned {
                        space,
                        address: addresses[lane],
                        bytes,
                    },
                ));
            }
        }
        Ok(Request {
            space,
            addresses,
            bytes,
            mask,
            warp: self.warp.index,
        })
    }

    pub fn load(&mut self, request: &Request, touch: Touch, payload: &mut Payload) -> Checked {
        self.load_unrecorded(request, payload)?;
        self.check(request, touch)
    }

    pub fn load_unrecorded(&mut self, request: &Request, payload: &mut Payload) -> Checked {
        let read = self.block.storage.read(self.grid.memory, request, payload);
        read.map_err(|lane| self.out_of_bounds(request, lane))
    }

    pub fn store(&mut self, request: &Request, touch: Touch, payload: &Payload) -> Checked {
        let written = self.block.storage.write(self.grid.memory, request, payload);
        written.map_err(|lane| self.out_of_bounds(request, lane))?;
        self.check(request, touch)
    }

    fn out_of_bounds(
        &self,
        &Request {
            space,
            ref addresses,
            bytes,
            ..
        }: &Request,
        lane: usize,
    ) -> Box<Trap> {
        self.trap(
            lane,
            FaultKind::OutOfBounds {
                space,
                address: addresses[lane],
                bytes,
            },
        )
    }

    fn check(
        &mut self,
        &Request {
            space,
            ref addresses,
            bytes,
            mask,
            warp,
        }: &Request,
        touch: Touch,
    ) -> Checked {
        let observer = self.block.order.observer(warp, self.pc, touch);
        let span = Span {
            addresses,
            bytes,
            starts_written: space == Space::Global,
        };
        let verdict = match space {
            Space::Global => self.grid.shadow.access(observer, span, mask),
            Space::Shared => self.block.shadow.access(observer, span, mask),
            Space::Local => Ok(()),
        };
        verdict.map_err(
            |Conflict {
                 lane,
                 address,
                 problem,
             }| {
                let (kind, other) = match problem {
                    Problem::Race(other) => (FaultKind::Race { space, address }, Some(other)),
                    Problem::InFlight(copy) => (FaultKind::CopyInFlight { address }, Some(copy)),
                    Problem::Unwritten => (FaultKind::UnwrittenShared { address }, None),
                };
                Box::new(Trap {
                    other,
                    ..*self.trap(lane, kind)
                })
            },
        )
    }
}

/// Splits each lane's bytes among the registers of `data`.
fn unpack(payload: &Payload, data: &Data, registers: &mut Registers, mask: Mask) {
    let bits = data.element.bits as usize;
    for (index, &reg) in data.regs.iter().enumerate() {
        let (word, shift) = (index * bits / 32 % 4, index * bits % 32);
        if reg.bits == 32 && bits == 32 {
            registers.write(reg, &std::array::from_fn(|lane| payload[lane][word]), mask);
        } else if bits == 64 {
            let pair = |lane: usize| {
                u64::from(payload[lane][word | 1]) << 32 | u64::from(payload[lane][word])
            };
            registers.write(reg, &std::array::from_fn(pair), mask);
        } else {
            let element = |lane: usize| data.element.extend((payload[lane][word] >> shift).into());
            registers.write_bits(reg, &std::array::from_fn(element), mask);
        }
    }
}

/// Joins the registers of `data` into each lane's bytes.
fn pack(data: &Data, registers: &Registers) -> Payload {
    let bits = data.element.bits as usize;
    let mut payload = Payload::default();
    for (index, &reg) in data.regs.iter().enumerate() {
        let (word, shift) = (index * bits / 32 % 4, index * bits % 32);
        for (words, value) in payload.iter_mut().zip(registers.read_bits(reg)) {
            let value = value & u64::MAX >> (64 - bits);
            words[word] |= (value as u32) << shift;
            words[word | 1] |= (value >> 32) as u32;
        }
    }
    payload
}
