//! Short memory changes no bit.

use oxiblas::sparse::BlockShape;
use oxiblas::{Complex, Complex32, Device, Error, Op, Result};
use oxiblas_suite::same_bits;

use crate::crowding::crowded;
use crate::harness::Problem;

#[test]
fn long_rows_give_the_same_bits_in_little_workspace() -> Result<()> {
    let device = Device::auto()?;
    let problem = Problem {
        batches: 2,
        beta: Complex::I,
        ..Problem::new(BlockShape::new(5, 40, 2), &[127, 128, 300], 140)
    };
    let whole = problem.check::<Complex32, Complex32>(&device)?;
    // 555 blocks have 8 places for pieces, and a warp takes 64 columns.
    device.set_workspace_limit(8 * 2 * 64 * size_of::<Complex32>());
    assert!(same_bits(
        &problem.check::<Complex32, Complex32>(&device)?,
        &whole
    ));
    device.set_workspace_limit(0);
    let refusal = problem.check::<Complex32, Complex32>(&device);
    assert!(matches!(refusal, Err(Error::WorkspaceLimit { .. })));
    Ok(())
}

#[test]
fn the_bits_are_the_same_without_room_for_a_copy_of_b() -> Result<()> {
    for (block, n, op_b) in [
        (1, 17, Op::N),
        (3, 32, Op::T),
        (4, 6, Op::C),
        (2, 21, Op::R),
    ] {
        let device = Device::auto()?;
        let problem = Problem {
            op_b,
            kernel: Some("pack_rows"),
            ..Problem::new(
                BlockShape::new(6 * block, 4 * block - 1, block),
                &[40, 9],
                n,
            )
        };
        let with_copy = problem.check::<Complex32, Complex32>(&device)?;
        device.set_workspace_limit(0);
        let problem = Problem {
            kernel: None,
            ..problem
        };
        assert!(same_bits(
            &problem.check::<Complex32, Complex32>(&device)?,
            &with_copy
        ));
    }
    Ok(())
}

/// The operands take 15 KB, a copy of B 8 KB, and the pieces 3 KB for every 128 columns.
#[test]
fn a_full_card_means_smaller_panels_and_then_no_copy_of_b() -> Result<()> {
    let problem = Problem {
        op_b: Op::T,
        ..Problem::new(BlockShape::new(1, 2, 1), &[192], 512)
    };
    let check = |device: &Device| problem.check::<Complex32, Complex32>(device);
    let whole = check(&Device::simulator())?;
    for free in [28_000, 24_000] {
        let (device, _taken) = crowded(free)?;
        assert!(same_bits(&check(&device)?, &whole), "{free}");
    }
    Ok(())
}
