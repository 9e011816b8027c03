//! Counts beyond a grid's axes, and offsets beyond 32 bits.

use oxiblas::{
    AsStream, Buffer, Complex, Device, Layout, MatrixMut, MatrixRef, Real, Result, Shape,
};

use crate::harness::{GUARDED, Path, Product, Storage, Values, device};

crate::in_both_precisions!(more_batches_than_a_grid_axis_holds);

fn more_batches_than_a_grid_axis_holds<T: Real>() -> Result<()> {
    let a = Values::from_fn([1, 1, 65_537], |[_, _, batch]| (batch as f64).into());
    let expected = a.map(|_, z| z * Complex::I);
    let product = Product::plain(a, Values::filled([1, 1, 1], Complex::I));
    // The other kernels take a whole tile for each product, which only a GPU has time for.
    let mut paths = Path::all::<T>();
    paths.retain(|path| !path.device.is_simulator());
    paths.push(Path::dispatched(device()));
    for path in paths {
        let result = product.run::<T>(path, Storage::all(GUARDED))?;
        assert!(result.entries() == expected.entries(), "{path:?}");
    }
    Ok(())
}

/// One precision after the other, since each takes 16 GiB. The simulator touches a few pages.
#[test]
fn offsets_beyond_32_bits() -> Result<()> {
    three_entries_far_apart::<f32>()?;
    three_entries_far_apart::<f64>()
}

/// Zeros with room for three entries that are 8 GiB and one element apart, and that distance.
fn vast_buffer<T: Real>(device: &Device) -> Result<(Buffer<Complex<T>>, usize)> {
    let pitch = (8 << 30) / size_of::<Complex<T>>() + 1;
    Ok((Buffer::zeros(device, 2 * pitch + 1)?, pitch))
}

fn three_entries_far_apart<T: Real>() -> Result<()> {
    let real = |value: f64| Complex::from(T::from_f64(value));
    let (one, zero) = (real(1.0), real(0.0));
    let dense = |rows, cols| Shape::new(rows, cols, Layout::ColMajor);
    for path in Path::all::<T>() {
        let stream = path.device.as_stream();
        let (mut far, pitch) = vast_buffer::<T>(path.device)?;
        let wide = dense(1, 3).with_leading_dimension(pitch);
        for (col, value) in [1.0, 2.0, 3.0].into_iter().enumerate() {
            stream.upload(&[real(value)], far.slice_mut(col * pitch..=col * pitch)?)?;
        }
        let ones = Buffer::from_slice(stream, &[one; 3])?;
        let (a, x) = (
            MatrixRef::new(&far, wide)?,
            MatrixRef::new(&ones, dense(3, 1))?,
        );
        let mut near = Buffer::zeros(stream, 3)?;

        // Far apart along k, as either input.
        for (a, b) in [(a, x), (x.transpose(), a.transpose())] {
            stream.fill_zeros(&mut near)?;
            path.gemm(a, b)
                .run(one, zero, MatrixMut::new(&mut near, dense(1, 1))?)?;
            assert_eq!(near.to_vec()?, [real(6.0), zero, zero], "{path:?}");
        }
        // Far apart across k, and as batches.
        let unit = MatrixRef::new(&ones, dense(1, 1))?;
        let far_batches = dense(1, 1).batched(3, pitch);
        for (b, c) in [
            (wide, dense(1, 3)),
            (far_batches, dense(1, 1).batched(3, 1)),
        ] {
            stream.fill_zeros(&mut near)?;
            path.gemm(unit, MatrixRef::new(&far, b)?).run(
                one,
                zero,
                MatrixMut::new(&mut near, c)?,
            )?;
            assert_eq!(near.to_vec()?, [1.0, 2.0, 3.0].map(real), "{path:?}");
        }
        // Far apart in the output.
        path.gemm(unit, x.transpose())
            .run(one, one, MatrixMut::new(&mut far, wide)?)?;
        path.gemm(unit, unit)
            .run(one, one, MatrixMut::new(&mut far, far_batches)?)?;
        for (col, value) in [3.0, 4.0, 5.0].into_iter().enumerate() {
            let entry = far.slice(col * pitch..=col * pitch)?.to_vec()?;
            assert_eq!(entry, [real(value)], "{path:?}");
        }
    }
    Ok(())
}
