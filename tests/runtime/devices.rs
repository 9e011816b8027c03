//! Opening devices.

use oxiblas::{AsStream, Buffer, Device, Error, Event, Graph, Grid, PinnedBuffer, Result, Stream};

use crate::kernels::accumulate;
use crate::refused;

#[test]
fn handles_cross_threads() -> Result<()> {
    fn shareable<T: Send + Sync>() {}
    shareable::<(
        Device,
        Stream,
        Event,
        Graph,
        Buffer<f32>,
        PinnedBuffer<f32>,
        Error,
    )>();

    let device = Device::auto()?;
    let x = std::thread::spawn(move || Buffer::from_slice(&device, &[7u8]));
    assert_eq!(x.join().expect("the thread ends")?.to_vec()?, [7]);
    Ok(())
}

#[test]
fn a_missing_card_or_driver_is_an_error() {
    refused!(
        Device::cuda(usize::MAX),
        Error::NoDriver | Error::NoCard { .. }
    );
    refused!(
        Device::named("cuda:999"),
        Error::NoDriver | Error::NoCard { ordinal: 999, .. }
    );
}

#[test]
fn names_are_checked() -> Result<()> {
    assert!(Device::named("sim")?.is_simulator());
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:0:0"] {
        let message = refused!(Device::named(name), Error::DeviceName { .. });
        assert!(message.contains(&format!("`{name}`")), "{message}");
    }
    Ok(())
}

#[test]
fn the_card_is_described() -> Result<()> {
    let device = Device::auto()?;
    let card = device.card();
    assert!(card.sm >= 75 && card.multiprocessors > 0, "{card:?}");
    assert!(card.shared_bytes_per_block >= 64 << 10, "{card:?}");
    assert!(card.fp32_to_fp64_ratio >= 2, "{card:?}");
    assert_eq!(Device::simulator().card().name, "simulated H100");
    assert_eq!(Device::simulator_as(80).card().name, "simulated A100");
    Ok(())
}

#[test]
fn the_simulator_runs_kernels_as_every_generation() -> Result<()> {
    for sm in [75, 80, 86, 89, 90, 100, 120] {
        let device = Device::simulator_as(sm);
        let x = Buffer::from_slice(&device, &[1, 2])?;
        let mut sum = Buffer::from_slice(&device, &[10, 20])?;
        accumulate::launch(&device, Grid::blocks(1), &x, &mut sum)?;
        assert_eq!(sum.to_vec()?, [11, 22], "sm_{sm}");
    }
    Ok(())
}

#[test]
fn only_clones_are_the_same_device() -> Result<()> {
    let (device, other) = (Device::auto()?, Device::auto()?);
    assert_eq!(device.new_stream()?.device(), device.clone());
    assert_ne!(device, other);
    let mut x = Buffer::<u8>::zeros(&device, 1)?;
    let upload = other.as_stream().upload(&[1], &mut x);
    refused!(upload, Error::WrongDevice { argument: "to", .. });
    Ok(())
}
