//! The value of each kind of expression.

use std::rc::Rc;

use proc_macro2::Span;

use super::place::borrow;
use super::value::{Callable, Callee, Leaf, Value, zeros};
use super::{Flow, Frame, Lowerer, fail};
use crate::compiler::Recursive;
use crate::ir::{Class, Operand};
use crate::scalar::Scalar;
use crate::shape::{Form, Layout};
use crate::tree::{Expr, Kind};

impl Lowerer<'_, '_> {
    pub(super) fn value(&mut self, frame: &mut Frame, expr: &Expr) -> Flow<Value> {
        let span = frame.site(expr);
        self.spend(1, span)?;
        match &expr.kind {
            Kind::Local(_)
            | Kind::Field(..)
            | Kind::Index { .. }
            | Kind::Subslice { .. }
            | Kind::Deref(_) => {
                let (place, _) = self.place(frame, expr)?;
                self.read(place, &frame.body.shapes[expr.slot], span)
            }
            _ => self.nested(span, |this| this.compute(frame, expr, span)),
        }
    }

    pub(super) fn scalar(&mut self, frame: &mut Frame, expr: &Expr) -> Flow<Operand> {
        Ok(self.value(frame, expr)?[0].scalar())
    }

    fn compute(&mut self, frame: &mut Frame, expr: &Expr, span: Span) -> Flow<Value> {
        let shape = frame.shape(expr);
        let single = |operand| vec![Leaf::Scalar(operand)];
        let callable = |callee| vec![Leaf::Function(Rc::new(Callable(callee)))];
        match &expr.kind {
            Kind::Integer(value) => integer(*value, shape.as_scalar(), span).map(single),
            Kind::Float(digits) => float(digits, shape.as_scalar(), span).map(single),
            Kind::Zeroed if shape.plain => self.movable(&shape, span).map(|()| zeros(&shape)),
            Kind::Zeroed => fail(
                span,
                "a reference or closure cannot be absent in kernels; give it a value in its `let`, and for an `Option` use an index or `.copied()`",
            ),
            Kind::Constant(callee) => {
                let body = self.callee(frame, *callee, span)?;
                self.item_value(&body, span)
            }
            Kind::Function(callee) => Ok(callable(Callee::Function(
                self.callee(frame, *callee, span)?,
            ))),
            Kind::Closure(index) => Ok(callable(Callee::Closure(
                self.capture(frame, *index, span)?,
                *index,
            ))),
            Kind::Record(parts, rest) => self.record_value(frame, &shape, parts, rest.as_deref()),
            Kind::Repeat(element) => {
                let element = self.value(frame, element)?;
                self.movable(&shape, span)?;
                Ok(element.into_iter().cycle().take(shape.leaves).collect())
            }
            Kind::Borrow(place) => self.place(frame, place).map(borrow),
            Kind::Cast(operand) => {
                let value = self.value(frame, operand)?;
                self.cast(value, &frame.shape(operand), &shape, span)
            }
            Kind::Neg(operand) | Kind::Not(operand) => {
                let operand = self.scalar(frame, operand)?;
                self.unary(
                    matches!(expr.kind, Kind::Neg(_)),
                    operand,
                    shape.as_scalar(),
                    span,
                )
                .map(single)
            }
            Kind::Binary {
                op,
                left,
                right,
                checked,
            } => {
                let (a, b) = (self.value(frame, left)?, self.value(frame, right)?);
                let operands = frame.shape(left);
                match operands.form {
                    Form::Scalar(ty) => {
                        self.binary(*op, ty, a[0].scalar(), b[0].scalar(), *checked, span)
                    }
                    _ => self.equality(*op, &operands, &a, &b, span),
                }
                .map(single)
            }
            Kind::Assign { place, value } => {
                let value = self.value(frame, value)?;
                let (target, _) = self.place(frame, place)?;
                self.write(target, &frame.shape(place), value, frame.site(place))
                    .map(|()| Value::new())
            }
            Kind::Let(pattern, value) => {
                let bound = self.value(frame, value)?;
                self.bind_value(frame, pattern, value.slot, bound, span)
                    .map(|()| Value::new())
            }
            Kind::Test(pattern, subject) => self.test(frame, pattern, subject, span).map(single),
            Kind::Call(function, args) => self.call(frame, function, args, span),
            Kind::Inline(inline) => self.inline(frame, inline, &shape, span),
            Kind::Print(printer, arguments) => self.print(frame, *printer, arguments, span),
            Kind::Panic(message) => self.panic(message, span),
            Kind::Block(steps) => {
                let mut last = Value::new();
                for step in steps {
                    last = self.value(frame, step)?;
                }
                Ok(last)
            }
            Kind::Latest(place) => self.value(frame, place),
            Kind::Const(inner) => self.constant(span, |this| this.value(frame, inner)),
            Kind::Breakable(target, inner) => {
                self.breakable(*target, &shape, span, |this| this.value(frame, inner))
            }
            Kind::Break(target, value) => {
                let value = self.value(frame, value)?;
                Err(self.leave(*target, value))
            }
            Kind::If(parts) => {
                let condition = self.scalar(frame, &parts[0])?;
                self.branch(condition, span, |this, taken| {
                    this.value(frame, &parts[if taken { 1 } else { 2 }])
                })
            }
            Kind::Match(subject, arms) => self.choose(frame, subject, arms, span),
            Kind::Loop {
                body,
                unroll,
                checked,
            } => self.endless_loop(frame, body, *unroll, *checked),
            Kind::For(range) => self.for_loop(frame, range, span).map(|()| Value::new()),
            Kind::Local(_)
            | Kind::Field(..)
            | Kind::Index { .. }
            | Kind::Subslice { .. }
            | Kind::Deref(_) => {
                unreachable!("`value` reads places")
            }
        }
    }

