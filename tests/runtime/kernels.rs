//! Kernels that several groups of tests launch.

use oxiblas::kernel::{Arch, Kernel};
use oxiblas::{Complex32, gpu_kernel};

#[gpu_kernel]
pub fn scale(factor: Complex32, x: &[Complex32], y: &mut [Complex32]) {
    let i = thread::global_x();
    if i < y.len() {
        y[i] = factor * x[i];
    }
}

#[gpu_kernel(threads = 32)]
pub fn accumulate(x: &[u32], sum: &mut [u32]) {
    let i = thread::global_x();
    if i < sum.len() {
        sum[i] += x[i];
    }
}

/// The line of the read in `gather`.
pub const GATHER_LINE: u32 = line!() + 7;

#[gpu_kernel(threads = 32)]
pub fn gather(positions: &[u32], x: &[u32], y: &mut [u32]) {
    let i = thread::global_x();
    if i < y.len() {
        let position = positions[i] as usize;
        let value = x[position];
        y[i] = value;
    }
}

/// A descriptor that the compiler did not make, with no arguments and no valid PTX.
pub const BROKEN: Kernel = Kernel {
    name: "broken",
    ptx: ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry broken()\n{\n    frobnicate;\n}\n",
    arch: Arch {
        sm: 75,
        exact: false,
    },
    block: [32, 1, 1],
    cluster: [1, 1, 1],
    early_start: false,
    shared_bytes: 0,
    params: &[],
    checked: false,
    checks: &[],
    log_words: 0,
    prints: &[],
    files: &[],
    lines: &[],
};
