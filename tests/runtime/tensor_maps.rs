//! Tensor maps: what they accept, and how they reach kernels.

use oxiblas::kernel::{Arch, Kernel, Param};
use oxiblas::launch::Launch;
use oxiblas::{
    AsStream, Buffer, Device, Error, Grid, Layout, Matrix, MatrixList, MatrixRef, Result, Shape,
    Swizzle, TensorMap, TensorMapMut,
};

use crate::kernels::BROKEN;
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

#[test]
fn an_output_has_lines_of_whole_pieces() -> Result<()> {
    let mut all = Matrix::<u16>::zeros(&Device::simulator(), 16, 3, Layout::ColMajor)?;
    for (rows, is_accepted) in [(8, true), (9, false), (15, false), (16, true)] {
        let part = all.view_mut().submatrix(..rows, ..)?;
        assert!(TensorMap::accepts(&part.as_ref()));
        assert_eq!(TensorMapMut::accepts(&part), is_accepted, "{rows} rows");
        let map = TensorMapMut::new(part, [8, 8], Swizzle::None);
        assert_eq!(map.is_ok(), is_accepted, "{rows} rows");
    }
    Ok(())
}

/// Copies the 2 KiB tile at `(0, line, 0)` of one map to the corner of another.
static COPY_TILE: Kernel = Kernel {
    name: "copy_tile",
    ptx: ".version 8.0
.target sm_90
.address_size 64
.extern .shared .align 1024 .b8 tile[];
.visible .entry copy_tile(
    .param .u32 line, .param .align 64 .b8 from[128], .param .align 64 .b8 to[128]
) {
    .reg .pred %full; .reg .b32 %line; .reg .b64 %from, %to;
    ld.param.u32 %line, [line];
    mov.b64 %from, from; cvta.param.u64 %from, %from;
    mov.b64 %to, to; cvta.param.u64 %to, %to;
    mbarrier.init.shared.b64 [tile+2048], 1;
    fence.proxy.async;
    mbarrier.arrive.expect_tx.shared.b64 _, [tile+2048], 2048;
    cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes
        [tile], [%from, {0, %line, 0}], [tile+2048];
$wait:
    mbarrier.try_wait.parity.shared.b64 %full, [tile+2048], 0;
    @!%full bra $wait;
    cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%to, {0, 0, 0}], [tile];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;
}
",
    arch: Arch {
        sm: 90,
        exact: false,
    },
    block: [1; 3],
    shared_bytes: 2056,
    params: &[
        Param {
            name: "line",
            end: 4,
            element_size: 0,
        },
        Param {
            name: "from",
            end: 192,
            element_size: 4,
        },
        Param {
            name: "to",
            end: 320,
            element_size: 4,
        },
    ],
    ..BROKEN
};

#[test]
fn a_kernel_copies_a_tile_between_maps() -> Result<()> {
    let device = match Device::auto()? {
        device if device.card().sm >= 90 => device,
        _ => Device::simulator(),
    };
    let host: Vec<u32> = (1..=24 * 20).collect();
    let source = Matrix::from_slice(&device, &host, 24, 20, Layout::ColMajor)?;
    let mut target = Matrix::from_slice(&device, &[7u32; 28 * 17], 28, 17, Layout::ColMajor)?;
    let (tile, swizzle) = ([32, 16], Swizzle::Bytes128);
    let mut launch = Launch::new(&COPY_TILE, device.as_stream());
    launch.arg(&9u32);
    launch.arg(&TensorMap::new(source.view(), tile, swizzle)?);
    launch.arg(&TensorMapMut::new(target.view_mut(), tile, swizzle)?);
    // SAFETY: the arguments are the kernel's, and it reaches memory only through the maps.
    unsafe { launch.submit(Grid::blocks(1)) }?;

    let expected = (0..28 * 17).map(|index| match (index % 28, index / 28) {
        (_, 16) => 7,
        (row @ ..24, col @ ..11) => host[row + 24 * (col + 9)],
        _ => 0,
    });
    assert_eq!(target.to_vec()?, expected.collect::<Vec<_>>());
    Ok(())
}
