//! `cbsrmm:MATRIX:bB:nN:row` and `cbellmm:...`, also with `s`, `d` and `z`.
//!
//! One array of random values serves every routine, each of which reads it in its own format, and
//! is checked against the matrix that it then holds.

use anyhow::{Context, Result, bail, ensure};
use oxiblas::sparse::{BlockShape, Indices, Multiplies, SparseRef, Structure};
use oxiblas::{AsStream, Buffer, Complex64, Device, Layout, MatrixMut, MatrixRef, Shape, spmm};
use oxiblas_suite::narrow;
use oxiblas_suite::reference::Reference;
use rayon::prelude::*;

use crate::Bench;
use crate::case::{Case, Options};
use crate::cublas::int;
use crate::cusparse::{Cusparse, Product, Sparse, Vendor};
use crate::data::{self, Sample};
use crate::report::Measurement;
use crate::sparse_matrices::Blocks;
use crate::timing::{Call, Unit, time_in_turn};

/// How a routine reads the values.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Bsr,
    Ell,
    Csr,
}

/// Random entries, on the host and on the device.
struct Array<T: Vendor> {
    host: Vec<T>,
    device: Buffer<T>,
}

impl<T: Vendor> Array<T> {
    fn new(device: &Device, options: &Options, len: usize, seed: u64) -> Result<Self> {
        // First on the device, which refuses an absurd size.
        let mut memory = Buffer::zeros(device, len)?;
        let mut host = vec![T::zeroed(); len];
        data::fill(&mut host, options, seed, T::nearest);
        device.as_stream().upload(&host, &mut memory)?;
        Ok(Self {
            host,
            device: memory,
        })
    }
}

struct Problem<T: Vendor> {
    blocks: Blocks,
    offsets: Vec<i32>,
    /// The most blocks of a row.
    width: usize,
    n: usize,
    options: Options,
    scalars: [T; 2],
    a: Array<T>,
    b: Array<T>,
    /// What C holds before a product.
    old: Array<T>,
}

/// The shape of a dense matrix of `rows` × `n`.
fn dense(rows: usize, n: usize, layout: Layout, options: &Options) -> Shape {
    let shape = Shape::new(rows, n, layout);
    shape.with_leading_dimension(shape.leading_dimension + options.placement.pad)
}

impl<T: Vendor> Problem<T> {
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
        let (pad, before) = (options.placement.pad, options.placement.before);
        let array =
            |len: usize, seed| Array::new(device, &options, len.saturating_add(before), seed);
        // With room for either layout.
        let dense =
            |rows: usize, seed| array((rows + pad).saturating_mul(n.saturating_add(pad)), seed);
        Ok(Self {
            a: array(slots.saturating_mul(block.saturating_pow(2)), 1)?,
            b: dense(cols, 2)?,
            old: dense(rows, 3)?,
            scalars: [options.alpha, options.beta].map(T::nearest),
            blocks,
            offsets,
            width,
            n,
            options,
        })
    }

    /// Of B and of C.
    fn shapes(&self, [b, c]: [Layout; 2]) -> [Shape; 2] {
        let BlockShape { rows, cols, .. } = self.blocks.shape;
        [(cols, b), (rows, c)].map(|(rows, layout)| dense(rows, self.n, layout, &self.options))
    }

    fn structure(&self, device: &Device, storage: Storage) -> Result<Structure> {
        let Blocks { shape, rows } = &self.blocks;
        let upload = |indices: &[i32]| Indices::from_slice(device, indices);
        let description = if storage == Storage::Ell {
            let padded = rows
                .iter()
                .flat_map(|row| (0..self.width).map(|s| *row.get(s).unwrap_or(&-1)));
            Structure::ell(*shape, self.width, upload(&padded.collect::<Vec<_>>())?)
        } else {
            Structure::bsr(
                *shape,
                Layout::RowMajor,
                upload(&self.offsets)?,
                upload(&rows.concat())?,
            )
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
            Storage::Bsr => ((first + s) * b + r) * b + c,
            Storage::Ell => (row * self.width + s) * b + c,
            Storage::Csr => (first * b + r * self.blocks.rows[row / b].len() + s) * b + c,
        }
    }

    /// The largest error in a sample of `c`.
    fn check(&self, storage: Storage, layouts: [Layout; 2], c: &Buffer<T>) -> Result<f64> {
        let (BlockShape { rows, cols, block }, before) =
            (self.blocks.shape, self.options.placement.before);
        let ([b_shape, c_shape], [alpha, beta]) =
            (self.shapes(layouts), self.scalars.map(T::exact));
        let sample = Sample::new([rows, self.n, 1], self.width * block, |[row, col, _]| {
            let slots = self.blocks.rows[row / block].iter().enumerate();
            let entries = slots
                .flat_map(|(s, &left)| (0..block).map(move |c| (s, c, left as usize * block + c)));
            let products = entries.filter(|entry| entry.2 < cols).map(|(s, c, inner)| {
                let a = self.a.host[before + self.position(storage, row, s, c)];
                (
                    a.exact(),
                    self.b.host[before + b_shape.offset_of(inner, col, 0)].exact(),
                )
            });
            let old = self.old.host[before + c_shape.offset_of(row, col, 0)];
            Reference::new(
                alpha,
                products.collect::<Vec<_>>().into_iter(),
                beta,
                old.exact(),
            )
        });
        let download = |[row, col, _]: [usize; 3]| {
            let at = before + c_shape.offset_of(row, col, 0);
            Ok(narrow::<T::Precision>(
                c.slice(at..=at)?.to_vec()?[0].exact(),
            ))
        };
        sample.check_entries(download, Reference::admits)
    }

    /// The checked routines of cuSPARSE that take this product, writing to `c`. `indices` keeps their arrays.
    fn vendor_calls<'a>(
        &'a self,
        library: &'a Cusparse,
        layout: Layout,
        c: &'a mut Buffer<T>,
        indices: &'a mut Vec<Buffer<i32>>,
    ) -> Result<Vec<(&'static str, Call<'a>)>> {
        let (device, shape) = (self.a.device.device(), self.blocks.shape);
        let address = |buffer: &Buffer<T>| {
            buffer.as_slice().address() + (self.options.placement.before * size_of::<T>()) as u64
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
                values: address(&self.a.device),
            })
        };
        let bsr = sparse(
            shape.block,
            [self.offsets.clone(), self.blocks.rows.concat()],
        )?;
        let csr = sparse(1, self.csr()?)?;

        let mut calls = Vec::new();
        let choices = [Layout::ColMajor, layout];
        for &layout in &choices[..if layout == Layout::ColMajor { 1 } else { 2 }] {
            for (name, storage, a, layouts) in [
                ("bsrmm", Storage::Bsr, bsr, [layout, Layout::ColMajor]),
                ("SpMM on BSR", Storage::Bsr, bsr, [layout; 2]),
                ("SpMM on CSR", Storage::Csr, csr, [layout; 2]),
            ] {
                let [b_shape, c_shape] = self.shapes(layouts);
                let product = Product {
                    scalars: self.scalars,
                    a,
                    b: (address(&self.b.device), b_shape),
                    c: (address(c), c_shape),
                };
                // SAFETY: all of the product's memory is borrowed for as long as the call lives.
                let call: Result<Call<'a>> = unsafe {
                    match name {
                        "bsrmm" => Ok(Box::new(move || T::bsrmm(library, &product))),
                        _ => library.spmm(product),
                    }
                };
                device.as_stream().copy(&self.old.device, &mut *c)?;
                // cuSPARSE refuses many combinations of format, type and layout.
                if let Ok(call) = call.and_then(|mut call| call().map(|()| call)) {
                    self.check(storage, layouts, c).context(name)?;
                    calls.push((name, call));
                }
            }
        }
        Ok(calls)
    }
}

