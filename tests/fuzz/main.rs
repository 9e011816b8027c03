//! Seeded damage and absurd arguments: each is accepted or refused, with no panic or stray access.
//!
//! `OXIBLAS_SAMPLES` sets the cases of each test. The compiler has a test of its own.

mod ptx;
mod sparse;
mod views;

use oxiblas::Error;
use oxiblas_suite::random::{Random, samples};

/// Runs `case` on each seed, and requires that some are accepted and some are not.
fn fuzz(default: usize, case: impl Fn(&mut Random) -> bool) {
    let cases = samples(default);
    let run = |&seed: &u64| {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            case(&mut Random::new(seed))
        }));
        outcome.unwrap_or_else(|_| panic!("seed {seed} panics"))
    };
    let accepted = (0..cases as u64).filter(run).count();
    assert!(
        cases / 50 < accepted && accepted < cases,
        "{accepted} of {cases} are accepted"
    );
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.index(choices.len())]
}

/// Mostly small, and sometimes where arithmetic overflows.
fn size(random: &mut Random) -> usize {
    match random.index(12) {
        0 => pick(random, &[1 << 31, 1 << 32, 1 << 61, 1 << 63, 0usize])
            .wrapping_add_signed(pick(random, &[-1, 0, 1])),
        _ => random.index(6),
    }
}

/// Whether a call on the simulator succeeded. It must not have been the simulator that stopped it.
fn accepted(outcome: oxiblas::Result<()>) -> bool {
    assert!(
        !matches!(outcome, Err(Error::Simulator(_) | Error::Check { .. })),
        "{outcome:?}"
    );
    outcome.is_ok()
}
