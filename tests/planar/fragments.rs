//! The warp's planar multiply-accumulate, from a user's kernel, with every operator.

use oxiblas::dsl::fragment;
use oxiblas::{
    Buffer, Complex, ComplexTransform, Device, Error, Grid, Layout, Result, Shape, bf16, f16,
    gpu_kernel,
};
use oxiblas_suite::random::Random;

const ROWS: usize = 32;
const COLS: usize = 24;
const TERMS: usize = 32;
/// The leading dimension of every plane, which is square.
const PITCH: usize = 35;
const PLANE: usize = PITCH * PITCH;

/// Nonzero integers, small enough for every sum to be exact in every type.
fn planes(random: &mut Random) -> Vec<i8> {
    let part = |_| (1 + random.index(15) as i8) * [1, -1][random.index(2)];
    (0..2 * PLANE).map(part).collect()
}

/// Holds `launch`, which turns C into op(A)·op(B) + C, against the definition.
fn check(
    launch: impl Fn([&[i8]; 3], [ComplexTransform; 2], [Layout; 3]) -> Result<Vec<f64>>,
) -> Result<()> {
    let mut random = Random::new(2);
    for code in 0..32 {
        let bit = |at: usize| code >> at & 1;
        let transforms =
            [0, 1].map(|at| [ComplexTransform::None, ComplexTransform::Conjugate][bit(at)]);
        let layouts = [2, 3, 4].map(|at| [Layout::ColMajor, Layout::RowMajor][bit(at)]);
        let operands = [(); 3].map(|()| planes(&mut random));
        let offset = |operand: usize, row, col| {
            Shape::new(PITCH, PITCH, layouts[operand]).offset_of(row, col, 0)
        };
        let factor = |operand: usize, row, col| {
            let [re, im] =
                [0, PLANE].map(|plane| operands[operand][plane + offset(operand, row, col)]);
            Complex::new(
                f64::from(re),
                f64::from(if bit(operand) == 1 { -im } else { im }),
            )
        };

        let mut expected: Vec<f64> = operands[2].iter().map(|&part| part.into()).collect();
        for (row, col) in (0..ROWS).flat_map(|row| (0..COLS).map(move |col| (row, col))) {
            let sum: Complex<f64> = (0..TERMS)
                .map(|k| factor(0, row, k) * factor(1, k, col))
                .sum();
            expected[offset(2, row, col)] += sum.re;
            expected[PLANE + offset(2, row, col)] += sum.im;
        }
        let found = launch(operands.each_ref().map(Vec::as_slice), transforms, layouts)?;
        assert!(found == expected, "{transforms:?} on {layouts:?}");
    }
    Ok(())
}

macro_rules! operators {
    ($($name:ident: $operator:ty, $element:ty => $sum:ty, from sm $sm:literal;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            #[gpu_kernel(threads = 32, uses(fragment))]
            fn kernel(
                a: &[$element],
                b: &[$element],
                c: &mut [$sum],
                transforms: [ComplexTransform; 2],
                layouts: [Layout; 3],
                pitch: usize,
            ) {
                let plane = pitch * pitch;
                let mut sums: Complex<Sums<$operator, 32, 24>> =
                    load_planar([&c[..], &c[plane..]], pitch, layouts[2]);
                #[unroll(never)]
                for k in (0..32).step_by(<$operator>::K) {
                    let a_at = if layouts[0] == Layout::RowMajor { k } else { k * pitch };
                    let b_at = if layouts[1] == Layout::ColMajor { k } else { k * pitch };
                    let left = load_planar([&a[a_at..], &a[plane + a_at..]], pitch, layouts[0]);
                    let right = load_planar([&b[b_at..], &b[plane + b_at..]], pitch, layouts[1]);
                    // SAFETY: the whole warp is here.
                    sums = unsafe { multiply_add_planar(left, right, transforms, sums) };
                }
                store_planar(sums, [&mut c[..plane], &mut c[plane..]], pitch, layouts[2]);
            }

            let device = Device::auto()?;
            let outcome = check(|[a, b, c], transforms, layouts| {
                let [a, b] = [a, b].map(|host| host.iter().map(|&part| part.into()).collect::<Vec<$element>>());
                let (a, b) = (Buffer::from_slice(&device, &a)?, Buffer::from_slice(&device, &b)?);
                let c: Vec<$sum> = c.iter().map(|&part| part.into()).collect();
                let mut c = Buffer::from_slice(&device, &c)?;
                kernel::launch(&device, Grid::blocks(1), &a, &b, &mut c, transforms, layouts, PITCH)?;
                Ok(c.to_vec()?.into_iter().map(f64::from).collect())
            });
            if device.card().sm < $sm {
                assert!(matches!(outcome, Err(Error::Architecture { .. })));
                return Ok(());
            }
            outcome
        }
    )*};
}

operators! {
    fma_f32: Fma<f32>, f32 => f32, from sm 75;
    fma_f64: Fma<f64>, f64 => f64, from sm 75;
    f16_16x8: Mma<f16, 16, 8>, f16 => f32, from sm 75;
    f16_16x16: Mma<f16, 16, 16>, f16 => f32, from sm 80;
    bf16_16x8: Mma<bf16, 16, 8>, bf16 => f32, from sm 80;
    bf16_16x16: Mma<bf16, 16, 16>, bf16 => f32, from sm 80;
    f64_8x4: Mma<f64, 8, 4>, f64 => f64, from sm 80;
    f64_16x4: Mma<f64, 16, 4>, f64 => f64, from sm 90;
    f64_16x8: Mma<f64, 16, 8>, f64 => f64, from sm 90;
    f64_16x16: Mma<f64, 16, 16>, f64 => f64, from sm 90;
}
