//! Symbolic values, and how those of several paths become one.

use std::rc::Rc;

use proc_macro2::Span;

use super::{Flow, Frame, Lowerer, fail};
use crate::ir::{Operand, Space};
use crate::shape::Layout;
use crate::tree::Body;

pub type Value = Vec<Leaf>;

#[derive(Clone)]
pub enum Leaf {
    Scalar(Operand),
    /// A reference or raw pointer.
    Ref(Place),
    Function(Rc<Callable>),
}

pub struct Callable(pub(super) Callee);

pub(super) enum Callee {
    Function(Rc<Body>),
    /// A closure of the frame's body, with the variables as they were when it was made.
    Closure(Frame, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Part of a variable that has no address, from this leaf on.
    Cells {
        variable: usize,
        leaf: usize,
    },
    Memory(Pointer),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Pointer {
    pub space: Space,
    pub address: Operand,
    pub read_only: bool,
    /// False where a check on the way here failed: loads then give zero, and stores are dropped.
    pub guard: Operand,
}

impl Pointer {
    pub fn new(space: Space, address: Operand) -> Self {
        Self {
            space,
            address,
            read_only: false,
            guard: Operand::TRUE,
        }
    }
}

impl From<Pointer> for Leaf {
    fn from(pointer: Pointer) -> Self {
        Self::Ref(Place::Memory(pointer))
    }
}

impl Leaf {
    pub fn scalar(&self) -> Operand {
        match self {
            Self::Scalar(operand) => *operand,
            _ => unreachable!("the checker admits only scalars here"),
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Ref(place) => *place,
            _ => unreachable!("the checker admits only references here"),
        }
    }

    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a == b,
            (Self::Ref(a), Self::Ref(b)) => a == b,
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

pub fn zeros(shape: &Layout) -> Value {
    shape
        .scalars()
        .iter()
        .map(|(scalar, _)| Leaf::Scalar(scalar.constant(0)))
        .collect()
}

pub const VARYING_FUNCTION: &str =
    "which function this is must be known at compile time; branch inside one closure instead";

pub fn mixed_spaces<T>(span: Span, a: Space, b: Space) -> Flow<T> {
    let (a, b) = (a.name(), b.name());
    fail(
        span,
        format!(
            "one reference cannot lead to both {a} and {b} memory; choose between the values instead"
        ),
    )
}

impl Lowerer<'_, '_> {
    /// One value from those of several paths. `choose` joins operands that differ.
    pub(super) fn merge(
        &mut self,
        values: &[Value],
        span: Span,
        mut choose: impl FnMut(&mut Self, &[Operand]) -> Operand,
    ) -> Flow<Value> {
        let mut join = |this: &mut Self, operands: Vec<Operand>| match operands
            .iter()
            .all(|each| *each == operands[0])
        {
            true => operands[0],
            false => choose(this, &operands),
        };
        let mut merged = Value::new();
        for (position, first) in values[0].iter().enumerate() {
            let leaves = values.iter().map(|value| &value[position]);
            merged.push(match first {
                _ if leaves.clone().all(|leaf| leaf.same(first)) => first.clone(),
                Leaf::Scalar(_) => Leaf::Scalar(join(self, leaves.map(Leaf::scalar).collect())),
                Leaf::Function(_) => return fail(span, VARYING_FUNCTION),
                Leaf::Ref(_) => {
                    let pointers: Vec<Pointer> = leaves
                        .map(|leaf| self.address_of(leaf.place(), span))
                        .collect::<Flow<_>>()?;
                    let space = pointers[0].space;
                    if let Some(other) = pointers.iter().find(|pointer| pointer.space != space) {
                        return mixed_spaces(span, space, other.space);
                    }
                    let address = join(
                        self,
                        pointers.iter().map(|pointer| pointer.address).collect(),
                    );
                    let guard = join(self, pointers.iter().map(|pointer| pointer.guard).collect());
                    let read_only = pointers.iter().all(|pointer| pointer.read_only);
                    Pointer {
                        space,
                        address,
                        read_only,
                        guard,
                    }
                    .into()
                }
            });
        }
        Ok(merged)
    }

    /// Joins paths that each reserved a move, at the given position, before they met.
    pub(super) fn join(&mut self, exits: Vec<(usize, Value)>, span: Span) -> Flow<Value> {
        let (positions, values): (Vec<usize>, Vec<Value>) = exits.into_iter().unzip();
        self.merge(&values, span, |this, operands| {
            let joined = this.builder.reg_for_any(operands);
            for (&position, &operand) in positions.iter().zip(operands) {
                let moves = &mut this.builder.insts[position];
                moves.defs.push(joined);
                moves.args.push(operand);
            }
            Operand::Reg(joined)
        })
    }
}
