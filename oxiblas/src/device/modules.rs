//! The modules that a device has loaded.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use oxiblas_core::kernel::Kernel;

use super::lock;
use crate::Result;

/// A key for a kernel that costs nothing to compute: its address.
pub(super) fn key_of(kernel: &'static Kernel) -> usize {
    std::ptr::from_ref(kernel).addr()
}

/// Each kernel's module, from its first use until the device is closed.
pub(super) struct ModuleCache<M>(Mutex<BTreeMap<usize, Arc<M>>>);

impl<M> ModuleCache<M> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_load(
        &self,
        kernel: &'static Kernel,
        load: impl FnOnce() -> Result<M>,
    ) -> Result<Arc<M>> {
        if let Some(module) = lock(&self.0).get(&key_of(kernel)) {
            return Ok(module.clone());
        }
        // Compiling is slow, so other threads keep launching meanwhile.
        let module = Arc::new(load()?);
        let mut modules = lock(&self.0);
        Ok(modules.entry(key_of(kernel)).or_insert(module).clone())
    }
}
