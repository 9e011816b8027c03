//! The record of one access.

use super::Ticket;
use crate::registers::WARP;

/// How a byte was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Never,
    Read,
    /// By `ld.global.nc`, which no barrier or fence orders with a write.
    ReadOnly,
    /// Volatile, relaxed or acquiring; and likewise the next.
    StrongRead,
    StrongWrite,
    /// By an atomic. It has observed those before it, so its read needs no record of its own.
    Update,
    /// A strong write that a strong read has seen, and so is complete.
    Observed,
    Write,
    /// By a `cp.async` that has not been waited for.
    Copying,
    /// By a `wgmma` or a bulk copy; and likewise the next. Only a [`Ticket`] orders these.
    AsyncRead,
    AsyncWrite,
}

impl Touch {
    #[inline(always)]
    pub fn is_strong_write(self) -> bool {
        matches!(self, Self::StrongWrite | Self::Update)
    }
}

/// Twelve bytes, since shadow memory consists of these.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// The block's position in the grid, with x running fastest.
    pub block: u32,
    /// The block's count of synchronisations so far, or an asynchronous access's [`Ticket`].
    pub time: u32,
    /// From the top: 10 bits of thread, 18 of instruction, 4 of [`Touch`].
    packed: u32,
}

impl Stamp {
    pub const NEVER: Self = Self {
        block: 0,
        time: 0,
        packed: Touch::Never as u32,
    };
    pub const PC_LIMIT: usize = (1 << 18) - 1;

    pub fn new(block: u32, time: u32, warp: usize, pc: usize, touch: Touch) -> Self {
        Self {
            block,
            time,
            packed: (warp << 27 | pc << 4) as u32 | touch as u32,
        }
    }

    /// A stamp from [`Self::new`], which is lane 0's, moved to another lane.
    #[inline(always)]
    pub fn in_lane(self, lane: usize) -> Self {
        Self {
            packed: self.packed | (lane as u32) << 22,
            ..self
        }
    }

    pub fn with_touch(self, touch: Touch) -> Self {
        Self {
            packed: self.packed & !15 | touch as u32,
            ..self
        }
    }

    #[inline(always)]
    pub fn thread(self) -> usize {
        self.packed as usize >> 22
    }

    #[inline(always)]
    pub fn warp(self) -> usize {
        self.thread() / WARP
    }

    pub fn pc(self) -> usize {
        self.packed as usize >> 4 & Self::PC_LIMIT
    }

    #[inline(always)]
    pub fn is(self, touch: Touch) -> bool {
        self.packed & 15 == touch as u32
    }

    #[inline(always)]
    pub fn ticket(self) -> Option<Ticket> {
        (self.packed & 15 >= Touch::AsyncRead as u32).then_some(Ticket(self.time))
    }

    /// 0 within a warp, 1 within a block, 2 between blocks.
    #[inline(always)]
    pub fn distance(self, other: Self) -> u8 {
        if self.block == other.block {
            (self.warp() != other.warp()).into()
        } else {
            2
        }
    }
}
