use oxiblas::{Complex32, Complex64, MatrixRef, gpu_kernel};

#[gpu_kernel]
fn mixed_precisions(x: &[f32], y: &mut [f64]) {
    y[0] = y[1] * x[0];
}

#[gpu_kernel]
fn mixed_complex(x: &[Complex32], y: &mut [Complex64]) {
    y[0] = x[0];
}

#[gpu_kernel]
fn real_for_complex(y: &mut [Complex32]) {
    y[0] = 1.0;
}

#[gpu_kernel]
fn narrow_index(i: u32, y: &mut [f32]) {
    y[i] = 0.0;
}

#[gpu_kernel]
fn integer_for_float(y: &mut [f32]) {
    y[0] = 1;
}

#[gpu_kernel]
fn number_as_condition(n: u32, y: &mut [f32]) {
    if n {
        y[0] = 1.0;
    }
}

#[gpu_kernel]
fn literal_too_large(y: &mut [u8]) {
    y[0] = 256;
}

#[gpu_kernel]
fn missing_else(y: &mut [f32]) {
    y[0] = if y[1] > 0.0 { 1.0 };
}

#[gpu_kernel]
fn complex_cast(x: &[Complex32], y: &mut [f32]) {
    y[0] = x[0] as f32;
}

#[gpu_kernel]
fn one_index_for_a_matrix(a: MatrixRef<f32>, y: &mut [f32]) {
    y[0] = a[3];
}

#[gpu_kernel]
fn unknown_type() {
    let _tile = shared::alloc();
}

#[gpu_kernel(T = [f32, f64])]
fn one_variant_fails<T>(y: &mut [T]) {
    y[0] = 1.0f32;
}

#[gpu_kernel(T = [f32, u32])]
fn bound_not_met<T: Real>(n: u32) {}

fn main() {}

#[gpu_kernel]
fn printing_a_view(a: oxiblas::MatrixRef<f32>) {
    println!("{a:?}");
}

#[gpu_kernel]
fn absent_reference(x: &[f32], y: &mut [f32]) {
    y[0] = *x.iter().max().unwrap();
}

#[gpu_kernel]
fn destructor() {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {}
    }
}
