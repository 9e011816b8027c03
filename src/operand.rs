//! Matrices laid out in device memory in every way that a view can describe.

pub mod planar;

use std::fmt::Debug;

use oxiblas::bytemuck::Pod;
use oxiblas::{
    AsStream, Buffer, Complex, Device, Layout, MatrixList, MatrixListMut, MatrixMut, MatrixRef, Op,
    Real, Result, Shape, Stream,
};

use crate::same_bits;

/// The position of an entry: its row, column and batch.
pub type Index = [usize; 3];

/// Every position in a batch of matrices of size `[rows, cols, batches]`, rows first.
pub fn indices([rows, cols, batches]: Index) -> impl Iterator<Item = Index> {
    (0..rows * cols * batches).map(move |i| [i % rows, i / rows % cols, i / rows / cols])
}

/// How the matrices of a batch are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    /// In one buffer, with this many elements between them.
    Strided(usize),
    /// Each in a buffer of its own.
    List,
}

/// How an operand is stored. All counts are in elements.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// What turns the stored matrix into the operand. An output is never conjugated.
    pub op: Op,
    /// The layout of the stored matrix.
    pub layout: Layout,
    /// Added to the leading dimension.
    pub pad: usize,
    /// Before the first matrix of each buffer.
    pub before: usize,
    /// After the last matrix of each buffer.
    pub after: usize,
    /// How batches are stored.
    pub batching: Batching,
}

impl Placement {
    /// Column-major, with nothing around or between the entries.
    pub const DENSE: Self = Self {
        op: Op::N,
        layout: Layout::ColMajor,
        pad: 0,
        before: 0,
        after: 0,
        batching: Batching::Strided(0),
    };
}

/// The host's copy of the memory of an operand: its buffers, end to end.
#[derive(Clone)]
pub struct Image<T> {
    /// The entries and everything around them, or the first period of those.
    pub elements: Vec<Complex<T>>,
    /// The elements of the memory.
    len: usize,
    /// Of the stored matrices, within `elements`.
    shape: Shape,
    placement: Placement,
}

impl<T: Real> Image<T> {
    /// Memory for an operand of size `[rows, cols, batches]`, with `fill` in every element.
    pub fn new(size: Index, placement: Placement, fill: Complex<T>) -> Self {
        let mut image = Self::repeating(size, placement, 0);
        image.elements = vec![fill; image.len];
        image
    }

    /// Such memory in which the same `period` elements, zeros at first, come again and again.
    /// The host holds them once.
    pub fn repeating([rows, cols, batches]: Index, placement: Placement, period: usize) -> Self {
        let [rows, cols] = match placement.op.transposes() {
            true => [cols, rows],
            false => [rows, cols],
        };
        let dense = Shape::new(rows, cols, placement.layout);
        let shape = dense.with_leading_dimension(dense.leading_dimension + placement.pad);
        let matrix = match placement.layout {
            Layout::ColMajor => shape.leading_dimension * cols,
            Layout::RowMajor => shape.leading_dimension * rows,
        };
        let margins = placement.before + placement.after;
        let (stride, outer_margins) = match placement.batching {
            Batching::Strided(gap) => (matrix + gap, margins),
            Batching::List => ((matrix + margins).max(1), 0),
        };
        let len = stride * batches + outer_margins;
        Self {
            elements: vec![T::zero().into(); period.min(len)],
            len,
            shape: shape.batched(batches, stride),
            placement,
        }
    }

    /// The shape of the stored matrices, before the operation is applied.
    pub fn stored_shape(&self) -> Shape {
        self.shape
    }

    /// An entry of the operand.
    pub fn get(&self, index: Index) -> Complex<T> {
        self.transform(self.elements[self.position(index) % self.elements.len()])
    }

    /// Sets an entry of the operand.
    pub fn set(&mut self, index: Index, value: Complex<T>) {
        let position = self.position(index) % self.elements.len();
        self.elements[position] = self.transform(value);
    }

    fn position(&self, [row, col, batch]: Index) -> usize {
        let shape = match self.placement.op.transposes() {
            true => self.shape.transpose(),
            false => self.shape,
        };
        self.placement.before + shape.offset_of(row, col, batch)
    }

    fn transform(&self, z: Complex<T>) -> Complex<T> {
        match self.placement.op.conjugates() {
            true => z.conj(),
            false => z,
        }
    }

    /// The elements of the whole memory.
    pub fn memory_len(&self) -> usize {
        self.len
    }

    /// The number of buffers, and the elements of each.
    fn buffers(&self) -> (usize, usize) {
        match self.placement.batching {
            Batching::Strided(_) => (1, self.len),
            Batching::List => (self.shape.batches, self.shape.batch_stride),
        }
    }

    /// A buffer of zeros for each of the operand's.
    fn allocate<E: Pod>(&self, device: &Device) -> Result<Vec<Buffer<E>>> {
        let (count, len) = self.buffers();
        (0..count).map(|_| Buffer::zeros(device, len)).collect()
    }
}

/// Fills `buffers`, end to end, with `elements` again and again.
fn upload_repeated<E: Pod>(
    elements: &[E],
    buffers: &mut [Buffer<E>],
    stream: &Stream,
) -> Result<()> {
    for (index, buffer) in buffers.iter_mut().enumerate() {
        let (period, len) = (elements.len(), buffer.len());
        let mut done = 0;
        while done < len.min(period) {
            let rest = &elements[(index * len + done) % period..];
            let count = rest.len().min(len.min(period) - done);
            stream.upload(&rest[..count], buffer.slice_mut(done..done + count)?)?;
            done += count;
        }
        // Whole periods are doubled on the device.
        while done < len {
            let (from, to) = buffer.as_slice_mut().split_at(done)?;
            let count = done.min(to.len());
            stream.copy(from.as_ref().slice(..count)?, to.slice(..count)?)?;
            done += count;
        }
    }
    Ok(())
}

