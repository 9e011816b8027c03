//! The few functions that the language cannot say in its own words.

use proc_macro2::Span;

use super::checks::CheckKind;
use super::value::{Leaf, Place, Pointer, Value};
use super::{Flow, Lowerer, fail};
use crate::ir::{Operand, Space};
use crate::scalar::Scalar;
use crate::shape::Layout;
use crate::tree::{Body, Intrinsic};

impl Lowerer<'_, '_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        body: &Body,
        args: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let result = &body.shapes[body.function.value.slot];
        let args = args.concat();
        let leaf = match intrinsic {
            Intrinsic::Contained => return self.contained(&args[0], result, span),
            Intrinsic::Len => args[1].clone(),
            Intrinsic::SliceFromRawParts => return Ok(args),
            Intrinsic::Offset => {
                let pointer = self.address_of(args[0].place(), span)?;
                self.advance(pointer, args[1].scalar(), result.inner().size)
                    .into()
            }
            Intrinsic::CheckIndex => {
                let pointer = self.address_of(args[0].place(), span)?;
                let holds =
                    self.check_bound(CheckKind::Index, args[1].scalar(), args[2].scalar(), span)?;
                self.guarded(pointer, holds).into()
            }
            Intrinsic::OnlyIf => match args[0].place() {
                Place::Memory(pointer) => self.guarded(pointer, args[1].scalar()).into(),
                Place::Cells { .. } => args[0].clone(),
            },
            Intrinsic::ReadOnly => Pointer {
                read_only: true,
                ..self.address_of(args[0].place(), span)?
            }
            .into(),
            Intrinsic::Transmute => {
                return self.transmute(
                    &args,
                    &body.shapes[body.function.params[0].1],
                    result,
                    span,
                );
            }
            Intrinsic::Alloc if result.inner().plain => {
                self.reserve(Space::Shared, result.inner(), span)?.into()
            }
            Intrinsic::Alloc => {
                return fail(
                    span,
                    "shared memory holds numbers, and arrays and structs of them, of a fixed size",
                );
            }
            Intrinsic::BlockSize => match self.block.filter(|_| !self.in_constant) {
                Some(block) => {
                    return Ok(block
                        .threads
                        .map(|count| Leaf::Scalar(Operand::usize(count.into())))
                        .into());
                }
                None => {
                    return fail(
                        span,
                        "a constant cannot depend on the size of the block; use a const parameter",
                    );
                }
            },
            Intrinsic::IsConstant => {
                Leaf::Scalar(Scalar::Bool.constant(args[0].scalar().constant().is_some().into()))
            }
            Intrinsic::AssumeAtMost => {
                self.builder
                    .assume_at_most(args[0].scalar(), self.builder.facts(args[1].scalar()).max);
                return Ok(Value::new());
            }
        };
        Ok(vec![leaf])
    }

    /// Regroups the bits of a value whose scalars are equally wide and have no gaps between them.
    fn transmute(&mut self, value: &[Leaf], from: &Layout, to: &Layout, span: Span) -> Flow<Value> {
        let is_dense = |shape: &Layout| {
            shape.plain
                && shape
                    .scalars()
                    .iter()
                    .all(|(scalar, _)| scalar.size() * shape.leaves as u64 == shape.size)
        };
        if from.size != to.size || !is_dense(from) || !is_dense(to) {
            return fail(
                span,
                "`transmute` needs types of one size, each made of equally wide numbers without padding",
            );
        }
        let parts: Vec<(Scalar, Operand)> = from
            .scalars()
            .into_iter()
            .zip(value)
            .map(|((ty, _), leaf)| (ty, leaf.scalar()))
            .collect();
        let targets = to.scalars();
        let (Some((source, _)), Some((target, _))) = (parts.first(), targets.first()) else {
            return Ok(Value::new());
        };
        let word = if source.size().max(target.size()) == 8 {
            Scalar::U64
        } else {
            Scalar::U32
        };
        let per_word = |scalar: &Scalar| (word.size() / scalar.size()) as usize;
        let mut result = Value::new();
        for (parts, targets) in parts
            .chunks(per_word(source))
            .zip(targets.chunks(per_word(target)))
        {
            let bits = self.pack(word, parts.to_vec());
            for (index, (target, _)) in (0..).zip(targets) {
                result.push(Leaf::Scalar(self.unpack(bits, word, *target, index)));
            }
        }
        Ok(result)
    }
}
