//! Matrices from triplets, CSR and `sprs`, and conversions between the formats.

use oxiblas::sparse::{
    BlockShape, Format, HostBlocks, IndexBase, Indices, SparseMatrix, SparseRef, Structure,
};
use oxiblas::{AsStream, Buffer, Complex64, Device, Result};
use oxiblas_suite::random::Random;
use oxiblas_suite::values::NAN;

use crate::harness::FORMATS;
use crate::small::{apply, z};

#[test]
fn every_format_and_its_transpose_multiply_as_the_triplets_do() -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(1));
    let (rows, cols) = (11, 17);
    // Small integers, so that every sum is exact.
    let triplets: Vec<_> = (0..60)
        .map(|at| (random.index(rows), random.index(cols), z(at, 30 - at)))
        .collect();
    let x: Vec<_> = (0..cols as i32).map(|at| z(1, at)).collect();
    let (mut product, mut transposed_product) = (vec![z(0, 0); rows], vec![z(0, 0); cols]);
    for &(row, col, value) in &triplets {
        product[row] += value * x[col];
        transposed_product[col] += value * x[row];
    }
    let times = |a: &SparseMatrix<Complex64>| {
        let shape = a.structure().shape();
        apply(a.view(), &x[..shape.cols], z(0, 0), &vec![NAN; shape.rows])
    };
    for block in [1, 2, 3, 7, 20] {
        let host = HostBlocks::from_triplets(BlockShape::new(rows, cols, block), triplets.clone())?;
        for format in FORMATS {
            let a = host.upload(&device, format)?;
            assert_eq!(a.to_host()?, host);
            assert_eq!(times(&a)?, product);
            assert_eq!(times(&a.transposed()?)?, transposed_product);
        }
    }
    Ok(())
}

#[test]
fn csr_and_sprs_give_the_matrix_of_their_triplets() -> Result<()> {
    let shape = BlockShape::new(3, 5, 2);
    let values = [1.0, 2.0, 3.0];
    let expected = HostBlocks::from_triplets(shape, [(2, 3, 3.0), (0, 4, 2.0), (0, 0, 1.0)])?;
    assert_eq!(expected.blocks(), 3);
    let csr = HostBlocks::from_csr(shape, IndexBase::One, &[1i64, 3, 3, 4], &[1, 5, 4], &values)?;
    assert_eq!(csr, expected);
    let (offsets, columns) = ([0usize, 2, 2, 3], [4usize, 0, 3]);
    let unsorted =
        HostBlocks::from_csr(shape, IndexBase::Zero, &offsets, &columns, &[2.0, 1.0, 3.0]);
    assert_eq!(unsorted?, expected);
    let by_rows = sprs::CsMat::new((3, 5), vec![0, 2, 2, 3], vec![0, 4, 3], values.to_vec());
    assert_eq!(HostBlocks::from_sprs(by_rows.view(), 2)?, expected);
    assert_eq!(HostBlocks::from_sprs(by_rows.to_csc().view(), 2)?, expected);
    Ok(())
}

#[test]
fn a_download_drops_padding_and_adds_repeated_blocks() -> Result<()> {
    let (device, shape) = (Device::auto()?, BlockShape::new(1, 2, 1));
    let columns = Indices::from_slice(&device, &[2, 0, 2, i64::MIN])?;
    let structure = Structure::ell(shape, 4, columns)
        .base(IndexBase::One)
        .validate()?;
    let a = SparseMatrix::new(
        structure,
        Buffer::from_slice(&device, &[1.0, f64::NAN, 2.0, f64::NAN])?,
    )?;
    assert_eq!(
        a.to_host()?,
        HostBlocks::from_triplets(shape, [(0, 1, 3.0)])?
    );
    Ok(())
}

#[test]
fn new_values_need_no_new_structure() -> Result<()> {
    let device = Device::auto()?;
    let host = HostBlocks::from_triplets(BlockShape::new(1, 2, 1), [(0, 1, z(1, 0))])?;
    let mut a = host.upload(&device, FORMATS[0])?;
    device.as_stream().upload(&[z(0, 3)], a.values_mut())?;
    assert_eq!(
        apply(a.view(), &[NAN, z(2, 0)], z(0, 0), &[NAN])?,
        [z(0, 6)]
    );
    Ok(())
}

#[test]
fn a_vast_order_costs_nothing_where_the_format_stores_nothing() -> Result<()> {
    let (device, vast) = (Device::auto()?, 1 << 60);
    let triplets = [(0, 5, 1.0), (0, vast - 1, 2.0)];
    let wide = HostBlocks::from_triplets(BlockShape::new(1, vast, 1), triplets)?;
    let tall = wide.transpose()?;
    assert!(tall.triplets().eq([(5, 0, 1.0), (vast - 1, 0, 2.0)]));
    for format in FORMATS {
        assert_eq!(wide.upload(&device, format)?.to_host()?, wide);
    }
    let empty = HostBlocks::<f32>::from_triplets(BlockShape::new(usize::MAX, vast, 3), [])?;
    let transposed = empty.upload(&device, Format::Ell)?.transposed()?;
    assert_eq!(transposed.to_host()?, empty.transpose()?);
    Ok(())
}

#[test]
fn a_graph_that_wrote_the_indices_cannot_change_a_structure() -> Result<()> {
    let device = Device::auto()?;
    let stream = device.as_stream();
    let mut source = Buffer::from_slice(stream, &[1])?;
    let mut columns = Buffer::<i32>::zeros(stream, 1)?;
    let graph = stream.capture(|stream| stream.copy(&source, &mut columns))?;
    graph.launch()?;
    let description = Structure::ell(BlockShape::new(1, 2, 1), 1, Indices::new(columns)?);
    let structure = description.validate()?;
    stream.upload(&[1 << 20], &mut source)?;
    graph.launch()?;
    let values = Buffer::from_slice(stream, &[z(2, 0)])?;
    let a = SparseRef::new(&structure, &values)?;
    assert_eq!(apply(a, &[NAN, z(0, 3)], z(0, 0), &[NAN])?, [z(0, 6)]);
    Ok(())
}
