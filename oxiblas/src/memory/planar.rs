//! Complex matrices whose real and imaginary parts lie in separate planes.

use std::ops::{Range, RangeBounds};

use bytemuck::Pod;

use super::slice::range_of;
use super::{Matrix, MatrixMut, MatrixRef};
use crate::launch::{KernelArg, Launch};
use crate::{AsStream, Complex, Device, Error, Layout, Op, Result};

/// A planar complex matrix in device memory of its own, with no padding.
///
/// For padding or batches, make a [`PlanarRef`] or a [`PlanarMut`] from two real views.
#[derive(Debug)]
pub struct PlanarMatrix<T: Pod> {
    planes: [Matrix<T>; 2],
}

impl<T: Pod> PlanarMatrix<T> {
    /// A copy of `host`, which holds exactly `rows` × `cols` entries in the order of `layout`.
    pub fn from_slice(
        stream: &impl AsStream,
        host: &[Complex<T>],
        rows: usize,
        cols: usize,
        layout: Layout,
    ) -> Result<Self> {
        let (re, im): (Vec<T>, Vec<T>) = host.iter().map(|z| (z.re, z.im)).unzip();
        let plane = |parts| Matrix::from_slice(stream, parts, rows, cols, layout);
        let planes = [plane(&re)?, plane(&im)?];
        Ok(Self { planes })
    }

    /// A matrix of zeros.
    pub fn zeros(stream: &impl AsStream, rows: usize, cols: usize, layout: Layout) -> Result<Self> {
        let plane = || Matrix::zeros(stream, rows, cols, layout);
        let planes = [plane()?, plane()?];
        Ok(Self { planes })
    }

    /// The matrix, to read.
    pub fn view(&self) -> PlanarRef<'_, T> {
        PlanarRef::of(self.planes.each_ref().map(Matrix::view))
    }

    /// The matrix, to write.
    pub fn view_mut(&mut self) -> PlanarMut<'_, T> {
        let planes = self.planes.each_mut().map(Matrix::view_mut);
        PlanarMut { planes }
    }

    /// Downloads the entries in the order of the layout.
    pub fn to_vec(&self) -> Result<Vec<Complex<T>>> {
        let (re, im) = (self.planes[0].to_vec()?, self.planes[1].to_vec()?);
        Ok(re
            .into_iter()
            .zip(im)
            .map(|(re, im)| Complex::new(re, im))
            .collect())
    }
}

fn check_planes<T: Pod>(re: MatrixRef<'_, T>, im: MatrixRef<'_, T>) -> Result<()> {
    let (re, im) = (re.shape(), im.shape());
    let (re_strides, im_strides) = (re.strides(), im.strides());
    [
        (("the rows of re", re.rows), ("those of im", im.rows)),
        (("the columns of re", re.cols), ("those of im", im.cols)),
        (
            ("the batches of re", re.batches),
            ("those of im", im.batches),
        ),
        (
            ("the row stride of re", re_strides.0),
            ("that of im", im_strides.0),
        ),
        (
            ("the column stride of re", re_strides.1),
            ("that of im", im_strides.1),
        ),
    ]
    .into_iter()
    .try_for_each(|(re, im)| Error::check_equal("a planar matrix", re, im))
}

/// The getters of both kinds of planar view.
macro_rules! planar_getters {
    () => {
        /// The rows of each matrix.
        pub fn rows(&self) -> usize {
            self.planes[0].rows()
        }

        /// The columns of each matrix.
        pub fn cols(&self) -> usize {
            self.planes[0].cols()
        }

        /// The number of batches.
        pub fn batches(&self) -> usize {
            self.planes[0].batches()
        }

        /// Whether columns or rows are contiguous.
        pub fn layout(&self) -> Layout {
            self.planes[0].layout()
        }

        /// The device that holds the memory.
        pub fn device(&self) -> &'a Device {
            self.planes[0].device()
        }
    };
}

