//! Several threads on one stream, one graph or one buffer.

use std::thread;

use oxiblas::{AsStream, Buffer, Complex32, Device, Error, Grid, Result, gpu_kernel, vector};

use crate::kernels::accumulate;
use crate::refused;

/// Runs `work` on four threads, each with its number.
fn on_threads(work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let threads = [0, 1, 2, 3].map(|number| scope.spawn(move || work(number)));
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("the thread ends"))
    })
}

#[test]
fn threads_share_a_device_and_an_input() -> Result<()> {
    let device = Device::auto()?;
    let x = Buffer::from_slice(&device, &[1, 2, 3])?;
    on_threads(|_| {
        let own = device.new_stream()?;
        let mut sum = Buffer::zeros(&own, 3)?;
        for stream in [&own, device.as_stream()].iter().cycle().take(50) {
            accumulate::launch(stream, Grid::blocks(1), &x, &mut sum)?;
        }
        assert_eq!(sum.to_vec()?, [50, 100, 150]);
        Ok(())
    })
}

#[test]
fn reductions_on_one_stream_take_turns_with_its_scratch_memory() -> Result<()> {
    const LEN: usize = 1 << 16;
    let device = Device::auto()?;
    on_threads(|number| {
        let entry = Complex32::new(number as f32, 1.0);
        let x = Buffer::from_slice(&device, &vec![entry; LEN])?;
        for _ in 0..4 {
            let mut sum = Complex32::ZERO;
            vector::dotc(&x, &x, &mut sum)?;
            assert_eq!(sum, (entry.norm_sqr() * LEN as f32).into());
        }
        Ok(())
    })
}

#[test]
fn replays_of_one_graph_do_not_interleave() -> Result<()> {
    const LEN: usize = 1 << 12;
    let device = Device::auto()?;
    let ones = Buffer::from_slice(&device, &[1; LEN])?;
    let mut sum = Buffer::zeros(&device, LEN)?;
    let graph = device.as_stream().capture(|stream| {
        let mut next = stream.workspace(LEN)?;
        stream.copy(&sum, next.as_slice_mut())?;
        accumulate::launch(stream, Grid::covering(LEN), &ones, next.as_slice_mut())?;
        stream.copy(next.as_slice(), &mut sum)
    })?;
    on_threads(|_| (0..25).try_for_each(|_| graph.launch()))?;
    assert!(sum.to_vec()? == [100; LEN]);
    Ok(())
}

/// Sets the first flag, waits for the second, and fails a check.
#[gpu_kernel(threads = 1)]
fn write_late(flags: &mut [u32], x: &mut [u32]) {
    atomic::swap(&mut flags[0], 1);
    while atomic::max(&mut flags[1], 0) == 0 {}
    x[x.len()] = 1;
}

/// Only on the simulator does a launch last until its kernel ends, so that another can be put inside it.
#[test]
fn a_buffer_remembers_a_write_that_overlaps_one_to_its_other_half() -> Result<()> {
    let device = Device::simulator();
    let (slow, quick) = (device.new_stream()?, device.new_stream()?);
    let one = Buffer::from_slice(&device, &[1u32])?;
    let (mut flags, mut seen) = (Buffer::zeros(&device, 2)?, Buffer::zeros(&device, 1)?);
    let look = quick.capture(|stream| stream.copy(flags.slice(..1)?, &mut seen))?;
    let release = quick.capture(|stream| stream.copy(&one, flags.slice_mut(1..)?))?;

    let mut x = Buffer::<u32>::zeros(&device, 2)?;
    let (front, back) = x.as_slice_mut().split_at(1)?;
    thread::scope(|scope| {
        let late = scope.spawn(|| write_late::launch(&slow, Grid::blocks(1), &mut flags, front));
        while seen.to_vec()? == [0] {
            look.launch()?;
        }
        quick.fill_zeros(back)?;
        release.launch()?;
        late.join().expect("the thread ends")
    })?;
    // A download that did not follow the slow stream would not report its check.
    refused!(x.to_vec(), Error::Check { .. });
    Ok(())
}
