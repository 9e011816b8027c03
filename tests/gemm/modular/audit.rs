//! The error in every entry of a large product, from a plain double-double sum on the device.

use oxiblas::{Buffer, Complex, Complex64, Grid, Real, Result, gpu_kernel};
use oxiblas_suite::operand::{Index, indices};
use oxiblas_suite::{narrow, widen};

use super::STORAGE;
use crate::harness::{Path, Product, Values, device};

crate::in_both_precisions!(it_agrees_with_the_reference_on_the_host);

/// For each part of each entry, `[|c - a·b|, M]`. All matrices are dense and column-major.
#[gpu_kernel(threads = 128)]
fn compare(
    a: &[Complex64],
    b: &[Complex64],
    c: &[Complex64],
    rows: usize,
    terms: usize,
    found: &mut [[[f64; 2]; 2]],
) {
    let entry = thread::global_x();
    if entry >= c.len() {
        return;
    }
    let (row, col) = (entry % rows, entry / rows);
    // The high and low words of the sum, and the sum of magnitudes.
    let add = |[high, low, scale]: [f64; 3], x: f64, y: f64| {
        let product = x * y;
        let sum = high + product;
        let taken = sum - high;
        let lost = (high - (sum - taken)) + (product - taken);
        [
            sum,
            low + (lost + x.mul_add(y, -product)),
            scale + product.abs(),
        ]
    };
    let (mut re, mut im) = ([0.0; 3], [0.0; 3]);
    for term in 0..terms {
        let (x, y) = (a[row + term * rows], b[term + col * terms]);
        re = add(add(re, x.re, y.re), -x.im, y.im);
        im = add(add(im, x.re, y.im), x.im, y.re);
    }
    let judge = |part: f64, [high, low, scale]: [f64; 3]| [(part - high - low).abs(), scale];
    found[entry] = [judge(c[entry].re, re), judge(c[entry].im, im)];
}

/// The errors of a computed A·B.
pub struct Audit {
    size: Index,
    terms: usize,
    /// In units of u·M, after what underflow may cost. The larger of the two parts.
    units: Vec<f64>,
}

impl Audit {
    /// `product` is one plain product.
    pub fn of<T: Real>(product: &Product, result: &Values) -> Result<Self> {
        let stream = device().new_stream()?;
        let upload = |values: &Values| {
            let rounded: Vec<_> = values
                .entries()
                .iter()
                .map(|&z| widen(narrow::<T>(z)))
                .collect();
            Buffer::from_slice(&stream, &rounded)
        };
        let (a, b, c) = (upload(&product.a)?, upload(&product.b)?, upload(result)?);
        let [rows, terms, _] = product.a.size;
        let mut found = Buffer::zeros(&stream, c.len())?;
        compare::launch(
            &stream,
            Grid::covering(c.len()),
            &a,
            &b,
            &c,
            rows,
            terms,
            &mut found,
        )?;

        let underflow = 2.0 * terms as f64 * (T::min_positive_value() * T::epsilon()).into_f64();
        let roundoff = T::epsilon().into_f64() / 2.0;
        let units = |[error, scale]: [f64; 2]| match error {
            _ if error <= underflow => 0.0,
            _ if error.is_nan() => f64::INFINITY,
            _ => (error - underflow) / scale / roundoff,
        };
        let units = found
            .to_vec()?
            .into_iter()
            .map(|[re, im]| units(re).max(units(im)));
        Ok(Self {
            size: result.size,
            terms,
            units: units.collect(),
        })
    }

    /// What the contract allows on any path.
    pub fn contract(&self) -> f64 {
        (2 * self.terms + 4) as f64
    }

    /// What a certified entry is promised: the certificate's share, and one last rounding.
    pub fn certified(&self) -> f64 {
        let terms = self.terms as f64;
        (4.0 * terms.sqrt()).min(terms) + 1.001
    }

    /// The largest error, in units of u·M.
    pub fn worst(&self) -> f64 {
        self.units.iter().copied().fold(0.0, f64::max)
    }

    /// The entries with a part that is off by more than `allowed` times u·M.
    pub fn beyond(&self, allowed: f64) -> impl Iterator<Item = Index> {
        let entries = indices(self.size).zip(&self.units);
        entries
            .filter(move |entry| *entry.1 > allowed)
            .map(|entry| entry.0)
    }
}

fn it_agrees_with_the_reference_on_the_host<T: Real>() -> Result<()> {
    let product = Product::plain(Values::random([9, 20, 1], 1), Values::random([20, 7, 1], 2));
    let right = product.run::<T>(Path::native::<T>()[0], STORAGE)?;
    // From no change to far more than the contract allows, in one part or the other.
    let result = right.map(|[row, col, _], z| {
        let change = (row * row * row) as f64 * T::epsilon().into_f64() * 3.0;
        widen(narrow::<T>(
            z + change * [Complex::ONE, Complex::I][col % 2],
        ))
    });
    let audit = Audit::of::<T>(&product, &result)?;
    let entries = indices(result.size).zip(product.references::<T>());
    let wrong =
        entries.filter(|(index, reference)| !reference.admits(narrow::<T>(result.get(*index))));
    let wrong: Vec<_> = wrong.map(|entry| entry.0).collect();
    assert!((10..50).contains(&wrong.len()), "{} are wrong", wrong.len());
    assert_eq!(audit.beyond(audit.contract()).collect::<Vec<_>>(), wrong);
    Ok(())
}
