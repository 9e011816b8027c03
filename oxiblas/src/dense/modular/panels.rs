//! Cutting a product into panels that fit the workspace.

use super::products::MOST_TERMS;
use super::records::{Frame, Panel, SQUARE};
use super::split::TILE_LINES;
use super::survey::SWEEP;
use crate::dense::region::Region;
use crate::{Error, Grid, Result, Stream};

/// A grid has a block along y for every few lines of both operands.
const MOST_LINES: usize = (Grid::LIMIT[1] as usize * TILE_LINES / 2) / SQUARE * SQUARE;
const MOST_BATCHES: usize = Grid::LIMIT[2] as usize;

/// Adding up panels of terms costs a pass over the results, so terms are cut only when they are
/// this many times the rows and the columns.
const SLENDERNESS: usize = 8;

/// A grid of panels over a whole product.
#[derive(Clone, Copy, Debug)]
pub(super) struct Panels {
    whole: Panel,
    /// The sizes of the first panel. None is larger. Those of a triangle are square.
    largest: Panel,
    /// The pairs of operands and of results that each needs. Certificates have no results.
    pairs: [usize; 2],
    region: Region,
    fewest_terms: usize,
}

impl Panels {
    /// Panels for magnitudes. They have whole lines.
    pub fn for_certificate(frame: Frame, terms: usize) -> Self {
        let terms = terms.next_multiple_of(SWEEP);
        Self::new(frame, terms, [terms; 2], [1, 0])
    }

    /// Panels for the residues of so many `moduli`.
    pub fn for_residues(frame: Frame, terms: usize, moduli: usize) -> Self {
        Self::new(frame, terms, [SQUARE, MOST_TERMS], [moduli; 2])
    }

    fn new(
        frame: Frame,
        terms: usize,
        [fewest_terms, most_terms]: [usize; 2],
        pairs: [usize; 2],
    ) -> Self {
        let whole = Panel {
            batch: 0,
            row: 0,
            col: 0,
            term: 0,
            batches: frame.batches,
            rows: frame.down * SQUARE,
            cols: frame.across * SQUARE,
            terms: terms.next_multiple_of(SQUARE),
            folded: frame.region.is_triangle(),
        };
        let largest = Panel {
            batches: whole.batches.min(MOST_BATCHES),
            rows: whole.rows.min(MOST_LINES),
            cols: whole.cols.min(MOST_LINES),
            terms: whole.terms.min(most_terms),
            ..whole
        };
        Self {
            whole,
            largest,
            pairs,
            region: frame.region,
            fewest_terms,
        }
    }

    /// Shrinks the panels until `borrow` gets the workspace for one.
    ///
    /// It can fail within the limit: the card may be full, or another thread may have borrowed
    /// first. Unless that is impossible, an eighth of what is available is left for such threads.
    pub fn fit<W>(
        mut self,
        stream: &Stream,
        borrow: impl Fn(&Self) -> Result<W>,
    ) -> Result<(Self, W)> {
        loop {
            let bytes =
                self.operand_bytes() + self.result_bytes() * (1 + self.cuts_terms() as usize);
            let Some(smaller) = self.halved() else {
                return Ok((self, borrow(&self)?));
            };
            if bytes <= stream.workspace_available() / 8 * 7 {
                match borrow(&self) {
                    Err(Error::OutOfMemory { .. } | Error::WorkspaceLimit { .. }) => {}
                    outcome => return Ok((self, outcome?)),
                }
            }
            self = smaller;
        }
    }

    /// With half the batches, or else half the longest side.
    fn halved(mut self) -> Option<Self> {
        let Panel {
            batches,
            rows,
            cols,
            terms,
            ..
        } = &mut self.largest;
        let lines = if rows > cols { rows } else { cols };
        let halve = |size: &mut usize| *size = (*size / 2).next_multiple_of(SQUARE);
        if *batches > 1 {
            *batches = batches.div_ceil(2);
        } else if *terms > self.fewest_terms && (*terms > SLENDERNESS * *lines || *lines == SQUARE)
        {
            halve(terms);
        } else if *lines > SQUARE {
            halve(lines);
        } else {
            return None;
        }
        if self.region.is_triangle() {
            self.largest.rows = self.largest.cols;
        }
        Some(self)
    }

    /// The most planes that a panel has for so many `pairs`.
    fn planes(&self, pairs: usize) -> usize {
        let folded = self.whole.folded && self.largest.rows == self.whole.rows;
        Panel {
            folded,
            ..self.largest
        }
        .planes(pairs)
    }

    /// The bytes of all planes of operands of the largest panel.
    pub fn operand_bytes(&self) -> usize {
        self.planes(self.pairs[0]) * self.largest.operand_bytes()
    }

    /// The bytes of all its planes of results.
    pub fn result_bytes(&self) -> usize {
        self.planes(self.pairs[1]) * self.largest.result_bytes()
    }

    /// Whether an entry is a sum over several panels.
    pub fn cuts_terms(&self) -> bool {
        self.largest.terms < self.whole.terms
    }

    /// A panel with all the terms for each part of the output that the region touches.
    pub fn outputs(self) -> impl Iterator<Item = Panel> {
        let Self {
            whole,
            largest,
            region,
            ..
        } = self;
        let all = pieces(whole.batches, largest.batches).flat_map(move |(batch, batches)| {
            pieces(whole.cols, largest.cols).flat_map(move |(col, cols)| {
                pieces(whole.rows, largest.rows).map(move |(row, rows)| Panel {
                    batch,
                    row,
                    col,
                    batches,
                    rows,
                    cols,
                    folded: whole.folded && row == col,
                    ..whole
                })
            })
        });
        all.filter(move |panel| region.contains(panel.row, panel.col))
    }

    /// The panels that add up to one of [`Panels::outputs`].
    pub fn along_terms(self, output: Panel) -> impl Iterator<Item = Panel> {
        pieces(output.terms, self.largest.terms).map(move |(term, terms)| Panel {
            term,
            terms,
            ..output
        })
    }
}

/// The start and length of each piece of `0..whole`.
pub(super) fn pieces(whole: usize, piece: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..whole)
        .step_by(piece)
        .map(move |start| (start, piece.min(whole - start)))
}
