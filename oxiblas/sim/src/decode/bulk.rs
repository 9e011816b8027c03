//! `cp.async.bulk`, with and without a tensor map.

use super::memory::{memory_op, shared_address, skip_cache_hints};
use super::operands::{Decoded, Decoder};
use crate::error::Space;
use crate::program::{Address, BulkCopy, BulkDirection, BulkRegion, MemoryOp, Op};
use crate::syntax::{Kind, Type};

pub fn bulk_copy(d: &mut Decoder) -> Decoded<Op> {
    d.require_sm(90)?;
    d.required(&["async"])?;
    d.required(&["bulk"])?;
    let completions = [
        "mbarrier::complete_tx::bytes",
        "bulk_group",
        "commit_group",
        "wait_group",
    ];
    let copy = match d.required(&completions)? {
        "commit_group" => return memory_op(MemoryOp::CommitBulkStores),
        "wait_group" => {
            d.flag("read");
            let pending = d.immediate()? as u32;
            return memory_op(MemoryOp::WaitBulkStores { pending });
        }
        "bulk_group" => store(d)?,
        _ => load(d)?,
    };
    skip_cache_hints(d)?;
    memory_op(MemoryOp::BulkCopy(copy))
}

fn load(d: &mut Decoder) -> Decoded<BulkCopy> {
    let shared = shared_address(d)?;
    let global = global_operand(d)?.with_size(d)?;
    let barrier = Address {
        in_cluster: shared.in_cluster,
        ..d.address(Space::Shared)?
    };
    let ranks = Type::new(Kind::Bits, 16);
    let multicast = d
        .flag("multicast::cluster")
        .then(|| d.source(ranks))
        .transpose()?;
    Ok(BulkCopy {
        shared,
        global,
        direction: BulkDirection::Load { barrier, multicast },
    })
}

fn store(d: &mut Decoder) -> Decoded<BulkCopy> {
    d.required(&["shared::cta"])?;
    let global = global_operand(d)?;
    Ok(BulkCopy {
        shared: d.address(Space::Shared)?,
        global: global.with_size(d)?,
        direction: BulkDirection::Store,
    })
}

/// The global side of a copy, whose size may be a later operand.
enum GlobalOperand {
    Start(Address),
    Complete(BulkRegion),
}

fn global_operand(d: &mut Decoder) -> Decoded<GlobalOperand> {
    d.required(&["global"])?;
    if !d.flag("tensor") {
        return d.address(Space::Global).map(GlobalOperand::Start);
    }
    d.required(&["3d"])?;
    d.flag("tile");
    let (map, corner) = d.tile()?;
    Ok(GlobalOperand::Complete(BulkRegion::Tile { map, corner }))
}

impl GlobalOperand {
    fn with_size(self, d: &mut Decoder) -> Decoded<BulkRegion> {
        Ok(match self {
            Self::Start(address) => BulkRegion::Run {
                address,
                bytes: d.source(Type::B32)?,
            },
            Self::Complete(region) => region,
        })
    }
}
