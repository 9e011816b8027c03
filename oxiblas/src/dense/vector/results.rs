//! Where reductions leave their results.

use std::slice;

use bytemuck::Pod;

use crate::launch::{KernelArg, Launch};
use crate::memory::block::{Access, Use};
use crate::{Buffer, Complex, Error, Real, Result, SliceMut, Stream};

/// Room for a result for each column of each batch, with the columns counting fastest.
///
/// | Made from | The call |
/// |---|---|
/// | `&mut Buffer<R>`, `SliceMut<R>` | Returns at once, and can be captured in a graph |
/// | `&mut R`, `&mut [R]`, `&mut Vec<R>` | Blocks until the host has the results |
#[derive(Debug)]
pub struct Results<'a, R: Pod>(Place<'a, R>);

#[derive(Debug)]
enum Place<'a, R: Pod> {
    Device(SliceMut<'a, R>),
    Host(&'a mut [R]),
}

macro_rules! places {
    ($($From:ty => |$from:ident| $place:expr;)*) => {$(
        impl<'a, R: Pod> From<$From> for Results<'a, R> {
            fn from($from: $From) -> Self {
                Self($place)
            }
        }
    )*};
}

places! {
    SliceMut<'a, R> => |slice| Place::Device(slice);
    &'a mut Buffer<R> => |buffer| Place::Device(buffer.as_slice_mut());
    &'a mut R => |value| Place::Host(slice::from_mut(value));
    &'a mut [R] => |values| Place::Host(values);
    &'a mut Vec<R> => |values| Place::Host(values);
}

impl<R: Pod> Results<'_, R> {
    /// Has `reduce` write `count` results to device memory, and brings them here.
    pub(super) fn receive(
        self,
        stream: &Stream,
        operation: &'static str,
        count: usize,
        reduce: impl FnOnce(SliceMut<'_, R>) -> Result<()>,
    ) -> Result<()> {
        let check = |len| {
            let columns = ("the columns of all batches", count);
            Error::check_equal(operation, ("the length of the result", len), columns)
        };
        match self.0 {
            Place::Device(results) => check(results.len()).and_then(|()| reduce(results)),
            Place::Host(results) => {
                check(results.len())?;
                stream.live("a result on the host")?;
                let mut room = stream.workspace(count)?;
                reduce(room.as_slice_mut())?;
                stream.download(room.as_slice(), results)
            }
        }
    }
}

/// What a norm in precision `T` can be stored as: `T`, or `Complex<T>` for use in a product.
pub trait Norm<T: Real>: Pod + sealed::Sealed<T> {}

impl<T: Real> Norm<T> for T {}
impl<T: Real> Norm<T> for Complex<T> {}

mod sealed {
    pub trait Sealed<T> {}
    impl<T> Sealed<T> for T {}
    impl<T> Sealed<T> for crate::Complex<T> {}
}

/// Real or complex results on the device, as the parts that kernels write.
pub struct Numbers<T> {
    memory: Use,
    address: u64,
    len: usize,
    is_complex: bool,
    part: std::marker::PhantomData<T>,
}

impl<T: Real> Numbers<T> {
    pub(super) fn new<R: Norm<T>>(results: SliceMut<'_, R>) -> Self {
        let (results, parts) = (results.as_ref(), size_of::<R>() / size_of::<T>());
        Self {
            memory: results.used(Access::Write),
            address: results.address(),
            len: results.len() * parts,
            is_complex: parts == 2,
            part: std::marker::PhantomData,
        }
    }
}

// SAFETY: the fields of `scalars::Numbers`, whose slice is the parts of one that the launch is told of.
unsafe impl<T> KernelArg for Numbers<T> {
    fn write(&self, launch: &mut Launch<'_>) {
        launch.points_to::<T>(Some(self.memory.clone()));
        (self.address, self.len, self.is_complex).write(launch);
    }
}
