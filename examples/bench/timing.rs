//! Timing on the device, and the card's limits.

use anyhow::Result;
use oxiblas::{AsStream, Buffer, Card, Device, Real};

const BURSTS: usize = 7;
/// A burst repeats a call for about this long, within `MOST_CALLS`.
const BURST_US: f64 = 4000.0;
const MOST_CALLS: usize = 200;

/// One call of a routine that is to be timed.
pub type Call<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The microseconds that each call takes on the device's default stream.
///
/// The calls take turns, so that all of them see the same clocks and temperature.
pub fn time_in_turn(device: &Device, calls: &mut [Call<'_>]) -> Result<Vec<f64>> {
    let stream = device.as_stream();
    let burst = |call: &mut Call<'_>, repeats: usize| -> Result<f64> {
        let start = stream.record()?;
        (0..repeats).try_for_each(|_| call())?;
        let elapsed = stream.record()?.elapsed_since(&start)?;
        Ok(elapsed.as_secs_f64() * 1e6 / repeats as f64)
    };
    let mut repeats = Vec::new();
    for call in calls.iter_mut() {
        // The first call may load a kernel.
        burst(call, 1)?;
        repeats.push(((BURST_US / burst(call, 1)?) as usize).clamp(1, MOST_CALLS));
    }
    let mut times = vec![Vec::new(); calls.len()];
    for _ in 0..BURSTS {
        for (index, call) in calls.iter_mut().enumerate() {
            times[index].push(burst(call, repeats[index])?);
        }
    }
    stream.synchronize()?;
    Ok(times.into_iter().map(median).collect())
}

/// The arithmetic units that a kernel runs on.
#[derive(Clone, Copy)]
pub enum Unit {
    Fma,
    Tensor,
    /// Tensor cores on `f16`, with sums in `f32`.
    HalfTensor,
    Int8,
}

/// The rates that no routine can beat on a card.
pub struct Limits {
    card: Card,
    /// Bytes read plus bytes written by a large copy.
    bytes_per_us: f64,
}

impl Limits {
    /// `None` on the simulator.
    pub fn measure(device: &Device) -> Result<Option<Self>> {
        if device.is_simulator() {
            return Ok(None);
        }
        let card = device.card().clone();
        let bytes = (card.memory_bytes / 8).min(1 << 30);
        let from = Buffer::<u8>::zeros(device, bytes)?;
        let mut to = Buffer::zeros(device, bytes)?;
        let copy: Call<'_> = Box::new(|| Ok(device.as_stream().copy(&from, &mut to)?));
        let bytes_per_us = 2.0 * bytes as f64 / time_in_turn(device, &mut [copy])?[0];
        Ok(Some(Self { card, bytes_per_us }))
    }

    /// The least time for moving `bytes` and for `fmas` real multiply-adds of `T` on `unit`.
    pub fn floor_us<T: Real>(&self, bytes: f64, fmas: f64, unit: Unit) -> f64 {
        let card = &self.card;
        let f32_lanes = if card.sm <= 80 { 64.0 } else { 128.0 };
        let f64_lanes = f32_lanes / f64::from(card.fp32_to_fp64_ratio);
        let lanes = match unit {
            Unit::HalfTensor => match card.sm {
                80 => 1024.0,
                90 => 2048.0,
                _ => 512.0,
            },
            Unit::Int8 if card.sm == 90 => 4096.0,
            Unit::Int8 if card.sm == 80 => 2048.0,
            Unit::Int8 => 1024.0,
            _ if size_of::<T>() == 4 => f32_lanes,
            // Only the cards that are built for f64 have faster tensor cores for it.
            Unit::Tensor if card.fp32_to_fp64_ratio == 2 => 2.0 * f64_lanes,
            _ => f64_lanes,
        };
        let fmas_per_us = lanes * f64::from(card.multiprocessors) * f64::from(card.clock_khz) / 1e3;
        (bytes / self.bytes_per_us).max(fmas / fmas_per_us)
    }
}
