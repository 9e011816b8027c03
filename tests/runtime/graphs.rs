//! Capture and replay.

use oxiblas::{AsStream, Buffer, Device, Error, Grid, PinnedBuffer, Result};

use crate::kernels::accumulate;
use crate::refused;

#[test]
fn capture_runs_nothing_and_each_replay_runs_all() -> Result<()> {
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &[1, 2])?;
    let (mut sum, mut copy) = (Buffer::zeros(&device, 2)?, Buffer::zeros(&device, 2)?);
    let graph = device.new_stream()?.capture(|stream| {
        accumulate::launch(stream, Grid::blocks(1), &x, &mut sum)?;
        stream.copy(&sum, &mut copy)?;
        stream.fill_zeros(copy.slice_mut(..1)?)
    })?;
    assert_eq!(sum.to_vec()?, [0, 0]);
    assert_eq!(
        graph
            .launches()
            .map(|launch| launch.blocks)
            .collect::<Vec<_>>(),
        [[1; 3]]
    );

    graph.launch()?;
    // On another stream than the graph's.
    device.as_stream().upload(&[10, 20], &mut x)?;
    graph.launch()?;
    assert_eq!((sum.to_vec()?, copy.to_vec()?), (vec![11, 22], vec![0, 22]));
    Ok(())
}

#[test]
fn the_graph_and_then_its_input_are_dropped_while_it_runs() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, &[7; 4096])?;
    let mut sum = Buffer::zeros(&device, 4096)?;
    let record = |stream: &_| accumulate::launch(stream, Grid::covering(4096), &x, &mut sum);
    let graph = device.new_stream()?.capture(record)?;
    graph.launch()?;
    drop(graph);
    drop(x);
    let _successor = Buffer::from_slice(&device, &[9u32; 4096])?;
    assert_eq!(sum.to_vec()?, [7; 4096]);
    Ok(())
}

#[test]
fn a_graph_keeps_its_buffers_and_its_device_alive() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, &[7; 100])?;
    let mut sum = Buffer::zeros(&device, 100)?;
    let graph = device.as_stream().capture(|stream| {
        let made_inside = Buffer::from_slice(stream, &[30; 100])?;
        accumulate::launch(stream, Grid::covering(100), &made_inside, &mut sum)?;
        accumulate::launch(stream, Grid::covering(100), &x, &mut sum)
    })?;
    drop(x);
    let _successors = [(); 2].map(|()| Buffer::from_slice(&device, &[9u32; 100]));
    graph.launch()?;
    assert_eq!(sum.to_vec()?, [37; 100]);

    drop((sum, _successors, device));
    graph.launch()
}

#[test]
fn what_involves_the_host_cannot_be_captured() -> Result<()> {
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &[1u32])?;
    let mut pinned = PinnedBuffer::zeros(&device, 1)?;
    let empty = device.as_stream().capture(|stream| {
        refused!(stream.synchronize(), Error::NotCapturable { .. });
        refused!(stream.record(), Error::NotCapturable { .. });
        refused!(stream.upload(&[2], &mut x), Error::NotCapturable { .. });
        refused!(stream.download(&x, &mut [0]), Error::NotCapturable { .. });
        refused!(
            stream.download_async(&x, &mut pinned),
            Error::NotCapturable { .. }
        );
        refused!(stream.capture(|_| Ok(())), Error::NotCapturable { .. });
        Ok(())
    })?;
    empty.launch()?;
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

#[test]
fn a_failed_capture_leaves_the_stream_as_it_was() -> Result<()> {
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &[1u32])?;
    let failed = device.as_stream().capture(|stream| {
        stream.fill_zeros(&mut x)?;
        stream.synchronize()
    });
    refused!(
        failed,
        Error::NotCapturable {
            operation: "synchronize"
        }
    );
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

#[test]
fn an_empty_buffer_does_not_stand_in_for_another_at_its_address() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, &[7; 100])?;
    // SAFETY: it has no elements.
    let empty = unsafe { Buffer::from_raw(&device, x.as_slice().address(), 0) }?;
    let (mut nothing, mut sum) = (Buffer::zeros(&device, 0)?, Buffer::zeros(&device, 100)?);
    let graph = device.as_stream().capture(|stream| {
        accumulate::launch(stream, Grid::blocks(1), &empty, &mut nothing)?;
        accumulate::launch(stream, Grid::covering(100), &x, &mut sum)
    })?;
    drop(x);
    let _successor = Buffer::from_slice(&device, &[9u32; 100])?;
    graph.launch()?;
    assert_eq!(sum.to_vec()?, [7; 100]);
    Ok(())
}

#[test]
fn a_panic_in_a_capture_leaves_the_stream_as_it_was() -> Result<()> {
    let device = Device::auto()?;
    let mut x = Buffer::from_slice(&device, &[1u32])?;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        device.as_stream().capture(|stream| {
            let _lent = stream.workspace::<u32>(8)?;
            stream.fill_zeros(&mut x)?;
            panic!("part-way through");
        })
    }));
    assert!(outcome.is_err());
    assert_eq!(x.to_vec()?, [1]);
    device.as_stream().fill_zeros(&mut x)?;
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}
