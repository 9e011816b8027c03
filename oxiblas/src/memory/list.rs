//! Batches whose matrices lie in separate buffers.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::view::{Place, View};
use super::{Buffer, MatrixMut, MatrixRef, Slice, SliceMut};
use crate::{AsStream, Error, Result, Shape};

/// A batch of matrices to read, each in memory of its own.
///
/// Making a list uploads a table of addresses, and blocks; its views cost nothing. A list of
/// vectors is one of columns: `list.view().col(0)`.
#[derive(Debug)]
pub struct MatrixList<'a, T: Pod> {
    table: Buffer<u64>,
    place: Place,
    shape: Shape,
    members: PhantomData<Slice<'a, T>>,
}

impl<'a, T: Pod> MatrixList<'a, T> {
    /// One matrix of `shape`, which has a single batch, at the start of each of `members`.
    pub fn new(
        stream: &impl AsStream,
        members: impl IntoIterator<Item: Into<Slice<'a, T>>>,
        shape: Shape,
    ) -> Result<Self> {
        const OPERATION: &str = "a list of matrices";
        let stream = stream.as_stream();
        let batches = ("the batches of `shape`", shape.batches);
        Error::check_equal(OPERATION, batches, ("those of one member", 1))?;
        shape.span()?;

        let (mut addresses, mut blocks) = (Vec::new(), Vec::new());
        for member in members {
            let member: Slice<'a, T> = member.into();
            let block = &member.storage.block;
            block.check_device(&stream.queue, OPERATION, "members")?;
            shape.check_input(member.len())?;
            addresses.push(member.address());
            blocks.push(block.clone());
        }
        let table = Buffer::from_slice(stream, &addresses)?;
        table.block().point_into(blocks);

        let place = match *addresses {
            // A single matrix can be broadcast, which would run past the end of a table.
            [only] => Place::at(only),
            _ => Place {
                base: 0,
                table: table.as_slice().address(),
            },
        };
        Ok(Self {
            table,
            place,
            shape: shape.batched(addresses.len(), 0),
            members: PhantomData,
        })
    }

    /// The matrices as one batch.
    pub fn view(&self) -> MatrixRef<'_, T> {
        MatrixRef::of(self.untyped())
    }

    fn untyped(&self) -> View<'_> {
        View {
            place: self.place,
            ..View::trusting(self.table.as_slice(), self.shape)
        }
    }
}

/// A batch of matrices to write, each in memory of its own. The borrows keep them apart.
#[derive(Debug)]
pub struct MatrixListMut<'a, T: Pod>(MatrixList<'a, T>);

impl<'a, T: Pod> MatrixListMut<'a, T> {
    /// As [`MatrixList::new`].
    pub fn new(
        stream: &impl AsStream,
        members: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
        shape: Shape,
    ) -> Result<Self> {
        let members = members.into_iter().map(|member| member.into().0);
        MatrixList::new(stream, members, shape).map(Self)
    }

    /// The matrices as one batch, to read.
    pub fn view(&self) -> MatrixRef<'_, T> {
        self.0.view()
    }

    /// The matrices as one batch, to write.
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut::of(self.0.untyped())
    }
}
