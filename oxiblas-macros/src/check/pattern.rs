//! Patterns, and the variables that they bind.

use syn::{Error, Pat, Result};

use super::Checker;
use crate::diagnostic::bail;
use crate::span::{bare, first_span};
use crate::tree::{Kind, Pattern};
use crate::types::{Head, Ty};

impl<'a> Checker<'_, 'a> {
    pub(super) fn parameter(&mut self, input: &'a syn::FnArg, ty: &Ty) -> Result<Pattern> {
        match input {
            syn::FnArg::Typed(typed) => self.irrefutable(&typed.pat, ty),
            syn::FnArg::Receiver(receiver) => {
                let mutable = receiver.mutability.is_some() && receiver.reference.is_none();
                let local =
                    self.declare("self".into(), ty.clone(), mutable, receiver.self_token.span);
                Ok(Pattern::Bind {
                    local,
                    by_reference: false,
                })
            }
        }
    }

    pub(super) fn irrefutable(&mut self, written: &'a Pat, ty: &Ty) -> Result<Pattern> {
        let pattern = self.pattern(written, ty, None)?;
        if !matches!(pattern, Pattern::Bind { .. }) {
            let span = syn::spanned::Spanned::span(written);
            let message = "this pattern does not match every value; use `match`, or a name that is no constant's";
            self.require_coverage(vec![pattern.clone()], ty.clone(), span, message)?;
        }
        Ok(pattern)
    }

    pub(super) fn refutable(&mut self, written: &'a Pat, ty: &Ty) -> Result<Pattern> {
        let first = self.locals.len();
        let pattern = self.pattern(written, ty, None)?;
        // To rustc such a name may be a constant or variant that only the host has in scope.
        let mut bound = self.locals[first..].iter();
        match bound.find(|local| local.name.starts_with(char::is_uppercase)) {
            None => Ok(pattern),
            Some(local) => Err(Error::new(
                self.slots[local.slot].1,
                format!(
                    "`{}` would match anything here; write a variant as `Enum::Name`, put a constant in a `#[gpu_module]`, or start a variable in lower case",
                    local.name
                ),
            )),
        }
    }

    /// Behind a reference, names bind references to the parts: `borrowed` says if mutable ones.
    pub(super) fn pattern(
        &mut self,
        pattern: &'a Pat,
        ty: &Ty,
        borrowed: Option<bool>,
    ) -> Result<Pattern> {
        match pattern {
            Pat::Wild(_) => return Ok(Pattern::Any),
            Pat::Paren(inner) => return self.pattern(&inner.pat, ty, borrowed),
            Pat::Type(typed) => return self.pattern(&typed.pat, ty, borrowed),
            Pat::Ident(name) if name.subpat.is_some() || !self.names_constant(name) => {
                let inner = name.subpat.as_ref();
                let inner = inner
                    .map(|(_, inner)| self.pattern(inner, ty, borrowed))
                    .transpose()?;
                let borrowed = name.by_ref.map(|_| name.mutability.is_some()).or(borrowed);
                let ty = borrowed.map_or(ty.clone(), |mutable| ty.clone().reference(mutable));
                if name.by_ref.is_some() && name.mutability.is_some() {
                    bail!(name, "kernels have no `ref mut`; match on `&mut value`");
                }
                let local = self.declare(
                    name.ident.to_string(),
                    ty,
                    name.mutability.is_some(),
                    name.ident.span(),
                );
                let binding = Pattern::Bind {
                    local,
                    by_reference: borrowed.is_some(),
                };
                return Ok(match inner {
                    Some(inner) => Pattern::Both([binding, inner].into()),
                    None => binding,
                });
            }
            Pat::Reference(reference) => {
                let target = self.fresh();
                self.expect(
                    ty,
                    &target.clone().reference(reference.mutability.is_some()),
                    pattern,
                )?;
                return Ok(Pattern::Deref(
                    self.pattern(&reference.pat, &target, None)?.into(),
                ));
            }
            _ => {}
        }
        let ty = &self.table.shallow(ty);
        if let Some(Head::Ref { mutable }) = ty.head() {
            let borrowed = Some(mutable && borrowed != Some(false));
            return Ok(Pattern::Deref(
                self.pattern(pattern, &ty.parts()[0], borrowed)?.into(),
            ));
        }
        if let Some(option) = self.option(pattern, ty, borrowed)? {
            return Ok(option);
        }
        match pattern {
            Pat::Tuple(tuple) => {
                if !tuple.elems.iter().any(|part| matches!(part, Pat::Rest(_))) {
                    let parts: Vec<Ty> = tuple.elems.iter().map(|_| self.fresh()).collect();
                    self.expect(ty, &Ty::new(Head::Tuple, parts), pattern)?;
                }
                let ty = self.known(ty, pattern)?;
                let parts = if ty.head() == Some(Head::Tuple) {
                    ty.parts()
                } else {
                    &[]
                };
                self.parts(&tuple.elems, parts, borrowed)
            }
            Pat::Slice(_) if ty.head() == Some(Head::Slice) => bail!(
                pattern,
                "kernels have no patterns for slices; test `len()` and index, or take `.chunk::<N>(0)`"
            ),
            Pat::Slice(array) => {
                let (element, length) = (self.fresh(), self.fresh());
                self.expect(
                    ty,
                    &Ty::new(Head::Array, [element.clone(), length.clone()]),
                    pattern,
                )?;
                self.table
                    .unify(&length, &Ty::Const(array.elems.len() as i128));
                let Ty::Const(length) = self.table.shallow(&length) else {
                    bail!(pattern, "expected an array")
                };
                self.parts(
                    &array.elems,
                    &vec![element; (length as usize).min(crate::limits::LEAVES)],
                    borrowed,
                )
            }
            Pat::TupleStruct(record) => {
                let named = self.struct_named(record.qself.as_ref(), &record.path)?;
                self.expect(ty, &named, pattern)?;
                let span = record.paren_token.span.join();
                let count = self.field_names(&named).map_or(0, |names| names.len()) as u32;
                let members =
                    (0..count).map(|index| syn::Member::Unnamed(syn::Index { index, span }));
                let types = members.map(|member| Ok(self.require_field(&named, &member)?.1));
                let types: Vec<Ty> = types.collect::<Result<_>>()?;
                self.parts(&record.elems, &types, borrowed)
            }
            Pat::Struct(record) => {
                let named = self.struct_named(record.qself.as_ref(), &record.path)?;
                self.expect(ty, &named, pattern)?;
                let parts = record.fields.iter().map(|field| {
                    let (position, ty) = self.require_field(&named, &field.member)?;
                    Ok((position, self.pattern(&field.pat, &ty, borrowed)?))
                });
                Ok(Pattern::Record(parts.collect::<Result<_>>()?))
            }
            Pat::Or(choices) => {
                let variables = self.locals.len();
                let cases = choices
                    .cases
                    .iter()
                    .map(|case| self.pattern(case, ty, borrowed));
                let cases = cases.collect::<Result<_>>()?;
                if self.locals.len() > variables {
                    bail!(
                        pattern,
                        "patterns joined by `|` cannot bind names in kernels; use an arm for each"
                    );
                }
                Ok(Pattern::Or(cases))
            }
            Pat::Range(range) => {
                let mut bound = |end: &'a Option<Box<syn::Expr>>| {
                    end.as_ref().map(|end| self.bound(end, ty)).transpose()
                };
                let exclusive = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
                let low = bound(&range.start)?.unwrap_or(i64::MIN.into());
                Ok(Pattern::Range(
                    low,
                    bound(&range.end)?.map_or(u64::MAX.into(), |high| high - i128::from(exclusive)),
                ))
            }
            Pat::Lit(literal) => self
                .literal_value(&literal.lit, ty)
                .map(|value| Pattern::Range(value, value)),
            Pat::Path(path) => self
                .path_value(path, ty)
                .map(|value| Pattern::Range(value, value)),
            Pat::Ident(name) => {
                let path = syn::ExprPath {
                    attrs: Vec::new(),
                    qself: None,
                    path: name.ident.clone().into(),
                };
                self.bound(self.program.keep(path.into()), ty)
                    .map(|value| Pattern::Range(value, value))
            }
            _ => bail!(pattern, "kernels do not have this kind of pattern"),
        }
    }

    /// `pattern`, if it is `Some(..)` or `None`.
    fn option(
        &mut self,
        pattern: &'a Pat,
        ty: &Ty,
        borrowed: Option<bool>,
    ) -> Result<Option<Pattern>> {
        let is = |path: &syn::Path, variant| match Vec::from_iter(&path.segments)[..] {
            [name] => name.ident == variant,
            [.., parent, name] => parent.ident == "Option" && name.ident == variant,
            [] => false,
        };
        let value = match pattern {
            Pat::Ident(name) if name.ident == "None" => None,
            Pat::Path(path) if is(&path.path, "None") => None,
            Pat::TupleStruct(some) if is(&some.path, "Some") && some.elems.len() == 1 => {
                Some(&some.elems[0])
            }
            _ => return Ok(None),
        };
        let option = self.library_type("Option");
        self.expect(ty, &option, pattern)?;
        let value = value.map(|value| match value {
            Pat::Rest(_) => Ok(Pattern::Any),
            _ => self.pattern(value, &option.parts()[0], borrowed),
        });
        Ok(Some(Pattern::option(value.transpose()?)))
    }

    fn names_constant(&self, pattern: &syn::PatIdent) -> bool {
        use crate::program::{DefKind, Item};
        if pattern.mutability.is_some() {
            return false;
        }
        let name = pattern.ident.to_string();
        name == "None"
            || (self.env.constants.iter()).any(|constant| constant.item.ident == name)
            || matches!(
                self.program.find(self.env.module, &name),
                Some(Item::Def(def)) if matches!(self.program.defs[def].kind, DefKind::Const(..))
            )
    }

    fn parts(
        &mut self,
        written: &'a syn::punctuated::Punctuated<Pat, syn::Token![,]>,
        types: &[Ty],
        borrowed: Option<bool>,
    ) -> Result<Pattern> {
        let rest = written.iter().position(|part| matches!(part, Pat::Rest(_)));
        if written.len() != types.len() && (rest.is_none() || written.len() > types.len() + 1) {
            bail!(
                written,
                "the value has {} parts, which this pattern does not fit",
                types.len()
            );
        }
        let mut parts = Vec::new();
        for (at, part) in written
            .iter()
            .enumerate()
            .filter(|&(at, _)| Some(at) != rest)
        {
            let position = if rest.is_some_and(|rest| at > rest) {
                at + types.len() - written.len()
            } else {
                at
            };
            parts.push((position, self.pattern(part, &types[position], borrowed)?));
        }
        Ok(Pattern::Record(parts))
    }

    fn bound(&mut self, bound: &'a syn::Expr, ty: &Ty) -> Result<i128> {
        match bare(bound) {
            syn::Expr::Lit(literal) => self.literal_value(&literal.lit, ty),
            syn::Expr::Path(path) => self.path_value(path, ty),
            syn::Expr::Unary(syn::ExprUnary { expr, .. }) => {
                self.bound(expr, ty).map(|value| -value)
            }
            _ => Err(Error::new(
                first_span(bound),
                "expected a number or the name of a constant",
            )),
        }
    }

    fn literal_value(&mut self, literal: &syn::Lit, ty: &Ty) -> Result<i128> {
        let value = self.literal(literal, false)?;
        self.expect(ty, &self.type_of(&value), literal)?;
        match value.kind {
            Kind::Integer(value) => Ok(value),
            _ => bail!(
                literal,
                "floats cannot be patterns in kernels; compare with `if`"
            ),
        }
    }

    fn path_value(&mut self, path: &'a syn::ExprPath, ty: &Ty) -> Result<i128> {
        let env = self.env.clone();
        let named = self.path(path.qself.as_ref(), &path.path, &env)?;
        let value = self.named_constant(named, ty, &env, path)?;
        match self.table.shallow(&value) {
            Ty::Const(value) => Ok(value),
            _ => bail!(path, "the value of this constant must be known here"),
        }
    }
}