/// A planar complex matrix, or a batch of them, that is borrowed for reading.
///
/// ```
/// use oxiblas::{Buffer, Device, Layout, MatrixRef, PlanarRef, Shape, f16};
///
/// // Ten matrices of 8 × 4, each with its imaginary plane right after its real one.
/// let memory = Buffer::<f16>::zeros(&Device::auto()?, 640)?;
/// let shape = Shape::new(8, 4, Layout::ColMajor).batched(10, 64);
/// let (re, im) = (MatrixRef::new(&memory, shape)?, MatrixRef::new(memory.slice(32..)?, shape)?);
/// let a = PlanarRef::new(re, im)?.adjoint();
/// assert_eq!((a.rows(), a.cols(), a.batches()), (4, 8, 10));
/// # Ok::<(), oxiblas::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PlanarRef<'a, T: Pod> {
    planes: [MatrixRef<'a, T>; 2],
    conjugated: bool,
}

impl<'a, T: Pod> PlanarRef<'a, T> {
    /// The matrices re + i·im. The planes may be strided batches or lists.
    ///
    /// Fails unless they have the same rows, columns, batches, layout and leading dimension.
    pub fn new(re: MatrixRef<'a, T>, im: MatrixRef<'a, T>) -> Result<Self> {
        check_planes(re, im)?;
        let mut planes = [re, im];
        // A real matrix is its own conjugate.
        planes
            .iter_mut()
            .for_each(|plane| plane.view.conjugated = false);
        Ok(Self::of(planes))
    }

    fn of(planes: [MatrixRef<'a, T>; 2]) -> Self {
        let conjugated = false;
        Self { planes, conjugated }
    }

    planar_getters!();

    /// The real and the imaginary plane as they are stored, without any conjugation.
    pub fn planes(self) -> [MatrixRef<'a, T>; 2] {
        self.planes
    }

    /// Whether entries are read as their complex conjugates.
    pub fn is_conjugated(&self) -> bool {
        self.conjugated
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        let planes = self.planes.map(MatrixRef::transpose);
        Self { planes, ..self }
    }

    /// The complex conjugate of each entry.
    pub fn conjugate(self) -> Self {
        let conjugated = !self.conjugated;
        Self { conjugated, ..self }
    }

    /// Aᴴ, the conjugate transpose.
    pub fn adjoint(self) -> Self {
        self.transpose().conjugate()
    }

    /// op(A), for an operation that is chosen at run time.
    pub fn apply(self, op: Op) -> Self {
        let conjugated = self.conjugated != op.conjugates();
        let planes = if op.transposes() {
            self.transpose()
        } else {
            self
        }
        .planes;
        Self { planes, conjugated }
    }

    /// These rows and columns of each matrix.
    pub fn submatrix(
        self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (rows, cols) = (range_of(rows, self.rows()), range_of(cols, self.cols()));
        self.try_map(|plane| plane.submatrix(rows.clone(), cols.clone()))
    }

    /// A batch of `batches` matrices: a single one repeated, or this batch if it has that many.
    pub fn broadcast(self, batches: usize) -> Result<Self> {
        self.try_map(|plane| plane.broadcast(batches))
    }

    /// Some of the batches, which must exist. The result must not be broadcast unless it repeats.
    pub(crate) fn some_batches(mut self, batches: Range<usize>) -> Self {
        for MatrixRef { view, .. } in &mut self.planes {
            view.shape.batches = batches.len();
            match view.place.table {
                0 => {
                    view.place.base +=
                        (batches.start * view.shape.batch_stride * size_of::<T>()) as u64
                }
                _ => view.place.table += (batches.start * size_of::<u64>()) as u64,
            }
        }
        self
    }

    /// Whether every batch is the same matrix.
    pub(crate) fn repeats(&self) -> bool {
        let repeats = |plane: &MatrixRef<'_, T>| {
            plane.view.place.table == 0 && plane.shape().batch_stride == 0
        };
        self.planes.iter().all(repeats)
    }

