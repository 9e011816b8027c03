//! Calls of functions, closures and methods.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Error, Result};

use super::Checker;
use super::macros::text_of;
use super::path::{Named, angled};
use crate::diagnostic::{bail, did_you_mean};
use crate::program::{DefKind, Item};
use crate::span::bare;
use crate::tree::{Expr, Instance, Kind};
use crate::types::{Head, Ty};

impl<'a> Checker<'_, 'a> {
    pub(super) fn call(&mut self, call: &'a syn::ExprCall, span: Span) -> Result<Expr> {
        if let Some(result) = self.trait_call(call, span)? {
            return Ok(result);
        }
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

    /// `Trait::method(receiver, ..)`, if `call` is that.
    fn trait_call(&mut self, call: &'a syn::ExprCall, span: Span) -> Result<Option<Expr>> {
        let (
            syn::Expr::Path(syn::ExprPath {
                path, qself: None, ..
            }),
            Some(first),
        ) = (bare(&call.func), call.args.first())
        else {
            return Ok(None);
        };
        let count = path.segments.len() - 1;
        let Some(Item::Trait(id)) = self.program.find_path(self.env.module, path, count) else {
            return Ok(None);
        };
        let (segment, env) = (&path.segments[count], self.env.clone());
        let has_receiver = |item: &syn::TraitItem| matches!(item, syn::TraitItem::Fn(f) if f.sig.ident == segment.ident && f.sig.receiver().is_some());
        if !self.program.traits[id].0.items.iter().any(has_receiver) {
            return Ok(None);
        }
        let receiver = self.expr(first)?;
        let (receiver, ty) = self.peel(receiver, first)?;
        let Some(mut method) = self.trait_member(&ty, &segment.ident, &[id])? else {
            let name = &self.program.traits[id].0.ident;
            bail!(first, "`{}` does not implement `{name}`", self.show(&ty))
        };
        let def = &self.program.defs[method.def];
        let own = self.generic_arguments(def.generics, def.module, angled(segment), &env)?;
        method.args.extend(own);
        let rest = call.args.iter().skip(1).collect();
        self.call_method(method, receiver, first, rest, span)
            .map(Some)
    }

    /// A function as an expression. The library's methods take `self` where `num_complex`'s take
    /// `&self`, so a function of one value also serves for a reference to it.
    pub(super) fn function_value(
        &mut self,
        path: &'a syn::ExprPath,
        hint: Option<&Ty>,
        span: Span,
    ) -> Result<Expr> {
        let value = self.value_path(path, span)?;
        if let (Kind::Function(_), Some(wanted)) = (&value.kind, hint)
            && let [own, _] = self.type_of(&value).parts()
            && let Ty::Compound(Head::Fn, wanted) = self.table.shallow(wanted)
            && let Ty::Compound(Head::Ref { .. }, target) = self.table.shallow(&wanted[0])
            && matches!(self.table.shallow(own).head(), Some(Head::Adt(_)))
            && self.table.unify(own, &target[0])
        {
            let closure = syn::parse_quote_spanned!(span=> |mut __value| #path(*__value));
            return self.expr_as(self.program.keep(closure), &Ty::Compound(Head::Fn, wanted));
        }
        Ok(value)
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
        if let syn::Expr::Range(range) = bare(&call.receiver)
            && call.method == "contains"
        {
            return self.range_contains(range, call, span);
        }
        // The message would be text, which kernels lack.
        if call.method == "expect" && call.args.first().and_then(text_of).is_some() {
            let (method, args) = (syn::Ident::new("unwrap", span), Default::default());
            let unwrap = syn::ExprMethodCall {
                method,
                args,
                ..call.clone()
            };
            return self.expr(self.program.keep(unwrap.into()));
        }
        let receiver = self.expr(&call.receiver)?;
        if call.method == "into_iter" {
            // A reference to an array has other items than the array, so it is not followed.
            let ty = self.known(&self.type_of(&receiver), &call.receiver)?;
            if let Some(function) = self.library_member(&ty, "into_iter", span)? {
                return self.apply(function, vec![receiver], call.args.iter().collect(), span);
            }
        }
        let is_lent = self.type_of(&receiver).head() == Some(Head::Ref { mutable: true });
        let (mut receiver, mut ty) = self.peel(receiver, &call.receiver)?;
        let (module, env) = (self.env.module, self.env.clone());
        let written = self.written_receiver(&call.receiver);
        let mut method = self.promised_member(&ty, written, &call.method, &env)?;
        if method.is_none() {
            method = self.find_member(&ty, &call.method, None, module)?;
        }
        if method.is_none() && ty.head() == Some(Head::Array) {
            let slice = Ty::new(Head::Slice, [ty.parts()[0].clone()]);
            method = self.find_member(&slice, &call.method, None, module)?;
        }
        let Some(mut method) = method else {
            if ty.head() == Some(Head::Array) {
                ty = Ty::new(Head::Slice, [ty.parts()[0].clone()]);
            }
            let hint = match call.method.to_string().as_str() {
                "try_into" => {
                    "; convert a number with `as`, and a slice with `.chunk::<N>(0)`".into()
                }
                "collect" | "to_vec" => "; make an array with `array::from_fn`".into(),
                "next" | "chain" | "flat_map" | "flatten" | "scan" => "; write a loop".into(),
                "unwrap" => "; it is no `Option`, so remove this".into(),
                name => did_you_mean(name, self.member_names(&ty)?),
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
        if is_lent {
            self.refuse_copy_of_iterator(&ty, def, call)?;
        }
        method.args.extend(self.generic_arguments(
            def.generics,
            def.module,
            call.turbofish.as_ref(),
            &env,
        )?);
        if !matches!(receiver.kind, Kind::Call(..)) {
            receiver.span = span;
        }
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
