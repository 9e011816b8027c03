use super::shelves_file::shelves;
use super::{finish, tiling};
use crate::dense::region;
use crate::dsl::strip;

/// The tiles that one block computes in turn.
///
/// Finding a tile takes as long as a few dozen of its terms. So each lane of one warp finds one, and
/// the block reads them from shared memory, where they take no registers from the main loop.
#[crate::gpu_module(device_only, uses(finish, region, shelves, strip, tiling))]
pub mod tour {
    /// The rows of tiles that are taken together.
    const BAND: usize = 8;

    /// One tile.
    pub struct Stop {
        /// The addresses of its first row of A and its first column of B.
        pub lines: [usize; 2],
        /// How many it has of each.
        pub size: [u32; 2],
        /// The address of its first entry.
        output: usize,
        corner: Corner,
        edge: Edge,
    }

    pub struct Tour {
        pub stops: [Stop; LONGEST_TOUR],
        pub count: u32,
        /// Those of every tile.
        pub terms: usize,
    }

    impl Tour {
        /// Those of the tiles `first`, `first + step` and so on that the target wants and whose
        /// corner `is_marked`. The operands are A and Bᵀ.
        ///
        /// # Safety
        /// The shapes and batches agree, and the target is not empty. All threads call this together,
        /// and none is reading an earlier tour.
        #[unchecked]
        pub unsafe fn find<P, O>(
            operands: [MatrixRef<P>; 2],
            terms: usize,
            target: Target<O>,
            [rows, cols]: [usize; 2],
            [first, step]: [usize; 2],
            is_marked: impl Fn(Corner) -> bool,
        ) -> &Self {
            let (tour, c): (&mut Self, _) = (shared::alloc(), target.c);
            if warp::index() == 0 {
                let (down, across) = (c.rows().div_ceil(rows), c.cols().div_ceil(cols));
                let Corner { batch, row, col } =
                    locate(first + warp::lane() * step, down, across, BAND);
                let (row, col) = (row * rows, col * cols);
                let corner = Corner { batch, row, col };
                let is_wanted = batch < c.batches()
                    && target.region.touches([row, col], [rows, cols])
                    && is_marked(corner);
                let wanted = warp::ballot(is_wanted);
                if is_wanted {
                    let line = |matrix: MatrixRef<P>, line: usize| {
                        (matrix.batch_ptr(batch)).offset(line as isize * matrix.row_stride())
                            as usize
                    };
                    let earlier = wanted & ((1 << warp::lane()) - 1);
                    tour.stops[earlier.count_ones() as usize] = Stop {
                        lines: [line(operands[0], row), line(operands[1], col)],
                        size: target.room(corner, [rows, cols]),
                        output: target.address(corner) as usize,
                        corner,
                        edge: target.region.edge(row, col),
                    };
                }
                if warp::lane() == 0 {
                    (tour.count, tour.terms) = (wanted.count_ones(), terms);
                }
            }
            block::sync();
            tour
        }
    }

    impl Stop {
        /// Its entries of the target that the tour was found for.
        pub fn window<O>(self, target: Target<O>) -> Window<O> {
            target.window_at(self.corner, aligned::<O>(self.output), self.size, self.edge)
        }
    }
}
