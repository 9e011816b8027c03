//! `cbsrmm:MATRIX:bB:nN:row` and `cbellmm:...`, also with `s`, `d`, `z`, `sc`, `dz` and `h`.
//!
//! One array of random values serves every routine, each of which reads it in its own format, and
//! is checked against the matrix that it then holds.

use anyhow::{Context, Result, bail, ensure};
use oxiblas::sparse::{BlockShape, Indices, Multiplies, SparseRef, Structure};
use oxiblas::{
    AsStream, Buffer, Complex32, Complex64, Device, Layout, MatrixMut, MatrixRef, Shape, f16, spmm,
};
use oxiblas_suite::narrow;
use oxiblas_suite::number::Number;
use oxiblas_suite::operand::Batching;
use oxiblas_suite::reference::Reference;
use oxiblas_suite::timing::Call;
use rayon::prelude::*;

use crate::Bench;
use crate::case::{Case, Options};
use crate::cublas::int;
use crate::cusparse::{Cusparse, Product, Sparse, Vendor};
use crate::data::{self, Sample};
use crate::limits::Unit;
use crate::race::Rival;
use crate::report::Measurement;
use crate::sparse_matrices::Blocks;

/// The entries after which an array repeats itself: a prime, so that no stride is a multiple.
const PERIOD: usize = 1_000_003;

/// How a routine reads the values.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Bsr(Layout),
    Ell,
    Csr,
}

/// Random entries for each matrix of a batch. The host has one period of them.
struct Array<T: Number> {
    period: Vec<T>,
    device: Buffer<T>,
    /// The entries before the first matrix.
    before: usize,
    /// The entries from a matrix to the next.
    stride: usize,
}

impl<T: Number> Array<T> {
    fn new(device: &Device, options: &Options, stride: usize, seed: u64) -> Result<Self> {
        let (before, batches) = (options.placement.before, options.batch.unwrap_or(1));
        let len = stride.saturating_mul(batches).saturating_add(before);
        let mut memory = Buffer::zeros(device, len)?;
        let mut period = vec![T::zeroed(); len.min(PERIOD)];
        data::fill(&mut period, options, seed, T::nearest);
        let source = Buffer::from_slice(device, &period)?;
        for start in (0..len).step_by(PERIOD) {
            let count = PERIOD.min(len - start);
            let part = memory.slice_mut(start..start + count)?;
            device.as_stream().copy(source.slice(..count)?, part)?;
        }
        Ok(Self {
            period,
            device: memory,
            before,
            stride,
        })
    }

    /// Where a matrix starts.
    fn start(&self, batch: usize) -> usize {
        self.before + batch * self.stride
    }

    fn get(&self, batch: usize, position: usize) -> Complex64 {
        self.period[(self.start(batch) + position) % PERIOD].exact()
    }

    fn duplicate(&self) -> Result<Buffer<T>> {
        let device = self.device.device();
        let mut copy = Buffer::zeros(device, self.device.len())?;
        device.as_stream().copy(&self.device, &mut copy)?;
        Ok(copy)
    }
}

struct Problem<A: Number, B: Number, C: Number> {
    blocks: Blocks,
    offsets: Vec<i32>,
    /// The most blocks of a row.
    width: usize,
    n: usize,
    options: Options,
    scalars: [C; 2],
    a: Array<A>,
    b: Array<B>,
    /// What C holds before a product.
    old: Array<C>,
}

/// Finds and checks the vendor's routines for a problem and a layout. They write to the first buffer, and the last keeps their indices.
type FindRivals<A, B, C> = for<'a> fn(
    &'a Problem<A, B, C>,
    &'a Cusparse,
    Layout,
    &'a mut Buffer<C>,
    &'a mut Vec<Buffer<i32>>,
) -> Result<Vec<Rival<'a>>>;

/// The shape of a dense matrix of `rows` × `n`.
fn dense(rows: usize, n: usize, layout: Layout, options: &Options) -> Shape {
    let shape = Shape::new(rows, n, layout);
    shape.with_leading_dimension(shape.leading_dimension + options.placement.pad)
}

