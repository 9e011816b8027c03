//! The certificate never accepts an entry outside its bound, however the input is made.

use std::cell::RefCell;
use std::collections::BTreeSet;

use oxiblas::{Complex, Real, Result};
use oxiblas_suite::random::Random;
use proptest::prelude::*;
use proptest::sample::select;

use super::audit::Audit;
use super::{STORAGE, by_device};
use crate::harness::{Path, Product, Values, device};
use crate::strategies::check_seeded;

crate::in_both_precisions!(
    random_inputs_are_refused_or_within_the_bound,
    errors_that_all_add_up_stay_within_the_bound,
);

/// How the lines of an operand are drawn. Powers are of two.
#[derive(Clone, Copy, Debug)]
struct Recipe {
    seed: u64,
    spread: f64,
    /// The power by which the last term exceeds the first.
    grade: f64,
    /// The power of the imaginary parts.
    imaginary: f64,
    /// The power of one term of each line.
    spike: f64,
    /// One in this many entries is not zero.
    sparsity: usize,
    /// Whether errors of one sign have no signs to cancel them.
    positive: bool,
    /// Whether the parts are multiples of 1/16, and so need no rounding.
    coarse: bool,
}

impl Recipe {
    fn any() -> impl Strategy<Value = Self> {
        let rarely = |range| prop_oneof![3 => Just(0.0), 1 => range];
        let powers = (
            rarely(0.0..3.0),
            rarely(-16.0..16.0),
            rarely(-8.0..8.0),
            rarely(0.0..14.0),
        );
        let flags = (any::<bool>(), prop::bool::weighted(0.2));
        (any::<u64>(), powers, select(&[1, 1, 1, 2, 5]), flags).prop_map(
            |(seed, (spread, grade, imaginary, spike), sparsity, (positive, coarse))| Self {
                seed,
                spread,
                grade,
                imaginary,
                spike,
                sparsity,
                positive,
                coarse,
            },
        )
    }

    fn rows(self, lines: usize, terms: usize) -> Values {
        let mut random = Random::new(self.seed);
        Values::from_fn([lines, terms, 1], |[line, term, _]| {
            let spike = self.spike * f64::from(term == (line + self.seed as usize % terms) % terms);
            let size = (self.grade * term as f64 / terms as f64 + spike).exp2();
            let z = random.spread(self.spread) * size * f64::from(random.index(self.sparsity) == 0);
            let part = |x: f64| {
                let x = if self.positive { x.abs() } else { x };
                if self.coarse {
                    (16.0 * x).round() / 16.0
                } else {
                    x
                }
            };
            Complex::new(part(z.re), part(z.im * self.imaginary.exp2()))
        })
    }
}

/// The count of moduli and the share of the promised error that was used, for a single square.
fn judge<T: Real>(product: &Product) -> Result<(usize, f64)> {
    let (result, outcome) = product.run_reporting::<T>(Path::modular(device())[1], STORAGE)?;
    assert_eq!(outcome.squares, 1);
    let audit = Audit::of::<T>(product, &result)?;
    let allowed = if outcome.refused == 0 {
        audit.certified()
    } else {
        audit.contract()
    };
    Ok((outcome.moduli, audit.worst() / allowed))
}

fn random_inputs_are_refused_or_within_the_bound<T: Real>() -> Result<()> {
    let counts = RefCell::new(BTreeSet::new());
    let sizes = (1..9usize, 1..9usize, 1..=by_device(128, 700usize));
    let cases = (Recipe::any(), Recipe::any(), sizes);
    check_seeded(by_device(120, 1500), cases, |(a, b, (m, n, k))| {
        let b = b.rows(n, k);
        let b = Values::from_fn([k, n, 1], |[term, line, _]| b.get([line, term, 0]));
        let (moduli, used) = judge::<T>(&Product::plain(a.rows(m, k), b))?;
        counts.borrow_mut().insert(moduli);
        assert!(used <= 1.0, "{used} of the bound with {moduli} moduli");
        Ok(())
    });
    let every: &[usize] = if size_of::<T>() == 4 {
        &[0, 7, 8, 9, 10]
    } else {
        &[0, 15, 16, 17]
    };
    assert_eq!(
        Vec::from_iter(counts.take()),
        every,
        "some verdict was never reached"
    );
    Ok(())
}

/// Each row is one constant, so all its terms round the same way. A spike where B is zero makes
/// that rounding ever coarser, until the certificate gives up.
fn errors_that_all_add_up_stay_within_the_bound<T: Real>() -> Result<()> {
    let (terms, mut most_used, mut moduli) = (128, 0.0, 0);
    let b = Values::from_fn([terms, 1, 1], |[term, _, _]| f64::from(term > 0).into());
    for power in 0..24 {
        let a = Values::from_fn([64, terms, 1], |[row, term, _]| match term {
            0 => 2f64.powi(power).into(),
            _ => (1.0 + (row as f64 + 0.5).sqrt() / 64.0).into(),
        });
        let used;
        (moduli, used) = judge::<T>(&Product::plain(a, b.clone()))?;
        assert!(
            used <= 1.0,
            "{used} of the bound with {moduli} moduli and a spike of 2^{power}"
        );
        most_used = if moduli > 0 {
            used.max(most_used)
        } else {
            most_used
        };
    }
    assert_eq!(moduli, 0, "the largest spike is refused");
    assert!(
        most_used > 0.25,
        "these inputs reach only {most_used} of the bound"
    );
    Ok(())
}
