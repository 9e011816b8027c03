//! Appends instructions, folding constants and reusing what is already computed.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::evaluate::evaluate;
use super::facts::Facts;
use super::{Class, Cmp, Code, Guard, Inline, Inst, Label, Op, Operand, Piece, Pure, Reg, Sign};

/// A pure operation with its operands; unused places repeat the first.
type Key = (Pure, [Operand; 3]);
type InlineKey = (Vec<Piece>, Vec<Operand>);

/// Knowledge that holds only where the code that learnt it has run.
enum Learnt {
    Value(Key),
    Inline(InlineKey),
    Truth(Reg),
    Reported(Reg),
    /// With the bound that held before.
    Max(Reg, u64),
}

struct RegInfo {
    facts: Facts,
    definition: Option<Key>,
    truth: Option<bool>,
    reported: bool,
}

#[derive(Default)]
pub struct Builder {
    pub insts: Vec<Inst>,
    regs: Vec<RegInfo>,
    labels: u32,
    values: FxHashMap<Key, Operand>,
    inlines: FxHashMap<InlineKey, Vec<Reg>>,
    learnt: Vec<Learnt>,
}

fn key(op: Pure, args: &[Operand]) -> Key {
    let arg = |index| *args.get(index).unwrap_or(&args[0]);
    (op, [args[0], arg(1), arg(2)])
}

impl Builder {
    pub fn finish(self) -> Code {
        Code {
            insts: self.insts,
            regs: self.regs.len(),
            labels: self.labels as usize,
        }
    }

    /// A register about which nothing is known.
    pub fn reg(&mut self, class: Class) -> Reg {
        self.reg_with(class, Facts::unknown(class, true), None)
    }

