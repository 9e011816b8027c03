//! Bad structures and arguments.

use std::fmt::Debug;

use oxiblas::sparse::{BlockShape, Format, HostBlocks, IndexBase, Indices, SparseRef, Structure};
use oxiblas::{Buffer, Device, Error, Layout, Matrix, Result, spmm};

use crate::harness::FORMATS;
use crate::small::{apply, bsr, z};

#[track_caller]
fn assert_refused(result: Result<impl Debug>, expected: &str) {
    let message = result.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn a_bad_structure_names_its_position_and_leaves_the_device_working() -> Result<()> {
    let device = Device::auto()?;
    let shape = BlockShape::new(2, 3, 1);
    let cases: [(&[i32], &[i32], &str); 7] = [
        (&[0, 1, 3], &[0, 3, 4], "column at position 1 is 3"),
        (&[0, 1, 3], &[0, 1, -1], "column at position 2 is -1"),
        (
            &[0, 2, 1],
            &[0, 1],
            "offset at position 2 is 1, below the 2",
        ),
        (&[1, 1, 1], &[0], "offset at position 0 is 1"),
        (
            &[0, 1],
            &[0],
            "row offsets have 2 elements, but the structure needs 3",
        ),
        (&[0, 1, i32::MAX], &[0], "columns have 1 elements"),
        (&[0, i32::MIN, 0], &[], "offset at position 1"),
    ];
    for (offsets, columns, expected) in cases {
        assert_refused(bsr(&device, shape, offsets, columns), expected);
    }
    assert_refused(
        bsr(&device, BlockShape::new(2, 3, 0), &[0], &[]),
        "block dimension is 0",
    );

    let structure = bsr(&device, shape, &[0, 1, 1], &[2, 99])?;
    let values = Buffer::from_slice(&device, &[z(2, 0)])?;
    let y = apply(
        SparseRef::new(&structure, &values)?,
        &[z(0, 1); 3],
        z(0, 0),
        &[z(7, 7); 2],
    )?;
    assert_eq!(y, [z(0, 2), z(0, 0)]);
    Ok(())
}

#[test]
fn every_structure_of_a_batch_is_checked_in_its_own_width_and_base() -> Result<()> {
    let device = Device::auto()?;
    let ell = |columns: &[i64], width| {
        let columns = Indices::from_slice(&device, columns)?.with_batch_stride(2);
        let description = Structure::ell(BlockShape::new(2, 4, 2), width, columns);
        description.base(IndexBase::One).batched(2).validate()
    };
    assert_eq!(ell(&[2, 0, i64::MIN, 1], 2)?.slots(), 2);
    assert_refused(ell(&[2, 0, 1, 3], 2), "position 3 is 3");
    assert_refused(
        ell(&[2, 0, (1 << 32) + 1, 1], 2),
        "position 2 is 4294967297",
    );
    assert_refused(ell(&[2, 0, 1], 2), "needs 4");
    assert_refused(ell(&[2, 0, 1], usize::MAX), "columns have 3 elements");
    Ok(())
}

#[test]
fn bad_entries_name_their_position() {
    let shape = BlockShape::new(2, 3, 2);
    let triplets = [(1, 2, 1.0), (0, 3, 1.0)];
    assert_refused(
        HostBlocks::from_triplets(shape, triplets),
        "position 1 is at (0, 3)",
    );
    let csr = |offsets: &[i32], columns: &[i32]| {
        HostBlocks::from_csr(shape, IndexBase::One, offsets, columns, &[1.0; 2])
    };
    assert_refused(csr(&[1, 2, 3], &[3, 0]), "column at position 1 is 0");
    assert_refused(csr(&[1, 3, 2], &[1, 1]), "offset at position 2");
    assert_refused(csr(&[1, 2, 4], &[1, 1, 1]), "values have 2 elements");
}

#[test]
fn padding_beyond_memory_is_refused() -> Result<()> {
    let device = Device::auto()?;
    let one_full_row = (0..200_000).map(|col| (0, col, 1.0));
    let a = HostBlocks::from_triplets(BlockShape::new(200_000, 200_000, 1), one_full_row)?;
    let refusal = a.upload(&device, Format::Ell);
    assert!(matches!(
        refusal,
        Err(Error::OutOfMemory {
            bytes: 480_000_000_000
        })
    ));
    Ok(())
}

#[test]
fn absurd_sizes_are_refused_at_once() -> Result<()> {
    const FULL: &str = "out of memory";
    let (device, square) = (Device::auto()?, |order, block| {
        BlockShape::new(order, order, block)
    });
    let endless = std::iter::repeat((0, 0, 1.0));
    assert_refused(HostBlocks::from_triplets(square(1, 1), endless), FULL);
    let block = (1 << 24) - 1;
    for count in [1, 1 << 17] {
        let diagonal = (0..count).map(|at| (at * block, at * block, 1.0));
        let shape = square(usize::MAX, block);
        assert_refused(HostBlocks::from_triplets(shape, diagonal), FULL);
    }
    for order in [1 << 40, usize::MAX] {
        let lonely = HostBlocks::from_triplets(square(order, 1), [(7, 7, 1.0)])?;
        for format in FORMATS {
            assert_refused(lonely.upload(&device, format), FULL);
        }
    }
    Ok(())
}

#[test]
fn a_bad_product_writes_nothing() -> Result<()> {
    let device = Device::auto()?;
    let structure = bsr(&device, BlockShape::new(2, 2, 2), &[0, 1], &[0])?;
    let values = Buffer::from_slice(&device, &[1.0f32; 8])?;
    assert_refused(
        SparseRef::new(&structure, values.slice(5..)?),
        "values have 3 elements",
    );
    assert_refused(SparseRef::batched(&structure, &values, 2, 5), "needs 9");

    let (a, two) = (
        SparseRef::new(&structure, &values)?,
        SparseRef::batched(&structure, &values, 2, 4)?,
    );
    let dense = |device, rows, cols| Matrix::<f32>::zeros(device, rows, cols, Layout::RowMajor);
    let mut c = Matrix::from_slice(&device, &[7.0f32; 2], 2, 1, Layout::RowMajor)?;
    let elsewhere = Device::simulator();
    let foreign = Buffer::<f32>::zeros(&elsewhere, 4)?;
    assert_refused(SparseRef::new(&structure, &foreign), "`values` belongs");
    for (a, b, expected) in [
        (
            a,
            dense(&device, 3, 1)?,
            "the columns of a (2) must equal the rows of b (3)",
        ),
        (a, dense(&device, 2, 2)?, "the columns of b (2)"),
        (two, dense(&device, 2, 1)?, "the batches of a (2)"),
        (a, dense(&elsewhere, 2, 1)?, "spmm: `b` belongs to another"),
    ] {
        assert_refused(spmm(1.0, a, b.view(), 0.0, c.view_mut()), expected);
    }
    assert_eq!(c.to_vec()?, [7.0; 2]);
    Ok(())
}
