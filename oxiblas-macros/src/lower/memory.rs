//! Loads and stores, as wide as the known alignment allows.

use proc_macro2::Span;

use super::value::{Leaf, Pointer, Value};
use super::{Flow, Lowerer, fail};
use crate::ir::{Access, Class, Cmp, Inst, Op, Operand, Pure, Sign, Space};
use crate::limits;
use crate::scalar::Scalar;
use crate::shape::{Layout, WIDEST_ACCESS};

/// Neighbouring scalars that one instruction moves, as `count` of `element`.
struct Chunk<'s> {
    scalars: &'s [(Scalar, u64)],
    element: Scalar,
    count: usize,
}

impl Chunk<'_> {
    /// Narrow scalars share a word.
    fn per_element(&self) -> usize {
        self.scalars.len() / self.count
    }
}

fn chunks(mut scalars: &[(Scalar, u64)], align: u64) -> Vec<Chunk<'_>> {
    let mut chunks = Vec::new();
    while let Some(&(first, offset)) = scalars.first() {
        let size = first.size();
        let widest = 1 << (offset | align | WIDEST_ACCESS).trailing_zeros();
        let run = (scalars.iter().zip(0..widest / size))
            .take_while(|&(&(scalar, at), index)| {
                scalar.size() == size && at == offset + index * size
            })
            .count();
        let length = 1 << run.max(1).ilog2();
        let length = if length * size < 4 {
            1
        } else {
            length as usize
        };
        let (taken, rest) = scalars.split_at(length);
        let uniform = taken
            .iter()
            .all(|(scalar, _)| scalar.class() == first.class());
        let element = match size {
            _ if length == 1 && first == Scalar::Bool => Scalar::U8,
            _ if length == 1 || uniform && size >= 4 => first,
            8 => Scalar::U64,
            _ => Scalar::U32,
        };
        chunks.push(Chunk {
            scalars: taken,
            element,
            count: length * size as usize / element.size() as usize,
        });
        scalars = rest;
    }
    chunks
}

impl Lowerer<'_, '_> {
    /// Room for a value in the kernel's shared or local memory.
    pub(super) fn reserve(&mut self, space: Space, shape: &Layout, span: Span) -> Flow<Pointer> {
        let (arena, limit) = match space {
            Space::Shared => (&mut self.shared, limits::SHARED_BYTES),
            _ => (&mut self.local, limits::LOCAL_BYTES),
        };
        let offset = arena.bytes.next_multiple_of(shape.align.max(WIDEST_ACCESS));
        arena.align = arena.align.max(shape.align);
        arena.bytes = offset + shape.size;
        let (bytes, base) = (arena.bytes, arena.base);
        if bytes > limit {
            return fail(
                span,
                format!(
                    "this brings {} memory to {bytes} bytes; the limit is {limit}",
                    space.name()
                ),
            );
        }
        Ok(Pointer::new(
            space,
            self.builder.with_constant(Pure::Add, base, offset),
        ))
    }

    /// `pointer` moved on by `count` times `size` bytes.
    pub(super) fn advance(&mut self, pointer: Pointer, count: Operand, size: u64) -> Pointer {
        let count = self.builder.resize(count, pointer.space.class());
        let bytes = self.builder.with_constant(Pure::Mul, count, size);
        Pointer {
            address: self.builder.pure(Pure::Add, &[pointer.address, bytes]),
            ..pointer
        }
    }

    /// An address `offset` bytes on, as a register and an immediate.
    pub(super) fn addressing(&mut self, address: Operand, offset: u64) -> (Operand, i32) {
        let address = self.builder.with_constant(Pure::Add, address, offset);
        let (base, offset) = self.builder.split_sum(address);
        match (base, i32::try_from(address.class().signed(offset))) {
            (Operand::Const(class, _), _) => {
                let reg = self.builder.reg(class);
                self.builder.assign(reg, address);
                (Operand::Reg(reg), 0)
            }
            (_, Ok(offset)) => (base, offset),
            _ => (address, 0),
        }
    }

    fn alignment(&self, pointer: Pointer, shape: &Layout) -> u64 {
        shape.align.max(
            1 << self
                .builder
                .facts(pointer.address)
                .zeros
                .min(WIDEST_ACCESS.ilog2()),
        )
    }

