//! Loops, unrolled or rolled.

use proc_macro2::Span;

use super::checks::CheckKind;
use super::value::{Leaf, Value};
use super::{Flow, Frame, Lowerer, Stop, fail};
use crate::ir::{Class, Cmp, Label, Op, Operand, Pure, Sign};
use crate::limits;
use crate::scalar::Scalar;
use crate::tree::{Expr, For, Unroll};

/// A range's bounds, and its step as a `usize`.
#[derive(Clone, Copy)]
struct Bounds {
    ty: Scalar,
    start: Operand,
    end: Operand,
    step: Operand,
}

impl Lowerer<'_, '_> {
    /// Starts a rolled loop.
    fn loop_head(&mut self, unroll: Unroll) -> Label {
        let head = self.builder.label();
        self.meet(head);
        if unroll == Unroll::Never {
            self.builder.push_op(Op::NoUnroll);
        }
        head
    }

    pub(super) fn endless_loop(
        &mut self,
        frame: &mut Frame,
        body: &Expr,
        unroll: Unroll,
        checked: bool,
    ) -> Flow<Value> {
        if self.in_constant || unroll == Unroll::Always {
            loop {
                self.value(frame, body)?;
            }
        }
        let head = self.loop_head(unroll);
        let trip = |this: &mut Self| {
            if checked {
                this.poll(frame.site(body))?;
            }
            this.value(frame, body)
        };
        if self.conditionally(trip)?.is_some() {
            self.builder.push_op(Op::Branch(head));
        }
        Err(Stop::Diverged)
    }

    pub(super) fn for_loop(&mut self, frame: &mut Frame, range: &For, span: Span) -> Flow<()> {
        let ty = frame.shape(&range.start).as_scalar();
        let (start, end) = (
            self.scalar(frame, &range.start)?,
            self.scalar(frame, &range.end)?,
        );
        let mut step = Operand::usize(1);
        if let Some(written) = &range.step {
            step = self.scalar(frame, written)?;
        }
        if range.checked || step.constant().is_some() {
            let moves = self
                .builder
                .compare(Cmp::Ne, Sign::Unsigned, step, Operand::usize(0));
            self.check(
                CheckKind::Assertion,
                moves,
                "the step of a loop cannot be zero",
                span,
            )?;
            step = self.builder.select(moves, step, Operand::usize(u64::MAX));
        }
        let forced = self.in_constant || range.unroll == Unroll::Always;
        if let [Some(start), Some(end), Some(step)] = [start, end, step].map(Operand::constant) {
            let (first, last) = (
                ty.value(start),
                ty.value(end) - i128::from(!range.inclusive),
            );
            let trips = if first <= last {
                (last - first) / i128::from(step) + 1
            } else {
                0
            };
            let total = trips.saturating_mul(self.unrolled.into());
            let automatic = trips <= limits::AUTOMATIC_UNROLL.into()
                && total <= limits::AUTOMATIC_UNROLL_NEST.into();
            if forced || trips <= 1 || automatic && range.unroll == Unroll::Automatic {
                self.spend(usize::try_from(trips).unwrap_or(usize::MAX), span)?;
                let outer = self.unrolled;
                self.unrolled = if forced { outer } else { total as u64 };
                let outcome =
                    (0..trips)
                        .map(|trip| trip * i128::from(step))
                        .try_for_each(|distance| {
                            let counter = if range.reversed {
                                last - distance
                            } else {
                                first + distance
                            };
                            self.trip(frame, range, ty.constant(counter), span)
                        });
                self.unrolled = outer;
                return outcome;
            }
        } else if forced {
            return fail(
                span,
                "to be unrolled, a loop needs bounds that are known at compile time",
            );
        }
        self.rolled(
            frame,
            range,
            Bounds {
                ty,
                start,
                end,
                step,
            },
            span,
        )
    }

    fn trip(&mut self, frame: &mut Frame, range: &For, counter: Operand, span: Span) -> Flow<()> {
        let slot = frame.body.locals[range.counter];
        frame.places[range.counter] =
            Some(self.allocate(frame, slot, vec![Leaf::Scalar(counter)], span)?);
        self.value(frame, &range.body).map(drop)
    }

    /// The test stands at the bottom, and is made before stepping could overflow.
    fn rolled(&mut self, frame: &mut Frame, range: &For, bounds: Bounds, span: Span) -> Flow<()> {
        let Bounds {
            ty,
            start,
            end,
            step,
        } = bounds;
        let (class, sign) = (ty.class(), ty.sign());
        let within = if range.inclusive { Cmp::Le } else { Cmp::Lt };
        let enters = self.builder.compare(within, sign, start, end);
        if enters == Operand::FALSE {
            return Ok(());
        }
        let done = self.builder.label();
        self.builder.branch_if(enters, false, done);
        self.conditionally(|this| {
            let last = this
                .builder
                .with_constant(Pure::Sub, end, (!range.inclusive).into());
            let first = if range.reversed { last } else { start };
            let stride = this.builder.resize(step, class);
            let facts = [start, end, step, first].map(|operand| this.builder.facts(operand));
            let loaded = facts.iter().any(|facts| facts.loaded);
            let register = this.builder.reg(class);
            let counter = Operand::Reg(register);
            this.builder
                .describe_counter(register, facts[2].zeros.min(facts[3].zeros), loaded);
            this.builder.assign(register, first);

            let head = this.loop_head(range.unroll);
            // Bounds that stem from the zero of a failed check could be almost endless.
            if loaded && range.checked {
                this.poll(span)?;
            }
            let inside = this.builder.compare(within, sign, counter, end);
            this.builder.assume(inside, true);
            if sign == Sign::Signed && facts[0].max.max(facts[1].max) <= class.mask() >> 1 {
                this.builder.assume_at_most(
                    counter,
                    facts[1].max.saturating_sub((!range.inclusive).into()),
                );
            }
            this.trip(frame, range, counter, span)?;

            let (next, more);
            let room = this.builder.facts(counter).max.checked_add(facts[2].max);
            let cannot_overflow = room.is_some_and(|room| room <= ty.range().1 as u64);
            if !range.reversed && (cannot_overflow || step == Operand::usize(1) && !range.inclusive)
            {
                next = this.builder.pure(Pure::Add, &[counter, stride]);
                more = this.builder.compare(within, sign, next, end);
            } else {
                let ends = if range.reversed {
                    [counter, start]
                } else {
                    [last, counter]
                };
                let left = this.builder.pure(Pure::Sub, &ends);
                let left = this.builder.resize(left, Class::B64);
                more = this.builder.compare(Cmp::Le, Sign::Unsigned, step, left);
                next = this.builder.pure(
                    if range.reversed { Pure::Sub } else { Pure::Add },
                    &[counter, stride],
                );
            }
            this.builder.assign(register, next);
            this.builder.branch_if(more, true, head);
            Ok(())
        })?;
        self.meet(done);
        Ok(())
    }
}
