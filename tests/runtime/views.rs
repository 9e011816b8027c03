//! What kernels see through matrix and vector views, and which views are refused.

use oxiblas::{
    AsStream, Buffer, Complex32, Device, Error, Grid, Layout, Matrix, MatrixList, MatrixListMut,
    MatrixMut, MatrixRef, Result, Shape, ShapeError, VectorMut, VectorRef, gpu_kernel,
};

use crate::refused;

#[gpu_kernel(threads = 1)]
fn copy_matrices(from: MatrixRef<Complex32>, to: MatrixMut<Complex32>) {
    for batch in 0..to.batches() {
        for row in 0..to.rows() {
            for col in 0..to.cols() {
                to.batch(batch)[(row, col)] = from.batch(batch)[(row, col)];
            }
        }
    }
}

#[gpu_kernel(threads = 1)]
fn copy_vectors(from: VectorRef<Complex32>, to: VectorMut<Complex32>) {
    for batch in 0..to.batches() {
        for i in 0..to.len() {
            to.batch(batch)[i] = from.batch(batch)[i];
        }
    }
}

/// n + i for each n.
fn numbers(values: impl IntoIterator<Item = u16>) -> Vec<Complex32> {
    values
        .into_iter()
        .map(|n| Complex32::new(n.into(), 1.0))
        .collect()
}

fn conjugates(values: impl IntoIterator<Item = u16>) -> Vec<Complex32> {
    numbers(values).iter().map(Complex32::conj).collect()
}

/// The entries as a kernel reads them: by rows, batch after batch.
fn entries(view: MatrixRef<'_, Complex32>) -> Result<Vec<Complex32>> {
    let (device, size) = (view.device(), view.rows() * view.cols());
    let shape = Shape::new(view.rows(), view.cols(), Layout::RowMajor);
    let mut dense = Buffer::zeros(device, size * view.batches())?;
    let to = MatrixMut::new(&mut dense, shape.batched(view.batches(), size))?;
    copy_matrices::launch(device, Grid::blocks(1), view, to)?;
    dense.to_vec()
}

fn vector_entries(view: VectorRef<'_, Complex32>) -> Result<Vec<Complex32>> {
    let (device, len) = (view.device(), view.len());
    let mut dense = Buffer::zeros(device, len * view.batches())?;
    let to = VectorMut::batched(&mut dense, len, 1, view.batches(), len)?;
    copy_vectors::launch(device, Grid::blocks(1), view, to)?;
    dense.to_vec()
}

#[test]
fn operations_and_parts_of_a_matrix() -> Result<()> {
    let a = Matrix::from_slice(&Device::auto()?, &numbers(0..6), 2, 3, Layout::ColMajor)?;
    let a = a.view();
    assert_eq!(entries(a)?, numbers([0, 2, 4, 1, 3, 5]));
    assert_eq!(entries(a.transpose())?, numbers(0..6));
    assert_eq!(entries(a.adjoint())?, conjugates(0..6));
    assert_eq!(entries(a.adjoint().conjugate())?, numbers(0..6));
    assert_eq!(entries(a.submatrix(1.., 1..)?)?, numbers([3, 5]));
    assert_eq!(
        entries(a.adjoint().submatrix(1.., ..1)?)?,
        conjugates([2, 4])
    );
    assert_eq!(entries(a.submatrix(2.., 3..)?)?, []);
    assert_eq!(vector_entries(a.row(1)?)?, numbers([1, 3, 5]));
    assert_eq!(vector_entries(a.conjugate().col(2)?)?, conjugates([4, 5]));
    Ok(())
}

