//! From written types, generic arguments and signatures to [`Ty`].

use syn::visit::Visit;
use syn::{GenericArgument, PathArguments, Result, TypeParamBound};

use super::env::parameters;
use super::path::{Named, angled};
use super::{Checker, Env};
use crate::compiler::{Compiler, Recursive};
use crate::desugar::UNNAMED;
use crate::diagnostic::bail;
use crate::program::{AdtId, AdtKind};
use crate::span::first_span;
use crate::types::{Head, Ty};

/// The `T` of the bound `Iterator<Item = T>`.
fn iterator_item(bound: &TypeParamBound) -> Option<&syn::Type> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let last = bound
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Iterator")?;
    match angled(last)?.args.first()? {
        GenericArgument::AssocType(item) => Some(&item.ty),
        _ => None,
    }
}

impl<'c, 'a> Checker<'c, 'a> {
    pub fn resolve(&mut self, ty: &'a syn::Type, env: &Env<'a>) -> Result<Ty> {
        Ok(match ty {
            syn::Type::Path(path) => {
                let span = path.path.segments[0].ident.span();
                match self.nested(span, |this| this.path(path.qself.as_ref(), &path.path, env))? {
                    Named::Type(ty) => ty,
                    _ => bail!(ty, "expected a type, found a value"),
                }
            }
            syn::Type::Reference(to) => self
                .resolve(&to.elem, env)?
                .reference(to.mutability.is_some()),
            syn::Type::Ptr(to) => Ty::new(
                Head::Ptr {
                    mutable: to.mutability.is_some(),
                },
                [self.resolve(&to.elem, env)?],
            ),
            syn::Type::Slice(slice) => Ty::new(Head::Slice, [self.resolve(&slice.elem, env)?]),
            syn::Type::Array(array) => {
                let element = self.resolve(&array.elem, env)?;
                Ty::new(
                    Head::Array,
                    [element, self.const_argument(&array.len, &Ty::USIZE, env)?],
                )
            }
            syn::Type::Tuple(tuple) => {
                let parts: Result<Vec<Ty>> =
                    tuple.elems.iter().map(|ty| self.resolve(ty, env)).collect();
                Ty::new(Head::Tuple, parts?)
            }
            syn::Type::Paren(inner) => self.resolve(&inner.elem, env)?,
            syn::Type::Group(inner) => self.resolve(&inner.elem, env)?,
            syn::Type::Infer(_) => self.fresh(),
            syn::Type::ImplTrait(bounds) => {
                for bound in &bounds.bounds {
                    if let Some(function) = self.function_bound(bound, env)? {
                        return Ok(function);
                    }
                    if let Some(item) = iterator_item(bound) {
                        let (iter, item) = (self.library_type("Iter"), self.resolve(item, env)?);
                        self.table.unify(&iter.parts()[0], &item);
                        return Ok(iter);
                    }
                }
                bail!(
                    ty,
                    "here `impl Trait` is for closures and `Iterator<Item = T>` alone; name the type"
                )
            }
            _ => bail!(
                ty,
                "kernels do not have this kind of type; for a function, write `impl Fn(..)`"
            ),
        })
    }

    /// The function type that a bound such as `Fn(u32) -> f32` describes.
    pub(super) fn function_bound(
        &mut self,
        bound: &'a TypeParamBound,
        env: &Env<'a>,
    ) -> Result<Option<Ty>> {
        let TypeParamBound::Trait(bound) = bound else {
            return Ok(None);
        };
        let Some(PathArguments::Parenthesized(call)) =
            bound.path.segments.last().map(|s| &s.arguments)
        else {
            return Ok(None);
        };
        let mut parts: Vec<Ty> = call
            .inputs
            .iter()
            .map(|ty| self.resolve(ty, env))
            .collect::<Result<_>>()?;
        parts.push(self.result_type(&call.output, env)?);
        Ok(Some(Ty::new(Head::Fn, parts)))
    }

    fn result_type(&mut self, output: &'a syn::ReturnType, env: &Env<'a>) -> Result<Ty> {
        match output {
            syn::ReturnType::Default => Ok(Ty::unit()),
            syn::ReturnType::Type(_, ty) => self.resolve(ty, env),
        }
    }

    /// The types of the parameters, then of the result.
    pub(super) fn signature(
        &mut self,
        signature: &'a syn::Signature,
        env: &Env<'a>,
    ) -> Result<Vec<Ty>> {
        let mut types = Vec::new();
        for input in &signature.inputs {
            types.push(match input {
                syn::FnArg::Receiver(receiver) => self.resolve(&receiver.ty, env)?,
                syn::FnArg::Typed(typed) => self.resolve(&typed.ty, env)?,
            });
        }
        types.push(self.result_type(&signature.output, env)?);
        Ok(types)
    }

