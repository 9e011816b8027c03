//! Views of any shape. What is accepted goes into operations, whose accesses the simulator checks.

use oxiblas::{
    Buffer, Complex32, Device, Layout, MatrixMut, MatrixRef, Result, Shape, Uplo, VectorMut,
    VectorRef, gemm, gemv, her, herk, vector,
};
use oxiblas_suite::random::Random;

use crate::{accepted, fuzz, pick, size};

const LEN: usize = 96;

fn shape(random: &mut Random, rows: usize, cols: usize, batches: usize) -> Shape {
    let packed = Shape::new(
        rows,
        cols,
        pick(random, &[Layout::ColMajor, Layout::RowMajor]),
    );
    let leading = packed
        .leading_dimension
        .wrapping_add(size(random))
        .wrapping_sub(random.index(8) / 7);
    let stride = size(random).wrapping_mul(random.index(12));
    packed
        .with_leading_dimension(leading)
        .batched(batches, stride)
}

/// A vector that is made of other views, which are not checked against memory again.
fn line_of<'a>(
    matrix: MatrixRef<'a, Complex32>,
    random: &mut Random,
) -> Result<VectorRef<'a, Complex32>> {
    let line = match random.index(4) {
        0 => matrix.diagonal(),
        1 => matrix.row(size(random))?,
        2 => matrix.transpose().columns()?,
        _ => matrix.col(size(random))?.broadcast(size(random))?,
    };
    match random.index(2) {
        0 => Ok(line),
        _ => line.reverse().subvector(size(random)..),
    }
}

fn call(device: &Device, random: &mut Random) -> Result<()> {
    let (input, mut output) = (
        Buffer::<Complex32>::zeros(device, LEN)?,
        Buffer::zeros(device, LEN)?,
    );
    // Both end with their buffers, so that the simulator sees any overrun.
    let (input, output) = (
        input.slice(size(random)..)?,
        output.slice_mut(size(random)..)?,
    );
    let ([m, n, k], batches) = (
        [(); 3].map(|()| size(random)),
        size(random).max(random.index(2)),
    );
    let [x_step, y_step] =
        [(); 2].map(|()| (size(random) as isize).wrapping_mul(pick(random, &[1, -1])));
    let x =
        |random: &mut Random, len| VectorRef::batched(input, len, x_step, batches, size(random));
    let matrix =
        |random: &mut Random, rows, cols| MatrixRef::new(input, shape(random, rows, cols, batches));
    let (i, uplo) = (Complex32::I, pick(random, &[Uplo::Lower, Uplo::Upper]));
    match random.index(8) {
        0 => gemm(
            i,
            matrix(random, k, m)?.adjoint(),
            matrix(random, k, n)?,
            i,
            MatrixMut::new(output, shape(random, m, n, batches))?,
        ),
        1 => gemv(
            i,
            matrix(random, m, n)?,
            x(random, n)?,
            i,
            VectorMut::batched(output, m, y_step, batches, size(random))?,
        ),
        2 => her(
            uplo,
            2.0,
            x(random, n)?,
            MatrixMut::new(output, shape(random, n, n, batches))?,
        ),
        3 => vector::axpy(
            i,
            matrix(random, m, n)?,
            MatrixMut::new(output, shape(random, m, n, batches))?,
        ),
        4 => herk(
            uplo,
            2.0,
            matrix(random, k, n)?.adjoint(),
            2.0,
            MatrixMut::new(output, shape(random, n, n, batches))?,
        ),
        5 => {
            let x = line_of(matrix(random, m, n)?, random)?;
            let y = VectorMut::batched(output, x.len(), y_step, x.batches(), size(random))?;
            vector::axpy(i, x, y.reverse())
        }
        6 => {
            let x = line_of(matrix(random, m, n)?, random)?;
            vector::dotc(x, x.reverse(), output.slice(..x.batches())?)
        }
        _ => {
            let part =
                matrix(random, m, n)?.submatrix(size(random)..=size(random), ..size(random))?;
            vector::copy(
                part,
                MatrixMut::new(output, shape(random, part.rows(), part.cols(), batches))?,
            )
        }
    }?;
    device.synchronize()
}

#[test]
fn accepted_views_keep_operations_inside_their_buffers() {
    let devices = [80, 86, 90].map(Device::simulator_as);
    fuzz(3000, |random| {
        accepted(call(&devices[random.index(3)], random))
    });
}
