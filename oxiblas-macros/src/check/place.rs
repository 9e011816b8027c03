//! Expressions that name memory or variables: fields, elements, borrows and assignment.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{Member, Result};

use super::Checker;
use crate::diagnostic::{bail, did_you_mean};
use crate::program::{AdtKind, is_public};
use crate::span::{bare, first_span};
use crate::tree::{Expr, Kind, Pattern, Range};
use crate::types::{Head, Ty};

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

impl<'a> Checker<'_, 'a> {
    /// What a reference or raw pointer leads to.
    pub(super) fn deref(&mut self, pointer: Expr) -> Expr {
        let (target, span) = (self.type_of(&pointer).parts()[0].clone(), pointer.span);
        self.node(Kind::Deref(pointer.into()), target, span)
    }

    /// `value` with all references followed.
    pub(super) fn peel(&mut self, mut value: Expr, tokens: &dyn ToTokens) -> Result<(Expr, Ty)> {
        loop {
            let ty = self.known(&self.type_of(&value), tokens)?;
            if !matches!(ty.head(), Some(Head::Ref { .. })) {
                return Ok((value, ty));
            }
            value = self.deref(value);
        }
    }

    /// The names of a struct's fields.
    pub(super) fn field_names(&self, ty: &Ty) -> Option<Vec<String>> {
        let Head::Adt(id) = self.table.shallow(ty).head()? else {
            return None;
        };
        let AdtKind::Struct(item) = self.program.adts[id].kind else {
            return None;
        };
        Some(
            item.fields
                .members()
                .map(|member| member_name(&member))
                .collect(),
        )
    }

    /// The position and type of a field of a struct or tuple.
    pub(super) fn require_field(&mut self, ty: &Ty, member: &Member) -> Result<(usize, Ty)> {
        let ty = self.table.shallow(ty);
        let name = member_name(member);
        let names = self.field_names(&ty).unwrap_or_default();
        match (ty.head(), member) {
            (Some(Head::Tuple), Member::Unnamed(index))
                if (index.index as usize) < ty.parts().len() =>
            {
                return Ok((
                    index.index as usize,
                    ty.parts()[index.index as usize].clone(),
                ));
            }
            (Some(Head::Adt(id)), _) => {
                let adt = &self.program.adts[id];
                if let Some(position) = names.iter().position(|field| *field == name)
                    && let AdtKind::Struct(item) = adt.kind
                {
                    let public = item
                        .fields
                        .iter()
                        .nth(position)
                        .is_some_and(|field| is_public(&field.vis));
                    if !public && adt.module != self.env.module {
                        bail!(
                            member,
                            "the field `{name}` of `{}` is private",
                            self.show(&ty)
                        );
                    }
                    return Ok((position, self.fields(id, ty.parts())?.swap_remove(position)));
                }
            }
            _ => {}
        }
        let hint = match self.member_names(&ty)?.contains(&name) {
            true => format!("; it is a method, so write `{name}()`"),
            false => did_you_mean(&name, names),
        };
        bail!(member, "`{}` has no field `{name}`{hint}", self.show(&ty))
    }

    /// `expr`, with `index_mut` for `index` on the way to it if it is to be `written`.
    fn place(&mut self, expr: &'a syn::Expr, written: bool) -> Result<Expr> {
        let span = first_span(expr);
        match bare(expr) {
            syn::Expr::Field(field) if written => self.field(field, true),
            syn::Expr::Index(index) if written => self.index(index, true, span),
            _ => self.expr(expr),
        }
    }

    pub(super) fn field(&mut self, field: &'a syn::ExprField, written: bool) -> Result<Expr> {
        let base = self.place(&field.base, written)?;
        let (base, ty) = self.peel(base, &field.base)?;
        let (position, ty) = self.require_field(&ty, &field.member)?;
        Ok(self.node(
            Kind::Field(base.into(), position),
            ty,
            syn::spanned::Spanned::span(&field.member),
        ))
    }

    pub(super) fn index(
        &mut self,
        index: &'a syn::ExprIndex,
        written: bool,
        span: Span,
    ) -> Result<Expr> {
        let base = self.place(&index.expr, written)?;
        let (base, ty) = self.peel(base, &index.expr)?;
        if !matches!(ty.head(), Some(Head::Array | Head::Slice)) {
            return self.overloaded_index(base, index, written, span);
        }
        let (element, checked) = (ty.parts()[0].clone(), !self.context.unchecked);
        let syn::Expr::Range(range) = bare(&index.index) else {
            let index = self.expr_as(&index.index, &Ty::USIZE)?.into();
            return Ok(self.node(
                Kind::Index {
                    base: base.into(),
                    index,
                    checked,
                },
                element,
                span,
            ));
        };
        let mut bound = |end: &'a Option<Box<syn::Expr>>| {
            end.as_ref()
                .map(|end| self.expr_as(end, &Ty::USIZE))
                .transpose()
        };
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let range = Range {
            start: bound(&range.start)?,
            end: bound(&range.end)?,
            inclusive,
        }
        .into();
        Ok(self.node(
            Kind::Subslice {
                base: base.into(),
                range,
                checked,
            },
            Ty::new(Head::Slice, [element]),
            span,
        ))
    }

    /// Calls the method `index`, and follows the reference if it returns one.
    fn overloaded_index(
        &mut self,
        base: Expr,
        index: &'a syn::ExprIndex,
        written: bool,
        span: Span,
    ) -> Result<Expr> {
        let (ty, module) = (self.type_of(&base), self.env.module);
        let mut find = |name| self.find_member(&ty, &syn::Ident::new(name, span), None, module);
        let for_writing = if written { find("index_mut")? } else { None };
        let Some(method) = for_writing.or(find("index")?) else {
            bail!(
                index,
                "`{}` cannot be indexed; arrays, slices and views can",
                self.show(&ty)
            )
        };
        let result = self.call_method(method, base, &index.expr, vec![&index.index], span)?;
        Ok(match self.type_of(&result).head() {
            Some(Head::Ref { .. }) => self.deref(result),
            _ => result,
        })
    }

    pub(super) fn reference(&mut self, reference: &'a syn::ExprReference) -> Result<Expr> {
        let place = self.place(&reference.expr, reference.mutability.is_some())?;
        self.borrow(place, reference.mutability.is_some(), &reference.expr)
    }

    pub(super) fn borrow(
        &mut self,
        place: Expr,
        mutable: bool,
        tokens: &dyn ToTokens,
    ) -> Result<Expr> {
        if mutable {
            self.require_mutable(&place, tokens)?;
        }
        let (ty, span) = (self.type_of(&place).reference(mutable), place.span);
        Ok(self.node(Kind::Borrow(place.into()), ty, span))
    }

    pub(super) fn require_mutable(&self, mut place: &Expr, tokens: &dyn ToTokens) -> Result<()> {
        let mut behind_pointer = false;
        loop {
            place = match &place.kind {
                Kind::Field(base, _) | Kind::Index { base, .. } | Kind::Subslice { base, .. } => {
                    base
                }
                Kind::Deref(pointer) => match self.type_of(pointer).head() {
                    Some(Head::Ptr { mutable: true }) => return Ok(()),
                    Some(Head::Ref { mutable: true }) => {
                        behind_pointer = true;
                        pointer
                    }
                    _ => {
                        let ty = self.show(&self.type_of(pointer));
                        bail!(
                            tokens,
                            "cannot write through `{ty}`; make it `&mut` where it is declared"
                        )
                    }
                },
                Kind::Local(local) if !behind_pointer && *local < self.context.moved_below => {
                    bail!(
                        tokens,
                        "a `move` closure cannot change what it captured; remove `move`"
                    )
                }
                Kind::Local(local) if !behind_pointer && !self.locals[*local].mutable => {
                    let name = &self.locals[*local].name;
                    bail!(tokens, "cannot change `{name}`; declare it as `mut {name}`")
                }
                _ => return Ok(()),
            }
        }
    }

    /// The left side of an assignment.
    pub(super) fn assignee(&mut self, expr: &'a syn::Expr) -> Result<Expr> {
        let place = self.place(expr, true)?;
        let mut root = &place;
        while let Kind::Field(base, _) | Kind::Index { base, .. } = &root.kind {
            root = base;
        }
        if !matches!(
            root.kind,
            Kind::Local(_) | Kind::Deref(_) | Kind::Subslice { .. }
        ) {
            bail!(
                expr,
                "this is a value, which cannot be assigned to; a view must be a mutable one"
            );
        }
        self.require_mutable(&place, expr)?;
        Ok(place)
    }

    pub(super) fn assign(&mut self, assign: &'a syn::ExprAssign, span: Span) -> Result<Expr> {
        let value = self.fresh();
        if !matches!(
            bare(&assign.left),
            syn::Expr::Tuple(_) | syn::Expr::Array(_) | syn::Expr::Infer(_)
        ) {
            let place = self.assignee(&assign.left)?;
            let value = self.expr_as(&assign.right, &self.type_of(&place))?;
            return Ok(self.assignment(place, value, span));
        }
        // `(a, b) = value` is `let (x, y) = value; a = x; b = y`.
        let mut steps = Vec::new();
        let pattern = self.destructure(&assign.left, &value, &mut steps, span)?;
        let value = self.expr_as(&assign.right, &value)?;
        steps.insert(0, self.bind(pattern, value));
        Ok(self.sequence(steps, span))
    }

    fn destructure(
        &mut self,
        target: &'a syn::Expr,
        ty: &Ty,
        steps: &mut Vec<Expr>,
        span: Span,
    ) -> Result<Pattern> {
        let (parts, types, whole) = match bare(target) {
            syn::Expr::Infer(_) => return Ok(Pattern::Any),
            syn::Expr::Tuple(tuple) => {
                let types: Vec<Ty> = tuple.elems.iter().map(|_| self.fresh()).collect();
                (&tuple.elems, types.clone(), Ty::new(Head::Tuple, types))
            }
            syn::Expr::Array(array) => {
                let (element, length) = (self.fresh(), array.elems.len());
                let whole = Ty::new(Head::Array, [element.clone(), Ty::Const(length as i128)]);
                (&array.elems, vec![element; length], whole)
            }
            _ => {
                let place = self.assignee(target)?;
                self.expect(ty, &self.type_of(&place), target)?;
                let local = self.temporary(ty.clone(), span);
                let value = self.variable(local, span);
                steps.push(self.assignment(place, value, span));
                return Ok(Pattern::Bind {
                    local,
                    by_reference: false,
                });
            }
        };
        self.expect(ty, &whole, target)?;
        let parts = parts.iter().zip(&types).enumerate();
        let parts =
            parts.map(|(at, (part, ty))| Ok((at, self.destructure(part, ty, steps, span)?)));
        Ok(Pattern::Record(parts.collect::<Result<_>>()?))
    }

    pub(super) fn assignment(&mut self, place: Expr, value: Expr, span: Span) -> Expr {
        self.node(
            Kind::Assign {
                place: place.into(),
                value: value.into(),
            },
            Ty::unit(),
            span,
        )
    }

    pub(super) fn bind(&mut self, pattern: Pattern, value: Expr) -> Expr {
        let (span, diverges) = (value.span, value.diverges);
        Expr {
            diverges,
            ..self.node(Kind::Let(pattern, value.into()), Ty::unit(), span)
        }
    }

    /// Adds a step that evaluates `value` once, and returns the variable that holds it.
    pub(super) fn hold(&mut self, value: Expr, steps: &mut Vec<Expr>) -> usize {
        let local = self.temporary(self.type_of(&value), value.span);
        steps.push(self.bind(
            Pattern::Bind {
                local,
                by_reference: false,
            },
            value,
        ));
        local
    }

    /// Steps in order, with the value of the last.
    pub(super) fn sequence(&mut self, steps: Vec<Expr>, span: Span) -> Expr {
        let ty = steps
            .last()
            .map_or_else(Ty::unit, |last| self.type_of(last));
        let diverges = steps.iter().any(|step| step.diverges);
        Expr {
            diverges,
            ..self.node(Kind::Block(steps), ty, span)
        }
    }
}
