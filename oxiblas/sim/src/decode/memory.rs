//! Loads, stores, atomics and asynchronous copies.

use super::allocate::Role;
use super::operands::{Decoded, Decoder, unsupported_type};
use super::rounding::{canonical, flush};
use super::sync::scope;
use crate::check::Scope;
use crate::error::Space;
use crate::program::{
    Address, AsyncCopy, Atomic, CopySource, Data, LoadMode, MemoryOp, Op, Strong, Update,
};
use crate::syntax::Type;

const SHARED_SPACES: [&str; 3] = ["shared", "shared::cta", "shared::cluster"];

pub fn memory_op(op: MemoryOp) -> Decoded<Op> {
    Ok(Op::Memory(Box::new(op)))
}

/// A load, store or atomic at `address`.
fn access(address: Address, op: MemoryOp) -> Decoded<Op> {
    if !address.in_cluster {
        return memory_op(op);
    }
    let op = Box::new(op);
    memory_op(MemoryOp::InCluster { address, op })
}

/// Takes an address and the modifier that names its space.
fn address(d: &mut Decoder) -> Decoded<Address> {
    match d.one_of(&["global", "local"]) {
        Some("global") => d.address(Space::Global),
        Some(_) => d.address(Space::Local),
        None if SHARED_SPACES.iter().any(|name| d.has_modifier(name)) => shared_address(d),
        None => Err("expected one of `.global`, `.shared`, `.local`".into()),
    }
}

pub fn shared_address(d: &mut Decoder) -> Decoded<Address> {
    let in_cluster = d.required(&SHARED_SPACES)? == "shared::cluster";
    if in_cluster {
        d.require_sm(90)?;
    }
    Ok(Address {
        in_cluster,
        ..d.address(Space::Shared)?
    })
}

/// Drops the modifiers that only steer caches, and the policy that is then the last operand.
pub fn skip_cache_hints(d: &mut Decoder) -> Decoded<()> {
    if d.flag("L2::cache_hint") {
        d.source(Type::B64)?;
    }
    d.one_of(&["ca", "cg", "cs", "lu", "cv", "wb", "wt"]);
    let is_hint = |name: &str| name.starts_with("L1::") || name.starts_with("L2::");
    while d.modifier(|name| is_hint(name).then_some(())).is_some() {}
    Ok(())
}

/// The ordering modifiers, or `None` for a weak access.
fn strength(d: &mut Decoder) -> Option<Strong> {
    d.flag("weak");
    let semantics = d.one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel"]);
    (semantics.is_some() || matches!(d.name, "atom" | "red")).then(|| Strong {
        scope: scope(d).unwrap_or(Scope::Device),
        release: matches!(semantics, Some("release" | "acq_rel")),
    })
}

fn data(d: &mut Decoder, role: Role) -> Decoded<Data> {
    let count = d
        .one_of(&["v2", "v4"])
        .map_or(1, |name| if name == "v2" { 2 } else { 4 });
    let element = d.ty()?;
    if element == Type::PRED || element.bytes() * count > 16 {
        return unsupported_type();
    }
    let operands = d.vector(count as usize)?.iter();
    let regs = operands
        .map(|operand| d.resolve_wider(operand, element, role))
        .collect::<Decoded<_>>()?;
    Ok(Data { element, regs })
}

pub fn load(d: &mut Decoder) -> Decoded<Op> {
    let data = data(d, Role::Write)?;
    if d.flag("param") {
        return memory_op(MemoryOp::LoadParam {
            offset: d.param_offset(data.bytes())?,
            data,
        });
    }
    let address = address(d)?;
    let mode = match strength(d) {
        Some(strong) => LoadMode::Strong(strong),
        None if address.space == Space::Global && d.flag("nc") => LoadMode::ReadOnly,
        None => LoadMode::Plain,
    };
    skip_cache_hints(d)?;
    access(
        address,
        MemoryOp::Load {
            address,
            data,
            mode,
        },
    )
}

pub fn store(d: &mut Decoder) -> Decoded<Op> {
    let address = address(d)?;
    let data = data(d, Role::Read)?;
    skip_cache_hints(d)?;
    access(
        address,
        MemoryOp::Store {
            address,
            data,
            strong: strength(d),
        },
    )
}

