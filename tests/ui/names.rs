use oxiblas::{Complex32, MatrixRef, gpu_kernel, gpu_module};

const OUTSIDE: usize = 4;

#[gpu_module]
mod helpers {
    pub const TAPS: usize = 3;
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
fn adapters_out_of_order(x: &[f32], y: &mut [f32]) {
    y[0] = x.iter().map(|x| x * x).skip(1).sum();
}

#[gpu_kernel]
fn host_constant_as_pattern(y: &mut [usize]) {
    y[0] = match y[1] {
        OUTSIDE => 1,
        _ => 2,
    };
}

#[gpu_module]
mod others {
    pub const TAPS: usize = 2;
}

#[gpu_kernel(uses(helpers, others))]
fn ambiguous(y: &mut [usize]) {
    y[0] = TAPS;
}

#[gpu_kernel]
fn rival_methods(y: &mut [i32]) {
    trait Near {
        fn abs(self) -> i32;
    }
    impl Near for i32 {
        fn abs(self) -> i32 {
            self ^ 1
        }
    }
    fn second<T: Near>(pair: (T, i32)) -> i32 {
        pair.1.abs()
    }
    y[0] = second((y[1], y[2]));
}

#[gpu_kernel]
fn borrowed_iterator(x: &[f32], y: &mut [f32]) {
    let mut rest = x.iter();
    y[0] = (&mut rest).take(2).sum();
    y[1] = rest.sum();
}

fn main() {
    let _ = OUTSIDE;
}
