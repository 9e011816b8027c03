//! `herk` under its whole contract, on every path that dispatch can choose, and `mirror`.

mod contract;
mod epilogue;
mod harness;
mod mirror;
mod modular;
#[path = "../common/strategies.rs"]
mod strategies;

use oxiblas_suite::in_both_precisions;