pub fn prefetch(d: &mut Decoder) -> Decoded<Op> {
    if d.flag("tensormap") {
        d.require_sm(90)?;
        d.flag("param");
        return d.address(Space::Global).map(|_| Op::nothing());
    }
    address(d)?;
    d.one_of(&["L1", "L2"]);
    skip_cache_hints(d)?;
    Ok(Op::nothing())
}

/// The integer operation `name` of `atom`, `red` and `redux`.
pub fn combiner(name: &str, ty: Type) -> Update {
    match name {
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "min" => Box::new(move |old, b, _| if ty.value(b) < ty.value(old) { b } else { old }),
        "max" => Box::new(move |old, b, _| if ty.value(b) > ty.value(old) { b } else { old }),
        "inc" => Box::new(|old, limit, _| if old >= limit { 0 } else { old + 1 }),
        "dec" => Box::new(|old, limit, _| {
            if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }
        }),
        "cas" => Box::new(|old, expected, new| if old == expected { new } else { old }),
        _ => Box::new(|_, new, _| new),
    }
}

/// `atom` and `red`.
pub fn atomic(d: &mut Decoder) -> Decoded<Op> {
    let name = d.required(&[
        "add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec",
    ])?;
    let ty = d.ty()?;
    let old = (d.name == "atom").then(|| d.dest(ty)).transpose()?;
    let address = address(d)?;
    let update: Update = match (name, ty) {
        ("add", Type::F32) => {
            // Only the adder of global memory flushes subnormals.
            let adjust = if address.space == Space::Global {
                flush
            } else {
                |value| value
            };
            let float = move |bits: u64| adjust(f32::from_bits(bits as u32));
            Box::new(move |a, b, _| canonical(adjust(float(a) + float(b))).to_bits().into())
        }
        ("add", Type::F64) => Box::new(|a, b, _| (f64::from_bits(a) + f64::from_bits(b)).to_bits()),
        _ if ty.is_float() || ty.bits < 16 => return unsupported_type(),
        _ => combiner(name, ty),
    };
    let first = d.source(ty)?;
    let operands = [first, if name == "cas" { d.source(ty)? } else { first }];
    skip_cache_hints(d)?;
    let strong = strength(d).ok_or("expected an atomic")?;
    access(
        address,
        MemoryOp::Atomic(Atomic {
            address,
            strong,
            bytes: ty.bytes(),
            update,
            operands,
            old,
        }),
    )
}

/// `cp.async` and its commits and waits.
pub fn async_copy(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(80)?;
    d.required(&["async"])?;
    let skips_l1 = match d.required(&["ca", "cg", "commit_group", "wait_group", "wait_all"])? {
        "commit_group" => return memory_op(MemoryOp::CommitCopies),
        "wait_all" => return memory_op(MemoryOp::WaitCopies { pending: None }),
        "wait_group" => {
            return memory_op(MemoryOp::WaitCopies {
                pending: Some(d.immediate()? as u32),
            });
        }
        level => level == "cg",
    };
    d.required(&["shared", "shared::cta"])?;
    d.required(&["global"])?;
    let (to, from) = (d.address(Space::Shared)?, d.address(Space::Global)?);
    let bytes = match d.immediate()? {
        bytes @ (4 | 8) if !skips_l1 => bytes,
        16 => 16,
        _ => return Err("`.ca` copies 4, 8 or 16 bytes, and `.cg` copies 16".into()),
    };
    let policies = usize::from(d.has_modifier("L2::cache_hint"));
    let source = match d.remaining_operands() {
        rest if rest.len() <= policies => CopySource::Bytes(d.constant(bytes, Type::B32)),
        rest if d.is_predicate(&rest[0]) => CopySource::NoneIf(d.condition()?),
        _ => CopySource::Bytes(d.source(Type::B32)?),
    };
    skip_cache_hints(d)?;
    memory_op(MemoryOp::Copy(AsyncCopy {
        to,
        from,
        bytes: bytes as u32,
        source,
    }))
}
