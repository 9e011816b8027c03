//! Unification of types, with an undo trail for trying candidates.

use crate::scalar::Scalar;
use crate::types::Ty;

/// What an unknown type may turn out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Any,
    /// The type of an expression that never yields a value: anything, and `()` if nothing says.
    Never,
    Integer,
    Float,
}

#[derive(Default)]
pub struct Table {
    vars: Vec<(Unknown, Option<Ty>)>,
    bound: Vec<u32>,
}

impl Table {
    pub fn fresh(&mut self, unknown: Unknown) -> Ty {
        self.vars.push((unknown, None));
        Ty::Var(self.vars.len() as u32 - 1)
    }

    /// `ty` with its outermost variable replaced by what is known.
    pub fn shallow(&self, ty: &Ty) -> Ty {
        let mut ty = ty;
        while let Ty::Var(var) = ty
            && let Some(known) = &self.vars[*var as usize].1
        {
            ty = known;
        }
        ty.clone()
    }

    /// `ty` with every variable replaced by what is known.
    pub fn deep(&self, ty: &Ty) -> Ty {
        match self.shallow(ty) {
            Ty::Compound(head, parts) if parts.iter().any(Ty::has_vars) => {
                Ty::Compound(head, parts.iter().map(|part| self.deep(part)).collect())
            }
            ty => ty,
        }
    }

    /// Whether `ty`, written out, has at most `budget` parts. Shared parts can make it exponential.
    pub fn is_within(&self, ty: &Ty, budget: &mut usize) -> bool {
        *budget = budget.saturating_sub(1);
        *budget > 0
            && self
                .shallow(ty)
                .parts()
                .iter()
                .all(|part| self.is_within(part, budget))
    }

    pub fn unknown(&self, ty: &Ty) -> Option<Unknown> {
        match self.shallow(ty) {
            Ty::Var(var) => Some(self.vars[var as usize].0),
            _ => None,
        }
    }

    /// Whether nothing at all is known of `ty`.
    pub fn is_open(&self, ty: &Ty) -> bool {
        matches!(self.unknown(ty), Some(Unknown::Any | Unknown::Never))
    }

    pub fn is_integer(&self, ty: &Ty) -> bool {
        matches!(self.shallow(ty), Ty::Scalar(scalar) if scalar.is_integer())
            || self.unknown(ty) == Some(Unknown::Integer)
    }

    pub fn is_float(&self, ty: &Ty) -> bool {
        matches!(self.shallow(ty), Ty::Scalar(scalar) if scalar.is_float())
            || self.unknown(ty) == Some(Unknown::Float)
    }

    pub fn is_number(&self, ty: &Ty) -> bool {
        self.is_integer(ty) || self.is_float(ty)
    }

    pub fn is_bool(&self, ty: &Ty) -> bool {
        self.shallow(ty) == Ty::BOOL
    }

    /// Makes the two equal if they can be, and otherwise changes nothing.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let mark = self.mark();
        let unified = self.unify_parts(a, b);
        if !unified {
            self.undo(mark);
        }
        unified
    }

    fn unify_parts(&mut self, a: &Ty, b: &Ty) -> bool {
        match (self.shallow(a), self.shallow(b)) {
            (Ty::Compound(head, parts), Ty::Compound(other, others)) => {
                head == other
                    && parts.len() == others.len()
                    && parts
                        .iter()
                        .zip(&*others)
                        .all(|(a, b)| self.unify_parts(a, b))
            }
            (a, b) => a == b || self.bind(&a, &b) || self.bind(&b, &a),
        }
    }

    fn bind(&mut self, var: &Ty, to: &Ty) -> bool {
        let &Ty::Var(id) = var else { return false };
        let allowed = match self.vars[id as usize].0 {
            Unknown::Any => !self.occurs(var, to),
            Unknown::Never => self.unknown(to) != Some(Unknown::Any) && !self.occurs(var, to),
            Unknown::Integer => self.is_integer(to),
            Unknown::Float => self.is_float(to),
        };
        if allowed {
            self.vars[id as usize].1 = Some(to.clone());
            self.bound.push(id);
        }
        allowed
    }

    fn occurs(&self, var: &Ty, inside: &Ty) -> bool {
        let inside = self.shallow(inside);
        inside == *var || inside.parts().iter().any(|part| self.occurs(var, part))
    }

    pub fn mark(&self) -> usize {
        self.bound.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for id in self.bound.drain(mark..) {
            self.vars[id as usize].1 = None;
        }
    }

    /// Gives Rust's defaults to the literals and diverging expressions that are still unknown.
    pub fn apply_defaults(&mut self) {
        for (unknown, known) in self.vars.iter_mut().filter(|(_, known)| known.is_none()) {
            *known = match unknown {
                Unknown::Any => None,
                Unknown::Never => Some(Ty::unit()),
                Unknown::Integer => Some(Ty::Scalar(Scalar::I32)),
                Unknown::Float => Some(Ty::Scalar(Scalar::F64)),
            };
        }
    }
}
