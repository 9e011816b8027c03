//! Control flow, barriers and fences.

use super::operands::{Decoded, Decoder};
use crate::check::Scope;
use crate::program::{Barrier, BarrierReduction, Collective, MemoryOp, Op};
use crate::syntax::Type;

pub fn control(d: &mut Decoder) -> Decoded<Op> {
    d.flag("uni");
    match d.name {
        "bra" => Ok(Op::Branch { target: d.label()? }),
        "nanosleep" => {
            d.required(&["u32"])?;
            d.source(Type::B32).map(|_| Op::Sleep)
        }
        _ => Ok(Op::Exit),
    }
}

pub fn scope(d: &mut Decoder) -> Option<Scope> {
    let name = d.one_of(&["cta", "cluster", "gl", "gpu", "sys"])?;
    Some(if name == "cta" {
        Scope::Block
    } else {
        Scope::Device
    })
}

pub fn fence(d: &mut Decoder) -> Decoded<Op> {
    if d.flag("proxy") {
        d.require_sm(90)?;
        d.required(&["async"])?;
        d.one_of(&["global", "shared::cta", "shared::cluster"]);
        return Ok(Op::nothing());
    }
    if d.flag("mbarrier_init") {
        d.require_sm(90)?;
        d.required(&["release"])?;
    }
    d.one_of(&["sc", "acq_rel"]);
    let scope = scope(d).ok_or("expected one of `.cta`, `.cluster`, `.gpu`, `.gl`, `.sys`")?;
    Ok(Op::Memory(Box::new(MemoryOp::Fence(scope))))
}

/// Even a relaxed arrival orders memory here.
fn cluster_barrier(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(90)?;
    d.flag("aligned");
    if d.required(&["arrive", "wait"])? == "wait" {
        d.flag("acquire");
        return Ok(Op::WaitInCluster);
    }
    d.one_of(&["release", "relaxed"]);
    Ok(Op::Memory(Box::new(MemoryOp::ArriveInCluster)))
}

pub fn barrier(d: &mut Decoder) -> Decoded<Op> {
    if d.flag("cluster") {
        return cluster_barrier(d);
    }
    let mode = d.required(&["sync", "arrive", "red"])?;
    if mode == "sync" && d.flag("warp") {
        return Ok(Op::Collective {
            members: d.source(Type::B32)?,
            op: Box::new(Collective::Sync),
        });
    }
    d.flag("cta");
    d.flag("aligned");
    let result = if mode == "red" {
        Some(d.ty().and_then(|ty| d.dest(ty))?)
    } else {
        None
    };
    let id = d.source(Type::B32)?;
    let counted = mode == "arrive" || d.remaining_operands().len() > usize::from(mode == "red");
    let threads = counted.then(|| d.source(Type::B32)).transpose()?;
    let reduction = match result {
        None => None,
        Some(result) => Some(BarrierReduction {
            result,
            vote: d.condition()?,
            tally: match d.required(&["popc", "and", "or"])? {
                "popc" => |ayes, _| ayes,
                "and" => |_, noes| (noes == 0).into(),
                _ => |ayes, _| (ayes != 0).into(),
            },
        }),
    };
    Ok(Op::Barrier(Box::new(Barrier {
        id,
        threads,
        waits: mode != "arrive",
        reduction,
    })))
}
