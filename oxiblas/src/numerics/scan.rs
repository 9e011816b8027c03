//! Scans of dense views.

use bytemuck::Pod;

use super::{Entry, Findings, Format, collect, kernel};
use crate::launch::{KernelArg, Launch};
use crate::planar::Part;
use crate::vector::Columns;
use crate::vector::plan::{Problem, grid};
use crate::vector::walk::turns;
use crate::{AsStream, PlanarRef, Result, Shape, Slice, Stream, Uplo};

/// The special values of a vector or matrix, or of a batch. This blocks. [`Scan`] has the options.
pub fn scan<'a, T: Entry>(x: impl Into<Columns<'a, T>>) -> Result<Findings> {
    Scan::new(x).run()
}

/// A search of a view for special values, with options.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is scanned before `run`"]
pub struct Scan<'a, T: Pod> {
    entries: Columns<'a, T>,
    /// The second plane, if `entries` are the real parts of a planar matrix.
    imaginary: Option<Columns<'a, T>>,
    pub(super) region: Region<'a>,
    stream: Option<&'a Stream>,
}

impl<'a, T: Entry> Scan<'a, T> {
    /// Of a vector or matrix, or of a batch.
    pub fn new(x: impl Into<Columns<'a, T>>) -> Self {
        Self::of(x.into(), None)
    }

    /// Of a planar matrix, whose entries count as if they were interleaved.
    pub fn planar(x: PlanarRef<'a, T>) -> Self
    where
        T: Part,
    {
        let [re, im] = x.planes().map(Columns::from);
        Self::of(re, Some(im))
    }

    /// Leaves out the entries that are not in this triangle.
    pub fn triangle(mut self, uplo: Uplo) -> Self {
        self.region.triangle = Some(uplo);
        self
    }

    /// Leaves out the imaginary parts of the diagonal too, which Hermitian operations take as 0.
    pub fn hermitian(mut self, uplo: Uplo) -> Self {
        self.region.has_real_diagonal = true;
        self.triangle(uplo)
    }

    /// Runs on this stream, in place of the default stream of the view's device.
    pub fn on(mut self, stream: &'a impl AsStream) -> Self {
        self.stream = Some(stream.as_stream());
        self
    }

    /// Scans, and blocks until the host has the findings.
    ///
    /// # Errors
    /// If the stream is another device's, or is recording a graph.
    pub fn run(self) -> Result<Findings> {
        let stream = self
            .stream
            .unwrap_or_else(|| self.entries.device().as_stream());
        self.find(stream, "scan", "x")
    }
}

impl<'a, T: Pod> Scan<'a, T> {
    pub(super) fn of(entries: Columns<'a, T>, imaginary: Option<Columns<'a, T>>) -> Self {
        Self {
            entries,
            imaginary,
            region: Region::default(),
            stream: None,
        }
    }

    /// Finds nothing in a type that is no [`Entry`].
    pub(super) fn find(
        self,
        stream: &Stream,
        operation: &'static str,
        argument: &'static str,
    ) -> Result<Findings> {
        let size = self.entries.size();
        // Too few marks come from sizes that disagree, which the operation is about to refuse.
        let is_covered = self.region.marks.is_none_or(|marks| marks.cover(size));
        let Some(format) = Format::of::<T>().filter(|_| is_covered) else {
            return Ok(Findings::default());
        };
        for plane in [Some(self.entries), self.imaginary].iter().flatten() {
            plane.check_device(stream, operation, argument)?;
        }
        let kernel = match format.part_bytes {
            2 => kernel::scan::variant::<u16>(format.parts)?.kernel(),
            4 => kernel::scan::variant::<u32>(format.parts)?.kernel(),
            _ => kernel::scan::variant::<u64>(format.parts)?.kernel(),
        };
        collect(stream, size, |record| {
            let problem = Problem {
                size,
                interleaved: [self.entries.interleaved(); 2],
                turns: turns::<T>(),
            };
            let walk = problem.in_long_pieces(stream.card());
            let mut launch = Launch::new(kernel, stream);
            launch.arg(&self.entries);
            launch.arg(&self.imaginary);
            launch.arg(&format.landmarks);
            launch.arg(&self.region);
            launch.arg(&walk);
            launch.arg(&record.as_slice_mut());
            // SAFETY: the planes have the size of the walk and the format of the kernel, and any
            // marks cover them.
            unsafe { launch.submit(grid(walk)) }
        })
    }
}

/// The entries of a view that count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Region<'a> {
    pub triangle: Option<Uplo>,
    pub has_real_diagonal: bool,
    pub marks: Option<Marks<'a>>,
}

/// A byte for each box of entries, which is 0 if they do not count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Marks<'a> {
    pub bytes: Slice<'a, u8>,
    /// The rows, columns and batches of a box. None is 0.
    pub spans: [usize; 3],
    /// The bytes from a box to the next along each of those axes.
    pub steps: [usize; 3],
}

impl<'a> Marks<'a> {
    /// A mark for each square of this order: down the rows, then the columns, then the batches.
    pub fn of_squares(bytes: Slice<'a, u8>, order: usize, shape: Shape) -> Self {
        let [down, across] = [shape.rows, shape.cols].map(|len| len.div_ceil(order));
        Self {
            bytes,
            spans: [order, order, 1],
            steps: [1, down, down.saturating_mul(across)],
        }
    }

    fn cover(&self, size: [usize; 3]) -> bool {
        let last = |axis: usize| {
            (size[axis].saturating_sub(1) / self.spans[axis]).saturating_mul(self.steps[axis])
        };
        (0..3).map(last).fold(0, usize::saturating_add) < self.bytes.len()
    }
}

// SAFETY: the fields of `region::Region`, in order.
unsafe impl KernelArg for Region<'_> {
    fn write(&self, launch: &mut Launch<'_>) {
        let uplo = self.triangle.unwrap_or(Uplo::Upper);
        (self.triangle.is_some(), uplo, self.has_real_diagonal).write(launch);
        self.marks.map(|marks| marks.bytes).write(launch);
        let sizes = self.marks.map(|marks| [marks.spans, marks.steps]);
        sizes.unwrap_or_default().write(launch);
    }
}
