//! Where variables live.
//!
//! A leaf of a variable is first taken to be a name for a value. If it is written under a run-time
//! condition or loop, it needs a register; if its variable is indexed at run time, that needs local
//! memory. Each such need is recorded and the kernel lowered again, so all else stays constant.

use proc_macro2::Span;
use rustc_hash::FxHashMap;

use super::value::{Leaf, Place, Pointer, VARYING_FUNCTION, Value, mixed_spaces};
use super::{Flow, Frame, Lowerer, fail};
use crate::ir::{Class, Operand, Reg, Space};
use crate::shape::WIDEST_ACCESS;
use crate::tree::Slot;

/// A variable or temporary in the source: the id of its body, and its slot.
type Origin = (usize, Slot);

/// What earlier passes over the kernel have found.
#[derive(Default)]
pub struct Needs {
    by_origin: FxHashMap<Origin, Need>,
    /// The kernel has checks, so its loops must look for failures.
    pub polls: bool,
    /// The current pass has added to it.
    pub grew: bool,
}

#[derive(Default)]
struct Need {
    memory: bool,
    /// By leaf.
    registers: FxHashMap<usize, Assurance>,
}

/// What holds for every pointer that a register variable is given.
#[derive(Clone, Copy, PartialEq)]
struct Assurance {
    zeros: u32,
    read_only: bool,
    guarded: bool,
}

impl Assurance {
    const FULL: Self = Self {
        zeros: WIDEST_ACCESS.ilog2(),
        read_only: true,
        guarded: false,
    };
}

pub struct Variable {
    origin: Origin,
    plain: bool,
    cells: Vec<Cell>,
}

#[derive(Clone)]
enum Cell {
    Named(Leaf),
    Register {
        reg: Reg,
        /// For a pointer, its space and the register of its guard.
        pointer: Option<(Space, Reg)>,
        assurance: Assurance,
        /// What it holds, as of an epoch.
        known: Option<(usize, Leaf)>,
    },
}

impl Lowerer<'_, '_> {
    /// Makes a variable for the slot, holding `value`.
    pub(super) fn allocate(
        &mut self,
        frame: &Frame,
        slot: Slot,
        value: Value,
        span: Span,
    ) -> Flow<Place> {
        let (origin, shape) = ((frame.body.id, slot), &frame.body.shapes[slot]);
        let need = self
            .needs
            .by_origin
            .get(&origin)
            .filter(|_| !self.in_constant);
        if need.is_some_and(|need| need.memory) {
            let pointer = self.reserve(Space::Local, shape, span)?;
            self.store(pointer, shape, &value, span);
            return Ok(Place::Memory(pointer));
        }
        let registers = need.map(|need| {
            let mut leaves = Vec::from_iter(need.registers.keys().copied());
            leaves.sort_unstable();
            leaves
        });
        let mut cells = Vec::with_capacity(value.len());
        for leaf in value {
            cells.push(Cell::Named(leaf));
        }
        let variable = self.variables.len();
        self.variables.push(Variable {
            origin,
            plain: shape.plain,
            cells,
        });
        if let Some(leaves) = registers {
            for leaf in leaves {
                self.give_register(variable, leaf, span)?;
            }
        }
        Ok(Place::Cells { variable, leaf: 0 })
    }

    fn give_register(&mut self, variable: usize, leaf: usize, span: Span) -> Flow<()> {
        let Variable { origin, cells, .. } = &self.variables[variable];
        let Cell::Named(value) = cells[leaf].clone() else {
            return Ok(());
        };
        let registers = &mut self.needs.by_origin.entry(*origin).or_default().registers;
        self.needs.grew |= !registers.contains_key(&leaf);
        let assurance = *registers.entry(leaf).or_insert(Assurance::FULL);
        let (class, pointer) = match value {
            Leaf::Scalar(operand) => (operand.class(), None),
            Leaf::Function(_) => return fail(span, VARYING_FUNCTION),
            Leaf::Ref(place) => {
                let space = self.address_of(place, span)?.space;
                (space.class(), Some((space, self.builder.reg(Class::Pred))))
            }
        };
        let reg = self.builder.reg(class);
        self.variables[variable].cells[leaf] = Cell::Register {
            reg,
            pointer,
            assurance,
            known: None,
        };
        self.write_cell(variable, leaf, value, span)
    }

