//! The card's limits, from which a case's floor follows.

use anyhow::Result;
use oxiblas::{AsStream, Buffer, Card, Device, Real};
use oxiblas_suite::timing::{Call, time_in_turn};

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
