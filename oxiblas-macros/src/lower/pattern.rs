//! Testing and binding patterns.

use proc_macro2::Span;

use super::place::follow;
use super::value::{Leaf, Place, Value};
use super::{Flow, Frame, Lowerer, Stop};
use crate::compiler::Recursive;
use crate::ir::{Operand, Pure};
use crate::scalar::Scalar;
use crate::shape::Shape;
use crate::tree::{Arm, BinOp, Expr, Pattern, Slot};

impl Lowerer<'_, '_> {
    /// Binds `pattern` to a value whose type is that of `slot`.
    pub(super) fn bind_value(
        &mut self,
        frame: &mut Frame,
        pattern: &Pattern,
        slot: Slot,
        value: Value,
        span: Span,
    ) -> Flow<()> {
        if let Pattern::Bind {
            local,
            by_reference: false,
        } = *pattern
        {
            frame.places[local] =
                Some(self.allocate(frame, frame.body.locals[local], value, span)?);
            return Ok(());
        }
        let place = self.allocate(frame, slot, value, span)?;
        self.bind(
            frame,
            pattern,
            place,
            &frame.body.shapes[slot].clone(),
            span,
        )
    }

    /// The patterns directly inside `pattern`, each with what it is matched against.
    fn inner<'p>(
        &mut self,
        pattern: &'p Pattern,
        place: Place,
        shape: &Shape,
        span: Span,
    ) -> Flow<Vec<(&'p Pattern, Place, Shape)>> {
        Ok(match pattern {
            Pattern::Record(parts) => (parts.iter())
                .filter_map(|(at, part)| {
                    Some((
                        part,
                        self.part(place, shape, *at),
                        shape.part(*at)?.0.clone(),
                    ))
                })
                .collect(),
            Pattern::Deref(inner) => vec![(
                inner,
                follow(&self.read(place, shape, span)?).0,
                shape.inner().clone(),
            )],
            Pattern::Both(both) => both
                .iter()
                .map(|each| (each, place, shape.clone()))
                .collect(),
            _ => Vec::new(),
        })
    }

    fn bind(
        &mut self,
        frame: &mut Frame,
        pattern: &Pattern,
        place: Place,
        shape: &Shape,
        span: Span,
    ) -> Flow<()> {
        if let Pattern::Bind {
            local,
            by_reference,
        } = *pattern
        {
            self.movable(shape, span)?;
            let value = if by_reference {
                vec![Leaf::Ref(place)]
            } else {
                self.read(place, shape, span)?
            };
            frame.places[local] =
                Some(self.allocate(frame, frame.body.locals[local], value, span)?);
        }
        let inner = self.inner(pattern, place, shape, span)?;
        inner
            .into_iter()
            .try_for_each(|(pattern, place, shape)| self.bind(frame, pattern, place, &shape, span))
    }

    fn matches(
        &mut self,
        pattern: &Pattern,
        place: Place,
        shape: &Shape,
        span: Span,
    ) -> Flow<Operand> {
        let mut tests = Vec::new();
        match pattern {
            Pattern::Range(low, high) => {
                let (ty, value) = (
                    shape.as_scalar(),
                    self.read(place, shape, span)?[0].scalar(),
                );
                let (least, greatest) = if ty == Scalar::Bool {
                    (0, 1)
                } else {
                    ty.range()
                };
                let (low, high) = (*low.max(&least), *high.min(&greatest));
                let bounds = match low.cmp(&high) {
                    std::cmp::Ordering::Less => vec![(BinOp::Ge, low), (BinOp::Le, high)],
                    std::cmp::Ordering::Equal => vec![(BinOp::Eq, low)],
                    std::cmp::Ordering::Greater => return Ok(Operand::FALSE),
                };
                for (op, bound) in bounds {
                    tests.push(self.binary(op, ty, value, ty.constant(bound), false, span)?);
                }
            }
            Pattern::Or(cases) => {
                return cases.iter().try_fold(Operand::FALSE, |any, case| {
                    let test = self.matches(case, place, shape, span)?;
                    Ok(self.builder.pure(Pure::Or, &[any, test]))
                });
            }
            _ => {
                for (pattern, place, shape) in self.inner(pattern, place, shape, span)? {
                    tests.push(self.matches(pattern, place, &shape, span)?);
                }
            }
        }
        Ok(tests.into_iter().fold(Operand::TRUE, |all, test| {
            self.builder.pure(Pure::And, &[all, test])
        }))
    }

    /// Whether `subject` matches. The names are bound either way.
    pub(super) fn test(
        &mut self,
        frame: &mut Frame,
        pattern: &Pattern,
        subject: &Expr,
        span: Span,
    ) -> Flow<Operand> {
        let (value, shape) = (self.value(frame, subject)?, frame.shape(subject));
        let place = self.allocate(frame, subject.slot, value, span)?;
        self.bind(frame, pattern, place, &shape, span)?;
        self.matches(pattern, place, &shape, span)
    }

    pub(super) fn choose(
        &mut self,
        frame: &mut Frame,
        subject: &Expr,
        arms: &[Arm],
        span: Span,
    ) -> Flow<Value> {
        let value = self.value(frame, subject)?;
        let place = self.allocate(frame, subject.slot, value, span)?;
        self.arms(frame, arms, place, &frame.shape(subject), span)
    }

    fn arms(
        &mut self,
        frame: &mut Frame,
        arms: &[Arm],
        place: Place,
        shape: &Shape,
        span: Span,
    ) -> Flow<Value> {
        let Some((arm, rest)) = arms.split_first() else {
            return Err(Stop::Diverged);
        };
        // The arms cover everything, so the last without a guard takes whatever is left.
        let is_last = arm.guard.is_none() && rest.iter().all(|later| later.guard.is_some());
        let mut taken = if is_last {
            Operand::TRUE
        } else {
            self.matches(&arm.pattern, place, shape, span)?
        };
        self.bind(frame, &arm.pattern, place, shape, span)?;
        if let Some(guard) = &arm.guard {
            let test = self.branch(taken, span, |this, matched| match matched {
                true => this.value(frame, guard),
                false => Ok(vec![Leaf::Scalar(Operand::FALSE)]),
            });
            taken = test?[0].scalar();
        }
        self.branch(taken, span, |this, taken| match taken {
            true => this.value(frame, &arm.value),
            false => this.nested(span, |this| this.arms(frame, rest, place, shape, span)),
        })
    }
}
