//! Copying operands that a main loop cannot read in place, within the limit on workspace.

use std::ops::Range;

use super::{Engine, Half, convert};
use crate::{
    Complex32, MatrixMut, MatrixRef, PlanarMut, PlanarRef, Result, Shape, Stream, TensorMap,
    Workspace,
};

/// Copies to shared memory need each contiguous line to start at a multiple of this many bytes.
pub const ALIGNMENT: usize = 16;
/// The same in elements. No panel is cut narrower.
pub const GRAIN: usize = ALIGNMENT / 2;

/// An operand whose rows are *lines* of terms: A, or the transpose of B.
#[derive(Clone, Copy)]
pub struct Lines<'a, E: Half> {
    matrix: PlanarRef<'a, E>,
    in_place: bool,
    /// Whether the loop copies part of the last 16 bytes of each contiguous line.
    has_partial_chunks: bool,
}

impl<'a, E: Half> Lines<'a, E> {
    pub fn new(matrix: PlanarRef<'a, E>, engine: Engine) -> Self {
        let in_place = match engine {
            // compute-sanitizer takes a partial copy at the end of a buffer for a whole one.
            Engine::Mma => matrix.cols() == 0 || matrix.lies_in_chunks_of(ALIGNMENT),
            Engine::WgmmaLarge | Engine::WgmmaSmall | Engine::WgmmaNarrow => {
                // Both planes are read with one batch coordinate.
                let [re, im] = matrix.planes().map(|plane| plane.shape().batch_stride == 0);
                re == im && matrix.planes().iter().all(TensorMap::accepts)
            }
            Engine::MmaStaged | Engine::MmaDirect | Engine::Fma => true,
        };
        let (length, _) = matrix.planes()[0].shape().lines();
        Self {
            matrix,
            in_place,
            has_partial_chunks: engine == Engine::Mma && !length.is_multiple_of(GRAIN),
        }
    }

    /// Whether it is read in place, and every other line starts in the middle of a 32-byte sector.
    pub fn straddles(&self) -> bool {
        let pitch = self.matrix.planes()[0].shape().leading_dimension;
        self.in_place && !pitch.is_multiple_of(2 * GRAIN)
    }

    /// The size of a whole copy, or 0 if it needs none.
    pub fn copied_bytes(&self) -> usize {
        self.room(self.matrix.rows(), self.matrix.batches())
            .saturating_mul(size_of::<E>())
    }

    /// The shape of each plane of the copy of some lines and batches.
    fn packed(&self, lines: usize, batches: usize) -> Shape {
        let shape = Shape::new(lines, self.matrix.cols(), self.matrix.layout());
        // Long lines start with a line of the cache, so that no sector is read from L2 twice.
        let grain = (shape.leading_dimension / 8)
            .clamp(GRAIN, 64)
            .next_power_of_two();
        let pitch = shape.leading_dimension.next_multiple_of(grain);
        let batches = if self.matrix.repeats() { 1 } else { batches };
        shape
            .with_leading_dimension(pitch)
            .batched(batches, pitch * shape.lines().1)
    }

    /// The elements of workspace that such a copy takes.
    fn room(&self, lines: usize, batches: usize) -> usize {
        if self.in_place {
            return 0;
        }
        let shape = self.packed(lines, batches);
        shape.batch_stride.saturating_mul(2 * shape.batches)
    }

    pub fn workspace<'s>(
        &self,
        stream: &'s Stream,
        lines: usize,
        batches: usize,
    ) -> Result<Option<Workspace<'s, E>>> {
        if self.in_place {
            return Ok(None);
        }
        let mut workspace = stream.workspace(self.room(lines, batches))?;
        // The padding is never read, but initcheck takes a partial copy for a whole one.
        if self.has_partial_chunks {
            stream.fill_zeros(workspace.as_slice_mut())?;
        }
        Ok(Some(workspace))
    }

    /// Some lines and batches where a loop can read them: in place, or copied to `workspace`.
    pub fn panel<'p>(
        &'p self,
        stream: &Stream,
        lines: Range<usize>,
        batches: Range<usize>,
        workspace: &'p mut Option<Workspace<'_, E>>,
    ) -> Result<PlanarRef<'p, E>> {
        let part = self.matrix.submatrix(lines, ..)?.some_batches(batches);
        let Some(workspace) = workspace else {
            return Ok(part);
        };
        let shape = self.packed(part.rows(), part.batches());
        let plane = shape.batches * shape.batch_stride;
        let (re, im) = workspace.as_slice_mut().split_at(plane)?;
        let copy = PlanarMut::new(MatrixMut::new(re, shape)?, MatrixMut::new(im, shape)?)?;
        convert(stream, part.some_batches(0..shape.batches), copy)?;
        let read = |start| MatrixRef::new(workspace.as_slice().slice(start..)?, shape);
        PlanarRef::new(read(0)?, read(plane)?)?.broadcast(part.batches())
    }
}

/// The rows, columns and batches of the largest panels that fit in `bytes`, or else of the smallest:
/// their copies, and so many `addends` for each entry. Panels never cut the terms, so the sums
/// do not depend on them.
pub fn panel_size<E: Half>(
    operands: &[Lines<'_, E>; 2],
    addends: usize,
    bytes: usize,
) -> [usize; 3] {
    let mut lines = operands.map(|operand| operand.matrix.rows());
    let mut batches = operands[0].matrix.batches();
    loop {
        let room = [0, 1].map(|side| operands[side].room(lines[side], batches));
        let sums = addends * lines[0] * lines[1] * batches * size_of::<Complex32>();
        let cost = |side: usize| room[side].saturating_add(addends * lines[side]);
        let larger = (0..2)
            .filter(|&side| cost(side) > 0 && lines[side] > GRAIN)
            .max_by_key(|&side| cost(side));
        let copies = room[0]
            .saturating_add(room[1])
            .saturating_mul(size_of::<E>());
        match larger {
            _ if copies.saturating_add(sums) <= bytes => break,
            _ if batches > 1 => batches = batches.div_ceil(2),
            Some(side) => lines[side] = lines[side].div_ceil(2).next_multiple_of(GRAIN),
            None => break,
        }
    }
    [lines[0], lines[1], batches]
}

/// `0..len` in pieces of `size`.
pub fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len)
        .step_by(size)
        .map(move |start| start..len.min(start + size))
}
