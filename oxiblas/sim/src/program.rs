//! The decoded form of a kernel, which the decoder builds and the executor runs.

use crate::check::Scope;
use crate::error::Space;
use crate::registers::{Condition, Mask, Reg, Registers};
use crate::syntax::{Header, Type};

pub struct Program {
    pub header: Header,
    /// The last one is an unguarded exit.
    pub instructions: Vec<Instruction>,
    /// The rows that a warp's registers take.
    pub rows: u32,
    /// Registers that are filled before the kernel starts, and never written.
    pub presets: Vec<(Reg, Preset)>,
}

/// An immediate or a special register. The fields of the latter are axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    ThreadIndex(usize),
    BlockSize(usize),
    BlockIndex(usize),
    GridSize(usize),
    LaneIndex,
    WarpIndex,
    SharedBytes,
}

pub struct Instruction {
    pub op: Op,
    pub guard: Option<Condition>,
    pub line: u32,
}

/// An instruction that touches only registers, ready to run on the given lanes.
pub type Compute = Box<dyn Fn(&mut Registers, Mask) + Send + Sync>;

pub enum Op {
    Compute(Compute),
    Memory(Box<MemoryOp>),
    /// Runs once all lanes named by `members` have arrived or exited.
    Collective {
        members: Reg,
        op: Box<Collective>,
    },
    Barrier(Box<Barrier>),
    Branch {
        target: usize,
    },
    Sleep,
    Exit,
}

pub enum MemoryOp {
    LoadParam {
        offset: usize,
        data: Data,
    },
    Load {
        address: Address,
        data: Data,
        mode: LoadMode,
    },
    Store {
        address: Address,
        data: Data,
        strong: Option<Strong>,
    },
    Atomic(Atomic),
    Fence(Scope),
    Copy(AsyncCopy),
    CommitCopies,
    /// Waits until at most this many groups are pending; for all copies if `None`.
    WaitCopies {
        pending: Option<u32>,
    },
}

pub enum Collective {
    /// A shuffle, vote or reduction.
    Exchange(Compute),
    /// `bar.warp.sync`
    Sync,
    /// `mma`, which needs all 32 lanes, as the next two do.
    Multiply(Compute),
    LoadMatrices(Matrices),
    StoreMatrices(Matrices),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Reg,
    pub offset: u64,
}

/// The registers of a scalar or vector access, which has at most 16 bytes.
pub struct Data {
    pub element: Type,
    pub regs: Vec<Reg>,
}

impl Data {
    pub fn bytes(&self) -> u32 {
        self.element.bytes() * self.regs.len() as u32
    }
}

#[derive(Clone, Copy)]
pub enum LoadMode {
    Plain,
    /// `ld.global.nc`
    ReadOnly,
    Strong(Strong),
}

/// Marks a volatile or atomic access.
#[derive(Clone, Copy)]
pub struct Strong {
    pub scope: Scope,
    /// Whether a fence is implied before it.
    pub release: bool,
}

/// Maps the old value and an atomic's two operands to the new value.
pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

pub struct Atomic {
    pub address: Address,
    pub strong: Strong,
    pub bytes: u32,
    pub update: Update,
    pub operands: [Reg; 2],
    pub old: Option<Reg>,
}

pub struct AsyncCopy {
    pub to: Address,
    pub from: Address,
    pub bytes: u32,
    pub source: CopySource,
}

/// How many bytes a copy reads. It fills the rest with zeros.
#[derive(Clone, Copy)]
pub enum CopySource {
    Bytes(Reg),
    NoneIf(Condition),
}

/// 8 x 8 matrices of 16-bit elements in shared memory, one to a register.
pub struct Matrices {
    pub rows: Address,
    pub regs: Vec<Reg>,
    pub transposed: bool,
}

pub struct Barrier {
    pub id: Reg,
    pub threads: Option<Reg>,
    /// False for `bar.arrive`.
    pub waits: bool,
    pub reduction: Option<BarrierReduction>,
}

pub struct BarrierReduction {
    pub result: Reg,
    pub vote: Condition,
    /// Maps the numbers of true and of false votes to the result.
    pub tally: fn(u32, u32) -> u32,
}
