//! Inline PTX: fills the holes of a `ptx!` template.

use std::rc::Rc;

use proc_macro2::Span;

use super::value::{Leaf, Place, Value, zeros};
use super::{Flow, Frame, Lowerer, fail};
use crate::ir::{self, Class, Inst, Op, Operand, Piece, Pure, Reg, Space};
use crate::shape::{Form, Layout};
use crate::tree::{Fragment, Inline, Show};

/// An instruction in the making.
struct Filled {
    pieces: Vec<Piece>,
    args: Vec<Operand>,
    /// Those of the arguments that are written too.
    written: Vec<Reg>,
    /// Whether every reference among the operands passed its checks.
    guard: Operand,
}

impl Filled {
    fn text(&mut self, text: &str) {
        self.pieces.push(Piece::Text(text.into()));
    }

    fn arg(&mut self, operand: Operand) -> Piece {
        self.args.push(operand);
        Piece::Arg(self.args.len() - 1)
    }

    /// Several pieces become a PTX vector.
    fn list(&mut self, pieces: Vec<Piece>, braced: bool) {
        self.text(if braced { "{" } else { "" });
        for (position, piece) in pieces.into_iter().enumerate() {
            self.text(if position > 0 { ", " } else { "" });
            self.pieces.push(piece);
        }
        self.text(if braced { "}" } else { "" });
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn inline(
        &mut self,
        frame: &mut Frame,
        inline: &Inline,
        result: &Layout,
        span: Span,
    ) -> Flow<Value> {
        if !result.plain {
            return fail(span, "`{out}` can hold only numbers and `bool`s");
        }
        self.movable(result, span)?;
        self.arch = self.arch.max(inline.arch);
        let values: Vec<Value> = inline
            .operands
            .iter()
            .map(|operand| self.value(frame, operand))
            .collect::<Flow<_>>()?;
        let mut filled = Filled {
            pieces: Vec::new(),
            args: Vec::new(),
            written: Vec::new(),
            guard: Operand::TRUE,
        };
        let mut statements = 0;
        for fragment in &inline.template {
            match fragment {
                Fragment::Text(text) => {
                    statements += text.matches(';').count()
                        + text.matches("//").count()
                        + text.matches('@').count();
                    filled.text(text);
                }
                Fragment::Hole {
                    operand,
                    path,
                    show,
                } => {
                    let mut shape = operand.map_or(result, |operand| {
                        &frame.body.shapes[inline.operands[operand].slot]
                    });
                    let mut first = 0;
                    for &position in path {
                        let Some((part, leaf, _)) = shape.part(position) else {
                            return fail(
                                span,
                                format!("in this PTX: an operand has no part {position}"),
                            );
                        };
                        (shape, first) = (part, first + leaf);
                    }
                    let leaves =
                        operand.map(|operand| &values[operand][first..first + shape.leaves]);
                    self.fill(&mut filled, shape, first, leaves, *show, span)?;
                }
            }
        }

        let Filled {
            pieces,
            args,
            written,
            guard,
        } = filled;
        if !written.is_empty() && (inline.pure || guard != Operand::TRUE) {
            return fail(
                span,
                "PTX with a `:mut` operand cannot be `pure`, or take a reference that is checked at run time",
            );
        }
        let instruction = ir::Inline {
            pieces,
            pure: inline.pure,
            single: statements == 1,
        };
        let classes: Vec<Class> = result
            .scalars()
            .iter()
            .map(|(scalar, _)| scalar.class())
            .collect();
        let leaves = |regs: Vec<Reg>| {
            regs.into_iter()
                .map(|reg| Leaf::Scalar(Operand::Reg(reg)))
                .collect::<Value>()
        };
        if inline.pure && guard == Operand::TRUE {
            return Ok(leaves(self.builder.pure_inline(
                instruction,
                args,
                &classes,
            )));
        }
        let defs: Vec<Reg> = classes
            .into_iter()
            .map(|class| self.builder.reg(class))
            .collect();
        let single = instruction.single;
        let inst = Inst {
            source: Some(span),
            ..Inst::new(
                Op::Inline(Rc::new(instruction)),
                [&defs[..], &written].concat(),
                args,
            )
        };
        if single {
            self.builder.push_if(guard, true, inst);
            return Ok(leaves(defs));
        }
        self.branch(guard, span, |this, passed| {
            if !passed {
                return Ok(zeros(result));
            }
            this.builder.push(inst.clone());
            Ok(leaves(defs.clone()))
        })
    }

    /// One hole, for the `leaves` of an operand or else for the result's leaves from `first` on.
    fn fill(
        &mut self,
        filled: &mut Filled,
        shape: &Layout,
        first: usize,
        leaves: Option<&[Leaf]>,
        show: Show,
        span: Span,
    ) -> Flow<()> {
        if let (Form::Pointer { target, .. }, Some(leaves)) = (&shape.form, leaves) {
            if show == Show::Type {
                return self.fill(filled, target, 0, None, show, span);
            }
            if show == Show::InPlace {
                let (Place::Cells { variable, leaf }, true) = (leaves[0].place(), target.plain)
                else {
                    return fail(
                        span,
                        "in this PTX: a `:mut` operand refers to numbers in a variable, at constant indices",
                    );
                };
                let mut pieces = Vec::new();
                for leaf in leaf..leaf + target.leaves {
                    let reg = self.lend_register(variable, leaf, span)?;
                    filled.written.push(reg);
                    pieces.push(filled.arg(Operand::Reg(reg)));
                }
                filled.list(pieces, !matches!(target.form, Form::Scalar(_)));
                return Ok(());
            }
            let pointer = self.address_of(leaves[0].place(), span)?;
            match (show, pointer.space) {
                (Show::Space, Space::Local) => {
                    return fail(
                        span,
                        "this needs a place in global or shared memory, not a variable",
                    );
                }
                (Show::Space, space) => {
                    filled.text(space.name());
                    return Ok(());
                }
                (Show::AddressIn(needed), space) if needed != space => {
                    return fail(
                        span,
                        format!(
                            "this needs a place in {} memory, not {}",
                            needed.name(),
                            space.name()
                        ),
                    );
                }
                _ => {}
            }
            let (base, offset) = self.addressing(pointer.address, 0);
            let base = filled.arg(base);
            filled.pieces.extend([Piece::Text("[".into()), base]);
            filled.text(&if offset == 0 {
                "]".into()
            } else {
                format!("+{offset}]")
            });
            filled.guard = self.builder.pure(Pure::And, &[filled.guard, pointer.guard]);
            return Ok(());
        }
        let scalars = shape.scalars();
        if !shape.plain || scalars.is_empty() || !matches!(show, Show::Value | Show::Type) {
            return fail(
                span,
                "in this PTX: operands are numbers, lists of numbers or references, and only references have a space",
            );
        }
        if show == Show::Type {
            filled.text(scalars[0].0.ptx());
            return Ok(());
        }
        let pieces = match leaves {
            None => (first..first + shape.leaves).map(Piece::Def).collect(),
            Some(leaves) => leaves
                .iter()
                .map(|leaf| filled.arg(self.in_register_if_bool(leaf.scalar())))
                .collect(),
        };
        filled.list(pieces, !matches!(shape.form, Form::Scalar(_)));
        Ok(())
    }

    /// Instructions take no constant predicates.
    fn in_register_if_bool(&mut self, operand: Operand) -> Operand {
        if !matches!(operand, Operand::Const(Class::Pred, _)) {
            return operand;
        }
        let reg = self.builder.reg(Class::Pred);
        self.builder.assign(reg, operand);
        Operand::Reg(reg)
    }
}
