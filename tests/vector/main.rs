//! The vector operations under their whole contract, on every kind of walk.

mod harness;
mod reductions;
mod solver;
mod updates;
