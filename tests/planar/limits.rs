//! Counts beyond a grid's axes, offsets beyond 32 bits, and the choice of an engine.

use oxiblas::planar::{Engine, convert};
use oxiblas::{
    AsStream, Buffer, Complex, Complex32, Device, Error, Layout, MatrixMut, MatrixRef, PlanarGemm,
    PlanarMatrix, PlanarMut, PlanarRef, Result, Shape, f16,
};

use crate::harness::{Path, device};

#[test]
fn more_batches_than_a_grid_axis_holds_are_converted() -> Result<()> {
    let host: Vec<_> = (0..65_537)
        .map(|batch| Complex::new(batch as f32, 1.0))
        .collect();
    let (from, mut to) = (
        Buffer::from_slice(device(), &host)?,
        Buffer::<Complex<f64>>::zeros(device(), 2 * host.len())?,
    );
    let shape = |stride| Shape::new(1, 1, Layout::ColMajor).batched(host.len(), stride);
    convert(
        device(),
        MatrixRef::new(&from, shape(1))?,
        MatrixMut::new(&mut to, shape(2))?,
    )?;
    let expected = host
        .iter()
        .flat_map(|&z| [oxiblas_suite::widen(z), Complex::ZERO]);
    assert!(to.to_vec()?.into_iter().eq(expected));
    Ok(())
}

/// It takes 16 GiB. The simulator touches a few pages.
#[test]
fn offsets_beyond_32_bits() -> Result<()> {
    let (stream, one) = (device().as_stream(), Complex32::ONE);
    let pitch = (1 << 31) + 8;
    let wide = Shape::new(1, 3, Layout::ColMajor).with_leading_dimension(pitch);
    let mut planes = [
        Buffer::<f16>::zeros(stream, 2 * pitch + 1)?,
        Buffer::zeros(stream, 2 * pitch + 1)?,
    ];
    let ones = PlanarMatrix::from_slice(
        stream,
        &[Complex::new(f16::ONE, f16::ZERO); 3],
        3,
        1,
        Layout::ColMajor,
    )?;
    let unit = ones.view().submatrix(..1, ..)?;
    let entries = [1.0, 2.0, 3.0].map(|re| Complex::new(f16::from_f32(re), f16::ONE));
    let row = PlanarMatrix::from_slice(stream, &entries, 1, 3, Layout::ColMajor)?;

    for path in Path::all() {
        // Far apart in the output, then across the terms, then along them.
        let [re, im] = planes.each_mut().map(|plane| MatrixMut::new(plane, wide));
        let mut far = PlanarMut::new(re?, im?)?;
        path.gemm(unit, row.view())
            .run(one, Complex::ZERO, far.reborrow())?;
        let far: PlanarRef<'_, f16> = far.as_ref();
        let mut copy = PlanarMatrix::<f16>::zeros(stream, 1, 3, Layout::ColMajor)?;
        path.gemm(unit, far).run(one, one, copy.view_mut())?;
        assert_eq!(copy.to_vec()?, entries, "{path:?}");
        let mut sum = PlanarMatrix::<f32>::zeros(stream, 1, 1, Layout::ColMajor)?;
        path.gemm(far, ones.view()).run(one, one, sum.view_mut())?;
        assert_eq!(sum.to_vec()?, [Complex::new(6.0, 3.0)], "{path:?}");

        let mut converted = PlanarMatrix::<f16>::zeros(stream, 1, 3, Layout::RowMajor)?;
        convert(stream, far, converted.view_mut())?;
        assert_eq!(converted.to_vec()?, entries, "{path:?}");
        planes
            .iter_mut()
            .try_for_each(|plane| stream.upload(&[f16::NAN], plane.slice_mut(2 * pitch..)?))?;
    }
    Ok(())
}

/// compute-sanitizer would report the portable loop's copy of the last 16 bytes.
#[test]
fn a_plane_that_ends_inside_a_chunk_is_not_read_in_place() -> Result<()> {
    let (device, one) = (Device::auto()?, Complex32::ONE);
    device.set_workspace_limit(0);
    let shape = Shape::new(3, 3, Layout::ColMajor).with_leading_dimension(8);
    let mut c = PlanarMatrix::<f32>::zeros(&device, 3, 3, Layout::ColMajor)?;
    let mut square = |len: usize| {
        let plane = Buffer::from_slice(&device, &vec![f16::ONE; len])?;
        let plane = MatrixRef::new(&plane, shape)?;
        let a = PlanarRef::new(plane, plane)?;
        PlanarGemm::new(a, a)
            .engine(Engine::Mma)
            .run(one, Complex::ZERO, c.view_mut())?;
        c.to_vec()
    };
    assert_eq!(square(24)?, [Complex::new(0.0, 6.0); 9]);
    assert!(matches!(square(23), Err(Error::WorkspaceLimit { .. })));
    Ok(())
}

#[test]
fn the_engine_follows_the_card_and_the_shape() -> Result<()> {
    // No card that has the portable loop has less shared memory than sm_86.
    let (hopper, ampere) = (Device::simulator_as(90), Device::simulator_as(86));
    let best = |output, terms, device: &Device| Engine::best(output, terms, device.card());
    assert_eq!(best([8192, 8192, 1], 1000, &hopper), Engine::WgmmaLarge);
    assert_eq!(best([1024, 1024, 1], 1000, &hopper), Engine::WgmmaSmall);
    assert_eq!(best([512, 512, 1], 500, &hopper), Engine::WgmmaNarrow);
    assert_eq!(best([16, 16, 10_000], 16, &hopper), Engine::MmaDirect);
    assert_eq!(best([1 << 31, 1, 1], 1, &hopper), Engine::Fma);
    assert_eq!(best([1, 1, 1], 1 << 31, &hopper), Engine::Mma);
    assert_eq!(best([8192, 8192, 1], 1000, &ampere), Engine::Mma);

    let i = Complex::new(f16::ZERO, f16::ONE);
    let a = PlanarMatrix::from_slice(&ampere, &[i], 1, 1, Layout::ColMajor)?;
    let mut c = PlanarMatrix::<f32>::zeros(&ampere, 1, 1, Layout::ColMajor)?;
    let (square, one) = (PlanarGemm::new(a.view(), a.view()), Complex32::ONE);
    let refused = square
        .engine(Engine::WgmmaSmall)
        .run(one, one, c.view_mut());
    assert!(
        matches!(refused, Err(Error::Architecture { .. })),
        "{refused:?}"
    );
    square.run(one, one, c.view_mut())?;
    assert_eq!(c.to_vec()?, [-one]);
    Ok(())
}
