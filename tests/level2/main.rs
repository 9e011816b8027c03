//! `gemv` and `her` under their whole contracts, on every kernel that dispatch can choose.

mod arguments;
#[path = "../common/crowding.rs"]
mod crowding;
mod divisor;
mod gemv;
mod harness;
mod her;
mod limits;
mod plans;
mod random;
mod splitting;
#[path = "../common/strategies.rs"]
mod strategies;

use oxiblas_suite::in_both_precisions;
