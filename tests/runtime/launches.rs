//! Arguments, grids and modules.

use oxiblas::kernel::{Arch, Kernel, Param};
use oxiblas::launch::{KernelArg, Launch};
use oxiblas::{
    AsStream, Buffer, Complex64, Device, Error, Grid, Op, Result, Scalar, Stream, f16, gpu_kernel,
};

use crate::kernels::{BROKEN, accumulate};
use crate::refused;

#[gpu_kernel(threads = 1)]
fn echo(flag: bool, z: Complex64, half: f16, mixed: (i8, [u16; 3], f32), op: Op, out: &mut [f64]) {
    out[0] = if flag { 1.0 } else { 0.0 };
    out[1] = z.re;
    out[2] = z.im;
    out[3] = half.to_f32() as f64;
    out[4] = mixed.0 as f64;
    out[5] = mixed.1[2] as f64;
    out[6] = mixed.2 as f64;
    out[7] = if op == Op::C { 1.0 } else { 0.0 };
}

#[test]
fn arguments_of_mixed_sizes_arrive() -> Result<()> {
    let device = Device::auto()?;
    let mut out = Buffer::zeros(&device, 8)?;
    let (z, half, mixed) = (
        Complex64::new(2.0, 3.0),
        f16::from_f32(4.5),
        (-5, [0, 1, 6], 7.0),
    );
    echo::launch(
        &device,
        Grid::blocks(1),
        true,
        z,
        half,
        mixed,
        Op::C,
        &mut out,
    )?;
    assert_eq!(out.to_vec()?, [1.0, 2.0, 3.0, 4.5, -5.0, 6.0, 7.0, 1.0]);
    Ok(())
}

#[gpu_kernel(threads = 1)]
fn read_scalar(value: Scalar<Complex64>, out: &mut [Complex64]) {
    out[0] = value.get();
}

#[test]
fn a_scalar_comes_from_the_host_or_from_one_element() -> Result<()> {
    let device = Device::auto()?;
    let values = Buffer::from_slice(&device, &[Complex64::ONE, Complex64::I])?;
    let mut out = Buffer::zeros(&device, 1)?;
    let mut read = |value: Scalar<'_, Complex64>| {
        read_scalar::launch(&device, Grid::blocks(1), value, &mut out)?;
        Ok(out.to_vec()?[0])
    };
    assert_eq!(read((-Complex64::I).into())?, -Complex64::I);
    assert_eq!(read(values.slice(1..)?.into())?, Complex64::I);
    refused!(
        read((&values).into()),
        Error::ScalarLength {
            argument: "value",
            len: 2,
            ..
        }
    );
    Ok(())
}

#[test]
fn grids_round_up_and_may_be_empty() -> Result<()> {
    let device = Device::auto()?;
    let ones = Buffer::from_slice(&device, &[1; 100])?;
    for (grid, threads) in [
        (Grid::covering(32), 32),
        (Grid::covering(33), 64),
        (Grid::blocks(3), 96),
        (Grid::covering(0), 0),
        (Grid::blocks([usize::MAX, 0]), 0),
    ] {
        let mut sum = Buffer::zeros(&device, 100)?;
        accumulate::launch(&device, grid, &ones, &mut sum)?;
        assert_eq!(sum.to_vec()?.iter().sum::<u32>(), threads, "{grid:?}");
    }
    Ok(())
}

#[test]
fn grids_beyond_the_limit_and_foreign_memory_are_refused() -> Result<()> {
    let device = Device::auto()?;
    let (x, mut sum) = (
        Buffer::from_slice(&device, &[1])?,
        Buffer::zeros(&device, 1)?,
    );
    for grid in [
        Grid::blocks(1 << 31),
        Grid::blocks([1, 1 << 16]),
        Grid::covering([1, 1, usize::MAX]),
    ] {
        refused!(
            accumulate::launch(&device, grid, &x, &mut sum),
            Error::Grid { .. }
        );
    }
    let foreign = Buffer::from_slice(&Device::simulator(), &[1])?;
    let launch = accumulate::launch(&device, Grid::blocks(1), &foreign, &mut sum);
    refused!(
        launch,
        Error::WrongDevice {
            operation: "accumulate",
            argument: "x"
        }
    );
    assert_eq!(sum.to_vec()?, [0]);
    Ok(())
}

/// Launches a kernel whose PTX is not valid.
fn launch_broken(stream: &Stream, kernel: &'static Kernel, args: &[&dyn KernelArg]) -> Result<()> {
    assert_eq!(kernel.ptx, BROKEN.ptx);
    let mut launch = Launch::new(kernel, stream);
    args.iter().for_each(|&argument| launch.arg(argument));
    // SAFETY: the kernel cannot be loaded, so it touches nothing.
    unsafe { launch.submit(Grid::blocks(1)) }
}

