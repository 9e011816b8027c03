//! The typed tree: a function with its generics filled in, its names resolved and its sugar gone.

use std::cell::OnceCell;
use std::rc::{Rc, Weak};

use proc_macro2::{Span, TokenStream};

use crate::arch::Arch;
use crate::ir::Space;
use crate::program::DefId;
use crate::shape::Shape;
use crate::types::Ty;

/// A position in [`Body::shapes`]. Each expression and variable has its own.
pub type Slot = usize;
/// A variable, numbered within its body.
pub type LocalId = usize;
/// Somewhere that `break`, `continue` or `return` leads, numbered within its body.
pub type Target = usize;

/// A function or constant with the arguments of its `impl` block's generics, then of its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Instance {
    pub def: DefId,
    pub args: Vec<Ty>,
}

pub struct Body {
    /// Tells it from every other body of the compilation.
    pub id: usize,
    pub function: Function,
    pub closures: Vec<Function>,
    /// The slot of each variable.
    pub locals: Vec<Slot>,
    pub shapes: Vec<Shape>,
    /// The functions and constants that it names, checked when first reached.
    pub callees: Vec<(Instance, OnceCell<Weak<Body>>)>,
    /// The host's side of each `println!`.
    pub printers: Vec<Rc<TokenStream>>,
    pub intrinsic: Option<Intrinsic>,
    pub track_caller: bool,
}

pub struct Function {
    pub params: Vec<(Pattern, Slot)>,
    pub value: Expr,
    pub exit: Target,
    /// The variables that a `move` closure copies.
    pub moved: Vec<LocalId>,
}

/// The functions that the compiler itself supplies; the prelude declares and explains them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intrinsic {
    Len,
    SliceFromRawParts,
    Offset,
    CheckIndex,
    OnlyIf,
    ReadOnly,
    Transmute,
    Alloc,
    BlockSize,
    AssumeAtMost,
    IsConstant,
    Contained,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "len" => Self::Len,
            "slice_from_raw_parts" => Self::SliceFromRawParts,
            "offset" => Self::Offset,
            "check_index" => Self::CheckIndex,
            "only_if" | "seen_only_if" => Self::OnlyIf,
            "read_only" => Self::ReadOnly,
            "transmute" => Self::Transmute,
            "alloc" => Self::Alloc,
            "block_size" => Self::BlockSize,
            "assume_at_most" => Self::AssumeAtMost,
            "contained" => Self::Contained,
            "is_constant" => Self::IsConstant,
            _ => return None,
        })
    }
}

pub struct Expr {
    pub kind: Kind,
    pub slot: Slot,
    pub span: Span,
    /// Control never reaches its end.
    pub diverges: bool,
}

pub enum Kind {
    /// An integer, `bool` or enum.
    Integer(i128),
    /// Decimal text, so that it is rounded once, to the inferred type.
    Float(String),
    Zeroed,
    Local(LocalId),
    /// A position in [`Body::callees`].
    Constant(usize),
    Function(usize),
    Closure(usize),
    /// Parts by position, in order of evaluation, and a value that supplies the rest.
    Record(Vec<(usize, Expr)>, Option<Box<Expr>>),
    Repeat(Box<Expr>),
    Field(Box<Expr>, usize),
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
        checked: bool,
    },
    Subslice {
        base: Box<Expr>,
        range: Box<Range>,
        checked: bool,
    },
    Deref(Box<Expr>),
    Borrow(Box<Expr>),
    /// `as`, and the coercions between references.
    Cast(Box<Expr>),
    Neg(Box<Expr>),
    Not(Box<Expr>),
    Binary {
        op: BinOp,
        left: Box<Expr>,
        right: Box<Expr>,
        checked: bool,
    },
    Assign {
        place: Box<Expr>,
        value: Box<Expr>,
    },
    /// The left side of an operator such as `+=`, as the first argument of its method. It is read
    /// again if the right side may have changed it.
    Latest(Box<Expr>),
    Let(Pattern, Box<Expr>),
    /// The same in a condition: whether the pattern matches.
    Test(Pattern, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Inline(Box<Inline>),
    /// A position in [`Body::printers`], and the values for it.
    Print(usize, Vec<Expr>),
    /// A failed assertion, with its message.
    Panic(String),
    /// The value is that of the last expression.
    Block(Vec<Expr>),
    /// An expression that must be known at compile time.
    Const(Box<Expr>),
    Breakable(Target, Box<Expr>),
    Break(Target, Box<Expr>),
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<Arm>),
    Loop {
        body: Box<Expr>,
        checked: bool,
        unroll: Unroll,
    },
    For(Box<For>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

pub struct Range {
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub inclusive: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unroll {
    Automatic,
    Always,
    Never,
}

pub struct For {
    pub counter: LocalId,
    pub start: Expr,
    pub end: Expr,
    pub step: Option<Expr>,
    pub inclusive: bool,
    pub reversed: bool,
    /// Whether a step of zero is a fault, and whether a fault anywhere ends the loop.
    pub checked: bool,
    pub body: Expr,
    pub unroll: Unroll,
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub value: Expr,
}

#[derive(Clone)]
pub enum Pattern {
    Any,
    Bind {
        local: LocalId,
        by_reference: bool,
    },
    /// Parts of a tuple, struct or array, by position.
    Record(Vec<(usize, Pattern)>),
    Deref(Box<Pattern>),
    /// Both ends included.
    Range(i128, i128),
    Or(Vec<Pattern>),
    /// `name @ pattern`.
    Both(Box<[Pattern; 2]>),
}

impl Pattern {
    /// `Some(value)` or `None`. The prelude's `Option` is a struct of a flag and a value.
    pub fn option(value: Option<Self>) -> Self {
        let flag = value.is_some().into();
        let flag = (0, Self::Range(flag, flag));
        Self::Record(
            [flag]
                .into_iter()
                .chain(value.map(|value| (1, value)))
                .collect(),
        )
    }
}

/// A use of `ptx!`.
pub struct Inline {
    pub template: Vec<Fragment>,
    pub operands: Vec<Expr>,
    pub pure: bool,
    pub arch: Arch,
}

pub enum Fragment {
    Text(String),
    Hole {
        /// `None` is the result.
        operand: Option<usize>,
        /// Positions that lead to a part of it.
        path: Vec<usize>,
        show: Show,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Show {
    Value,
    Type,
    Space,
    /// The registers of a variable, which are read and written.
    InPlace,
    /// A reference that must lead to this memory.
    AddressIn(Space),
}