impl<A: Number, B: Number, C: Number> Problem<A, B, C> {
    fn new(
        device: &Device,
        blocks: Blocks,
        n: usize,
        storage: Storage,
        options: Options,
    ) -> Result<Self> {
        let BlockShape { rows, cols, block } = blocks.shape;
        let offsets = blocks.offsets()?;
        let width = blocks.rows.iter().map(Vec::len).max().unwrap_or(0);
        ensure!(width > 0, "the matrix has no entries");
        let slots = match storage {
            Storage::Ell => blocks.rows.len() * width,
            _ => offsets[blocks.rows.len()] as usize,
        };
        let (values, pad) = (
            slots.saturating_mul(block.saturating_pow(2)),
            options.placement.pad,
        );
        // With room for either layout.
        let dense = |rows: usize| (rows + pad).saturating_mul(n.saturating_add(pad));
        Ok(Self {
            a: Array::new(device, &options, values, 1)?,
            b: Array::new(device, &options, dense(cols), 2)?,
            old: Array::new(device, &options, dense(rows), 3)?,
            scalars: [options.alpha, options.beta].map(C::nearest),
            blocks,
            offsets,
            width,
            n,
            options,
        })
    }

    fn batches(&self) -> usize {
        self.options.batch.unwrap_or(1)
    }

    /// Of one matrix of B and of C.
    fn shapes(&self, [b, c]: [Layout; 2]) -> [Shape; 2] {
        let BlockShape { rows, cols, .. } = self.blocks.shape;
        [(cols, b), (rows, c)].map(|(rows, layout)| dense(rows, self.n, layout, &self.options))
    }

    fn structure(&self, device: &Device, storage: Storage) -> Result<Structure> {
        let Blocks { shape, rows } = &self.blocks;
        let upload = |indices: &[i32]| Indices::from_slice(device, indices);
        let description = if let Storage::Bsr(layout) = storage {
            Structure::bsr(
                *shape,
                layout,
                upload(&self.offsets)?,
                upload(&rows.concat())?,
            )
        } else {
            let padded = rows
                .iter()
                .flat_map(|row| (0..self.width).map(|s| *row.get(s).unwrap_or(&-1)));
            Structure::ell(*shape, self.width, upload(&padded.collect::<Vec<_>>())?)
        };
        Ok(description.validate()?)
    }

    /// The row offsets and columns of the same entries as CSR.
    fn csr(&self) -> Result<[Vec<i32>; 2]> {
        let BlockShape { rows, block, .. } = self.blocks.shape;
        let all_rows = 0..self.blocks.rows.len() * block;
        let mut offsets = all_rows
            .map(|row| int(self.position(Storage::Csr, row, 0, 0)))
            .collect::<Result<Vec<_>>>()?;
        offsets.push(int(self.offsets[rows / block] as usize * block * block)?);
        let entries = |&col: &i32| col * block as i32..(col + 1) * block as i32;
        let columns = (0..rows)
            .into_par_iter()
            .flat_map_iter(|row| self.blocks.rows[row / block].iter().flat_map(entries));
        Ok([offsets, columns.collect()])
    }

    /// Where the value in column `c` of a row's slot `s` is.
    fn position(&self, storage: Storage, row: usize, s: usize, c: usize) -> usize {
        let b = self.blocks.shape.block;
        let (first, r) = (self.offsets[row / b] as usize, row % b);
        match storage {
            Storage::Bsr(Layout::RowMajor) => ((first + s) * b + r) * b + c,
            Storage::Bsr(Layout::ColMajor) => ((first + s) * b + c) * b + r,
            Storage::Ell => (row * self.width + s) * b + c,
            Storage::Csr => (first * b + r * self.blocks.rows[row / b].len() + s) * b + c,
        }
    }

    /// The largest error in a sample of `c`.
    fn check(
        &self,
        storage: Storage,
        conjugate: bool,
        layouts: [Layout; 2],
        c: &Buffer<C>,
    ) -> Result<f64> {
        let BlockShape { rows, cols, block } = self.blocks.shape;
        let ([b_shape, c_shape], [alpha, beta]) =
            (self.shapes(layouts), self.scalars.map(C::exact));
        let size = [rows, self.n, self.batches()];
        let mean_terms =
            self.offsets[self.blocks.rows.len()] as usize * block / self.blocks.rows.len();
        let sample = Sample::new(size, mean_terms.max(1), |[row, col, batch]| {
            let slots = self.blocks.rows[row / block].iter().enumerate();
            let entries = slots
                .flat_map(|(s, &left)| (0..block).map(move |c| (s, c, left as usize * block + c)));
            let products = entries.filter(|entry| entry.2 < cols).map(|(s, c, inner)| {
                let a = self.a.get(batch, self.position(storage, row, s, c));
                let b = self.b.get(batch, b_shape.offset_of(inner, col, 0));
                (if conjugate { a.conj() } else { a }, b)
            });
            let old = self.old.get(batch, c_shape.offset_of(row, col, 0));
            Reference::new(alpha, products.collect::<Vec<_>>().into_iter(), beta, old)
        });
        let download = |[row, col, batch]: [usize; 3]| {
            let at = self.old.start(batch) + c_shape.offset_of(row, col, 0);
            Ok(narrow::<C::Precision>(
                c.slice(at..=at)?.to_vec()?[0].exact(),
            ))
        };
        sample.check_entries(download, Reference::admits)
    }

