//! Operators: built in for scalars, and methods such as `add` for structs.

use proc_macro2::Span;
use syn::Result;

use super::Checker;
use crate::diagnostic::bail;
use crate::span::bare;
use crate::tree::{BinOp, Expr, Kind};
use crate::types::{Head, Ty};

/// The operation, the method that overloads it, and whether the result is assigned to the left.
fn classify(op: syn::BinOp) -> Option<(BinOp, &'static str, bool)> {
    use syn::BinOp::*;
    let (operation, method) = match op {
        Add(_) | AddAssign(_) => (BinOp::Add, "add"),
        Sub(_) | SubAssign(_) => (BinOp::Sub, "sub"),
        Mul(_) | MulAssign(_) => (BinOp::Mul, "mul"),
        Div(_) | DivAssign(_) => (BinOp::Div, "div"),
        Rem(_) | RemAssign(_) => (BinOp::Rem, "rem"),
        BitAnd(_) | BitAndAssign(_) => (BinOp::And, "bitand"),
        BitOr(_) | BitOrAssign(_) => (BinOp::Or, "bitor"),
        BitXor(_) | BitXorAssign(_) => (BinOp::Xor, "bitxor"),
        Shl(_) | ShlAssign(_) => (BinOp::Shl, "shl"),
        Shr(_) | ShrAssign(_) => (BinOp::Shr, "shr"),
        Eq(_) => (BinOp::Eq, "eq"),
        Ne(_) => (BinOp::Ne, "eq"),
        Lt(_) => (BinOp::Lt, "lt"),
        Le(_) => (BinOp::Le, "le"),
        Gt(_) => (BinOp::Gt, "gt"),
        Ge(_) => (BinOp::Ge, "ge"),
        _ => return None,
    };
    let assigns = matches!(
        op,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | BitXorAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    );
    Some((operation, method, assigns))
}

