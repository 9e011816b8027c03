//! What would panic on the host. A kernel records the failure and carries on.

use std::rc::Rc;

use proc_macro2::Span;

use super::{Flow, Lowerer, Stop, fail};
use crate::ir::{Cmp, Inline, Inst, Op, Operand, Piece, Pure, Sign};
use crate::limits;

/// The kinds of `oxiblas::kernel::CheckKind`, under the same names.
#[derive(Clone, Copy, Debug)]
pub enum CheckKind {
    Index,
    Range,
    Division,
    Assertion,
}

const NO_NUMBERS: (Operand, Operand) = (
    Operand::Const(crate::ir::Class::B64, 0),
    Operand::Const(crate::ir::Class::B64, 0),
);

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

    /// Records a failed assertion and ends the thread, since what follows may rely on it.
    pub(super) fn panic<T>(&mut self, message: &str, span: Span) -> Flow<T> {
        self.check(CheckKind::Assertion, Operand::FALSE, message, span)?;
        let exit = Inline {
            pieces: vec![Piece::Text("exit;".into())],
            pure: false,
            single: true,
        };
        self.builder.push_op(Op::Inline(Rc::new(exit)));
        Err(Stop::Diverged)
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
