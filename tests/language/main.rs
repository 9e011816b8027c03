//! The kernel language and its library, on `Device::auto()`.

#[macro_use]
mod both;

mod aggregates;
mod checks;
mod complex;
mod control;
mod cooperation;
mod divergence;
mod kernels;
mod numbers;
mod printing;
mod snapshots;
