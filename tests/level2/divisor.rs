//! Division by a reciprocal, with which both operations find their entries.

use oxiblas::dsl::divisor;
use oxiblas::dsl::divisor::Divisor;
use oxiblas::{Buffer, Grid, Result, gpu_kernel};

use crate::harness::DEVICES;

#[gpu_kernel(uses(divisor))]
fn divide(by: Divisor, numbers: &[usize], results: &mut [[usize; 2]]) {
    let i = thread::global_x();
    if i < numbers.len() {
        let (quotient, remainder) = by.divide(numbers[i]);
        results[i] = [quotient, remainder];
    }
}

#[test]
fn quotients_are_exact_round_every_multiple_and_power_of_two() -> Result<()> {
    let device = &DEVICES[0];
    let around = |n: usize| [n.wrapping_sub(1), n, n.wrapping_add(1)];
    for by in [1, 2, 3, 7, 641, 4097, (1 << 32) + 1, 1 << 63, usize::MAX] {
        let powers = (0..64).map(|power| 1usize << power).chain([usize::MAX]);
        let numbers: Vec<_> = powers
            .flat_map(|n| [n, n / by * by])
            .flat_map(around)
            .collect();
        let input = Buffer::from_slice(device, &numbers)?;
        let mut results = Buffer::zeros(device, numbers.len())?;
        divide::launch(
            device,
            Grid::covering(numbers.len()),
            Divisor::new(by),
            &input,
            &mut results,
        )?;
        let expected: Vec<_> = numbers.iter().map(|n| [n / by, n % by]).collect();
        assert_eq!(results.to_vec()?, expected, "by {by}");
    }
    Ok(())
}
