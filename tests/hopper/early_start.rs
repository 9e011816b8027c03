//! Kernels that are launched before the previous one has ended.

use oxiblas::{AsStream, Buffer, Grid, Result, gpu_kernel};

/// Each entry depends on one that a distant block wrote in the launch before.
#[gpu_kernel(early_start)]
fn reverse_and_count(from: &[u32], to: &mut [u32]) {
    let i = thread::global_x();
    to[i] = from[from.len() - 1 - i] + 1;
}

#[gpu_kernel(EARLY = [false, true], early_start = EARLY)]
fn clear<const EARLY: bool>(to: &mut [u32]) {
    to[thread::global_x()] = 0;
}

#[gpu_kernel(early_start, late_release)]
fn clear_alone(to: &mut [u32]) {
    to[thread::global_x()] = 0;
}

#[test]
fn a_late_release_waits_but_lets_no_kernel_follow_early() {
    let controls = |ptx: &str| {
        [".wait", ".launch_dependents"].map(|name| ptx.contains(&format!("griddepcontrol{name}")))
    };
    assert_eq!(controls(reverse_and_count::PTX), [true, true]);
    assert_eq!(controls(clear_alone::PTX), [true, false]);
}

#[test]
fn a_condition_leaves_the_other_variants_to_older_cards() -> Result<()> {
    for early in [false, true] {
        let kernel = clear::variant(early)?.kernel();
        assert_eq!(
            (kernel.early_start, kernel.arch.runs_on(80)),
            (early, !early)
        );
    }
    Ok(())
}

#[test]
fn each_sees_all_that_the_previous_one_wrote() -> Result<()> {
    let (device, len, rounds) = (crate::hopper()?, 1 << 14, 50);
    let mut x = Buffer::from_slice(&device, &(0..len as u32).collect::<Vec<_>>())?;
    let mut y = Buffer::zeros(&device, len)?;
    let mut chain = |stream: &oxiblas::Stream| {
        (0..rounds).try_for_each(|_| {
            reverse_and_count::launch(stream, Grid::covering(len), &x, &mut y)?;
            reverse_and_count::launch(stream, Grid::covering(len), &y, &mut x)
        })
    };
    chain(device.as_stream())?;
    device.as_stream().capture(chain)?.launch()?;
    assert!(
        x.to_vec()?
            .into_iter()
            .eq(4 * rounds..4 * rounds + len as u32)
    );
    Ok(())
}