    fn record_value(
        &mut self,
        frame: &mut Frame,
        shape: &Layout,
        parts: &[(usize, Expr)],
        rest: Option<&Expr>,
    ) -> Flow<Value> {
        let mut values = Vec::with_capacity(parts.len());
        for (position, part) in parts {
            values.push((*position, self.value(frame, part)?));
        }
        let mut value = match rest {
            Some(rest) => self.value(frame, rest)?,
            None => vec![Leaf::Scalar(Operand::FALSE); shape.leaves],
        };
        for (position, part) in values {
            let (_, first, _) = shape.part(position).expect("the checker found this part");
            value[first..first + part.len()].clone_from_slice(&part);
        }
        Ok(value)
    }

    /// Evaluates something that must be known at compile time.
    pub(super) fn constant(
        &mut self,
        span: Span,
        evaluate: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let outer = std::mem::replace(&mut self.in_constant, true);
        let value = evaluate(self);
        self.in_constant = outer;
        let value = value?;
        if value
            .iter()
            .all(|leaf| matches!(leaf, Leaf::Scalar(Operand::Const(..))))
        {
            return Ok(value);
        }
        fail(
            span,
            "this is not known at compile time; a constant is made of numbers, const parameters and other constants",
        )
    }
}

fn integer(value: i128, ty: Scalar, span: Span) -> Flow<Operand> {
    let (least, greatest) = ty.range();
    if !(least..=greatest).contains(&value) {
        return fail(span, format!("{value} does not fit in `{}`", ty.name()));
    }
    Ok(ty.constant(value))
}

fn float(digits: &str, ty: Scalar, span: Span) -> Flow<Operand> {
    let bits = match ty.class() {
        Class::F32 => digits
            .parse()
            .ok()
            .filter(|value: &f32| value.is_finite())
            .map(|value| value.to_bits().into()),
        _ => digits
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(f64::to_bits),
    };
    match bits {
        Some(bits) => Ok(Operand::Const(ty.class(), bits)),
        None => fail(span, format!("{digits} does not fit in `{}`", ty.name())),
    }
}
