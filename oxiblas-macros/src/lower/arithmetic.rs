//! Operators and casts with the meaning of rustc's release build, where PTX's own differs.

use proc_macro2::Span;

use super::checks::CheckKind;
use super::value::{Leaf, Pointer, Value};
use super::{Flow, Lowerer, fail};
use crate::ir::{Class, Cmp, Operand, Pure, Sign, Space};
use crate::scalar::Scalar;
use crate::shape::{Form, Layout};
use crate::tree::BinOp;

impl Lowerer<'_, '_> {
    /// Cuts a result in a 32-bit register down to a narrower integer type.
    pub(super) fn wrap(&mut self, value: Operand, ty: Scalar) -> Operand {
        if ty.size() >= 4
            || ty == Scalar::Bool
            || self.builder.facts(value).max <= ty.range().1 as u64
        {
            return value;
        }
        if ty.sign() == Sign::Unsigned {
            return self
                .builder
                .with_constant(Pure::And, value, ty.range().1 as u64);
        }
        let unused = u64::from(32 - ty.bits());
        let high = self.builder.with_constant(Pure::Shl, value, unused);
        self.builder
            .with_constant(Pure::Shr(Sign::Signed), high, unused)
    }

    pub(super) fn unary(
        &mut self,
        negates: bool,
        operand: Operand,
        ty: Scalar,
        span: Span,
    ) -> Flow<Operand> {
        if negates && ty.is_integer() && ty.sign() == Sign::Unsigned {
            return fail(
                span,
                format!(
                    "`{}` has no sign to change; use `wrapping_neg()`",
                    ty.name()
                ),
            );
        }
        let result = self
            .builder
            .pure(if negates { Pure::Neg } else { Pure::Not }, &[operand]);
        Ok(self.wrap(result, ty))
    }

    pub(super) fn binary(
        &mut self,
        op: BinOp,
        ty: Scalar,
        a: Operand,
        mut b: Operand,
        checked: bool,
        span: Span,
    ) -> Flow<Operand> {
        let sign = ty.sign();
        let pure = match op {
            BinOp::Eq => return Ok(self.compare(Cmp::Eq, ty, a, b)),
            BinOp::Ne => return Ok(self.compare(Cmp::Ne, ty, a, b)),
            BinOp::Lt => return Ok(self.compare(Cmp::Lt, ty, a, b)),
            BinOp::Le => return Ok(self.compare(Cmp::Le, ty, a, b)),
            BinOp::Gt => return Ok(self.compare(Cmp::Lt, ty, b, a)),
            BinOp::Ge => return Ok(self.compare(Cmp::Le, ty, b, a)),
            BinOp::Add => Pure::Add,
            BinOp::Sub => Pure::Sub,
            BinOp::Mul => Pure::Mul,
            BinOp::Div => Pure::Div(sign),
            BinOp::Rem => Pure::Rem(sign),
            BinOp::And => Pure::And,
            BinOp::Or => Pure::Or,
            BinOp::Xor => Pure::Xor,
            BinOp::Shl => Pure::Shl,
            BinOp::Shr => Pure::Shr(sign),
        };
        match op {
            // Rust takes the amount modulo the width; PTX would clamp it.
            BinOp::Shl | BinOp::Shr => {
                b = self.builder.resize(b, Class::B32);
                b = self
                    .builder
                    .with_constant(Pure::And, b, u64::from(ty.bits() - 1));
            }
            BinOp::Div | BinOp::Rem if checked && ty.is_integer() => {
                b = self.divisor(ty, a, b, span)?
            }
            _ => {}
        }
        let result = self.builder.pure(pure, &[a, b]);
        Ok(self.wrap(result, ty))
    }

    fn compare(&mut self, cmp: Cmp, ty: Scalar, mut a: Operand, mut b: Operand) -> Operand {
        if ty == Scalar::Bool {
            [a, b] = [a, b].map(|truth| self.convert(truth, ty, Scalar::U32));
        }
        self.builder.compare(cmp, ty.sign(), a, b)
    }

