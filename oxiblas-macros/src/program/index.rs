//! Making a [`Program`] from the syntax of its modules.

use rustc_hash::FxHashMap;
use syn::Result;
use typed_arena::Arena;

use super::{
    Adt, AdtKind, Def, DefKind, Impl, Item, ModuleId, Program, Source, has_attribute, is_public,
};
use crate::diagnostic::bail;

/// The modules that the author of `from` could know of.
fn reached(sources: &[Source], from: ModuleId) -> Vec<bool> {
    let mut reached: Vec<bool> = sources.iter().map(|source| source.built_in).collect();
    let mut pending = vec![from];
    while let Some(module) = pending.pop() {
        reached[module] = true;
        pending.extend(sources[module].uses.iter().filter(|&&used| !reached[used]));
    }
    reached
}

impl<'a> Program<'a> {
    /// The last two `sources` are [`Self::library`] and the kernel's own.
    pub fn new(sources: &'a [Source], arena: &'a Arena<syn::Expr>) -> Result<Self> {
        let mut program = Self {
            sources,
            arena,
            defs: Vec::new(),
            adts: Vec::new(),
            impls: Vec::new(),
            traits: Vec::new(),
            scopes: vec![FxHashMap::default(); sources.len()],
            reaches: (0..sources.len())
                .map(|from| reached(sources, from))
                .collect(),
            members: FxHashMap::default(),
        };
        let mut impls = Vec::new();
        for (module, source) in sources.iter().enumerate() {
            for item in &source.items {
                match item {
                    syn::Item::Impl(item) => impls.push((item, module)),
                    _ => program.add_item(item, module)?,
                }
            }
        }
        // The library relies on its own methods, so no other module may stand in for them.
        impls.sort_by_key(|&(item, module)| (!sources[module].built_in, item.trait_.is_some()));
        for (item, module) in impls {
            program.add_impl(item, module)?;
        }
        Ok(program)
    }

    fn add_item(&mut self, item: &'a syn::Item, module: ModuleId) -> Result<()> {
        let mut def = |name, attrs, generics, kind| {
            self.defs.push(Def {
                name,
                attrs,
                generics,
                kind,
                module,
                owner: None,
                public: true,
                inherited: false,
            });
            Item::Def(self.defs.len() - 1)
        };
        let mut adt = |name, generics, kind| {
            self.adts.push(Adt {
                name,
                module,
                generics,
                kind,
            });
            Item::Adt(self.adts.len() - 1)
        };
        let (name, visibility, found) = match item {
            syn::Item::Fn(f) => {
                let kind = DefKind::Fn(&f.sig, &f.block);
                (
                    &f.sig.ident,
                    &f.vis,
                    def(&f.sig.ident, &f.attrs, &f.sig.generics, kind),
                )
            }
            syn::Item::Const(c) => {
                let kind = DefKind::Const(&c.ty, &c.expr);
                (&c.ident, &c.vis, def(&c.ident, &c.attrs, &c.generics, kind))
            }
            syn::Item::Type(t) => (
                &t.ident,
                &t.vis,
                def(&t.ident, &t.attrs, &t.generics, DefKind::Type(&t.ty)),
            ),
            syn::Item::Struct(s) => (
                &s.ident,
                &s.vis,
                adt(&s.ident, &s.generics, AdtKind::Struct(s)),
            ),
            syn::Item::Enum(e) => (
                &e.ident,
                &e.vis,
                adt(&e.ident, &e.generics, AdtKind::Enum(e)),
            ),
            syn::Item::Trait(t) => {
                self.traits.push((t, module));
                (&t.ident, &t.vis, Item::Trait(self.traits.len() - 1))
            }
            // `use` serves the host's copy of the module, which has refused every other kind.
            _ => return Ok(()),
        };
        let entry = (found, is_public(visibility));
        if self.scopes[module]
            .insert(name.to_string(), entry)
            .is_some()
            && name != "_"
        {
            bail!(name, "`{name}` is defined twice in this module");
        }
        Ok(())
    }

    fn add_impl(&mut self, item: &'a syn::ItemImpl, module: ModuleId) -> Result<()> {
        if let Some((_, path, _)) = &item.trait_
            && path
                .segments
                .last()
                .is_some_and(|last| last.ident == "Drop")
        {
            bail!(path, "kernels never run `drop`; call a method at the end");
        }
        let implements = item
            .trait_
            .as_ref()
            .and_then(|(_, path, _)| self.find_trait(module, path));
        let travels = match &*item.self_ty {
            syn::Type::Path(ty) if item.trait_.is_none() => matches!(
                self.find_path(module, &ty.path, ty.path.segments.len()),
                Some(Item::Adt(id)) if !self.sources[self.adts[id].module].built_in
            ),
            _ => false,
        };
        let owner = Some(self.impls.len());
        self.impls.push(Impl {
            item,
            module,
            implements,
            travels,
            fallback: self.sources[module].built_in && has_attribute(&item.attrs, "fallback"),
        });
        let mut defs = Vec::new();
        for member in &item.items {
            use syn::ImplItem::{Const, Fn, Type};
            let (name, attrs, generics, visibility, kind) = match member {
                Fn(f) => (
                    &f.sig.ident,
                    &f.attrs,
                    &f.sig.generics,
                    &f.vis,
                    DefKind::Fn(&f.sig, &f.block),
                ),
                Const(c) => (
                    &c.ident,
                    &c.attrs,
                    &c.generics,
                    &c.vis,
                    DefKind::Const(&c.ty, &c.expr),
                ),
                Type(t) => (
                    &t.ident,
                    &t.attrs,
                    &t.generics,
                    &t.vis,
                    DefKind::Type(&t.ty),
                ),
                _ => bail!(
                    member,
                    "an `impl` for kernels holds functions, constants and types"
                ),
            };
            let public = item.trait_.is_some() || is_public(visibility);
            defs.push(Def {
                name,
                attrs,
                generics,
                kind,
                module,
                owner,
                public,
                inherited: false,
            });
        }
        if let Some((declared, module)) = implements.map(|id| self.traits[id]) {
            for member in &declared.items {
                use syn::TraitItem::{Const, Fn, Type};
                let (name, attrs, generics, default) = match member {
                    Fn(f) => {
                        let default = f.default.as_ref().map(|body| DefKind::Fn(&f.sig, body));
                        (&f.sig.ident, &f.attrs, &f.sig.generics, default)
                    }
                    Const(c) => {
                        let default = c
                            .default
                            .as_ref()
                            .map(|(_, value)| DefKind::Const(&c.ty, value));
                        (&c.ident, &c.attrs, &c.generics, default)
                    }
                    Type(t) => (&t.ident, &t.attrs, &t.generics, None),
                    _ => bail!(
                        member,
                        "a trait for kernels holds functions, constants and types"
                    ),
                };
                match default {
                    _ if defs.iter().any(|def| def.name == name) => {}
                    Some(kind) => defs.push(Def {
                        name,
                        attrs,
                        generics,
                        kind,
                        module,
                        owner,
                        public: true,
                        inherited: true,
                    }),
                    None => bail!(
                        item.self_ty,
                        "this `impl {}` lacks `{name}`",
                        declared.ident
                    ),
                }
            }
        }
        for def in defs {
            self.members
                .entry(def.name.to_string())
                .or_default()
                .push(self.defs.len());
            self.defs.push(def);
        }
        Ok(())
    }
}
