//! The bytes that a block can address.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::check::Ticket;
use crate::error::Space;
use crate::memory::{Buffer, Memory};
use crate::registers::{Mask, WARP, first_lane, lanes};

/// The bytes of each lane's access, from the start of its four little-endian words.
pub type Payload = [[u32; 4]; WARP];

const WIDEST_ACCESS: usize = 16;
const CACHED_BUFFERS: usize = 8;

/// A warp's access, which is aligned.
#[derive(Clone, Copy)]
pub struct Request {
    pub space: Space,
    pub addresses: [u64; WARP],
    pub bytes: u32,
    pub mask: Mask,
    pub warp: usize,
    /// The block whose memory it addresses.
    pub rank: usize,
    /// Present if the addresses are not one for each lane, but all one thread's.
    pub issuer: Option<Issuer>,
}

#[derive(Clone, Copy)]
pub struct Issuer {
    pub lane: usize,
    /// Present if the access is asynchronous.
    pub ticket: Option<Ticket>,
}

impl Request {
    /// The same addresses in another block of the cluster.
    pub fn in_block(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    pub fn first_address(&self) -> u64 {
        self.addresses[first_lane(self.mask)]
    }

    /// The lane that accesses the `index`th address.
    pub fn lane_of(&self, index: usize) -> usize {
        self.issuer.map_or(index, |issuer| issuer.lane)
    }
}

pub struct Storage {
    shared_bytes: usize,
    local_bytes: usize,
    /// Shared memory, then each thread's local memory, then room for loads to fetch too much.
    bytes: Vec<u8>,
    /// The allocations used last, so that few accesses take the memory's lock.
    buffers: Vec<Arc<Buffer>>,
}

impl Storage {
    pub fn new(shared_bytes: u32, local_bytes: u32, threads: usize) -> Self {
        let (shared_bytes, local_bytes) = (shared_bytes as usize, local_bytes as usize);
        let bytes = vec![0; shared_bytes + threads * local_bytes + WIDEST_ACCESS];
        Self {
            shared_bytes,
            local_bytes,
            bytes,
            buffers: Vec::new(),
        }
    }

    /// Reads what `request` asks for, or gives the first lane that is out of bounds.
    pub fn read(
        &mut self,
        memory: &Memory,
        request: &Request,
        payload: &mut Payload,
    ) -> Result<(), usize> {
        if request.space != Space::Global {
            return self.each_on_chip(request, |bytes, lane| {
                payload[lane] = bytemuck::pod_read_unaligned(&bytes[..WIDEST_ACCESS]);
            });
        }
        self.each_global(memory, request, |buffer, offset, lane| {
            let words = &buffer.words[offset / 4..][..request.bytes.div_ceil(4) as usize];
            for (value, word) in payload[lane].iter_mut().zip(words) {
                *value = word.load(Relaxed) >> (offset % 4 * 8);
            }
        })
    }

    /// Writes what `request` asks for, or gives the first lane that is out of bounds.
    pub fn write(
        &mut self,
        memory: &Memory,
        request: &Request,
        payload: &Payload,
    ) -> Result<(), usize> {
        let size = request.bytes as usize;
        let value = |lane: usize| &bytemuck::bytes_of(&payload[lane])[..size];
        if request.space != Space::Global {
            return self.each_on_chip(request, |bytes, lane| {
                bytes[..size].copy_from_slice(value(lane))
            });
        }
        self.each_global(memory, request, |buffer, offset, lane| {
            if size < 4 {
                (offset..)
                    .zip(value(lane))
                    .for_each(|(offset, &byte)| buffer.set_byte(offset, byte));
            }
            for (word, &value) in buffer.words[offset / 4..][..size / 4]
                .iter()
                .zip(&payload[lane])
            {
                word.store(value, Relaxed);
            }
        })
    }

    /// Visits shared or local memory from each lane's address onwards.
    #[inline(always)]
    fn each_on_chip(
        &mut self,
        request: &Request,
        mut visit: impl FnMut(&mut [u8], usize),
    ) -> Result<(), usize> {
        let (start, stride, size) = match request.space {
            Space::Shared => (0, 0, self.shared_bytes),
            _ => (
                self.shared_bytes + request.warp * WARP * self.local_bytes,
                self.local_bytes,
                self.local_bytes,
            ),
        };
        let ends = (size as u64 + 1).saturating_sub(request.bytes.into());
        for lane in lanes(request.mask) {
            let address = request.addresses[lane];
            if address >= ends {
                return Err(lane);
            }
            visit(
                &mut self.bytes[start + lane * stride + address as usize..],
                lane,
            );
        }
        Ok(())
    }

    /// Visits each lane's allocation and its offset there.
    #[inline(always)]
    fn each_global(
        &mut self,
        memory: &Memory,
        request: &Request,
        mut visit: impl FnMut(&Buffer, usize, usize),
    ) -> Result<(), usize> {
        let Request {
            ref addresses,
            bytes,
            mut mask,
            ..
        } = *request;
        while mask != 0 {
            let first = first_lane(mask);
            let buffer = self.buffer(memory, addresses[first], bytes).ok_or(first)?;
            for lane in lanes(mask).take_while(|&lane| buffer.contains(addresses[lane], bytes)) {
                visit(buffer, (addresses[lane] - buffer.address) as usize, lane);
                mask &= !(1 << lane);
            }
        }
        Ok(())
    }

    fn buffer(&mut self, memory: &Memory, address: u64, bytes: u32) -> Option<&Buffer> {
        if let Some(index) = self
            .buffers
            .iter()
            .position(|buffer| buffer.contains(address, bytes))
        {
            return Some(&self.buffers[index]);
        }
        let buffer = memory
            .buffer_before(address)
            .filter(|buffer| buffer.contains(address, bytes))?;
        self.buffers.truncate(CACHED_BUFFERS - 1);
        self.buffers.insert(0, buffer);
        Some(&self.buffers[0])
    }
}