pub fn run<T: Vendor + Multiplies<T, Sum = T>>(
    bench: &Bench,
    mut case: Case<'_>,
) -> Result<Measurement> {
    let device = &bench.device;
    let storage = if case.operation.ends_with("bellmm") {
        Storage::Ell
    } else {
        Storage::Bsr
    };
    let (matrix, block, n) = (case.field(), case.size_after('b')?, case.size_after('n')?);
    let layout = match case.field() {
        "row" => Layout::RowMajor,
        "col" => Layout::ColMajor,
        other => bail!("expected row or col, but found `{other}`"),
    };
    let (options, alone) = (case.options()?, case.flag("alone"));
    ensure!(options.batch.is_none(), "sparse cases take no `batch`");
    case.finish()?;

    let problem = Problem::<T>::new(device, Blocks::named(matrix, block)?, n, storage, options)?;
    let (before, [alpha, beta]) = (problem.options.placement.before, problem.scalars);
    let (structure, [b_shape, c_shape]) = (
        problem.structure(device, storage)?,
        problem.shapes([layout; 2]),
    );
    let a = SparseRef::new(&structure, problem.a.device.slice(before..)?)?;
    let b = MatrixRef::new(problem.b.device.slice(before..)?, b_shape)?;
    let ours = |c: &mut Buffer<T>| {
        spmm(
            alpha,
            a,
            b,
            beta,
            MatrixMut::new(c.slice_mut(before..)?, c_shape)?,
        )
    };
    let output = || Buffer::from_slice(device, &problem.old.host);
    let (mut c, mut vendor_c, mut indices) = (output()?, output()?, Vec::new());
    ours(&mut c)?;
    let error = problem.check(storage, [layout; 2], &c)?;

    let BlockShape { rows, cols, .. } = problem.blocks.shape;
    // cuSPARSE takes whole blocks only.
    let library = if alone || rows % block != 0 {
        None
    } else {
        Cusparse::open(device)?
    };
    let (names, vendor_calls): (Vec<_>, Vec<_>) = match &library {
        Some(library) => problem
            .vendor_calls(library, layout, &mut vendor_c, &mut indices)?
            .into_iter()
            .unzip(),
        None => Default::default(),
    };
    let mut calls: Vec<Call<'_>> = vec![Box::new(|| Ok(ours(&mut c)?))];
    calls.extend(vendor_calls);
    let times = time_in_turn(device, &mut calls)?;

    let blocks = f64::from(problem.offsets[problem.blocks.rows.len()]);
    let [rows, cols, n, block, size] =
        [rows, cols, n, block, size_of::<T>()].map(|size| size as f64);
    let c_passes = if beta.exact() == Complex64::ZERO {
        1.0
    } else {
        2.0
    };
    let bytes = blocks * (block * block * size + 4.0) + (cols + c_passes * rows) * n * size;
    let parts = size / size_of::<T::Precision>() as f64;
    let fmas = blocks * block * block * n * parts * parts;
    Ok(Measurement {
        case: case.name.into(),
        ours_us: times[0],
        vendor: names
            .into_iter()
            .zip(times[1..].to_vec())
            .min_by(|x, y| x.1.total_cmp(&y.1)),
        floor_us: (bench.limits.as_ref())
            .map(|limits| limits.floor_us::<T::Precision>(bytes, fmas, Unit::Tensor)),
        error: Some(error),
    })
}
