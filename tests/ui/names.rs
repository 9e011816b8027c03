use oxiblas::{Complex32, MatrixRef, gpu_kernel, gpu_module};

const OUTSIDE: usize = 4;

#[gpu_module]
mod helpers {
    fn hidden() {}
}

#[gpu_kernel]
fn misspelt_variable(values: &mut [f32]) {
    valeus[0] = 0.0;
}

#[gpu_kernel]
fn misspelt_function(y: &mut [usize]) {
    y[0] = thread::global_X();
}

#[gpu_kernel]
fn misspelt_method(z: &mut [Complex32]) {
    z[0] = z[0].cojn();
}

#[gpu_kernel]
fn method_as_field(y: &mut [usize]) {
    y[0] = y.len;
}

#[gpu_kernel]
fn host_constant(y: &mut [usize]) {
    y[0] = OUTSIDE;
}

#[gpu_kernel(uses(helpers))]
fn private_function() {
    helpers::hidden();
}

#[gpu_kernel]
fn private_field(a: MatrixRef<f32>) {
    let _ = a.base;
}

#[gpu_kernel]
fn heap() {
    let _values: Vec<f32> = Vec::new();
}

#[gpu_kernel]
fn printing() {
    format!("here");
}

#[gpu_kernel]
fn iterator(x: &[f32], y: &mut [f32]) {
    y[0] = x.iter().sum();
}

fn main() {
    let _ = OUTSIDE;
}
