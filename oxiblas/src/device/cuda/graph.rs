//! The driver's executable graphs.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED};

use super::{CAPTURE, Gpu, OrFail, Stream};
use crate::Result;
use crate::device::backend::{Backend, Command};
use crate::device::lock;

/// A list of commands that the driver starts with one call.
pub(crate) struct Graph {
    gpu: Arc<Gpu>,
    handle: sys::CUgraphExec,
}

// SAFETY: any thread may use a graph, but only one at a time, so this is not `Sync`.
unsafe impl Send for Graph {}

impl Graph {
    /// Builds the graph for the device of `stream`, which must have loaded the kernels.
    pub fn new(stream: &Stream, commands: &[Command<'_>]) -> Result<Self> {
        // On a stream of its own, the capture cannot pick up other threads' work.
        let mut private = Stream::new(stream.gpu.clone())?;
        private.captures = true;
        let on = private.bind()?;
        let capturing = lock(&CAPTURE);
        // SAFETY: the stream is live. The relaxed mode puts no limits on other threads.
        unsafe { sys::cuStreamBeginCapture_v2(on, CU_STREAM_CAPTURE_MODE_RELAXED) }
            .or_fail("begin a capture")?;
        // SAFETY: a capturing stream runs nothing.
        let captured = unsafe { private.run_all(commands) };
        // SAFETY: the stream is live. The capture must end even if a command failed.
        let template = unsafe { result::stream::end_capture(on) }.or_fail("end a capture");
        drop(capturing);

        let template = match template {
            Ok(template) => template,
            Err(error) => return captured.and(Err(error)),
        };
        let mut handle = ptr::null_mut();
        let instantiated = captured.and_then(|()| {
            // SAFETY: the template is live.
            unsafe { sys::cuGraphInstantiateWithFlags(&mut handle, template, 0) }
                .or_fail("instantiate a graph")
        });
        // SAFETY: the template is live, and the executable graph does not depend on it.
        let _ = unsafe { sys::cuGraphDestroy(template) };
        instantiated?;
        let gpu = stream.gpu.clone();
        Ok(Self { gpu, handle })
    }

    /// # Safety
    /// As for [`Backend::run`], for each command.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are live, and the caller answers for the memory.
        unsafe { sys::cuGraphLaunch(self.handle, stream.bind()?) }.or_fail("launch a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the handle is live, and the driver keeps a running graph until it ends.
            let _ = unsafe { sys::cuGraphExecDestroy(self.handle) };
        }
    }
}
