//! Running out of device memory.

use oxiblas::{AsStream, Buffer, Device, Error, Result};

use crate::workload::{Inputs, Outputs};

const PIECE: usize = 1 << 29;

#[test]
fn a_full_device_gives_an_error_and_goes_on() -> Result<()> {
    let (_turn, device) = (crate::alone(), Device::auto()?);
    let other = device.new_stream()?;
    let workspace = other.workspace::<u8>(2 * PIECE)?;
    let mut pieces = Vec::new();
    let error = loop {
        match Buffer::<u8>::zeros(&other, PIECE) {
            Ok(piece) => pieces.push(piece),
            Err(error) => break error,
        }
    };
    assert!(
        matches!(error, Error::OutOfMemory { bytes } if bytes == PIECE as u128),
        "{error}"
    );

    // Another stream gets what was dropped, and what the pool kept for reuse.
    pieces.truncate(pieces.len() - 2);
    pieces.push(Buffer::zeros(&device, PIECE)?);
    drop(workspace);
    let mut last = Buffer::zeros(&device, 2 * PIECE)?;
    device.as_stream().upload(&[7u8], last.slice_mut(..1)?)?;
    assert_eq!(last.slice(..2)?.to_vec()?, [7, 0]);
    Ok(())
}

#[test]
fn operations_that_run_out_of_memory_midway_work_again_afterwards() -> Result<()> {
    let (_turn, device) = (crate::alone(), Device::auto()?);
    let (inputs, mut outputs) = (Inputs::new(&device, 1)?, Outputs::new(&device)?);
    let expected = inputs.results()?;
    // This frees the workspace that was kept.
    device.set_workspace_limit(8 << 30);
    let mut pieces = Vec::new();
    for bytes in [PIECE, 1 << 23, 1 << 17, 1 << 11] {
        pieces.extend(std::iter::from_fn(|| {
            Buffer::<u8>::zeros(&device, bytes).ok()
        }));
    }
    let starved = outputs.compute(device.as_stream(), &inputs);
    assert!(
        matches!(starved, Err(Error::OutOfMemory { .. })),
        "{starved:?}"
    );

    drop(pieces);
    outputs.compute(device.as_stream(), &inputs)?;
    assert!(outputs.bits()? == expected);
    Ok(())
}
