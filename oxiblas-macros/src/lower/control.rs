//! Branches, and the regions that `break` and `return` leave.

use proc_macro2::Span;

use super::value::{Value, zeros};
use super::{Flow, Lowerer, Stop};
use crate::ir::{Inst, Label, Op, Operand, Pure};
use crate::shape::Layout;
use crate::tree::Target;

/// The most instructions in an arm that is computed on both paths to save a branch.
const SPECULATION: usize = 6;

/// A stretch of code that is being lowered.
pub struct Region {
    target: Option<Target>,
    /// How many variables there were before it.
    variables: usize,
    /// The rest of it may be skipped or repeated.
    pub conditional: bool,
    end: Option<Label>,
    /// The paths that have left it, each with the position of a move reserved for its value.
    exits: Vec<(usize, Value)>,
}

impl Lowerer<'_, '_> {
    /// Whether a write to `variable` from here might not happen exactly once.
    pub(super) fn is_conditional_for(&self, variable: usize) -> bool {
        self.regions
            .iter()
            .rev()
            .take_while(|region| region.variables > variable)
            .any(|region| region.conditional)
    }

    fn open(&mut self, target: Option<Target>) {
        let variables = self.variables.len();
        self.regions.push(Region {
            target,
            variables,
            conditional: target.is_none(),
            end: None,
            exits: Vec::new(),
        });
    }

    /// Lowers code that runs any number of times. `None` means that it never reaches its end.
    pub(super) fn conditionally<T>(
        &mut self,
        code: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<Option<T>> {
        let (scope, accesses) = (self.builder.scope(), self.reads + self.writes);
        self.open(None);
        let outcome = code(self);
        self.regions.pop();
        self.builder.end_scope(scope);
        if self.reads + self.writes != accesses {
            self.epoch += 1;
        }
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Stop::Diverged) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    /// Places a label that several paths lead to.
    pub(super) fn meet(&mut self, label: Label) {
        self.builder.push_op(Op::Label(label));
        self.epoch += 1;
    }

    /// `arm(true)` where `condition` holds, and `arm(false)` elsewhere.
    pub(super) fn branch(
        &mut self,
        condition: Operand,
        span: Span,
        mut arm: impl FnMut(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        let condition = self.builder.settled(condition);
        if let Some(truth) = condition.constant() {
            return arm(self, truth != 0);
        }
        let (otherwise, end) = (self.builder.label(), self.builder.label());
        let mut seams = vec![self.builder.branch_if(condition, false, otherwise)];
        let (mut exits, mut survivor, mut speculable) = (Vec::new(), false, true);
        for taken in [true, false] {
            let (start, writes) = (self.builder.insts.len(), self.writes);
            let value = self.conditionally(|this| {
                this.builder.assume(condition, taken);
                arm(this, taken)
            })?;
            speculable &=
                value.is_some() && self.writes == writes && is_cheap(&self.builder.insts[start..]);
            if let Some(value) = value {
                exits.push((self.builder.push(Inst::nothing()), value));
                survivor = taken;
                seams.extend(taken.then(|| self.builder.push_op(Op::Branch(end))));
            }
            seams.push(
                self.builder
                    .push_op(Op::Label(if taken { otherwise } else { end })),
            );
        }
        if speculable {
            seams
                .into_iter()
                .for_each(|seam| self.builder.insts[seam] = Inst::nothing());
            let values: Vec<Value> = exits.into_iter().map(|(_, value)| value).collect();
            return self.merge(&values, span, |this, both| {
                this.builder.select(condition, both[0], both[1])
            });
        }
        match exits.len() {
            0 => return Err(Stop::Diverged),
            1 => self.builder.assume(condition, survivor),
            _ => {}
        }
        self.join(exits, span)
    }

    /// Lowers `code`, which [`Self::leave`] may leave with a value of `shape`.
    pub(super) fn breakable(
        &mut self,
        target: Target,
        shape: &Layout,
        span: Span,
        code: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (scope, depth) = (self.builder.scope(), self.regions.len());
        self.open(Some(target));
        let outcome = code(self);
        let Region { end, mut exits, .. } = self.regions.pop().expect("it was opened above");
        let value = match outcome {
            Ok(value) => Some(value),
            Err(Stop::Jump(region, value)) if region == depth => Some(value),
            // A loop may only seem endless to a pass that has just found its counter. Going on
            // lets the same pass find the needs of the code after it.
            Err(Stop::Diverged) if end.is_none() && self.needs.grew && shape.plain => {
                Some(zeros(shape))
            }
            Err(Stop::Diverged) => None,
            Err(stop) => return Err(stop),
        };
        let Some(end) = end else {
            return value.ok_or(Stop::Diverged);
        };
        exits.extend(value.map(|value| (self.builder.push(Inst::nothing()), value)));
        self.builder.end_scope(scope);
        self.meet(end);
        self.join(exits, span)
    }

    pub(super) fn leave(&mut self, target: Target, value: Value) -> Stop {
        let depth = self
            .regions
            .iter()
            .rposition(|region| region.target == Some(target));
        let depth = depth.expect("the checker puts each exit inside its region");
        if self.regions[depth..]
            .iter()
            .all(|region| !region.conditional)
        {
            return Stop::Jump(depth, value);
        }
        let region = &mut self.regions[depth];
        region.conditional = true;
        region
            .exits
            .push((self.builder.push(Inst::nothing()), value));
        let end = *region.end.get_or_insert_with(|| self.builder.label());
        self.builder.push_op(Op::Branch(end));
        Stop::Diverged
    }
}

fn is_cheap(insts: &[Inst]) -> bool {
    let mut cost = 0;
    insts
        .iter()
        .take(16 * SPECULATION + 1)
        .enumerate()
        .all(|(position, inst)| {
            cost += usize::from(!matches!(inst.op, Op::Move));
            let harmless = match inst.op {
                Op::Pure(Pure::Div(_) | Pure::Rem(_)) => false,
                Op::Pure(_) | Op::Move => true,
                _ => false,
            };
            harmless && cost <= SPECULATION && position < 16 * SPECULATION
        })
}
