//! The kernel language and its library, on `Device::auto()`.

#[macro_use]
mod both;

mod aggregates;
mod checks;
mod complex;
mod control;
mod cooperation;
mod divergence;
mod epilogues;
mod iterators;
mod kernels;
mod names;
mod numbers;
mod options;
mod printing;
mod snapshots;
