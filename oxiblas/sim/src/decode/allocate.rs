//! Maps PTX's thousands of virtual registers to few rows, so that a block stays in the CPU's cache.
//!
//! A kernel is decoded twice. The first pass only records where each register is read and written;
//! [`Allocator::assign_rows`] then lets registers that are never live together share a row.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::program::{Instruction, Op, Preset};
use crate::registers::Reg;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    Write,
}

/// The first two rows take whatever is written to `_`.
const SINK_ROWS: u32 = 2;

struct Virtual {
    reg: Reg,
    /// In program order.
    mentions: Vec<(usize, Role)>,
}

pub struct Allocator<'a> {
    /// The instruction being decoded.
    pub pc: usize,
    pub rows: u32,
    pub presets: Vec<(Reg, Preset)>,
    preset_regs: HashMap<(Preset, u32), Reg>,
    virtuals: Vec<Virtual>,
    /// Indices into `virtuals`, by scope and name.
    indices: HashMap<(usize, &'a str), usize>,
}

impl<'a> Allocator<'a> {
    pub fn new() -> Self {
        Self {
            pc: 0,
            rows: SINK_ROWS,
            presets: Vec::new(),
            preset_regs: HashMap::new(),
            virtuals: Vec::new(),
            indices: HashMap::new(),
        }
    }

    pub fn sink(&self, bits: u32) -> Reg {
        Reg { row: 0, bits }
    }

    pub fn preset(&mut self, preset: Preset, bits: u32) -> Reg {
        *self.preset_regs.entry((preset, bits)).or_insert_with(|| {
            let reg = Reg {
                row: fresh_rows(&mut self.rows, bits),
                bits,
            };
            self.presets.push((reg, preset));
            reg
        })
    }

    pub fn register(&mut self, name: (usize, &'a str), bits: u32, role: Role) -> Reg {
        let index = *self.indices.entry(name).or_insert_with(|| {
            self.virtuals.push(Virtual {
                reg: Reg { row: 0, bits },
                mentions: Vec::new(),
            });
            self.virtuals.len() - 1
        });
        self.virtuals[index].mentions.push((self.pc, role));
        self.virtuals[index].reg
    }

    /// A linear scan over live ranges. Lanes keep to their own part of a row, so that what holds
    /// for one thread holds for a diverged warp too.
    pub fn assign_rows(&mut self, instructions: &[Instruction]) {
        let mut flow = Flow::new(instructions);
        let mut ranges: Vec<_> = (self.virtuals.iter().enumerate())
            .map(|(index, register)| (flow.live_range(index, &register.mentions), index))
            .collect();
        ranges.sort_unstable();
        // Both are split by how a row is laid out among the lanes: predicates, narrow, wide.
        let mut occupied = [(); 3].map(|()| BinaryHeap::new());
        let mut free = [(); 3].map(|()| Vec::new());
        for ((first, last), index) in ranges {
            let reg = &mut self.virtuals[index].reg;
            let width = usize::from(reg.bits > 1) + usize::from(reg.is_wide());
            while let Some(&Reverse((end, row))) = occupied[width].peek()
                && end < first
            {
                occupied[width].pop();
                free[width].push(row);
            }
            reg.row = free[width]
                .pop()
                .unwrap_or_else(|| fresh_rows(&mut self.rows, reg.bits));
            occupied[width].push(Reverse((last, reg.row)));
        }
    }
}

fn fresh_rows(rows: &mut u32, bits: u32) -> u32 {
    std::mem::replace(rows, *rows + bits.div_ceil(32))
}

/// The control-flow graph, walked backwards from a register's reads to its writes.
struct Flow<'p> {
    instructions: &'p [Instruction],
    /// For each instruction, the first of its basic block.
    leaders: Vec<usize>,
    /// For each leader, the instructions that can run just before it.
    predecessors: Vec<Vec<usize>>,
    /// For each leader, the last register found to be live on entry.
    visitors: Vec<Option<usize>>,
}

impl<'p> Flow<'p> {
    fn new(instructions: &'p [Instruction]) -> Self {
        let mut predecessors = vec![Vec::new(); instructions.len()];
        for (pc, instruction) in instructions.iter().enumerate() {
            if let Op::Branch { target } = instruction.op {
                predecessors[target].push(pc);
            }
        }
        let mut leaders = vec![0; instructions.len()];
        for pc in 1..instructions.len() {
            let previous = &instructions[pc - 1];
            let falls_through =
                previous.guard.is_some() || !matches!(previous.op, Op::Branch { .. } | Op::Exit);
            let leads = !falls_through || !predecessors[pc].is_empty();
            leaders[pc] = if leads { pc } else { leaders[pc - 1] };
            if leads && falls_through {
                predecessors[pc].push(pc - 1);
            }
        }
        Self {
            instructions,
            leaders,
            predecessors,
            visitors: vec![None; instructions.len()],
        }
    }

    /// The first and last instruction at which `register` is mentioned or live.
    fn live_range(&mut self, register: usize, mentions: &[(usize, Role)]) -> (usize, usize) {
        let with_role = |role| mentions.iter().filter(move |m| m.1 == role).map(|m| m.0);
        let kills: Vec<_> = with_role(Role::Write)
            .filter(|&pc| self.instructions[pc].guard.is_none())
            .collect();
        let (mut first, mut last) = (mentions[0].0, mentions[mentions.len() - 1].0);
        // Stretches of a basic block at whose end the register is live.
        let mut pending: Vec<_> = with_role(Role::Read)
            .map(|pc| self.leaders[pc]..pc)
            .collect();
        while let Some(stretch) = pending.pop() {
            let next_kill = kills.get(kills.partition_point(|&pc| pc < stretch.start));
            if next_kill.is_some_and(|pc| stretch.contains(pc))
                || self.visitors[stretch.start].replace(register) == Some(register)
            {
                continue;
            }
            first = first.min(stretch.start);
            for &pc in &self.predecessors[stretch.start] {
                last = last.max(pc);
                pending.push(self.leaders[pc]..pc + 1);
            }
        }
        (first, last)
    }
}
