//! The type checker: from syntax and generic arguments to a typed tree.
//!
//! A generic function is checked once for each set of arguments that it is called with, so inside
//! a body every parameter stands for a known type or value.

mod call;
mod closure;
mod control;
mod coverage;
mod env;
mod equality;
mod expr;
mod infer;
mod iterate;
mod iterator;
mod macros;
mod member;
mod operator;
mod path;
mod pattern;
mod place;
mod print;
mod promise;
mod resolve;
mod show;

use std::cell::OnceCell;
use std::rc::Rc;

use proc_macro2::Span;
use syn::{Error, Result};

use env::{Context, Exit};
pub use env::{Env, parameters};
use infer::{Table, Unknown};

use crate::compiler::{Compiler, Recursive};
use crate::diagnostic::bail;
use crate::program::{DefKind, Program, has_attribute};
use crate::tree::{Body, Expr, Function, Instance, Intrinsic, Kind, Slot};
use crate::types::Ty;

/// Work that waits until inference knows more. It returns whether it is done.
type Deferred<'c, 'a> = Rc<dyn Fn(&mut Checker<'c, 'a>) -> Result<bool> + 'a>;

struct Local {
    name: String,
    slot: Slot,
    mutable: bool,
}

pub struct Checker<'c, 'a> {
    compiler: &'c mut Compiler<'a>,
    program: &'a Program<'a>,
    table: Table,
    deferred: Vec<(Span, Deferred<'c, 'a>)>,
    env: Env<'a>,
    context: Context<'a>,
    slots: Vec<(Ty, Span)>,
    locals: Vec<Local>,
    /// How many of those, from the first, the function's parameters bind.
    argument_locals: usize,
    callees: Vec<(Instance, Span)>,
    closures: Vec<Option<Function>>,
    exits: Vec<Exit>,
    prints: Vec<print::Print>,
}

impl<'a> Recursive<'a> for Checker<'_, 'a> {
    fn compiler(&mut self) -> &mut Compiler<'a> {
        self.compiler
    }
}

impl<'c, 'a> Checker<'c, 'a> {
    pub fn new(compiler: &'c mut Compiler<'a>, env: Env<'a>) -> Self {
        Self {
            program: compiler.program,
            compiler,
            table: Table::default(),
            deferred: Vec::new(),
            env,
            context: Context::default(),
            slots: Vec::new(),
            locals: Vec::new(),
            argument_locals: 0,
            callees: Vec::new(),
            closures: Vec::new(),
            exits: Vec::new(),
            prints: Vec::new(),
        }
    }

    pub fn check_instance(compiler: &'c mut Compiler<'a>, instance: &Instance) -> Result<Body> {
        let def = &compiler.program.defs[instance.def];
        let mut checker = Self::new(compiler, Env::new(def.module));
        checker.env = checker.env_of(instance)?;
        let env = checker.env.clone();
        let (signature, block) = match def.kind {
            DefKind::Fn(signature, block) => (signature, block),
            DefKind::Const(ty, value) => {
                let ty = checker.resolve(ty, &env)?;
                return checker.constant_body(value, &ty);
            }
            DefKind::Type(_) => unreachable!("paths in expressions refuse types"),
        };
        checker.context.is_unsafe = signature.unsafety.is_some();
        if has_attribute(def.attrs, "unchecked") {
            if signature.unsafety.is_none() {
                bail!(
                    signature.ident,
                    "an `#[unchecked]` function must be an `unsafe fn`"
                );
            }
            checker.context.unchecked = true;
        }
        let built_in = checker.program.sources[def.module].built_in;
        let intrinsic = match built_in && has_attribute(def.attrs, "intrinsic") {
            true => Intrinsic::named(&def.name.to_string()),
            false => None,
        };
        let types = checker.signature(signature, &env)?;
        let (result, param_types) = types.split_last().expect("a signature has a result");
        let mut params = Vec::new();
        for (input, ty) in signature.inputs.iter().zip(param_types) {
            params.push((
                checker.parameter(input, ty)?,
                checker.slot(ty.clone(), def.name.span()),
            ));
        }
        checker.argument_locals = checker.locals.len();
        let exit = checker.enter_function(result);
        let value = match intrinsic {
            Some(_) => checker.node(Kind::Zeroed, result.clone(), def.name.span()),
            None => checker.block(block, result)?,
        };
        checker.finish(
            Function {
                params,
                value,
                exit,
                moved: Vec::new(),
            },
            intrinsic,
        )
    }

    pub fn check_constant(
        compiler: &'c mut Compiler<'a>,
        expr: &'a syn::Expr,
        env: &Env<'a>,
        ty: &Ty,
    ) -> Result<Body> {
        Self::new(compiler, env.clone()).constant_body(expr, ty)
    }

