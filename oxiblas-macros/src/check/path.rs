//! What a path names.

use quote::ToTokens;
use syn::{PathArguments, PathSegment, Result};

use super::env::BlockConstant;
use super::promise::Written;
use super::{Checker, Env};
use crate::diagnostic::{bail, did_you_mean};
use crate::expand::crate_name;
use crate::lower;
use crate::program::{AdtKind, DefId, DefKind, Item, ModuleId};
use crate::scalar::Scalar;
use crate::tree::Instance;
use crate::types::{Head, Ty};

/// Leading segments that only say how the host would find something that kernels know by name:
/// something of the user's, or of the library's.
const OWN_PREFIXES: [&str; 3] = ["crate", "super", "self"];
const LIBRARY_PREFIXES: [&str; 5] = ["oxiblas", "dsl", "std", "core", "num_complex"];

const HEAP_TYPES: [&str; 7] = ["Vec", "Box", "String", "Rc", "Arc", "HashMap", "VecDeque"];

pub enum Named<'a> {
    Module(ModuleId),
    Type(Ty),
    /// A const parameter or enum variant, with its type.
    Value(Ty, Ty),
    /// A function or constant.
    Instance(Instance),
    /// A `const` item of an enclosing block.
    BlockConstant(BlockConstant<'a>),
}

pub fn angled(segment: &PathSegment) -> Option<&syn::AngleBracketedGenericArguments> {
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
        let (mut named, taken) = match qself {
            Some(qself) => self.qualified(qself, path, env)?,
            None => self.path_start(path, env)?,
        };
        let mut written = match qself {
            Some(qself) if taken == 0 => self.written_type_of(&qself.ty, 0, env),
            Some(_) => Written::Unknown,
            None => self.written_name(&path.segments[taken - 1].ident, env),
        };
        let mut segments = path.segments.iter().skip(taken).peekable();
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
                Named::Type(ty) => {
                    let written = std::mem::replace(&mut written, Written::Unknown);
                    self.associated(ty, written, segment, &name, env)?
                }
                _ => bail!(
                    segment,
                    "the path before `{name}` names a value, which has no items"
                ),
            };
        }
        Ok(named)
    }

    /// The start of `<Type>::..` or `<Type as Trait>::item`, and how many segments it takes.
    fn qualified(
        &mut self,
        qself: &'a syn::QSelf,
        path: &'a syn::Path,
        env: &Env<'a>,
    ) -> Result<(Named<'a>, usize)> {
        let ty = self.resolve(&qself.ty, env)?;
        if let Some(Item::Trait(id)) = self.program.find_path(env.module, path, qself.position)
            && let Some(segment) = path.segments.get(qself.position)
            && let Some(Instance { def, args }) = self.trait_member(&ty, &segment.ident, &[id])?
        {
            let named = self.instantiate(def, args, segment, env)?;
            return Ok((named, qself.position + 1));
        }
        Ok((Named::Type(ty), qself.position))
    }

    /// The first thing in a path that kernels know, and how many segments it takes.
    fn path_start(&mut self, path: &'a syn::Path, env: &Env<'a>) -> Result<(Named<'a>, usize)> {
        let (first, count) = (&path.segments[0], path.segments.len());
        let name = first.ident.to_string();
        let is_global = path.leading_colon.is_some();
        if !is_global && let Some(named) = self.first_segment(first, &name, count > 1, env)? {
            return Ok((named, 1));
        }
        let (library, own) = (self.program.library(), env.module);
        // The segments are searched once for each list of modules.
        let searches: &[&[ModuleId]] = match name.as_str() {
            _ if count == 1 => return Err(self.unknown_name(first, &name, env)),
            name if OWN_PREFIXES.contains(&name) => &[&[own]],
            name if !LIBRARY_PREFIXES.contains(&name) && name != crate_name() => {
                return Err(self.unknown_name(first, name, env));
            }
            _ if is_global => &[&[library], &[own]],
            _ => &[&[library, own]],
        };
        for &modules in searches {
            for (at, segment) in path.segments.iter().enumerate().skip(1) {
                let name = segment.ident.to_string();
                for &module in modules {
                    if let Some(named) =
                        self.in_scope(module, segment, &name, at + 1 < count, env)?
                    {
                        return Ok((named, at + 1));
                    }
                }
            }
        }
        let last = &path.segments[count - 1];
        Err(self.unknown_name(last, &last.ident.to_string(), env))
    }

    /// What stands first in a path. As a `prefix`, before a `::`, it cannot be a value.
    fn first_segment(
        &mut self,
        segment: &'a PathSegment,
        name: &str,
        prefix: bool,
        env: &Env<'a>,
    ) -> Result<Option<Named<'a>>> {
        let mut constants = env.constants.iter().rev();
        if !prefix && let Some(&found) = constants.find(|constant| constant.item.ident == name) {
            return Ok(Some(Named::BlockConstant(found)));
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
        match self.in_scope(env.module, segment, name, prefix, env)? {
            None if name == "Some" || name == "None" => {
                let option = self.library_type("Option");
                self.associated(option, Written::Concrete, segment, name, env)
                    .map(Some)
            }
            found => Ok(found),
        }
    }

    /// A primitive type, or an item that `module` has in scope.
    fn in_scope(
        &mut self,
        module: ModuleId,
        segment: &'a PathSegment,
        name: &str,
        prefix: bool,
        env: &Env<'a>,
    ) -> Result<Option<Named<'a>>> {
        if let Some(scalar) = Scalar::named(name) {
            return Ok(Some(Named::Type(Ty::Scalar(scalar))));
        }
        match self.program.meanings(module, name, prefix)[..] {
            [] => Ok(None),
            [(item, _)] => self.item(item, segment, env).map(Some),
            [(Item::Module(_), _), ..] => bail!(
                segment.ident,
                "two modules in `uses(..)` are called `{name}`; name the item alone, or rename one"
            ),
            [(_, a), (_, b), ..] => {
                let [a, b] = [a, b].map(|module| &self.program.sources[module].name);
                bail!(
                    segment.ident,
                    "`{name}` is ambiguous; write `{a}::{name}` or `{b}::{name}`"
                )
            }
        }
    }

    /// The prelude's struct `name<_>`.
    pub(super) fn library_type(&mut self, name: &str) -> Ty {
        let Some(Item::Adt(id)) = self.program.find(self.program.library(), name) else {
            unreachable!("the prelude has `{name}`")
        };
        Ty::new(Head::Adt(id), [self.fresh()])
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
            "Result" | "Ok" | "Err" => format!("kernels have no `{name}`; use an `Option`"),
            "PI" | "TAU" | "SQRT_2" | "FRAC_1_SQRT_2" | "FRAC_PI_2" => {
                format!("kernels do not follow `use`; write `f32::{name}` or `f64::{name}`")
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
                    "`{0}` is a trait; name the type that implements it, as in `<T as {0}>`",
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
        written: Written<'a>,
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
                match this.associated(ty.clone(), written, segment, &name, &env)? {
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
        let found = match self.promised_member(&ty, written, &segment.ident, env)? {
            None => self.find_member(&ty, &segment.ident, None, env.module)?,
            promised => promised,
        };
        match found {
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
            Named::BlockConstant(constant) => {
                let (item, env) = (constant.item, &env.at(constant));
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
