//! `==` on types that have an `eq` of their own, or a part that has. Lowering compares the others.

use proc_macro2::Span;
use syn::Result;

use super::Checker;
use crate::compiler::Recursive;
use crate::diagnostic::bail;
use crate::limits;
use crate::tree::{BinOp, Expr, Instance, Kind};
use crate::types::{Head, Ty};

impl Checker<'_, '_> {
    fn own_eq(&mut self, ty: &Ty, span: Span) -> Result<Option<Instance>> {
        self.find_member(ty, &syn::Ident::new("eq", span), None, self.env.module)
    }

    /// The types of the fields of a tuple or struct, or that of the elements of an array.
    fn part_types(&mut self, ty: &Ty) -> Result<Vec<Ty>> {
        let ty = self.table.shallow(ty);
        match ty.head() {
            Some(Head::Adt(id)) => self.fields(id, ty.parts()),
            Some(Head::Tuple) => Ok(ty.parts().to_vec()),
            Some(Head::Array) => Ok(ty.parts()[..1].to_vec()),
            _ => Ok(Vec::new()),
        }
    }

    pub(super) fn has_own_equality(&mut self, ty: &Ty, span: Span) -> Result<bool> {
        if self.table.shallow(ty).head().is_none() {
            return Ok(false);
        }
        let mut parts = self.part_types(ty)?;
        parts.dedup();
        let mut found = self.own_eq(ty, span)?.is_some();
        for part in parts {
            found = found || self.nested(span, |this| this.has_own_equality(&part, span))?;
        }
        Ok(found)
    }

    pub(super) fn equal(
        &mut self,
        left: Expr,
        right: Expr,
        binary: &syn::ExprBinary,
        span: Span,
    ) -> Result<Expr> {
        let (ty, other) = (self.type_of(&left), self.type_of(&right));
        if !self.has_own_equality(&ty, span)? {
            return Ok(self.same_parts(left, right, span));
        }
        if let Some(method) = self.own_eq(&ty, span)? {
            let function = self.instance_value(method, span)?;
            let signature = self.type_of(&function);
            let [first, second, _] = signature.parts() else {
                bail!(binary, "this needs `fn eq(&self, other: &Self) -> bool`")
            };
            self.expect(first, &ty.reference(false), &binary.left)?;
            self.expect(second, &other.reference(false), &binary.right)?;
            let args = vec![
                self.borrow(left, false, binary)?,
                self.borrow(right, false, binary)?,
            ];
            let equal = self.apply(function, args, Vec::new(), span)?;
            return self.coerce(equal, &Ty::BOOL, binary);
        }
        self.expect(&ty, &other, &binary.right)?;
        let mut types = self.part_types(&ty)?;
        if ty.head() == Some(Head::Array) {
            match self.table.shallow(&ty.parts()[1]) {
                Ty::Const(length) if length <= limits::LEAVES as i128 => {
                    types = vec![types[0].clone(); length as usize]
                }
                _ => bail!(binary, "compare these arrays in a loop"),
            }
        }
        let mut steps = Vec::new();
        let sides = [left, right].map(|side| self.hold(side, &mut steps));
        let (mut tests, mut truths) = (Vec::new(), Vec::new());
        for (at, ty) in types.iter().enumerate() {
            let [left, right] = sides.map(|side| {
                let whole = self.variable(side, span).into();
                self.node(Kind::Field(whole, at), ty.clone(), span)
            });
            tests.push((at, self.equal(left, right, binary, span)?));
            truths.push((at, self.node(Kind::Integer(1), Ty::BOOL, span)));
        }
        let ty = Ty::new(Head::Array, [Ty::BOOL, Ty::Const(types.len() as i128)]);
        let [tests, truths] =
            [tests, truths].map(|parts| self.node(Kind::Record(parts, None), ty.clone(), span));
        steps.push(self.same_parts(tests, truths, span));
        Ok(self.sequence(steps, span))
    }

    fn same_parts(&mut self, left: Expr, right: Expr, span: Span) -> Expr {
        let kind = Kind::Binary {
            op: BinOp::Eq,
            left: left.into(),
            right: right.into(),
            checked: false,
        };
        self.node(kind, Ty::BOOL, span)
    }
}
