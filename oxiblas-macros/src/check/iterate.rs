//! Loops. Every `for` becomes a loop over a range of integers.

use proc_macro2::Span;
use syn::Result;

use super::Checker;
use super::infer::Unknown;
use crate::diagnostic::bail;
use crate::span::bare;
use crate::tree::{Expr, For, Kind, Target, Unroll};
use crate::types::{Head, Ty};

fn unrolling(attrs: &[syn::Attribute]) -> Result<Unroll> {
    let Some(attr) = attrs.iter().find(|attr| attr.path().is_ident("unroll")) else {
        return Ok(Unroll::Automatic);
    };
    match &attr.meta {
        syn::Meta::Path(_) => Ok(Unroll::Always),
        syn::Meta::List(list) if list.tokens.to_string() == "never" => Ok(Unroll::Never),
        _ => bail!(attr, "write `#[unroll]` or `#[unroll(never)]`"),
    }
}

/// The head of a `for` loop: a range or sequence, and its adapters.
struct Iteration<'a> {
    source: &'a syn::Expr,
    /// From `.iter()` or `.iter_mut()`: whether the borrow is mutable.
    borrow: Option<bool>,
    enumerated: bool,
    reversed: bool,
    step: Option<&'a syn::Expr>,
}

impl<'a> Iteration<'a> {
    fn parse(mut source: &'a syn::Expr) -> Self {
        let mut adapter = |name: &str, arguments: usize| match bare(source) {
            syn::Expr::MethodCall(call) if call.method == name && call.args.len() == arguments => {
                source = &call.receiver;
                Some(call)
            }
            _ => None,
        };
        let step = adapter("step_by", 1).map(|call| &call.args[0]);
        let reversed = adapter("rev", 0).is_some();
        let enumerated = adapter("enumerate", 0).is_some();
        let borrow = adapter("iter", 0)
            .map(|_| false)
            .or_else(|| adapter("iter_mut", 0).map(|_| true));
        adapter("into_iter", 0);
        Self {
            source: bare(source),
            borrow,
            enumerated,
            reversed,
            step,
        }
    }
}

const FORMS: &str = "a `for` loop runs over `a..b`, `a..=b`, an array or a slice, with \
    `.iter()` or `.iter_mut()`, `.enumerate()`, `.rev()` and `.step_by(n)` in that order";

