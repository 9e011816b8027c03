//! Owners for the driver's handles. Every call to the driver is made in this folder.

mod event;
mod graph;
mod host;
mod module;
mod stream;
mod tensor_map;

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use self::module::Module;
pub(crate) use self::{event::Event, graph::Graph, host::HostMemory, stream::Stream};
use super::modules::ModuleCache;
use super::{Card, lock};
use crate::{Error, Result};

/// The oldest driver with every entry point used here. cudarc panics on a missing one.
const OLDEST_DRIVER: i32 = 12_000;
const OLDEST_SM: u32 = 75;

/// Keeps captures apart from synchronisations of a whole context, which invalidate them.
/// It is global because all devices opened on one card share its primary context.
static CAPTURE: Mutex<()> = Mutex::new(());

/// Turns the driver's status into an [`Error`] that says what was being done.
trait OrFail<T> {
    fn or_fail(self, action: &'static str) -> Result<T>;
}

impl<T> OrFail<T> for Result<T, DriverError> {
    fn or_fail(self, action: &'static str) -> Result<T> {
        self.map_err(|error| Error::Driver {
            action,
            code: error.0 as u32,
            description: describe(error),
        })
    }
}

impl OrFail<()> for CUresult {
    fn or_fail(self, action: &'static str) -> Result<()> {
        self.result().or_fail(action)
    }
}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => text.to_string_lossy().into_owned(),
        Err(_) => "unknown error".into(),
    }
}

/// The outcome of allocating `bytes`, with exhaustion told apart from other failures.
fn allocated<T>(outcome: Result<T, DriverError>, bytes: usize) -> Result<T> {
    match outcome {
        Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Err(Error::OutOfMemory {
            bytes: bytes as u128,
        }),
        other => other.or_fail("allocate memory"),
    }
}

/// Makes a context current, as each thread must before it calls the driver.
///
/// cudarc's `bind_to_thread` also fails, once, with any error that it has put aside. That would skip
/// the wait or the ordering that keeps memory alive.
fn bind(context: &CudaContext) -> Result<()> {
    let action = "bind its context";
    if result::ctx::get_current().or_fail(action)? == Some(context.cu_ctx()) {
        return Ok(());
    }
    // SAFETY: the context is live.
    unsafe { result::ctx::set_current(context.cu_ctx()) }.or_fail(action)
}

/// A card's context, and the modules loaded into it.
struct Gpu {
    context: Arc<CudaContext>,
    modules: ModuleCache<Module>,
    memory_bytes: usize,
    has_memory_pools: bool,
}

impl Gpu {
    fn bind(&self) -> Result<()> {
        bind(&self.context)
    }

    fn synchronize(&self) -> Result<()> {
        let _no_capture = lock(&CAPTURE);
        self.bind()?;
        result::ctx::synchronize().or_fail("synchronise the device")
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // The modules go next, and their kernels may still be running.
        // This fails only in a dead context, where nothing runs.
        let _ = self.synchronize();
    }
}

/// Opens a card, giving its description and a first stream.
pub(super) fn open(ordinal: usize) -> Result<(Card, Stream)> {
    let count = count_cards()?;
    if ordinal >= count {
        return Err(Error::NoCard { ordinal, count });
    }
    let (card, gpu) = describe_card(CudaContext::new(ordinal).or_fail("open the device")?)?;
    Ok((card, Stream::new(gpu)?))
}

/// The same in the context of one of cudarc's streams, which is the first.
pub(crate) fn open_on(stream: &Arc<CudaStream>) -> Result<(Card, Stream)> {
    count_cards()?;
    let (card, gpu) = describe_card(stream.context().clone())?;
    Ok((card, Stream::shared(gpu, stream)?))
}

fn describe_card(context: Arc<CudaContext>) -> Result<(Card, Arc<Gpu>)> {
    let attribute = |which| {
        let value = context.attribute(which).or_fail("describe the device")?;
        Ok::<_, Error>(value as u32)
    };
    // SAFETY: the handle comes from an open context.
    let memory_bytes = unsafe { result::device::total_mem(context.cu_device()) };
    let card = Card {
        name: context.name().or_fail("describe the device")?,
        sm: attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        shared_bytes_per_block: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        fp32_to_fp64_ratio: attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
        clock_khz: attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        memory_bytes: memory_bytes.or_fail("describe the device")?,
    };
    if card.sm < OLDEST_SM {
        let Card { name: card, sm, .. } = card;
        return Err(Error::OldCard { card, sm });
    }
    let gpu = Gpu {
        has_memory_pools: attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
        memory_bytes: card.memory_bytes,
        modules: ModuleCache::new(),
        context,
    };
    Ok((card, Arc::new(gpu)))
}

/// Starts the driver and asks how many cards it has.
fn count_cards() -> Result<usize> {
    // SAFETY: this loads only the NVIDIA driver's library, which may be loaded at any time.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoDriver);
    }
    match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => return Ok(0),
        // The toolkit's stand-in for linking, with no driver behind it.
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => return Err(Error::NoDriver),
        other => other.or_fail("start")?,
    }
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.or_fail("give its version")?;
    if version < OLDEST_DRIVER {
        let (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
        return Err(Error::OldDriver { major, minor });
    }
    Ok(result::device::get_count().or_fail("count devices")? as usize)
}
