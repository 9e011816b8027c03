//! Compiling PTX with the driver.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute::*, CUjit_option::*};
use cudarc::driver::{CudaContext, result};
use oxiblas_core::kernel::Kernel;

use super::{OrFail, bind, describe};
use crate::{Error, Result};

const LOG_BYTES: usize = 16 << 10;

/// A kernel's module and its one entry.
pub(super) struct Module {
    context: Arc<CudaContext>,
    handle: sys::CUmodule,
    pub function: sys::CUfunction,
    /// Where each parameter starts among the packed ones, if they must be passed one by one.
    ///
    /// The driver aligns a tensor map within the card's constant bank, in which the parameters start
    /// at an address that depends on the card. So only the driver can pack those.
    pub separate_params: Option<Vec<u32>>,
}

// SAFETY: the driver's module and function handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above, and nothing changes them after loading.
unsafe impl Sync for Module {}

impl Module {
    /// Loads `kernel` into `context`, which is current.
    pub fn load(context: &Arc<CudaContext>, kernel: &'static Kernel) -> Result<Self> {
        let refused = |log| Error::Load {
            kernel: kernel.name,
            log,
        };
        let c_string = |text| CString::new(text).map_err(|error| refused(error.to_string()));
        let (ptx, name) = (c_string(kernel.ptx)?, c_string(kernel.name)?);

        let mut log = vec![0u8; LOG_BYTES];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        // The driver takes an integer option in place of the pointer, not behind it.
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(LOG_BYTES),
        ];
        let mut handle = ptr::null_mut();
        // SAFETY: the text ends in NUL, each option has its value, and the log is that long.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &mut handle,
                ptx.as_ptr().cast(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        if let Err(error) = status.result() {
            let log = String::from_utf8_lossy(&log);
            let log = log.split('\0').next().unwrap_or_default();
            let message = format!("{}\n{log}", describe(error));
            return Err(refused(message.trim_end().into()));
        }

        let mut module = Self {
            context: context.clone(),
            handle,
            function: ptr::null_mut(),
            separate_params: None,
        };
        let offsets = || oxiblas_sim::param_offsets(kernel.ptx);
        module.separate_params = (kernel.ptx.contains(".param .align 64").then(offsets))
            .transpose()
            .map_err(|error| refused(error.to_string()))?;
        // SAFETY: the module was just loaded.
        module.function = unsafe { result::module::get_function(handle, name) }
            .map_err(|error| refused(describe(error)))?;
        if kernel.shared_bytes > 0 {
            // Without this a block gets 48 KiB at most, its static shared memory included.
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function belongs to the live module.
            unsafe { sys::cuFuncSetAttribute(module.function, limit, kernel.shared_bytes as i32) }
                .or_fail("raise a kernel's limit on shared memory")?;
        }
        Ok(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if bind(&self.context).is_ok() {
            // SAFETY: a module is dropped unused, or after its device has been synchronised.
            let _ = unsafe { sys::cuModuleUnload(self.handle) };
        }
    }
}
