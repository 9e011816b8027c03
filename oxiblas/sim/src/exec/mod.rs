//! Runs a decoded kernel: clusters on host threads, warps in turn, lanes together.

mod access;
mod barrier;
mod block;
mod bulk;
mod cluster;
mod copy;
mod grid;
mod matrix;
mod mbarrier;
mod paths;
mod prefix;
mod storage;
mod strong;
mod warp;
mod warpgroup;

pub use grid::run;

use crate::check::Stamp;
use crate::error::FaultKind;

/// A fault in the executor's own terms.
struct Trap {
    kind: FaultKind,
    block: u32,
    thread: usize,
    pc: usize,
    other: Option<Stamp>,
}

impl Trap {
    /// A fault of an earlier access.
    fn at(access: Stamp, kind: FaultKind) -> Box<Self> {
        Box::new(Self {
            kind,
            block: access.block,
            thread: access.thread(),
            pc: access.pc(),
            other: None,
        })
    }
}

/// Boxed, to keep the result of every instruction one word long.
type Checked<T = ()> = Result<T, Box<Trap>>;

/// The coordinates of the `index`th point of a box, with x running fastest.
fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}
