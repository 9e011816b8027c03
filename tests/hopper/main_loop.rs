//! `dsl::hopper` on small integers, whose products are exact in every type.

use oxiblas::bytemuck::Pod;
use oxiblas::dsl::{hopper, strip};
use oxiblas::launch::KernelArg;
use oxiblas::{
    Buffer, Complex, Grid, Layout, MatrixRef, Result, Shape, Swizzle, TensorMap, bf16, f16,
    gpu_kernel,
};
use oxiblas_suite::operand::indices;
use oxiblas_suite::random::Random;

const POISON: i32 = i32::MIN;

/// `flags` are `along_k`, `batched` and `conjugate`. Squares in the column `skipped` are not wanted.
#[gpu_kernel(
    E = [i8, f16, bf16],
    PLANES = [1, 2],
    COLS = [64, 128, 256],
    CLUSTER = [1, 2],
    only = match (size_of::<E>(), PLANES, COLS) {
        (1, 1, 256) | (2, 2, 128) => CLUSTER == 2,
        (1, 1, 64) | (2, 1, 64) => CLUSTER == 1,
        _ => false,
    },
    threads = hopper::THREADS,
    min_blocks = 1,
    cluster = CLUSTER,
    uses(hopper, strip),
)]
unsafe fn multiply<E, const PLANES: usize, const COLS: usize, const CLUSTER: usize>(
    maps: [[TensorMap<E>; PLANES]; 2],
    flags: [[bool; 3]; 2],
    [rows, cols, terms, batches]: [usize; 4],
    skipped: usize,
    out: &mut [[i32; 2]],
) {
    let source = |side: usize| {
        let [along_k, batched, conjugate] = flags[side];
        Source {
            maps: maps[side],
            along_k: along_k || size_of::<E>() == 1,
            batched,
            conjugate,
        }
    };
    let products = Products {
        rows,
        cols,
        terms,
        batches,
    };
    let wanted = |corner: Corner| corner.col / 256 != skipped;
    hopper::run::<E, PLANES, COLS, CLUSTER>(source(0), source(1), products, wanted, |strip| {
        for j in 0..COLS / 8 {
            for i in 0..4 {
                let (row, col) = strip.position(j, i);
                if row < rows && col < cols {
                    let parts =
                        out.get_unchecked_mut(row + rows * (col + cols * strip.corner.batch));
                    *parts = array::from_fn(|plane| {
                        if plane < PLANES {
                            strip.sums[plane][j][i] as i32
                        } else {
                            0
                        }
                    });
                }
            }
        }
    });
}

/// `[rows, cols, terms, batches]`, and for A and B `[along_k, batched, conjugate]`.
fn check<E: Pod + KernelArg + From<i8>, const PLANES: usize>(
    (tile_cols, cluster): (usize, usize),
    size @ [rows, cols, terms, batches]: [usize; 4],
    flags: [[bool; 3]; 2],
    skipped: usize,
) -> Result<()> {
    let (device, mut random) = (crate::hopper()?, Random::new(terms as u64));
    // Both operands are held as lines by terms.
    let shapes = [(rows, flags[0]), (cols, flags[1])].map(|(lines, [along_k, batched, _])| {
        let shape = Shape::new(
            lines,
            terms,
            if along_k {
                Layout::RowMajor
            } else {
                Layout::ColMajor
            },
        );
        let pitch = shape.leading_dimension.next_multiple_of(16) + 16;
        shape
            .with_leading_dimension(pitch)
            .batched(if batched { batches } else { 1 }, pitch * lines.max(terms))
    });
    let values = shapes.map(|shape| {
        [(); PLANES].map(|()| {
            (0..shape.span().unwrap())
                .map(|_| random.index(256) as i8)
                .collect::<Vec<_>>()
        })
    });
    let upload = |plane: &Vec<i8>| {
        Buffer::from_slice(
            &device,
            &plane
                .iter()
                .map(|&value| E::from(value))
                .collect::<Vec<_>>(),
        )
        .unwrap()
    };
    let buffers = values
        .each_ref()
        .map(|planes| planes.each_ref().map(upload));
    let maps = [0, 1].map(|side| {
        let map = |buffer| {
            TensorMap::new(
                MatrixRef::new(buffer, shapes[side])?,
                hopper::map_tile::<E>(),
                Swizzle::Bytes128,
            )
        };
        buffers[side].each_ref().map(|buffer| map(buffer).unwrap())
    });
    let mut out = Buffer::from_slice(&device, &vec![[POISON; 2]; rows * cols * batches])?;
    // Few blocks, so that each takes several tiles.
    let grid = Grid::blocks(hopper::blocks([rows, cols, batches], tile_cols, cluster, 4));
    let kernel = multiply::variant::<E>(PLANES, tile_cols, cluster)?;
    // SAFETY: the maps are as `hopper::run` needs them, and `out` has every entry.
    unsafe { kernel.launch(&device, grid, maps, flags, size, skipped, &mut out)? };

    let found = out.to_vec()?;
    for [row, col, batch] in indices([rows, cols, batches]) {
        let entry = |side: usize, line, term| {
            let at = shapes[side].offset_of(line, term, batch % shapes[side].batches);
            let part = |plane: usize| {
                values[side]
                    .get(plane)
                    .map_or(0, |plane| i32::from(plane[at]))
            };
            Complex::new(part(0), if flags[side][2] { -part(1) } else { part(1) })
        };
        let sum: Complex<i32> = (0..terms)
            .map(|term| entry(0, row, term) * entry(1, col, term))
            .sum();
        let expected = if col / 256 == skipped {
            [POISON; 2]
        } else {
            [sum.re, sum.im]
        };
        assert_eq!(
            found[row + rows * (col + cols * batch)],
            expected,
            "({row}, {col}, {batch}) with {flags:?}"
        );
    }
    Ok(())
}

const NONE_SKIPPED: usize = usize::MAX;

#[test]
fn int8_products_wrap_the_ring_and_cross_tiles() -> Result<()> {
    for tiling in [(256, 2), (64, 1)] {
        check::<i8, 1>(
            tiling,
            [17, 9, 1100, 3],
            [[true, true, false], [true, false, false]],
            NONE_SKIPPED,
        )?;
        check::<i8, 1>(
            tiling,
            [270, 530, 5, 2],
            [[true, false, false], [true, true, false]],
            1,
        )?;
    }
    Ok(())
}

#[test]
fn half_products_take_either_orientation() -> Result<()> {
    for [a, b] in [[false, false], [false, true], [true, false], [true, true]] {
        let flags = [[a, true, false], [b, true, false]];
        check::<f16, 1>((64, 1), [130, 70, 70, 1], flags, NONE_SKIPPED)?;
        check::<bf16, 1>((64, 1), [9, 5, 600, 2], flags, NONE_SKIPPED)?;
    }
    Ok(())
}

#[test]
fn planar_products_take_every_orientation_and_conjugation() -> Result<()> {
    for bits in 0..16 {
        let flags = [0, 2].map(|shift| [bits >> shift & 1 == 1, true, bits >> shift & 2 == 2]);
        check::<f16, 2>((128, 2), [140, 70, 20, 1], flags, NONE_SKIPPED)?;
        check::<bf16, 2>((128, 2), [6, 5, 260, 3], flags, NONE_SKIPPED)?;
    }
    Ok(())
}
