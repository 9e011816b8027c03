//! Device code for another crate to use: the binary beside this library.

#[oxiblas::gpu_module]
mod window {
    pub fn parabola<T: Real>(fraction: T) -> T {
        4.0 * fraction * (1.0 - fraction)
    }
}

/// Weights for the elements of an array of antennas.
#[oxiblas::gpu_module(uses(window))]
pub mod taper {
    /// The antennas.
    pub const ELEMENTS: usize = 4;

    /// The weight of one of them.
    pub fn weight<T: Real>(element: usize) -> T {
        parabola(element as T / ELEMENTS as T)
    }
}