#[test]
fn bad_ptx_gives_the_compilers_log() -> Result<()> {
    static KERNEL: Kernel = BROKEN;
    let device = Device::auto()?;
    let launch = |stream: &Stream| launch_broken(stream, &KERNEL, &[]);
    let message = refused!(
        launch(device.as_stream()),
        Error::Load {
            kernel: "broken",
            ..
        }
    );
    assert!(
        message.contains("line 6") && message.contains("frobnicate"),
        "{message}"
    );
    refused!(device.as_stream().capture(launch), Error::Load { .. });
    device.synchronize()
}

#[test]
fn a_kernel_beyond_the_card_is_refused() -> Result<()> {
    static HOPPER: Kernel = Kernel {
        arch: Arch {
            sm: 90,
            exact: true,
        },
        ..BROKEN
    };
    static GREEDY: Kernel = Kernel {
        shared_bytes: 1 << 20,
        ..BROKEN
    };
    let launch = launch_broken(Device::simulator_as(80).as_stream(), &HOPPER, &[]);
    let message = refused!(launch, Error::Architecture { .. });
    assert_eq!(
        message,
        "kernel `broken` needs sm_90a, but simulated A100 is sm_80"
    );
    let launch = launch_broken(Device::auto()?.as_stream(), &GREEDY, &[]);
    refused!(
        launch,
        Error::SharedMemory {
            bytes: 1_048_576,
            ..
        }
    );
    Ok(())
}

#[test]
fn a_grid_consists_of_whole_clusters() -> Result<()> {
    static KERNEL: Kernel = Kernel {
        cluster: [2, 1, 1],
        ..BROKEN
    };
    let device = Device::auto()?;
    // SAFETY: the kernel cannot be loaded, so it touches nothing.
    let launch = |grid| unsafe { Launch::new(&KERNEL, device.as_stream()).submit(grid) };
    assert_eq!(
        refused!(launch(Grid::blocks(3)), Error::Cluster { .. }),
        "kernel `broken`: a grid of [3, 1, 1] blocks is no multiple of its cluster [2, 1, 1]"
    );
    refused!(launch(Grid::blocks(4)), Error::Load { .. });
    refused!(launch(Grid::covering(3 * 32)), Error::Load { .. });
    Ok(())
}

#[test]
fn arguments_are_held_against_the_descriptor() -> Result<()> {
    static KERNEL: Kernel = Kernel {
        params: &[
            Param {
                name: "n",
                end: 4,
                element_size: 0,
            },
            Param {
                name: "x",
                end: 24,
                element_size: 4,
            },
        ],
        ..BROKEN
    };
    let device = Device::auto()?;
    let (x, wide) = (
        Buffer::<f32>::zeros(&device, 1)?,
        Buffer::<f64>::zeros(&device, 1)?,
    );
    let (x, wide) = (x.as_slice(), wide.as_slice());
    let launch = |args: &[&dyn KernelArg]| launch_broken(device.as_stream(), &KERNEL, args);
    refused!(
        launch(&[&1u32]),
        Error::ArgumentCount {
            expected: 2,
            found: 1,
            ..
        }
    );
    refused!(
        launch(&[&1u32, &x, &x]),
        Error::ArgumentCount { found: 3, .. }
    );
    refused!(
        launch(&[&1u64, &x]),
        Error::ArgumentLayout {
            argument: "n",
            found: 8,
            ..
        }
    );
    refused!(
        launch(&[&1u32, &wide]),
        Error::ArgumentLayout {
            argument: "x",
            found: 8,
            ..
        }
    );
    refused!(
        launch(&[&1u32, &[0u64; 2]]),
        Error::ArgumentLayout {
            argument: "x",
            found: 0,
            ..
        }
    );
    refused!(launch(&[&1u32, &x]), Error::Load { .. });
    Ok(())
}

#[gpu_kernel(threads = 32)]
fn reverse_in_shared_memory(x: &mut [u32]) {
    let staging = shared::alloc::<[u32; 15360]>();
    let i = thread::global_x();
    staging[15359 - i] = x[i];
    block::sync();
    x[i] = staging[15328 + i];
}

#[test]
fn a_block_gets_more_than_48_kib_of_shared_memory() -> Result<()> {
    let device = Device::auto()?;
    let mut host: Vec<u32> = (0..32).collect();
    let mut x = Buffer::from_slice(&device, &host)?;
    reverse_in_shared_memory::launch(&device, Grid::blocks(1), &mut x)?;
    host.reverse();
    assert_eq!(x.to_vec()?, host);
    Ok(())
}
