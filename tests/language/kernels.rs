//! Variants, launchers, arguments and modules.

use oxiblas::bytemuck::{Pod, Zeroable};
use oxiblas::{
    Buffer, Complex, Complex32, ComplexTransform, Device, Error, Grid, Real, Result, Scalar,
    VectorMut, VectorRef, gpu_kernel, gpu_module,
};

use crate::both::poisoned;

#[gpu_kernel(
    T = [f32, f64],
    TX = [ComplexTransform::None, ComplexTransform::Conjugate],
    BLOCK = [128, 256],
    threads = BLOCK,
    only = size_of::<T>() == 4 || BLOCK == 128,
)]
pub fn axpy<T: Real, const TX: ComplexTransform, const BLOCK: u32>(
    alpha: Complex<T>,
    x: &[Complex<T>],
    y: &mut [Complex<T>],
) {
    let i = thread::global_x();
    if i < y.len() {
        y[i] += alpha * TX.apply(x[i]);
    }
}

fn conjugated_sum<T: Real>() -> Result<()> {
    let device = Device::auto()?;
    let z = |re: usize, im: usize| Complex::new(T::from_f64(re as f64), T::from_f64(im as f64));
    let x = Buffer::from_slice(&device, &(0..300).map(|i| z(i, 2)).collect::<Vec<_>>())?;
    let mut y = Buffer::from_slice(&device, &[z(1, 1); 300])?;
    let kernel = axpy::variant::<T>(ComplexTransform::Conjugate, 128)?;
    kernel.launch(&device, Grid::covering(300), z(0, 1), &x, &mut y)?;
    assert_eq!(
        y.to_vec()?,
        (0..300).map(|i| z(3, i + 1)).collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
fn a_generic_caller_reaches_each_precision() -> Result<()> {
    conjugated_sum::<f32>()?;
    conjugated_sum::<f64>()
}

#[test]
fn only_the_listed_combinations_exist() -> Result<()> {
    let names: Vec<&str> = axpy::kernels().iter().map(|kernel| kernel.name).collect();
    let suffixes = [
        "f32_none_128",
        "f32_none_256",
        "f32_conjugate_128",
        "f32_conjugate_256",
        "f64_none_128",
        "f64_conjugate_128",
    ];
    assert_eq!(names, suffixes.map(|suffix| format!("axpy_{suffix}")));
    let chosen = axpy::variant::<f32>(ComplexTransform::None, 256)?.kernel();
    assert_eq!(
        (chosen.ptx, chosen.block),
        (axpy::F32_NONE_256, [256, 1, 1])
    );

    let missing = axpy::variant::<f64>(ComplexTransform::None, 256).unwrap_err();
    assert!(matches!(missing, Error::NoVariant { .. }));
    assert_eq!(
        missing.to_string(),
        "kernel `axpy` has no variant for T = f64, TX = None, BLOCK = 256"
    );
    Ok(())
}

#[gpu_module]
mod base {
    pub const TAPS: usize = 3;

    pub fn weighted<const N: usize>(weights: [f32; N], samples: &[f32]) -> f32 {
        let mut sum = 0.0;
        for tap in 0..N {
            sum += weights[tap] * samples[tap];
        }
        sum
    }
}

#[gpu_module(uses(base))]
pub mod filter {
    use super::base::TAPS;
    use super::{Pod, Zeroable};

    /// Fields of every width, so that padding matters.
    pub struct Settings<'a> {
        pub enabled: bool,
        pub weights: [f32; TAPS],
        pub shift: i8,
        pub bias: (u16, f64),
        pub samples: &'a [f32],
    }

    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[bytemuck(crate = "oxiblas::bytemuck")]
    pub struct Response {
        pub value: f32,
        pub echo: Complex32,
        pub position: [u16; 2],
    }

    impl Settings<'_> {
        pub fn respond(&self, at: usize) -> Response {
            let value = if self.enabled {
                weighted(self.weights, &self.samples[at..])
            } else {
                0.0
            };
            let echo = Complex::new(self.shift as f32, self.bias.1 as f32);
            Response {
                value,
                echo,
                position: [at as u16, self.bias.0],
            }
        }
    }
}
use filter::{Response, Settings};

#[gpu_kernel(threads = 2, uses(filter))]
fn respond(settings: Settings, responses: &mut [Response]) {
    responses[thread::x()] = settings.respond(thread::x());
}

