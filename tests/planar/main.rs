//! Tensor-core layers and planar complex products, on `Device::auto()`.

mod fragments;
mod main_loop;
