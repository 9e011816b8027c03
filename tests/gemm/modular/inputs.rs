//! Every part of every entry within its bound, on each kind of input.

use oxiblas::dense::gemm::{self, Engine, MARK_SIZE, Outcome, Tile};
use oxiblas::{Complex, Complex64, Real, Result};
use oxiblas_suite::operand::{Index, indices};
use oxiblas_suite::random::Random;
use oxiblas_suite::same_bits;

use super::audit::Audit;
use super::{STORAGE, by_device};
use crate::harness::{NAN, Path, Product, Route, Values, device};

crate::in_both_precisions!(
    normal,
    log_normal,
    real_only,
    lines_of_any_scale_or_of_zeros,
    graded_along_k,
    triangular_banded_and_diagonal,
    tiny_imaginary_parts,
    subnormal_and_near_overflow,
    small_integers_are_exact,
    one_nan_or_infinity_spoils_only_its_line,
);

/// m, n and k. On a GPU, dispatch takes the modular path for them.
fn sizes() -> [usize; 3] {
    by_device([MARK_SIZE + 2, 24, 136], [1667, 1539, 1797])
}

/// Normal operands, each entry changed by a function of its line and its term.
fn shaped(
    a: impl Fn(usize, usize, Complex64) -> Complex64,
    b: impl Fn(usize, usize, Complex64) -> Complex64,
) -> Product {
    let ([m, n, k], mut random) = (sizes(), Random::new(1));
    Product::plain(
        Values::from_fn([m, k, 1], |[line, term, _]| a(line, term, random.normal())),
        Values::from_fn([k, n, 1], |[term, line, _]| b(line, term, random.normal())),
    )
}

fn both(change: impl Fn(usize, usize, Complex64) -> Complex64) -> Product {
    shaped(&change, &change)
}

fn unchanged(_: usize, _: usize, z: Complex64) -> Complex64 {
    z
}

/// The result of either loop, which must agree in every bit.
fn multiply<T: Real>(product: &Product) -> Result<(Values, Outcome)> {
    let [best, portable] = Path::modular(device());
    let (result, outcome) = product.run_reporting::<T>(best, STORAGE)?;
    let again = product.run_reporting::<T>(portable, STORAGE)?;
    assert_eq!(outcome, again.1);
    assert!(
        same_bits(result.entries(), again.0.entries()),
        "the loops differ"
    );
    assert_eq!(outcome.path, gemm::Path::Modular);
    Ok((result, outcome))
}

/// Requires each entry to be within the certificate's promise, or else to be the native kernel's
/// and within the contract. Gives the largest error too, in units of u·M.
fn check<T: Real>(name: &str, product: &Product) -> Result<(Outcome, f64)> {
    let (result, outcome) = multiply::<T>(product)?;
    let audit = Audit::of::<T>(product, &result)?;
    println!(
        "{name} in {}: {:.2} u·M, {outcome:?}",
        T::NAME,
        audit.worst()
    );
    assert_eq!(
        audit.beyond(audit.contract()).next(),
        None,
        "{name}: {outcome:?}"
    );
    if audit.worst() > audit.certified() {
        assert!(outcome.refused > 0, "{name}: {outcome:?}");
        let native = native::<T>(product)?;
        assert!(
            audit
                .beyond(audit.certified())
                .all(|index| result.get(index) == native.get(index)),
            "{name}"
        );
    }
    Ok((outcome, audit.worst()))
}

/// By the kernel that refused squares go to.
fn native<T: Real>(product: &Product) -> Result<Values> {
    tiled::<T>(product, Engine::best::<T>(device().card()))
}

fn tiled<T: Real>(product: &Product, engine: Engine) -> Result<Values> {
    let tile = Tile::best::<T>(engine, product.c.size, device().card());
    let route = Route::Native(engine, tile);
    product.run::<T>(
        Path {
            device: device(),
            route,
        },
        STORAGE,
    )
}

/// [`check`], with every square certified. Gives the count of moduli.
fn certified<T: Real>(name: &str, product: &Product) -> Result<usize> {
    let (outcome, _) = check::<T>(name, product)?;
    assert_eq!(outcome.refused, 0, "{name}: {outcome:?}");
    Ok(outcome.moduli)
}

/// [`check`], with every square refused.
fn refused<T: Real>(name: &str, product: &Product) -> Result<()> {
    let (outcome, _) = check::<T>(name, product)?;
    assert_eq!(
        (outcome.moduli, outcome.refused),
        (0, outcome.squares),
        "{name}"
    );
    Ok(())
}

fn fewest_moduli<T>() -> usize {
    if size_of::<T>() == 4 { 7 } else { 15 }
}

fn normal<T: Real>() -> Result<()> {
    let product = both(unchanged);
    let (outcome, worst) = check::<T>("normal", &product)?;
    assert_eq!((outcome.moduli, outcome.refused), (fewest_moduli::<T>(), 0));

    // Tensor cores would sum `Complex32` in double precision.
    let native = Audit::of::<T>(&product, &tiled::<T>(&product, Engine::Fma)?)?.worst();
    assert!(
        worst <= native,
        "{worst} against the native kernel's {native}"
    );

    let default = Path::dispatched(device());
    let expected = by_device(gemm::Path::Native, gemm::Path::Modular);
    assert_eq!(
        product.run_reporting::<T>(default, STORAGE)?.1.path,
        expected
    );
    Ok(())
}

