//! `gemm` under its whole contract, on every path that dispatch can choose.

mod accuracy;
mod arguments;
#[path = "../common/crowding.rs"]
mod crowding;
mod dispatch;
mod epilogue;
mod harness;
mod limits;
mod modular;
mod ordering;
mod random;
mod scalars;
mod shapes;
mod storage;
#[path = "../common/strategies.rs"]
mod strategies;

use oxiblas_suite::in_both_precisions;
