//! A kernel's failure comes back as an error, and the device goes on.

use oxiblas::kernel::CheckKind;
use oxiblas::sim::FaultKind;
use oxiblas::{AsStream, Buffer, Device, Error, Grid, PinnedBuffer, Result, Stream, gpu_kernel};

use crate::kernels::{GATHER_LINE, gather};
use crate::refused;

/// Starts y = x[positions], for an x of 10, 20, 30.
fn start_gather(stream: &Stream, positions: &Buffer<u32>) -> Result<Buffer<u32>> {
    let x = Buffer::from_slice(stream, &[10, 20, 30])?;
    let mut y = Buffer::from_slice(stream, &vec![99; positions.len()])?;
    gather::launch(stream, Grid::blocks(1), positions, &x, &mut y)?;
    Ok(y)
}

#[test]
fn a_bad_index_is_reported_once_with_its_source() -> Result<()> {
    let device = Device::auto()?;
    let y = start_gather(device.as_stream(), &Buffer::from_slice(&device, &[2, 7])?)?;
    let error = device.synchronize().unwrap_err();
    let Error::Check {
        kernel,
        location,
        kind,
        index,
        length,
    } = error
    else {
        panic!("another error: {error}");
    };
    assert_eq!(
        (kernel, kind, index, length),
        ("gather", CheckKind::Index, 7, 3)
    );
    assert_eq!(location.line, GATHER_LINE);
    let ending = format!("kernels.rs:{GATHER_LINE}: index 7 is out of bounds for length 3");
    assert!(error.to_string().ends_with(&ending), "{error}");
    assert_eq!(y.to_vec()?, [30, 0]);

    let y = start_gather(device.as_stream(), &Buffer::from_slice(&device, &[1, 0])?)?;
    assert_eq!(y.to_vec()?, [20, 10]);
    Ok(())
}

#[test]
fn every_kind_of_download_reports_it() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.new_stream()?;
    let positions = Buffer::from_slice(&device, &[3])?;
    refused!(
        start_gather(&stream, &positions)?.to_vec(),
        Error::Check { .. }
    );
    let y = start_gather(&stream, &positions)?;
    refused!(stream.download(&y, &mut [0]), Error::Check { .. });

    let mut pinned = PinnedBuffer::zeros(&device, 1)?;
    stream.download_async(&start_gather(&stream, &positions)?, &mut pinned)?;
    refused!(pinned.wait(), Error::Check { .. });
    assert_eq!(pinned.wait()?, [0]);
    Ok(())
}

#[test]
fn it_stays_with_its_stream() -> Result<()> {
    let device = Device::auto()?;
    let (bad, good) = (device.new_stream()?, device.new_stream()?);
    start_gather(&bad, &Buffer::from_slice(&device, &[3])?)?;
    let y = start_gather(&good, &Buffer::from_slice(&device, &[2])?)?;
    assert_eq!(y.to_vec()?, [30]);
    device.synchronize()?;
    // Later work that is right does not hide it.
    start_gather(&bad, &Buffer::from_slice(&device, &[0])?)?;
    refused!(bad.synchronize(), Error::Check { index: 3, .. });
    Ok(())
}

#[test]
fn each_replay_of_a_graph_is_checked() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let mut positions = Buffer::from_slice(stream, &[5])?;
    let graph = stream.capture(|stream| start_gather(stream, &positions).map(drop))?;
    stream.synchronize()?;
    for _ in 0..2 {
        graph.launch()?;
        refused!(stream.synchronize(), Error::Check { index: 5, .. });
    }
    stream.upload(&[1], &mut positions)?;
    graph.launch()?;
    stream.synchronize()
}

const PLANTED_LINE: u32 = line!();

#[gpu_kernel(threads = 64)]
fn planted(mistake: u32, x: &mut [u32]) {
    let (i, tile): (_, &mut [u32; 64]) = (thread::x(), shared::alloc());
    tile[i] = i as u32;
    match mistake {
        0 => x[0] = i as u32,
        // SAFETY: none; this is the overrun, and it runs only on the simulator.
        1 => unsafe { *x.get_unchecked_mut(i + 1) = 0 },
        _ => x[i] = tile[(i + 32) % 64],
    }
}

#[test]
fn the_simulator_names_the_line_of_a_race_an_overrun_and_a_missing_barrier() -> Result<()> {
    let device = Device::simulator();
    let mut x = Buffer::zeros(&device, 64)?;
    for (mistake, line) in [(0, 7), (1, 9), (2, 10)] {
        planted::launch(&device, Grid::blocks(1), mistake, &mut x)?;
        let error = x.to_vec().unwrap_err();
        let Error::Simulator(found) = &error else {
            panic!("another error: {error}");
        };
        let is_expected = matches!(
            (mistake, &found.fault.kind),
            (0, FaultKind::Race { .. })
                | (1, FaultKind::OutOfBounds { .. })
                | (2, FaultKind::UnwrittenShared { .. })
        );
        assert!(is_expected, "{error}");
        let (message, place) = (
            error.to_string(),
            format!("faults.rs:{}", PLANTED_LINE + line),
        );
        for part in ["kernel `planted`", &place, "thread ["] {
            assert!(message.contains(part), "{message}");
        }
    }
    device.synchronize()
}
