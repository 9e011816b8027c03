//! What a generic kernel's `variant` holds.

use std::fmt;
use std::marker::PhantomData;

use crate::kernel::Kernel;

/// The kernel behind a `launch` of the type `K`. That type is declared in the user's module, where
/// safe code could otherwise put any kernel in it.
pub struct Chosen<K> {
    kernel: &'static Kernel,
    launcher: PhantomData<fn(K) -> K>,
}

impl<K> Chosen<K> {
    /// # Safety
    /// `kernel` was compiled from the function, and for the types, that `K` stands for.
    pub unsafe fn new(kernel: &'static Kernel) -> Self {
        let launcher = PhantomData;
        Self { kernel, launcher }
    }

    /// What was chosen.
    pub fn kernel(self) -> &'static Kernel {
        self.kernel
    }
}

impl<K> Clone for Chosen<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Chosen<K> {}

impl<K> fmt::Debug for Chosen<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kernel.name)
    }
}
