//! Random products in every storage, checked against double-double sums.

use oxiblas::bytemuck::bytes_of;
use oxiblas::sparse::{BlockShape, Format, IndexBase, Indices, Multiplies, SparseRef, Structure};
use oxiblas::{
    AsStream, Buffer, Complex, Complex64, Device, Layout, MatrixMut, MatrixRef, Op, Result, Shape,
    Spmm, Stream,
};
use oxiblas_suite::narrow;
use oxiblas_suite::number::Number;
use oxiblas_suite::operand::indices;
use oxiblas_suite::random::Random;
use oxiblas_suite::reference::Reference;
use oxiblas_suite::values::NAN;

pub const FORMATS: [Format; 5] = [
    Format::Bsr(Layout::RowMajor),
    Format::Bsr(Layout::ColMajor),
    Format::Ell,
    Format::SlotMajorEll(Layout::RowMajor),
    Format::SlotMajorEll(Layout::ColMajor),
];

/// Everything that may vary between products.
#[derive(Clone, Debug)]
pub struct Problem {
    pub shape: BlockShape,
    /// The blocks of the block rows, repeated as far as needed.
    pub lengths: Vec<usize>,
    pub n: usize,
    pub format: Format,
    pub base: IndexBase,
    /// 0 for 32-bit indices, 1 for 64-bit offsets, 2 for 64-bit offsets and columns.
    pub wide_arrays: usize,
    pub conjugate_a: bool,
    pub op_b: Op,
    /// Of B as it is stored, and of C.
    pub layouts: [Layout; 2],
    /// The elements before each operand, and after each of its lines and matrices.
    pub pad: usize,
    pub batches: usize,
    /// Whether one structure, one set of values, and one B serve the batch.
    pub shared: [bool; 3],
    pub alpha: Complex64,
    pub beta: Complex64,
    pub seed: u64,
    /// The multiprocessors to fill. With 0, a small product takes the kernels of a large one.
    pub filling: u32,
    /// A part of the name of a kernel that it must launch.
    pub kernel: Option<&'static str>,
}

/// A dense operand with NaN all round it, and its shape as stored.
fn dense<T: Number>(
    stored: Shape,
    batches: usize,
    pad: usize,
    mut entry: impl FnMut() -> Complex64,
) -> (Vec<T>, Shape) {
    let shape = stored.with_leading_dimension(stored.leading_dimension + pad);
    let shape = shape.batched(batches, shape.leading_dimension * shape.lines().1 + pad);
    let mut elements = vec![T::nearest(NAN); 2 * pad + batches * shape.batch_stride];
    for [row, col, batch] in indices([shape.rows, shape.cols, batches]) {
        elements[pad + shape.offset_of(row, col, batch)] = T::nearest(entry());
    }
    (elements, shape)
}

/// The block column in each slot of each row of one structure. `None` is padding.
type Slots = Vec<Vec<Option<usize>>>;

impl Problem {
    /// One plain BSR product with row-major operands.
    pub fn new(shape: BlockShape, lengths: &[usize], n: usize) -> Self {
        Self {
            shape,
            lengths: lengths.to_vec(),
            n,
            format: FORMATS[0],
            base: IndexBase::Zero,
            wide_arrays: 0,
            conjugate_a: false,
            op_b: Op::N,
            layouts: [Layout::RowMajor; 2],
            pad: 0,
            batches: 1,
            shared: [false; 3],
            alpha: Complex::new(1.5, 0.5),
            beta: Complex::ZERO,
            seed: 0,
            filling: 0,
            kernel: None,
        }
    }

    fn block_rows(&self) -> usize {
        self.shape.rows.div_ceil(self.shape.block)
    }

