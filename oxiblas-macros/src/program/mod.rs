//! The items that a kernel can reach, indexed by name.

mod index;

use rustc_hash::FxHashMap;
use syn::{Attribute, Generics, Ident, Visibility};
use typed_arena::Arena;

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

impl<'a> Program<'a> {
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
