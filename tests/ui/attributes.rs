use oxiblas::{gpu_epilogue, gpu_kernel, gpu_module};

#[gpu_kernel]
fn unlisted<T>(y: &mut [T]) {}

#[gpu_kernel(BLOKC = [1])]
fn misspelt<const BLOCK: u32>() {}

#[gpu_kernel(block = 64)]
fn unknown_option() {}

#[gpu_kernel]
fn returns() -> f32 {
    1.0
}

#[gpu_kernel]
fn single_reference(total: &mut f32) {}

#[gpu_kernel]
fn conditional(y: &mut [f32]) {
    #[cfg(debug_assertions)]
    let _ = y[0];
}

#[gpu_module]
mod with_a_static {
    static TABLE: [f32; 2] = [1.0, 2.0];
}

#[gpu_epilogue]
fn without_an_entry(product: f32) -> f32 {
    product
}

fn main() {}
