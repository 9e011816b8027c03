//! Conjugate gradients on each of 16 right-hand sides. An iteration is four launches, and no
//! number visits the host.

use oxiblas::sparse::SparseRef;
use oxiblas::vector::Vectors;
use oxiblas::{
    AsStream, Buffer, Complex32, Device, Grid, Layout, Matrix, Result, Spmm, Stream, gpu_kernel,
    gpu_module,
};

pub use columns::{COLUMNS, PerColumn};

#[gpu_module]
mod columns {
    pub const COLUMNS: usize = 16;
    pub type PerColumn = [f32; COLUMNS];

    /// The pairs of entries of a row-major block that this thread takes. All are in the same two columns.
    #[device_only]
    pub fn for_each_pair(entries: usize, visit: impl FnMut(usize)) {
        for pair in (thread::global_x()..entries / 2).step_by(grid::threads_x()) {
            visit(pair);
        }
    }

    #[device_only]
    pub fn own_columns() -> [usize; 2] {
        [0, 1].map(|side| 2 * thread::x() % COLUMNS + side)
    }

    /// A column that has converged exactly stays as it is.
    pub const fn ratio(top: f32, bottom: f32) -> f32 {
        if bottom == 0.0 { 0.0 } else { top / bottom }
    }
}

/// With alpha = `squares` / `curvatures`: r -= alpha·q. Then `squares` is the new ‖r‖², and `steps`
/// has alpha and beta.
#[gpu_kernel(uses(columns))]
fn descend(
    curvatures: &[Complex32],
    q: &[[Complex32; 2]],
    r: &mut [[Complex32; 2]],
    squares: &mut [f32],
    steps: &mut [[f32; 2]],
    partials: &mut [columns::PerColumn],
    counter: &mut [u32],
) {
    let alpha = |col: usize| ratio(squares[col], curvatures[col].re);
    let (own, mut sums) = (own_columns(), [0.0; 2]);
    let step = own.map(alpha);
    for_each_pair(2 * r.len(), |pair| {
        let (old, along) = (r[pair], q[pair]);
        let new: [Complex32; 2] = array::from_fn(|i| old[i] - along[i] * step[i]);
        r[pair] = new;
        sums = array::from_fn(|i| sums[i] + new[i].norm_sqr());
    });

    let share: PerColumn = array::from_fn(|col| {
        if own[col % 2] == col {
            sums[col % 2]
        } else {
            0.0
        }
    });
    let add = |a: PerColumn, b: PerColumn| array::from_fn(|col| a[col] + b[col]);
    grid::reduce(
        share,
        [0.0; COLUMNS],
        add,
        partials,
        &mut counter[0],
        |total| {
            for col in 0..COLUMNS {
                steps[col] = [alpha(col), ratio(total[col], squares[col])];
                squares[col] = total[col];
            }
        },
    );
}

/// x += alpha·p, and then p = r + beta·p.
#[gpu_kernel(uses(columns))]
fn turn(
    steps: &[[f32; 2]],
    r: &[[Complex32; 2]],
    p: &mut [[Complex32; 2]],
    x: &mut [[Complex32; 2]],
) {
    let steps = own_columns().map(|col| steps[col]);
    for_each_pair(2 * r.len(), |pair| {
        let (residual, direction, old) = (r[pair], p[pair], x[pair]);
        x[pair] = array::from_fn(|i| old[i] + direction[i] * steps[i][0]);
        p[pair] = array::from_fn(|i| residual[i] + direction[i] * steps[i][1]);
    });
}

/// The state of the iteration for A·X = B. Its matrices are by rows.
pub struct Solver {
    pub x: Matrix<Complex32>,
    /// The squared norm of each column of `r`.
    pub squares: Buffer<f32>,
    r: Matrix<Complex32>,
    p: Matrix<Complex32>,
    q: Matrix<Complex32>,
    curvatures: Buffer<Complex32>,
    steps: Buffer<[f32; 2]>,
    partials: Buffer<PerColumn>,
    counter: Buffer<u32>,
}

impl Solver {
    /// Starts from X = 0.
    pub fn new(device: &Device, b: &[Complex32]) -> Result<Self> {
        let rows = b.len() / COLUMNS;
        let zeros = || Matrix::zeros(device, rows, COLUMNS, Layout::RowMajor);
        let blocks = (b.len() / 2)
            .div_ceil(256)
            .min(8 * device.card().multiprocessors as usize);
        let mut solver = Self {
            x: zeros()?,
            squares: Buffer::zeros(device, COLUMNS)?,
            r: Matrix::from_slice(device, b, rows, COLUMNS, Layout::RowMajor)?,
            p: zeros()?,
            q: zeros()?,
            curvatures: Buffer::zeros(device, COLUMNS)?,
            steps: Buffer::zeros(device, COLUMNS)?,
            partials: Buffer::zeros(device, blocks)?,
            counter: Buffer::zeros(device, 1)?,
        };
        // From zeros, this takes the norms of r and copies it to p.
        solver.update(device.as_stream())?;
        Ok(solver)
    }

    pub fn iterate(&mut self, stream: &Stream, a: SparseRef<'_, Complex32>) -> Result<()> {
        Spmm::new(a, self.p.view()).on(stream).run(
            Complex32::ONE,
            Complex32::ZERO,
            self.q.view_mut(),
        )?;
        Vectors::on(stream).dotc(self.p.view(), self.q.view(), &mut self.curvatures)?;
        self.update(stream)
    }

    fn update(&mut self, stream: &Stream) -> Result<()> {
        let Self {
            x,
            squares,
            r,
            p,
            q,
            curvatures,
            steps,
            partials,
            counter,
        } = self;
        let grid = Grid::blocks(partials.len());
        // As pairs, entries move 16 bytes at a time.
        let (q, mut r) = (q.as_slice().cast()?, r.as_slice_mut().cast()?);
        descend::launch(
            stream,
            grid,
            &*curvatures,
            q,
            r.reborrow(),
            squares,
            &mut *steps,
            partials,
            counter,
        )?;
        turn::launch(
            stream,
            grid,
            &*steps,
            r.as_ref(),
            p.as_slice_mut().cast()?,
            x.as_slice_mut().cast()?,
        )
    }
}