/// An [`Image`] and its copy on a device.
pub struct Operand<T: Real> {
    /// What was uploaded.
    pub image: Image<T>,
    buffers: Vec<Buffer<Complex<T>>>,
    device: Device,
}

impl<T: Real> Operand<T> {
    /// Uploads `image`.
    pub fn new(device: &Device, image: Image<T>) -> Result<Self> {
        let mut operand = Self {
            buffers: image.allocate(device)?,
            device: device.clone(),
            image,
        };
        operand.restore()?;
        Ok(operand)
    }

    /// Uploads the image again, over whatever has been written since.
    pub fn restore(&mut self) -> Result<()> {
        upload_repeated(
            &self.image.elements,
            &mut self.buffers,
            self.device.as_stream(),
        )
    }

    /// What the device holds now.
    pub fn download(&self) -> Result<Image<T>> {
        let pieces = self.buffers.iter().map(Buffer::to_vec);
        Ok(Image {
            elements: pieces.collect::<Result<Vec<_>>>()?.concat(),
            ..self.image
        })
    }

    /// Panics if `call` has written any of the memory.
    pub fn assert_unchanged(&self, call: &impl Debug) -> Result<()> {
        let kept = same_bits(&self.download()?.elements, &self.image.elements);
        assert!(kept, "an input was written: {call:?}");
        Ok(())
    }

    /// One entry, as the device holds it now.
    pub fn download_entry(&self, index: Index) -> Result<Complex<T>> {
        let (position, piece) = (self.image.position(index), self.buffers[0].len());
        let element = position % piece;
        let entry = self.buffers[position / piece].slice(element..=element)?;
        Ok(self.image.transform(entry.to_vec()?[0]))
    }

    /// The device address of the first matrix of each buffer.
    pub fn addresses(&self) -> Vec<u64> {
        let before = (self.image.placement.before * size_of::<Complex<T>>()) as u64;
        let address = |buffer: &Buffer<_>| buffer.as_slice().address() + before;
        self.buffers.iter().map(address).collect()
    }

    /// The device address of one matrix of the batch.
    pub fn address(&self, batch: usize) -> u64 {
        let (position, piece) = (self.image.position([0, 0, batch]), self.buffers[0].len());
        let start = self.buffers[position / piece].as_slice().address();
        start + (position % piece * size_of::<Complex<T>>()) as u64
    }

    /// Borrows the operand for reading.
    pub fn input(&self) -> Result<Input<'_, T>> {
        let (shape, placement) = (self.image.shape, self.image.placement);
        let slices = self.buffers.iter().map(|b| b.slice(placement.before..));
        let slices = slices.collect::<Result<Vec<_>>>()?;
        let stored = match placement.batching {
            Batching::Strided(_) => Stored::Strided(MatrixRef::new(slices[0], shape)?),
            Batching::List => {
                Stored::List(MatrixList::new(&self.device, slices, shape.batched(1, 0))?)
            }
        };
        Ok(Input(stored, placement.op))
    }

    /// Borrows the operand for writing.
    pub fn output(&mut self) -> Result<Output<'_, T>> {
        let (shape, placement) = (self.image.shape, self.image.placement);
        assert!(!placement.op.conjugates(), "an output is never conjugated");
        let buffers = self.buffers.iter_mut();
        let slices = buffers.map(|buffer| buffer.slice_mut(placement.before..));
        let mut slices = slices.collect::<Result<Vec<_>>>()?;
        let stored = match placement.batching {
            Batching::Strided(_) => Stored::Strided(MatrixMut::new(slices.remove(0), shape)?),
            Batching::List => {
                let shape = shape.batched(1, 0);
                Stored::List(MatrixListMut::new(&self.device, slices, shape)?)
            }
        };
        Ok(Output(stored, placement.op))
    }
}

enum Stored<V, L> {
    Strided(V),
    List(L),
}

/// An operand that is borrowed for reading, with its table of addresses if it needs one.
pub struct Input<'a, T: Real>(
    Stored<MatrixRef<'a, Complex<T>>, MatrixList<'a, Complex<T>>>,
    Op,
);

impl<T: Real> Input<'_, T> {
    /// The operand, with its operation applied.
    pub fn view(&self) -> MatrixRef<'_, Complex<T>> {
        match &self.0 {
            Stored::Strided(view) => view.apply(self.1),
            Stored::List(list) => list.view().apply(self.1),
        }
    }
}

/// An operand that is borrowed for writing, with its table of addresses if it needs one.
pub struct Output<'a, T: Real>(
    Stored<MatrixMut<'a, Complex<T>>, MatrixListMut<'a, Complex<T>>>,
    Op,
);

impl<T: Real> Output<'_, T> {
    /// The operand, with its operation applied.
    pub fn view_mut(&mut self) -> MatrixMut<'_, Complex<T>> {
        let stored = match &mut self.0 {
            Stored::Strided(view) => view.reborrow(),
            Stored::List(list) => list.view_mut(),
        };
        match self.1.transposes() {
            true => stored.transpose(),
            false => stored,
        }
    }
}
