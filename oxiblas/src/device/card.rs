//! What dispatch may know about a card.

use oxiblas_core::kernel::Kernel;

use crate::{Error, Result};

/// The name and capabilities of a GPU, or of the one that the simulator poses as.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Card {
    /// The product's name.
    pub name: String,
    /// The compute capability times ten: 90 for an H100.
    pub sm: u32,
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that one block can have.
    pub shared_bytes_per_block: u32,
    /// How many times faster `f32` arithmetic is than `f64`: 2 on an H100, 64 on a GeForce.
    pub fp32_to_fp64_ratio: u32,
    /// The multiprocessors' highest clock rate.
    pub clock_khz: u32,
    /// The size of global memory.
    pub memory_bytes: usize,
}

impl Card {
    /// A typical card of the generation that `sm` belongs to. An H100 stands for later ones.
    pub(super) fn simulated(sm: u32) -> Self {
        let (model, multiprocessors, fp32_to_fp64_ratio, mhz, gib) = match sm {
            ..80 => ("T4", 40, 32, 1590, 16),
            80..86 => ("A100", 108, 2, 1410, 80),
            86..89 => ("A40", 84, 64, 1740, 48),
            89 => ("L40", 142, 64, 2490, 48),
            90.. => ("H100", 132, 2, 1980, 80),
        };
        Self {
            name: format!("simulated {model}"),
            sm,
            multiprocessors,
            shared_bytes_per_block: oxiblas_sim::shared_bytes_per_block(sm),
            fp32_to_fp64_ratio,
            clock_khz: mhz * 1000,
            memory_bytes: gib << 30,
        }
    }

    /// Checks that the card has the kernel's instructions and shared memory.
    pub fn check(&self, kernel: &Kernel) -> Result<()> {
        if !kernel.arch.runs_on(self.sm) {
            return Err(Error::Architecture {
                kernel: kernel.name,
                needs: kernel.arch,
                card: self.name.clone(),
                sm: self.sm,
            });
        }
        if kernel.shared_bytes > self.shared_bytes_per_block {
            return Err(Error::SharedMemory {
                kernel: kernel.name,
                bytes: kernel.shared_bytes,
                limit: self.shared_bytes_per_block,
            });
        }
        Ok(())
    }
}
