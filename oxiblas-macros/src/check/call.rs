//! Calls of functions, closures and methods.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, Result};

use super::Checker;
use super::path::Named;
use crate::diagnostic::{bail, did_you_mean};
use crate::program::DefKind;
use crate::span::bare;
use crate::tree::{Expr, Instance, Kind};
use crate::types::{Head, Ty};

impl<'a> Checker<'_, 'a> {
    pub(super) fn call(&mut self, call: &'a syn::ExprCall, span: Span) -> Result<Expr> {
        let function = match bare(&call.func) {
            syn::Expr::Path(path)
                if path
                    .path
                    .get_ident()
                    .and_then(|name| self.find_local(&name.to_string()))
                    .is_none() =>
            {
                match self.path(path.qself.as_ref(), &path.path, &self.env.clone())? {
                    Named::Type(ty) => return self.tuple_struct(ty, call, span),
                    named => self.named_value(named, path, span)?,
                }
            }
            function => self.expr(function)?,
        };
        let (function, ty) = self.peel(function, &call.func)?;
        if ty.head() != Some(Head::Fn) {
            bail!(
                call.func,
                "this is a `{}`, which cannot be called",
                self.show(&ty)
            );
        }
        self.apply(function, Vec::new(), call.args.iter().collect(), span)
    }

    fn tuple_struct(&mut self, ty: Ty, call: &'a syn::ExprCall, span: Span) -> Result<Expr> {
        if self
            .field_names(&ty)
            .is_none_or(|names| names.len() != call.args.len())
        {
            bail!(
                call,
                "`{}` is not a tuple struct of {} fields",
                self.show(&ty),
                call.args.len()
            );
        }
        let member = |index| syn::Member::Unnamed(syn::Index { index, span });
        let types =
            (0..call.args.len() as u32).map(|index| Ok(self.require_field(&ty, &member(index))?.1));
        let types: Vec<Ty> = types.collect::<Result<_>>()?;
        let parts = self.positional(call.args.iter().zip(&types))?;
        Ok(self.node(parts, ty, span))
    }

    /// Calls `function` with `args`, which are checked already, followed by `written`.
    pub(super) fn apply(
        &mut self,
        function: Expr,
        mut args: Vec<Expr>,
        written: Vec<&'a syn::Expr>,
        span: Span,
    ) -> Result<Expr> {
        let ty = self.type_of(&function);
        let (result, params) = ty
            .parts()
            .split_last()
            .expect("a function type has a result");
        let params = &params[args.len()..];
        if params.len() != written.len() {
            let message = format!(
                "this takes {} arguments, but is given {}",
                params.len(),
                written.len()
            );
            return Err(Error::new(span, message));
        }
        for (arg, param) in written.into_iter().zip(params) {
            args.push(self.expr_as(arg, param)?);
        }
        // The arguments may be what a closure, a length or a bound was waiting for.
        self.settle()?;
        Ok(self.node(Kind::Call(function.into(), args), result.clone(), span))
    }

    pub(super) fn method_call(
        &mut self,
        call: &'a syn::ExprMethodCall,
        span: Span,
    ) -> Result<Expr> {
        let receiver = self.expr(&call.receiver)?;
        let (mut receiver, mut ty) = self.peel(receiver, &call.receiver)?;
        let module = self.env.module;
        let mut method = self.find_member(&ty, &call.method, None, module)?;
        if method.is_none() && ty.head() == Some(Head::Array) {
            let slice = Ty::new(Head::Slice, [ty.parts()[0].clone()]);
            method = self.find_member(&slice, &call.method, None, module)?;
        }
        let Some(mut method) = method else {
            let hint = match call.method.to_string().as_str() {
                "iter" | "iter_mut" | "enumerate" | "rev" | "step_by" => {
                    "; kernels iterate only in `for` loops".into()
                }
                name => {
                    if ty.head() == Some(Head::Array) {
                        ty = Ty::new(Head::Slice, [ty.parts()[0].clone()]);
                    }
                    did_you_mean(name, self.member_names(&ty)?)
                }
            };
            bail!(
                call.method,
                "`{}` has no method `{}` in kernels{hint}",
                self.show(&self.type_of(&receiver)),
                call.method
            )
        };
        let def = &self.program.defs[method.def];
        if !matches!(def.kind, DefKind::Fn(signature, _) if signature.receiver().is_some()) {
            bail!(
                call.method,
                "`{}` takes no `self`; call it through its type, with `::`",
                call.method
            );
        }
        let env = self.env.clone();
        method.args.extend(self.generic_arguments(
            def.generics,
            def.module,
            call.turbofish.as_ref(),
            &env,
        )?);
        receiver.span = span;
        self.call_method(
            method,
            receiver,
            &call.receiver,
            call.args.iter().collect(),
            span,
        )
    }

    /// Calls a method, borrowing `receiver` if it takes a reference.
    pub(super) fn call_method(
        &mut self,
        method: Instance,
        mut receiver: Expr,
        tokens: &dyn ToTokens,
        written: Vec<&'a syn::Expr>,
        span: Span,
    ) -> Result<Expr> {
        let function = self.instance_value(method, span)?;
        let ty = self.type_of(&function);
        if ty.head() != Some(Head::Fn) || ty.parts().len() < 2 {
            return Err(Error::new(span, "this needs a method that takes `self`"));
        }
        let param = self.table.shallow(&ty.parts()[0]);
        if let Some(Head::Ref { mutable }) = param.head() {
            receiver = self.borrow(receiver, mutable, tokens)?;
        }
        let receiver = self.coerce(receiver, &param, tokens)?;
        self.apply(function, vec![receiver], written, span)
    }
}
