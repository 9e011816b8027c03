//! Every operation under threads, graphs, long runs and a full memory.
//!
//! These tests measure or starve the whole process, so they take turns.

mod exhaustion;
mod growth;
mod workload;

use std::sync::{Mutex, MutexGuard, PoisonError};

use oxiblas::{AsStream, Device, Result};

use crate::workload::{Inputs, Outputs};

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn a_graph_of_every_operation_replays_on_new_data() -> Result<()> {
    let (_turn, device) = (alone(), Device::auto()?);
    let (mut inputs, mut outputs) = (Inputs::new(&device, 1)?, Outputs::new(&device)?);
    let graph = device
        .as_stream()
        .capture(|stream| outputs.compute(stream, &inputs))?;
    let mut earlier = Vec::new();
    for seed in [2, 3] {
        inputs.renew(seed)?;
        graph.launch()?;
        let replayed = outputs.bits()?;
        assert!(replayed == Inputs::new(&device, seed)?.results()?);
        assert!(replayed.iter().zip(&earlier).all(|(now, then)| now != then));
        earlier = replayed;
    }
    Ok(())
}

#[test]
fn eight_threads_on_three_streams_get_the_same_bits() -> Result<()> {
    let (_turn, device) = (alone(), Device::auto()?);
    let inputs = [Inputs::new(&device, 1)?, Inputs::new(&device, 2)?];
    let expected = [inputs[0].results()?, inputs[1].results()?];
    let streams = [
        device.new_stream()?,
        device.new_stream()?,
        device.new_stream()?,
    ];
    let rounds = if device.is_simulator() { 1 } else { 50 };
    let work = |thread: usize| -> Result<()> {
        for round in thread..thread + rounds {
            let mut outputs = Outputs::new(&device)?;
            outputs.compute(&streams[round % 3], &inputs[round % 2])?;
            assert!(outputs.bits()? == expected[round % 2]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..8).map(|thread| scope.spawn(move || work(thread))));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
