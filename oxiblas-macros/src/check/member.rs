//! Finding methods and associated items, and proving trait bounds.

use proc_macro2::Span;
use syn::{Error, Result, TypeParamBound};

use super::env::parameters;
use super::{Checker, Env};
use crate::compiler::Recursive;
use crate::diagnostic::bail;
use crate::program::{DefId, DefKind, Impl, ImplId, ModuleId, TraitId};
use crate::tree::{Expr, Instance};
use crate::types::Ty;

/// The bounds of `generics`, each with the type that it is on.
pub(super) fn bounds(
    generics: &syn::Generics,
) -> impl Iterator<Item = (Subject<'_>, &TypeParamBound)> {
    let inline = generics.type_params().flat_map(|param| {
        param
            .bounds
            .iter()
            .map(|bound| (Subject::Parameter(&param.ident), bound))
    });
    let predicates = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates);
    let written = predicates.filter_map(|predicate| match predicate {
        syn::WherePredicate::Type(on) => Some(on),
        _ => None,
    });
    inline.chain(written.flat_map(|on| {
        on.bounds
            .iter()
            .map(|bound| (Subject::Type(&on.bounded_ty), bound))
    }))
}

pub(super) enum Subject<'a> {
    Parameter(&'a syn::Ident),
    Type(&'a syn::Type),
}

impl<'a> Checker<'_, 'a> {
    /// Runs `attempt`, and takes back what it inferred.
    pub(super) fn probe(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> Result<bool>,
    ) -> Result<bool> {
        let (mark, deferred) = (self.table.mark(), self.deferred.len());
        let fits = attempt(self)?;
        self.table.undo(mark);
        self.deferred.truncate(deferred);
        Ok(fits)
    }

    /// The arguments with which an `impl` block is for `ty`.
    fn match_impl(&mut self, id: ImplId, ty: &Ty) -> Result<Option<Vec<Ty>>> {
        let item = self.program.impls[id].item;
        let args: Vec<Ty> = parameters(&item.generics).map(|_| self.fresh()).collect();
        let env = self.impl_env(id, &mut args.iter().cloned())?;
        if !env
            .self_type
            .as_ref()
            .is_some_and(|own| self.table.unify(own, ty))
        {
            return Ok(None);
        }
        for (subject, bound) in bounds(&item.generics) {
            let subject = self.subject(subject, &env)?;
            if let Some(required) = self.trait_of(bound, &env)
                && !self.nested(item.impl_token.span, |this| {
                    this.implements(&subject, required)
                })?
            {
                return Ok(None);
            }
        }
        Ok(Some(args))
    }

    fn subject(&mut self, subject: Subject<'a>, env: &Env<'a>) -> Result<Ty> {
        match subject {
            Subject::Type(ty) => self.resolve(ty, env),
            Subject::Parameter(name) => Ok(env
                .generic(&name.to_string())
                .expect("the environment binds it")
                .value
                .clone()),
        }
    }

    /// `None` for the host's traits, such as `Copy`: every type in a kernel is copied freely.
    pub(super) fn trait_of(&self, bound: &TypeParamBound, env: &Env<'a>) -> Option<TraitId> {
        match bound {
            TypeParamBound::Trait(bound) => self.program.find_trait(env.module, &bound.path),
            _ => None,
        }
    }

    /// Whether `ty` implements the trait, or still may.
    fn implements(&mut self, ty: &Ty, required: TraitId) -> Result<bool> {
        if self.table.is_open(ty) {
            return Ok(true);
        }
        for id in 0..self.program.impls.len() {
            if self.program.impls[id].implements == Some(required)
                && self.probe(|this| Ok(this.match_impl(id, ty)?.is_some()))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Holds the arguments in `env` to the bounds of `generics`.
    pub fn require_bounds(
        &mut self,
        generics: &'a syn::Generics,
        env: &Env<'a>,
        span: Span,
    ) -> Result<()> {
        for (subject, bound) in bounds(generics) {
            let subject = self.subject(subject, env)?;
            if let Some(function) = self.function_bound(bound, env)? {
                self.expect(&function, &subject, &syn::Token![,](span))?;
            } else if let Some(required) = self.trait_of(bound, env) {
                self.defer(span, move |this| {
                    if !this.implements(&subject, required)? {
                        let (ty, name) =
                            (this.show(&subject), &this.program.traits[required].0.ident);
                        return Err(Error::new(
                            span,
                            format!("`{ty}` does not implement `{name}`"),
                        ));
                    }
                    Ok(!this.table.deep(&subject).has_vars())
                })?;
            }
        }
        Ok(())
    }

    /// The item `name` of `ty`, with the arguments of its `impl` block.
    ///
    /// An operator may have several, told apart by the type of the `right` operand.
    pub(super) fn find_member(
        &mut self,
        ty: &Ty,
        name: &syn::Ident,
        right: Option<&Ty>,
        from: ModuleId,
    ) -> Result<Option<Instance>> {
        let program = self.program;
        let mut candidates = self.members(name).to_vec();
        // A module's calls stay its own, whatever methods the modules that use it add.
        candidates.sort_by_key(|&id| {
            let block = self.block_of(id);
            (block.fallback, !program.knows(from, block))
        });
        self.first_member(candidates, ty, name, right, Some(from))
    }

    pub(super) fn members(&self, name: &syn::Ident) -> &'a [DefId] {
        (self.program.members.get(&name.to_string())).map_or(&[], Vec::as_slice)
    }

    pub(super) fn block_of(&self, member: DefId) -> &'a Impl<'a> {
        let owner = self.program.defs[member].owner;
        &self.program.impls[owner.expect("a member has an impl block")]
    }

    /// The item `name` that `ty` has from one of `traits`.
    pub(super) fn trait_member(
        &mut self,
        ty: &Ty,
        name: &syn::Ident,
        traits: &[TraitId],
    ) -> Result<Option<Instance>> {
        if self.table.is_open(ty) {
            return Ok(None);
        }
        let mut candidates = self.members(name).to_vec();
        candidates
            .retain(|&id| (self.block_of(id).implements).is_some_and(|of| traits.contains(&of)));
        self.first_member(candidates, ty, name, None, None)
    }

    /// The first of `candidates` that is for `ty` and `right`, and is not private to other than `from`.
    pub(super) fn first_member(
        &mut self,
        candidates: Vec<DefId>,
        ty: &Ty,
        name: &syn::Ident,
        right: Option<&Ty>,
        from: Option<ModuleId>,
    ) -> Result<Option<Instance>> {
        let (program, mut private_to) = (self.program, None);
        for id in candidates {
            let def = &program.defs[id];
            let owner = def.owner.expect("a member has an impl block");
            let attempt = |this: &mut Self| -> Result<Option<Instance>> {
                let Some(args) = this.match_impl(owner, ty)? else {
                    return Ok(None);
                };
                let instance = Instance { def: id, args };
                let (Some(right), DefKind::Fn(signature, _)) = (right, def.kind) else {
                    return Ok(Some(instance));
                };
                if parameters(def.generics).next().is_some() {
                    return Ok(None);
                }
                let env = this.env_of(&instance)?;
                let types = this.signature(signature, &env)?;
                Ok((types.len() > 2 && this.table.unify(&types[1], right)).then_some(instance))
            };
            let (mark, deferred) = (self.table.mark(), self.deferred.len());
            match attempt(self)? {
                Some(instance) if def.public || Some(def.module) == from => {
                    return Ok(Some(instance));
                }
                Some(_) => private_to = Some(&program.sources[def.module].name),
                None => {}
            }
            self.table.undo(mark);
            self.deferred.truncate(deferred);
        }
        match private_to {
            Some(module) => bail!(name, "`{name}` is private to `{module}`"),
            None => Ok(None),
        }
    }

    /// The library's own item `name` of `ty`, which may be private, as a function or constant.
    pub(super) fn library_member(
        &mut self,
        ty: &Ty,
        name: &str,
        span: Span,
    ) -> Result<Option<Expr>> {
        let name = syn::Ident::new(name, span);
        for &id in self.members(&name) {
            let module = self.program.defs[id].module;
            if self.program.sources[module].built_in
                && let Ok(Some(found)) = self.first_member(vec![id], ty, &name, None, Some(module))
            {
                return self.instance_value(found, span).map(Some);
            }
        }
        Ok(None)
    }

    /// The names of all public items of `ty`, for hints.
    pub(super) fn member_names(&mut self, ty: &Ty) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for def in self.program.defs.iter().filter(|def| def.public) {
            if let Some(owner) = def.owner
                && self.probe(|this| Ok(this.match_impl(owner, ty)?.is_some()))?
            {
                names.push(def.name.to_string());
            }
        }
        Ok(names)
    }
}
