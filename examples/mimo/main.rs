//! The uplink of a base station with 64 antennas and 8 users: a small linear system on each subcarrier.
//!
//! ```text
//! cargo run --release --example mimo -- [--subcarriers N]
//! ```

mod detector;
mod scene;

use anyhow::Result;
use clap::Parser;
use oxiblas::{Buffer, Device};
use oxiblas_suite::timing::time_in_turn;

use crate::scene::{NOISE, Scene, decide};

#[derive(Parser)]
struct Arguments {
    /// The default is 100,000 on a GPU and 250 on the simulator.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=2_000_000))]
    subcarriers: Option<u32>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let device = Device::auto()?;
    let default = if device.is_simulator() { 250 } else { 100_000 };
    let count = arguments.subcarriers.unwrap_or(default) as usize;

    let scene = Scene::new(count);
    let channels = Buffer::from_slice(&device, &scene.channels)?;
    let received = Buffer::from_slice(&device, &scene.received)?;
    let mut symbols = Buffer::zeros(&device, count)?;
    let detect = || Ok(detector::detect(NOISE, &channels, &received, &mut symbols)?);
    let time = time_in_turn(&device, &mut [Box::new(detect)])?[0];

    let estimates = symbols.to_vec()?;
    let error = scene.check(&estimates)?;
    let pairs = estimates
        .as_flattened()
        .iter()
        .zip(scene.sent.as_flattened());
    let mistakes = pairs
        .filter(|&(&estimate, &sent)| decide(estimate) != sent)
        .count();
    println!("device:  {}", device.card().name);
    println!("speed:   {time:.0} µs for {count} subcarriers");
    println!("correct: largest relative error {error:.1e}");
    println!("symbols: {mistakes} of {} misread", count * detector::USERS);
    Ok(())
}
