//! Computes Y = A·X for a Matrix Market file, checks it on the host, and prints the fill and the time.
//!
//! ```text
//! cargo run --release --example spmm -- FILE.mtx --block 4 --cols 16 --format bsr --out Y.mtx
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};
use oxiblas::sparse::{BlockShape, Format, HostBlocks};
use oxiblas::{AsStream, Complex64, Device, Layout, Matrix, spmm};
use oxiblas_suite::market;
use oxiblas_suite::reference::Reference;

const RUNS: u32 = 3;

/// Computes Y = A·X in Complex64, with X(r, c) = cos(r + 2c) + i·sin(3r - c).
#[derive(Parser)]
struct Arguments {
    /// A, as a Matrix Market coordinate file.
    file: PathBuf,
    /// The block dimension.
    #[arg(long, default_value_t = 4)]
    block: usize,
    /// The columns of X.
    #[arg(long, default_value_t = 16)]
    cols: usize,
    #[arg(long, value_enum, default_value = "bsr")]
    format: Storage,
    /// Where to write Y, as a Matrix Market array.
    #[arg(long)]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Storage {
    Bsr,
    Bell,
}

fn x_entry(row: usize, col: usize) -> Complex64 {
    let (r, c) = (row as f64, col as f64);
    Complex64::new((r + 2.0 * c).cos(), (3.0 * r - c).sin())
}

fn main() -> Result<()> {
    let Arguments {
        file,
        block,
        cols: n,
        format,
        out,
    } = Arguments::parse();
    let market::Entries {
        rows,
        cols,
        triplets,
    } = market::read(&file).with_context(|| format!("reading {}", file.display()))?;
    if let Some((row, col, value)) = triplets.iter().find(|entry| !entry.2.is_finite()) {
        bail!("A({row}, {col}) is {value}, so the product could not be checked");
    }
    let blocks =
        HostBlocks::from_triplets(BlockShape::new(rows, cols, block), triplets.iter().copied())?;

    let device = Device::auto()?;
    let format = match format {
        Storage::Bsr => Format::Bsr(Layout::RowMajor),
        Storage::Bell => Format::Ell,
    };
    let a = blocks.upload(&device, format)?;
    let mut y = Matrix::zeros(&device, rows, n, Layout::RowMajor)?;
    // First on the device, which refuses an absurd size.
    let mut x = Matrix::zeros(&device, cols, n, Layout::RowMajor)?;
    let host_x: Vec<_> = (0..cols * n).map(|at| x_entry(at / n, at % n)).collect();
    device.as_stream().upload(&host_x, x.as_slice_mut())?;
    let (one, zero) = (Complex64::ONE, Complex64::ZERO);
    let mut multiply = || spmm(one, a.view(), x.view(), zero, y.view_mut());

    // The first call loads the kernel. Calls return at once, so timing needs a synchronisation.
    multiply()?;
    device.synchronize()?;
    let start = Instant::now();
    (0..RUNS).try_for_each(|_| multiply())?;
    device.synchronize()?;
    let time = start.elapsed() / RUNS;

    let y = y.to_vec()?;
    let mut by_row = vec![BTreeMap::new(); rows];
    for (row, col, value) in triplets {
        *by_row[row].entry(col).or_insert(zero) += value;
    }
    for (row, terms) in by_row.iter().enumerate() {
        for col in 0..n {
            let products: Vec<_> = terms
                .iter()
                .map(|(k, &a)| (a, host_x[k * n + col]))
                .collect();
            let (reference, computed) = (
                Reference::new(one, products.into_iter(), zero, zero),
                y[row * n + col],
            );
            ensure!(
                reference.admits(computed),
                "Y({row}, {col}) is {computed}, but should be {}",
                reference.value()
            );
        }
    }

    let nonzeros: usize = by_row.iter().map(BTreeMap::len).sum();
    let stored = a.values().len();
    let fill = 100.0 * nonzeros as f64 / stored.max(1) as f64;
    println!("device:  {}", device.card().name);
    println!(
        "matrix:  {rows} x {cols}, {nonzeros} entries in {} blocks of {block} x {block}",
        blocks.blocks()
    );
    println!("fill:    {fill:.1}% of {stored} stored values");
    println!("time:    {time:.2?} a call, for {n} columns");
    println!("correct: all {} entries are within the bound", y.len());
    match out {
        Some(path) => {
            write_array(&path, &y, rows, n).with_context(|| format!("writing {}", path.display()))
        }
        None => Ok(()),
    }
}

/// Writes a row-major matrix column after column, as the format has it.
fn write_array(path: &Path, matrix: &[Complex64], rows: usize, cols: usize) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(
        file,
        "%%MatrixMarket matrix array complex general\n{rows} {cols}"
    )?;
    for z in (0..cols).flat_map(|col| matrix.iter().skip(col).step_by(cols)) {
        writeln!(file, "{:e} {:e}", z.re, z.im)?;
    }
    file.flush()
}
