//! The driver's events.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUevent, CUevent_flags::*, CUresult};

use super::{Gpu, OrFail, Stream};
use crate::Result;
use crate::device::backend::Timing;

/// An event that has been recorded once.
pub(crate) struct Event {
    gpu: Arc<Gpu>,
    pub(super) handle: CUevent,
}

// SAFETY: the driver's events may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above, and by several at once.
unsafe impl Sync for Event {}

impl Event {
    pub(super) fn record(stream: &Stream, timing: Timing) -> Result<Self> {
        let on = stream.bind()?;
        let flags = match timing {
            Timing::On => CU_EVENT_DEFAULT,
            Timing::Off => CU_EVENT_DISABLE_TIMING,
        };
        let event = Self {
            handle: result::event::create(flags).or_fail("create an event")?,
            gpu: stream.gpu.clone(),
        };
        // SAFETY: both handles are live and belong to the current context.
        unsafe { sys::cuEventRecord(event.handle, on) }.or_fail("record an event")?;
        Ok(event)
    }

    pub fn synchronize(&self) -> Result<()> {
        self.gpu.bind()?;
        // SAFETY: the handle is live.
        unsafe { sys::cuEventSynchronize(self.handle) }.or_fail("wait for an event")
    }

    /// The time between two timed events that have passed; zero if `start` came later.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

        self.gpu.bind()?;
        let mut milliseconds = 0.0;
        // Built for CUDA 13, cudarc binds only a newer form, and panics if the driver lacks it.
        // SAFETY: the type is the entry point's declaration in cuda.h, and both events are live.
        let status = unsafe {
            match sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime".as_slice()) {
                Ok(elapsed) => elapsed(&mut milliseconds, start.handle, self.handle),
                Err(_) => CUresult::CUDA_ERROR_NOT_FOUND,
            }
        };
        status.or_fail("time two events")?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the handle is live, and the driver keeps a pending event until it passes.
            let _ = unsafe { sys::cuEventDestroy_v2(self.handle) };
        }
    }
}
