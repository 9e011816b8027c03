//! Sparse structures with damaged indices and sizes.

use oxiblas::sparse::{BlockShape, IndexBase, Indices, SparseRef, Structure};
use oxiblas::{Buffer, Complex32, Device, Layout, Matrix, Result, spmm};
use oxiblas_suite::random::Random;

use crate::{accepted, fuzz, pick, size};

/// Uploads `indices`, now and then with one changed or missing.
fn damaged(device: &Device, random: &mut Random, mut indices: Vec<i64>) -> Result<Indices> {
    match (random.index(8), indices.len()) {
        (0, len @ 1..) => {
            indices[random.index(len)] = (size(random) as i64).wrapping_mul(pick(random, &[1, -1]))
        }
        (1, _) => _ = indices.pop(),
        _ => {}
    }
    match random.index(2) {
        0 => Indices::from_slice(device, &indices),
        _ => Indices::from_slice(
            device,
            &Vec::from_iter(indices.iter().map(|&index| index as i32)),
        ),
    }
}

fn call(device: &Device, random: &mut Random) -> Result<()> {
    let [rows, cols, block, width] = [(); 4].map(|()| size(random).saturating_add(random.index(3)));
    let (shape, base) = (
        BlockShape::new(rows, cols, block),
        pick(random, &[IndexBase::Zero, IndexBase::One]),
    );
    let [block_rows, block_cols] = [rows, cols].map(|len| len.div_ceil(block.max(1)).min(9));
    let slots = block_rows * width.min(9);
    let columns = (0..slots)
        .map(|_| random.index(block_cols.max(1)) as i64 + base as i64)
        .collect();
    let (columns, layout) = (
        damaged(device, random, columns)?,
        pick(random, &[Layout::ColMajor, Layout::RowMajor]),
    );
    let description = match random.index(3) {
        0 => Structure::ell(shape, width, columns),
        1 => Structure::slot_major_ell(shape, layout, width, columns),
        _ => {
            let offsets = (0..=block_rows)
                .map(|row| (row * width.min(9)) as i64 + base as i64)
                .collect();
            Structure::bsr(shape, layout, damaged(device, random, offsets)?, columns)
        }
    };
    let structure = description.base(base).validate()?;
    let values = Buffer::<Complex32>::zeros(
        device,
        (slots * block.min(9).pow(2)).saturating_sub(random.index(8) / 7),
    )?;
    let dense = |rows: usize| Matrix::zeros(device, rows.min(99), 3, layout);
    spmm(
        Complex32::I,
        SparseRef::new(&structure, &values)?,
        dense(cols)?.view(),
        Complex32::I,
        dense(rows)?.view_mut(),
    )?;
    device.synchronize()
}

#[test]
fn accepted_structures_keep_products_inside_their_buffers() {
    let device = Device::simulator();
    fuzz(1500, |random| accepted(call(&device, random)));
}
