//! What the property tests of dense operations share.

use oxiblas::{Complex, Complex64, Layout, Op, Result};
use oxiblas_suite::operand::{Batching, Placement};
use oxiblas_suite::random::samples;
use oxiblas_suite::values::GUARDED;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Any guarded placement with one of `ops`.
pub fn placement(ops: &'static [Op]) -> impl Strategy<Value = Placement> {
    let layout = select(&[Layout::ColMajor, Layout::RowMajor]);
    let batching = prop_oneof![
        (0..4usize).prop_map(Batching::Strided),
        Just(Batching::List)
    ];
    let parts = (select(ops), layout, 0..4usize, 0..4usize, batching);
    parts.prop_map(|(op, layout, pad, offset, batching)| Placement {
        op,
        layout,
        pad,
        batching,
        before: GUARDED.before + offset,
        ..GUARDED
    })
}

/// A factor, often one that has a special meaning.
pub fn scalar() -> impl Strategy<Value = Complex64> {
    prop_oneof![
        1 => select(&[Complex::ZERO, Complex::ONE, Complex::I]),
        2 => (-2.0..2.0, -2.0..2.0).prop_map(|(re, im)| Complex::new(re, im)),
    ]
}

/// Runs `check` on the same `count` of `cases` every time, or on `OXIBLAS_SAMPLES` of them, and
/// panics with a small one that fails.
pub fn check_seeded<S: Strategy>(count: u32, cases: S, check: impl Fn(S::Value) -> Result<()>) {
    let mut runner = TestRunner::new(Config {
        cases: samples(count as usize) as u32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    });
    if let Err(failure) = runner.run(&cases, |case| Ok(check(case)?)) {
        panic!("{failure}");
    }
}
