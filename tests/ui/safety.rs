use oxiblas::{MatrixRef, gpu_kernel};

#[gpu_kernel]
fn write_through_shared_reference(x: &[f32]) {
    x[0] = 1.0;
}

#[gpu_kernel]
fn write_to_an_input_view(a: MatrixRef<f32>) {
    a[(0, 0)] = 1.0;
}

#[gpu_kernel]
fn immutable_variable(y: &mut [u32]) {
    let total = 0;
    total += y[0];
}

#[gpu_kernel]
fn unchecked_access(y: &mut [f32]) {
    *y.get_unchecked_mut(0) = 1.0;
}

#[gpu_kernel]
fn raw_pointer(y: &mut [f32]) {
    *y.as_mut_ptr() = 1.0;
}

#[gpu_kernel]
fn inline_ptx() {
    ptx!("trap;");
}

#[gpu_kernel]
fn constant_index(y: &mut [f32]) {
    y[0] = [1.0, 2.0][2];
}

#[gpu_kernel]
fn incomplete_match(n: u8, y: &mut [f32]) {
    y[0] = match n {
        0..=100 => 1.0,
        102.. => 2.0,
    };
}

#[gpu_kernel]
fn atomic_on_a_variable() {
    let mut count = 0u32;
    atomic::add(&mut count, 1);
}

#[gpu_kernel]
fn two_spaces(y: &mut [f32]) {
    let own: &mut f32 = shared::alloc();
    *(if y[0] > 0.0 { own } else { &mut y[1] }) = 0.0;
}

#[gpu_kernel(threads = 48)]
fn partial_warp(y: &mut [f32]) {
    y[0] = block::sum(1.0);
}

fn main() {}
