//! Loads and stores: addresses, checks, and moving bytes to and from registers.

use super::Checked;
use super::Trap;
use super::storage::{Issuer, Payload, Request};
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
            MemoryOp::InCluster { address, ref op } => self.access_cluster(address, op, mask)?,
            MemoryOp::ArriveInCluster => self.arrive_in_cluster(mask)?,
            MemoryOp::Mbarrier(ref op) => self.mbarrier_op(op, mask)?,
            MemoryOp::BulkCopy(ref copy) => self.bulk_copy(copy, mask)?,
            MemoryOp::CommitBulkStores => self.commit_bulk_stores(mask),
            MemoryOp::WaitBulkStores { pending } => self.wait_for_bulk_stores(pending, mask),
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

    /// Each lane's address.
    #[inline(always)]
    pub fn addresses(&self, Address { base, offset, .. }: Address) -> [u64; WARP] {
        let registers = &self.warp.registers;
        if base.is_wide() {
            let bases = registers.read::<u64>(base);
            std::array::from_fn(|lane| bases[lane].wrapping_add(offset))
        } else {
            let bases = registers.read::<u32>(base);
            std::array::from_fn(|lane| bases[lane].wrapping_add(offset as u32).into())
        }
    }

    /// Computes each lane's address and checks its alignment.
    #[inline(always)]
    pub fn request(&self, address: Address, bytes: u32, mask: Mask) -> Checked<Request> {
        let (space, addresses) = (address.space, self.addresses(address));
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
        let mut request = Request {
            space,
            addresses,
            bytes,
            mask,
            warp: self.warp.index,
            rank: self.rank,
            issuer: None,
        };
        if address.in_cluster {
            self.resolve_rank(&mut request);
        }
        Ok(request)
    }

    pub fn load(&mut self, request: &Request, touch: Touch, payload: &mut Payload) -> Checked {
        self.load_unrecorded(request, payload)?;
        self.check(request, touch)
    }

    pub fn load_unrecorded(&mut self, request: &Request, payload: &mut Payload) -> Checked {
        let read =
            self.cluster.blocks[request.rank]
                .storage
                .read(self.grid.memory, request, payload);
        read.map_err(|lane| self.out_of_bounds(request, lane))
    }

    pub fn store(&mut self, request: &Request, touch: Touch, payload: &Payload) -> Checked {
        let written =
            self.cluster.blocks[request.rank]
                .storage
                .write(self.grid.memory, request, payload);
        written.map_err(|lane| self.out_of_bounds(request, lane))?;
        self.check(request, touch)
    }

    fn out_of_bounds(&self, request: &Request, index: usize) -> Box<Trap> {
        let kind = FaultKind::OutOfBounds {
            space: request.space,
            address: request.addresses[index],
            bytes: request.bytes,
        };
        self.trap(request.lane_of(index), kind)
    }

    /// Holds an access that is in bounds against shadow memory, and records it there.
    pub fn check(&mut self, request: &Request, touch: Touch) -> Checked {
        if request.rank != self.rank {
            self.visit(request)?;
        }
        let mut observer = self.order.observer(request.warp, self.pc, touch);
        if let Some(Issuer { lane, ticket }) = request.issuer {
            observer = observer.issued_by(lane, ticket);
        }
        let span = Span {
            addresses: &request.addresses,
            bytes: request.bytes,
            starts_written: request.space == Space::Global,
        };
        let shared = &mut self.cluster.blocks[request.rank].shadow;
        let verdict = match request.space {
            Space::Global => self.grid.shadow.access(observer, span, request.mask),
            Space::Shared => shared.access(observer, span, request.mask),
            Space::Local => Ok(()),
        };
        verdict.map_err(|conflict| self.conflict(request, conflict))
    }

    #[cold]
    fn conflict(&self, request: &Request, conflict: Conflict) -> Box<Trap> {
        let (space, address) = (request.space, conflict.address);
        let other = match conflict.problem {
            Problem::Race(other) => Some(other),
            Problem::Unwritten => None,
        };
        let kind = match other {
            None => FaultKind::UnwrittenShared { address },
            Some(other) if other.is(Touch::Copying) || other.is(Touch::AsyncWrite) => {
                FaultKind::CopyInFlight { address }
            }
            Some(other) if other.is(Touch::AsyncRead) => FaultKind::ReadInFlight { address },
            Some(_) => FaultKind::Race { space, address },
        };
        let mut trap = self.trap(request.lane_of(conflict.lane), kind);
        trap.other = other;
        trap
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