#[test]
fn diagonals_columns_and_parts_of_vectors() -> Result<()> {
    let mut memory = Buffer::from_slice(&Device::auto()?, &numbers(0..12))?;
    let shape = Shape::new(2, 3, Layout::ColMajor);
    let (a, pair) = (
        MatrixRef::new(&memory, shape)?,
        MatrixRef::new(&memory, shape.batched(2, 6))?,
    );
    assert_eq!(vector_entries(pair.diagonal())?, numbers([0, 3, 6, 9]));
    assert_eq!(vector_entries(a.adjoint().diagonal())?, conjugates([0, 3]));
    assert_eq!(vector_entries(a.columns()?)?, numbers(0..6));
    assert_eq!(
        vector_entries(a.transpose().columns()?)?,
        numbers([0, 2, 4, 1, 3, 5])
    );
    assert!(matches!(pair.columns(), Err(Error::ShapeMismatch { .. })));

    let whole = VectorRef::from(&memory);
    assert_eq!(
        vector_entries(whole.subvector(10..)?.broadcast(2)?)?,
        numbers([10, 11, 10, 11])
    );
    assert_eq!(
        vector_entries(whole.reverse().subvector(1..3)?)?,
        numbers([10, 9])
    );
    assert!(matches!(
        whole.reverse().subvector(..13),
        Err(Error::Shape(ShapeError::Range { .. }))
    ));
    assert_eq!(
        vector_entries(VectorMut::from(&mut memory).as_ref())?,
        numbers(0..12)
    );
    Ok(())
}

#[test]
fn padding_offsets_and_strides() -> Result<()> {
    let memory = Buffer::from_slice(&Device::auto()?, &numbers(0..18))?;
    let shape = Shape::new(2, 2, Layout::RowMajor).with_leading_dimension(3);
    let view = |shape| MatrixRef::new(memory.slice(3..)?, shape);
    assert_eq!(
        entries(view(shape.batched(2, 10))?)?,
        numbers([3, 4, 6, 7, 13, 14, 16, 17])
    );
    let twice = numbers([3, 4, 6, 7, 3, 4, 6, 7]);
    assert_eq!(entries(view(shape.batched(2, 0))?)?, twice);
    assert_eq!(entries(view(shape.batched(1, 1000))?.broadcast(2)?)?, twice);
    refused!(
        view(shape.batched(2, 1))?.broadcast(3),
        Error::ShapeMismatch { .. }
    );
    Ok(())
}

#[test]
fn negative_increments_count_from_the_far_end() -> Result<()> {
    let device = Device::auto()?;
    let memory = Buffer::from_slice(&device, &numbers(0..7))?;
    let backward = VectorRef::new(&memory, 3, -3)?;
    assert_eq!(vector_entries(backward)?, numbers([6, 3, 0]));
    assert_eq!(vector_entries(backward.reverse())?, numbers([0, 3, 6]));
    assert_eq!(
        vector_entries(VectorRef::batched(&memory, 2, -2, 2, 1)?)?,
        numbers([2, 0, 3, 1])
    );

    let mut y = Buffer::from_slice(&device, &numbers([9; 5]))?;
    copy_vectors::launch(
        &device,
        Grid::blocks(1),
        backward,
        VectorMut::new(&mut y, 3, -2)?,
    )?;
    assert_eq!(y.to_vec()?, numbers([0, 9, 3, 9, 6]));
    Ok(())
}

#[test]
fn lists_of_separate_buffers() -> Result<()> {
    let device = Device::auto()?;
    let buffer = |first| Buffer::from_slice(&device, &numbers(first..first + 5));
    let (x, y) = (buffer(0)?, buffer(10)?);
    let shape = Shape::new(2, 2, Layout::RowMajor);
    let list = MatrixList::new(&device, [y.slice(1..)?, x.as_slice()], shape)?;
    assert_eq!(
        entries(list.view().submatrix(1.., ..)?)?,
        numbers([13, 14, 2, 3])
    );
    assert_eq!(
        vector_entries(list.view().col(1)?.reverse())?,
        numbers([14, 12, 3, 1])
    );
    let single = MatrixList::new(&device, [&y], shape)?;
    assert_eq!(
        entries(single.view().submatrix(..1, 1..)?.broadcast(3)?)?,
        numbers([11; 3])
    );
    Ok(())
}

#[test]
fn the_members_of_a_list_are_ordered_across_streams() -> Result<()> {
    let device = Device::auto()?;
    let (first, second) = (device.new_stream()?, device.new_stream()?);
    let shape = Shape::new(1, 500, Layout::RowMajor);
    let mut source = Matrix::from_slice(&first, &numbers(0..500), 1, 500, Layout::RowMajor)?;
    let mut members = [Buffer::zeros(&first, 500)?, Buffer::zeros(&second, 500)?];
    let mut list = MatrixListMut::new(&device, &mut members, shape)?;
    for stream in [&first, &first, &second] {
        device
            .as_stream()
            .upload(&numbers(0..500), source.as_slice_mut())?;
        let from = source.view().broadcast(2)?;
        copy_matrices::launch(stream, Grid::blocks(1), from, list.view_mut())?;
    }
    drop(list);
    for member in &members {
        let mut host = numbers([0; 500]);
        device.as_stream().download(member, &mut host)?;
        assert_eq!(host, numbers(0..500));
    }
    Ok(())
}