fn log_normal<T: Real>() -> Result<()> {
    let ([m, n, k], mut random) = (sizes(), Random::new(2));
    let mut spread = |spread| {
        let mut values = |size| Values::from_fn(size, |_| random.spread(spread));
        Product::plain(values([m, k, 1]), values([k, n, 1]))
    };
    certified::<T>("spread 0.5", &spread(0.5))?;
    certified::<T>("spread 1", &spread(1.0))?;
    assert!(certified::<T>("spread 1.4", &spread(1.4))? > fewest_moduli::<T>());
    check::<T>("spread 2", &spread(2.0))?;
    check::<T>("spread 4", &spread(4.0)).map(drop)
}

fn real_only<T: Real>() -> Result<()> {
    let real = |_, _, z: Complex64| z.re.into();
    certified::<T>("real", &both(real))?;
    certified::<T>("real times complex", &shaped(real, unchanged)).map(drop)
}

fn lines_of_any_scale_or_of_zeros<T: Real>() -> Result<()> {
    let scale = |line: usize| f64::from(line % 7 != 3) * 10f64.powi((line % 25) as i32 - 12);
    let moduli = certified::<T>("scaled lines", &both(|line, _, z| z * scale(line)))?;
    assert_eq!(moduli, fewest_moduli::<T>());
    Ok(())
}

fn graded_along_k<T: Real>() -> Result<()> {
    let grade = |term: usize| 2f64.powi((80 * term / sizes()[2]) as i32 - 40);
    refused::<T>(
        "graded",
        &shaped(|_, term, z| z * grade(term), |_, term, z| z / grade(term)),
    )
}

fn triangular_banded_and_diagonal<T: Real>() -> Result<()> {
    let lower = |line, term, z| z * f64::from(term <= line);
    let upper = |line, term, z| z * f64::from(term >= line);
    let band = |width| move |line: usize, term, z| z * f64::from(line.abs_diff(term) <= width);
    check::<T>("triangular", &shaped(lower, upper))?;
    check::<T>("triangular times dense", &shaped(lower, unchanged))?;
    check::<T>("banded", &both(band(5)))?;
    check::<T>("diagonal times dense", &shaped(band(0), unchanged)).map(drop)
}

fn tiny_imaginary_parts<T: Real>() -> Result<()> {
    let nearly_real = |ratio: f64| both(move |_, _, z| Complex::new(z.re, z.im * ratio));
    certified::<T>("imaginary 0.05", &nearly_real(0.05))?;
    refused::<T>("imaginary 1e-20", &nearly_real(1e-20))
}

fn subnormal_and_near_overflow<T: Real>() -> Result<()> {
    let (tiny, huge) = (
        T::min_positive_value().into_f64(),
        T::max_value().into_f64(),
    );
    let scaled = |a: f64, b: f64| shaped(move |_, _, z| z * a, move |_, _, z| z * b);
    refused::<T>("subnormal", &scaled(tiny / 64.0, 1.0))?;
    refused::<T>("near overflow", &scaled(huge / 8.0, 1e-4))?;
    // Close to either end of what the modular path takes, in the products too.
    let far = 2f64.powi(if size_of::<T>() == 4 { 52 } else { 432 });
    certified::<T>("large", &scaled(far, far))?;
    certified::<T>("small", &scaled(1.0 / far, 1.0 / far))?;
    let sprinkled = |_, term: usize, z| {
        z * if term.is_multiple_of(5) {
            tiny / 64.0
        } else {
            1.0
        }
    };
    certified::<T>("some subnormal", &both(sprinkled)).map(drop)
}

fn small_integers_are_exact<T: Real>() -> Result<()> {
    let product = both(|_, _, z| Complex::new((20.0 * z.re).round(), (20.0 * z.im).round()));
    let (outcome, worst) = check::<T>("integers", &product)?;
    assert_eq!((outcome.refused, worst), (0, 0.0));
    Ok(())
}

fn one_nan_or_infinity_spoils_only_its_line<T: Real>() -> Result<()> {
    let [m, n, k] = sizes();
    let plant = |at, bad: Complex64| move |line, term, z| if (line, term) == at { bad } else { z };
    let check = |product: Product, spoilt: &dyn Fn(Index) -> bool, squares: usize| {
        let (result, outcome) = multiply::<T>(&product)?;
        assert_eq!(outcome.refused, squares);
        let audit = Audit::of::<T>(&product, &result)?;
        assert!(audit.beyond(audit.contract()).all(spoilt));
        assert!(indices(result.size).all(|index| result.get(index).is_finite() != spoilt(index)));
        Ok(())
    };
    let in_a = shaped(plant((m - 1, k - 1), NAN), unchanged);
    check(in_a, &|[row, _, _]| row == m - 1, n.div_ceil(MARK_SIZE))?;
    let in_b = shaped(unchanged, plant((0, 0), f64::INFINITY.into()));
    check(in_b, &|[_, col, _]| col == 0, m.div_ceil(MARK_SIZE))
}
