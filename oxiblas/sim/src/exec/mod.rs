//! Runs a decoded kernel: blocks on host threads, warps in turn, lanes together.

mod access;
mod barrier;
mod block;
mod copy;
mod grid;
mod matrix;
mod paths;
mod storage;
mod strong;
mod warp;

pub use grid::run;

use crate::check::Stamp;
use crate::error::FaultKind;

/// A fault in the executor's own terms, within a known block.
struct Trap {
    kind: FaultKind,
    thread: usize,
    pc: usize,
    other: Option<Stamp>,
}

/// Boxed, to keep the result of every instruction one word long.
type Checked<T = ()> = Result<T, Box<Trap>>;

/// The coordinates of the `index`th point of a box, with x running fastest.
fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}
