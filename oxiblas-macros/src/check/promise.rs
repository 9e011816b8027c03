//! The items that generic code has been promised by its bounds.
//!
//! Rust chooses those before it knows the type, and so in preference to that type's other items of
//! the name. Here the type is known already, so only the way that it was written can tell.

use syn::{Ident, Result, TypeParamBound};

use super::member::{Subject, bounds};
use super::{Checker, Env};
use crate::diagnostic::bail;
use crate::program::{Def, DefId, DefKind, TraitId};
use crate::span::bare;
use crate::tree::Instance;
use crate::types::Ty;

/// How the type whose item is wanted was written.
#[derive(Clone, Copy)]
pub(super) enum Written<'a> {
    /// As a type parameter, or as `Self` in a trait's default.
    Parameter(&'a Ident),
    Concrete,
    Unknown,
}

impl<'a> Checker<'_, 'a> {
    /// Of a type that has this name.
    pub(super) fn written_name(&self, name: &'a Ident, env: &Env<'a>) -> Written<'a> {
        if env.generic(&name.to_string()).is_some() {
            return Written::Parameter(name);
        }
        let def = env.def.map(|id| &self.program.defs[id]);
        match def.filter(|_| name == "Self") {
            Some(def) if def.inherited => Written::Parameter(name),
            Some(Def {
                owner: Some(owner), ..
            }) => self.written_type_of(&self.program.impls[*owner].item.self_ty, 0, env),
            _ => Written::Concrete,
        }
    }

    /// Of what is left of `ty` after indexing it `depth` times, and following references.
    pub(super) fn written_type_of(
        &self,
        ty: &'a syn::Type,
        depth: usize,
        env: &Env<'a>,
    ) -> Written<'a> {
        match ty {
            syn::Type::Reference(to) => self.written_type_of(&to.elem, depth, env),
            syn::Type::Slice(syn::TypeSlice { elem, .. })
            | syn::Type::Array(syn::TypeArray { elem, .. })
                if depth > 0 =>
            {
                self.written_type_of(elem, depth - 1, env)
            }
            syn::Type::Path(syn::TypePath { qself: None, path })
                if depth == 0 && path.segments.len() == 1 =>
            {
                self.written_name(&path.segments[0].ident, env)
            }
            _ => Written::Unknown,
        }
    }

    /// Of a method's receiver. It is known for the function's arguments and their elements.
    pub(super) fn written_receiver(&self, mut receiver: &'a syn::Expr) -> Written<'a> {
        let mut depth = 0;
        while let syn::Expr::Index(element) = bare(receiver)
            && !matches!(bare(&element.index), syn::Expr::Range(_))
        {
            (receiver, depth) = (&element.expr, depth + 1);
        }
        let name = match bare(receiver) {
            syn::Expr::Path(path) => path.path.get_ident(),
            _ => None,
        };
        let is_argument = |name: &&Ident| {
            (self.find_local(&name.to_string())).is_some_and(|local| local < self.argument_locals)
        };
        let kind = self.env.def.map(|id| self.program.defs[id].kind);
        let (Some(name), Some(DefKind::Fn(signature, _))) = (name.filter(is_argument), kind) else {
            return Written::Unknown;
        };
        let declared = signature.inputs.iter().find_map(|input| match input {
            syn::FnArg::Receiver(own) => (name == "self").then_some(&own.ty),
            syn::FnArg::Typed(typed) => {
                matches!(&*typed.pat, syn::Pat::Ident(it) if it.ident == *name).then_some(&typed.ty)
            }
        });
        declared.map_or(Written::Unknown, |ty| {
            self.written_type_of(ty, depth, &self.env)
        })
    }

    /// The item `name` that a bound gives `ty`, or an error if Rust might choose another.
    pub(super) fn promised_member(
        &mut self,
        ty: &Ty,
        written: Written<'a>,
        name: &Ident,
        env: &Env<'a>,
    ) -> Result<Option<Instance>> {
        let (program, members) = (self.program, self.members(name));
        let Some(def) = (env.def.map(|id| &program.defs[id])).filter(|_| members.len() > 1) else {
            return Ok(None);
        };
        let is_ty = |other: &Ty| self.table.deep(other) == self.table.deep(ty);
        let is_self = || env.self_type.as_ref().is_some_and(is_ty);
        // In an operator's `impl`, `Self::Output` is that block's own.
        let is_own_type = |&&id: &&DefId| {
            program.defs[id].owner == def.owner && matches!(program.defs[id].kind, DefKind::Type(_))
        };
        if let Some(&own) = members.iter().find(is_own_type).filter(|_| is_self()) {
            return self.first_member(vec![own], ty, name, None, None);
        }
        let is_of_a_trait = |&id: &DefId| self.block_of(id).implements.is_some();
        if matches!(written, Written::Concrete) || !members.iter().any(is_of_a_trait) {
            return Ok(None);
        }

        let is_meant = |subject: &Ident| match written {
            Written::Parameter(name) => subject == name,
            _ if subject == "Self" => is_self(),
            _ => (env.generic(&subject.to_string())).is_some_and(|generic| is_ty(&generic.value)),
        };
        let (mut traits, mut is_bound_by_users) = (Vec::new(), false);
        for (subject, required) in self.promises(def, env) {
            is_bound_by_users |= self.is_users(required);
            if subject.is_some_and(|subject| is_meant(&subject)) {
                program.with_supertraits(required, &mut traits);
            }
        }
        if is_bound_by_users && matches!(written, Written::Unknown) {
            self.refuse_rivals(ty, name, env)?;
        }
        self.trait_member(ty, name, &traits)
    }

    /// The traits that bound anything in `def`, each with its subject if that is one name.
    fn promises(&self, def: &'a Def<'a>, env: &Env<'a>) -> Vec<(Option<Ident>, TraitId)> {
        let block = def.owner.map(|owner| &self.program.impls[owner]);
        // A default body knows its trait, but not the bounds of the `impl` that it serves.
        let own = block.filter(|_| def.inherited).and_then(|it| it.implements);
        let own = own.map(|id| (Some(Ident::new("Self", def.name.span())), id));
        let outer = block.filter(|_| !def.inherited).map(|it| &it.item.generics);
        let promise = |(subject, bound): (Subject<'a>, &TypeParamBound)| {
            let subject = match subject {
                Subject::Parameter(name) => Some(name),
                Subject::Type(syn::Type::Path(path)) => path.path.get_ident(),
                Subject::Type(_) => None,
            };
            Some((subject.cloned(), self.trait_of(bound, env)?))
        };
        let written = outer.into_iter().chain([def.generics]).flat_map(bounds);
        own.into_iter().chain(written.filter_map(promise)).collect()
    }

    /// The library's traits mean the same as the items that they rival.
    fn is_users(&self, id: TraitId) -> bool {
        !self.program.sources[self.program.traits[id].1].built_in
    }

    /// Fails if `ty` has an item `name` from a user's trait, and another from elsewhere.
    fn refuse_rivals(&mut self, ty: &Ty, name: &Ident, env: &Env<'a>) -> Result<()> {
        let (program, mut sources) = (self.program, Vec::new());
        for &id in self.members(name) {
            let block = self.block_of(id);
            let is_known = |of: TraitId| program.reaches(env.module, program.traits[of].1);
            if !block.fallback
                && block.implements.is_none_or(is_known)
                && !sources.contains(&block.implements)
                && self.probe(|this| {
                    let found = this.first_member(vec![id], ty, name, None, Some(env.module));
                    Ok(matches!(found, Ok(Some(_))))
                })?
            {
                sources.push(block.implements);
            }
        }
        match sources.iter().flatten().find(|&&of| self.is_users(of)) {
            Some(&of) if sources.len() > 1 => {
                let (ty, of) = (self.show(ty), &program.traits[of].0.ident);
                bail!(
                    name,
                    "`{ty}` has `{name}` from `{of}` and from elsewhere; in generic code, choose as in `<T as {of}>::{name}` or `<{ty}>::{name}`"
                )
            }
            _ => Ok(()),
        }
    }
}