    fn reg_with(&mut self, class: Class, facts: Facts, definition: Option<Key>) -> Reg {
        self.regs.push(RegInfo {
            facts,
            definition,
            truth: None,
            reported: false,
        });
        Reg {
            id: self.regs.len() as u32 - 1,
            class,
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Appends an instruction and returns its position.
    pub fn push(&mut self, inst: Inst) -> usize {
        self.insts.push(inst);
        self.insts.len() - 1
    }

    pub fn push_op(&mut self, op: Op) -> usize {
        self.push(Inst::new(op, Vec::new(), Vec::new()))
    }

    /// Appends an instruction that runs only where `condition` equals `when`, if that can be.
    pub fn push_if(&mut self, condition: Operand, when: bool, mut inst: Inst) -> usize {
        match self.settled(condition) {
            Operand::Reg(reg) => {
                inst.guard = Some(match self.definition(condition) {
                    Some((Pure::Not, [Operand::Reg(reg), ..])) => Guard { reg, when: !when },
                    _ => Guard { reg, when },
                });
            }
            Operand::Const(_, bits) if (bits != 0) == when => {}
            Operand::Const(..) => {
                let zeros = inst
                    .defs
                    .iter()
                    .map(|def| Operand::Const(def.class, 0))
                    .collect();
                inst = Inst::new(Op::Move, inst.defs, zeros);
            }
        }
        self.push(inst)
    }

    pub fn branch_if(&mut self, condition: Operand, when: bool, to: Label) -> usize {
        self.push_if(
            condition,
            when,
            Inst::new(Op::Branch(to), Vec::new(), Vec::new()),
        )
    }

    pub fn assign(&mut self, to: Reg, value: Operand) {
        self.push(Inst::new(Op::Move, vec![to], vec![value]));
    }

    /// A new register with what `variable` holds now, which has `zeros` low zero bits.
    pub fn copy(&mut self, variable: Reg, zeros: u32) -> Operand {
        let facts = Facts {
            zeros,
            ..Facts::unknown(variable.class, true)
        };
        let copy = self.reg_with(variable.class, facts, None);
        self.assign(copy, Operand::Reg(variable));
        Operand::Reg(copy)
    }

    /// A register that will be given one of `values`. Which one may depend on memory.
    pub fn reg_for_any(&mut self, values: &[Operand]) -> Reg {
        let mut facts = Facts {
            loaded: true,
            ..self.facts(values[0])
        };
        for value in values.iter().map(|&value| self.facts(value)) {
            (facts.max, facts.zeros) = (facts.max.max(value.max), facts.zeros.min(value.zeros));
        }
        self.reg_with(values[0].class(), facts, None)
    }

    /// Whether no code that has surely run reports the failure of this test already.
    pub fn is_first_report(&mut self, test: Operand) -> bool {
        let Some(reg) = test.reg() else { return true };
        let first = !std::mem::replace(&mut self.regs[reg.id as usize].reported, true);
        self.learnt.extend(first.then_some(Learnt::Reported(reg)));
        first
    }

    /// An instruction without operands whose result is fixed for the launch.
    pub fn input(&mut self, op: Op, class: Class, zeros: u32) -> Operand {
        let reg = self.reg_with(
            class,
            Facts {
                zeros,
                ..Facts::unknown(class, false)
            },
            None,
        );
        self.push(Inst::new(op, vec![reg], Vec::new()));
        Operand::Reg(reg)
    }

    pub fn pure(&mut self, op: Pure, args: &[Operand]) -> Operand {
        let mut operands = key(op, args).1;
        if operands[0].class() == Class::Pred {
            operands = operands.map(|arg| self.settled(arg));
        }
        let args = &operands[..args.len()];
        if let Some(value) = evaluate(op, args).or_else(|| self.simplify(op, args)) {
            return value;
        }
        let key = key(op, args);
        if let Some(&value) = self.values.get(&key) {
            return self.settled(value);
        }
        let from = args[0].class();
        let class = match op {
            Pure::Compare(..) => Class::Pred,
            Pure::Select => args[1].class(),
            Pure::Convert(to, _) | Pure::Bitcast(to) => to,
            _ => from,
        };
        let known = [
            self.facts(operands[0]),
            self.facts(operands[1]),
            self.facts(operands[2]),
        ];
        let facts = match op {
            Pure::Convert(to, sign) if !to.is_float() && !from.is_float() => {
                known[0].resized(from, to, sign)
            }
            _ => Facts::of_result(op, class, &known[..args.len()], operands[1].constant()),
        };
        let reg = self.reg_with(class, facts, Some(key));
        self.push(Inst::new(Op::Pure(op), vec![reg], args.to_vec()));
        self.remember(key, Operand::Reg(reg));
        Operand::Reg(reg)
    }

    /// The results of pure inline PTX.
    pub fn pure_inline(&mut self, inline: Inline, args: Vec<Operand>, defs: &[Class]) -> Vec<Reg> {
        let key = (inline.pieces.clone(), args.clone());
        if let Some(regs) = self.inlines.get(&key)
            && regs.iter().map(|reg| &reg.class).eq(defs)
        {
            return regs.clone();
        }
        let loaded = args.iter().any(|&arg| self.facts(arg).loaded);
        let new = |&class| self.reg_with(class, Facts::unknown(class, loaded), None);
        let regs: Vec<Reg> = defs.iter().map(new).collect();
        self.push(Inst::new(Op::Inline(Rc::new(inline)), regs.clone(), args));
        self.inlines.insert(key.clone(), regs.clone());
        self.learnt.push(Learnt::Inline(key));
        regs
    }

    fn remember(&mut self, key: Key, value: Operand) {
        self.values.insert(key, value);
        self.learnt.push(Learnt::Value(key));
    }

    pub fn facts(&self, value: Operand) -> Facts {
        match value {
            Operand::Reg(reg) => self.regs[reg.id as usize].facts,
            Operand::Const(_, bits) => Facts::of_constant(bits),
        }
    }

    pub(super) fn definition(&self, value: Operand) -> Option<Key> {
        self.regs[value.reg()?.id as usize].definition
    }

    /// `value`, or the constant that an enclosing branch has shown it to be.
    pub fn settled(&self, value: Operand) -> Operand {
        match value.reg().and_then(|reg| self.regs[reg.id as usize].truth) {
            Some(truth) => Operand::Const(Class::Pred, truth.into()),
            None => value,
        }
    }

    /// Takes it as known, until the current scope ends, that `condition` equals `truth`.
    pub fn assume(&mut self, condition: Operand, truth: bool) {
        let Some(reg) = self.settled(condition).reg() else {
            return;
        };
        self.regs[reg.id as usize].truth = Some(truth);
        self.learnt.push(Learnt::Truth(reg));
        match self.definition(condition) {
            Some((Pure::Not, [inner, ..])) => self.assume(inner, !truth),
            Some((op @ (Pure::And | Pure::Or), [a, b, _])) if (op == Pure::And) == truth => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            Some((Pure::Compare(cmp, sign), [a, b, _])) if !a.class().is_float() => {
                let opposite = match cmp {
                    Cmp::Eq => (Cmp::Ne, a, b),
                    Cmp::Ne => (Cmp::Eq, a, b),
                    Cmp::Lt => (Cmp::Le, b, a),
                    Cmp::Le => (Cmp::Lt, b, a),
                };
                let opposite_key = key(Pure::Compare(opposite.0, sign), &[opposite.1, opposite.2]);
                self.remember(opposite_key, Operand::Const(Class::Pred, (!truth).into()));
                let (cmp, low, high) = if truth { (cmp, a, b) } else { opposite };
                if sign == Sign::Unsigned && cmp != Cmp::Ne {
                    let max = self.facts(high).max.saturating_sub((cmp == Cmp::Lt).into());
                    self.assume_at_most(low, max);
                }
            }
            _ => {}
        }
    }

    pub fn assume_at_most(&mut self, value: Operand, max: u64) {
        if let Some(reg) = value.reg() {
            let facts = &mut self.regs[reg.id as usize].facts;
            self.learnt.push(Learnt::Max(reg, facts.max));
            facts.max = facts.max.min(max);
        }
    }

    /// Records how a loop's counter, which no pure operation defines, is known to behave.
    pub fn describe_counter(&mut self, counter: Reg, zeros: u32, loaded: bool) {
        let facts = &mut self.regs[counter.id as usize].facts;
        (facts.zeros, facts.loaded) = (zeros, loaded);
    }

    /// Marks the start of code that may be skipped; [`Self::end_scope`] takes the mark.
    pub fn scope(&self) -> usize {
        self.learnt.len()
    }

    /// Forgets what was computed or assumed since the mark.
    pub fn end_scope(&mut self, scope: usize) {
        for learnt in self.learnt.drain(scope..).rev() {
            match learnt {
                Learnt::Value(key) => drop(self.values.remove(&key)),
                Learnt::Inline(key) => drop(self.inlines.remove(&key)),
                Learnt::Truth(reg) => self.regs[reg.id as usize].truth = None,
                Learnt::Reported(reg) => self.regs[reg.id as usize].reported = false,
                Learnt::Max(reg, max) => self.regs[reg.id as usize].facts.max = max,
            }
        }
    }
}
