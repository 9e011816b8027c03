//! Block-sparse products under their whole contract, and the ways to build their matrices.

mod cases;
mod construction;
#[path = "../common/crowding.rs"]
mod crowding;
mod epilogue;
mod harness;
mod limits;
mod random;
mod refusals;
mod shares;
mod small;
mod workspace;
