//! Buffers, slices and transfers.

use oxiblas::{AsStream, Buffer, Device, Error, PinnedBuffer, Result, ShapeError};

use crate::refused;

#[test]
fn transfers_keep_to_their_slices() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let mut x = Buffer::from_slice(stream, &[1u8, 2, 3, 4, 5, 6, 7, 8])?;
    stream.upload(&[20, 30], x.slice_mut(1..3)?)?;
    stream.fill_zeros(x.slice_mut(3..=3)?)?;
    let (front, back) = x.as_slice_mut().split_at(5)?;
    stream.copy(front.as_ref().slice(1..3)?, back.slice(1..)?)?;
    assert_eq!(x.to_vec()?, [1, 20, 30, 0, 5, 6, 20, 30]);

    let mut middle = [0; 3];
    stream.download(x.slice(2..)?.slice(1..4)?, &mut middle)?;
    assert_eq!(middle, [0, 5, 6]);
    Ok(())
}

#[test]
fn large_copies_and_fills_reach_every_element() -> Result<()> {
    let device = Device::auto()?;
    let mut host: Vec<u32> = (1..=100_003).collect();
    let x = Buffer::from_slice(&device, &host)?;
    let mut y = Buffer::zeros(&device, host.len())?;
    device.as_stream().copy(&x, &mut y)?;
    device.as_stream().fill_zeros(y.slice_mut(7..50_000)?)?;
    host[7..50_000].fill(0);
    assert!(y.to_vec()? == host);
    Ok(())
}

#[test]
fn reused_memory_is_zeroed() -> Result<()> {
    let device = Device::auto()?;
    drop(Buffer::from_slice(&device, &[u64::MAX; 1000])?);
    assert_eq!(Buffer::<u64>::zeros(&device, 1000)?.to_vec()?, [0; 1000]);
    Ok(())
}

#[test]
fn empty_buffers_work() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let x = Buffer::<f32>::from_slice(stream, &[])?;
    let mut y = Buffer::zeros(stream, 0)?;
    let mut pinned = PinnedBuffer::zeros(stream, 0)?;
    stream.copy(&x, &mut y)?;
    stream.fill_zeros(&mut y)?;
    stream.download_async(&y, &mut pinned)?;
    assert!(y.to_vec()?.is_empty() && pinned.wait()?.is_empty());
    Ok(())
}

#[test]
fn bad_ranges_and_lengths_are_refused() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let mut x = Buffer::from_slice(stream, &[1u32, 2, 3])?;
    let message = refused!(x.slice(2..4), Error::Shape(ShapeError::Range { .. }));
    assert_eq!(message, "elements 2..4 are not within 0..3");
    refused!(x.slice(4..), Error::Shape(_));
    refused!(x.slice(..=usize::MAX), Error::Shape(_));

    let message = refused!(stream.upload(&[9; 4], &mut x), Error::ShapeMismatch { .. });
    assert_eq!(
        message,
        "upload: the length of `from` (4) must equal the length of `to` (3)"
    );
    refused!(
        stream.download(&x, &mut [0; 2]),
        Error::ShapeMismatch { .. }
    );
    let short = Buffer::zeros(stream, 2)?;
    refused!(stream.copy(&short, &mut x), Error::ShapeMismatch { .. });
    assert_eq!(x.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn sizes_beyond_the_card_are_errors() -> Result<()> {
    let device = Device::auto()?;
    let kept = Buffer::from_slice(&device, &[5u8])?;
    let whole_card = device.card().memory_bytes / size_of::<u64>();
    for len in [whole_card + 1, usize::MAX / 8, usize::MAX] {
        refused!(
            Buffer::<u64>::zeros(&device, len),
            Error::OutOfMemory { .. }
        );
    }
    refused!(
        PinnedBuffer::<u64>::zeros(&device, usize::MAX),
        Error::OutOfMemory { .. }
    );
    assert_eq!(Buffer::<u8>::zeros(&device, 1)?.to_vec()?, [0]);
    assert_eq!(kept.to_vec()?, [5]);
    Ok(())
}

#[test]
fn dropped_buffers_are_freed() -> Result<()> {
    let device = Device::auto()?;
    let (bytes, other) = (1 << 28, device.new_stream()?);
    for _ in 0..=device.card().memory_bytes / bytes {
        let mut x = Buffer::<u8>::zeros(&device, bytes)?;
        other.upload(&[1], x.slice_mut(..1)?)?;
        assert_eq!(x.slice(..2)?.to_vec()?, [1, 0]);
    }
    Ok(())
}

#[test]
fn a_pinned_buffer_orders_its_own_transfers() -> Result<()> {
    let device = Device::auto()?;
    let (first, second) = (device.new_stream()?, device.new_stream()?);
    let host: Vec<u32> = (0..1 << 20).collect();
    let x = Buffer::from_slice(&first, &host)?;
    let mut y = Buffer::zeros(&second, host.len())?;
    let mut pinned = PinnedBuffer::zeros(&device, host.len())?;
    first.download_async(&x, &mut pinned)?;
    second.upload_async(&mut pinned, &mut y)?;
    pinned.wait()?.fill(0);
    assert!(y.to_vec()? == host);
    Ok(())
}

#[test]
fn a_slice_can_be_read_and_written_as_other_elements() -> Result<()> {
    let device = oxiblas::Device::auto()?;
    let mut reals = Buffer::from_slice(&device, &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    let triples = reals.slice(1..)?.cast::<[f32; 3]>()?;
    assert_eq!(triples.slice(1..)?.to_vec()?, [[4.0, 5.0, 6.0]]);
    let pairs = reals.slice_mut(2..4)?.cast::<oxiblas::Complex32>()?;
    device.as_stream().upload(&[oxiblas::Complex32::I], pairs)?;
    assert_eq!(reals.to_vec()?, [0.0, 1.0, 0.0, 1.0, 4.0, 5.0, 6.0]);
    for misfit in [0..3, 1..5] {
        let refusal = reals.slice(misfit)?.cast::<oxiblas::Complex32>();
        assert!(matches!(refusal, Err(Error::Cast { size: 8, .. })));
    }
    Ok(())
}
