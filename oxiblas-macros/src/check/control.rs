//! Blocks, branches and the ways out of them.

use proc_macro2::Span;
use syn::{Result, Stmt};

use super::Checker;
use super::env::BlockConstant;
use super::path::Named;
use crate::diagnostic::bail;
use crate::program::has_attribute;
use crate::tree::{Arm, Expr, Kind, Pattern, Target};
use crate::types::Ty;

impl<'a> Checker<'_, 'a> {
    /// An expression of control flow whose value is a `result`.
    pub(super) fn control(&mut self, expr: &'a syn::Expr, result: &Ty, span: Span) -> Result<Expr> {
        match expr {
            syn::Expr::Block(block) => match &block.label {
                None => self.block(&block.block, result),
                Some(label) => self.breakable(Some(label), None, result, |this, _| {
                    this.block(&block.block, result)
                }),
            },
            syn::Expr::Unsafe(block) => {
                let outer = (self.context.is_unsafe, self.context.unchecked);
                self.context.is_unsafe = true;
                self.context.unchecked |= has_attribute(&block.attrs, "unchecked");
                let value = self.block(&block.block, result)?;
                (self.context.is_unsafe, self.context.unchecked) = outer;
                Ok(value)
            }
            syn::Expr::Const(block) => {
                let value = self.block(&block.block, result)?;
                Ok(self.node(Kind::Const(value.into()), result.clone(), span))
            }
            syn::Expr::If(branch) => self.branch(branch, result, span),
            syn::Expr::Match(choice) => self.choice(choice, result, span),
            syn::Expr::Loop(repeat) => self.endless_loop(repeat, result, span),
            syn::Expr::While(repeat) => self.while_loop(repeat, span),
            syn::Expr::ForLoop(repeat) => self.for_loop(repeat, span),
            syn::Expr::Return(exit) => {
                self.leave(self.context.function_exit, exit.expr.as_deref(), expr, span)
            }
            syn::Expr::Break(exit) => {
                let end = self.enclosing(exit.label.as_ref(), expr)?.end;
                self.leave(end, exit.expr.as_deref(), expr, span)
            }
            syn::Expr::Continue(exit) => match self.enclosing(exit.label.as_ref(), expr)?.next {
                Some(next) => self.leave(next, None, expr, span),
                None => bail!(
                    expr,
                    "`continue` needs a loop, and this label is on a block"
                ),
            },
            syn::Expr::Let(test) => {
                let subject = self.expr(&test.expr)?;
                self.test(&test.pat, subject, span)
            }
            syn::Expr::Try(attempt) => {
                let option = &attempt.expr;
                let choice = syn::parse_quote_spanned! {attempt.question_token.span=>
                    match #option { Some(mut value) => value, None => return None }
                };
                self.expr_as(self.program.keep(choice), result)
            }
            syn::Expr::Range(range) => self.range(range, span),
            _ => bail!(expr, "kernels do not have this kind of expression"),
        }
    }

    pub(super) fn block(&mut self, block: &'a syn::Block, result: &Ty) -> Result<Expr> {
        let span = block.brace_token.span.close();
        self.scoped(|this| {
            let constants = block.stmts.iter().filter_map(|statement| match statement {
                Stmt::Item(syn::Item::Const(item)) => Some(item),
                _ => None,
            });
            let sees = this.env.constants.len() + constants.clone().count();
            (this.env.constants).extend(constants.map(|item| BlockConstant { item, sees }));
            let mut steps = Vec::new();
            for (position, statement) in block.stmts.iter().enumerate() {
                let is_last = position + 1 == block.stmts.len();
                let (value, is_result) = match statement {
                    Stmt::Local(binding) => (this.binding(binding)?, false),
                    Stmt::Expr(expr, None) if is_last => (this.expr_as(expr, result)?, true),
                    Stmt::Expr(expr, None) => (this.expr_as(expr, &Ty::unit())?, false),
                    Stmt::Expr(expr, Some(_)) => (this.expr(expr)?, false),
                    Stmt::Macro(call) => {
                        let value = this.macro_call(&call.mac)?;
                        let is_result = is_last && call.semi_token.is_none();
                        let ty = if is_result {
                            result.clone()
                        } else {
                            Ty::unit()
                        };
                        (this.coerce(value, &ty, call)?, is_result)
                    }
                    Stmt::Item(syn::Item::Const(item)) => {
                        let constant = Named::BlockConstant(BlockConstant { item, sees });
                        (this.named_value(constant, item, span)?, false)
                    }
                    Stmt::Item(syn::Item::Use(item)) => bail!(
                        item,
                        "kernels do not follow `use`; write the path in full, or list a module in `uses(..)`"
                    ),
                    Stmt::Item(item) => {
                        bail!(
                            item,
                            "only constants can be items of this block; move it to a `#[gpu_module]`, or the top of the kernel"
                        )
                    }
                };
                // A statement's value is dropped, so nothing else will say what it is.
                if !is_result && matches!(value.kind, Kind::Inline(_)) {
                    this.table.unify(&this.type_of(&value), &Ty::unit());
                }
                steps.push(value);
                if is_result {
                    return Ok(this.sequence(steps, span));
                }
            }
            let end = if steps.iter().any(|step| step.diverges) {
                this.diverging(Kind::Zeroed, span)
            } else {
                this.unit(span)
            };
            if !this.table.unify(result, &this.type_of(&end)) {
                let message = format!(
                    "this block must end in a value of type `{}`",
                    this.show(result)
                );
                return Err(syn::Error::new(span, message));
            }
            steps.push(end);
            Ok(this.sequence(steps, span))
        })
    }

    fn binding(&mut self, binding: &'a syn::Local) -> Result<Expr> {
        let (pattern, ty) = match &binding.pat {
            syn::Pat::Type(typed) => (&*typed.pat, self.resolve(&typed.ty, &self.env.clone())?),
            pattern => (pattern, self.fresh()),
        };
        let value = match &binding.init {
            Some(syn::LocalInit {
                expr,
                diverge: Some((word, otherwise)),
                ..
            }) => {
                let (subject, span) = (self.expr_as(expr, &ty)?, word.span);
                let leave = self.expr_as(otherwise, &Ty::unit())?;
                if !leave.diverges {
                    bail!(
                        word,
                        "this `else` must end in `return`, `break`, `continue` or `panic!`"
                    );
                }
                let parts = [self.test(pattern, subject, span)?, self.unit(span), leave];
                return Ok(self.node(Kind::If(parts.into()), Ty::unit(), span));
            }
            Some(init) => self.expr_as(&init.expr, &ty)?,
            None => self.node(Kind::Zeroed, ty.clone(), binding.let_token.span),
        };
        let first = self.locals.len();
        let pattern = self.irrefutable(pattern, &ty)?;
        if binding.init.is_none() {
            self.locals[first..]
                .iter_mut()
                .for_each(|local| local.mutable = true);
        }
        Ok(self.bind(pattern, value))
    }

    /// Whether `subject` matches `pattern`, whose names are bound from here on.
    fn test(&mut self, pattern: &'a syn::Pat, subject: Expr, span: Span) -> Result<Expr> {
        let pattern = self.refutable(pattern, &self.type_of(&subject))?;
        Ok(self.node(Kind::Test(pattern, subject.into()), Ty::BOOL, span))
    }

    fn branch(&mut self, branch: &'a syn::ExprIf, result: &Ty, span: Span) -> Result<Expr> {
        let variables = self.context.scope.len();
        let condition = self.expr_as(&branch.cond, &Ty::BOOL)?;
        if branch.else_branch.is_none() && !self.table.unify(result, &Ty::unit()) {
            bail!(
                branch.if_token,
                "this `if` must give a `{}`, so it needs an `else`",
                self.show(result)
            );
        }
        let yes = self.block(&branch.then_branch, result)?;
        // What an `if let` has bound ends here.
        self.context.scope.truncate(variables);
        let no = match &branch.else_branch {
            Some((_, otherwise)) => self.expr_as(otherwise, result)?,
            None => self.unit(span),
        };
        let diverges = yes.diverges && no.diverges;
        Ok(Expr {
            diverges,
            ..self.node(Kind::If([condition, yes, no].into()), result.clone(), span)
        })
    }

    fn choice(&mut self, choice: &'a syn::ExprMatch, result: &Ty, span: Span) -> Result<Expr> {
        let subject = self.expr(&choice.expr)?;
        let ty = self.type_of(&subject);
        let mut arms = Vec::new();
        for arm in &choice.arms {
            arms.push(self.scoped(|this| {
                let pattern = this.refutable(&arm.pat, &ty)?;
                let guard = arm
                    .guard
                    .as_ref()
                    .map(|(_, guard)| this.expr_as(guard, &Ty::BOOL))
                    .transpose()?;
                Ok(Arm {
                    pattern,
                    guard,
                    value: this.expr_as(&arm.body, result)?,
                })
            })?);
        }
        let sure: Vec<Pattern> = arms
            .iter()
            .filter(|arm| arm.guard.is_none())
            .map(|arm| arm.pattern.clone())
            .collect();
        self.require_coverage(
            sure,
            ty,
            span,
            "this `match` does not cover every value; add a `_` arm",
        )?;
        let diverges = arms.iter().all(|arm| arm.value.diverges);
        Ok(Expr {
            diverges,
            ..self.node(Kind::Match(subject.into(), arms), result.clone(), span)
        })
    }

    fn enclosing(
        &self,
        label: Option<&syn::Lifetime>,
        exit: &syn::Expr,
    ) -> Result<&super::env::Loop<'a>> {
        let found = self.context.loops.iter().rev().find(|outer| match label {
            Some(label) => outer.label.is_some_and(|own| own.ident == label.ident),
            None => outer.next.is_some(),
        });
        match found {
            Some(outer) => Ok(outer),
            None => bail!(exit, "there is no such loop round this"),
        }
    }

    pub(super) fn leave(
        &mut self,
        target: Target,
        value: Option<&'a syn::Expr>,
        tokens: &dyn quote::ToTokens,
        span: Span,
    ) -> Result<Expr> {
        self.exits[target].used = true;
        let ty = self.exits[target].ty.clone();
        let value = match value {
            Some(value) => self.expr_as(value, &ty)?,
            None => {
                self.expect(&ty, &Ty::unit(), tokens)?;
                self.unit(span)
            }
        };
        Ok(self.diverging(Kind::Break(target, value.into()), span))
    }

    /// Checks `inner` as something that `break` leaves with a `result`; it is given that target.
    pub(super) fn breakable(
        &mut self,
        label: Option<&'a syn::Label>,
        next: Option<Target>,
        result: &Ty,
        inner: impl FnOnce(&mut Self, Target) -> Result<Expr>,
    ) -> Result<Expr> {
        let end = self.new_exit(result);
        self.context.loops.push(super::env::Loop {
            label: label.map(|label| &label.name),
            end,
            next,
        });
        let value = inner(self, end)?;
        self.context.loops.pop();
        if !self.exits[end].used {
            return Ok(value);
        }
        let span = value.span;
        Ok(self.node(Kind::Breakable(end, value.into()), result.clone(), span))
    }
}
