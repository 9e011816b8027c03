//! Timing on the device.

use anyhow::Result;
use oxiblas::{AsStream, Device};

const BURSTS: usize = 7;
/// Calls that take longer than this together get three bursts.
const SLOW_US: f64 = 50_000.0;
/// A burst repeats a call for about this long, within `MOST_CALLS`.
const BURST_US: f64 = 4000.0;
const MOST_CALLS: usize = 200;

/// One call of a routine that is to be timed.
pub type Call<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// The middle one.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The microseconds of one call, among `repeats` of them on the device's default stream.
pub fn burst(device: &Device, call: &mut Call<'_>, repeats: usize) -> Result<f64> {
    let stream = device.as_stream();
    let start = stream.record()?;
    (0..repeats).try_for_each(|_| call())?;
    let elapsed = stream.record()?.elapsed_since(&start)?;
    Ok(elapsed.as_secs_f64() * 1e6 / repeats as f64)
}

/// The microseconds that each call takes on the device's default stream.
///
/// The calls take turns, so that all of them see the same clocks and temperature.
pub fn time_in_turn(device: &Device, calls: &mut [Call<'_>]) -> Result<Vec<f64>> {
    let mut once = Vec::new();
    for call in calls.iter_mut() {
        // The first call may load a kernel.
        burst(device, call, 1)?;
        once.push(burst(device, call, 1)?);
    }
    let mut times = vec![Vec::new(); calls.len()];
    let is_slow = once.iter().sum::<f64>() > SLOW_US;
    for _ in 0..if is_slow { 3 } else { BURSTS } {
        for (index, call) in calls.iter_mut().enumerate() {
            let repeats = ((BURST_US / once[index]) as usize).clamp(1, MOST_CALLS);
            times[index].push(burst(device, call, repeats)?);
        }
    }
    device.as_stream().synchronize()?;
    Ok(times.into_iter().map(median).collect())
}