    /// The least bytes that the product moves, and its real multiply-adds.
    fn work(&self) -> (f64, f64) {
        let BlockShape { rows, cols, block } = self.blocks.shape;
        let blocks = f64::from(self.offsets[self.blocks.rows.len()]);
        let [rows, cols, n, block, batches] =
            [rows, cols, self.n, block, self.batches()].map(|size| size as f64);
        let [a, b, c, part] = [
            size_of::<A>(),
            size_of::<B>(),
            size_of::<C>(),
            size_of::<C::Precision>(),
        ]
        .map(|size| size as f64);
        let entries = blocks * block * block;
        let bytes = entries * a + (cols * b + self.options.output_passes() * rows * c) * n;
        let fmas = entries * n * (a / part).ceil() * c / part;
        (4.0 * blocks + batches * bytes, batches * fmas)
    }
}

impl<T: Vendor> Problem<T, T, T> {
    /// The [`FindRivals`] of the types that cuSPARSE has. It takes a batch in a loop.
    fn vendor_calls<'a>(
        &'a self,
        library: &'a Cusparse,
        layout: Layout,
        c: &'a mut Buffer<T>,
        indices: &'a mut Vec<Buffer<i32>>,
    ) -> Result<Vec<Rival<'a>>> {
        let (device, shape) = (self.a.device.device(), self.blocks.shape);
        let address = |buffer: &Buffer<T>, start: usize| {
            buffer.as_slice().address() + (start * size_of::<T>()) as u64
        };
        let mut sparse = |block, [offsets, columns]: [Vec<i32>; 2]| -> Result<Sparse> {
            let mut upload = |host: &[i32]| -> Result<u64> {
                Ok(indices
                    .push_mut(Buffer::from_slice(device, host)?)
                    .as_slice()
                    .address())
            };
            Ok(Sparse {
                shape: BlockShape { block, ..shape },
                blocks: columns.len(),
                offsets: upload(&offsets)?,
                columns: upload(&columns)?,
                values: 0,
            })
        };
        let bsr = sparse(
            shape.block,
            [self.offsets.clone(), self.blocks.rows.concat()],
        )?;
        let csr = sparse(1, self.csr()?)?;

        let (mut calls, by_rows) = (Vec::new(), Storage::Bsr(Layout::RowMajor));
        let choices = [Layout::ColMajor, layout];
        for &layout in &choices[..if layout == Layout::ColMajor { 1 } else { 2 }] {
            for (name, storage, a, layouts) in [
                ("bsrmm", by_rows, bsr, [layout, Layout::ColMajor]),
                ("SpMM on BSR", by_rows, bsr, [layout; 2]),
                ("SpMM on CSR", Storage::Csr, csr, [layout; 2]),
            ] {
                let [b_shape, c_shape] = self.shapes(layouts);
                let one = |batch: usize| -> Result<Call<'a>> {
                    let values = address(&self.a.device, self.a.start(batch));
                    let product = Product {
                        scalars: self.scalars,
                        a: Sparse { values, ..a },
                        b: (address(&self.b.device, self.b.start(batch)), b_shape),
                        c: (address(c, self.old.start(batch)), c_shape),
                    };
                    // SAFETY: all of the product's memory is borrowed for as long as the call lives.
                    unsafe {
                        match name {
                            "bsrmm" => Ok(Box::new(move || T::bsrmm(library, &product))),
                            _ => library.spmm(product),
                        }
                    }
                };
                let call = (0..self.batches())
                    .map(one)
                    .collect::<Result<Vec<_>>>()
                    .map(|mut all| -> Call<'a> {
                        Box::new(move || all.iter_mut().try_for_each(|call| call()))
                    });
                device.as_stream().copy(&self.old.device, &mut *c)?;
                // cuSPARSE refuses many combinations of format, type and layout.
                if let Ok(call) = call.and_then(|mut call| call().map(|()| call)) {
                    self.check(storage, false, layouts, c).context(name)?;
                    calls.push(Rival::new(name, call));
                }
            }
        }
        Ok(calls)
    }
}

