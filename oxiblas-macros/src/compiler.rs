//! The state that all variants of a kernel share: checked bodies, layouts and constants.
//!
//! Checking and lowering call one another through it. A body is checked when lowering first
//! reaches it, and an array length is found by lowering its expression.

use std::rc::Rc;

use proc_macro2::Span;
use rustc_hash::FxHashMap;
use syn::{Error, Result};

use crate::check::{Checker, Env};
use crate::program::{AdtKind, Program, has_attribute};
use crate::scalar::Scalar;
use crate::shape::{Form, Layout, Shape};
use crate::tree::{Body, Instance};
use crate::types::{Head, Ty};
use crate::{limits, lower};

pub struct Compiler<'a> {
    pub program: &'a Program<'a>,
    bodies: FxHashMap<Instance, Rc<Body>>,
    shapes: FxHashMap<Ty, Shape>,
    /// By the address of the expression and the generic arguments round it.
    constants: FxHashMap<(usize, Vec<Ty>), i128>,
    /// The values of `const` items, by the id of their body.
    pub item_values: FxHashMap<usize, lower::Value>,
    body_count: usize,
    depth: usize,
}

/// Anything that works for a [`Compiler`] and recurses on the user's code.
pub trait Recursive<'a>: Sized {
    fn compiler(&mut self) -> &mut Compiler<'a>;

    /// Runs `work` one level deeper, or refuses before the stack runs out.
    fn nested<T, E: From<Error>>(
        &mut self,
        span: Span,
        work: impl FnOnce(&mut Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        if self.compiler().depth >= limits::NESTING {
            let message = format!(
                "this is nested more than {} levels deep; a type or constant may depend on itself",
                limits::NESTING
            );
            return Err(Error::new(span, message).into());
        }
        self.compiler().depth += 1;
        let result = work(self);
        self.compiler().depth -= 1;
        result
    }
}

impl<'a> Recursive<'a> for Compiler<'a> {
    fn compiler(&mut self) -> &mut Self {
        self
    }
}

impl<'a> Compiler<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            bodies: FxHashMap::default(),
            shapes: FxHashMap::default(),
            constants: FxHashMap::default(),
            item_values: FxHashMap::default(),
            body_count: 0,
            depth: 0,
        }
    }

    pub fn new_body_id(&mut self) -> usize {
        self.body_count += 1;
        self.body_count - 1
    }

    pub fn body(&mut self, instance: &Instance) -> Result<Rc<Body>> {
        if let Some(body) = self.bodies.get(instance) {
            return Ok(body.clone());
        }
        let body = Rc::new(Checker::check_instance(self, instance)?);
        self.bodies.insert(instance.clone(), body.clone());
        Ok(body)
    }

    /// The value of a constant expression of an integer, `bool` or enum type.
    pub fn constant(&mut self, expr: &'a syn::Expr, env: &Env<'a>, ty: &Ty) -> Result<i128> {
        let key = (std::ptr::from_ref(expr).addr(), env.arguments());
        if let Some(&value) = self.constants.get(&key) {
            return Ok(value);
        }
        let body = Rc::new(Checker::check_constant(self, expr, env, ty)?);
        let value = lower::integer_constant(self, &body)?;
        self.constants.insert(key, value);
        Ok(value)
    }

    /// The layout of a fully inferred type.
    pub fn shape(&mut self, ty: &Ty, span: Span) -> Result<Shape> {
        if let Some(shape) = self.shapes.get(ty) {
            return Ok(shape.clone());
        }
        let shape = self.nested(span, |this| this.lay_out(ty, span))?;
        if shape.size > limits::TYPE_BYTES {
            return Err(Error::new(
                span,
                "this type is larger than the limit of 1 GiB",
            ));
        }
        self.shapes.insert(ty.clone(), shape.clone());
        Ok(shape)
    }

    fn lay_out(&mut self, ty: &Ty, span: Span) -> Result<Shape> {
        let (head, parts) = match ty {
            Ty::Scalar(scalar) => return Ok(Layout::scalar(*scalar)),
            Ty::Compound(head, parts) => (*head, parts),
            Ty::Const(_) | Ty::Var(_) => return Err(Error::new(span, "expected a type here")),
        };
        Ok(match head {
            Head::Tuple => Layout::record(self.sized(parts, span)?, 1),
            Head::Array => match parts[1] {
                Ty::Const(length) => {
                    Layout::array(self.sized(&parts[..1], span)?.remove(0), length as u64)
                }
                _ => return Err(Error::new(span, "expected an array length here")),
            },
            Head::Slice => Layout::opaque(Form::Slice(self.sized(parts, span)?.remove(0))),
            Head::Ref { mutable } | Head::Ptr { mutable } => {
                let (target, raw) = (
                    self.shape(&parts[0], span)?,
                    matches!(head, Head::Ptr { .. }),
                );
                Layout::opaque(Form::Pointer {
                    target,
                    raw,
                    mutable,
                })
            }
            Head::Fn => Layout::opaque(Form::Function),
            Head::Adt(id) => match self.program.adts[id].kind {
                AdtKind::Enum(_) => Layout::scalar(Scalar::U32),
                AdtKind::Struct(item)
                    if self.program.sources[self.program.adts[id].module].built_in
                        && has_attribute(&item.attrs, "tensor_map") =>
                {
                    Layout::record(
                        vec![Layout::opaque(Form::TensorMap(
                            self.shape(&parts[0], span)?,
                        ))],
                        1,
                    )
                }
                AdtKind::Struct(item) => {
                    let fields = Checker::field_types(self, id, parts)?;
                    Layout::record(self.sized(&fields, span)?, requested_align(item)?)
                }
            },
        })
    }

    fn sized(&mut self, types: &[Ty], span: Span) -> Result<Vec<Shape>> {
        if types.iter().any(|ty| ty.head() == Some(Head::Slice)) {
            return Err(Error::new(
                span,
                "a slice has no fixed size; put `&` before it",
            ));
        }
        types.iter().map(|ty| self.shape(ty, span)).collect()
    }
}

/// The `N` of `#[repr(align(N))]`, or 1.
fn requested_align(item: &syn::ItemStruct) -> Result<u64> {
    let mut align = 1;
    for attr in item
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("repr"))
    {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("align") {
                let content;
                syn::parenthesized!(content in meta.input);
                align = content
                    .parse::<syn::LitInt>()?
                    .base10_parse::<u32>()?
                    .into();
            }
            let known = ["align", "C", "transparent"]
                .iter()
                .any(|name| meta.path.is_ident(name));
            if known && u64::is_power_of_two(align) {
                return Ok(());
            }
            Err(meta.error("kernels support `repr(C)` and `repr(align(N))` with N a power of two"))
        })?;
    }
    Ok(align)
}
