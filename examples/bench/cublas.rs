//! A cuBLAS handle on the device's default stream.

use anyhow::{Context, Result};
use cudarc::cublas::{result, sys};
use oxiblas::{AsStream, Device, Op};

/// The handle keeps its default math mode, which never uses TF32.
pub struct Cublas {
    pub handle: sys::cublasHandle_t,
    /// Keeps the stream alive.
    _device: Device,
}

impl Cublas {
    /// `None` on the simulator, or where cuBLAS is not installed.
    pub fn open(device: &Device) -> Result<Option<Self>> {
        let Some(stream) = device.as_stream().cuda_handle()? else {
            return Ok(None);
        };
        // SAFETY: this loads only NVIDIA's library.
        if !unsafe { sys::is_culib_present() } {
            eprintln!("cuBLAS is not on the library path, so only oxiblas is timed");
            return Ok(None);
        }
        let cublas = Self {
            handle: result::create_handle()?,
            _device: device.clone(),
        };
        // SAFETY: the handle was made in the stream's context, and does not outlive the stream.
        unsafe { result::set_stream(cublas.handle, stream.cast()) }?;
        Ok(Some(cublas))
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        let _ = unsafe { result::destroy_handle(self.handle) };
    }
}

/// A size as cuBLAS takes it.
pub fn int(size: usize) -> Result<i32> {
    i32::try_from(size).with_context(|| format!("cuBLAS takes no size as large as {size}"))
}

/// cuBLAS's name for an operation that the grammar of cases can spell.
pub fn operation(op: Op) -> sys::cublasOperation_t {
    match op {
        Op::N => sys::cublasOperation_t::CUBLAS_OP_N,
        Op::T => sys::cublasOperation_t::CUBLAS_OP_T,
        Op::C => sys::cublasOperation_t::CUBLAS_OP_C,
        Op::R => sys::cublasOperation_t::CUBLAS_OP_CONJG,
    }
}