    /// The register of a leaf, for an instruction that writes it.
    pub(super) fn lend_register(&mut self, variable: usize, leaf: usize, span: Span) -> Flow<Reg> {
        self.give_register(variable, leaf, span)?;
        let Cell::Register { reg, known, .. } = &mut self.variables[variable].cells[leaf] else {
            unreachable!("it was given one above")
        };
        *known = None;
        self.writes += 1;
        Ok(*reg)
    }

    /// The address of a place. For a variable that has none yet, it is a stand-in until the next pass.
    pub(super) fn address_of(&mut self, place: Place, span: Span) -> Flow<Pointer> {
        let variable = match place {
            Place::Memory(pointer) => return Ok(pointer),
            Place::Cells { variable, .. } => &self.variables[variable],
        };
        if self.in_constant {
            return fail(span, "this is not known at compile time");
        }
        if !variable.plain {
            return fail(
                span,
                "this needs the variable to be in memory, which cannot hold references or closures; \
                 use constant indices, or keep the numbers in an array of their own",
            );
        }
        self.needs
            .by_origin
            .entry(variable.origin)
            .or_default()
            .memory = true;
        self.needs.grew = true;
        Ok(Pointer::new(Space::Local, self.local.base))
    }

    pub(super) fn read_cell(&mut self, variable: usize, leaf: usize) -> Leaf {
        match &mut self.variables[variable].cells[leaf] {
            Cell::Named(value) => value.clone(),
            Cell::Register {
                known: Some((epoch, value)),
                ..
            } if *epoch == self.epoch => value.clone(),
            Cell::Register {
                reg,
                pointer,
                assurance,
                known,
            } => {
                let value = match *pointer {
                    None => Leaf::Scalar(self.builder.copy(*reg, 0)),
                    Some((space, guard)) => Leaf::from(Pointer {
                        space,
                        address: self.builder.copy(*reg, assurance.zeros),
                        read_only: assurance.read_only,
                        guard: if assurance.guarded {
                            self.builder.copy(guard, 0)
                        } else {
                            Operand::TRUE
                        },
                    }),
                };
                self.reads += 1;
                known.insert((self.epoch, value)).1.clone()
            }
        }
    }

    pub(super) fn write_cell(
        &mut self,
        variable: usize,
        leaf: usize,
        value: Leaf,
        span: Span,
    ) -> Flow<()> {
        let conditional = self.is_conditional_for(variable);
        let (reg, pointer, assurance) = match &mut self.variables[variable].cells[leaf] {
            Cell::Named(old) if !conditional || old.same(&value) => {
                *old = value;
                return Ok(());
            }
            Cell::Named(_) => {
                self.give_register(variable, leaf, span)?;
                return self.write_cell(variable, leaf, value, span);
            }
            Cell::Register {
                reg,
                pointer,
                assurance,
                known,
            } => {
                *known = Some((self.epoch, value.clone()));
                (*reg, *pointer, *assurance)
            }
        };
        self.writes += 1;
        let Some((space, guard)) = pointer else {
            self.builder.assign(reg, value.scalar());
            return Ok(());
        };
        let new = self.address_of(value.place(), span)?;
        if new.space != space {
            return mixed_spaces(span, space, new.space);
        }
        self.builder.assign(reg, new.address);
        self.builder.assign(guard, new.guard);
        let origin = self.variables[variable].origin;
        let recorded = self
            .needs
            .by_origin
            .entry(origin)
            .or_default()
            .registers
            .entry(leaf)
            .or_insert(assurance);
        *recorded = Assurance {
            zeros: recorded.zeros.min(self.builder.facts(new.address).zeros),
            read_only: recorded.read_only && new.read_only,
            guarded: recorded.guarded || new.guard != Operand::TRUE,
        };
        self.needs.grew |= *recorded != assurance;
        Ok(())
    }
}
