//! The items that a kernel can reach, indexed by name.

use rustc_hash::FxHashMap;
use syn::{Attribute, Generics, Ident, Result, Visibility};
use typed_arena::Arena;

use crate::diagnostic::bail;

pub type ModuleId = usize;
pub type DefId = usize;
pub type AdtId = usize;
pub type ImplId = usize;
pub type TraitId = usize;

/// The items of a `#[gpu_module]`, or a kernel alone.
pub struct Source {
    pub name: String,
    pub items: Vec<syn::Item>,
    /// Modules whose names and public items are in scope.
    pub uses: Vec<ModuleId>,
    /// Modules whose names alone are in scope.
    pub sees: Vec<ModuleId>,
    /// Errors and faults inside are reported where the module is called from.
    pub track_caller: bool,
    /// It is part of the device library, which alone may ask for what the compiler supplies.
    pub built_in: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Def(DefId),
    Adt(AdtId),
    Trait(TraitId),
    Module(ModuleId),
}

/// A function, constant or type alias.
#[derive(Clone)]
pub struct Def<'a> {
    pub name: &'a Ident,
    pub attrs: &'a [Attribute],
    pub generics: &'a Generics,
    pub kind: DefKind<'a>,
    pub module: ModuleId,
    pub owner: Option<ImplId>,
    pub public: bool,
}

#[derive(Clone, Copy)]
pub enum DefKind<'a> {
    Fn(&'a syn::Signature, &'a syn::Block),
    Const(&'a syn::Type, &'a syn::Expr),
    Type(&'a syn::Type),
}

pub struct Adt<'a> {
    pub name: &'a Ident,
    pub module: ModuleId,
    pub generics: &'a Generics,
    pub kind: AdtKind<'a>,
}

#[derive(Clone, Copy)]
pub enum AdtKind<'a> {
    Struct(&'a syn::ItemStruct),
    Enum(&'a syn::ItemEnum),
}

pub struct Impl<'a> {
    pub item: &'a syn::ItemImpl,
    pub module: ModuleId,
    /// `None` also for the operator traits, which are known by their methods alone.
    pub implements: Option<TraitId>,
}

pub struct Program<'a> {
    pub sources: &'a [Source],
    /// Syntax that is parsed or made during checking, such as the arguments of macros.
    arena: &'a Arena<syn::Expr>,
    pub defs: Vec<Def<'a>>,
    pub adts: Vec<Adt<'a>>,
    pub impls: Vec<Impl<'a>>,
    pub traits: Vec<(&'a syn::ItemTrait, ModuleId)>,
    /// For each module, its items and whether they are public.
    scopes: Vec<FxHashMap<String, (Item, bool)>>,
    /// The items of all `impl` blocks. The library's come first, and then those of inherent blocks.
    pub members: FxHashMap<String, Vec<DefId>>,
}

pub fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

pub fn has_attribute(attrs: &[Attribute], name: &str) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident(name))
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a [Source], arena: &'a Arena<syn::Expr>) -> Result<Self> {
        let mut program = Self {
            sources,
            arena,
            defs: Vec::new(),
            adts: Vec::new(),
            impls: Vec::new(),
            traits: Vec::new(),
            scopes: vec![FxHashMap::default(); sources.len()],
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
        let implements = item
            .trait_
            .as_ref()
            .and_then(|(_, path, _)| self.find_trait(module, path));
        let owner = Some(self.impls.len());
        self.impls.push(Impl {
            item,
            module,
            implements,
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

    pub fn keep(&self, expr: syn::Expr) -> &'a syn::Expr {
        self.arena.alloc(expr)
    }

    pub fn keep_all(&self, exprs: impl IntoIterator<Item = syn::Expr>) -> &'a [syn::Expr] {
        self.arena.alloc_extend(exprs)
    }

    /// What `name` means on its own in `module`.
    pub fn find(&self, module: ModuleId, name: &str) -> Option<Item> {
        let source = &self.sources[module];
        let imported = || {
            source
                .uses
                .iter()
                .find_map(|&used| self.find_in(used, name, module))
        };
        let named_module = || {
            let mut visible = source
                .uses
                .iter()
                .chain(&source.sees)
                .chain([&module])
                .copied();
            visible
                .find(|&other| self.sources[other].name == name)
                .map(Item::Module)
        };
        self.find_in(module, name, module)
            .or_else(imported)
            .or_else(named_module)
    }

    /// `module::name`, if code in `from` may see it.
    pub fn find_in(&self, module: ModuleId, name: &str, from: ModuleId) -> Option<Item> {
        let &(item, public) = self.scopes[module].get(name)?;
        (public || module == from).then_some(item)
    }

    pub fn find_trait(&self, module: ModuleId, path: &syn::Path) -> Option<TraitId> {
        let mut names = path
            .segments
            .iter()
            .rev()
            .map(|segment| segment.ident.to_string());
        let name = names.next()?;
        let found = match names.next().and_then(|parent| self.find(module, &parent)) {
            Some(Item::Module(parent)) => self.find_in(parent, &name, module),
            _ => self.find(module, &name),
        };
        match found? {
            Item::Trait(id) => Some(id),
            _ => None,
        }
    }

    pub fn names_in(&self, module: ModuleId) -> impl Iterator<Item = &String> {
        self.scopes[module].keys()
    }

    /// Every name that [`Self::find`] might know in `module`.
    pub fn names_seen_from(&self, module: ModuleId) -> impl Iterator<Item = &String> {
        let source = &self.sources[module];
        let modules = source
            .uses
            .iter()
            .chain(&source.sees)
            .map(|&id| &self.sources[id].name);
        let imported = source.uses.iter().flat_map(|&used| self.names_in(used));
        self.names_in(module).chain(imported).chain(modules)
    }
}
