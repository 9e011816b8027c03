//! Memory after many calls.

use std::alloc::System;

use oxiblas::{AsStream, Device, Result};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::workload::{CALLS, Inputs, Outputs};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The bytes in use on the host, which holds the simulator's memory too, and in the card's pool.
fn in_use(device: &Device) -> Result<[i64; 2]> {
    use cudarc::driver::sys::{self, CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT};

    device.synchronize()?;
    let (host, mut pooled, mut pool) = (ALLOCATOR.stats(), 0i64, std::ptr::null_mut());
    if let Some(context) = device.cudarc_context() {
        // SAFETY: the device is open, and the attribute has 64 bits.
        unsafe {
            sys::cuDeviceGetMemPool(&mut pool, context.cu_device())
                .result()
                .unwrap();
            sys::cuMemPoolGetAttribute(
                pool,
                CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
                (&raw mut pooled).cast(),
            )
            .result()
            .unwrap();
        }
    }
    Ok([
        host.bytes_allocated as i64 - host.bytes_deallocated as i64,
        pooled,
    ])
}

#[test]
fn many_calls_take_no_more_memory_than_a_few() -> Result<()> {
    let (_turn, device) = (crate::alone(), Device::auto()?);
    let inputs = Inputs::new(&device, 1)?;
    let round = |_| Outputs::new(&device)?.compute(device.as_stream(), &inputs);
    let rounds = if device.is_simulator() {
        10
    } else {
        100_000usize.div_ceil(CALLS)
    };
    (0..3).try_for_each(round)?;
    let before = in_use(&device)?;
    (0..rounds).try_for_each(round)?;
    let after = in_use(&device)?;
    // The test harness itself allocates a little as other tests start and end.
    assert!(
        after[0] - before[0] < 8192 && after[1] <= before[1],
        "from {before:?} to {after:?}"
    );
    Ok(())
}
