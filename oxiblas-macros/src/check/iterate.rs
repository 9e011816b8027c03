//! Loops. Every `for` becomes a loop over a range of integers.
//!
//! The plainest do so directly, which is quicker to compile than going through an `Iter`.

use proc_macro2::Span;
use syn::Result;

use super::Checker;
use super::infer::Unknown;
use super::iterator::is_inclusive;
use crate::diagnostic::bail;
use crate::span::bare;
use crate::tree::{Expr, For, Kind, LocalId, Pattern, Target, Unroll};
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
    /// `None` if it takes an `Iter`.
    fn parse(mut source: &'a syn::Expr) -> Option<Self> {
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
        let source = bare(source);
        let is_plain = match source {
            syn::Expr::Range(range) => {
                range.start.is_some() && range.end.is_some() && borrow.is_none() && !enumerated
            }
            _ => borrow.is_some() || step.is_none() && !reversed && !enumerated,
        };
        is_plain.then_some(Self {
            source,
            borrow,
            enumerated,
            reversed,
            step,
        })
    }
}

/// What a `for` loop counts through, and what each trip makes of the counter.
struct Trips {
    counter: LocalId,
    start: Expr,
    end: Expr,
    inclusive: bool,
    item: Expr,
    /// The item is an `Option`, and the trip is skipped for `None`.
    optional: bool,
}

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
                this.scoped(|this| {
                    let condition = this.expr_as(&repeat.cond, &Ty::BOOL)?;
                    let (stay, leave) = (this.unit(span), this.leave(end, None, repeat, span)?);
                    let test =
                        this.node(Kind::If([condition, stay, leave].into()), Ty::unit(), span);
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
                })
            },
        )
    }

    pub(super) fn for_loop(&mut self, repeat: &'a syn::ExprForLoop, span: Span) -> Result<Expr> {
        let unroll = unrolling(&repeat.attrs)?;
        let mut iteration = Iteration::parse(&repeat.expr);
        let mut steps = Vec::new();
        let plain = match &iteration {
            Some(Iteration {
                source: syn::Expr::Range(range),
                ..
            }) => Some(self.range_trips(range, span)?),
            Some(iteration) => self.sequence_trips(iteration, &mut steps, span)?,
            None => None,
        };
        let Trips {
            counter,
            start,
            end,
            inclusive,
            item,
            optional,
        } = match plain {
            Some(trips) => trips,
            None => {
                iteration = None;
                let source = self.expr(&repeat.expr)?;
                self.iterator_trips(source, &repeat.expr, &mut steps, span)?
            }
        };
        let (reversed, step) =
            iteration.map_or((false, None), |plain| (plain.reversed, plain.step));
        let step = step
            .map(|step| self.expr_as(step, &Ty::USIZE))
            .transpose()?;
        let next = self.new_exit(&Ty::unit());
        steps.push(
            self.breakable(repeat.label.as_ref(), Some(next), &Ty::unit(), |this, _| {
                let body = this.scoped(|this| {
                    let ty = this.type_of(&item);
                    let ty = if optional { &ty.parts()[0] } else { &ty };
                    let pattern = this.irrefutable(&repeat.pat, ty)?;
                    if !optional {
                        let binding = this.bind(pattern, item);
                        return this.loop_body(vec![binding], &repeat.body, next);
                    }
                    let test = Kind::Test(Pattern::option(Some(pattern)), item.into());
                    let parts = [
                        this.node(test, Ty::BOOL, span),
                        this.loop_body(Vec::new(), &repeat.body, next)?,
                        this.unit(span),
                    ];
                    Ok(this.node(Kind::If(parts.into()), Ty::unit(), span))
                })?;
                let checked = !this.context.unchecked;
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

    fn range_trips(&mut self, range: &'a syn::ExprRange, span: Span) -> Result<Trips> {
        let ty = self.table.fresh(Unknown::Integer);
        let counter = self.temporary(ty.clone(), span);
        let [start, end] = [&range.start, &range.end]
            .map(|bound| self.expr_as(bound.as_ref().expect("a plain range has both"), &ty));
        Ok(Trips {
            counter,
            start: start?,
            end: end?,
            inclusive: is_inclusive(range),
            item: self.variable(counter, span),
            optional: false,
        })
    }

    /// Trips from 0 to `end`, whose `item` is made from the variable `counter`.
    fn counted(&mut self, counter: LocalId, end: Expr, item: Expr, optional: bool) -> Trips {
        Trips {
            counter,
            start: self.node(Kind::Integer(0), Ty::USIZE, end.span),
            end,
            inclusive: false,
            item,
            optional,
        }
    }

    fn iterator_trips(
        &mut self,
        source: Expr,
        tokens: &syn::Expr,
        steps: &mut Vec<Expr>,
        span: Span,
    ) -> Result<Trips> {
        let source = self.iterator(source, tokens, span)?;
        let ty = self.type_of(&source).parts()[0].clone();
        let (source, counter) = (self.hold(source, steps), self.temporary(Ty::USIZE, span));
        let args = vec![self.variable(source, span)];
        let end = self.call_iter((&ty, "places"), args, Vec::new(), span)?;
        let args = vec![self.variable(source, span), self.variable(counter, span)];
        let item = self.call_iter((&ty, "at"), args, Vec::new(), span)?;
        Ok(self.counted(counter, end, item, true))
    }

    /// `None` for a reference to something else, or an `iter` of the user's own.
    fn sequence_trips(
        &mut self,
        iteration: &Iteration<'a>,
        steps: &mut Vec<Expr>,
        span: Span,
    ) -> Result<Option<Trips>> {
        let tokens = iteration.source;
        let source = self.expr(tokens)?;
        let is_sequence = |ty: &Ty| matches!(ty.head(), Some(Head::Array | Head::Slice));
        let ty = self.known(&self.type_of(&source), tokens)?;
        let is_reference = matches!(ty.head(), Some(Head::Ref { .. }));
        if iteration.borrow.is_none() && !is_sequence(&ty) && !is_reference {
            return self.iterator_trips(source, tokens, steps, span).map(Some);
        }
        let counter = self.temporary(Ty::USIZE, span);
        let borrow = iteration.borrow.or(match self.type_of(&source).head() {
            Some(Head::Ref { mutable }) => Some(mutable),
            _ => None,
        });
        let (mut source, ty) = self.peel(source, tokens)?;
        if !is_sequence(&ty) {
            return Ok(None);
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
        let len = self.find_member(&slice, &syn::Ident::new("len", span), None, self.env.module)?;
        let len = len.expect("the prelude has it");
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
        Ok(Some(self.counted(counter, length, item, false)))
    }
}
