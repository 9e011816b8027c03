//! The INT8 products: of magnitudes for the certificate, and of residues for the result.
//!
//! Each plane of each batch is one product of the main loop.

use super::{arithmetic, records};
use crate::dsl::{hopper, pipeline, strip};
use crate::{MatrixRef, TensorMap, gpu_kernel, gpu_module};
pub(super) use finish::{HOPPER_CLUSTER, MOST_TERMS};
use records::{Findings, Frame, Panel, Verdict};

#[gpu_module(uses(arithmetic, hopper, records, strip))]
mod finish {
    /// This many products of two bytes of at most 127 fit in an `i32`.
    pub const MOST_TERMS: usize = 1 << 17;
    /// This many products of two residues stay below the 0.029·2^32 that `decode` allows.
    const SHORT_TERMS: usize = 1 << 13;

    /// The blocks of a cluster on Hopper.
    pub const HOPPER_CLUSTER: usize = 2;

    pub fn source(map: TensorMap<i8>) -> hopper::Source<i8, 1> {
        hopper::Source {
            maps: [map],
            along_k: true,
            batched: true,
            conjugate: false,
        }
    }

    /// The products of the residues of so many `moduli`.
    pub fn residue_products(panel: Panel, moduli: usize) -> Products {
        Products {
            rows: panel.rows,
            cols: panel.cols,
            terms: panel.terms,
            batches: panel.planes(moduli) * panel.batches,
        }
    }

    /// The products of magnitudes. A folded panel has them side by side: its rows times all its lines.
    pub fn magnitude_products(panel: Panel) -> Products {
        let cols = if panel.folded {
            2 * panel.cols
        } else {
            panel.cols
        };
        Products {
            cols,
            ..residue_products(panel, 1)
        }
    }

    /// Which product of magnitudes has this column of the loop's, and where in the panel.
    fn unfold(panel: Panel, plane: u32, col: usize) -> (u32, usize) {
        if panel.folded & (col >= panel.cols) {
            (1, col - panel.cols)
        } else {
            (plane, col)
        }
    }

    /// Whether the certificate needs the square of magnitudes at `corner`.
    pub fn is_judged(corner: Corner, frame: Frame, panel: Panel) -> bool {
        let (_, col) = unfold(panel, 0, corner.col);
        frame
            .region
            .contains(panel.row + corner.row, panel.col + col)
    }

    /// The plane of one of the loop's products, and its batch in the whole output.
    #[unchecked]
    unsafe fn plane_and_batch(panel: Panel, product: usize) -> (u32, usize) {
        let (product, batches) = (product as u32, panel.batches as u32);
        // The tensor cores may be idle meanwhile, and a division is slow.
        let plane = if batches == 1 {
            product
        } else {
            product / batches
        };
        (plane, panel.batch + (product - plane * batches) as usize)
    }

    /// Records the least sum in each cell of a strip.
    ///
    /// # Safety
    /// `cells` has two planes of cells for each square of `frame`. The whole warp calls this.
    #[unchecked]
    pub unsafe fn store_minima<const COLS: usize>(
        strip: &Strip<i32, 1, COLS>,
        frame: Frame,
        panel: Panel,
        cells: &mut [i32],
    ) {
        const FRAGMENTS: usize = CELL[1] / 8;
        let (plane, batch) = plane_and_batch(panel, strip.corner.batch);
        for cell in 0..COLS / CELL[1] {
            let mut least = i32::MAX;
            for fragment in 0..FRAGMENTS {
                for sum in strip.sums[0][cell * FRAGMENTS + fragment] {
                    least = least.min(sum);
                }
            }
            let least: i32 = ptx!("redux.sync.min.s32 {out}, {least}, 0xffffffff;", sm_80);
            let row = strip.corner.row;
            let (plane, col) = unfold(panel, plane, strip.corner.col + cell * CELL[1]);
            if warp::lane() == 0 && row < panel.rows && col < panel.cols {
                let square = frame.square(batch, panel.row + row, panel.col + col);
                let within = col % records::SQUARE / CELL[1] * (records::SQUARE / CELL[0])
                    + row % records::SQUARE / CELL[0];
                cells[(2 * square + plane as usize) * CELLS + within] = least;
            }
        }
    }