    /// Whether every contiguous line is known to start at a multiple of `bytes`, and the allocation
    /// to reach such a multiple after the last. A list's are not.
    pub(crate) fn lies_in_chunks_of(&self, bytes: usize) -> bool {
        self.planes.iter().all(|MatrixRef { view, .. }| {
            let strides = view.shape.leading_dimension | view.shape.batch_stride;
            let has_room = |span: usize| {
                let end = view.place.base + (span * size_of::<T>()).next_multiple_of(bytes) as u64;
                end <= view.block.address() + view.block.bytes() as u64
            };
            view.place.table == 0
                && view.place.base.is_multiple_of(bytes as u64)
                && strides.is_multiple_of(bytes / size_of::<T>())
                && view.shape.span().is_ok_and(has_room)
        })
    }

    fn try_map(
        self,
        change: impl Fn(MatrixRef<'a, T>) -> Result<MatrixRef<'a, T>>,
    ) -> Result<Self> {
        let planes = [change(self.planes[0])?, change(self.planes[1])?];
        Ok(Self { planes, ..self })
    }
}

/// A planar complex matrix, or a batch of them, that is borrowed for writing.
///
/// For two planes in one buffer, split it with [`SliceMut::split_at`](crate::SliceMut::split_at).
#[derive(Debug)]
pub struct PlanarMut<'a, T: Pod> {
    planes: [MatrixMut<'a, T>; 2],
}

impl<'a, T: Pod> PlanarMut<'a, T> {
    /// As [`PlanarRef::new`].
    pub fn new(re: MatrixMut<'a, T>, im: MatrixMut<'a, T>) -> Result<Self> {
        check_planes(re.as_ref(), im.as_ref())?;
        Ok(Self { planes: [re, im] })
    }

    planar_getters!();

    /// The real and the imaginary plane.
    pub fn planes(self) -> [MatrixMut<'a, T>; 2] {
        self.planes
    }

    pub(crate) fn borrow_planes(&self) -> &[MatrixMut<'a, T>; 2] {
        &self.planes
    }

    /// The same matrices, to read.
    pub fn as_ref(&self) -> PlanarRef<'_, T> {
        PlanarRef::of(self.planes.each_ref().map(MatrixMut::as_ref))
    }

    /// The same matrices for a shorter time, so that this view can be used again afterwards.
    pub fn reborrow(&mut self) -> PlanarMut<'_, T> {
        let planes = self.planes.each_mut().map(MatrixMut::reborrow);
        PlanarMut { planes }
    }

    /// Aᵀ.
    pub fn transpose(self) -> Self {
        let planes = self.planes.map(MatrixMut::transpose);
        Self { planes }
    }

    /// These rows and columns of each matrix.
    pub fn submatrix(
        self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (rows, cols) = (range_of(rows, self.rows()), range_of(cols, self.cols()));
        let [re, im] = self
            .planes
            .map(|plane| plane.submatrix(rows.clone(), cols.clone()));
        Ok(Self { planes: [re?, im?] })
    }
}

/// A view for a kernel that takes a matrix in one of several forms. `None` has no batches.
pub(crate) struct Optional<'v, V>(pub Option<&'v V>);

macro_rules! optional_views {
    ($($view:ident),*) => {$(
        // SAFETY: the fields of a view, or of one through which nothing can be reached.
        unsafe impl<T: Pod> KernelArg for Optional<'_, $view<'_, T>> {
            fn write(&self, launch: &mut Launch<'_>) {
                match self.0 {
                    Some(view) => view.write(launch),
                    None => {
                        launch.points_to::<T>(None);
                        ([0u64; 8], false).write(launch);
                    }
                }
            }
        }
    )*};
}

optional_views!(MatrixRef, MatrixMut);

/// Both planes of a matrix that may be absent.
pub(crate) fn optional_planes<V>(planes: Option<&[V; 2]>) -> [Optional<'_, V>; 2] {
    [0, 1].map(|plane| Optional(planes.map(|planes| &planes[plane])))
}
