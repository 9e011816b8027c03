//! Types, as code generation sees them: sizes, offsets and leaves.
//!
//! A value is a flat list of *leaves*: scalars, references and functions. Memory is laid out as
//! `#[repr(C)]` would.

use std::rc::Rc;

use crate::scalar::Scalar;

/// The widest load or store, in bytes.
pub const WIDEST_ACCESS: u64 = 16;

pub type Shape = Rc<Layout>;

#[derive(Debug)]
pub struct Layout {
    pub form: Form,
    pub leaves: usize,
    pub size: u64,
    pub align: u64,
    /// It is numbers alone, so it can live in memory.
    pub plain: bool,
}

#[derive(Debug)]
pub enum Form {
    Scalar(Scalar),
    Record(Vec<Field>),
    Array(Shape, u64),
    Slice(Shape),
    /// A reference to a slice has its length as a second leaf.
    Pointer {
        target: Shape,
        raw: bool,
        mutable: bool,
    },
    Function,
    /// A tensor map over such elements: 128 bytes among the parameters, and one leaf for their address.
    TensorMap(Shape),
}

#[derive(Debug)]
pub struct Field {
    pub shape: Shape,
    pub leaf: usize,
    pub offset: u64,
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Shape {
        let size = scalar.size();
        Rc::new(Self {
            form: Form::Scalar(scalar),
            leaves: 1,
            size,
            align: size,
            plain: true,
        })
    }

    pub fn record(shapes: Vec<Shape>, min_align: u64) -> Shape {
        let align = shapes
            .iter()
            .map(|shape| shape.align)
            .fold(min_align, u64::max);
        let plain = shapes.iter().all(|shape| shape.plain);
        let (mut leaves, mut size) = (0, 0u64);
        let mut fields = Vec::new();
        for shape in shapes {
            let (leaf, offset) = (leaves, size.next_multiple_of(shape.align));
            (leaves, size) = (leaf + shape.leaves, offset + shape.size);
            fields.push(Field {
                shape,
                leaf,
                offset,
            });
        }
        let size = size.next_multiple_of(align);
        Rc::new(Self {
            form: Form::Record(fields),
            leaves,
            size,
            align,
            plain,
        })
    }

    pub fn array(element: Shape, length: u64) -> Shape {
        Rc::new(Self {
            leaves: element.leaves.saturating_mul(length as usize),
            size: element.size.saturating_mul(length),
            align: element.align,
            plain: element.plain,
            form: Form::Array(element, length),
        })
    }

    /// A slice, pointer or function: something that memory cannot hold.
    pub fn opaque(form: Form) -> Shape {
        let is_fat = matches!(&form, Form::Pointer { target, .. } if target.is_slice());
        Rc::new(Self {
            form,
            leaves: 1 + usize::from(is_fat),
            size: 8,
            align: 8,
            plain: false,
        })
    }

    pub fn is_slice(&self) -> bool {
        matches!(self.form, Form::Slice(_))
    }

    /// The type of a value that the checker has found to be a number, `bool` or enum.
    pub fn as_scalar(&self) -> Scalar {
        match self.form {
            Form::Scalar(scalar) => scalar,
            _ => unreachable!("the checker admits only scalars here"),
        }
    }

    /// What an array or slice holds, or what a pointer points to.
    pub fn inner(&self) -> &Shape {
        match &self.form {
            Form::Array(inner, _) | Form::Slice(inner) | Form::Pointer { target: inner, .. } => {
                inner
            }
            _ => unreachable!("the checker admits only arrays, slices and pointers here"),
        }
    }

    /// A field of a record or an element of an array: its shape, first leaf and byte offset.
    pub fn part(&self, index: usize) -> Option<(&Shape, usize, u64)> {
        match &self.form {
            Form::Record(fields) => fields.get(index).map(|f| (&f.shape, f.leaf, f.offset)),
            Form::Array(element, length) if (index as u64) < *length => {
                Some((element, index * element.leaves, index as u64 * element.size))
            }
            _ => None,
        }
    }

    /// The alignment of every element in device memory: buffers align to whole elements.
    pub fn element_align(&self) -> u64 {
        (1 << (self.size | WIDEST_ACCESS).trailing_zeros()).max(self.align)
    }

    /// Calls `visit` with each scalar, pointer or function inside, and its byte offset.
    pub fn visit(&self, offset: u64, visit: &mut impl FnMut(&Form, u64)) {
        match self.form {
            Form::Record(_) | Form::Array(..) => {
                for (shape, _, at) in (0..).map_while(|index| self.part(index)) {
                    shape.visit(offset + at, visit);
                }
            }
            _ => visit(&self.form, offset),
        }
    }

    /// The scalars inside, with their byte offsets.
    pub fn scalars(&self) -> Vec<(Scalar, u64)> {
        let mut scalars = Vec::with_capacity(self.leaves);
        self.visit(0, &mut |form, offset| {
            if let Form::Scalar(scalar) = form {
                scalars.push((*scalar, offset));
            }
        });
        scalars
    }
}