    /// Whether the square at `corner` is certified.
    ///
    /// # Safety
    /// `findings` are complete, and the corner is in the panel.
    #[unchecked]
    pub unsafe fn is_certified(corner: Corner, findings: Findings<'_>, panel: Panel) -> bool {
        let (_, batch) = plane_and_batch(panel, corner.batch);
        findings.marks[findings
            .frame
            .square(batch, panel.row + corner.row, panel.col + corner.col)]
            == 0
    }

    /// What [`store_residues`] multiplies the strip at `corner` by.
    ///
    /// # Safety
    /// The corner is in a plane that is in use.
    #[unchecked]
    pub unsafe fn factors(corner: Corner, verdict: &Verdict, panel: Panel) -> [u32; 2] {
        verdict.factors[panel.pair_of(plane_and_batch(panel, corner.batch).0 as usize)]
    }

    /// Stores the sums of a strip modulo p, times -2^-32, in the form that `decode` reads.
    ///
    /// With t = sum / p modulo 2^32, t·p = sum + r·2^32 for just that residue r. So t / 2^32 is
    /// r / p to within sum / (p·2^32), and one multiplication does all the work.
    ///
    /// # Safety
    /// `results` has the strip's plane.
    #[unchecked]
    pub unsafe fn store_residues<const COLS: usize>(
        strip: &Strip<i32, 1, COLS>,
        [inverse, factor]: [u32; 2],
        panel: Panel,
        results: &mut [[u32; 4]],
    ) {
        let Corner {
            batch: product,
            row,
            col,
        } = strip.corner;
        // Lanes with the same columns are neighbours, so that the join's warps write whole columns.
        let seat = warp::lane() % 4 * 8 + warp::lane() / 4;
        let first = results
            .as_mut_ptr()
            .add(panel.chunk(product, row, col) / 16 + seat);
        let room = if row < panel.rows {
            panel.cols.saturating_sub(col).min(COLS) as u32
        } else {
            0
        };
        if panel.terms <= SHORT_TERMS {
            store_fractions(strip, first, panel.rows, room, |sum| sum as u32 * inverse);
        } else {
            // This takes `factor` times p from the sum for every 2^16 in it.
            store_fractions(strip, first, panel.rows, room, |sum| {
                sum as u32 * inverse - (sum >> 16) as u32 * factor
            });
        }
    }

    /// Stores the top byte of `fraction` of each sum in the first `cols` columns, from `to` on.
    unsafe fn store_fractions<const COLS: usize>(
        strip: &Strip<i32, 1, COLS>,
        mut to: *mut [u32; 4],
        rows: usize,
        cols: u32,
        fraction: impl Fn(i32) -> u32,
    ) {
        for chunk in 0..COLS / CHUNK[1] {
            // A word has one row of two fragments.
            let words: [u32; 4] = array::from_fn(|word| {
                let sum = |i: usize| {
                    strip.sums[0][4 * chunk + word / 2 * 2 + i / 2][word % 2 * 2 + i % 2]
                };
                gather(array::from_fn(|i| fraction(sum(i))), 3)
            });
            if ((chunk * CHUNK[1]) as u32) < cols {
                *to = words;
            }
            to = to.add(rows * (CHUNK[1] / 16));
        }
    }
}

/// The certificate's two products, by the portable loop.
///
/// # Safety
/// `a` and `b` are the magnitudes of `panel`, and `cells` is that of `finish::store_minima`.
#[gpu_kernel(threads = pipeline::THREADS, min_blocks = pipeline::RESIDENT, uses(finish, pipeline, records, strip))]
pub unsafe fn modular_minima(
    [a, b]: [MatrixRef<i8>; 2],
    frame: Frame,
    panel: Panel,
    cells: &mut [i32],
) {
    pipeline::run(
        [a],
        [b],
        magnitude_products(panel),
        [false; 2],
        |corner| is_judged(corner, frame, panel),
        |strip| store_minima(strip, frame, panel, cells),
    );
}