#[test]
fn structs_are_arguments_and_elements() -> Result<()> {
    let device = Device::auto()?;
    let samples = Buffer::from_slice(&device, &[1.0, 2.0, 3.0, 4.0])?;
    let settings = Settings {
        enabled: true,
        weights: [1.0, 10.0, 100.0],
        shift: -5,
        bias: (60_000, 0.25),
        samples: samples.as_slice(),
    };
    let mut responses = poisoned(&device, 2)?;
    respond::launch(&device, Grid::blocks(1), settings, &mut responses)?;
    let response = |value, at| Response {
        value,
        echo: Complex32::new(-5.0, 0.25),
        position: [at, 60_000],
    };
    assert_eq!(
        responses.to_vec()?,
        [response(321.0, 0), response(432.0, 1)]
    );
    Ok(())
}

#[gpu_kernel(threads = [2, 3, 4])]
fn positions(out: &mut [[u32; 4]]) {
    let place = [
        thread::global_x(),
        thread::global_y(),
        thread::global_z(),
        grid::blocks(),
    ];
    out[block::index() * block::threads() + thread::index()] = place.map(|value| value as u32);
}

#[test]
fn launches_have_three_dimensions() -> Result<()> {
    let device = Device::auto()?;
    let mut out = poisoned(&device, 24 * 12)?;
    positions::launch(&device, Grid::covering([5, 4, 8]), &mut out)?;
    for (i, found) in (0..).zip(out.to_vec()?) {
        let (block, thread) = (i / 24, i % 24);
        assert_eq!(
            found,
            [
                block % 3 * 2 + thread % 2,
                block / 3 % 2 * 3 + thread / 2 % 3,
                block / 6 * 4 + thread / 6,
                12
            ]
        );
    }
    Ok(())
}

#[gpu_kernel(threads = 32)]
fn scale(factor: Scalar<Complex32>, x: VectorRef<Complex32>, y: VectorMut<Complex32>) {
    if thread::x() < x.len() {
        y[thread::x()] = factor.get() * x[thread::x()];
    }
}

#[test]
fn views_bring_their_increments_and_conjugation() -> Result<()> {
    let (device, z) = (Device::auto()?, Complex32::new);
    let x = Buffer::from_slice(&device, &[z(1.0, 1.0), z(9.0, 9.0), z(2.0, 3.0)])?;
    let factor = Buffer::from_slice(&device, &[z(2.0, 0.0)])?;
    let mut y = poisoned(&device, 2)?;
    let backwards = VectorRef::new(&x, 2, -2)?.conjugate();
    scale::launch(
        &device,
        Grid::blocks(1),
        (&factor).into(),
        backwards,
        VectorMut::new(&mut y, 2, 1)?,
    )?;
    assert_eq!(y.to_vec()?, [z(4.0, -6.0), z(2.0, -2.0)]);
    Ok(())
}

#[gpu_kernel(N = [2, 5], threads = 1)]
fn mirror<const N: usize>(values: [u8; N], out: &mut [u8]) {
    let mut both = [0; 2 * N];
    for i in 0..N {
        (both[i], both[2 * N - 1 - i]) = (values[i], values[i]);
    }
    *out.chunk_mut(0) = both;
}

#[test]
fn array_lengths_follow_const_parameters() -> Result<()> {
    let device = Device::auto()?;
    let mut out = poisoned(&device, 4)?;
    mirror::variant(2)?.launch(&device, Grid::blocks(1), [1, 2], &mut out)?;
    assert_eq!(out.to_vec()?, [1, 2, 2, 1]);
    let mismatch = mirror::variant(5)?.launch(&device, Grid::blocks(1), [1, 2], &mut out);
    assert!(matches!(mismatch, Err(Error::ArgumentLayout { .. })));
    Ok(())
}

#[gpu_kernel(threads = 32)]
fn wide_product(factors: &[[u32; 2]], out: &mut [[u32; 2]]) {
    let [a, b] = factors[thread::x()];
    // SAFETY: arithmetic on registers.
    out[thread::x()] = unsafe {
        ptx!(
            ".reg .b64 wide;",
            "mul.wide.{a:type} wide, {a}, {other};",
            "mov.b64 {out}, wide;",
            other = b,
            pure
        )
    };
}

#[test]
fn inline_ptx_takes_variables_and_gives_arrays() -> Result<()> {
    let device = Device::auto()?;
    let factors = &crate::both::inputs::<u32, 2>()[..32];
    let mut out = poisoned(&device, 32)?;
    wide_product::launch(
        &device,
        Grid::blocks(1),
        &Buffer::from_slice(&device, factors)?,
        &mut out,
    )?;
    for (&[a, b], [low, high]) in factors.iter().zip(out.to_vec()?) {
        assert_eq!(
            u64::from(high) << 32 | u64::from(low),
            u64::from(a) * u64::from(b)
        );
    }
    Ok(())
}
