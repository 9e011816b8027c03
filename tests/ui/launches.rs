use oxiblas::{Buffer, Device, Grid, Result, gpu_kernel};

#[gpu_kernel]
fn fill(value: f32, y: &mut [f32]) {
    y[thread::global_x()] = value;
}

#[gpu_kernel]
unsafe fn trusting(y: &mut [f32]) {
    *y.get_unchecked_mut(thread::global_x()) = 0.0;
}

fn wrong_types(device: &Device, single: &mut Buffer<f32>, double: &mut Buffer<f64>) -> Result<()> {
    fill::launch(device, Grid::blocks(1), 1.0f64, &mut *single)?;
    fill::launch(device, Grid::blocks(1), 1.0, double)?;
    fill::launch(device, Grid::blocks(1), 1.0, &*single)?;
    fill::launch(device, Grid::blocks(1), 1.0)
}

fn without_unsafe(device: &Device, y: &mut Buffer<f32>) -> Result<()> {
    trusting::launch(device, Grid::blocks(1), y)
}

fn main() {}
