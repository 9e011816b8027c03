//! Solves A·X = B for 16 right-hand sides by conjugate gradients, replayed as a graph.
//!
//! ```text
//! cargo run --release --example block_solver -- [--side N]
//! ```

mod lattice;
mod solver;

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use oxiblas::{AsStream, Device};
use oxiblas_suite::random::Random;

use crate::lattice::Lattice;
use crate::solver::{COLUMNS, Solver};

/// Of the residual that the iteration carries, and of the true one, which rounding holds back.
const TOLERANCE: f32 = 1e-5;
const TRUE_TOLERANCE: f64 = 2e-5;
/// The host looks at the residuals once in so many iterations.
const ITERATIONS_IN_GRAPH: usize = 10;
const MOST_ITERATIONS: usize = 1000;

#[derive(Parser)]
struct Arguments {
    /// The sites along each edge of the lattice: by default 48 on a GPU and 5 on the simulator.
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=128))]
    side: Option<u8>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let device = Device::auto()?;
    let side = arguments
        .side
        .unwrap_or(if device.is_simulator() { 5 } else { 48 });
    let lattice = Lattice::new(side.into());
    let (a, order) = (lattice.upload(&device)?, lattice.shape().rows);
    let b = Random::normals(2, order * COLUMNS);

    let mut solver = Solver::new(&device, &b)?;
    let graph = device.as_stream().capture(|stream| {
        (0..ITERATIONS_IN_GRAPH).try_for_each(|_| solver.iterate(stream, a.view()))
    })?;

    let bar = ProgressBar::new(100).with_style(ProgressStyle::with_template("{wide_bar} {msg}")?);
    let (initial, start) = (solver.squares.to_vec()?, Instant::now());
    let (mut iterations, mut residual) = (0, 1.0);
    while residual > TOLERANCE && iterations < MOST_ITERATIONS {
        graph.launch()?;
        iterations += ITERATIONS_IN_GRAPH;
        let squares = solver.squares.to_vec()?;
        residual = squares
            .iter()
            .zip(&initial)
            .map(|(now, first)| (now / first).sqrt())
            .fold(0.0, f32::max);
        bar.set_position((100.0 * residual.log(TOLERANCE)) as u64);
        bar.set_message(format!("residual {residual:.1e}"));
    }
    let time = start.elapsed() / iterations as u32;
    bar.finish_and_clear();

    let residual = lattice.residual(&solver.x.to_vec()?, &b);
    ensure!(
        residual < TRUE_TOLERANCE,
        "the residual is {residual:.1e} after {iterations} iterations"
    );
    println!("device:  {}", device.card().name);
    println!(
        "system:  order {order}, {} blocks, {COLUMNS} right-hand sides",
        lattice.columns.len()
    );
    println!("speed:   {iterations} iterations of {time:.2?}");
    println!("correct: largest relative residual {residual:.1e}");
    Ok(())
}
