//! Tensor maps: what they accept, and how they reach kernels.

use oxiblas::{
    Buffer, Device, Error, Layout, MatrixList, MatrixRef, Result, Shape, Swizzle, TensorMap,
};

use crate::refused;

const SHAPE: Shape = Shape {
    rows: 5,
    cols: 3,
    layout: Layout::ColMajor,
    leading_dimension: 8,
    batches: 2,
    batch_stride: 32,
};

#[test]
fn dimension_zero_is_the_contiguous_axis() -> Result<()> {
    let memory = Buffer::<u16>::zeros(&Device::simulator(), 64)?;
    let one_line = Shape::new(1, 7, Layout::RowMajor);
    for (shape, extents) in [
        (SHAPE, [5, 3, 2]),
        (SHAPE.transpose(), [5, 3, 2]),
        (SHAPE.batched(9, 0), [5, 3, 1]),
        (one_line, [7, 1, 1]),
    ] {
        let matrix = MatrixRef::new(&memory, shape)?;
        assert!(TensorMap::accepts(&matrix));
        let map = TensorMap::new(matrix, [64, 8], Swizzle::Bytes128)?;
        assert_eq!(map.extents(), extents);
    }
    Ok(())
}

#[test]
fn unsuitable_matrices_are_refused_with_the_reason() -> Result<()> {
    let device = Device::simulator();
    let memory = [
        Buffer::<u16>::zeros(&device, 64)?,
        Buffer::zeros(&device, 64)?,
    ];
    let on_ampere = Buffer::zeros(&Device::simulator_as(80), 64)?;
    let list = MatrixList::new(&device, &memory, SHAPE.batched(1, 0))?;
    let shaped = |shape| MatrixRef::new(&memory[0], shape);
    for (matrix, reason) in [
        (MatrixRef::new(&on_ampere, SHAPE)?, "the card is sm_80"),
        (list.view(), "a list"),
        (shaped(SHAPE)?.conjugate(), "conjugated"),
        (shaped(SHAPE)?.submatrix(.., ..0)?, "batches, not 0"),
        (shaped(SHAPE)?.submatrix(1.., ..)?, "the address"),
        (
            shaped(SHAPE.with_leading_dimension(6))?,
            "leading dimension",
        ),
        (shaped(SHAPE.batched(2, 30))?, "batch stride"),
    ] {
        assert!(!TensorMap::accepts(&matrix), "{reason}");
        let map = TensorMap::new(matrix, [8, 8], Swizzle::None);
        let message = refused!(map, Error::TensorMap(_));
        assert!(message.contains(reason), "{message}");
    }
    for (tile, swizzle, reason) in [
        ([8, 0], Swizzle::None, "not [8, 0]"),
        ([264, 1], Swizzle::None, "not [264, 1]"),
        ([4, 8], Swizzle::None, "have 8 bytes"),
        ([64, 8], Swizzle::Bytes64, "have 128 bytes"),
    ] {
        let map = TensorMap::new(shaped(SHAPE)?, tile, swizzle);
        let message = refused!(map, Error::TensorMap(_));
        assert!(message.contains(reason), "{message}");
    }
    Ok(())
}
