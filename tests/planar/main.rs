//! Tensor-core layers and planar complex products, on `Device::auto()`.

mod contract;
mod conversions;
mod epilogues;
mod fragments;
mod harness;
mod instructions;
mod limits;
mod main_loop;
mod products;
