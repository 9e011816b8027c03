//! `launch`: the host's time for a warm call, beside a raw launch of the same PTX.

use std::ffi::{CString, c_void};
use std::ptr;
use std::time::Instant;

use anyhow::{Context, Result};
use cudarc::driver::result::module;
use cudarc::driver::sys::{self, CUfunction_attribute::*};
use oxiblas::launch::KernelLaunch;
use oxiblas::{AsStream, Buffer, Complex32, Gemm, Grid, Layout, Matrix, Stream, gpu_kernel};
use oxiblas_suite::timing::median;

use crate::Bench;
use crate::case::Case;
use crate::report::Measurement;

const BURSTS: usize = 51;
/// Few enough that the driver's queue never fills, which would time the device instead.
const CALLS: usize = 200;

#[gpu_kernel(threads = 32)]
fn increment(x: &mut [u32]) {
    x[thread::global_x()] += 1;
}

pub fn run(bench: &Bench, case: Case<'_>) -> Result<Vec<Measurement>> {
    case.finish()?;
    let stream = bench.device.as_stream();
    let mut x = Buffer::zeros(stream, 32)?;
    let kernel = compare("launch:kernel", stream, |stream| {
        increment::launch(stream, Grid::blocks(1), &mut x)
    })?;

    let matrix = || Matrix::<Complex32>::zeros(stream, 4, 4, Layout::ColMajor);
    let (a, b, mut c) = (matrix()?, matrix()?, matrix()?);
    let gemm = compare("launch:gemm", stream, |stream| {
        let gemm = Gemm::new(a.view(), b.view()).on(stream);
        gemm.run(Complex32::I, Complex32::ZERO, c.view_mut())
    })?;
    Ok(vec![kernel, gemm])
}

/// Times `call`, which launches one kernel, and then the driver alone with what it passed.
fn compare(
    case: &str,
    stream: &Stream,
    mut call: impl FnMut(&Stream) -> oxiblas::Result<()>,
) -> Result<Measurement> {
    let handle = stream.cuda_handle()?.context("`launch` needs a GPU")?;
    let graph = stream.capture(&mut call)?;
    let raw = RawLaunch::load(graph.launches().next().context("nothing was launched")?)?;

    let burst = |call: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        let start = Instant::now();
        (0..CALLS).try_for_each(|_| call())?;
        let elapsed = start.elapsed();
        stream.synchronize()?;
        Ok(elapsed.as_secs_f64() * 1e6 / CALLS as f64)
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..BURSTS {
        ours.push(burst(&mut || Ok(call(stream)?))?);
        // SAFETY: the graph keeps the arguments alive, and nothing uses them on another stream.
        theirs.push(burst(&mut || unsafe { raw.run(handle) })?);
    }
    Ok(Measurement {
        vendor: Some(("cuLaunchKernel", median(theirs))),
        ..Measurement::new(case, median(ours))
    })
}

/// A recorded launch with a module of its own, which stays loaded until the process ends.
struct RawLaunch<'a> {
    launch: &'a KernelLaunch<'a>,
    function: sys::CUfunction,
}

impl<'a> RawLaunch<'a> {
    fn load(launch: &'a KernelLaunch<'a>) -> Result<Self> {
        let kernel = launch.kernel;
        let (ptx, name) = (CString::new(kernel.ptx)?, CString::new(kernel.name)?);
        let shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the text ends in NUL, and each handle comes from the call before.
        unsafe {
            let function = module::get_function(module::load_data(ptx.as_ptr().cast())?, name)?;
            sys::cuFuncSetAttribute(function, shared_limit, kernel.shared_bytes as i32).result()?;
            Ok(Self { launch, function })
        }
    }

    /// # Safety
    /// The memory that the parameters point to is live, and is used on no other stream.
    unsafe fn run(&self, stream: sys::CUstream) -> Result<()> {
        let KernelLaunch {
            kernel,
            blocks,
            params,
            ..
        } = self.launch;
        let size = params.len();
        // CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE and CU_LAUNCH_PARAM_END.
        let mut extra = [1, params.as_ptr() as usize, 2, &raw const size as usize, 0];
        let extra = extra.as_mut_ptr().cast::<*mut c_void>();
        let ([gx, gy, gz], [bx, by, bz]) = (*blocks, kernel.block);
        let (f, shared, none) = (self.function, kernel.shared_bytes, ptr::null_mut());
        // SAFETY: the parameters are the kernel's own, and the caller answers for the memory.
        unsafe { sys::cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, none, extra) }
            .result()?;
        Ok(())
    }
}
