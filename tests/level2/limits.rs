//! Counts beyond a grid's axes, and offsets beyond 32 bits.

use oxiblas::dense::gemv::Tile;
use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Layout, MatrixMut, MatrixRef, Real, Result, Shape, Uplo,
    VectorMut, VectorRef, her,
};
use oxiblas_suite::values::Values;

use crate::harness::{DEVICES, Path, Product, Storage, Update, column, plan, z};

const BATCHES: usize = 65_537;

crate::in_both_precisions!(more_batches_than_a_grid_axis_holds);

fn more_batches_than_a_grid_axis_holds<T: Real>() -> Result<()> {
    let numbers = Values::from_fn([1, 1, BATCHES], |[_, _, batch]| (batch as f64).into());
    let product = Product::plain(numbers.clone(), column(&[Complex::I]));
    let expected = numbers.map(|_, z| z * Complex::I);
    // Plans that give a product many threads would take the simulator too long.
    let has_time = |path: &Path| !path.device.is_simulator() || path.plan.is_none();
    for path in Path::all().into_iter().filter(has_time) {
        assert!(
            product.run::<T>(path, Storage::PLAIN)?.entries() == expected.entries(),
            "{path:?}"
        );
    }

    let update = Update {
        uplo: Uplo::Lower,
        alpha: 1.0,
        x: column(&[z(1.0, 1.0)]),
        a: numbers,
    };
    let expected = update.a.map(|_, z| z + 2.0);
    assert!(update.run::<T>(&DEVICES[0], Storage::PLAIN)?.entries() == expected.entries());
    Ok(())
}

/// A block for each row would be too many, so the first takes a second turn.
#[test]
fn more_sums_than_blocks() -> Result<()> {
    let plan = Some(plan(Tile::Short, 1, 65, 1));
    let path = Path {
        device: &DEVICES[0],
        plan,
    };
    Product::random([BATCHES, 2, 1]).check_on::<f32>(&[path], &[Storage::PLAIN])
}

/// The elements between three entries, whose buffer takes 16 GiB. The simulator touches a few pages.
const PITCH: usize = (1 << 30) + 1;

#[test]
fn offsets_beyond_32_bits() -> Result<()> {
    let (zero, one) = (Complex32::ZERO, Complex32::ONE);
    let dense = |rows, cols| Shape::new(rows, cols, Layout::ColMajor);
    let (wide, far_batches) = (
        dense(1, 3).with_leading_dimension(PITCH),
        dense(1, 1).batched(3, PITCH),
    );
    let values = [1.0, 2.0, 3.0].map(Complex32::from);
    for device in &*DEVICES {
        let mut far = Buffer::zeros(device, 2 * PITCH + 2)?;
        let read =
            |far: &Buffer<_>, at: usize| Ok::<_, oxiblas::Error>(far.slice(at..=at)?.to_vec()?[0]);
        let ones = Buffer::from_slice(device, &[one; 3])?;
        let (unit, all_ones) = (
            VectorRef::new(&ones, 1, 1)?,
            MatrixRef::new(&ones, dense(3, 1))?,
        );
        for path in Path::all().into_iter().filter(|path| path.device == device) {
            for (i, value) in values.into_iter().enumerate() {
                device
                    .as_stream()
                    .upload(&[value], far.slice_mut(i * PITCH..=i * PITCH)?)?;
            }
            let a = MatrixRef::new(&far, wide)?;
            // Far apart along the sum, in either input.
            for (a, x) in [
                (a, (&ones).into()),
                (all_ones.transpose(), a.row(0)?.reverse()),
            ] {
                let mut y = Buffer::zeros(device, 1)?;
                path.gemv(a, x).run(one, zero, &mut y)?;
                assert_eq!(y.to_vec()?, [6.0.into()], "{path:?}");
            }
            // Across it, and as batches.
            for (a, [len, batches]) in [
                (a.transpose(), [3, 1]),
                (MatrixRef::new(&far, far_batches)?, [1, 3]),
            ] {
                let mut y = Buffer::zeros(device, 3)?;
                path.gemv(a, unit).run(
                    one,
                    zero,
                    VectorMut::batched(&mut y, len, 1, batches, 1)?,
                )?;
                assert_eq!(y.to_vec()?, values, "{path:?}");
            }
            // In the output.
            path.gemv(all_ones, unit).run(
                one,
                one,
                VectorMut::new(&mut far, 3, -(PITCH as isize))?,
            )?;
            assert_eq!(read(&far, 2 * PITCH)?, 4.0.into(), "{path:?}");
        }

        // The entries are now 2, 3 and 4. They serve as x, as batches of A, and in A's first row.
        let mut near = Buffer::zeros(device, 9)?;
        let x = VectorRef::new(&far, 3, PITCH as isize)?;
        her(Uplo::Lower, 1.0, x, MatrixMut::new(&mut near, dense(3, 3))?)?;
        assert_eq!(near.to_vec()?[..3], [4.0, 6.0, 8.0].map(Complex32::from));
        her(
            Uplo::Lower,
            1.0,
            unit,
            MatrixMut::new(&mut far, far_batches)?,
        )?;
        let square = dense(2, 2).with_leading_dimension(2 * PITCH);
        her(
            Uplo::Upper,
            1.0,
            ones.slice(..2)?,
            MatrixMut::new(&mut far, square)?,
        )?;
        assert_eq!(
            [read(&far, 2 * PITCH)?, read(&far, 2 * PITCH + 1)?],
            [6.0.into(), one]
        );
    }
    Ok(())
}
