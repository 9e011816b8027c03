use oxiblas::{gpu_kernel, gpu_module};

#[gpu_module(device_only)]
mod endless {
    pub fn factorial(n: u32) -> u32 {
        if n == 0 { 1 } else { n * factorial(n - 1) }
    }

    pub const CIRCULAR: usize = CIRCULAR + 1;

    pub struct Nest {
        inner: Nest,
    }
}

#[gpu_kernel(uses(endless))]
fn recursion(y: &mut [u32]) {
    y[0] = factorial(y[0]);
}

#[gpu_kernel(uses(endless))]
fn circular_constant(y: &mut [usize]) {
    y[0] = CIRCULAR;
}

#[gpu_kernel(uses(endless))]
fn circular_type() {
    let _nest: Nest;
}

#[gpu_kernel]
fn too_much_shared_memory() {
    let _tile: &mut [[f64; 256]; 256] = shared::alloc();
}

#[gpu_kernel]
fn runaway_unrolling(y: &mut [u32]) {
    #[unroll]
    for i in 0..1_000_000_000 {
        y[0] += i;
    }
}

#[gpu_kernel]
fn unrolling_without_bounds(y: &mut [u32]) {
    #[unroll]
    for i in 0..y.len() {
        y[i] = 0;
    }
}

#[gpu_kernel(threads = [64, 32])]
fn too_many_threads() {}

#[gpu_kernel(
    A = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11],
    B = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
    C = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10],
)]
fn too_many_variants<const A: u32, const B: u32, const C: u32>() {}

#[gpu_kernel(N = [3])]
fn failed_assertion<const N: usize>() {
    const { assert!(N.is_power_of_two(), "N must be a power of two") };
}

fn main() {}
