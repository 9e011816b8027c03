//! Every kernel, and seeded random choices of every option, for each combination of types.

use oxiblas::sparse::{BlockShape, IndexBase, Multiplies};
use oxiblas::{Complex, Complex32, Complex64, Device, Layout, Op, Result, bf16, f16};
use oxiblas_suite::number::Number;
use oxiblas_suite::random::{Random, samples};

use crate::harness::{FORMATS, Problem};

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.index(choices.len())]
}

fn problem(seed: u64) -> Problem {
    let random = &mut Random::new(seed);
    let block = pick(random, &[1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 33]);
    let most = if block > 8 { 3 } else { 9 };
    let [rows, cols] = [(); 2].map(|()| match random.index(2) {
        0 => random.index(most * block),
        _ => (1 + random.index(most)) * block,
    });
    let mut lengths: Vec<_> = (0..4).map(|_| random.index(most + 1)).collect();
    if block <= 6 && random.index(4) == 0 {
        lengths.push(120 + random.index(100));
    }
    let scalars = [
        Complex::ZERO,
        Complex::ONE,
        random.normal(),
        random.normal(),
    ];
    Problem {
        shape: BlockShape::new(rows, cols, block),
        lengths,
        n: pick(random, &[0, 1, 1, 2, 4, 5, 8, 9, 10, 16, 20, 32]),
        format: pick(random, &FORMATS),
        base: pick(random, &[IndexBase::Zero, IndexBase::One]),
        wide_arrays: random.index(3),
        conjugate_a: random.index(3) == 0,
        op_b: pick(random, &[Op::N, Op::N, Op::T, Op::C, Op::R]),
        layouts: [(); 2].map(|()| pick(random, &[Layout::RowMajor, Layout::ColMajor])),
        pad: pick(random, &[0, 0, 1, 2, 4]),
        batches: pick(random, &[1, 1, 2, 3]),
        shared: [(); 3].map(|()| random.index(2) == 0),
        alpha: scalars[random.index(12).min(3)],
        beta: pick(random, &scalars),
        seed,
        filling: pick(random, &[0, 0, 1, 132]),
        kernel: None,
    }
}

fn check_all<A, B>(first_seed: u64) -> Result<()>
where
    A: Number + Multiplies<B, Sum: Number>,
    B: Number,
{
    let device = Device::auto()?;
    for block in [1, 2, 3, 4, 7, 10, 32] {
        // Each way to read B has a kernel. An aligned C with beta = 0 is stored in a way of its own.
        for (n, pad) in [(1, 0), (5, 1), (12, 4), (64, 0)] {
            let shape = BlockShape::new(
                if block > 8 { block } else { 4 * block },
                6 * block - 1,
                block,
            );
            let problem = Problem {
                pad,
                ..Problem::new(shape, &[3, 0, 9, 1], n)
            };
            problem.check::<A, B>(&device)?;
        }
    }
    // A card with slow FP64, and less shared memory, takes every block with FMAs.
    let devices = [device, Device::simulator_as(86)];
    for seed in first_seed..first_seed + samples(75) as u64 {
        problem(seed).check::<A, B>(&devices[usize::from(seed % 5 == 0)])?;
    }
    Ok(())
}

macro_rules! for_each_product {
    ($($name:ident: $a:ty, $b:ty, $seed:expr;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            check_all::<$a, $b>($seed)
        }
    )*};
}

for_each_product! {
    real32: f32, f32, 0;
    real64: f64, f64, 100;
    complex32: Complex32, Complex32, 200;
    complex64: Complex64, Complex64, 300;
    real_by_complex32: f32, Complex32, 400;
    real_by_complex64: f64, Complex64, 500;
    half: f16, f16, 600;
    bfloat: bf16, bf16, 700;
}

#[test]
fn large_blocks_and_many_columns() -> Result<()> {
    let device = Device::auto()?;
    for (block, n) in [
        (3, 131),
        (4, 260),
        (8, 33),
        (16, 70),
        (32, 16),
        (48, 9),
        (64, 3),
    ] {
        for format in [FORMATS[0], FORMATS[2], FORMATS[4]] {
            let shape = BlockShape::new(2 * block - 1, 3 * block - 2, block);
            let problem = Problem {
                format,
                ..Problem::new(shape, &[3, 1], n)
            };
            problem.check::<Complex32, Complex32>(&device)?;
            problem.check::<Complex64, Complex64>(&device)?;
        }
    }
    Ok(())
}

#[test]
fn complex64_with_and_without_tensor_cores() -> Result<()> {
    for device in [
        Device::auto()?,
        Device::simulator_as(80),
        Device::simulator_as(90),
    ] {
        for (block, n) in [(7, 4), (6, 17), (8, 16), (9, 5), (12, 33)] {
            let shape = BlockShape::new(2 * block - 1, 3 * block - 2, block);
            Problem::new(shape, &[2, 130], n).check::<Complex64, Complex64>(&device)?;
        }
    }
    Ok(())
}

/// Rows that fill the stage several times, in each storage, and with a B that is worth a copy.
#[test]
fn rows_longer_than_a_stage() -> Result<()> {
    let device = Device::auto()?;
    for (block, n) in [(1, 3), (2, 4), (3, 6), (3, 32), (4, 1), (4, 5)] {
        for (index, format) in FORMATS.into_iter().enumerate() {
            let problem = Problem {
                format,
                base: [IndexBase::Zero, IndexBase::One][index % 2],
                wide_arrays: index % 3,
                conjugate_a: index == 1,
                op_b: [Op::N, Op::N, Op::C, Op::R, Op::T][index],
                ..Problem::new(
                    BlockShape::new(5 * block, 9 * block - 1, block),
                    &[127, 3, 61],
                    n,
                )
            };
            problem.check::<Complex32, Complex32>(&device)?;
            problem.check::<f16, f16>(&device)?;
        }
    }
    Ok(())
}

#[test]
fn no_kernel_has_checks_or_local_memory() {
    for kernel in oxiblas::sparse::kernels() {
        assert!(
            !kernel.checked && !kernel.ptx.contains(".local"),
            "{}",
            kernel.name
        );
    }
}
