//! What would panic on the host. A kernel records the failure and carries on.

use std::rc::Rc;

use proc_macro2::Span;

use super::value::{Leaf, Value, zeros};
use super::{Flow, Lowerer, Stop, fail};
use crate::ir::{Class, Cmp, Inline, Inst, Op, Operand, Piece, Pure, Sign};
use crate::limits;
use crate::shape::Layout;
use crate::tree::Target;

/// The kinds of `oxiblas::kernel::CheckKind`, under the same names.
#[derive(Clone, Copy, Debug)]
pub enum CheckKind {
    Index,
    Range,
    Division,
    Assertion,
}

const NO_NUMBERS: (Operand, Operand) =
    (Operand::Const(Class::B64, 0), Operand::Const(Class::B64, 0));

/// The region of a `contained` call. No body has this many targets.
const CONTAINER: Target = Target::MAX;

impl Lowerer<'_, '_> {
    /// Tests `index < length`, or `<=` for the bound of a range, and returns whether it holds.
    pub(super) fn check_bound(
        &mut self,
        kind: CheckKind,
        index: Operand,
        length: Operand,
        span: Span,
    ) -> Flow<Operand> {
        let cmp = if matches!(kind, CheckKind::Index) {
            Cmp::Lt
        } else {
            Cmp::Le
        };
        let holds = self.builder.compare(cmp, Sign::Unsigned, index, length);
        if let (Operand::FALSE, Some(index), Some(length)) =
            (holds, index.constant(), length.constant())
            && self.is_certain()
        {
            return fail(
                span,
                format!("{index} is out of bounds: the limit is {length}"),
            );
        }
        self.record(kind, holds, (index, length), span)
            .map(|()| holds)
    }

    pub(super) fn check(
        &mut self,
        kind: CheckKind,
        holds: Operand,
        message: &str,
        span: Span,
    ) -> Flow<()> {
        if holds == Operand::FALSE && self.is_certain() {
            return fail(span, message);
        }
        self.record(kind, holds, NO_NUMBERS, span)
    }

    /// Records a failed assertion and gives up, since what follows may rely on it.
    pub(super) fn panic<T>(&mut self, message: &str, span: Span) -> Flow<T> {
        self.check(CheckKind::Assertion, Operand::FALSE, message, span)?;
        Err(self.give_up())
    }

    /// In a loop that a failed check could keep going: now and then, gives up if there was one.
    pub(super) fn poll(&mut self, span: Span) -> Flow<()> {
        if !self.needs.polls {
            self.skipped_poll = true;
            return Ok(());
        }
        let failed = self.builder.reg(Class::Pred);
        self.builder
            .push(Inst::new(Op::Poll, vec![failed], Vec::new()));
        let react = |this: &mut Self, failed| {
            if failed {
                Err(this.give_up())
            } else {
                Ok(Value::new())
            }
        };
        self.branch(Operand::Reg(failed), span, react).map(drop)
    }

    /// Calls `function`. Where that gives up, the thread goes on from here with a zero `result`.
    pub(super) fn contained(
        &mut self,
        function: &Leaf,
        result: &Layout,
        span: Span,
    ) -> Flow<Value> {
        if !result.plain {
            return fail(span, "what is contained must return numbers");
        }
        self.fallbacks.push(zeros(result));
        let value = self.breakable(CONTAINER, result, span, |this| {
            this.invoke(function, Vec::new(), span)
        });
        self.fallbacks.pop();
        value
    }

    /// Leaves the innermost `contained` call, or else ends the thread.
    fn give_up(&mut self) -> Stop {
        if let Some(fallback) = self.fallbacks.last() {
            return self.leave(CONTAINER, fallback.clone());
        }
        let exit = Inline {
            pieces: vec![Piece::Text("exit;".into())],
            pure: false,
            single: true,
        };
        self.builder.push_op(Op::Inline(Rc::new(exit)));
        Stop::Diverged
    }

    /// Whether the current code runs whatever the arguments, so that a failure is a compile error.
    fn is_certain(&self) -> bool {
        self.in_constant || self.regions.iter().all(|region| !region.conditional)
    }

    fn record(
        &mut self,
        kind: CheckKind,
        holds: Operand,
        (index, length): (Operand, Operand),
        span: Span,
    ) -> Flow<()> {
        if holds == Operand::TRUE || !self.builder.is_first_report(holds) {
            return Ok(());
        }
        if self.checks.len() == limits::CHECKS {
            return fail(
                span,
                format!(
                    "a kernel can have {} checks; put `#[unroll(never)]` on an outer loop",
                    limits::CHECKS
                ),
            );
        }
        self.checks.push((kind, span));
        self.needs.grew |= !std::mem::replace(&mut self.needs.polls, true) && self.skipped_poll;
        // The layout of `FaultRecord`: the length above 16 bits that count sites from 1.
        let tag = self.builder.with_constant(Pure::Mul, length, 1 << 16);
        let tag = self
            .builder
            .with_constant(Pure::Add, tag, self.checks.len() as u64);
        self.builder.push_if(
            holds,
            false,
            Inst::new(Op::Fault, Vec::new(), vec![index, tag]),
        );
        Ok(())
    }
}
