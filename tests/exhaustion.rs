//! Running out of device memory. This is a binary of its own, so that it starves no other test.

use oxiblas::{AsStream, Buffer, Device, Error, Result};

const PIECE: usize = 1 << 29;

#[test]
fn a_full_device_gives_an_error_and_goes_on() -> Result<()> {
    let device = Device::auto()?;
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
