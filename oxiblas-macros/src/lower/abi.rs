//! How arguments reach a kernel: flattened to scalars, each aligned to its own size.

use proc_macro2::Span;
use syn::{Error, Result};

use super::Lowerer;
use super::value::{Leaf, Pointer, Value};
use crate::ir::{Class, Op, Operand, Space};
use crate::limits;
use crate::scalar::Scalar;
use crate::shape::Form;
use crate::tree::Body;

#[derive(Default)]
pub struct Abi {
    /// The entry's parameters, each with the name of the argument that it is part of.
    pub parts: Vec<(Part, String)>,
    pub params: Vec<Param>,
    bytes: u64,
}

#[derive(Clone, Copy)]
pub enum Part {
    Scalar(Scalar),
    TensorMap,
}

impl Part {
    pub fn size_and_align(self) -> (u64, u64) {
        match self {
            Self::Scalar(scalar) => (scalar.size(), scalar.size()),
            Self::TensorMap => (128, 64),
        }
    }
}

/// The fields of `oxiblas::kernel::Param`.
pub struct Param {
    pub name: String,
    pub end: u32,
    pub element_size: u32,
}

impl Lowerer<'_, '_> {
    pub(super) fn parameters(
        &mut self,
        body: &Body,
        names: &[(String, Span)],
    ) -> Result<(Abi, Vec<Value>)> {
        let (mut abi, mut args) = (Abi::default(), Vec::new());
        for ((_, slot), (name, span)) in body.function.params.iter().zip(names) {
            let too_large = || {
                Error::new(
                    *span,
                    format!(
                        "the arguments of a kernel can take {} bytes; pass this as a slice",
                        limits::PARAM_BYTES
                    ),
                )
            };
            let shape = &body.shapes[*slot];
            if shape.leaves as u64 > limits::PARAM_BYTES {
                return Err(too_large());
            }
            let (mut value, mut element_size, mut passable) = (Value::new(), 0, true);
            shape.visit(0, &mut |form, _| match form {
                Form::Scalar(scalar) => {
                    let stored = if *scalar == Scalar::Bool {
                        Scalar::U8
                    } else {
                        *scalar
                    };
                    let word = self.parameter(&mut abi, name, Part::Scalar(stored), 0);
                    value.push(Leaf::Scalar(self.unpack(word, stored, *scalar, 0)));
                }
                Form::Pointer {
                    target,
                    raw,
                    mutable,
                } if target.is_slice() != *raw => {
                    let element = if *raw { target } else { target.inner() };
                    passable &= element.plain;
                    element_size = element.size as u32;
                    let address = self.parameter(
                        &mut abi,
                        name,
                        Part::Scalar(Scalar::U64),
                        element.element_align().ilog2(),
                    );
                    value.push(
                        Pointer {
                            read_only: !raw && !mutable,
                            ..Pointer::new(Space::Global, address)
                        }
                        .into(),
                    );
                    value.extend((!raw).then(|| {
                        Leaf::Scalar(self.parameter(&mut abi, name, Part::Scalar(Scalar::U64), 0))
                    }));
                }
                Form::TensorMap(element) => {
                    element_size = element.size as u32;
                    value.push(Leaf::Scalar(self.parameter(
                        &mut abi,
                        name,
                        Part::TensorMap,
                        0,
                    )));
                }
                _ => passable = false,
            });
            if !passable {
                let message = "a kernel takes numbers, slices and views of numbers, and arrays, tuples and structs of those; \
                    for one value in device memory, use a slice";
                return Err(Error::new(*span, message));
            }
            if abi.bytes > limits::PARAM_BYTES {
                return Err(too_large());
            }
            abi.params.push(Param {
                name: name.clone(),
                end: abi.bytes as u32,
                element_size,
            });
            args.push(value);
        }
        Ok((abi, args))
    }

    fn parameter(&mut self, abi: &mut Abi, name: &str, part: Part, zeros: u32) -> Operand {
        let (size, align) = part.size_and_align();
        abi.bytes = abi.bytes.next_multiple_of(align) + size;
        let legal = name
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || *c == '_');
        abi.parts.push((part, legal.collect()));
        let class = match part {
            Part::Scalar(scalar) => scalar.class(),
            Part::TensorMap => Class::B64,
        };
        self.builder
            .input(Op::Param(abi.parts.len() - 1), class, zeros)
    }
}