impl<'a> Checker<'_, 'a> {
    /// One trip: `steps`, and then the user's block.
    fn loop_body(
        &mut self,
        mut steps: Vec<Expr>,
        block: &'a syn::Block,
        next: Target,
    ) -> Result<Expr> {
        let span = block.brace_token.span.open();
        steps.push(self.block(block, &Ty::unit())?);
        let body = self.sequence(steps, span);
        Ok(match self.exits[next].used {
            true => self.node(Kind::Breakable(next, body.into()), Ty::unit(), span),
            false => body,
        })
    }

    pub(super) fn endless_loop(
        &mut self,
        repeat: &'a syn::ExprLoop,
        result: &Ty,
        span: Span,
    ) -> Result<Expr> {
        let (unroll, next) = (unrolling(&repeat.attrs)?, self.new_exit(&Ty::unit()));
        self.breakable(repeat.label.as_ref(), Some(next), result, |this, _| {
            let body = this.loop_body(Vec::new(), &repeat.body, next)?.into();
            Ok(this.diverging(
                Kind::Loop {
                    body,
                    unroll,
                    checked: !this.context.unchecked,
                },
                span,
            ))
        })
    }

    pub(super) fn while_loop(&mut self, repeat: &'a syn::ExprWhile, span: Span) -> Result<Expr> {
        let (unroll, next) = (unrolling(&repeat.attrs)?, self.new_exit(&Ty::unit()));
        self.breakable(
            repeat.label.as_ref(),
            Some(next),
            &Ty::unit(),
            |this, end| {
                let condition = this.expr_as(&repeat.cond, &Ty::BOOL)?;
                let (stay, leave) = (this.unit(span), this.leave(end, None, repeat, span)?);
                let test = this.node(Kind::If([condition, stay, leave].into()), Ty::unit(), span);
                let body = this.loop_body(vec![test], &repeat.body, next)?.into();
                Ok(this.node(
                    Kind::Loop {
                        body,
                        unroll,
                        checked: !this.context.unchecked,
                    },
                    Ty::unit(),
                    span,
                ))
            },
        )
    }

    pub(super) fn for_loop(&mut self, repeat: &'a syn::ExprForLoop, span: Span) -> Result<Expr> {
        let unroll = unrolling(&repeat.attrs)?;
        let iteration = Iteration::parse(&repeat.expr);
        let mut steps = Vec::new();
        let (counter, start, end, inclusive, item) = match iteration.source {
            syn::Expr::Range(range) => {
                let (Some(start), Some(end), None, false) = (
                    &range.start,
                    &range.end,
                    iteration.borrow,
                    iteration.enumerated,
                ) else {
                    bail!(
                        repeat.expr,
                        "a range in a `for` loop has both ends, and takes only `.rev()` and `.step_by(n)`"
                    )
                };
                let ty = self.table.fresh(Unknown::Integer);
                let counter = self.temporary(ty.clone(), span);
                let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
                (
                    counter,
                    self.expr_as(start, &ty)?,
                    self.expr_as(end, &ty)?,
                    inclusive,
                    self.variable(counter, span),
                )
            }
            _ => {
                let counter = self.temporary(Ty::USIZE, span);
                let (length, item) = self.sequence_item(&iteration, counter, &mut steps, span)?;
                (
                    counter,
                    self.node(Kind::Integer(0), Ty::USIZE, span),
                    length,
                    false,
                    item,
                )
            }
        };
        let step = iteration
            .step
            .map(|step| self.expr_as(step, &Ty::USIZE))
            .transpose()?;
        let next = self.new_exit(&Ty::unit());
        steps.push(
            self.breakable(repeat.label.as_ref(), Some(next), &Ty::unit(), |this, _| {
                let body = this.scoped(|this| {
                    let pattern = this.irrefutable(&repeat.pat, &this.type_of(&item))?;
                    let binding = this.bind(pattern, item);
                    this.loop_body(vec![binding], &repeat.body, next)
                })?;
                let (reversed, checked) = (iteration.reversed, !this.context.unchecked);
                let range = For {
                    counter,
                    start,
                    end,
                    step,
                    inclusive,
                    reversed,
                    checked,
                    body,
                    unroll,
                };
                Ok(this.node(Kind::For(range.into()), Ty::unit(), span))
            })?,
        );
        Ok(self.sequence(steps, span))
    }

    /// The length of an array or slice, and the loop's item at `counter`.
    fn sequence_item(
        &mut self,
        iteration: &Iteration<'a>,
        counter: usize,
        steps: &mut Vec<Expr>,
        span: Span,
    ) -> Result<(Expr, Expr)> {
        let tokens = iteration.source;
        if matches!(tokens, syn::Expr::MethodCall(call) if ["rev", "step_by", "enumerate", "zip", "map"].iter().any(|name| call.method == name))
        {
            bail!(tokens, "{FORMS}");
        }
        let source = self.expr(tokens)?;
        let borrow = iteration.borrow.or(match self.type_of(&source).head() {
            Some(Head::Ref { mutable }) => Some(mutable),
            _ => None,
        });
        let (mut source, ty) = self.peel(source, tokens)?;
        if !matches!(ty.head(), Some(Head::Array | Head::Slice)) {
            bail!(tokens, "{FORMS}");
        }
        if let Some(mutable) = borrow {
            source = self.borrow(source, mutable, tokens)?;
        }
        let source = self.hold(source, steps);
        let mut sequence = || {
            let held = self.variable(source, span);
            if borrow.is_some() {
                self.deref(held)
            } else {
                held
            }
        };
        let (measured, base) = (sequence(), sequence().into());

        let slice = Ty::new(Head::Slice, [ty.parts()[0].clone()]);
        let Some(len) =
            self.find_member(&slice, &syn::Ident::new("len", span), None, self.env.module)?
        else {
            bail!(tokens, "{FORMS}")
        };
        let length = self.call_method(len, measured, tokens, Vec::new(), span)?;
        let index = self.variable(counter, span).into();
        let mut item = self.node(
            Kind::Index {
                base,
                index,
                checked: false,
            },
            ty.parts()[0].clone(),
            span,
        );
        if let Some(mutable) = borrow {
            item = self.borrow(item, mutable, tokens)?;
        }
        if iteration.enumerated {
            let pair = Ty::new(Head::Tuple, [Ty::USIZE, self.type_of(&item)]);
            let parts = vec![(0, self.variable(counter, span)), (1, item)];
            item = self.node(Kind::Record(parts, None), pair, span);
        }
        Ok((length, item))
    }
}