#[test]
fn views_that_leave_their_memory_are_refused() -> Result<()> {
    let device = Device::auto()?;
    let memory = Buffer::<f32>::zeros(&device, 12)?;
    let shape = Shape::new(3, 4, Layout::ColMajor);
    let view = |shape| MatrixRef::new(&memory, shape);
    refused!(
        view(shape.with_leading_dimension(2)),
        Error::Shape(ShapeError::LeadingDimension { .. })
    );
    refused!(
        view(shape.with_leading_dimension(4)),
        Error::Shape(ShapeError::TooShort {
            needed: 15,
            len: 12,
            ..
        })
    );
    refused!(
        view(shape.batched(2, 1)),
        Error::Shape(ShapeError::TooShort { .. })
    );
    refused!(
        view(shape.batched(3, 1 << 63)),
        Error::Shape(ShapeError::Overflow(_))
    );
    let message = refused!(view(shape)?.submatrix(.., 2..5), Error::Shape(_));
    assert_eq!(message, "columns 2..5 are not within 0..4");
    refused!(
        view(shape)?.row(3),
        Error::Shape(ShapeError::Range { axis: "rows", .. })
    );

    refused!(
        VectorRef::new(&memory, 2, 0),
        Error::Shape(ShapeError::ZeroIncrement)
    );
    refused!(
        VectorRef::new(&memory, 2, -12),
        Error::Shape(ShapeError::TooShort { .. })
    );
    refused!(
        VectorRef::new(&memory, 1, isize::MIN),
        Error::Shape(ShapeError::Overflow(_))
    );

    let short_member = MatrixList::new(&device, [memory.as_slice(), memory.slice(1..)?], shape);
    refused!(
        short_member,
        Error::Shape(ShapeError::TooShort { len: 11, .. })
    );
    refused!(
        MatrixList::new(&device, [&memory], shape.batched(2, 0)),
        Error::ShapeMismatch { .. }
    );
    refused!(
        MatrixList::new(&Device::simulator(), [&memory], shape),
        Error::WrongDevice { .. }
    );
    refused!(
        Matrix::from_slice(&device, &[0f32; 5], 2, 3, Layout::RowMajor),
        Error::ShapeMismatch { .. }
    );
    refused!(
        Matrix::<f32>::zeros(&device, usize::MAX, 2, Layout::RowMajor),
        Error::Shape(_)
    );
    Ok(())
}

#[test]
fn outputs_may_interleave_but_not_overlap() -> Result<()> {
    let mut memory = Buffer::<f32>::zeros(&Device::auto()?, 12)?;
    let shape = Shape::new(2, 2, Layout::ColMajor).with_leading_dimension(4);
    assert_eq!(
        MatrixMut::new(&mut memory, shape.batched(2, 2))?.batches(),
        2
    );
    for stride in [0, 1, 3, 4, 5] {
        let overlapping = MatrixMut::new(&mut memory, shape.batched(2, stride));
        refused!(overlapping, Error::Shape(ShapeError::Overlap(_)));
    }
    refused!(
        VectorMut::batched(&mut memory, 3, -2, 2, 4),
        Error::Shape(ShapeError::Overlap(_))
    );
    Ok(())
}

#[test]
fn an_empty_batch_may_have_the_largest_leading_dimension() -> Result<()> {
    let memory = Buffer::<Complex32>::zeros(&Device::auto()?, 0)?;
    let shape = Shape::new(2, 2, Layout::ColMajor).with_leading_dimension(isize::MAX as usize);
    let diagonal = MatrixRef::new(&memory, shape.batched(0, 0))?.diagonal();
    assert!(diagonal.increment() > 0);
    assert_eq!(vector_entries(diagonal.reverse())?, []);
    Ok(())
}
