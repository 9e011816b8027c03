//! A card that is nearly full, though the limit on workspace is far off.

use oxiblas::{Buffer, Device, Result};

/// A simulator with only `free` bytes left while the buffers last. They cost the host nothing.
pub fn crowded(free: usize) -> Result<(Device, Vec<Buffer<u8>>)> {
    const PIECE: usize = 1 << 30;
    let device = Device::simulator();
    let taken = device.card().memory_bytes - free;
    let piece = |start: usize| Buffer::zeros(&device, PIECE.min(taken - start));
    let pieces = (0..taken).step_by(PIECE).map(piece);
    let pieces = pieces.collect::<Result<_>>()?;
    Ok((device, pieces))
}