    fn width(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    fn slots(&self, batch: usize, random: &mut Random) -> Slots {
        let block_cols = self.shape.cols.div_ceil(self.shape.block);
        let row = |row: usize| {
            let len = self.lengths[(row + batch) % self.lengths.len()] * block_cols.min(1);
            let mut slots: Vec<_> = (0..len).map(|_| Some(random.index(block_cols))).collect();
            while !matches!(self.format, Format::Bsr(_)) && slots.len() < self.width() {
                slots.insert(random.index(slots.len() + 1), None);
            }
            slots
        };
        (0..self.block_rows()).map(row).collect()
    }

    /// The positions of the index and of entry (r, c) of slot `s` of block row `i`, by the formats' definitions.
    fn positions(&self, slots: &Slots, [i, s, r, c]: [usize; 4]) -> (usize, usize) {
        let (b, w) = (self.shape.block, self.width());
        let contiguous = |index: usize, layout| match layout {
            Layout::RowMajor => (index, (index * b + r) * b + c),
            Layout::ColMajor => (index, (index * b + c) * b + r),
        };
        match self.format {
            Format::Bsr(layout) => {
                contiguous(slots[..i].iter().map(Vec::len).sum::<usize>() + s, layout)
            }
            Format::SlotMajorEll(layout) => contiguous(s * self.block_rows() + i, layout),
            Format::Ell => (i * w + s, (i * b + r) * w * b + s * b + c),
        }
    }

    fn structure(&self, device: &Device, all: &[Slots], random: &mut Random) -> Result<Structure> {
        let (base, stride) = (
            self.base as i64,
            self.block_rows() * self.width() + self.pad,
        );
        let lowest = if self.wide_arrays == 2 {
            i64::MIN
        } else {
            i32::MIN.into()
        };
        let (mut offsets, mut columns) = (Vec::new(), vec![i32::MAX.into(); all.len() * stride]);
        for (batch, slots) in all.iter().enumerate() {
            offsets.push(base);
            for (i, row) in slots.iter().enumerate() {
                offsets.push(offsets[offsets.len() - 1] + row.len() as i64);
                for (s, col) in row.iter().enumerate() {
                    let padding = [base - 1, -7, lowest, lowest + 1][random.index(4)];
                    columns[batch * stride + self.positions(slots, [i, s, 0, 0]).0] =
                        col.map_or(padding, |col| col as i64 + base);
                }
            }
        }
        let upload = |wide: &[i64], is_wide: bool| match is_wide {
            true => Indices::from_slice(device, wide),
            false => Indices::from_slice(
                device,
                &wide.iter().map(|&index| index as i32).collect::<Vec<_>>(),
            ),
        };
        let offsets =
            upload(&offsets, self.wide_arrays >= 1)?.with_batch_stride(self.block_rows() + 1);
        let columns = upload(&columns, self.wide_arrays == 2)?.with_batch_stride(stride);
        let description = match self.format {
            Format::Bsr(layout) => Structure::bsr(self.shape, layout, offsets, columns),
            Format::Ell => Structure::ell(self.shape, self.width(), columns),
            Format::SlotMajorEll(layout) => {
                Structure::slot_major_ell(self.shape, layout, self.width(), columns)
            }
        };
        description.base(self.base).batched(all.len()).validate()
    }

    /// Runs the product, checks all of C's memory, and returns that.
    ///
    /// Whatever the contract says is not read holds NaN.
    pub fn check<A, B>(&self, device: &Device) -> Result<Vec<A::Sum>>
    where
        A: Number + Multiplies<B, Sum: Number>,
        B: Number,
    {
        let (BlockShape { rows, cols, block }, n, pad) = (self.shape, self.n, self.pad);
        let mut random = Random::new(self.seed);
        let (alpha, beta) = (A::Sum::nearest(self.alpha), A::Sum::nearest(self.beta));
        let [structures, value_sets, b_count] = self
            .shared
            .map(|shared| if shared { 1 } else { self.batches });
        let all: Vec<_> = (0..structures)
            .map(|batch| self.slots(batch, &mut random))
            .collect();
        let structure = self.structure(device, &all, &mut random)?;
        let mut entry = |factor: A::Sum| match factor.exact() == Complex::ZERO {
            true => NAN,
            false => random.normal(),
        };

        let stride = self.block_rows() * self.width() * block * block + pad;
        // The column of each entry in a row of A, and the position of its value.
        let row_of = |row: usize, batch: usize| {
            let (slots, i) = (&all[batch % structures], row / block);
            let mut entries = Vec::new();
            for (s, left) in slots[i]
                .iter()
                .enumerate()
                .filter_map(|(s, col)| Some((s, (*col)? * block)))
            {
                for c in 0..block.min(cols - left) {
                    let position = self.positions(slots, [i, s, row % block, c]).1;
                    entries.push((left + c, pad + batch % value_sets * stride + position));
                }
            }
            entries
        };
        let mut values = vec![A::nearest(NAN); pad + value_sets * stride];
        for [row, _, batch] in indices([rows, 1, self.batches]) {
            for (_, position) in row_of(row, batch) {
                values[position] = A::nearest(entry(alpha));
            }
        }
        let oriented = |shape: Shape| {
            if self.op_b.transposes() {
                shape.transpose()
            } else {
                shape
            }
        };
        let b_size = oriented(Shape::new(cols, n, Layout::RowMajor));
        let (b, b_shape) = dense::<B>(
            Shape::new(b_size.rows, b_size.cols, self.layouts[0]),
            b_count,
            pad,
            || entry(alpha),
        );
        let (old, c_shape) = dense::<A::Sum>(
            Shape::new(rows, n, self.layouts[1]),
            self.batches,
            pad,
            || entry(beta),
        );

        let (a_memory, b_memory) = (
            Buffer::from_slice(device, &values)?,
            Buffer::from_slice(device, &b)?,
        );
        let mut c_memory = Buffer::from_slice(device, &old)?;
        let a = match value_sets {
            1 => SparseRef::new(&structure, a_memory.slice(pad..)?)?,
            _ => SparseRef::batched(&structure, a_memory.slice(pad..)?, value_sets, stride)?,
        };
        let product = Spmm::new(
            if self.conjugate_a { a.conjugate() } else { a },
            MatrixRef::new(b_memory.slice(pad..)?, b_shape)?.apply(self.op_b),
        );
        let mut run = |stream: &Stream| {
            let c = MatrixMut::new(c_memory.slice_mut(pad..)?, c_shape)?;
            product.filling(self.filling).on(stream).run(alpha, beta, c)
        };
        if let Some(part) = self.kernel {
            let graph = device.as_stream().capture(&mut run)?;
            let names = Vec::from_iter(graph.launches().map(|launch| launch.kernel.name));
            assert!(
                names.iter().any(|name| name.contains(part)),
                "{names:?} for {self:?}"
            );
        }
        run(device.as_stream())?;

        let computed = c_memory.to_vec()?;
        let mut untouched = vec![true; old.len()];
        let conjugated = |z: Complex64, conjugate| if conjugate { z.conj() } else { z };
        for [row, _, batch] in indices([rows, 1, self.batches]) {
            let entries = row_of(row, batch);
            for col in 0..n {
                let products = entries.iter().map(|&(inner, position)| {
                    let b = b[pad + oriented(b_shape).offset_of(inner, col, batch % b_count)];
                    (
                        conjugated(values[position].exact(), self.conjugate_a),
                        conjugated(b.exact(), self.op_b.conjugates()),
                    )
                });
                let at = pad + c_shape.offset_of(row, col, batch);
                let reference =
                    Reference::new(alpha.exact(), products, beta.exact(), old[at].exact());
                let z = computed[at].exact();
                assert!(
                    reference.admits(narrow::<A::Precision>(z)),
                    "({row}, {col}, {batch}) is {z}, but should be {}, in {self:?}",
                    reference.value()
                );
                untouched[at] = false;
            }
        }
        for at in (0..old.len()).filter(|&at| untouched[at]) {
            assert_eq!(
                bytes_of(&computed[at]),
                bytes_of(&old[at]),
                "guard {at} of {self:?}"
            );
        }
        Ok(computed)
    }
}