/// Runs a case whose operation is the letters of its types and then `bsrmm` or `bellmm`.
pub fn run(bench: &Bench, case: Case<'_>) -> Result<Measurement> {
    match case
        .operation
        .trim_end_matches("bsrmm")
        .trim_end_matches("bellmm")
    {
        "s" => measure::<f32, f32>(bench, case, Some(Problem::vendor_calls)),
        "d" => measure::<f64, f64>(bench, case, Some(Problem::vendor_calls)),
        "c" => measure::<Complex32, Complex32>(bench, case, Some(Problem::vendor_calls)),
        "z" => measure::<Complex64, Complex64>(bench, case, Some(Problem::vendor_calls)),
        "sc" => measure::<f32, Complex32>(bench, case, None),
        "dz" => measure::<f64, Complex64>(bench, case, None),
        "h" => measure::<f16, f16>(bench, case, None),
        other => bail!("expected s, d, c, z, sc, dz or h, but found `{other}`"),
    }
}

fn measure<A: Number + Multiplies<B, Sum: Number>, B: Number>(
    bench: &Bench,
    mut case: Case<'_>,
    find_rivals: Option<FindRivals<A, B, A::Sum>>,
) -> Result<Measurement> {
    let device = &bench.device;
    let layouts = [("row", Layout::RowMajor), ("col", Layout::ColMajor)];
    let (matrix, block, n) = (case.field(), case.size_after('b')?, case.size_after('n')?);
    let word = case.field();
    let Some(&(_, layout)) = layouts.iter().find(|layout| layout.0 == word) else {
        bail!("expected row or col, but found `{word}`");
    };
    let storage = match case.operation.ends_with("bellmm") {
        true => Storage::Ell,
        false => Storage::Bsr(case.choice("blocks", &layouts)?.unwrap_or(Layout::RowMajor)),
    };
    let (options, alone, conjugate) = (case.options()?, case.flag("alone"), case.flag("conj"));
    let alone = alone || bench.once;
    ensure!(
        options.placement.batching != Batching::List,
        "sparse cases take no `list`"
    );
    case.finish()?;

    let problem =
        Problem::<A, B, A::Sum>::new(device, Blocks::named(matrix, block)?, n, storage, options)?;
    let (before, batches, [alpha, beta]) = (problem.a.before, problem.batches(), problem.scalars);
    let (structure, [b_shape, c_shape]) = (
        problem.structure(device, storage)?,
        problem.shapes([layout; 2]),
    );
    let values = problem.a.device.slice(before..)?;
    let a = SparseRef::batched(&structure, values, batches, problem.a.stride)?;
    let a = if conjugate { a.conjugate() } else { a };
    let b = MatrixRef::new(
        problem.b.device.slice(before..)?,
        b_shape.batched(batches, problem.b.stride),
    )?;
    let c_shape = c_shape.batched(batches, problem.old.stride);
    let ours = |c: &mut Buffer<A::Sum>| {
        spmm(
            alpha,
            a,
            b,
            beta,
            MatrixMut::new(c.slice_mut(before..)?, c_shape)?,
        )
    };
    let (mut c, mut vendor_c, mut indices) = (
        problem.old.duplicate()?,
        problem.old.duplicate()?,
        Vec::new(),
    );
    ours(&mut c)?;
    let error = problem.check(storage, conjugate, [layout; 2], &c)?;

    // cuSPARSE takes whole blocks only.
    let vendor = match find_rivals.filter(|_| !alone && problem.blocks.shape.rows % block == 0) {
        Some(find) => Cusparse::open(device)?.map(|library| (find, library)),
        None => None,
    };
    let rivals = match &vendor {
        Some((find, library)) => find(&problem, library, layout, &mut vendor_c, &mut indices)?,
        None => Vec::new(),
    };

    let (bytes, fmas) = problem.work();
    let unit = if size_of::<A>() == 2 {
        Unit::HalfTensor
    } else {
        Unit::Tensor
    };
    Ok(Measurement {
        floor_us: bench.floor_us::<A::Precision>(bytes, fmas, unit),
        error: Some(error),
        ..bench.race(case.name, || Ok(ours(&mut c)?), rivals)?
    })
}
