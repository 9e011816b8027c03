//! Complex arithmetic: its bits, and its range.

use oxiblas::{Buffer, Complex, Complex32, Device, Grid, Real, Result, gpu_kernel};
use oxiblas_suite::random::Random;
use oxiblas_suite::{narrow, widen};
use qd::Quad;

use crate::both::{assert_same, poisoned};

#[gpu_kernel(T = [f32, f64])]
fn operations<T: Real>(inputs: &[[Complex<T>; 3]], outputs: &mut [[Complex<T>; 10]]) {
    let i = thread::global_x();
    if i < inputs.len() {
        let [a, b, c] = inputs[i];
        let mut updated = c;
        updated -= a * b;
        let product = a * b;
        outputs[i] = [
            a / b,
            Complex::new(a.norm(), a.norm_sqr()),
            product,
            c + a * b,
            a * b + c,
            a * b - c,
            updated,
            product + c,
            2.0 * a.conj() / b.re - 0.5,
            -a,
        ];
    }
}

fn run<T: Real>(inputs: &[[Complex<T>; 3]]) -> Result<Vec<[Complex<T>; 10]>> {
    let device = Device::auto()?;
    let mut outputs = poisoned(&device, inputs.len())?;
    let (grid, inputs) = (
        Grid::covering(inputs.len()),
        Buffer::from_slice(&device, inputs)?,
    );
    operations::variant::<T>()?.launch(&device, grid, &inputs, &mut outputs)?;
    outputs.to_vec()
}

fn products_have_the_documented_bits<T: Real>() -> Result<()> {
    let mut random = Random::new(1);
    let inputs: Vec<[Complex<T>; 3]> = (0..1000)
        .map(|_| [(); 3].map(|()| narrow(random.normal())))
        .collect();
    let fused = |a: Complex<T>, b: Complex<T>, c: Complex<T>| {
        Complex::new(
            (-a.im).mul_add(b.im, a.re.mul_add(b.re, c.re)),
            a.im.mul_add(b.re, a.re.mul_add(b.im, c.im)),
        )
    };
    for (input @ &[a, b, c], found) in inputs.iter().zip(run(&inputs)?) {
        let product = fused(a, b, Complex::new(-T::zero(), -T::zero()));
        let mixed = a.conj() * T::from_f64(2.0) / b.re - T::from_f64(0.5);
        let expected = [
            product,
            fused(a, b, c),
            fused(a, b, c),
            fused(a, b, -c),
            fused(-a, b, c),
            product + c,
            mixed,
            -a,
        ];
        assert_same(input, &found[2..], expected);
        assert_same(input, found[1].im, a.norm_sqr());
    }
    Ok(())
}

/// Operands are scaled by powers of two across the whole range, so the reference needs no range.
fn division_and_norm_are_accurate_at_any_scale<T: Real>(largest_exponent: i32) -> Result<()> {
    let mut random = Random::new(2);
    let mut cases = Vec::new();
    while cases.len() < 4000 {
        let [p, q] =
            [(); 2].map(|()| random.index(2 * largest_exponent as usize) as i32 - largest_exponent);
        if (p - q).abs() < largest_exponent {
            cases.push(([(); 2].map(|()| widen(narrow::<T>(random.normal()))), p, q));
        }
    }
    let scaled = |z: Complex<f64>, exponent| narrow::<T>(z * 2f64.powi(exponent));
    let inputs: Vec<_> = cases
        .iter()
        .map(|&([a, b], p, q)| [scaled(a, p), scaled(b, q), scaled(a, 0)])
        .collect();
    let unit = T::epsilon().into_f64() / 2.0;
    for (([a, b], p, q), found) in cases.into_iter().zip(run(&inputs)?) {
        let [ar, ai, br, bi] = [a.re, a.im, b.re, b.im].map(Quad::from_f64);
        let square = br * br + bi * bi;
        let quotient = widen(found[0]) * 2f64.powi(q - p);
        let errors = [
            (ar * br + ai * bi) / square - Quad::from_f64(quotient.re),
            (ai * br - ar * bi) / square - Quad::from_f64(quotient.im),
        ];
        assert!(
            errors[0].0.hypot(errors[1].0) <= 6.0 * unit * quotient.norm(),
            "{a}·2^{p} / {b}·2^{q}"
        );
        let norm = found[1].re.into_f64() * 2f64.powi(-p);
        assert!(
            ((ar * ar + ai * ai).sqrt() - Quad::from_f64(norm)).0.abs() <= 2.0 * unit * norm,
            "|{a}·2^{p}|"
        );
    }
    Ok(())
}

#[test]
fn single_precision() -> Result<()> {
    products_have_the_documented_bits::<f32>()?;
    division_and_norm_are_accurate_at_any_scale::<f32>(110)
}

#[test]
fn double_precision() -> Result<()> {
    products_have_the_documented_bits::<f64>()?;
    division_and_norm_are_accurate_at_any_scale::<f64>(1000)
}

#[test]
fn extreme_quotients_and_magnitudes() -> Result<()> {
    let z = Complex32::new;
    let quotients = run(&[1e30, 1e-30, f32::MAX, 1e-45].map(|x| [z(x, x), z(x, -x), z(0.0, 0.0)]))?;
    assert!(
        quotients.iter().all(|found| found[0] == Complex32::I),
        "{quotients:?}"
    );

    let inputs = [
        z(3e30, 4e30),
        z(3e-30, 4e-30),
        z(f32::INFINITY, f32::NAN),
        z(0.0, 0.0),
    ];
    let norms: Vec<f32> = run(&inputs.map(|a| [a; 3]))?
        .iter()
        .map(|found| found[1].re)
        .collect();
    for (found, expected) in norms.iter().zip([5e30, 5e-30]) {
        assert!((found / expected - 1.0).abs() <= f32::EPSILON, "{found}");
    }
    assert_eq!(norms[2..], [f32::INFINITY, 0.0]);
    Ok(())
}
