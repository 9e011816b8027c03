//! What names mean at a point of the program.

use std::rc::Rc;

use proc_macro2::Span;
use syn::Result;

use super::{Checker, Local};
use crate::program::{DefId, ImplId, ModuleId};
use crate::tree::{Instance, LocalId, Target};
use crate::types::Ty;

/// The module, the generic parameters and `Self`.
#[derive(Clone)]
pub struct Env<'a> {
    pub module: ModuleId,
    pub generics: Vec<Generic<'a>>,
    pub self_type: Option<Ty>,
    /// The function or constant, whose bounds say which trait a method is from.
    pub def: Option<DefId>,
    /// The `const` items of the enclosing blocks, innermost last.
    pub constants: Vec<BlockConstant<'a>>,
}

#[derive(Clone, Copy)]
pub struct BlockConstant<'a> {
    pub item: &'a syn::ItemConst,
    /// How many of [`Env::constants`] it sees: those of its own block and the blocks round that.
    pub sees: usize,
}

#[derive(Clone)]
pub struct Generic<'a> {
    pub name: Rc<str>,
    pub value: Ty,
    /// The declared type of a const parameter.
    pub const_type: Option<&'a syn::Type>,
}

impl<'a> Env<'a> {
    pub fn new(module: ModuleId) -> Self {
        Self {
            module,
            generics: Vec::new(),
            self_type: None,
            def: None,
            constants: Vec::new(),
        }
    }

    /// Adds the parameters of `generics`, which take the first of `values`.
    pub fn bind(&mut self, generics: &'a syn::Generics, values: &mut dyn Iterator<Item = Ty>) {
        for ((name, const_type), value) in parameters(generics).zip(values) {
            self.generics.push(Generic {
                name: name.to_string().into(),
                value,
                const_type,
            });
        }
    }

    pub fn generic(&self, name: &str) -> Option<&Generic<'a>> {
        self.generics
            .iter()
            .rev()
            .find(|generic| &*generic.name == name)
    }

    /// The environment in which `constant` was declared.
    pub fn at(&self, constant: BlockConstant<'a>) -> Self {
        let mut env = self.clone();
        env.constants.truncate(constant.sees);
        env
    }

    /// Everything that tells two uses of the same syntax apart.
    pub fn arguments(&self) -> Vec<Ty> {
        let values = self.generics.iter().map(|generic| &generic.value);
        values.chain(&self.self_type).cloned().collect()
    }
}

/// The type and const parameters, the latter with their types. Lifetimes mean nothing here.
pub fn parameters(
    generics: &syn::Generics,
) -> impl Iterator<Item = (&syn::Ident, Option<&syn::Type>)> {
    generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(param) => Some((&param.ident, None)),
        syn::GenericParam::Const(param) => Some((&param.ident, Some(&param.ty))),
        syn::GenericParam::Lifetime(_) => None,
    })
}

/// Where in a body the checker stands. A closure keeps a copy until its turn comes.
#[derive(Clone, Default)]
pub struct Context<'a> {
    /// The variables in scope, innermost last.
    pub scope: Vec<LocalId>,
    pub loops: Vec<Loop<'a>>,
    pub function_exit: Target,
    pub is_unsafe: bool,
    pub unchecked: bool,
    /// Variables below this belong outside the innermost `move` closure.
    pub moved_below: LocalId,
}

/// A loop or labelled block.
#[derive(Clone)]
pub struct Loop<'a> {
    pub label: Option<&'a syn::Lifetime>,
    pub end: Target,
    /// Where `continue` leads; a block has no such place.
    pub next: Option<Target>,
}

pub struct Exit {
    pub ty: Ty,
    pub used: bool,
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn impl_env(
        &mut self,
        id: ImplId,
        args: &mut dyn Iterator<Item = Ty>,
    ) -> Result<Env<'a>> {
        let block = &self.program.impls[id];
        let mut env = Env::new(block.module);
        env.bind(&block.item.generics, args);
        env.self_type = Some(self.resolve(&block.item.self_ty, &env)?);
        Ok(env)
    }

    pub(super) fn env_of(&mut self, instance: &Instance) -> Result<Env<'a>> {
        let def = &self.program.defs[instance.def];
        let mut args = instance.args.iter().cloned();
        let mut env = match def.owner {
            Some(owner) => self.impl_env(owner, &mut args)?,
            None => Env::new(def.module),
        };
        // A trait's default body sees the trait's module.
        env.module = def.module;
        env.def = Some(instance.def);
        env.bind(def.generics, &mut args);
        Ok(env)
    }

    /// A variable that no name leads to.
    pub(super) fn temporary(&mut self, ty: Ty, span: Span) -> LocalId {
        let slot = self.slot(ty, span);
        self.locals.push(Local {
            name: String::new(),
            slot,
            mutable: true,
        });
        self.locals.len() - 1
    }

    pub(super) fn declare(&mut self, name: String, ty: Ty, mutable: bool, span: Span) -> LocalId {
        let slot = self.slot(ty, span);
        self.locals.push(Local {
            name,
            slot,
            mutable,
        });
        self.context.scope.push(self.locals.len() - 1);
        self.locals.len() - 1
    }

    pub(super) fn find_local(&self, name: &str) -> Option<LocalId> {
        self.context
            .scope
            .iter()
            .rev()
            .copied()
            .find(|&local| self.locals[local].name == name)
    }

    pub(super) fn new_exit(&mut self, ty: &Ty) -> Target {
        self.exits.push(Exit {
            ty: ty.clone(),
            used: false,
        });
        self.exits.len() - 1
    }

    pub(super) fn enter_function(&mut self, result: &Ty) -> Target {
        self.context.loops.clear();
        self.context.function_exit = self.new_exit(result);
        self.context.function_exit
    }

    /// Runs `work`, and then ends the scope of what it declared.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (variables, constants) = (self.context.scope.len(), self.env.constants.len());
        let result = work(self)?;
        self.context.scope.truncate(variables);
        self.env.constants.truncate(constants);
        Ok(result)
    }
}
