//! `println!`: an entry of the print log.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};

use super::value::Value;
use super::{Flow, Frame, Lowerer, fail};
use crate::ir::{Inst, Op, Operand};
use crate::scalar::Scalar;
use crate::tree::Expr;

/// A call of `println!`, as `oxiblas::kernel::Print` has it.
pub struct Print {
    pub words: usize,
    pub run: Rc<TokenStream>,
}

impl Lowerer<'_, '_> {
    pub(super) fn print(
        &mut self,
        frame: &mut Frame,
        printer: usize,
        arguments: &[Expr],
        span: Span,
    ) -> Flow<Value> {
        if self.in_constant {
            return fail(span, "a constant cannot print");
        }
        let mut words = Vec::new();
        for argument in arguments {
            let value = self.value(frame, argument)?;
            for ((scalar, _), leaf) in frame.shape(argument).scalars().into_iter().zip(value) {
                words.push(self.pack(Scalar::U64, vec![(scalar, leaf.scalar())]));
            }
        }
        let run = frame.body.printers[printer].clone();
        // The copies in an unrolled loop share a site.
        let known = self
            .prints
            .iter()
            .position(|print| Rc::ptr_eq(&print.run, &run));
        let site = known.unwrap_or_else(|| {
            self.prints.push(Print {
                words: words.len(),
                run,
            });
            self.prints.len() - 1
        });
        words.insert(0, Operand::usize(site as u64 + 1));
        self.builder.push(Inst::new(Op::Print, Vec::new(), words));
        Ok(Value::new())
    }
}
