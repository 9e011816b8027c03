//! `mbarrier`.

use super::memory::{memory_op, shared_address};
use super::operands::{Decoded, Decoder};
use super::sync::scope;
use crate::program::{MbarrierAction, MbarrierOp, MemoryOp, Op, PhaseWait};
use crate::syntax::Type;

pub fn mbarrier(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(80)?;
    d.required(&["b64"])?;
    // Every arrival releases and every wait acquires, throughout the cluster.
    d.one_of(&["release", "acquire", "relaxed"]);
    scope(d);
    let name = d.required(&[
        "init",
        "inval",
        "arrive",
        "expect_tx",
        "try_wait",
        "test_wait",
    ])?;
    if name.ends_with("_wait") {
        return wait(d, name == "try_wait");
    }
    let state = match name {
        "arrive" => d.dest(Type::B64)?,
        _ => d.sink(Type::B64),
    };
    let address = shared_address(d)?;
    let (none, one) = (d.constant(0, Type::B32), d.constant(1, Type::B32));
    let count = |arrivals, bytes| MbarrierAction::Count {
        arrivals,
        bytes,
        state,
    };
    let action = match name {
        "init" => MbarrierAction::Init {
            arrivals: d.source(Type::B32)?,
        },
        "inval" => MbarrierAction::Invalidate,
        "expect_tx" => count(none, d.source(Type::B32)?),
        _ if d.flag("expect_tx") => count(one, d.source(Type::B32)?),
        _ if d.remaining_operands().is_empty() => count(one, none),
        _ => count(d.source(Type::B32)?, none),
    };
    memory_op(MemoryOp::Mbarrier(MbarrierOp { address, action }))
}

fn wait(d: &mut Decoder, may_suspend: bool) -> Decoded<Op> {
    let phase_type = if d.flag("parity") {
        Type::B32
    } else {
        Type::B64
    };
    let wait = PhaseWait {
        result: d.dest(Type::PRED)?,
        address: shared_address(d)?,
        phase: d.source(phase_type)?,
    };
    if wait.address.in_cluster {
        return Err("a thread can wait only on its own block's mbarriers".into());
    }
    if may_suspend {
        d.require_sm(90)?;
        if !d.remaining_operands().is_empty() {
            let _time_limit = d.source(Type::B32)?;
        }
    }
    Ok(Op::WaitForPhase(Box::new(wait)))
}
