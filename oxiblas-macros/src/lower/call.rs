//! Calls, which are all inlined.

use std::rc::Rc;

use proc_macro2::Span;
use syn::Error;

use super::value::{Callee, Leaf, Value};
use super::{Flow, Frame, Lowerer, Stop, fail};
use crate::ir::Inst;
use crate::limits;
use crate::tree::{Body, Expr, Function, Kind};

impl Lowerer<'_, '_> {
    /// The checked body of a function or constant that the frame's body names.
    pub(super) fn callee(&mut self, frame: &Frame, callee: usize, span: Span) -> Flow<Rc<Body>> {
        let (instance, cached) = &frame.body.callees[callee];
        if let Some(body) = cached.get().and_then(|body| body.upgrade()) {
            return Ok(body);
        }
        let program = self.compiler.program;
        let tracked = program.sources[program.defs[instance.def].module].track_caller;
        let body = self.compiler.body(instance).map_err(|error| {
            if tracked {
                Error::new(span, error)
            } else {
                error
            }
        })?;
        cached.get_or_init(|| Rc::downgrade(&body));
        Ok(body)
    }

    /// The value of a `const` item that is named at `span`.
    pub(super) fn item_value(&mut self, body: &Rc<Body>, span: Span) -> Flow<Value> {
        if let Some(value) = self.compiler.item_values.get(&body.id).cloned() {
            return self.spend(value.len(), span).map(|()| value);
        }
        let frame = Frame::new(body.clone(), body.track_caller.then_some(span));
        let value = self.constant(frame.site(&body.function.value), |this| {
            this.enter(frame, &body.function, Vec::new())
        });
        let value = match value {
            Err(Stop::Diverged) => return fail(span, "this constant has no value"),
            other => other?,
        };
        self.compiler.item_values.insert(body.id, value.clone());
        Ok(value)
    }

    /// The frame that a closure will run in.
    pub(super) fn capture(&mut self, frame: &Frame, closure: usize, span: Span) -> Flow<Frame> {
        let mut captured = frame.clone();
        for &local in &frame.body.closures[closure].moved {
            if let Some(place) = frame.places[local] {
                let slot = frame.body.locals[local];
                let value = self.read(place, &frame.body.shapes[slot], span)?;
                captured.places[local] = Some(self.allocate(frame, slot, value, span)?);
            }
        }
        Ok(captured)
    }

    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        function: &Expr,
        args: &[Expr],
        span: Span,
    ) -> Flow<Value> {
        let function = self.value(frame, function)?;
        let (mut values, start) = (Vec::with_capacity(args.len()), self.builder.insts.len());
        for arg in args {
            values.push(self.value(frame, arg)?);
        }
        if let [
            Expr {
                kind: Kind::Latest(place),
                ..
            },
            ..,
        ] = args
            && self.builder.insts[start..]
                .iter()
                .any(Inst::may_change_memory)
        {
            values[0] = self.value(frame, place)?;
        }
        self.invoke(&function[0], values, span)
    }

    pub(super) fn invoke(&mut self, function: &Leaf, args: Vec<Value>, span: Span) -> Flow<Value> {
        let Leaf::Function(callable) = function else {
            unreachable!("the checker admits only functions here")
        };
        match &callable.0 {
            Callee::Function(body) => match body.intrinsic {
                Some(intrinsic) => self.intrinsic(intrinsic, body, args, span),
                None => {
                    if self
                        .calls
                        .iter()
                        .filter(|&&active| active == body.id)
                        .count()
                        >= limits::RECURSION
                    {
                        return fail(
                            span,
                            "kernels cannot recurse, since every call is inlined; use a loop",
                        );
                    }
                    self.calls.push(body.id);
                    let value = self.enter(
                        Frame::new(body.clone(), body.track_caller.then_some(span)),
                        &body.function,
                        args,
                    );
                    self.calls.pop();
                    value
                }
            },
            Callee::Closure(captured, index) => {
                self.enter(captured.clone(), &captured.body.closures[*index], args)
            }
        }
    }

    pub(super) fn enter(
        &mut self,
        mut frame: Frame,
        function: &Function,
        args: Vec<Value>,
    ) -> Flow<Value> {
        let (span, shape) = (frame.site(&function.value), frame.shape(&function.value));
        self.breakable(function.exit, &shape, span, |this| {
            for ((pattern, slot), arg) in function.params.iter().zip(args) {
                this.bind_value(&mut frame, pattern, *slot, arg, span)?;
            }
            this.value(&mut frame, &function.value)
        })
    }
}
