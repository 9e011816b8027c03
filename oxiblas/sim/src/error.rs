//! What can go wrong in parsing, allocating and running.

use std::fmt;

use thiserror::Error;

/// PTX that is malformed, or that the simulator does not cover.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("PTX line {ptx_line}: {message}")]
pub struct ParseError {
    /// The offending line, counted from 1.
    pub ptx_line: u32,
    /// What is wrong there.
    pub message: String,
}

/// An allocation that does not fit.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("cannot allocate {requested} bytes of simulated memory ({available} are free)")]
pub struct OutOfMemory {
    /// The bytes asked for.
    pub requested: u64,
    /// The bytes that were free.
    pub available: u64,
}

/// A PTX state space that kernels reach by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The card's memory.
    Global,
    /// A block's memory.
    Shared,
    /// A thread's memory.
    Local,
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
        })
    }
}

/// The check that a launch failed.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The card would refuse the launch, so nothing ran.
    #[error("invalid launch: {0}")]
    InvalidLaunch(String),
    /// An access reaches outside every allocation, or outside shared or local memory.
    #[error("out-of-bounds access to {bytes} bytes of {space} memory at {address:#x}")]
    OutOfBounds {
        /// The memory addressed.
        space: Space,
        /// The first byte.
        address: u64,
        /// The size of the access.
        bytes: u32,
    },
    /// An address is not a multiple of the size of the access.
    #[error("misaligned access to {bytes} bytes of {space} memory at {address:#x}")]
    Misaligned {
        /// The memory addressed.
        space: Space,
        /// The first byte.
        address: u64,
        /// The size of the access.
        bytes: u32,
    },
    /// A read of shared memory that no thread of the block has written.
    #[error("read of unwritten shared memory at {address:#x}")]
    UnwrittenShared {
        /// The byte read.
        address: u64,
    },
    /// Two threads use the same byte, one of them writes it, and nothing orders the two.
    #[error("race on {space} memory at {address:#x}")]
    Race {
        /// The memory addressed.
        space: Space,
        /// The contested byte.
        address: u64,
    },
    /// The destination of an asynchronous copy is used before the copy has been waited for.
    #[error("shared memory at {address:#x} is used before the wait for its asynchronous copy")]
    CopyInFlight {
        /// The byte used.
        address: u64,
    },
    /// Shared memory is written before the wait for a `wgmma` or a bulk store that reads it.
    #[error("shared memory at {address:#x} is written while an asynchronous operation may read it")]
    ReadInFlight {
        /// The byte written.
        address: u64,
    },
    /// An mbarrier is used before `mbarrier.init`, or after `mbarrier.inval`.
    #[error("shared memory at {address:#x} holds no initialised mbarrier")]
    UninitialisedMbarrier {
        /// The address in its block.
        address: u64,
    },
    /// Another block's shared memory is used, and nothing keeps that block from exiting first.
    #[error("access to the shared memory of a block that may have exited")]
    ExitedBlock,
    /// Every thread that has not exited is waiting, so none ever continues.
    #[error("a barrier can never complete")]
    Deadlock,
    /// An instruction is used in a way that PTX leaves undefined.
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
}

/// Where a thread was in its kernel.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("thread {thread:?} of block {block:?} at PTX line {ptx_line}")]
pub struct Access {
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in its block.
    pub thread: [u32; 3],
    /// The instruction's line, counted from 1.
    pub ptx_line: u32,
}

/// A failed check, which ends the launch.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub struct Fault {
    /// The check that failed.
    pub kind: FaultKind,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in its block.
    pub thread: [u32; 3],
    /// The instruction's line, counted from 1; that of `.entry` for an invalid launch.
    pub ptx_line: u32,
    /// The other party of a race, or the operation that is still in flight.
    pub other: Option<Access>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            block,
            thread,
            ptx_line,
            ..
        } = *self;
        write!(f, "{}", self.kind)?;
        if !matches!(self.kind, FaultKind::InvalidLaunch(_)) {
            write!(
                f,
                ", in {}",
                Access {
                    block,
                    thread,
                    ptx_line
                }
            )?;
        }
        self.other
            .map_or(Ok(()), |other| write!(f, ", against {other}"))
    }
}
