//! Removes instructions that change nothing, and straightens branches.

use super::{Code, Guard, Inst, Op};

/// Each round can empty one more level of nested branches; ptxas removes what is left.
const ROUNDS: usize = 4;

pub fn run(code: &mut Code) {
    split_moves(code);
    drop_overwritten(code);
    for _ in 0..ROUNDS {
        drop_unused(code);
        if !straighten(code) {
            break;
        }
    }
}

fn split_moves(code: &mut Code) {
    for inst in std::mem::take(&mut code.insts) {
        if matches!(inst.op, Op::Move) && inst.defs.len() != 1 {
            let single = |(def, arg)| Inst::new(Op::Move, vec![def], vec![arg]);
            code.insts
                .extend(inst.defs.into_iter().zip(inst.args).map(single));
        } else {
            code.insts.push(inst);
        }
    }
}

fn retain(code: &mut Code, keep: Vec<bool>) {
    let mut keep = keep.into_iter();
    code.insts.retain(|_| keep.next() == Some(true));
}

/// Drops a move whose register is moved to again before any read or branch.
fn drop_overwritten(code: &mut Code) {
    let mut keep = vec![true; code.insts.len()];
    // For each register, the branchless stretch in which a later move makes it dead.
    let mut dead_in = vec![0; code.regs];
    let mut stretch = 1;
    for (position, inst) in code.insts.iter().enumerate().rev() {
        match inst.op {
            Op::Branch(_) => stretch += 1,
            Op::Move => {
                let dead = std::mem::replace(&mut dead_in[inst.defs[0].id as usize], stretch);
                keep[position] = dead != stretch;
            }
            _ => {}
        }
        for reg in inst.uses() {
            dead_in[reg.id as usize] = 0;
        }
    }
    retain(code, keep);
}

fn drop_unused(code: &mut Code) {
    // The definitions of each register form a chain through `definitions`.
    let mut latest = vec![None; code.regs];
    let mut definitions = Vec::new();
    let mut pending = Vec::new();
    for (position, inst) in code.insts.iter().enumerate() {
        for def in &inst.defs {
            definitions.push((position, latest[def.id as usize].replace(definitions.len())));
        }
        if inst.has_effect() {
            pending.push(position);
        }
    }
    let mut keep = vec![false; code.insts.len()];
    while let Some(position) = pending.pop() {
        if std::mem::replace(&mut keep[position], true) {
            continue;
        }
        for reg in code.insts[position].uses() {
            let mut link = latest[reg.id as usize].take();
            while let Some(index) = link {
                pending.push(definitions[index].0);
                link = definitions[index].1;
            }
        }
    }
    retain(code, keep);
}

/// Returns whether a condition lost a use.
fn straighten(code: &mut Code) -> bool {
    let mut used = vec![false; code.labels];
    let mut freed = false;
    // Backwards, so that what follows each branch is already in its final form.
    let mut reversed: Vec<Inst> = Vec::with_capacity(code.insts.len());
    for mut inst in std::mem::take(&mut code.insts).into_iter().rev() {
        if let Op::Branch(target) = inst.op {
            let starts_at_target = |rest: &[Inst]| {
                let labels = rest.iter().rev().map_while(|next| match next.op {
                    Op::Label(label) => Some(label),
                    _ => None,
                });
                labels.take(8).any(|label| label == target)
            };
            if starts_at_target(&reversed) {
                freed |= inst.guard.is_some();
                continue;
            }
            // A branch over a jump is the opposite branch to the jump's target.
            if let Some(guard) = inst.guard
                && let [
                    rest @ ..,
                    Inst {
                        op: Op::Branch(_),
                        guard: None,
                        ..
                    },
                ] = &reversed[..]
                && starts_at_target(rest)
                && let Some(jump) = reversed.pop()
            {
                inst = Inst {
                    guard: Some(Guard {
                        when: !guard.when,
                        ..guard
                    }),
                    ..jump
                };
            }
        }
        reversed.push(inst);
    }
    for inst in &reversed {
        if let Op::Branch(target) = inst.op {
            used[target.0 as usize] = true;
        }
    }
    reversed.retain(|inst| !matches!(inst.op, Op::Label(label) if !used[label.0 as usize]));
    reversed.reverse();
    code.insts = reversed;
    freed
}