    fn access(&mut self, pointer: Pointer, chunk: &Chunk) -> (Operand, Access) {
        let (base, offset) = self.addressing(pointer.address, chunk.scalars[0].1);
        (
            base,
            Access {
                space: pointer.space,
                element: chunk.element,
                offset,
                // Memory is constant only once the previous kernel is done, and ptxas moves such loads freely.
                read_only: pointer.read_only && self.block.is_none_or(|block| !block.early_start),
            },
        )
    }

    pub(super) fn load(&mut self, pointer: Pointer, shape: &Layout, span: Span) -> Value {
        let mut value = Value::with_capacity(shape.leaves);
        for chunk in chunks(&shape.scalars(), self.alignment(pointer, shape)) {
            let (base, access) = self.access(pointer, &chunk);
            let defs: Vec<_> = (0..chunk.count)
                .map(|_| self.builder.reg(chunk.element.class()))
                .collect();
            let load = Inst {
                source: Some(span),
                ..Inst::new(Op::Load(access), defs.clone(), vec![base])
            };
            self.builder.push_if(pointer.guard, true, load);
            for (word, scalars) in defs
                .into_iter()
                .zip(chunk.scalars.chunks(chunk.per_element()))
            {
                for (index, &(scalar, _)) in scalars.iter().enumerate() {
                    value.push(Leaf::Scalar(self.unpack(
                        Operand::Reg(word),
                        chunk.element,
                        scalar,
                        index as u32,
                    )));
                }
            }
        }
        value
    }

    pub(super) fn store(&mut self, pointer: Pointer, shape: &Layout, value: &[Leaf], span: Span) {
        let mut leaves = value.iter();
        for chunk in chunks(&shape.scalars(), self.alignment(pointer, shape)) {
            let (base, access) = self.access(pointer, &chunk);
            let mut args = vec![base];
            for scalars in chunk.scalars.chunks(chunk.per_element()) {
                let parts = scalars
                    .iter()
                    .zip(&mut leaves)
                    .map(|(&(scalar, _), leaf)| (scalar, leaf.scalar()));
                args.push(self.pack(chunk.element, parts.collect()));
            }
            let store = Inst {
                source: Some(span),
                ..Inst::new(
                    Op::Store(Access {
                        read_only: false,
                        ..access
                    }),
                    Vec::new(),
                    args,
                )
            };
            self.builder.push_if(pointer.guard, true, store);
        }
    }

    /// The scalar at position `index` of a word of type `element`.
    pub(super) fn unpack(
        &mut self,
        mut word: Operand,
        element: Scalar,
        scalar: Scalar,
        index: u32,
    ) -> Operand {
        if scalar.size() < element.size() {
            let shift = Operand::Const(Class::B32, (index * scalar.bits()).into());
            word = self.builder.pure(Pure::Shr(Sign::Unsigned), &[word, shift]);
            if !matches!(scalar.class(), Class::B64 | Class::F64) {
                word = self.builder.resize(word, Class::B32);
            }
            word = self.wrap(
                word,
                if scalar == Scalar::Bool {
                    Scalar::U8
                } else {
                    scalar
                },
            );
        } else if scalar.size() < 4 && scalar.sign() == Sign::Unsigned {
            self.builder.assume_at_most(word, scalar.range().1 as u64);
        }
        match scalar {
            Scalar::Bool => {
                self.builder
                    .compare(Cmp::Ne, Sign::Unsigned, word, Scalar::U8.constant(0))
            }
            _ => self.builder.pure(Pure::Bitcast(scalar.class()), &[word]),
        }
    }

    /// A word of type `element` made of equally wide scalars, lowest first.
    pub(super) fn pack(&mut self, element: Scalar, parts: Vec<(Scalar, Operand)>) -> Operand {
        let class = element.class();
        let mut word = Operand::Const(class, 0);
        for (index, (scalar, mut part)) in (0..).zip(parts) {
            if scalar == Scalar::Bool {
                part = self
                    .builder
                    .select(part, Scalar::U8.constant(1), Scalar::U8.constant(0));
            }
            if scalar.size() == element.size() {
                return self.builder.pure(Pure::Bitcast(class), &[part]);
            }
            part = self.builder.pure(Pure::Bitcast(Class::B32), &[part]);
            part = self
                .builder
                .with_constant(Pure::And, part, (1 << scalar.bits()) - 1);
            part = self.builder.resize(part, class);
            part = self
                .builder
                .with_constant(Pure::Mul, part, 1 << (index * scalar.bits()));
            word = self.builder.pure(Pure::Or, &[word, part]);
        }
        word
    }
}
