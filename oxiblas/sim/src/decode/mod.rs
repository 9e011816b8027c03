//! Turns statements into instructions. Each family of instructions has a file, which holds its
//! syntax and, if it touches only registers, its meaning.

mod allocate;
mod bits;
mod bulk;
mod compare;
mod convert;
mod exchange;
mod float;
mod integer;
mod lanewise;
mod mbarrier;
mod memory;
mod moves;
mod operands;
mod rounding;
mod sync;
mod tensor;
mod warpgroup;

use allocate::Allocator;
use operands::{Decoded, Decoder};

use crate::error::ParseError;
use crate::program::{Compute, Instruction, Op, Program};
use crate::syntax::Entry;

/// What fits in the stamp of an access.
const MAX_INSTRUCTIONS: usize = crate::check::Stamp::PC_LIMIT;

pub fn decode(entry: &Entry<'_>) -> Result<Program, ParseError> {
    if let Some(statement) = entry.statements.get(MAX_INSTRUCTIONS) {
        let message = format!("more than {MAX_INSTRUCTIONS} instructions");
        return Err(ParseError {
            ptx_line: statement.line,
            message,
        });
    }
    let mut allocator = Allocator::new();
    let draft = instructions(entry, &mut allocator)?;
    allocator.assign_rows(&draft);
    Ok(Program {
        header: entry.header.clone(),
        instructions: instructions(entry, &mut allocator)?,
        rows: allocator.rows,
        presets: allocator.presets,
    })
}

fn instructions<'a>(
    entry: &'a Entry<'a>,
    allocator: &mut Allocator<'a>,
) -> Result<Vec<Instruction>, ParseError> {
    let mut instructions = Vec::with_capacity(entry.statements.len() + 1);
    for statement in &entry.statements {
        allocator.pc = instructions.len();
        let mut d = Decoder::new(entry, allocator, statement);
        let decode = || {
            let guard = statement
                .guard
                .as_ref()
                .map(|g| d.resolve_condition(g))
                .transpose()?;
            let op = operation(&mut d)?;
            d.finish().map(|()| Instruction {
                op,
                guard,
                line: statement.line,
            })
        };
        instructions.push(decode().map_err(|reason| ParseError {
            ptx_line: statement.line,
            message: format!("`{}`: {reason}", statement.opcode),
        })?);
    }
    instructions.push(Instruction {
        op: Op::Exit,
        guard: None,
        line: entry.header.entry_line,
    });
    Ok(instructions)
}

fn operation(d: &mut Decoder) -> Decoded<Op> {
    match d.name {
        "ld" => memory::load(d),
        "st" => memory::store(d),
        "atom" | "red" => memory::atomic(d),
        "cp" if d.has_modifier("bulk") => bulk::bulk_copy(d),
        "cp" => memory::async_copy(d),
        "prefetch" => memory::prefetch(d),
        "fence" | "membar" => sync::fence(d),
        "bar" | "barrier" => sync::barrier(d),
        "mbarrier" => mbarrier::mbarrier(d),
        "wgmma" => warpgroup::warpgroup(d),
        "griddepcontrol" => warpgroup::order_launches(d),
        "setmaxnreg" => warpgroup::set_register_limit(d),
        "elect" => exchange::elect(d),
        "shfl" => exchange::shuffle(d),
        "vote" => exchange::vote(d),
        "redux" => exchange::reduce(d),
        "mma" => tensor::multiply(d),
        "ldmatrix" | "stmatrix" => tensor::move_matrices(d),
        "bra" | "ret" | "exit" | "nanosleep" => sync::control(d),
        _ => computation(d).map(Op::Compute),
    }
}

fn computation(d: &mut Decoder) -> Decoded<Compute> {
    match d.name {
        "mov" => moves::mov(d),
        "cvta" => moves::generic_address(d),
        "mapa" => moves::address_in_cluster(d),
        "createpolicy" => moves::cache_policy(d),
        "selp" => moves::select(d),
        "cvt" => convert::convert(d),
        "setp" => compare::set_predicate(d),
        "testp" => compare::test_property(d),
        "activemask" => exchange::active_mask(d),
        "add" | "sub" | "mul" | "mad" | "div" | "rem" | "neg" | "abs" | "min" | "max" => {
            if d.has_float_type() {
                float::arithmetic(d)
            } else {
                integer::arithmetic(d)
            }
        }
        "fma" | "sqrt" | "rcp" | "rsqrt" | "ex2" | "lg2" | "sin" | "cos" | "tanh" | "copysign" => {
            float::arithmetic(d)
        }
        "dp4a" => integer::dot_product(d),
        "and" | "or" | "xor" | "not" => bits::logic(d),
        "shl" | "shr" => bits::shift(d),
        "shf" => bits::funnel_shift(d),
        "popc" | "clz" | "bfind" | "brev" => bits::scan(d),
        "bfe" | "bfi" => bits::field(d),
        "prmt" => bits::permute(d),
        "lop3" => bits::lookup_table(d),
        _ => Err("unsupported instruction".into()),
    }
}
