use super::stages_file::stages;
use super::{fragment, strip};

/// The portable main loop for tensor cores: `cp.async`, `ldmatrix` and `mma.sync`, from sm_80.
///
/// A kernel lists this module and `strip` in `uses(..)`, and has `threads = pipeline::THREADS` and
/// `min_blocks = pipeline::RESIDENT`. Any number of blocks along x will do; one for each tile is
/// fastest. The loop takes 64 KiB of shared memory for one plane, and 72 KiB for two.
#[crate::gpu_module(uses(fragment, stages, strip))]
pub mod pipeline {
    /// The threads of a block.
    pub const THREADS: usize = 128;
    /// The blocks that a multiprocessor has registers for.
    pub const RESIDENT: usize = 2;
    /// The rows of a block's tile.
    pub const TILE_ROWS: usize = 128;
    /// The columns of a strip, and so of a warp's part of the tile.
    pub const STRIP_COLS: usize = 64;

    /// The rows of tiles that are taken together.
    const BAND: usize = 8;

    /// The columns of a block's tile.
    pub const fn tile_cols(planes: usize) -> usize {
        128 / planes
    }

    /// Multiplies A and B, of `i8`, `f16` or `bf16`, and hands the sums to `finish`.
    ///
    /// One plane is a real matrix. Two are the real and imaginary parts of a complex one, which is
    /// taken conjugated where `conjugate` says so; the views' own flags are ignored. A tile is
    /// skipped unless it is `wanted`. Whole warps call `finish` for each strip of the other tiles,
    /// and it is compiled once.
    ///
    /// compute-sanitizer reports a plane whose allocation ends inside its last 16 bytes.
    ///
    /// # Safety
    /// - A has at least the rows, terms and batches of `products`, and B the terms, columns and
    ///   batches. Nothing writes them meanwhile.
    /// - Each matrix starts at a multiple of 16 bytes. One of its strides is 1, which for `i8` is
    ///   that of the terms, and the other is a multiple of 16 bytes. Planes have the same strides.
    /// - The block has [`THREADS`], which all call this together and agree on what is `wanted`.
    #[unchecked]
    pub unsafe fn run<E: mma::Factor, const PLANES: usize>(
        a: [MatrixRef<E>; PLANES],
        b: [MatrixRef<E>; PLANES],
        products: Products,
        conjugate: [bool; 2],
        wanted: impl Fn(Corner) -> bool,
        finish: impl Fn(&Strip<E::Sum, PLANES, STRIP_COLS>),
    ) {
        const {
            assert!(
                PLANES == 1 && size_of::<E>() <= 2 || PLANES == 2 && size_of::<E>() == 2,
                "the loop takes one plane of i8, or one or two of f16 or bf16"
            )
        };
        const TILE_COLS: usize = tile_cols(PLANES);
        const WARP_ROWS: usize = 64 / PLANES;
        const STAGES: usize = if PLANES == 1 { 4 } else { 3 };
        const DEPTH: usize = DEPTH_BYTES / size_of::<E>();
        const K: usize = 32 / size_of::<E>();

        let a = Stages::<E, PLANES, TILE_ROWS, STAGES>::new(a);
        let b = Stages::<E, PLANES, TILE_COLS, STAGES>::new(b.map(|plane| plane.transpose()));
        let warp_row = warp::index() % (TILE_ROWS / WARP_ROWS) * WARP_ROWS;
        let warp_col = warp::index() / (TILE_ROWS / WARP_ROWS) * STRIP_COLS;
        let (a_reader, b_reader) = (a.left_reader(warp_row), b.right_reader(warp_col));

        let Products {
            rows,
            cols,
            terms,
            batches,
        } = products;
        let (down, across) = (rows.div_ceil(TILE_ROWS), cols.div_ceil(TILE_COLS));
        for tile in (block::x()..down * across * batches).step_by(grid::size()[0]) {
            let Corner { batch, row, col } = locate(tile, down, across, BAND);
            let (row, col) = (row * TILE_ROWS, col * TILE_COLS);
            if !wanted(Corner { batch, row, col }) {
                continue;
            }

            let (mut a_share, mut b_share) = (
                a.share(batch, [row, 0], rows),
                b.share(batch, [col, 0], cols),
            );
            let mut unfetched = terms as isize;
            let mut fetch = |stage: u32, has_all_lines: bool| {
                if has_all_lines && unfetched >= DEPTH as isize {
                    a.fetch_whole(&mut a_share, stage);
                    b.fetch_whole(&mut b_share, stage);
                } else if unfetched > 0 {
                    a.fetch(&mut a_share, stage, unfetched as usize);
                    b.fetch(&mut b_share, stage, unfetched as usize);
                }
                unfetched -= DEPTH as isize;
                copy::commit();
            };
            #[unroll(never)]
            for stage in 0..STAGES as u32 - 1 {
                fetch(stage, false);
            }

            let has_all_lines = row + TILE_ROWS <= rows && col + TILE_COLS <= cols;
            let mut sums = [Sums::<Mma<E, 16, K>, WARP_ROWS, STRIP_COLS>::zero(); PLANES];
            let (mut oldest, mut free) = (0, STAGES as u32 - 1);
            for _ in 0..terms.div_ceil(DEPTH) {
                copy::wait::<{ STAGES - 2 }>();
                // The oldest stage is now whole, and every warp is done with the one before it.
                block::sync();
                for half in 0..2 {
                    let left = a.read::<{ WARP_ROWS / 16 }>(oldest, a_reader, half);
                    let right = b.read::<{ STRIP_COLS / 16 }>(oldest, b_reader, half);
                    let left = left.map(|parts| Left { parts });
                    let right = right.map(|parts| Right {
                        parts: transmute(parts),
                    });
                    sums = accumulate(left, right, conjugate, sums);
                    // Here the copies are issued while the tensor cores are busy.
                    if half == 0 {
                        fetch(free, has_all_lines);
                    }
                }
                free = oldest;
                oldest = if oldest + 1 == STAGES as u32 {
                    0
                } else {
                    oldest + 1
                };
            }
            block::sync();

            #[unroll(never)]
            for row in (row + warp_row..row + warp_row + WARP_ROWS).step_by(16) {
                finish(&Strip {
                    corner: Corner {
                        batch,
                        row,
                        col: col + warp_col,
                    },
                    sums: sums.map(|plane| plane.parts[0]),
                });
                // Registers cannot be indexed at run time, so the next strip moves to the top.
                for plane in 0..PLANES {
                    for strip in 1..WARP_ROWS / 16 {
                        sums[plane].parts[strip - 1] = sums[plane].parts[strip];
                    }
                }
            }
        }
    }

    /// `A·B + C` in one plane or two.
    unsafe fn accumulate<O: Operator, const ROWS: usize, const PLANES: usize>(
        a: [Left<O, ROWS>; PLANES],
        b: [Right<O, STRIP_COLS>; PLANES],
        conjugate: [bool; 2],
        mut c: [Sums<O, ROWS, STRIP_COLS>; PLANES],
    ) -> [Sums<O, ROWS, STRIP_COLS>; PLANES] {
        if PLANES == 1 {
            c[0] = multiply_add(a[0], b[0], c[0]);
        } else {
            let transforms = conjugate.map(|conjugate| ComplexTransform::conjugate_if(conjugate));
            let (a, b) = (Complex::new(a[0], a[1]), Complex::new(b[0], b[1]));
            let sums = multiply_add_planar(a, b, transforms, Complex::new(c[0], c[1]));
            (c[0], c[1]) = (sums.re, sums.im);
        }
        c
    }
}
