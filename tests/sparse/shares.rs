//! The ways in which lanes and warps share a row.

use oxiblas::sparse::{BlockShape, IndexBase};
use oxiblas::{Complex, Complex32, Complex64, Device, Layout, Op, Result};

use crate::harness::{FORMATS, Problem};

/// Rows that end at every point of a trip, beside empty ones and ones of several trips.
#[test]
fn pairs_of_lanes_share_blocks_of_two() -> Result<()> {
    let device = Device::auto()?;
    for (index, op_b) in [Op::N, Op::N, Op::R, Op::R].into_iter().enumerate() {
        let problem = |n| Problem {
            kernel: Some("paired"),
            op_b,
            conjugate_a: index % 2 == 1,
            base: [IndexBase::Zero, IndexBase::One][index / 2],
            batches: 1 + index % 2,
            beta: Complex::new(index as f64, 0.0),
            ..Problem::new(
                BlockShape::new(37, 18, 2),
                &[15, 0, 16, 17, 1, 70, 14, 3, 32],
                n,
            )
        };
        problem(4).check::<Complex32, Complex32>(&device)?;
        problem(4).check::<f64, f64>(&device)?;
        problem(8).check::<f32, f32>(&device)?;
    }
    Ok(())
}

/// Widths at which some lanes have two columns, some one and some none.
#[test]
fn a_lane_takes_two_columns_of_an_unaligned_b() -> Result<()> {
    let device = Device::auto()?;
    for (block, n, op_b) in [
        (3, 9, Op::N),
        (4, 16, Op::N),
        (6, 21, Op::R),
        (4, 75, Op::R),
    ] {
        let problem = Problem {
            kernel: Some("double"),
            op_b,
            pad: 1,
            layouts: [
                Layout::RowMajor,
                [Layout::RowMajor, Layout::ColMajor][block % 2],
            ],
            ..Problem::new(
                BlockShape::new(3 * block - 1, 30 * block - 1, block),
                &[2, 0, 25],
                n,
            )
        };
        problem.check::<Complex32, Complex32>(&device)?;
        problem.check::<f32, f32>(&device)?;
        problem.check::<f64, f64>(&device)?;
    }
    Ok(())
}

/// Fewer multiprocessors to fill mean wider tiles. The first row has pieces, whose sums are shared too.
#[test]
fn warps_share_the_rows_of_a_small_product() -> Result<()> {
    let devices = [Device::auto()?, Device::simulator_as(90)];
    for device in devices.iter().filter(|device| device.card().sm == 90) {
        for (block, n, filling, kernel) in [
            (5, 3, 132, "1_tensor8"),
            (11, 20, 132, "2_tensor8"),
            (7, 32, 1, "1_tensor32"),
            (17, 16, 1, "2_tensor16"),
        ] {
            for format in [FORMATS[0], FORMATS[2]] {
                let shape = BlockShape::new(3 * block - 1, 4 * block - 2, block);
                let problem = Problem {
                    format,
                    filling,
                    kernel: Some(kernel),
                    beta: Complex::ONE,
                    ..Problem::new(shape, &[260, 0, 7], n)
                };
                problem.check::<f32, f32>(device)?;
                problem.check::<Complex64, Complex64>(device)?;
            }
        }
    }
    Ok(())
}

#[test]
fn lanes_share_the_rows_of_a_small_product() -> Result<()> {
    for device in [Device::auto()?, Device::simulator_as(80)] {
        for (block, n) in [(1, 70), (2, 33), (3, 64), (4, 32), (10, 9)] {
            let problem = Problem {
                filling: 132,
                conjugate_a: true,
                ..Problem::new(
                    BlockShape::new(2 * block, 5 * block - 1, block),
                    &[90, 41],
                    n,
                )
            };
            problem.check::<Complex32, Complex32>(&device)?;
        }
    }
    Ok(())
}
