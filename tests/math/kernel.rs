//! Every function behind one signature: two numbers in, two out.

use oxiblas::{Buffer, Device, Grid, Real, Result, gpu_kernel, gpu_module};

pub use functions::Function;

#[gpu_module]
mod functions {
    #[derive(Debug)]
    pub enum Function {
        SinCos,
        SinCosPi,
        Exp,
        Ln,
        Tan,
        AsinAcos,
        Exp2,
        Log2Log10,
        SinhCosh,
        Tanh,
        Atan2,
        Hypot,
        Powf,
        FromPolar,
        ComplexExp,
        ComplexLn,
        ComplexSqrt,
        ComplexInv,
        ComplexDiv,
        ComplexPowi,
        FastSinCos,
        FastExp,
        FastLn,
        FastSqrt,
        FastRsqrt,
        FastRecip,
    }
}

#[gpu_kernel(T = [f32, f64], threads = 64, uses(functions))]
fn evaluate<T: Real>(function: Function, inputs: &[[T; 4]], outputs: &mut [[T; 2]]) {
    let i = thread::global_x();
    if i >= inputs.len() {
        return;
    }
    let [x, y, u, v] = inputs[i];
    let (z, single) = (Complex::new(x, y), x as f32);
    let parts = |z: Complex<T>| (z.re, z.im);
    let (first, second) = match function {
        Function::SinCos => (x.sin(), x.cos()),
        Function::SinCosPi => x.sin_cos_pi(),
        Function::Exp => (x.exp(), 0.0),
        Function::Ln => (x.ln(), 0.0),
        Function::Tan => (x.tan(), 0.0),
        Function::AsinAcos => (x.asin(), x.acos()),
        Function::Exp2 => (x.exp2(), 0.0),
        Function::Log2Log10 => (x.log2(), x.log10()),
        Function::SinhCosh => (x.sinh(), x.cosh()),
        Function::Tanh => (x.tanh(), 0.0),
        Function::Atan2 => (y.atan2(x), x.atan()),
        Function::Hypot => (x.hypot(y), 0.0),
        Function::Powf => (x.powf(y), 0.0),
        Function::FromPolar => parts(Complex::from_polar(x, y)),
        Function::ComplexExp => parts(z.exp()),
        Function::ComplexLn => parts(z.ln()),
        Function::ComplexSqrt => parts(z.sqrt()),
        Function::ComplexInv => parts(z.inv()),
        Function::ComplexDiv => parts(z / Complex::new(u, v)),
        Function::ComplexPowi => parts(z.powi(u as i32)),
        Function::FastSinCos => {
            let z = Complex::fast_cis(single);
            (z.im as T, z.re as T)
        }
        Function::FastExp => (single.fast_exp() as T, 0.0),
        Function::FastLn => (single.fast_ln() as T, 0.0),
        Function::FastSqrt => (single.fast_sqrt() as T, 0.0),
        Function::FastRsqrt => (single.fast_rsqrt() as T, 0.0),
        Function::FastRecip => (single.fast_recip() as T, 0.0),
    };
    outputs[i] = [first, second];
}

pub fn run<T: Real>(function: Function, inputs: &[[T; 4]]) -> Result<Vec<[T; 2]>> {
    let device = Device::auto()?;
    let poison = [T::from_f64(-7.7e7); 2];
    let mut outputs = Buffer::from_slice(&device, &vec![poison; inputs.len()])?;
    let (grid, inputs) = (
        Grid::covering(inputs.len()),
        Buffer::from_slice(&device, inputs)?,
    );
    evaluate::variant::<T>()?.launch(&device, grid, function, &inputs, &mut outputs)?;
    outputs.to_vec()
}
