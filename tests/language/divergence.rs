//! Barriers that the lanes of a warp reach at very different times.

use oxiblas::{Buffer, Device, Grid, Result, gpu_kernel};

const WIDTH: usize = 3;

/// Sums the columns of a matrix by rows. The last thread has no column, and the first ends early.
#[gpu_kernel(threads = 256)]
fn column_sums(width: usize, x: &[u32], sums: &mut [u32]) {
    let (i, used) = (thread::x(), 256 / width * width);
    let exchange: &mut [u32; 256] = shared::alloc();
    let mut sum = 0;
    if i < used {
        let mut at = i;
        while at < x.len() {
            sum += x[at];
            at += used;
        }
    }
    exchange[i] = sum;
    if i == 0 {
        return;
    }
    block::sync();
    let is_any_empty = block::any(sum == 0);
    if i <= width {
        let mut total = is_any_empty as u32;
        for at in (i - 1..used).step_by(width) {
            total += exchange[at];
        }
        sums[i - 1] = total;
    }
}

#[test]
fn a_barrier_waits_for_a_long_checked_loop_that_some_lanes_skip() -> Result<()> {
    let (device, rows) = (Device::auto()?, 200_000);
    let x = Buffer::from_slice(&device, &[1, 2, 3].repeat(rows))?;
    let mut sums = crate::both::poisoned(&device, WIDTH)?;
    column_sums::launch(&device, Grid::blocks(1), WIDTH, &x, &mut sums)?;
    assert_eq!(sums.to_vec()?, [1, 2, 3].map(|n| n * rows as u32 + 1));
    Ok(())
}