fn is_product(expr: &syn::Expr) -> bool {
    matches!(
        bare(expr),
        syn::Expr::Binary(syn::ExprBinary {
            op: syn::BinOp::Mul(_),
            ..
        })
    )
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn unary(&mut self, unary: &'a syn::ExprUnary, span: Span) -> Result<Expr> {
        if let (syn::UnOp::Neg(_), syn::Expr::Lit(literal)) = (unary.op, bare(&unary.expr))
            && matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_))
        {
            return self.literal(&literal.lit, true);
        }
        let operand = self.expr(&unary.expr)?;
        if let syn::UnOp::Deref(_) = unary.op {
            let ty = self.known(&self.type_of(&operand), &unary.expr)?;
            match ty.head() {
                Some(Head::Ref { .. }) => {}
                Some(Head::Ptr { .. }) => self.require_unsafe(unary, "following a raw pointer")?,
                _ => bail!(
                    unary,
                    "`{}` is not a reference; remove the `*`",
                    self.show(&ty)
                ),
            }
            return Ok(self.deref(operand));
        }
        let (operand, ty) = self.peel(operand, &unary.expr)?;
        let negates = matches!(unary.op, syn::UnOp::Neg(_));
        if negates && self.table.is_number(&ty) {
            return Ok(self.node(Kind::Neg(operand.into()), ty, span));
        }
        if !negates && (self.table.is_integer(&ty) || self.table.is_bool(&ty)) {
            return Ok(self.node(Kind::Not(operand.into()), ty, span));
        }
        let name = syn::Ident::new(if negates { "neg" } else { "not" }, span);
        match self.find_member(&ty, &name, None, self.env.module)? {
            Some(method) => self.call_method(method, operand, &unary.expr, Vec::new(), span),
            None => bail!(
                unary,
                "this operator does not apply to `{}`",
                self.show(&ty)
            ),
        }
    }

    pub(super) fn binary(&mut self, binary: &'a syn::ExprBinary, span: Span) -> Result<Expr> {
        let Some((op, method, assigns)) = classify(binary.op) else {
            return self.short_circuit(binary, span);
        };
        let left = if assigns {
            self.assignee(&binary.left)?
        } else {
            self.expr(&binary.left)?
        };
        let right = self.expr(&binary.right)?;
        let (left_type, right_type) = (self.type_of(&left), self.type_of(&right));
        // What `ptx!` or an unset variable yields is taken to match the other side.
        if self.table.is_open(&left_type) || self.table.is_open(&right_type) {
            self.settle()?;
            if self.table.is_open(&left_type) || self.table.is_open(&right_type) {
                self.table.unify(&left_type, &right_type);
            }
        }
        let (right, right_type) = self.peel(right, &binary.right)?;
        if !assigns {
            let (left, _) = self.peel(left, &binary.left)?;
            return self.operate((op, method), left, right, binary, span);
        }

        let left_type = self.known(&left_type, &binary.left)?;
        let own_method = syn::Ident::new(&format!("{method}_assign"), span);
        if left_type.head().is_some()
            && let Some(own) =
                self.find_member(&left_type, &own_method, Some(&right_type), self.env.module)?
        {
            let args = vec![self.borrow(left, true, &binary.left)?, right];
            let function = self.instance_value(own, span)?;
            return self.apply(function, args, Vec::new(), span);
        }
        // As in Rust, the right side goes first for scalars, and the left for all else.
        let mut steps = Vec::new();
        let right = match left_type.head() {
            Some(_) => right,
            None => {
                let held = self.hold(right, &mut steps);
                self.variable(held, span)
            }
        };
        let pointer = self.borrow(left, true, &binary.left)?;
        let pointer = self.hold(pointer, &mut steps);
        let [old, place] = [(); 2].map(|()| {
            let pointer = self.variable(pointer, span);
            self.deref(pointer)
        });
        let old = self.node(Kind::Latest(old.into()), left_type.clone(), span);
        let new = self.operate((op, method), old, right, binary, span)?;
        self.expect(&left_type, &self.type_of(&new), binary)?;
        steps.push(self.assignment(place, new, span));
        Ok(self.sequence(steps, span))
    }

    fn short_circuit(&mut self, binary: &'a syn::ExprBinary, span: Span) -> Result<Expr> {
        let left = self.expr_as(&binary.left, &Ty::BOOL)?;
        let right = self.expr_as(&binary.right, &Ty::BOOL)?;
        let is_or = matches!(binary.op, syn::BinOp::Or(_));
        let decided = self.node(Kind::Integer(is_or.into()), Ty::BOOL, span);
        let parts = if is_or {
            [left, decided, right]
        } else {
            [left, right, decided]
        };
        Ok(self.node(Kind::If(parts.into()), Ty::BOOL, span))
    }

    fn operate(
        &mut self,
        (op, method): (BinOp, &str),
        left: Expr,
        right: Expr,
        binary: &syn::ExprBinary,
        span: Span,
    ) -> Result<Expr> {
        use BinOp::*;
        let (a, b) = (self.type_of(&left), self.type_of(&right));
        if (a.head().is_some() || b.head().is_some())
            && let Some(method) = self.find_member(
                &a,
                &syn::Ident::new(method, span),
                Some(&b),
                self.env.module,
            )?
        {
            return match self.fuse(op, [left, right], binary, span)? {
                Ok(fused) => Ok(fused),
                Err(operands) => {
                    let function = self.instance_value(method, span)?;
                    self.apply(function, operands.into(), Vec::new(), span)
                }
            };
        }
        if matches!(op, Eq | Ne) && self.has_own_equality(&a, span)? {
            let equal = self.equal(left, right, binary, span)?;
            return Ok(if op == Eq {
                equal
            } else {
                self.node(Kind::Not(equal.into()), Ty::BOOL, span)
            });
        }
        let applies = match op {
            Shl | Shr => self.table.is_integer(&a) && self.table.is_integer(&b),
            _ if !self.table.unify(&a, &b) => false,
            Add | Sub | Mul | Div | Rem => self.table.is_number(&a),
            And | Or | Xor => self.table.is_integer(&a) || self.table.is_bool(&a),
            Lt | Le | Gt | Ge => a.head().is_none() || self.variants(&a).is_some(),
            Eq | Ne => true,
        };
        if !applies {
            let hint = if self.table.unify(&a, &b) {
                String::new()
            } else {
                self.conversion_hint(&a, &b)
            };
            bail!(
                binary,
                "this operator does not apply to `{}` and `{}`{hint}",
                self.show(&a),
                self.show(&b)
            );
        }
        if op == Rem && self.table.is_float(&a) {
            let remainder = self.library_member(&a, "rem", span)?;
            let remainder = remainder.expect("the prelude has it for both floats");
            return self.apply(remainder, vec![left, right], Vec::new(), span);
        }
        let ty = if matches!(op, Eq | Ne | Lt | Le | Gt | Ge) {
            Ty::BOOL
        } else {
            a
        };
        let checked = !self.context.unchecked;
        Ok(self.node(
            Kind::Binary {
                op,
                left: left.into(),
                right: right.into(),
                checked,
            },
            ty,
            span,
        ))
    }

    /// Turns a sum with a written product into one call, for types that offer one: `Complex` does.
    /// Otherwise it hands the operands back.
    fn fuse(
        &mut self,
        op: BinOp,
        operands: [Expr; 2],
        binary: &syn::ExprBinary,
        span: Span,
    ) -> Result<std::result::Result<Expr, [Expr; 2]>> {
        let ty = self.table.deep(&self.type_of(&operands[0]));
        let has_type = |expr: &Expr| self.table.deep(&self.type_of(expr)) == ty;
        let multiplies = |side: &syn::Expr, operand: &Expr| {
            is_product(side)
                && matches!(&operand.kind, Kind::Call(_, factors) if factors.iter().all(has_type))
        };
        let (name, side) = match op {
            _ if !has_type(&operands[1]) => return Ok(Err(operands)),
            BinOp::Add if multiplies(&binary.right, &operands[1]) => ("plus_product", 1),
            BinOp::Sub if multiplies(&binary.right, &operands[1]) => ("minus_product", 1),
            BinOp::Add if multiplies(&binary.left, &operands[0]) => ("product_plus", 0),
            BinOp::Sub if multiplies(&binary.left, &operands[0]) => ("product_minus", 0),
            _ => return Ok(Err(operands)),
        };
        let Some(method) =
            self.find_member(&ty, &syn::Ident::new(name, span), None, self.env.module)?
        else {
            return Ok(Err(operands));
        };
        let mut args = Vec::new();
        for (position, operand) in operands.into_iter().enumerate() {
            match operand.kind {
                Kind::Call(_, factors) if position == side => args.extend(factors),
                _ => args.push(operand),
            }
        }
        let function = self.instance_value(method, span)?;
        self.apply(function, args, Vec::new(), span).map(Ok)
    }
}
