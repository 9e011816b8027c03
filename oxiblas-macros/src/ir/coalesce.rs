//! Removes moves by giving both sides one register.
//!
//! ptxas would do the same, but the PTX is for people and the simulator too.

use super::{Code, Inst, Op, Operand, Reg};

pub fn run(code: &mut Code) {
    read_in_place(code);
    write_in_place(code);
}

/// Where a register is written and read, in rising order.
#[derive(Clone, Default)]
struct Life {
    defs: Vec<usize>,
    uses: Vec<usize>,
    /// The last position at which its value is needed.
    end: usize,
}

fn any_between(positions: &[usize], after: usize, before: usize) -> bool {
    let next = positions.partition_point(|&position| position <= after);
    positions
        .get(next)
        .is_some_and(|&position| position < before)
}

fn lives(code: &Code) -> Vec<Life> {
    let mut label_at = vec![usize::MAX; code.labels];
    let mut loop_end = vec![None; code.insts.len()];
    for (position, inst) in code.insts.iter().enumerate() {
        match inst.op {
            Op::Label(label) => label_at[label.0 as usize] = position,
            Op::Branch(label) if label_at[label.0 as usize] < position => {
                loop_end[label_at[label.0 as usize]] = Some(position);
            }
            _ => {}
        }
    }
    let mut lives = vec![Life::default(); code.regs];
    let mut loops: Vec<(usize, usize)> = Vec::new();
    for (position, inst) in code.insts.iter().enumerate() {
        loops.retain(|&(_, end)| end >= position);
        loops.extend(loop_end[position].map(|end| (position, end)));
        // An instruction that writes before it has read everything keeps its inputs a step longer.
        let read_until = position + usize::from(!reads_first(inst));
        for reg in inst.uses() {
            let life = &mut lives[reg.id as usize];
            life.uses.push(position);
            life.end = life.end.max(read_until);
            // A value from before a loop is needed again on every trip.
            for &(start, end) in &loops {
                if life.defs.first().is_none_or(|&def| def < start) {
                    life.end = life.end.max(end);
                }
            }
        }
        for def in &inst.defs {
            lives[def.id as usize].defs.push(position);
        }
    }
    lives
}

fn reads_first(inst: &Inst) -> bool {
    let several = matches!(&inst.op, Op::Inline(inline) if !inline.single);
    inst.defs.is_empty() || inst.guard.is_none() && !several
}

fn register_move(inst: &Inst) -> Option<(Reg, Reg)> {
    match inst.op {
        Op::Move => Some((inst.defs[0], inst.args[0].reg()?)),
        _ => None,
    }
}

/// A copy of a variable is the variable itself, if that is not written while the copy is needed.
fn read_in_place(code: &mut Code) {
    let lives = lives(code);
    let mut renamed = vec![None; code.regs];
    for (position, inst) in code.insts.iter().enumerate() {
        if let Some((copy, source)) = register_move(inst) {
            let source = renamed[source.id as usize].unwrap_or(source);
            let life = &lives[copy.id as usize];
            if life.defs.len() == 1
                && !any_between(&lives[source.id as usize].defs, position, life.end)
            {
                renamed[copy.id as usize] = Some(source);
            }
        }
    }
    code.insts.retain(|inst| {
        register_move(inst).is_none_or(|(copy, _)| renamed[copy.id as usize].is_none())
    });
    rename(code, &renamed);
}

/// A value that goes to a variable is computed in it, if the old value is no longer needed.
fn write_in_place(code: &mut Code) {
    let lives = lives(code);
    let mut renamed = vec![None; code.regs];
    // How far each variable is taken by a value that was given its register.
    let mut taken_until = vec![0; code.regs];
    let mut stretch_start = 0;
    for (position, inst) in code.insts.iter().enumerate() {
        if matches!(inst.op, Op::Label(_) | Op::Branch(_)) {
            stretch_start = position;
        }
        let Some((variable, value)) = register_move(inst) else {
            continue;
        };
        let (held, life) = (&lives[variable.id as usize], &lives[value.id as usize]);
        let &[def] = &life.defs[..] else { continue };
        let needed_from = def - usize::from(def > 0 && !reads_first(&code.insts[def]));
        if (stretch_start..position).contains(&def)
            && held.defs.len() > 1
            && renamed[value.id as usize].is_none()
            && taken_until[variable.id as usize] <= def
            && !any_between(&held.uses, needed_from, position)
            && !any_between(&held.defs, def, position)
            && !any_between(&held.defs, position, life.end)
        {
            renamed[value.id as usize] = Some(variable);
            taken_until[variable.id as usize] = life.end;
        }
    }
    rename(code, &renamed);
}

fn rename(code: &mut Code, renamed: &[Option<Reg>]) {
    let rename = |reg: &mut Reg| *reg = renamed[reg.id as usize].unwrap_or(*reg);
    for inst in &mut code.insts {
        inst.defs.iter_mut().for_each(rename);
        for arg in &mut inst.args {
            if let Operand::Reg(reg) = arg {
                rename(reg);
            }
        }
        if let Some(guard) = &mut inst.guard {
            rename(&mut guard.reg);
        }
    }
    code.insts
        .retain(|inst| register_move(inst).is_none_or(|(to, from)| to != from));
}
