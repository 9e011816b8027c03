//! A radio telescope's picture of the sky, from a beam for every pixel.
//!
//! ```text
//! cargo run --release --example beamformer -- [--out sky.png]
//! ```

mod beams;
mod sky;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use oxiblas::Device;
use oxiblas_suite::timing::time_in_turn;

use crate::beams::{Beamformer, FRAME};
use crate::sky::{ANTENNAS, Observation, SOURCES, direction};

const TOLERANCE: f64 = 1e-5;

#[derive(Parser)]
struct Arguments {
    /// Where the picture goes.
    #[arg(long, default_value = "sky.png")]
    out: PathBuf,
}

fn main() -> Result<()> {
    let Arguments { out } = Arguments::parse();
    let device = Device::auto()?;
    let (side, frames) = if device.is_simulator() {
        (32, 3)
    } else {
        (128, 256)
    };

    let observation = Observation::new(side, frames);
    let mut beamformer = Beamformer::new(&device, &observation.weights, &observation.voltages)?;
    let time = time_in_turn(&device, &mut [Box::new(|| beamformer.run())])?[0];
    let power = beamformer.power.to_vec()?;
    let error = observation.check(&power, TOLERANCE)?;

    let pixels = side * side;
    let total = |pixel| power.iter().skip(pixel).step_by(pixels).sum();
    let sky: Vec<f32> = (0..pixels).map(total).collect();
    let peak = (0..pixels)
        .max_by(|&a, &b| sky[a].total_cmp(&sky[b]))
        .context("no pixels")?;
    ensure!(
        direction(peak, side) == SOURCES[0][..2],
        "the brightest source is misplaced"
    );
    let grey: Vec<u8> = sky
        .iter()
        .map(|power| (255.0 * power / sky[peak]) as u8)
        .collect();
    write_png(&out, &grey, side as u32).with_context(|| format!("writing {}", out.display()))?;

    println!("device:  {}", device.card().name);
    println!(
        "speed:   {time:.0} µs for {pixels} beams of {ANTENNAS} antennas and {} samples",
        frames * FRAME
    );
    println!("correct: largest relative error {error:.1e}");
    println!("picture: {}", out.display());
    Ok(())
}

fn write_png(path: &Path, grey: &[u8], side: u32) -> Result<()> {
    let mut writer = png::Encoder::new(File::create(path)?, side, side).write_header()?;
    writer.write_image_data(grey)?;
    Ok(writer.finish()?)
}
