//! Fitting the tiles of a packed product to its matrices and to shared memory.
//!
//! Nothing here changes the order of a sum, and so any bit of a result.

use super::packing::{PACKED_THREADS, Packing, Pieces, Shelf, SmallDivisor};
use super::{Engine, Plan};
use crate::{Complex, Layout, MatrixRef, Real};

/// The entries of a parcel's output, beyond which larger parcels save nothing.
const MOST_ENTRIES: usize = 3072;
/// Products share a parcel only while a stage keeps this many terms, for long reads.
const FEWEST_TERMS: usize = 32;

/// How an operand is stored.
#[derive(Clone, Copy)]
struct Storage {
    /// Whether the terms of a line are contiguous.
    along_k: bool,
    /// Whether one matrix serves the whole batch.
    is_shared: bool,
    /// Whether its entries are `Complex32`, and every run starts and ends on a boundary of 16 bytes.
    has_pairs: bool,
    /// Its runs in a matrix, if the next matrix starts where one more run would.
    even_runs: Option<usize>,
}

/// The size of a parcel.
#[derive(Clone, Copy)]
pub(super) struct Parcel {
    /// The rows and the columns of its tile.
    pub lines: [usize; 2],
    pub group: usize,
}

/// A product, and the packed kernel that is to compute it.
pub(super) struct Fit {
    pieces: Pieces,
    is_fma: bool,
    entry_bytes: usize,
    /// The rows and the columns of the output.
    lines: [usize; 2],
    batches: usize,
    terms: usize,
    storage: [Storage; 2],
}

impl Parcel {
    /// The largest that one round computes, of an output of `[rows, cols, batches]`.
    pub fn of_a_round(pieces: Pieces, [rows, cols, batches]: [usize; 3]) -> Self {
        let (lines, piece) = ([rows, cols], [pieces.rows, pieces.cols]);
        let count = |axis: usize, lines: usize| lines.div_ceil(piece[axis]);
        // Tensor cores skip whole fragments of 8, so even tiles are cut at those.
        let even = |lines: usize, most: usize| match lines <= most {
            true => lines,
            false => (lines.div_ceil(lines.div_ceil(most)).next_multiple_of(8)).min(most),
        };
        let (short, long) = if rows < cols { (0, 1) } else { (1, 0) };
        let square = 1 << ((pieces.round * pieces.rows * pieces.cols).ilog2() / 2);
        let mut tile = [0; 2];
        // A side that is not much longer than a square's is kept whole, if pieces are small.
        let is_whole = pieces.round >= PACKED_THREADS && lines[short] < 2 * square;
        tile[short] = if is_whole {
            lines[short]
        } else {
            even(lines[short], square)
        };
        tile[long] = even(
            lines[long],
            pieces.round / count(short, tile[short]) * piece[long],
        );
        Self {
            lines: tile,
            group: (pieces.round / (count(0, tile[0]) * count(1, tile[1]))).min(batches),
        }
    }

    /// How many there are down such an output, across it, and along its batch.
    pub fn count(self, [rows, cols, batches]: [usize; 3]) -> [usize; 3] {
        [
            rows.div_ceil(self.lines[0]),
            cols.div_ceil(self.lines[1]),
            batches.div_ceil(self.group),
        ]
    }
}