    fn constant_body(mut self, expr: &'a syn::Expr, ty: &Ty) -> Result<Body> {
        let exit = self.enter_function(ty);
        let value = self.expr_as(expr, ty)?;
        self.finish(
            Function {
                params: Vec::new(),
                value,
                exit,
                moved: Vec::new(),
            },
            None,
        )
    }

    fn finish(mut self, function: Function, intrinsic: Option<Intrinsic>) -> Result<Body> {
        // A closure that waited for a default may bring literals of its own.
        loop {
            self.settle()?;
            let waiting = self.deferred.len();
            self.table.apply_defaults();
            if !self.settle()? || waiting == 0 {
                break;
            }
        }
        let mut shapes = Vec::with_capacity(self.slots.len());
        // Variables are blamed first, since that is where the user can write a type.
        for (ty, span) in self.locals.iter().map(|local| &self.slots[local.slot]) {
            self.inferred(ty, *span)?;
        }
        for (ty, span) in std::mem::take(&mut self.slots) {
            let ty = self.inferred(&ty, span)?;
            shapes.push(self.compiler.shape(&ty, span)?);
        }
        let mut callees = Vec::new();
        for (Instance { def, args }, span) in &self.callees {
            let args = args
                .iter()
                .map(|arg| self.inferred(arg, *span))
                .collect::<Result<_>>()?;
            callees.push((Instance { def: *def, args }, OnceCell::new()));
        }
        if let Some((span, _)) = self.deferred.first() {
            return Err(Error::new(
                *span,
                "cannot infer the types here; write them out",
            ));
        }
        let printers = self
            .prints
            .iter()
            .map(|print| self.host_printer(print).map(Rc::new));
        let printers = printers.collect::<Result<_>>()?;
        Ok(Body {
            printers,
            id: self.compiler.new_body_id(),
            function,
            closures: self.closures.into_iter().flatten().collect(),
            locals: self.locals.iter().map(|local| local.slot).collect(),
            shapes,
            callees,
            intrinsic,
            track_caller: self.program.sources[self.env.module].track_caller,
        })
    }

    fn inferred(&self, ty: &Ty, span: Span) -> Result<Ty> {
        let ty = self.table.deep(ty);
        if ty.has_vars() {
            let message = format!(
                "cannot infer the type `{}` here; write it out",
                self.show(&ty)
            );
            return Err(Error::new(span, message));
        }
        Ok(ty)
    }

    /// Does `work` now if it can be done, and otherwise when more is known.
    fn defer(&mut self, span: Span, work: impl Fn(&mut Self) -> Result<bool> + 'a) -> Result<()> {
        if !work(self)? {
            self.deferred.push((span, Rc::new(work)));
        }
        Ok(())
    }

    /// Does the deferred work that can be done, and returns whether there was any.
    fn settle(&mut self) -> Result<bool> {
        let mut any = false;
        loop {
            let mut progress = false;
            for (span, work) in std::mem::take(&mut self.deferred) {
                if work(self)? {
                    progress = true;
                } else {
                    self.deferred.push((span, work));
                }
            }
            if !progress {
                return Ok(any);
            }
            any = true;
        }
    }

    /// The outermost layer of a type that the code at `tokens` needs to know.
    fn known(&mut self, ty: &Ty, tokens: &dyn quote::ToTokens) -> Result<Ty> {
        if self.table.is_open(ty) {
            self.settle()?;
        }
        if self.table.is_open(ty) {
            bail!(
                tokens,
                "the type of this must be known here; write it where the value is made"
            );
        }
        Ok(self.table.shallow(ty))
    }

    fn fresh(&mut self) -> Ty {
        self.table.fresh(Unknown::Any)
    }

    fn slot(&mut self, ty: Ty, span: Span) -> Slot {
        self.slots.push((ty, span));
        self.slots.len() - 1
    }

    fn node(&mut self, kind: Kind, ty: Ty, span: Span) -> Expr {
        Expr {
            kind,
            slot: self.slot(ty, span),
            span,
            diverges: false,
        }
    }

    fn unit(&mut self, span: Span) -> Expr {
        self.node(Kind::Zeroed, Ty::unit(), span)
    }

    /// An expression that control does not come back from. It fits any type.
    fn diverging(&mut self, kind: Kind, span: Span) -> Expr {
        let ty = self.table.fresh(Unknown::Never);
        Expr {
            diverges: true,
            ..self.node(kind, ty, span)
        }
    }

    fn type_of(&self, expr: &Expr) -> Ty {
        self.table.shallow(&self.slots[expr.slot].0)
    }

    fn require_unsafe(&self, tokens: &dyn quote::ToTokens, what: &str) -> Result<()> {
        if !self.context.is_unsafe {
            bail!(tokens, "{what} is unsafe; put it in an `unsafe` block");
        }
        Ok(())
    }
}
