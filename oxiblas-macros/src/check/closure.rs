//! Closures. A body is checked once the types of its parameters are known.

use syn::Result;

use super::Checker;
use crate::tree::{Expr, Function, Kind};
use crate::types::{Head, Ty};

impl<'a> Checker<'_, 'a> {
    pub(super) fn closure(
        &mut self,
        closure: &'a syn::ExprClosure,
        hint: Option<&Ty>,
    ) -> Result<Expr> {
        let env = self.env.clone();
        let mut types = Vec::new();
        for input in &closure.inputs {
            types.push(match input {
                syn::Pat::Type(typed) => self.resolve(&typed.ty, &env)?,
                _ => self.fresh(),
            });
        }
        types.push(match &closure.output {
            syn::ReturnType::Type(_, ty) => self.resolve(ty, &env)?,
            syn::ReturnType::Default => self.fresh(),
        });
        let ty = Ty::new(Head::Fn, types.clone());
        if let Some(hint) = hint {
            self.table.unify(hint, &ty);
        }

        let (index, span) = (self.closures.len(), closure.or1_token.span);
        self.closures.push(None);
        let mut context = self.context.clone();
        if closure.capture.is_some() {
            context.moved_below = self.locals.len();
        }
        self.defer(span, move |this| {
            if types[..types.len() - 1]
                .iter()
                .any(|ty| this.table.is_open(ty))
            {
                return Ok(false);
            }
            let outer_context = std::mem::replace(&mut this.context, context.clone());
            let outer_env = std::mem::replace(&mut this.env, env.clone());
            this.closures[index] = Some(this.closure_body(closure, &types)?);
            (this.context, this.env) = (outer_context, outer_env);
            Ok(true)
        })?;
        Ok(self.node(Kind::Closure(index), ty, span))
    }

    fn closure_body(&mut self, closure: &'a syn::ExprClosure, types: &[Ty]) -> Result<Function> {
        let mut moved = Vec::new();
        if closure.capture.is_some() {
            moved.extend(
                self.context
                    .scope
                    .iter()
                    .filter(|&&local| self.locals[local].mutable),
            );
        }
        let mut params = Vec::new();
        for (input, ty) in closure.inputs.iter().zip(types) {
            params.push((
                self.irrefutable(input, ty)?,
                self.slot(ty.clone(), closure.or1_token.span),
            ));
        }
        let result = &types[types.len() - 1];
        let exit = self.enter_function(result);
        Ok(Function {
            params,
            value: self.expr_as(&closure.body, result)?,
            exit,
            moved,
        })
    }
}
