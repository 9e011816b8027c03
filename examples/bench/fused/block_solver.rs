//! `block_solver:SIDE`: one iteration. NVIDIA's keeps its matrices by columns, as cuBLAS's vector
//! routines want them, and its scalars on the device.

#[path = "../../block_solver/lattice.rs"]
mod lattice;
#[path = "../../block_solver/solver.rs"]
mod solver;

use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use cudarc::cublas::sys::cublasPointerMode_t::{
    CUBLAS_POINTER_MODE_DEVICE, CUBLAS_POINTER_MODE_HOST,
};
use cudarc::cublas::sys::{self, cuComplex, cublasSideMode_t::CUBLAS_SIDE_RIGHT};
use oxiblas::{AsStream, Buffer, Complex32, Grid, Layout, Shape, gpu_kernel};
use oxiblas_suite::random::Random;

use self::lattice::Lattice;
use self::solver::{COLUMNS, Solver};
use super::{cublas, pointer};
use crate::Bench;
use crate::case::Case;
use crate::cublas::int;
use crate::cusparse::{Cusparse, Product, Sparse, Vendor};
use crate::race::Rival;
use crate::report::Measurement;

/// Both sides are checked after this many iterations.
const CHECKED_AFTER: usize = 20;

/// The rows of a table of scalars, with a column for each right-hand side.
#[oxiblas::gpu_module]
mod table {
    pub const SQUARE: usize = 0;
    pub const DOT: usize = 1;
    pub const RATIO: usize = 2;
    pub const NEGATED: usize = 3;
}
use table::{DOT, NEGATED, RATIO};

/// Alpha from the dot product pᴴ·q, or else beta from the new rᴴ·r.
#[gpu_kernel(threads = 16, uses(table))]
fn divide(gives_alpha: bool, scalars: &mut [[Complex32; 16]]) {
    let col = thread::x();
    let (square, dot) = (scalars[SQUARE][col].re, scalars[DOT][col].re);
    let (top, bottom) = if gives_alpha {
        (square, dot)
    } else {
        (dot, square)
    };
    scalars[RATIO][col] = Complex::new(if bottom == 0.0 { 0.0 } else { top / bottom }, 0.0);
    scalars[NEGATED][col] = -scalars[RATIO][col];
    scalars[SQUARE][col] = Complex::new(top, 0.0);
}

pub fn run(bench: &Bench, mut case: Case<'_>) -> Result<Measurement> {
    let [side] = case.sizes()?;
    case.finish()?;
    ensure!((8..=128).contains(&side), "the side must be from 8 to 128");
    let (device, handle) = (&bench.device, cublas(bench)?.handle);
    let cusparse = Cusparse::open(device)?.context("this case needs cuSPARSE")?;
    let lattice = Lattice::new(side);
    let (a, order) = (lattice.upload(device)?, lattice.shape().rows);
    let b = Random::normals(2, order * COLUMNS);
    let mut ours = Solver::new(device, &b)?;
    let graph = device
        .as_stream()
        .capture(|stream| ours.iterate(stream, a.view()))?;

    let transposed = |all: &[Complex32], rows: usize| {
        Vec::from_iter((0..all.len()).map(|at| all[at % rows * (all.len() / rows) + at / rows]))
    };
    let (offsets, columns) = (
        Buffer::from_slice(device, &lattice.offsets)?,
        Buffer::from_slice(device, &lattice.columns)?,
    );
    let r = Buffer::from_slice(device, &transposed(&b, order))?;
    let block = || Buffer::<Complex32>::zeros(device, b.len());
    let (x, p, q) = (block()?, block()?, block()?);
    let scalars = RefCell::new(Buffer::<[Complex32; COLUMNS]>::zeros(device, 4)?);
    let shape = Shape::new(order, COLUMNS, Layout::ColMajor);
    let product = Product {
        scalars: [Complex32::ONE, Complex32::ZERO],
        a: Sparse {
            shape: lattice.shape(),
            blocks: columns.len(),
            offsets: offsets.as_slice().address(),
            columns: columns.as_slice().address(),
            values: a.values().address(),
        },
        b: (p.as_slice().address(), shape),
        c: (q.as_slice().address(), shape),
    };
    let (n, all, first) = (
        int(order)?,
        int(b.len())?,
        pointer::<_, cuComplex>(&scalars.borrow()),
    );
    let scalar = |row: usize, col: usize| first.wrapping_add(row * COLUMNS + col);
    let column =
        |matrix, col: usize| pointer::<Complex32, cuComplex>(matrix).wrapping_add(col * order);
    let divide = |gives_alpha| {
        divide::launch(
            device,
            Grid::blocks(1),
            gives_alpha,
            &mut *scalars.borrow_mut(),
        )
    };
    // SAFETY: the buffers outlive the calls, have the sizes given, and are used on one stream.
    let theirs = || unsafe {
        let dots = |x, y| {
            (0..COLUMNS).try_for_each(|col| {
                sys::cublasCdotc_v2(
                    handle,
                    n,
                    column(x, col),
                    1,
                    column(y, col),
                    1,
                    scalar(DOT, col),
                )
                .result()
            })
        };
        let add = |row, x, y| {
            (0..COLUMNS).try_for_each(|col| {
                sys::cublasCaxpy_v2(
                    handle,
                    n,
                    scalar(row, col),
                    column(x, col),
                    1,
                    column(y, col),
                    1,
                )
                .result()
            })
        };
        Complex32::bsrmm(&cusparse, &product)?;
        sys::cublasSetPointerMode_v2(handle, CUBLAS_POINTER_MODE_DEVICE).result()?;
        dots(&p, &q)?;
        divide(true)?;
        add(RATIO, &p, &x)?;
        add(NEGATED, &q, &r)?;
        dots(&r, &r)?;
        divide(false)?;
        sys::cublasSetPointerMode_v2(handle, CUBLAS_POINTER_MODE_HOST).result()?;
        sys::cublasCdgmm(
            handle,
            CUBLAS_SIDE_RIGHT,
            n,
            COLUMNS as i32,
            pointer(&p),
            n,
            scalar(RATIO, 0),
            1,
            pointer(&p),
            n,
        )
        .result()?;
        sys::cublasCaxpy_v2(
            handle,
            all,
            &cuComplex { x: 1.0, y: 0.0 },
            pointer(&r),
            1,
            pointer(&p),
            1,
        )
        .result()?;
        anyhow::Ok(())
    };

    // From zeros, their first iteration only takes the norms of r and copies it to p.
    (0..=CHECKED_AFTER).try_for_each(|_| theirs())?;
    (0..CHECKED_AFTER).try_for_each(|_| graph.launch())?;
    let residuals =
        [ours.x.to_vec()?, transposed(&x.to_vec()?, COLUMNS)].map(|x| lattice.residual(&x, &b));
    ensure!(
        residuals[0] < 0.1 && (residuals[0] / residuals[1] - 1.0).abs() < 0.1,
        "the residuals are {residuals:?}"
    );
    bench.race(
        case.name,
        || Ok(graph.launch()?),
        vec![Rival::new("bsrmm, cuBLAS", theirs)],
    )
}
