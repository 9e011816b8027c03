//! PTX as text: declarations, and statements whose meaning is not yet known.

mod lexer;
mod parser;
mod types;

use std::collections::HashMap;

pub use parser::{parse, parse_header};
pub use types::{Kind, Type};

/// What a launch must agree with.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub name: String,
    pub entry_line: u32,
    pub target: Target,
    pub required_block: Option<[u32; 3]>,
    pub max_block: Option<[u32; 3]>,
    /// The blocks of a cluster along each axis.
    pub cluster: Option<[u32; 3]>,
    pub param_offsets: Vec<u32>,
    pub param_bytes: u32,
    pub local_bytes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub sm: u32,
    /// Whether later cards are excluded, as in `sm_90a`.
    pub exclusive: bool,
}

pub struct Entry<'a> {
    pub header: Header,
    pub statements: Vec<Statement<'a>>,
    /// The first is the module's own.
    scopes: Vec<Scope<'a>>,
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    symbols: HashMap<&'a str, Symbol>,
    /// Declarations like `%r<20>`: the type and count by prefix.
    register_ranges: HashMap<&'a str, (Type, u32)>,
}

#[derive(Clone, Copy)]
pub enum Symbol {
    /// `scope` tells apart registers of the same name.
    Register {
        scope: usize,
        ty: Type,
    },
    Label {
        statement: usize,
    },
    Param {
        offset: u32,
    },
    /// An array in shared or local memory.
    Array {
        address: u32,
    },
}

impl Entry<'_> {
    /// What `name` means in `scope`.
    pub fn lookup(&self, scope: usize, name: &str) -> Option<Symbol> {
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[prefix.len()..].parse::<u32>().ok();
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent).find_map(|scope| {
            let Scope {
                symbols,
                register_ranges,
                ..
            } = &self.scopes[scope];
            match number.zip(register_ranges.get(prefix)) {
                Some((number, &(ty, count))) if number < count => {
                    Some(Symbol::Register { scope, ty })
                }
                _ => symbols.get(name).copied(),
            }
        })
    }
}

pub struct Statement<'a> {
    pub line: u32,
    pub scope: usize,
    pub guard: Option<Operand<'a>>,
    /// With its modifiers.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

pub enum Operand<'a> {
    Name(&'a str),
    /// `!p`
    Negated(&'a str),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
    /// `_`
    Sink,
    Integer(u64),
    /// The bits of a `0f` literal.
    Single(u32),
    /// The bits of a `0d` or decimal literal.
    Double(u64),
    Vector(Vec<Operand<'a>>),
    Address {
        base: Option<&'a str>,
        offset: u64,
    },
    /// `[map, {x, y, z}]`
    Tile {
        map: &'a str,
        coordinates: Vec<Operand<'a>>,
    },
}
