//! The intermediate representation: typed registers, and a flat list of instructions over them.
//!
//! A register is written once, except by [`Op::Move`], which carries values across branches.

mod builder;
mod clean;
mod coalesce;
mod evaluate;
mod facts;
mod simplify;

use std::rc::Rc;

pub use builder::Builder;
use proc_macro2::Span;

use crate::scalar::Scalar;

/// The kind of register that holds a value. Signedness belongs to instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Pred,
    B32,
    B64,
    F32,
    F64,
}

impl Class {
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::B32 | Self::F32 => 32,
            Self::B64 | Self::F64 => 64,
        }
    }

    /// The value with every bit set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// `bits` read as a two's complement number of this width.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub id: u32,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Const(Class, u64),
}

impl Operand {
    pub const TRUE: Self = Self::Const(Class::Pred, 1);
    pub const FALSE: Self = Self::Const(Class::Pred, 0);

    /// A constant of the low bits of `bits`.
    pub fn bits(class: Class, bits: u64) -> Self {
        Self::Const(class, bits & class.mask())
    }

    pub fn usize(value: u64) -> Self {
        Self::Const(Class::B64, value)
    }

    pub fn class(self) -> Class {
        match self {
            Self::Reg(Reg { class, .. }) | Self::Const(class, _) => class,
        }
    }

    pub fn constant(self) -> Option<u64> {
        match self {
            Self::Reg(_) => None,
            Self::Const(_, bits) => Some(bits),
        }
    }

    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            Self::Const(..) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Unsigned,
    Signed,
}

/// Greater-than is written with swapped operands, so that equal tests look equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cmp {
    Eq,
    Ne,
    Lt,
    Le,
}

/// An operation whose result depends on its operands alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    Add,
    Sub,
    Mul,
    Div(Sign),
    Rem(Sign),
    And,
    Or,
    Xor,
    Shl,
    Shr(Sign),
    Neg,
    Not,
    Compare(Cmp, Sign),
    /// Condition, value if true, value if false.
    Select,
    /// A numeric conversion to a class. The sign is that of the source if it is an integer,
    /// and otherwise that of the result.
    Convert(Class, Sign),
    Bitcast(Class),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Shared,
    Local,
}

impl Space {
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Local => "local",
        }
    }

    /// The registers that hold its addresses.
    pub fn class(self) -> Class {
        match self {
            Self::Global => Class::B64,
            Self::Shared | Self::Local => Class::B32,
        }
    }
}

/// A load or store of one, two or four elements at the first operand plus `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub element: Scalar,
    pub offset: i32,
    /// Nothing writes this memory while the kernel runs.
    pub read_only: bool,
}

/// Inline PTX.
#[derive(Debug)]
pub struct Inline {
    pub pieces: Vec<Piece>,
    /// It may be moved, merged with an equal one, or dropped when unused.
    pub pure: bool,
    /// It is one instruction, which reads all its inputs before it writes.
    pub single: bool,
}

#[derive(Debug, PartialEq, Eq, Hash, Clone)]
pub enum Piece {
    Text(String),
    Def(usize),
    Arg(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub enum Op {
    Pure(Pure),
    /// Each def takes the operand at the same position.
    Move,
    /// Reads the entry's parameter of this number.
    Param(usize),
    /// The address at which the kernel's shared or local memory starts.
    Base(Space),
    Load(Access),
    Store(Access),
    Inline(Rc<Inline>),
    Label(Label),
    Branch(Label),
    /// Asks ptxas to keep the loop that starts here rolled.
    NoUnroll,
    /// Records a failed check: the operands are the index and the tag.
    Fault,
    /// Appends its operands, which are 64-bit words, to the print log if they fit.
    Print,
    /// Whether any check has failed. Most of the time it does not look, and says no.
    Poll,
}

/// An instruction runs only where `reg` equals `when`. Elsewhere its defs become zero.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub reg: Reg,
    pub when: bool,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub defs: Vec<Reg>,
    pub args: Vec<Operand>,
    pub guard: Option<Guard>,
    /// The Rust that a fault in this instruction is reported against.
    pub source: Option<Span>,
}

impl Inst {
    pub fn new(op: Op, defs: Vec<Reg>, args: Vec<Operand>) -> Self {
        Self {
            op,
            defs,
            args,
            guard: None,
            source: None,
        }
    }

    /// An empty move: a place that can be filled in later.
    pub fn nothing() -> Self {
        Self::new(Op::Move, Vec::new(), Vec::new())
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        let guard = self.guard.map(|guard| guard.reg);
        self.args.iter().filter_map(|arg| arg.reg()).chain(guard)
    }

    /// Whether a load after it could give something else than one before it.
    pub fn may_change_memory(&self) -> bool {
        matches!(self.op, Op::Store(_) | Op::Inline(_)) && self.has_effect()
    }

    /// Whether it matters even when nothing reads its defs.
    pub fn has_effect(&self) -> bool {
        match &self.op {
            Op::Pure(_) | Op::Move | Op::Param(_) | Op::Base(_) | Op::Load(_) => false,
            Op::Inline(inline) => !inline.pure,
            _ => true,
        }
    }
}

/// The instructions of a kernel.
pub struct Code {
    pub insts: Vec<Inst>,
    /// Register ids are below this.
    pub regs: usize,
    /// Labels are below this.
    pub labels: usize,
}

impl Code {
    pub fn optimise(&mut self) {
        clean::run(self);
        coalesce::run(self);
    }
}
