//! What a path names.

use quote::ToTokens;
use syn::{PathArguments, PathSegment, Result};

use super::{Checker, Env};
use crate::diagnostic::{bail, did_you_mean};
use crate::expand::crate_name;
use crate::lower;
use crate::program::{AdtKind, DefId, DefKind, Item, ModuleId};
use crate::scalar::Scalar;
use crate::tree::Instance;
use crate::types::{Head, Ty};

/// Leading segments that only say how the host would find something that kernels know by name.
const HOST_PREFIXES: [&str; 8] = [
    "crate",
    "super",
    "self",
    "oxiblas",
    "dsl",
    "std",
    "core",
    "num_complex",
];

const HEAP_TYPES: [&str; 7] = ["Vec", "Box", "String", "Rc", "Arc", "HashMap", "VecDeque"];

pub enum Named<'a> {
    Module(ModuleId),
    Type(Ty),
    /// A const parameter or enum variant, with its type.
    Value(Ty, Ty),
    /// A function or constant.
    Instance(Instance),
    /// A `const` item of an enclosing block.
    BlockConstant(&'a syn::ItemConst),
}

fn angled(segment: &PathSegment) -> Option<&syn::AngleBracketedGenericArguments> {
    match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => Some(arguments),
        _ => None,
    }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn path(
        &mut self,
        qself: Option<&'a syn::QSelf>,
        path: &'a syn::Path,
        env: &Env<'a>,
    ) -> Result<Named<'a>> {
        let mut segments = path
            .segments
            .iter()
            .skip(qself.map_or(0, |qself| qself.position))
            .peekable();
        let mut named = match qself {
            Some(qself) => Named::Type(self.resolve(&qself.ty, env)?),
            None => {
                let mut on_host = false;
                loop {
                    let first = segments.next().expect("the last segment is never skipped");
                    let name = first.ident.to_string();
                    if let Some(named) = self.first_segment(first, &name, env)? {
                        break named;
                    }
                    on_host = on_host || HOST_PREFIXES.contains(&&*name) || name == crate_name();
                    if !on_host || segments.peek().is_none() {
                        return Err(self.unknown_name(first, &name, env));
                    }
                }
            }
        };
        while let Some(segment) = segments.next() {
            let name = segment.ident.to_string();
            named = match named {
                Named::Module(module) => match self.program.find_in(module, &name, env.module) {
                    Some(item) => self.item(item, segment, env)?,
                    None => {
                        let hint = did_you_mean(&name, self.program.names_in(module));
                        let module = &self.program.sources[module].name;
                        bail!(
                            segment.ident,
                            "`{module}` has no public item `{name}`{hint}"
                        )
                    }
                },
                // `f32::consts::PI` is `f32::PI`.
                Named::Type(Ty::Scalar(_)) if name == "consts" && segments.peek().is_some() => {
                    named
                }
                Named::Type(ty) => self.associated(ty, segment, &name, env)?,
                _ => bail!(
                    segment,
                    "the path before `{name}` names a value, which has no items"
                ),
            };
        }
        Ok(named)
    }

    fn first_segment(
        &mut self,
        segment: &'a PathSegment,
        name: &str,
        env: &Env<'a>,
    ) -> Result<Option<Named<'a>>> {
        if let Some(item) = env.constants.iter().rev().find(|item| item.ident == name) {
            return Ok(Some(Named::BlockConstant(item)));
        }
        if let Some(generic) = env.generic(name) {
            return Ok(Some(match generic.const_type {
                Some(ty) => Named::Value(generic.value.clone(), self.resolve(ty, env)?),
                None => Named::Type(generic.value.clone()),
            }));
        }
        if name == "Self" {
            return Ok(env.self_type.clone().map(Named::Type));
        }
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Some(Named::Type(Ty::Scalar(scalar))));
        }
        self.program
            .find(env.module, name)
            .map(|item| self.item(item, segment, env))
            .transpose()
    }

    fn unknown_name(&self, segment: &PathSegment, name: &str, env: &Env<'a>) -> syn::Error {
        let variables = self
            .context
            .scope
            .iter()
            .map(|&local| &self.locals[local].name);
        let hint = did_you_mean(
            name,
            self.program.names_seen_from(env.module).chain(variables),
        );
        let message = match name {
            _ if HEAP_TYPES.contains(&name) => {
                format!(
                    "`{name}` needs a heap, which kernels lack; use an array `[T; N]` or a slice argument"
                )
            }
            "Option" | "Some" | "None" | "Result" | "Ok" | "Err" => {
                format!("kernels have no `{name}`; use a `bool` beside the value")
            }
            "i128" | "u128" | "char" | "str" => format!("kernels have no `{name}`"),
            _ if !hint.is_empty() => format!("cannot find `{name}`{hint}"),
            _ => format!(
                "cannot find `{name}`; what kernels use must stand in a `#[gpu_module]` that is listed in `uses(..)`"
            ),
        };
        syn::Error::new(segment.ident.span(), message)
    }

    fn item(&mut self, item: Item, segment: &'a PathSegment, env: &Env<'a>) -> Result<Named<'a>> {
        match item {
            Item::Module(module) => Ok(Named::Module(module)),
            Item::Def(def) => self.instantiate(def, Vec::new(), segment, env),
            Item::Adt(id) => {
                let adt = &self.program.adts[id];
                let args =
                    self.generic_arguments(adt.generics, adt.module, angled(segment), env)?;
                Ok(Named::Type(Ty::new(Head::Adt(id), args)))
            }
            Item::Trait(_) => {
                bail!(
                    segment,
                    "`{}` is a trait; name the type that implements it",
                    segment.ident
                )
            }
        }
    }

    /// `def` with the arguments of its `impl` block and those that `segment` gives.
    fn instantiate(
        &mut self,
        id: DefId,
        mut args: Vec<Ty>,
        segment: &'a PathSegment,
        env: &Env<'a>,
    ) -> Result<Named<'a>> {
        let def = &self.program.defs[id];
        args.extend(self.generic_arguments(def.generics, def.module, angled(segment), env)?);
        let instance = Instance { def: id, args };
        let DefKind::Type(aliased) = def.kind else {
            return Ok(Named::Instance(instance));
        };
        let inner = self.env_of(&instance)?;
        Ok(Named::Type(self.resolve(aliased, &inner)?))
    }

    fn associated(
        &mut self,
        ty: Ty,
        segment: &'a PathSegment,
        name: &str,
        env: &Env<'a>,
    ) -> Result<Named<'a>> {
        // Only a callee's signature can ask this of an unknown, and it asks for a type.
        if self.table.is_open(&ty) {
            let (result, name, env) = (self.fresh(), name.to_owned(), env.clone());
            let answer = result.clone();
            self.defer(segment.ident.span(), move |this| {
                if this.table.is_open(&ty) {
                    return Ok(false);
                }
                match this.associated(ty.clone(), segment, &name, &env)? {
                    Named::Type(found) => this.expect(&found, &result, segment).map(|()| true),
                    _ => bail!(segment, "expected a type; put a constant in braces"),
                }
            })?;
            return Ok(Named::Type(answer));
        }
        let variants = self.variants(&ty).unwrap_or_default();
        if let Some(position) = variants.iter().position(|variant| variant == name) {
            return Ok(Named::Value(Ty::Const(position as i128), ty));
        }
        match self.find_member(&ty, &segment.ident, None, env.module)? {
            Some(Instance { def, args }) => self.instantiate(def, args, segment, env),
            None => {
                let hint = did_you_mean(name, self.member_names(&ty)?.iter().chain(&variants));
                bail!(
                    segment.ident,
                    "`{}` has no `{name}` in kernels{hint}",
                    self.show(&ty)
                )
            }
        }
    }

    /// The names of an enum's variants.
    pub fn variants(&self, ty: &Ty) -> Option<Vec<String>> {
        let Head::Adt(id) = self.table.shallow(ty).head()? else {
            return None;
        };
        let AdtKind::Enum(item) = self.program.adts[id].kind else {
            return None;
        };
        Some(
            item.variants
                .iter()
                .map(|variant| variant.ident.to_string())
                .collect(),
        )
    }

    /// The value of a named constant of type `ty`, for a const argument or a pattern.
    pub(super) fn named_constant(
        &mut self,
        named: Named<'a>,
        ty: &Ty,
        env: &Env<'a>,
        tokens: &dyn ToTokens,
    ) -> Result<Ty> {
        match named {
            Named::Value(value, found) => self.expect(ty, &found, tokens).map(|()| value),
            Named::BlockConstant(item) => {
                let found = self.resolve(&item.ty, env)?;
                self.expect(ty, &found, tokens)?;
                self.const_argument(&item.expr, &found, env)
            }
            Named::Instance(instance) => {
                let DefKind::Const(declared, _) = self.program.defs[instance.def].kind else {
                    bail!(tokens, "expected a constant, found a function")
                };
                let env = self.env_of(&instance)?;
                let found = self.resolve(declared, &env)?;
                self.expect(ty, &found, tokens)?;
                let span = syn::spanned::Spanned::span(&tokens);
                let args = instance
                    .args
                    .iter()
                    .map(|arg| self.inferred(arg, span))
                    .collect::<Result<_>>()?;
                let body = self.compiler.body(&Instance { args, ..instance })?;
                Ok(Ty::Const(lower::integer_constant(self.compiler, &body)?))
            }
            _ => bail!(tokens, "expected a constant"),
        }
    }
}
