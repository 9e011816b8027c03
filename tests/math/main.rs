//! The device library's elementary functions, on `Device::auto()`.

mod accuracy;
mod exact;
mod kernel;
mod special;
