//! What an operation tells the check about each of its arguments.

use bytemuck::Pod;

use super::{Class, Findings, Marks, Region, Scan};
use crate::memory::Written;
use crate::vector::Columns;
use crate::{MatrixMut, PlanarRef, Result, Scalar, Stream, Uplo};

/// The names of an operation and of one of its arguments.
pub(crate) type Names = (&'static str, &'static str);

/// Scans a region of an argument.
type Find<'a> = Box<dyn Fn(&Stream, Names, Region<'_>) -> Result<Findings> + 'a>;

/// A vector or matrix that an operation reads or writes.
pub(crate) struct Argument<'a> {
    pub(super) name: &'static str,
    /// The rows, columns and batches.
    pub(super) size: [usize; 3],
    find: Find<'a>,
    pub(super) region: Region<'a>,
    pub(super) is_read: bool,
    pub(super) is_written: bool,
    /// What it is multiplied by as it is read.
    pub(super) weight: Option<(&'static str, Box<dyn Weight + 'a>)>,
}

impl<'a> Argument<'a> {
    /// An input that `find` scans in a way of its own.
    pub fn custom(
        name: &'static str,
        size: [usize; 3],
        find: impl Fn(&Stream, Names, Region<'_>) -> Result<Findings> + 'a,
    ) -> Self {
        Self {
            name,
            size,
            find: Box::new(find),
            region: Region::default(),
            is_read: true,
            is_written: false,
            weight: None,
        }
    }

    fn dense<T: Pod>(name: &'static str, x: Columns<'a, T>, im: Option<Columns<'a, T>>) -> Self {
        Self::custom(name, x.size(), move |stream, (operation, name), region| {
            let mut scan = Scan::of(x, im);
            scan.region = region;
            scan.find(stream, operation, name)
        })
    }

    /// One that is read.
    pub fn input<T: Pod>(name: &'static str, x: impl Into<Columns<'a, T>>) -> Self {
        Self::dense(name, x.into(), None)
    }

    /// One that is written, and read only as [`read`](Self::read) or [`times`](Self::times) says.
    pub fn output<T: Pod>(name: &'static str, x: &impl Written<'a, T>) -> Self {
        Self::input(name, x.entries()).written()
    }

    /// A planar one that is read.
    pub fn planar_input<T: Pod>(name: &'static str, x: PlanarRef<'a, T>) -> Self {
        let [re, im] = x.planes().map(Columns::from);
        Self::dense(name, re, Some(im))
    }

    /// A planar one that is written.
    pub fn planar_output<T: Pod>(name: &'static str, [re, im]: &[MatrixMut<'a, T>; 2]) -> Self {
        Self::dense(name, re.entries(), Some(im.entries())).written()
    }

    /// The special values of a region of it.
    pub fn find(
        &self,
        stream: &Stream,
        operation: &'static str,
        region: Region<'_>,
    ) -> Result<Findings> {
        (self.find)(stream, (operation, self.name), region)
    }

    fn written(mut self) -> Self {
        (self.is_read, self.is_written) = (false, true);
        self
    }

    /// It is read, whatever the factors.
    pub fn read(mut self) -> Self {
        self.is_read = true;
        self
    }

    /// It is read where this factor is not 0.
    pub fn times(mut self, name: &'static str, weight: impl Weight + 'a) -> Self {
        self.weight = Some((name, Box::new(weight)));
        self.read()
    }

    /// Only this triangle is used.
    pub fn triangle(mut self, uplo: Uplo) -> Self {
        self.region.triangle = Some(uplo);
        self
    }

    /// Only this triangle is used, without the imaginary parts of its diagonal.
    pub fn hermitian(mut self, uplo: Uplo) -> Self {
        (self.region.triangle, self.region.has_real_diagonal) = (Some(uplo), true);
        self
    }

    /// Only the marked entries are used, if there are marks.
    pub fn only(mut self, marks: Option<Marks<'a>>) -> Self {
        self.region.marks = marks;
        self
    }
}

/// The arguments of C = alpha·A·B + beta·C, or of a product with an epilogue in place of those
/// `scalars`. Whether an epilogue reads C is unknown, so C is then not blamed beforehand.
pub(crate) fn product<'a, S: Pod>(
    [a, b, c]: [Argument<'a>; 3],
    scalars: Option<[Scalar<'a, S>; 2]>,
) -> [Argument<'a>; 3] {
    match scalars {
        Some([alpha, beta]) => [
            a.times("alpha", alpha),
            b.times("alpha", alpha),
            c.times("beta", beta),
        ],
        None => [a, b, c],
    }
}

/// A factor whose values the check can fetch.
pub(crate) trait Weight {
    /// One class for all columns, or one for each column of each batch. This may block.
    fn classes(&self, stream: &Stream, names: Names) -> Result<Vec<Class>>;
}

impl<T: Pod> Weight for Scalar<'_, T> {
    fn classes(&self, stream: &Stream, (operation, name): Names) -> Result<Vec<Class>> {
        let value = self.either(Ok, |slice| {
            Columns::from(slice).check_device(stream, operation, name)?;
            let mut value = [T::zeroed()];
            stream.download(slice, &mut value).map(|()| value[0])
        })?;
        Ok(vec![Class::of(&value)])
    }
}
