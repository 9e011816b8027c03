//! Types, as the checker sees them.

use std::rc::Rc;

use crate::program::AdtId;
use crate::scalar::Scalar;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Scalar(Scalar),
    /// The value of a const parameter or an array length. Enums count their variants from 0.
    Const(i128),
    /// Not inferred yet.
    Var(u32),
    Compound(Head, Rc<[Ty]>),
}

/// How a type is built from others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Tuple,
    /// Element and length.
    Array,
    Slice,
    Ref {
        mutable: bool,
    },
    Ptr {
        mutable: bool,
    },
    /// A struct or enum, with its generic arguments.
    Adt(AdtId),
    /// A function or closure: the parameters, then the result. Which one it is, its value says.
    Fn,
}

impl Ty {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const USIZE: Self = Self::Scalar(Scalar::Usize);

    pub fn new(head: Head, parts: impl Into<Rc<[Ty]>>) -> Self {
        Self::Compound(head, parts.into())
    }

    pub fn unit() -> Self {
        Self::new(Head::Tuple, [])
    }

    pub fn reference(self, mutable: bool) -> Self {
        Self::new(Head::Ref { mutable }, [self])
    }

    pub fn head(&self) -> Option<Head> {
        match self {
            Self::Compound(head, _) => Some(*head),
            _ => None,
        }
    }

    pub fn parts(&self) -> &[Ty] {
        match self {
            Self::Compound(_, parts) => parts,
            _ => &[],
        }
    }

    pub fn has_vars(&self) -> bool {
        matches!(self, Self::Var(_)) || self.parts().iter().any(Self::has_vars)
    }
}
