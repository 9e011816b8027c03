//! The pool of scratch memory.

use oxiblas::{AsStream, Buffer, Device, Error, Result};

use crate::refused;

#[test]
fn the_limit_counts_what_is_out() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    assert_eq!(stream.workspace_available(), 8 << 30);
    device.set_workspace_limit(1000);
    let first = stream.workspace::<u32>(150)?;
    let second = stream.workspace::<u8>(401);
    refused!(
        second,
        Error::WorkspaceLimit {
            bytes: 401,
            available: 400
        }
    );
    drop(first);
    assert_eq!(stream.workspace::<u8>(1000)?.as_slice().len(), 1000);
    Ok(())
}

#[test]
fn a_failed_allocation_is_not_counted() -> Result<()> {
    let device = Device::auto()?;
    let (stream, too_much) = (device.as_stream(), device.card().memory_bytes + 1);
    device.set_workspace_limit(too_much);
    refused!(stream.workspace::<u8>(too_much), Error::OutOfMemory { .. });
    assert_eq!(stream.workspace_available(), too_much);
    Ok(())
}

#[test]
fn on_the_simulator_it_starts_as_nan() -> Result<()> {
    let device = Device::simulator();
    let values = device
        .as_stream()
        .workspace::<f32>(3)?
        .as_slice()
        .to_vec()?;
    assert!(values.iter().all(|value| value.is_nan()), "{values:?}");
    Ok(())
}

#[test]
fn memory_is_reused_on_its_own_stream_only() -> Result<()> {
    let device = Device::auto()?;
    let (stream, other) = (device.as_stream(), device.new_stream()?);
    let address = stream.workspace::<f32>(64)?.as_slice().address();
    assert_ne!(other.workspace::<f32>(64)?.as_slice().address(), address);
    let again = stream.workspace::<f32>(64)?;
    assert_eq!(again.as_slice().address(), address);
    assert_ne!(stream.workspace::<f32>(64)?.as_slice().address(), address);
    Ok(())
}

#[test]
fn what_a_graph_writes_is_never_lent_again() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let x = Buffer::from_slice(stream, &[5u32; 8])?;
    let mut y = Buffer::zeros(stream, 8)?;
    let mut outer = stream.workspace::<u32>(8)?;
    let graph = stream.capture(|stream| {
        let first_address = stream.workspace::<u32>(8)?.as_slice().address();
        let mut inner = stream.workspace(8)?;
        assert_eq!(
            inner.as_slice().address(),
            first_address,
            "a graph reuses its own"
        );
        stream.copy(&x, inner.as_slice_mut())?;
        stream.copy(inner.as_slice(), outer.as_slice_mut())?;
        stream.copy(outer.as_slice(), &mut y)
    })?;
    drop(outer);

    let mut later = stream.workspace::<u32>(8)?;
    stream.upload(&[9; 8], later.as_slice_mut())?;
    graph.launch()?;
    assert_eq!(
        (y.to_vec()?, later.as_slice().to_vec()?),
        (vec![5; 8], vec![9; 8])
    );
    Ok(())
}

#[test]
fn a_graph_does_not_reuse_what_another_graph_writes() -> Result<()> {
    let device = Device::auto()?;
    let other = device.new_stream()?;
    let graph = device.as_stream().capture(|stream| {
        let mut shared = stream.workspace::<u32>(8)?;
        let address = shared.as_slice().address();
        let _holder = other.capture(|other| other.fill_zeros(shared.as_slice_mut()))?;
        drop(shared);
        assert_ne!(stream.workspace::<u32>(8)?.as_slice().address(), address);
        Ok(())
    });
    graph.map(drop)
}
