//! Expressions that make values: literals, names, aggregates and casts.

use proc_macro2::Span;
use syn::{Error, Result};

use super::Checker;
use super::infer::Unknown;
use super::path::Named;
use crate::compiler::Recursive;
use crate::diagnostic::bail;
use crate::limits;
use crate::program::DefKind;
use crate::scalar::Scalar;
use crate::span::{bare, first_span};
use crate::tree::{Expr, Instance, Kind};
use crate::types::{Head, Ty};

impl<'a> Checker<'_, 'a> {
    pub(super) fn expr(&mut self, expr: &'a syn::Expr) -> Result<Expr> {
        self.hinted(expr, None)
    }

    /// `expr`, coerced to `ty`.
    pub(super) fn expr_as(&mut self, expr: &'a syn::Expr, ty: &Ty) -> Result<Expr> {
        let value = self.hinted(expr, Some(ty))?;
        self.coerce(value, ty, expr)
    }

    /// The hint goes down to the branches, so that each is coerced, and blamed, on its own.
    fn hinted(&mut self, expr: &'a syn::Expr, hint: Option<&Ty>) -> Result<Expr> {
        let expr = bare(expr);
        let span = first_span(expr);
        let value = self.nested(span, |this| match expr {
            syn::Expr::Lit(literal) => this.literal(&literal.lit, false),
            syn::Expr::Path(path) => this.function_value(path, hint, span),
            syn::Expr::Tuple(tuple) => this.tuple(tuple, hint, span),
            syn::Expr::Array(array) => this.array(array, span),
            syn::Expr::Repeat(repeat) => this.repeat(repeat, span),
            syn::Expr::Struct(literal) => this.struct_literal(literal, hint, span),
            syn::Expr::Cast(cast) => this.cast(cast, span),
            syn::Expr::Field(field) => this.field(field, false),
            syn::Expr::Index(index) => this.index(index, false, span),
            syn::Expr::Reference(reference) => this.reference(reference),
            syn::Expr::Assign(assign) => this.assign(assign, span),
            syn::Expr::Unary(unary) => this.unary(unary, span),
            syn::Expr::Binary(binary) => this.binary(binary, span),
            syn::Expr::Call(call) => this.call(call, span),
            syn::Expr::MethodCall(call) => this.method_call(call, span),
            syn::Expr::Closure(closure) => this.closure(closure, hint),
            syn::Expr::Macro(call) => this.macro_call(&call.mac),
            _ => {
                let result = hint.cloned().unwrap_or_else(|| this.fresh());
                this.control(expr, &result, span)
            }
        })?;
        if !self
            .table
            .is_within(&self.type_of(&value), &mut { limits::TYPE_PARTS })
        {
            bail!(
                expr,
                "the type of this has more than {} parts; use an array",
                limits::TYPE_PARTS
            );
        }
        Ok(value)
    }

    pub(super) fn literal(&mut self, literal: &syn::Lit, negated: bool) -> Result<Expr> {
        let span = literal.span();
        let suffixed = match literal.suffix() {
            "" => None,
            suffix => match Scalar::named(suffix) {
                Some(scalar) => Some(Ty::Scalar(scalar)),
                None => bail!(literal, "kernels have no literals of type `{suffix}`"),
            },
        };
        let digits = match literal {
            syn::Lit::Bool(truth) => {
                return Ok(self.node(Kind::Integer(truth.value.into()), Ty::BOOL, span));
            }
            syn::Lit::Byte(byte) => {
                return Ok(self.node(
                    Kind::Integer(byte.value().into()),
                    Ty::Scalar(Scalar::U8),
                    span,
                ));
            }
            syn::Lit::Float(float) => float.base10_digits(),
            syn::Lit::Int(int) if suffixed.as_ref().is_some_and(|ty| self.table.is_float(ty)) => {
                int.base10_digits()
            }
            syn::Lit::Int(int) => {
                let value = int.base10_parse::<i128>()? * if negated { -1 } else { 1 };
                let ty = suffixed.unwrap_or_else(|| self.table.fresh(Unknown::Integer));
                return Ok(self.node(Kind::Integer(value), ty, span));
            }
            _ => bail!(
                literal,
                "kernels have no text; literals are numbers, `true` and `false`"
            ),
        };
        let ty = suffixed.unwrap_or_else(|| self.table.fresh(Unknown::Float));
        let sign = if negated { "-" } else { "" };
        Ok(self.node(Kind::Float(format!("{sign}{digits}")), ty, span))
    }

    pub(super) fn variable(&mut self, local: usize, span: Span) -> Expr {
        let ty = self.slots[self.locals[local].slot].0.clone();
        self.node(Kind::Local(local), ty, span)
    }

    pub(super) fn value_path(&mut self, path: &'a syn::ExprPath, span: Span) -> Result<Expr> {
        if let Some(local) = path
            .path
            .get_ident()
            .and_then(|name| self.find_local(&name.to_string()))
        {
            return Ok(self.variable(local, span));
        }
        let named = self.path(path.qself.as_ref(), &path.path, &self.env.clone())?;
        self.named_value(named, path, span)
    }

    pub(super) fn named_value(
        &mut self,
        named: Named<'a>,
        tokens: &dyn quote::ToTokens,
        span: Span,
    ) -> Result<Expr> {
        match named {
            Named::Value(Ty::Const(value), ty) => Ok(self.node(Kind::Integer(value), ty, span)),
            Named::Instance(instance) => self.instance_value(instance, span),
            Named::BlockConstant(constant) => {
                let (item, env) = (constant.item, self.env.at(constant));
                let ty = self.resolve(&item.ty, &env)?;
                let variables = std::mem::take(&mut self.context.scope);
                let outer = std::mem::replace(&mut self.env, env);
                let value = self.expr_as(&item.expr, &ty)?;
                (self.context.scope, self.env) = (variables, outer);
                Ok(self.node(Kind::Const(value.into()), ty, item.ident.span()))
            }
            Named::Type(ty) if self.field_names(&ty).is_some_and(|names| names.is_empty()) => {
                Ok(self.node(Kind::Zeroed, ty, span))
            }
            Named::Module(module) => {
                let mut items: Vec<_> = self
                    .program
                    .names_in(module)
                    .map(|name| format!("`{name}`"))
                    .collect();
                items.sort_unstable();
                bail!(
                    tokens,
                    "this is a module; name one of its items: {}",
                    items.join(", ")
                )
            }
            _ => bail!(tokens, "expected a value, found a type"),
        }
    }

    /// A function or constant as an expression.
    pub(super) fn instance_value(&mut self, instance: Instance, span: Span) -> Result<Expr> {
        let def = &self.program.defs[instance.def];
        let env = self.env_of(&instance)?;
        let callee = self.callees.len();
        self.callees.push((instance, span));
        match def.kind {
            DefKind::Const(ty, _) => {
                let ty = self.resolve(ty, &env)?;
                Ok(self.node(Kind::Constant(callee), ty, span))
            }
            DefKind::Fn(signature, _) => {
                if signature.unsafety.is_some() {
                    self.require_unsafe(&syn::Token![,](span), &format!("`{}`", def.name))?;
                }
                self.require_bounds(def.generics, &env, span)?;
                let types = self.signature(signature, &env)?;
                Ok(self.node(Kind::Function(callee), Ty::new(Head::Fn, types), span))
            }
            DefKind::Type(_) => Err(Error::new(span, "expected a value, found a type")),
        }
    }

    fn tuple(&mut self, tuple: &'a syn::ExprTuple, hint: Option<&Ty>, span: Span) -> Result<Expr> {
        let types: Vec<Ty> = tuple.elems.iter().map(|_| self.fresh()).collect();
        let ty = Ty::new(Head::Tuple, types.clone());
        if let Some(hint) = hint {
            self.table.unify(hint, &ty);
        }
        let parts = self.positional(tuple.elems.iter().zip(&types))?;
        Ok(self.node(parts, ty, span))
    }

    fn array(&mut self, array: &'a syn::ExprArray, span: Span) -> Result<Expr> {
        let element = self.fresh();
        let parts = self.positional(array.elems.iter().map(|part| (part, &element)))?;
        Ok(self.node(
            parts,
            Ty::new(Head::Array, [element, Ty::Const(array.elems.len() as i128)]),
            span,
        ))
    }

    pub(super) fn positional<'t>(
        &mut self,
        parts: impl Iterator<Item = (&'a syn::Expr, &'t Ty)>,
    ) -> Result<Kind> {
        let parts = parts
            .enumerate()
            .map(|(at, (part, ty))| Ok((at, self.expr_as(part, ty)?)));
        Ok(Kind::Record(parts.collect::<Result<_>>()?, None))
    }

    fn repeat(&mut self, repeat: &'a syn::ExprRepeat, span: Span) -> Result<Expr> {
        let element = self.expr(&repeat.expr)?;
        let length = self.const_argument(&repeat.len, &Ty::USIZE, &self.env.clone())?;
        let ty = Ty::new(Head::Array, [self.type_of(&element), length]);
        Ok(self.node(Kind::Repeat(element.into()), ty, span))
    }

    fn struct_literal(
        &mut self,
        literal: &'a syn::ExprStruct,
        hint: Option<&Ty>,
        span: Span,
    ) -> Result<Expr> {
        let ty = self.struct_named(literal.qself.as_ref(), &literal.path)?;
        if let Some(hint) = hint {
            self.table.unify(hint, &ty);
        }
        let mut parts: Vec<(usize, Expr)> = Vec::new();
        for field in &literal.fields {
            let (position, field_type) = self.require_field(&ty, &field.member)?;
            if parts.iter().any(|(given, _)| *given == position) {
                bail!(field.member, "this field is given twice");
            }
            parts.push((position, self.expr_as(&field.expr, &field_type)?));
        }
        let rest = literal
            .rest
            .as_ref()
            .map(|rest| self.expr_as(rest, &ty))
            .transpose()?;
        let names = self.field_names(&ty).unwrap_or_default();
        let missing =
            (0..names.len()).find(|&position| parts.iter().all(|(given, _)| *given != position));
        if let (Some(position), None) = (missing, &rest) {
            bail!(literal.path, "the field `{}` is missing", names[position]);
        }
        Ok(self.node(Kind::Record(parts, rest.map(Box::new)), ty, span))
    }

    pub(super) fn struct_named(
        &mut self,
        qself: Option<&'a syn::QSelf>,
        path: &'a syn::Path,
    ) -> Result<Ty> {
        match self.path(qself, path, &self.env.clone())? {
            Named::Type(ty) if self.field_names(&ty).is_some() => Ok(ty),
            _ => bail!(path, "expected the name of a struct"),
        }
    }

    fn cast(&mut self, cast: &'a syn::ExprCast, span: Span) -> Result<Expr> {
        let to = self.resolve(&cast.ty, &self.env.clone())?;
        let value = self.expr(&cast.expr)?;
        let from = self.type_of(&value);
        // A literal takes the type that it is cast to, as in rustc.
        let operand = match &value.kind {
            Kind::Not(operand) => operand,
            _ => &value,
        };
        if matches!(operand.kind, Kind::Integer(_) | Kind::Float(_)) {
            self.table.unify(&from, &to);
        }
        let target = to.clone();
        self.defer(span, move |this| {
            if this.table.is_open(&from) || this.table.unknown(&to).is_some() {
                return Ok(false);
            }
            this.check_cast(&from, &to, cast).map(|()| true)
        })?;
        Ok(self.node(Kind::Cast(value.into()), target, span))
    }

    fn check_cast(&mut self, from: &Ty, to: &Ty, cast: &syn::ExprCast) -> Result<()> {
        let (source, target) = (self.table.shallow(from), self.table.shallow(to));
        let is_address = |ty: &Ty| matches!(ty, Ty::Scalar(Scalar::Usize | Scalar::U64));
        let is_thin = |ty: &Ty| self.table.shallow(&ty.parts()[0]).head() != Some(Head::Slice);
        let allowed = match (source.head(), target.head()) {
            (Some(Head::Ref { .. } | Head::Ptr { .. }), Some(Head::Ptr { .. })) => is_thin(&target),
            (Some(Head::Ptr { .. }), _) => is_address(&target),
            (_, Some(Head::Ptr { .. })) => {
                is_thin(&target) && (is_address(&source) || self.table.unify(from, &Ty::USIZE))
            }
            _ if self.table.is_bool(from) || self.variants(from).is_some() => {
                self.table.is_integer(to) || source == target
            }
            _ => self.table.is_number(from) && self.table.is_number(to),
        };
        if !allowed {
            let hint = self.conversion_hint(to, from);
            bail!(
                cast,
                "`as` cannot turn `{}` into `{}`{hint}",
                self.show(from),
                self.show(to)
            );
        }
        Ok(())
    }

    /// Makes `value` a `ty`. References may lose `mut` or a layer, and arrays behind them their length.
    pub(super) fn coerce(
        &mut self,
        mut value: Expr,
        ty: &Ty,
        tokens: &dyn quote::ToTokens,
    ) -> Result<Expr> {
        let found = self.type_of(&value);
        if self.table.unify(ty, &found) {
            return Ok(value);
        }
        let wanted = self.table.shallow(ty);
        let span = value.span;
        loop {
            let current = self.type_of(&value);
            let (weakens, may_unsize) = match (current.head(), wanted.head()) {
                (Some(Head::Ref { mutable }), Some(Head::Ref { mutable: needed })) => {
                    (mutable >= needed, true)
                }
                (
                    Some(Head::Ref { mutable } | Head::Ptr { mutable }),
                    Some(Head::Ptr { mutable: needed }),
                ) => (mutable >= needed, false),
                _ => (false, false),
            };
            if !weakens {
                return Err(self.mismatch(ty, &found, tokens));
            }
            let (from, to) = (
                self.table.shallow(&current.parts()[0]),
                self.table.shallow(&wanted.parts()[0]),
            );
            let unsizes =
                may_unsize && from.head() == Some(Head::Array) && to.head() == Some(Head::Slice);
            if self.table.unify(&from, &to)
                || unsizes && self.table.unify(&from.parts()[0], &to.parts()[0])
            {
                return Ok(self.node(Kind::Cast(value.into()), wanted, span));
            }
            if !may_unsize {
                return Err(self.mismatch(ty, &found, tokens));
            }
            value = self.node(Kind::Deref(value.into()), from, span);
        }
    }
}
