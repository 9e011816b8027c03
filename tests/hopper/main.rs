//! Hopper's instructions and main loop, from a user's kernels.

mod copies;
mod early_start;
mod main_loop;

use oxiblas::{Device, Result};

/// The suite's device if it is a Hopper, and otherwise the simulator posing as one.
fn hopper() -> Result<Device> {
    let device = Device::auto()?;
    Ok(if device.card().sm == 90 {
        device
    } else {
        Device::simulator_as(90)
    })
}
