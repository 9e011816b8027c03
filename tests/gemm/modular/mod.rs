//! The modular path's own promises. The other modules hold it to the contract that all paths share.

mod audit;
mod calls;
mod certificate;
mod inputs;
mod panels;

use crate::harness::{GUARDED, Storage, device};

const STORAGE: Storage = Storage::all(GUARDED);

/// A size that the simulator has time for, or one that fills a GPU.
fn by_device<S>(simulator: S, gpu: S) -> S {
    if device().is_simulator() {
        simulator
    } else {
        gpu
    }
}

/// The workspace of one square with 128 terms.
fn square_bytes<T>() -> usize {
    4 * 128 * 128 * if size_of::<T>() == 4 { 20 } else { 34 }
}
