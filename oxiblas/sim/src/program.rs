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
    ClusterIndex(usize),
    ClusterCount(usize),
    ClusterSize(usize),
    IndexInCluster(usize),
    /// The block's position in its cluster, with x running fastest.
    Rank,
    RankCount,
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
    /// `barrier.cluster.wait`
    WaitInCluster,
    WaitForPhase(Box<PhaseWait>),
    Warpgroup(Box<WarpgroupOp>),
    Branch {
        target: usize,
    },
    Sleep,
    Exit,
}

impl Op {
    /// An instruction whose effects no kernel can see here.
    pub fn nothing() -> Self {
        Self::Compute(Box::new(|_, _| {}))
    }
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
    /// A load, store or atomic at `address`, whose lanes may name different blocks.
    InCluster {
        address: Address,
        op: Box<MemoryOp>,
    },
    /// `barrier.cluster.arrive`
    ArriveInCluster,
    Mbarrier(MbarrierOp),
    BulkCopy(BulkCopy),
    CommitBulkStores,
    WaitBulkStores {
        pending: u32,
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

/// From this bit on, an address from `mapa` holds its block's rank plus one.
pub const RANK_SHIFT: u32 = 24;

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    /// Whether the space is `.shared::cluster`.
    pub in_cluster: bool,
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

pub struct MbarrierOp {
    pub address: Address,
    pub action: MbarrierAction,
}

pub enum MbarrierAction {
    Init {
        arrivals: Reg,
    },
    Invalidate,
    /// Expects more bytes, and then arrives. `state` gets the number of the phase.
    Count {
        arrivals: Reg,
        bytes: Reg,
        state: Reg,
    },
}

/// `mbarrier.try_wait` and `mbarrier.test_wait`.
pub struct PhaseWait {
    pub result: Reg,
    pub address: Address,
    /// A parity or a state. Only its lowest bit counts.
    pub phase: Reg,
}

pub struct BulkCopy {
    pub shared: Address,
    pub global: BulkRegion,
    pub direction: BulkDirection,
}

pub enum BulkRegion {
    Run { address: Address, bytes: Reg },
    Tile { map: Reg, corner: [Reg; 3] },
}

pub enum BulkDirection {
    Load {
        barrier: Address,
        /// The ranks that get a copy, one bit each.
        multicast: Option<Reg>,
    },
    Store,
}

/// The warps of a warpgroup.
pub const WARPGROUP: usize = 4;
/// The rows of a warpgroup's product that each warp holds.
pub const ROWS_PER_WARP: usize = 16;

pub enum WarpgroupOp {
    Multiply(WarpgroupProduct),
    Commit,
    Wait { pending: u32 },
}

/// The elements that one `wgmma` takes from a row of A or a column of B.
pub type Line = [u8; 32];

/// Adds the product of rows and columns to the sums in each warp's registers.
pub type Accumulate =
    Box<dyn Fn(&mut dyn Iterator<Item = &mut Registers>, &[Line], &[Line]) + Send + Sync>;

pub struct WarpgroupProduct {
    pub a: FactorA,
    pub b: SharedFactor,
    pub columns: usize,
    pub accumulate: Accumulate,
}

pub enum FactorA {
    Shared(SharedFactor),
    Registers([Reg; 4]),
}

#[derive(Clone, Copy)]
pub struct SharedFactor {
    pub descriptor: Reg,
    /// Whether m or n is the contiguous axis, instead of k.
    pub transposed: bool,
}
