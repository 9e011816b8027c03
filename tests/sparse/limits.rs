//! Offsets and indices beyond 32 bits. The simulator touches only a few pages of these buffers.

use oxiblas::sparse::{BlockShape, Indices, SparseRef, Structure};
use oxiblas::{
    AsStream, Buffer, Device, Layout, Matrix, MatrixMut, MatrixRef, Result, Shape, f16, spmm,
};

use crate::small::bsr;

/// More elements than 32 bits count, and a multiple of every run.
const FAR: usize = (1 << 32) + 64;

/// One after the other, since each takes up to 16 GiB.
#[test]
fn offsets_beyond_32_bits() -> Result<()> {
    let device = Device::auto()?;
    a_far_block_column(&device)?;
    let mut vast = Buffer::zeros(&device, FAR + 1024)?;
    // With FMAs on whole blocks and on their cells, and on tensor cores where there are any.
    for device in [device, Device::simulator_as(80)] {
        if device.is_simulator() {
            vast = Buffer::zeros(&device, FAR + 1024)?;
        }
        for block in [1, 2, 8] {
            far_rows_and_batches(&device, &mut vast, block)?;
        }
    }
    Ok(())
}

#[test]
fn a_blocked_ell_row_of_two_billion_entries_is_refused() -> Result<()> {
    let columns = Indices::from_slice(&Device::auto()?, &[0; 256])?;
    let refusal = Structure::ell(BlockShape::new(1, 1, 1 << 23), 256, columns).validate();
    let message = refusal.expect_err("too wide").to_string();
    assert!(
        message.contains("256 slots of 8388608 entries"),
        "{message}"
    );
    Ok(())
}

/// Column 2³² + 1 has the low word of column 1.
fn a_far_block_column(device: &Device) -> Result<()> {
    let (half, far) = (f16::from_f32, (1 << 32) + 1);
    let mut x = Buffer::zeros(device, FAR)?;
    for (row, value) in [(1, 3.0), (far, 5.0)] {
        device
            .as_stream()
            .upload(&[half(value)], x.slice_mut(row..=row)?)?;
    }
    let x = MatrixRef::new(&x, Shape::new(FAR, 1, Layout::ColMajor))?;
    let values = Buffer::from_slice(device, &[half(1.0), half(10.0)])?;
    let (shape, offsets) = (
        BlockShape::new(1, FAR, 1),
        Indices::from_slice(device, &[0, 2])?,
    );
    let columns = || Indices::from_slice(device, &[1, far as i64]);
    for description in [
        Structure::bsr(shape, Layout::RowMajor, offsets, columns()?),
        Structure::ell(shape, 2, columns()?),
    ] {
        let mut y = Matrix::zeros(device, 1, 1, Layout::ColMajor)?;
        spmm(
            1.0,
            SparseRef::new(&description.validate()?, &values)?,
            x,
            0.0,
            y.view_mut(),
        )?;
        assert_eq!(y.to_vec()?, [53.0]);
    }
    Ok(())
}

/// A has one block, of ones, at the bottom right of two block rows and columns.
fn far_rows_and_batches(device: &Device, vast: &mut Buffer<f32>, block: usize) -> Result<()> {
    const N: usize = 4;
    let (stream, order) = (device.as_stream(), 2 * block);
    let structure = bsr(
        device,
        BlockShape::new(order, order, block),
        &[0, 0, 1],
        &[1],
    )?;
    let near = Shape::new(order, N, Layout::RowMajor);
    let far = near.with_leading_dimension((FAR / (order - 1)).next_multiple_of(N));
    let line = |row: usize| far.offset_of(row, 0, 0)..far.offset_of(row, N - 1, 0) + 1;
    let ones = Buffer::from_slice(device, &vec![1.0; order * order * N])?;
    let (a, b) = (
        SparseRef::new(&structure, &ones)?,
        MatrixRef::new(&ones, near)?,
    );
    let product = |sum: usize| [vec![0.0; block * N], vec![sum as f32; block * N]].concat();

    // The rows of C, and then the same rows as B.
    spmm(1.0, a, b, 0.0, MatrixMut::new(&mut *vast, far)?)?;
    let rows = (0..order).map(|row| vast.slice(line(row))?.to_vec());
    assert_eq!(rows.collect::<Result<Vec<_>>>()?.concat(), product(block));
    let mut c = Buffer::zeros(device, 2 * order * N)?;
    spmm(
        1.0,
        a,
        MatrixRef::new(&*vast, far)?,
        0.0,
        MatrixMut::new(&mut c, near)?,
    )?;
    assert_eq!(c.to_vec()?[..order * N], product(block * block));

    // The values of a batch.
    for (start, value) in [(0, 2.0), (FAR, 3.0)] {
        let values = vast.slice_mut(start..start + block * block)?;
        stream.upload(&vec![value; block * block], values)?;
    }
    let a = SparseRef::batched(&structure, &*vast, 2, FAR)?;
    spmm(
        1.0,
        a,
        b,
        0.0,
        MatrixMut::new(&mut c, near.batched(2, order * N))?,
    )?;
    assert_eq!(
        c.to_vec()?,
        [product(2 * block), product(3 * block)].concat()
    );
    Ok(())
}