impl Fit {
    /// For A and Bᵀ, whose terms may be taken a `part` at a time.
    pub fn new<T: Real>(
        plan: Plan,
        operands: [MatrixRef<'_, Complex<T>>; 2],
        part: Option<usize>,
    ) -> Self {
        let terms = part.unwrap_or(operands[0].cols());
        let is_fma = plan.engine == Engine::Fma;
        Self {
            pieces: Pieces::of::<Complex<T>>(plan.engine, plan.tile),
            is_fma,
            entry_bytes: size_of::<Complex<T>>(),
            lines: operands.map(|operand| operand.rows()),
            batches: operands[0].batches(),
            terms: terms.max(1).next_multiple_of(if is_fma { 1 } else { 4 }),
            storage: operands.map(|operand| {
                let (shape, address) = (operand.shape(), operand.address());
                let along_k = shape.layout == Layout::RowMajor;
                let runs = if along_k { shape.rows } else { shape.cols };
                let run = if along_k { shape.cols } else { shape.rows };
                let offsets =
                    run | shape.leading_dimension | shape.batch_stride | part.unwrap_or(0);
                let is_even = shape.leading_dimension.checked_mul(runs) == Some(shape.batch_stride);
                Storage {
                    along_k,
                    is_shared: address.is_some() && shape.batch_stride == 0,
                    has_pairs: size_of::<T>() == 4
                        && offsets.is_multiple_of(2)
                        && address.is_some_and(|address| address.is_multiple_of(16)),
                    even_runs: (is_even && address.is_some() && part.is_none()).then_some(runs),
                }
            }),
        }
    }

    /// The sizes for a launch in which a `wave` of parcels fills the card.
    pub fn packing(&self, wave: usize, transposed: bool) -> Packing {
        let output = [self.lines[0], self.lines[1], self.batches];
        let mut parcel = Parcel::of_a_round(self.pieces, output);
        // A short batch is spread over the card.
        parcel.group = parcel.group.min(self.batches.div_ceil(wave));
        let depth = if self.fits(parcel, self.terms, 1) {
            parcel = self.grown(parcel, output, wave);
            self.terms
        } else {
            self.shrink(&mut parcel)
        };

        let (a, a_len) = self.shelf(0, parcel, depth, 0);
        let (b, b_len) = self.shelf(1, parcel, depth, a_len);
        let down = parcel.lines[0].div_ceil(self.pieces.rows);
        let across = parcel.lines[1].div_ceil(self.pieces.cols);
        let parcels = parcel.count(output);
        Packing {
            rows: parcel.lines[0] as u32,
            cols: parcel.lines[1] as u32,
            group: parcel.group as u32,
            depth: depth as u32,
            down: SmallDivisor::new(down as u32),
            across: SmallDivisor::new(across as u32),
            a,
            b,
            stage_len: (a_len + b_len) as u32,
            parcels,
            axis: match parcels {
                [_, 1, 1] => 0,
                [1, _, 1] => 1,
                [1, 1, _] => 2,
                _ => 3,
            },
            transposed,
        }
    }

    /// A parcel of as many rounds as one stage has room for, while that leaves two `wave`s of them.
    fn grown(&self, mut parcel: Parcel, output: [usize; 3], wave: usize) -> Parcel {
        let round = parcel;
        // By a quarter, in whole rounds.
        let more = |size: usize, unit: usize| size + unit * (size / unit).div_ceil(4);
        loop {
            let [down, across, groups] = parcel.count(output);
            if down * across * groups / 4 < wave {
                return parcel;
            }
            let mut larger = parcel;
            // Columns are contiguous in the output, so a tile grows down first.
            if down > 1 && (across == 1 || parcel.lines[0] < 4 * parcel.lines[1]) {
                larger.lines[0] = self.lines[0].min(more(parcel.lines[0], round.lines[0]));
            } else if across > 1 {
                larger.lines[1] = self.lines[1].min(more(parcel.lines[1], round.lines[1]));
            } else {
                larger.group = more(parcel.group, round.group);
            }
            let entries = larger.lines[0] * larger.lines[1] * larger.group;
            if entries > MOST_ENTRIES || !self.fits(larger, self.terms, 1) {
                return parcel;
            }
            parcel = larger;
        }
    }

    /// Makes the parcel small enough for stages of a useful depth, and gives that depth.
    fn shrink(&self, parcel: &mut Parcel) -> usize {
        loop {
            if self.fits(*parcel, self.terms, 1) {
                return self.terms;
            }
            let long = usize::from(parcel.lines[0] < parcel.lines[1]);
            if parcel.group > 1 && !self.fits(*parcel, FEWEST_TERMS, 2) {
                parcel.group = parcel.group * 3 / 4;
            } else if !self.fits(*parcel, 8, 2) {
                parcel.lines[long] = parcel.lines[long].div_ceil(4) * 2;
            } else {
                break;
            }
        }
        let lines = (parcel.lines[0] + parcel.lines[1]) * parcel.group;
        let mut depth = (self.pieces.room / 2 / lines / 8 * 8).max(8);
        while !self.fits(*parcel, depth, 2) {
            depth -= 8;
        }
        // Whole lines of the cache, where that loses little.
        if depth > 32 { depth / 16 * 16 } else { depth }
    }

    /// Whether shared memory holds these stages, and the addresses of the parcel's matrices.
    fn fits(&self, parcel: Parcel, depth: usize, stages: usize) -> bool {
        let len = |operand: usize| {
            let [_, runs, pitch, matrices] = self.layout(operand, parcel, depth);
            (runs * pitch * matrices).next_multiple_of(2)
        };
        let addresses = 3 * parcel.group * size_of::<u64>();
        depth <= self.pieces.room
            && stages * (len(0) + len(1)) * self.entry_bytes + addresses
                <= self.pieces.room * self.entry_bytes
    }

    /// An operand's place in a stage from `start` on, and its length.
    fn shelf(&self, operand: usize, parcel: Parcel, depth: usize, start: usize) -> (Shelf, usize) {
        let [run, runs, pitch, matrices] = self.layout(operand, parcel, depth);
        let Storage {
            along_k,
            has_pairs,
            even_runs,
            ..
        } = self.storage[operand];
        let by_pairs = has_pairs && (run | pitch).is_multiple_of(2);
        let is_even = matrices > 1 && even_runs == Some(runs);
        let copies = if by_pairs { run / 2 } else { run };
        let most = (PACKED_THREADS / copies).max(1);
        let (runs_at_once, matrices_at_once) = match is_even || runs >= most {
            true => (most, 1),
            false => (runs, most / runs),
        };
        let shelf = Shelf {
            along_k,
            by_pairs,
            is_even,
            copies: SmallDivisor::new(copies as u32),
            runs: runs as u32,
            runs_at_once: SmallDivisor::new(runs_at_once as u32),
            matrices_at_once: matrices_at_once as u32,
            seats: (copies * runs_at_once * matrices_at_once) as u32,
            run_pitch: pitch as u32,
            line_pitch: if along_k { pitch as u32 } else { 1 },
            k_pitch: if along_k { 1 } else { pitch as u32 },
            matrix_pitch: if matrices > 1 { runs * pitch } else { 0 } as u32,
            start: start as u32,
        };
        (shelf, (runs * pitch * matrices).next_multiple_of(2))
    }

    /// The length of an operand's runs, their count in a matrix, their pitch, and its matrices.
    fn layout(&self, operand: usize, parcel: Parcel, depth: usize) -> [usize; 4] {
        let (
            Storage {
                along_k,
                is_shared,
                has_pairs,
                ..
            },
            lines,
        ) = (self.storage[operand], parcel.lines[operand]);
        let (run, runs) = if along_k {
            (depth, lines)
        } else {
            (lines, depth)
        };
        // The padding spreads the reads of a warp over all banks. Short runs are not worth it.
        let pitch = match (self.is_fma, along_k) {
            (true, true) if run > 4 && has_pairs => (run + 2).next_multiple_of(4) - 2,
            (true, true) if run > 4 => run | 1,
            (true, _) => run,
            _ if run <= 8 => run,
            (false, false) if self.entry_bytes == 16 => (run + 2).next_multiple_of(4) - 2,
            (false, _) => (run + 4).next_multiple_of(8) - 4,
        };
        [run, runs, pitch, if is_shared { 1 } else { parcel.group }]
    }
}
