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
    /// Modules whose public items are, unless those hide them.
    pub prelude: Vec<ModuleId>,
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
    /// It is a trait's default, which its `impl` block has not replaced.
    pub inherited: bool,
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
    /// The library's stand-in for what users may write themselves, such as `clone`.
    pub fallback: bool,
    /// It is an inherent block of a module's own type, and so is known wherever that type goes.
    travels: bool,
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
    /// For each module, whether it uses each other one, directly or not.
    reaches: Vec<Vec<bool>>,
    /// The items of all `impl` blocks. The library's come first, and then those of inherent blocks.
    pub members: FxHashMap<String, Vec<DefId>>,
}

pub fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

pub fn has_attribute(attrs: &[Attribute], name: &str) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident(name))
}

pub fn attribute_mentions(attrs: &[Attribute], attribute: &str, word: &str) -> bool {
    let lists = attrs
        .iter()
        .filter(|attr| attr.path().is_ident(attribute))
        .filter_map(|attr| attr.meta.require_list().ok());
    lists
        .flat_map(|list| list.tokens.clone())
        .any(|token| token.to_string() == word)
}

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

    pub fn keep(&self, expr: syn::Expr) -> &'a syn::Expr {
        self.arena.alloc(expr)
    }

    pub fn keep_all(&self, exprs: impl IntoIterator<Item = syn::Expr>) -> &'a [syn::Expr] {
        self.arena.alloc_extend(exprs)
    }

    /// A module without items that sees the library's names, and none of the user's.
    pub fn library(&self) -> ModuleId {
        self.sources.len() - 2
    }

    /// Whether the author of the module `from` could have meant a member of `block`.
    pub fn knows(&self, from: ModuleId, block: &Impl) -> bool {
        block.travels || self.reaches(from, block.module)
    }

    /// Whether `from` is `to`, or uses it, directly or not.
    pub fn reaches(&self, from: ModuleId, to: ModuleId) -> bool {
        self.reaches[from][to]
    }

    /// The first things that `name` could mean in `module`, each with the module that has it. More
    /// than one is an ambiguity. Before a `::`, as a `prefix`, it is no function or constant.
    pub fn meanings(&self, module: ModuleId, name: &str, prefix: bool) -> Vec<(Item, ModuleId)> {
        let source = &self.sources[module];
        let is_value = |item| matches!(item, Item::Def(def) if !matches!(self.defs[def].kind, DefKind::Type(_)));
        let item_of = |&other: &ModuleId| {
            let item = self.find_in(other, name, module)?;
            (!prefix || !is_value(item)).then_some((item, other))
        };
        let itself = |&other: &ModuleId| {
            (self.sources[other].name == name).then_some((Item::Module(other), other))
        };
        let mut found = Vec::from_iter(item_of(&module));
        if found.is_empty() {
            found.extend(source.uses.iter().filter_map(item_of));
        }
        if found.is_empty() && prefix {
            found.extend(source.uses.iter().filter_map(itself));
        }
        if found.is_empty() {
            let modules = source.uses.iter().chain(&source.sees).chain([&module]);
            let last_resort = source.prelude.iter().find_map(item_of);
            found.extend(last_resort.or_else(|| { modules }.find_map(itself)));
        }
        found.dedup();
        found
    }

    /// What `name` means on its own in `module`.
    pub fn find(&self, module: ModuleId, name: &str) -> Option<Item> {
        Some(self.meanings(module, name, false).first()?.0)
    }

    /// `module::name`, if code in `from` may see it.
    pub fn find_in(&self, module: ModuleId, name: &str, from: ModuleId) -> Option<Item> {
        let &(item, public) = self.scopes[module].get(name)?;
        (public || module == from).then_some(item)
    }

    /// The item that the first `count` segments name, as `name` or `..::module::name`.
    pub fn find_path(&self, module: ModuleId, path: &syn::Path, count: usize) -> Option<Item> {
        let mut names =
            (path.segments.iter().take(count).rev()).map(|segment| segment.ident.to_string());
        let name = names.next()?;
        match names
            .next()
            .and_then(|parent| self.meanings(module, &parent, true).pop())
        {
            Some((Item::Module(parent), _)) => self.find_in(parent, &name, module),
            _ => self.find(module, &name),
        }
    }

    pub fn find_trait(&self, module: ModuleId, path: &syn::Path) -> Option<TraitId> {
        match self.find_path(module, path, path.segments.len())? {
            Item::Trait(id) => Some(id),
            _ => None,
        }
    }

    /// Adds a trait and its supertraits to `all`, unless it is there.
    pub fn with_supertraits(&self, id: TraitId, all: &mut Vec<TraitId>) {
        if all.contains(&id) {
            return;
        }
        all.push(id);
        let (item, module) = self.traits[id];
        for bound in &item.supertraits {
            if let syn::TypeParamBound::Trait(bound) = bound
                && let Some(parent) = self.find_trait(module, &bound.path)
            {
                self.with_supertraits(parent, all);
            }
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
        let imported =
            (source.uses.iter().chain(&source.prelude)).flat_map(|&id| self.names_in(id));
        self.names_in(module).chain(imported).chain(modules)
    }
}