    /// `b`, or 1 after a fault if `a / b` would panic.
    fn divisor(&mut self, ty: Scalar, a: Operand, b: Operand, span: Span) -> Flow<Operand> {
        let mut holds = self.compare(Cmp::Ne, ty, b, ty.constant(0));
        if ty.sign() == Sign::Signed {
            let operands = [
                self.compare(Cmp::Ne, ty, a, ty.constant(ty.range().0)),
                self.compare(Cmp::Ne, ty, b, ty.constant(-1)),
            ];
            let fits = self.builder.pure(Pure::Or, &operands);
            holds = self.builder.pure(Pure::And, &[holds, fits]);
        }
        self.check(
            CheckKind::Division,
            holds,
            "this divides by zero or overflows",
            span,
        )?;
        Ok(self.builder.select(holds, b, ty.constant(1)))
    }

    /// `==` or `!=` on aggregates, scalar by scalar.
    pub(super) fn equality(
        &mut self,
        op: BinOp,
        shape: &Layout,
        a: &[Leaf],
        b: &[Leaf],
        span: Span,
    ) -> Flow<Operand> {
        if !shape.plain {
            return fail(
                span,
                "references, pointers and closures cannot be compared; compare the values",
            );
        }
        let mut equal = Operand::TRUE;
        for ((ty, _), (a, b)) in shape.scalars().into_iter().zip(a.iter().zip(b)) {
            let same = self.compare(Cmp::Eq, ty, a.scalar(), b.scalar());
            equal = self.builder.pure(Pure::And, &[equal, same]);
        }
        Ok(if op == BinOp::Eq {
            equal
        } else {
            self.builder.pure(Pure::Not, &[equal])
        })
    }

    pub(super) fn cast(
        &mut self,
        mut value: Value,
        from: &Layout,
        to: &Layout,
        span: Span,
    ) -> Flow<Value> {
        let leaf = match (&from.form, &to.form) {
            (Form::Scalar(from), Form::Scalar(to)) => {
                Leaf::Scalar(self.convert(value[0].scalar(), *from, *to))
            }
            (Form::Scalar(_), _) => Pointer::new(Space::Global, value[0].scalar()).into(),
            (_, Form::Scalar(_)) => {
                let pointer = self.address_of(value[0].place(), span)?;
                Leaf::Scalar(self.builder.resize(pointer.address, Class::B64))
            }
            (_, Form::Pointer { raw: true, .. }) => self.address_of(value[0].place(), span)?.into(),
            _ => {
                if let (Form::Array(_, length), true) = (&from.inner().form, to.inner().is_slice())
                {
                    value.push(Leaf::Scalar(Operand::usize(*length)));
                }
                return Ok(value);
            }
        };
        Ok(vec![leaf])
    }

    fn convert(&mut self, value: Operand, from: Scalar, to: Scalar) -> Operand {
        if from == to {
            return value;
        }
        if from == Scalar::Bool {
            return self.builder.select(value, to.constant(1), to.constant(0));
        }
        if !from.is_float() || to.is_float() {
            let converted = self
                .builder
                .pure(Pure::Convert(to.class(), from.sign()), &[value]);
            return self.wrap(converted, to);
        }
        let mut result = self
            .builder
            .pure(Pure::Convert(to.class(), to.sign()), &[value]);
        if to.size() < 4 {
            let (least, greatest) = (to.constant(to.range().0), to.constant(to.range().1));
            let (below, above) = (
                self.compare(Cmp::Lt, to, result, least),
                self.compare(Cmp::Lt, to, greatest, result),
            );
            result = self.builder.select(below, least, result);
            result = self.builder.select(above, greatest, result);
        }
        // Only from f32 to 32 bits does PTX turn NaN into zero.
        if from == Scalar::F64 || to.size() == 8 {
            let is_number = self.compare(Cmp::Eq, from, value, value);
            result = self.builder.select(is_number, result, to.constant(0));
        }
        result
    }
}
