//! Ranges and sequences as values of the prelude's `Iter`, which does the rest of the work.

use proc_macro2::Span;
use quote::ToTokens;
use syn::Result;

use super::Checker;
use super::infer::Unknown;
use crate::diagnostic::bail;
use crate::program::{Def, DefKind};
use crate::tree::{Expr, Kind};
use crate::types::Ty;

pub(super) fn is_inclusive(range: &syn::ExprRange) -> bool {
    matches!(range.limits, syn::RangeLimits::Closed(_))
}

impl<'a> Checker<'_, 'a> {
    /// Calls a function of `Iter<item>` with `args`, followed by `written`.
    pub(super) fn call_iter(
        &mut self,
        (item, name): (&Ty, &str),
        args: Vec<Expr>,
        written: Vec<&'a syn::Expr>,
        span: Span,
    ) -> Result<Expr> {
        let iter = self.library_type("Iter");
        self.table.unify(&iter.parts()[0], item);
        let function = (self.library_member(&iter, name, span)?).expect("the prelude has it");
        for (arg, param) in args.iter().zip(self.type_of(&function).parts()) {
            self.expect(param, &self.type_of(arg), &syn::Token![,](arg.span))?;
        }
        self.apply(function, args, written, span)
    }

    pub(super) fn range(&mut self, range: &'a syn::ExprRange, span: Span) -> Result<Expr> {
        let Some(start) = range.start.as_deref() else {
            bail!(range, "outside an index, a range needs a start")
        };
        let ty = self.table.fresh(Unknown::Integer);
        let name = match &range.end {
            None => "starting_at",
            Some(_) if is_inclusive(range) => "through",
            Some(_) => "between",
        };
        let bounds = [start].into_iter().chain(range.end.as_deref()).collect();
        self.call_iter((&ty, name), Vec::new(), bounds, span)
    }

    /// `(a..b).contains(&x)`, which is for floats too.
    pub(super) fn range_contains(
        &mut self,
        range: &'a syn::ExprRange,
        call: &'a syn::ExprMethodCall,
        span: Span,
    ) -> Result<Expr> {
        let (Some(start), Some(end)) = (range.start.as_deref(), range.end.as_deref()) else {
            bail!(range, "this range lacks an end; compare with `<` or `>=`")
        };
        let inclusive = self.node(Kind::Integer(is_inclusive(range).into()), Ty::BOOL, span);
        let (ty, written) = (self.fresh(), [start, end].into_iter().chain(&call.args));
        self.call_iter((&ty, "within"), vec![inclusive], written.collect(), span)
    }

    /// Fails if `call`, through a `&mut ty`, would use up a copy where Rust advances the original.
    pub(super) fn refuse_copy_of_iterator(
        &mut self,
        ty: &Ty,
        method: &Def<'a>,
        call: &syn::ExprMethodCall,
    ) -> Result<()> {
        let takes_value = matches!(method.kind, DefKind::Fn(signature, _)
            if signature.receiver().is_some_and(|own| own.reference.is_none()));
        if takes_value && call.method != "len" && ty.head() == self.library_type("Iter").head() {
            bail!(
                call.method,
                "in kernels `{}` cannot advance a borrowed iterator; pass the iterator itself, or split the slice",
                call.method
            );
        }
        Ok(())
    }

    /// `source.into_iter()`.
    pub(super) fn iterator(
        &mut self,
        source: Expr,
        tokens: &dyn ToTokens,
        span: Span,
    ) -> Result<Expr> {
        let ty = self.known(&self.type_of(&source), tokens)?;
        match self.library_member(&ty, "into_iter", span)? {
            Some(function) => self.apply(function, vec![source], Vec::new(), span),
            None => bail!(
                tokens,
                "`{}` has no items to go through; ranges, arrays, slices and their iterators have",
                self.show(&ty)
            ),
        }
    }
}