    /// An array length or const argument, which may have to wait for the generics that it names.
    pub(super) fn const_argument(
        &mut self,
        expr: &'a syn::Expr,
        ty: &Ty,
        env: &Env<'a>,
    ) -> Result<Ty> {
        match expr {
            syn::Expr::Infer(_) => return Ok(self.fresh()),
            syn::Expr::Path(path) => {
                let generic = path
                    .path
                    .get_ident()
                    .and_then(|name| env.generic(&name.to_string()));
                if let Some(generic) = generic.filter(|generic| generic.const_type.is_some()) {
                    return Ok(generic.value.clone());
                }
            }
            _ => {}
        }
        let (result, ty, env) = (self.fresh(), ty.clone(), env.clone());
        let answer = result.clone();
        self.defer(first_span(expr), move |this| {
            let Some(env) = this.settled_env(&env, expr) else {
                return Ok(false);
            };
            let value = Ty::Const(this.compiler.constant(expr, &env, &ty)?);
            this.expect(&value, &result, expr).map(|()| true)
        })?;
        Ok(answer)
    }

    /// `env` without its unknowns, if `expr` needs none of them.
    fn settled_env(&self, env: &Env<'a>, expr: &syn::Expr) -> Option<Env<'a>> {
        struct Names(Vec<String>);
        impl Visit<'_> for Names {
            fn visit_ident(&mut self, ident: &syn::Ident) {
                self.0.push(ident.to_string());
            }
        }
        let mut env = env.clone();
        let mut unknown = Vec::new();
        env.generics.retain_mut(|generic| {
            generic.value = self.table.deep(&generic.value);
            unknown.extend(generic.value.has_vars().then(|| generic.name.to_string()));
            !generic.value.has_vars()
        });
        env.self_type = env.self_type.map(|ty| self.table.deep(&ty));
        unknown.extend(
            env.self_type
                .take_if(|ty| ty.has_vars())
                .map(|_| "Self".into()),
        );
        let mut names = Names(Vec::new());
        if !unknown.is_empty() {
            names.visit_expr(expr);
        }
        (!names.0.iter().any(|name| unknown.contains(name))).then_some(env)
    }

    /// The arguments for `generics`, declared in `module`: those written, or else unknowns.
    pub(super) fn generic_arguments(
        &mut self,
        generics: &'a syn::Generics,
        module: usize,
        written: Option<&'a syn::AngleBracketedGenericArguments>,
        env: &Env<'a>,
    ) -> Result<Vec<Ty>> {
        let arguments: Vec<_> = (written.iter().flat_map(|written| &written.args))
            .filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)))
            .collect();
        let count = parameters(generics).count();
        if arguments.is_empty() {
            return Ok((0..count).map(|_| self.fresh()).collect());
        }
        let is_named = |(name, _): &(&syn::Ident, _)| !name.to_string().starts_with(UNNAMED);
        let named = parameters(generics).filter(is_named).count();
        if arguments.len() != named {
            bail!(
                written,
                "expected {named} generic arguments, found {}",
                arguments.len()
            );
        }
        let mut values = Vec::new();
        for ((name, const_type), argument) in parameters(generics).zip(arguments) {
            let const_type = const_type
                .map(|ty| self.resolve(ty, &Env::new(module)))
                .transpose()?;
            values.push(match (argument, const_type) {
                (GenericArgument::Type(ty), None) => self.resolve(ty, env)?,
                (GenericArgument::Type(syn::Type::Infer(_)), Some(_)) => self.fresh(),
                (GenericArgument::Const(expr), Some(ty)) => self.const_argument(expr, &ty, env)?,
                // To the parser, a lone name is a type.
                (GenericArgument::Type(syn::Type::Path(path)), Some(ty)) => {
                    let named = self.path(path.qself.as_ref(), &path.path, env)?;
                    self.named_constant(named, &ty, env, path)?
                }
                (_, None) => bail!(argument, "expected a type for `{name}`"),
                (_, Some(_)) => bail!(argument, "expected a constant for `{name}`"),
            });
        }
        values.resize_with(count, || self.fresh());
        Ok(values)
    }

    /// The type of each field of a struct.
    pub(super) fn fields(&mut self, id: AdtId, args: &[Ty]) -> Result<Vec<Ty>> {
        let adt = &self.program.adts[id];
        let AdtKind::Struct(item) = adt.kind else {
            return Ok(Vec::new());
        };
        let mut env = Env::new(adt.module);
        env.bind(adt.generics, &mut args.iter().cloned());
        env.self_type = Some(Ty::new(Head::Adt(id), args));
        item.fields
            .iter()
            .map(|field| self.resolve(&field.ty, &env))
            .collect()
    }

    /// The same, outside any body.
    pub fn field_types(compiler: &'c mut Compiler<'a>, id: AdtId, args: &[Ty]) -> Result<Vec<Ty>> {
        let adt = &compiler.program.adts[id];
        let mut checker = Self::new(compiler, Env::new(adt.module));
        let types = checker.fields(id, args)?;
        types
            .iter()
            .map(|ty| checker.inferred(ty, adt.name.span()))
            .collect()
    }

    /// A type that is written in full, outside any body.
    pub fn written_type(&mut self, ty: &'a syn::Type) -> Result<Ty> {
        let resolved = self.resolve(ty, &self.env.clone())?;
        self.inferred(&resolved, syn::spanned::Spanned::span(ty))
    }
}
