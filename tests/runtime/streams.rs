//! Work that shares buffers runs in the order of the calls, whatever its streams.

use std::time::Duration;

use oxiblas::{AsStream, Buffer, Complex32, Device, Error, Grid, PinnedBuffer, Result};

use crate::kernels::{accumulate, scale};
use crate::refused;

#[test]
fn an_input_is_uploaded_on_one_stream_used_on_another_and_dropped() -> Result<()> {
    const LEN: usize = 1 << 24;
    let device = Device::auto()?;
    let (first, second) = (device.new_stream()?, device.new_stream()?);
    let mut ones = PinnedBuffer::from_slice(&device, &vec![Complex32::ONE; LEN])?;
    let (mut x, mut y) = (Buffer::zeros(&first, LEN)?, Buffer::zeros(&second, LEN)?);
    // The first launch loads the kernel, which would give the upload time to finish.
    scale::launch(&second, Grid::blocks(1), Complex32::ONE, &x, &mut y)?;

    first.upload_async(&mut ones, &mut x)?;
    scale::launch(&second, Grid::covering(LEN), Complex32::I, &x, &mut y)?;
    drop(x);
    let _successor = Buffer::<Complex32>::zeros(&first, LEN)?;
    assert!(y.to_vec()?.iter().all(|&z| z == Complex32::I));
    Ok(())
}

#[test]
fn a_write_waits_for_every_reader() -> Result<()> {
    const LEN: usize = 1 << 18;
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &vec![3u32; LEN])?;
    let mut copies = Vec::new();
    // More streams than a buffer remembers, each dropped while it may still be busy.
    for _ in 0..40 {
        let stream = device.new_stream()?;
        let mut copy = Buffer::zeros(&stream, LEN)?;
        stream.copy(&x, &mut copy)?;
        copies.push(copy);
    }
    device.as_stream().fill_zeros(&mut x)?;
    assert_eq!(x.slice(..1)?.to_vec()?, [0]);
    let threes = vec![3; LEN];
    for copy in copies {
        assert!(copy.to_vec()? == threes);
    }
    Ok(())
}

#[test]
fn updates_that_alternate_between_streams_all_count() -> Result<()> {
    const LEN: usize = 1 << 12;
    let device = Device::auto()?;
    let streams = [device.new_stream()?, device.new_stream()?];
    let ones = Buffer::from_slice(&device, &[1; LEN])?;
    let mut sum = Buffer::zeros(&device, LEN)?;
    for stream in streams.iter().cycle().take(100) {
        accumulate::launch(stream, Grid::covering(LEN), &ones, &mut sum)?;
    }
    assert_eq!(sum.to_vec()?, [100; LEN]);
    Ok(())
}

#[test]
fn events_are_ordered_across_streams() -> Result<()> {
    let device = Device::auto()?;
    let (first, second) = (device.new_stream()?, device.new_stream()?);
    let mut x = Buffer::<u8>::zeros(&first, 1 << 24)?;
    let start = first.record()?;
    first.fill_zeros(&mut x)?;
    second.wait(&first.record()?)?;
    let end = second.record()?;
    assert!(end.elapsed_since(&start)? > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);

    let foreign = Device::simulator().as_stream().record()?;
    refused!(end.elapsed_since(&foreign), Error::WrongDevice { .. });
    Ok(())
}
