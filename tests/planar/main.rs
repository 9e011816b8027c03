//! Tensor-core layers and planar complex products, on `Device::auto()`.

mod contract;
mod conversions;
#[path = "../common/crowding.rs"]
mod crowding;
mod epilogues;
mod fragments;
mod harness;
mod instructions;
mod limits;
mod main_loop;
mod products;
mod random;
mod split;
mod storage;
