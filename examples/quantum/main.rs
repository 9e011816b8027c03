//! A state-vector simulator: dense gates with controls, and the quantum Fourier transform.
//!
//! ```text
//! cargo run --release --example quantum -- [--qubits N]
//! ```
//!
//! Each is checked on the host, and timed beside a copy of the state.

mod fourier;
mod gate;
mod tile;

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use clap::Parser;
use oxiblas::{AsStream, Buffer, Complex32, Complex64, Device};
use oxiblas_suite::random::Random;
use oxiblas_suite::timing::{Call, time_in_turn};
use oxiblas_suite::{narrow, widen};
use rayon::prelude::*;

use crate::gate::{Gate, spread};

const CHECKED_AMPLITUDES: usize = 256;
const CHECKED_FREQUENCIES: usize = 16;
/// Of an amplitude, where the typical one is 1.
const TOLERANCE: f64 = 1e-5;

#[derive(Parser)]
struct Arguments {
    /// The default is 28 on a GPU and 14 on the simulator.
    #[arg(long, value_parser = clap::value_parser!(u8).range(14..=40))]
    qubits: Option<u8>,
}

/// A random state, as it is before each operation, and room for the result.
struct Experiment {
    host: Vec<Complex32>,
    initial: Buffer<Complex32>,
    state: Buffer<Complex32>,
    random: Random,
}

impl Experiment {
    fn new(device: &Device, qubits: usize) -> Result<Self> {
        let state = Buffer::zeros(device, 1 << qubits)?;
        let host = Random::normals(1, state.len());
        Ok(Self {
            initial: Buffer::from_slice(device, &host)?,
            host,
            state,
            random: Random::new(2),
        })
    }

    /// Checks `samples` amplitudes after `operation` against `expected`, and prints its speed.
    fn run(
        &mut self,
        name: &str,
        operation: impl Fn(&mut Buffer<Complex32>) -> Result<()>,
        samples: usize,
        expected: impl Fn(&[Complex32], usize) -> Complex64,
    ) -> Result<()> {
        let device = self.state.device().clone();
        device.as_stream().copy(&self.initial, &mut self.state)?;
        operation(&mut self.state)?;
        for _ in 0..samples {
            let index = self.random.index(self.host.len());
            let found = widen(self.state.slice(index..=index)?.to_vec()?[0]);
            let expected = expected(&self.host, index);
            ensure!(
                (found - expected).norm() < TOLERANCE,
                "{name}: amplitude {index} is {found}, not {expected}"
            );
        }

        let mut spare = Buffer::zeros(&device, self.host.len())?;
        let copy: Call<'_> = Box::new(|| Ok(device.as_stream().copy(&self.initial, &mut spare)?));
        let times = time_in_turn(
            &device,
            &mut [copy, Box::new(|| operation(&mut self.state))],
        )?;
        println!(
            "{name:<58} correct {:>9.0} µs {:>6.2} copies",
            times[1],
            times[1] / times[0]
        );
        Ok(())
    }

    fn gate(&mut self, targets: &[usize], controls: &[usize]) -> Result<()> {
        let order = 1 << targets.len();
        // It keeps the norm on average.
        let entry = |_| narrow(self.random.normal() / (2.0 * order as f64).sqrt());
        let gate = Gate {
            targets: targets.into(),
            controls: controls.into(),
            matrix: (0..order * order).map(entry).collect(),
        };
        let expected = |old: &[Complex32], index: usize| {
            if controls.iter().any(|qubit| index >> qubit & 1 == 0) {
                return widen(old[index]);
            }
            let (row, others) = (
                &gate.matrix[gate.row_of(index) * order..],
                index & !spread(!0, targets),
            );
            (0..order)
                .map(|col| widen(row[col]) * widen(old[others | spread(col, targets)]))
                .sum()
        };
        let ready = gate.upload(self.state.device(), self.host.len().ilog2() as usize)?;
        let name = format!("gate on {targets:?}, controlled by {controls:?}");
        self.run(
            &name,
            |state| ready.apply(state),
            CHECKED_AMPLITUDES,
            expected,
        )
    }
}

/// One amplitude of the Fourier transform, by its definition.
fn frequency(state: &[Complex32], k: usize) -> Complex64 {
    const RUN: usize = 1024;
    let n = state.len();
    let root = |j: usize| Complex64::cis(TAU * (j.wrapping_mul(k) % n) as f64 / n as f64);
    let roots: Vec<_> = (0..RUN).map(root).collect();
    let runs = state.par_chunks(RUN).enumerate().map(|(run, amplitudes)| {
        let terms = amplitudes
            .iter()
            .zip(&roots)
            .map(|(&z, root)| widen(z) * root);
        terms.sum::<Complex64>() * root(run * RUN)
    });
    runs.sum::<Complex64>() / (n as f64).sqrt()
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let device = Device::auto()?;
    let default = if device.is_simulator() { 14 } else { 28 };
    let n = usize::from(arguments.qubits.unwrap_or(default));
    println!("{n} qubits in Complex32 on {}", device.card().name);

    let mut experiment = Experiment::new(&device, n)?;
    let (lowest, highest) = ([0, 1, 2, 3, 4], [n - 1, n - 2, n - 3, n - 4, n - 5]);
    for count in 1..=5 {
        for targets in [lowest, [n / 2, 1, n - 2, 4, 9], highest] {
            experiment.gate(&targets[..count], &[])?;
        }
    }
    experiment.gate(&[5], &[n - 1])?;
    experiment.gate(&[n - 3, 2, 8], &[0, 10])?;
    experiment.run(
        "Fourier transform",
        fourier::transform,
        CHECKED_FREQUENCIES,
        frequency,
    )
}