/// The same by Hopper's loop.
///
/// # Safety
/// That of [`modular_minima`], with the maps that `hopper::run` needs.
#[gpu_kernel(COLS = [128, 256], threads = hopper::THREADS, min_blocks = 1, cluster = HOPPER_CLUSTER, early_start, late_release, uses(finish, hopper, records, strip))]
pub unsafe fn modular_minima_hopper<const COLS: usize>(
    [a, b]: [TensorMap<i8>; 2],
    frame: Frame,
    panel: Panel,
    cells: &mut [i32],
) {
    hopper::run::<i8, 1, COLS, HOPPER_CLUSTER>(
        source(a),
        source(b),
        magnitude_products(panel),
        |corner| is_judged(corner, frame, panel),
        |strip| store_minima(strip, frame, panel, cells),
    );
}

/// The products U and V for each modulus in use, by the portable loop.
///
/// # Safety
/// `findings` are complete. `a`, `b` and `results` have the planes of `panel` for the largest choice.
#[gpu_kernel(threads = pipeline::THREADS, min_blocks = pipeline::RESIDENT, uses(finish, pipeline, records, strip))]
#[unchecked]
pub unsafe fn modular_residues(
    [a, b]: [MatrixRef<i8>; 2],
    findings: Findings<'_>,
    panel: Panel,
    results: &mut [[u32; 4]],
) {
    let (verdict, none_refused) = (&findings.verdict[0], findings.verdict[0].refused == 0);
    pipeline::run(
        [a],
        [b],
        residue_products(panel, verdict.moduli as usize),
        [false; 2],
        |corner| none_refused || is_certified(corner, findings, panel),
        |strip| store_residues(strip, factors(strip.corner, verdict, panel), panel, results),
    );
}

/// The same by Hopper's loop.
///
/// # Safety
/// That of [`modular_residues`], with the maps that `hopper::run` needs.
#[gpu_kernel(COLS = [128, 256], threads = hopper::THREADS, min_blocks = 1, cluster = HOPPER_CLUSTER, early_start, late_release, uses(finish, hopper, records, strip))]
#[unchecked]
pub unsafe fn modular_residues_hopper<const COLS: usize>(
    [a, b]: [TensorMap<i8>; 2],
    findings: Findings<'_>,
    panel: Panel,
    results: &mut [[u32; 4]],
) {
    let (verdict, none_refused) = (&findings.verdict[0], findings.verdict[0].refused == 0);
    hopper::run_with::<i8, 1, COLS, HOPPER_CLUSTER, _>(
        source(a),
        source(b),
        residue_products(panel, verdict.moduli as usize),
        |corner| none_refused || is_certified(corner, findings, panel),
        |corner| factors(corner, verdict, panel),
        |strip, factors| store_residues(strip, factors, panel, results),
    );
}

/// Adds the results of a further panel of terms to `totals`.
///
/// # Safety
/// There is a thread along x for every 16 bytes of a plane, and a block along y for each plane of
/// `totals` and of `results`.
#[gpu_kernel(threads = 256, uses(arithmetic, records))]
#[unchecked]
pub unsafe fn modular_accumulate(
    verdict: &[Verdict],
    panel: Panel,
    results: &[[u32; 4]],
    totals: &mut [[u32; 4]],
) {
    let modulus = panel.pair_of(block::y()) as u32;
    if modulus < verdict[0].moduli {
        let p = select(MODULI, modulus);
        let (index, step) = (
            block::y() * grid::threads_x() + thread::global_x(),
            u32::MAX / p,
        );
        let (old, new) = (totals[index], results[index]);
        totals[index] = array::from_fn(|word| {
            let (old, new) = (decode(old[word], p), decode(new[word], p));
            let sum = |byte: usize| dot(old, 1 << (8 * byte), dot(new, 1 << (8 * byte), 0));
            gather(array::from_fn(|byte| sum(byte) * step), 3)
        });
    }
}
