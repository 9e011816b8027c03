//! One small call of every operation and path. Their own tests check that the results are right.

use oxiblas::dense::gemm::Path;
use oxiblas::sparse::{BlockShape, Format, HostBlocks, SparseMatrix};
use oxiblas::vector::Vectors;
use oxiblas::{
    AsStream, Buffer, Complex32, Device, Gemm, Gemv, Her, Herk, Layout, Matrix, PlanarGemm,
    PlanarMatrix, Result, Spmm, Stream, Uplo, f16,
};
use oxiblas_suite::random::Random;

const ORDER: usize = 24;
/// Enough for the sums to be split among blocks.
const TERMS: usize = 1536;
/// The calls of [`Outputs::compute`].
pub const CALLS: usize = 13;

pub struct Inputs {
    /// `TERMS` × `ORDER`.
    tall: Matrix<Complex32>,
    /// `ORDER` × `TERMS`, with one row so long that it is summed in pieces.
    sparse: SparseMatrix<Complex32>,
}

impl Inputs {
    pub fn new(device: &Device, seed: u64) -> Result<Self> {
        let entries = (0..TERMS).map(|col| {
            (
                if col % 7 == 0 { col % ORDER } else { 0 },
                col,
                Complex32::ONE,
            )
        });
        let blocks = HostBlocks::from_triplets(BlockShape::new(ORDER, TERMS, 2), entries)?;
        let mut inputs = Self {
            tall: Matrix::zeros(device, TERMS, ORDER, Layout::ColMajor)?,
            sparse: blocks.upload(device, Format::Bsr(Layout::RowMajor))?,
        };
        inputs.renew(seed).map(|()| inputs)
    }

    pub fn renew(&mut self, seed: u64) -> Result<()> {
        for values in [self.tall.as_slice_mut(), self.sparse.values_mut()] {
            let stream = values.device().as_stream();
            stream.upload(&Random::normals(seed, values.len()), values)?;
        }
        Ok(())
    }

    pub fn results(&self) -> Result<Vec<Vec<u64>>> {
        let device = self.tall.device();
        let mut outputs = Outputs::new(device)?;
        outputs.compute(device.as_stream(), self)?;
        outputs.bits()
    }
}

pub struct Outputs {
    squares: [Matrix<Complex32>; 6],
    columns: [Buffer<Complex32>; 3],
    half: PlanarMatrix<f16>,
}

impl Outputs {
    pub fn new(device: &Device) -> Result<Self> {
        let square = || Matrix::zeros(device, ORDER, ORDER, Layout::ColMajor);
        let column = || Buffer::zeros(device, ORDER);
        Ok(Self {
            squares: [
                square()?,
                square()?,
                square()?,
                square()?,
                square()?,
                square()?,
            ],
            columns: [column()?, column()?, column()?],
            // Its rows are unaligned, so the portable loop copies it to workspace.
            half: PlanarMatrix::zeros(device, ORDER + 1, ORDER, Layout::ColMajor)?,
        })
    }

    pub fn compute(&mut self, stream: &Stream, inputs: &Inputs) -> Result<()> {
        let [native, modular, hermitian, planar, sparse, mixed] = &mut self.squares;
        let [applied, dots, norms] = &mut self.columns;
        let (a, one, zero) = (inputs.tall.view(), Complex32::ONE, Complex32::ZERO);
        let (top, vectors) = (a.submatrix(..=ORDER, ..)?, Vectors::on(stream));
        Gemm::new(a.adjoint(), a)
            .on(stream)
            .run(one, zero, native.view_mut())?;
        Gemm::new(top.adjoint(), top)
            .on(stream)
            .path(Path::Modular)
            .run(one, zero, modular.view_mut())?;
        Gemv::new(a.adjoint(), a.col(0)?)
            .on(stream)
            .run(one, zero, &mut *applied)?;
        Herk::new(Uplo::Lower, a.adjoint())
            .on(stream)
            .run(1.0, 0.0, hermitian.view_mut())?;
        Her::new(Uplo::Lower, &*applied)
            .on(stream)
            .run(0.5, hermitian.view_mut())?;
        oxiblas::dense::herk::mirror(stream, Uplo::Lower, hermitian.view_mut())?;
        oxiblas::planar::convert(stream, top, self.half.view_mut())?;
        PlanarGemm::new(self.half.view().adjoint(), self.half.view())
            .engine(oxiblas::planar::Engine::Mma)
            .on(stream)
            .run(one, zero, planar.view_mut())?;
        Spmm::new(inputs.sparse.view(), a)
            .on(stream)
            .run(one, zero, sparse.view_mut())?;
        vectors.dotu(a, a, &mut *dots)?;
        vectors.nrm2(a, &mut *norms)?;
        vectors.copy(sparse.view().adjoint(), &mut *mixed)?;
        vectors.axpby(&*dots, &*planar, &*norms, mixed)
    }

    pub fn bits(&self) -> Result<Vec<Vec<u64>>> {
        let all = self
            .squares
            .iter()
            .map(Matrix::as_slice)
            .chain(self.columns.iter().map(Buffer::as_slice));
        all.map(|output| output.cast()?.to_vec()).collect()
    }
}
