//! Finding, reading and writing places.

use proc_macro2::Span;

use super::checks::CheckKind;
use super::value::{Leaf, Place, Pointer, Value, zeros};
use super::{Flow, Frame, Lowerer, fail};
use crate::compiler::Recursive;
use crate::ir::{Operand, Pure};
use crate::limits;
use crate::shape::{Form, Layout};
use crate::tree::{Expr, Kind, Range};

/// A place, with its length if it is a slice.
pub type Located = (Place, Option<Operand>);

/// The place that a reference leads to.
pub fn follow(reference: &[Leaf]) -> Located {
    (reference[0].place(), reference.get(1).map(Leaf::scalar))
}

pub fn borrow((place, length): Located) -> Value {
    std::iter::once(Leaf::Ref(place))
        .chain(length.map(Leaf::Scalar))
        .collect()
}

impl Lowerer<'_, '_> {
    /// Where `expr` is. A value gets a temporary.
    pub(super) fn place(&mut self, frame: &mut Frame, expr: &Expr) -> Flow<Located> {
        let span = frame.site(expr);
        if let Kind::Local(local) = expr.kind {
            return match frame.places[local] {
                Some(place) => Ok((place, None)),
                None => fail(span, "this variable has no value yet"),
            };
        }
        self.nested(span, |this| match &expr.kind {
            Kind::Deref(pointer) => Ok(follow(&this.value(frame, pointer)?)),
            Kind::Field(base, position) => {
                let (place, _) = this.place(frame, base)?;
                Ok((this.part(place, &frame.shape(base), *position), None))
            }
            Kind::Index {
                base,
                index,
                checked,
            } => {
                let (place, length) = this.sequence(frame, base)?;
                let index = this.scalar(frame, index)?;
                let holds = if *checked {
                    this.check_bound(CheckKind::Index, index, length, span)?
                } else {
                    Operand::TRUE
                };
                let element = frame.shape(expr);
                if let (Place::Cells { variable, leaf }, Some(index), Some(length)) =
                    (place, index.constant(), length.constant())
                {
                    // Unrolling may bring out an index that a run-time test will never let through.
                    return Ok(match index < length {
                        true => (
                            Place::Cells {
                                variable,
                                leaf: leaf + index as usize * element.leaves,
                            },
                            None,
                        ),
                        false if element.plain => (
                            this.allocate(frame, expr.slot, zeros(&element), span)?,
                            None,
                        ),
                        false => return this.panic("this index is out of bounds", span),
                    });
                }
                let pointer = this.address_of(place, span)?;
                let pointer = this.advance(pointer, index, element.size);
                Ok((Place::Memory(this.guarded(pointer, holds)), None))
            }
            Kind::Subslice {
                base,
                range,
                checked,
            } => this.subslice(frame, base, range, *checked, span),
            _ => {
                let value = this.value(frame, expr)?;
                Ok((this.allocate(frame, expr.slot, value, span)?, None))
            }
        })
    }

    pub(super) fn guarded(&mut self, pointer: Pointer, holds: Operand) -> Pointer {
        Pointer {
            guard: self.builder.pure(Pure::And, &[pointer.guard, holds]),
            ..pointer
        }
    }

    /// A field or element at a known position.
    pub(super) fn part(&mut self, place: Place, shape: &Layout, position: usize) -> Place {
        let (_, first, offset) = shape.part(position).expect("the checker found this part");
        match place {
            Place::Cells { variable, leaf } => Place::Cells {
                variable,
                leaf: leaf + first,
            },
            Place::Memory(pointer) => {
                Place::Memory(self.advance(pointer, Operand::usize(offset), 1))
            }
        }
    }

    /// An array or slice, and its length.
    fn sequence(&mut self, frame: &mut Frame, expr: &Expr) -> Flow<(Place, Operand)> {
        let (place, length) = self.place(frame, expr)?;
        Ok(match frame.shape(expr).form {
            Form::Array(_, length) => (place, Operand::usize(length)),
            _ => (place, length.expect("a slice has a length")),
        })
    }

    /// A range that fails its check gives an empty slice.
    fn subslice(
        &mut self,
        frame: &mut Frame,
        base: &Expr,
        range: &Range,
        checked: bool,
        span: Span,
    ) -> Flow<Located> {
        let (place, length) = self.sequence(frame, base)?;
        let start = range
            .start
            .as_ref()
            .map_or(Ok(Operand::usize(0)), |start| self.scalar(frame, start))?;
        let last = range
            .end
            .as_ref()
            .map_or(Ok(length), |end| self.scalar(frame, end))?;
        let end = self
            .builder
            .with_constant(Pure::Add, last, range.inclusive.into());
        let mut holds = Operand::TRUE;
        if checked {
            let ordered = self.check_bound(CheckKind::Range, start, end, span)?;
            let inside = self.check_bound(
                if range.inclusive {
                    CheckKind::Index
                } else {
                    CheckKind::Range
                },
                last,
                length,
                span,
            )?;
            holds = self.builder.pure(Pure::And, &[ordered, inside]);
        }
        let count = self.builder.pure(Pure::Sub, &[end, start]);
        let count = self.builder.select(holds, count, Operand::usize(0));
        let element = frame.shape(base).inner().clone();
        let place = match (place, [start, end, length].map(Operand::constant)) {
            (Place::Cells { variable, leaf }, [Some(start), Some(end), Some(length)]) => {
                if start > end || end > length {
                    return Ok((place, Some(Operand::usize(0))));
                }
                Place::Cells {
                    variable,
                    leaf: leaf + start as usize * element.leaves,
                }
            }
            _ => {
                let pointer = self.address_of(place, span)?;
                Place::Memory(self.advance(pointer, start, element.size))
            }
        };
        Ok((place, Some(count)))
    }

    /// Refuses what cannot be moved as one value, and accounts for the rest.
    pub(super) fn movable(&mut self, shape: &Layout, span: Span) -> Flow<()> {
        if shape.is_slice() {
            return fail(span, "a slice has no fixed size; put `&` before it");
        }
        if shape.leaves > limits::LEAVES {
            return fail(
                span,
                format!(
                    "a value of more than {} scalars cannot be made or copied whole; borrow it",
                    limits::LEAVES
                ),
            );
        }
        self.spend(shape.leaves, span)
    }

    fn in_memory(&mut self, shape: &Layout, span: Span) -> Flow<()> {
        if shape.plain {
            Ok(())
        } else {
            fail(span, "memory cannot hold references, pointers or closures")
        }
    }

    pub(super) fn read(&mut self, place: Place, shape: &Layout, span: Span) -> Flow<Value> {
        self.movable(shape, span)?;
        match place {
            Place::Cells { variable, leaf } => {
                let mut value = Value::with_capacity(shape.leaves);
                while value.len() < shape.leaves {
                    value.push(self.read_cell(variable, leaf + value.len()));
                }
                Ok(value)
            }
            Place::Memory(pointer) => self
                .in_memory(shape, span)
                .map(|()| self.load(pointer, shape, span)),
        }
    }

    pub(super) fn write(
        &mut self,
        place: Place,
        shape: &Layout,
        value: Value,
        span: Span,
    ) -> Flow<()> {
        match place {
            Place::Cells { variable, leaf } => (leaf..)
                .zip(value)
                .try_for_each(|(leaf, new)| self.write_cell(variable, leaf, new, span)),
            Place::Memory(pointer) => self
                .in_memory(shape, span)
                .map(|()| self.store(pointer, shape, &value, span)),
        }
    }
}
