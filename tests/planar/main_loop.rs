//! The portable main loop on real matrices, from a user's kernel.

use oxiblas::bytemuck::Pod;
use oxiblas::dsl::{pipeline, strip};
use oxiblas::launch::KernelArg;
use oxiblas::{
    Buffer, Device, Grid, Layout, MatrixMut, MatrixRef, Result, Shape, bf16, f16, gpu_kernel,
};
use oxiblas_suite::random::Random;

/// The tile that is not wanted starts at this row and column of the second batch.
const SKIPPED: usize = 128;
const UNWRITTEN: f64 = -0.5;

#[gpu_kernel(
    E = [i8, f16, bf16],
    threads = pipeline::THREADS,
    min_blocks = pipeline::RESIDENT,
    uses(pipeline, strip),
)]
unsafe fn product<E>(a: MatrixRef<E>, b: MatrixRef<E>, c: MatrixMut<f64>, skipped: usize) {
    let products = Products {
        rows: c.rows(),
        cols: c.cols(),
        terms: a.cols(),
        batches: c.batches(),
    };
    let wanted = |tile: Corner| (tile.batch, tile.row, tile.col) != (1, skipped, skipped);
    pipeline::run::<E, 1>([a], [b], products, [false; 2], wanted, |strip| {
        for j in 0..pipeline::STRIP_COLS / 8 {
            for i in 0..4 {
                let (row, col) = strip.position(j, i);
                if row < c.rows() && col < c.cols() {
                    c.batch(strip.corner.batch)[(row, col)] = strip.sums[0][j][i] as f64;
                }
            }
        }
    });
}

/// Integers in `-limit..limit`, whose products are exact. The padding holds such numbers too.
fn check<E: Pod + KernelArg>(
    convert: fn(i8) -> E,
    limit: usize,
    layouts: [Layout; 2],
) -> Result<()> {
    let (device, mut random) = (Device::auto()?, Random::new(1));
    for [rows, cols, terms] in [[1, 1, 1], [3, 5, 0], [131, 141, 277], [17, 9, 333]] {
        let mut operand = |rows: usize, cols: usize, layout| {
            let shape = Shape::new(rows, cols, layout);
            let shape = shape.with_leading_dimension(shape.leading_dimension.next_multiple_of(16));
            let stride = shape.span()?.next_multiple_of(16);
            let host: Vec<i8> = (0..2 * stride)
                .map(|_| (random.index(2 * limit) as i32 - limit as i32) as i8)
                .collect();
            let elements: Vec<E> = host.iter().copied().map(convert).collect();
            Result::<_>::Ok((
                shape.batched(2, stride),
                host,
                Buffer::from_slice(&device, &elements)?,
            ))
        };
        let (a_shape, host_a, a) = operand(rows, terms, layouts[0])?;
        let (b_shape, host_b, b) = operand(terms, cols, layouts[1])?;
        let c_shape = Shape::new(rows, cols, Layout::RowMajor).batched(2, rows * cols);
        let mut c = Buffer::from_slice(&device, &vec![UNWRITTEN; 2 * rows * cols])?;
        let (a, b) = (MatrixRef::new(&a, a_shape)?, MatrixRef::new(&b, b_shape)?);
        let (kernel, output) = (product::variant::<E>()?, MatrixMut::new(&mut c, c_shape)?);
        // SAFETY: the shapes agree, and the operands are aligned.
        unsafe { kernel.launch(&device, Grid::blocks(3), a, b, output, SKIPPED)? };

        for (index, found) in c.to_vec()?.into_iter().enumerate() {
            let (batch, row, col) = (index / (rows * cols), index / cols % rows, index % cols);
            let term = |k| {
                i32::from(host_a[a_shape.offset_of(row, k, batch)])
                    * i32::from(host_b[b_shape.offset_of(k, col, batch)])
            };
            let expected = match batch == 1 && row >= SKIPPED && col >= SKIPPED {
                true => UNWRITTEN,
                false => (0..terms).map(term).sum::<i32>().into(),
            };
            assert_eq!(
                found, expected,
                "({row}, {col}, {batch}) of {a_shape:?} by {b_shape:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn bytes_multiply_exactly() -> Result<()> {
    check(|byte| byte, 128, [Layout::RowMajor, Layout::ColMajor])
}

#[test]
fn halves_multiply_in_every_orientation() -> Result<()> {
    for a in [Layout::RowMajor, Layout::ColMajor] {
        for b in [Layout::RowMajor, Layout::ColMajor] {
            check(f16::from, 16, [a, b])?;
            check(bf16::from, 16, [a, b])?;
        }
    }
    Ok(())
}
