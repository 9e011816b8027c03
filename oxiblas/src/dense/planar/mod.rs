//! Products of planar complex matrices in half precision, and conversions to and from them.
//!
//! [`planar_product`] joins a main loop of [`dsl`](crate::dsl) to `output`, which stores its sums
//! through an epilogue. `panels` copies the operands that the loop cannot read in place, and `split`
//! cuts a long inner dimension.

mod arguments;
mod convert;
mod convert_kernel;
mod dispatch;
mod kernel;
#[path = "output.rs"]
mod output_file;
mod panels;
#[path = "product.rs"]
mod product_file;
mod split;

use arguments::Destination;
pub use arguments::{Half, Output};
use bytemuck::Pod;
pub use convert::{ComplexMut, ComplexRef, Part, convert};
pub use dispatch::Variant;
use panels::{Lines, panel_size, pieces};
pub use planar_product::Engine;
pub use product_file::planar_product;
use split::Split;

use crate::kernel::Kernel;
use crate::launch::KernelArg;
use crate::memory::Columns;
use crate::numerics::{self, Argument};
use crate::{AsStream, Complex32, Epilogue, Layout, PlanarRef, Result, Scalar, Stream};

const OPERATION: &str = "planar::gemm";

/// C = alpha·A·B + beta·C with sums in `f32`, on the default stream of C's device.
///
/// A and B are planar in `f16` or `bf16`, and C is any [`Output`]. Views, batches and scalars mean
/// what they do for [`gemm`](crate::gemm()). [`PlanarGemm`] has the options.
///
/// Tensor cores truncate their sums, so the bound on each part's error is (4k + 8)·2⁻²⁴ times the
/// magnitudes of its terms: twice that of `gemm`. An output in half precision is then rounded once.
///
/// ```
/// use oxiblas::{Complex, Complex32, Device, Layout, PlanarMatrix, f16, planar};
///
/// let device = Device::auto()?;
/// let column = [Complex::new(f16::ONE, f16::ONE); 3];
/// let a = PlanarMatrix::from_slice(&device, &column, 3, 1, Layout::ColMajor)?;
/// let mut c = PlanarMatrix::<f32>::zeros(&device, 1, 1, Layout::ColMajor)?;
/// planar::gemm(Complex32::ONE, a.view().adjoint(), a.view(), Complex32::ZERO, c.view_mut())?;
/// assert_eq!(c.to_vec()?, [Complex32::new(6.0, 0.0)]);
/// # Ok::<(), oxiblas::Error>(())
/// ```
///
/// # Errors
/// If the shapes or batches disagree, the arguments are not on one device, the card is older than
/// sm_80, or there is no workspace for eight lines of each operand that needs a copy, and for the
/// parts of a split product of those lines. Nothing is written then.
pub fn gemm<'s, 'c, E: Half>(
    alpha: impl Into<Scalar<'s, Complex32>>,
    a: PlanarRef<'_, E>,
    b: PlanarRef<'_, E>,
    beta: impl Into<Scalar<'s, Complex32>>,
    c: impl Into<Output<'c, E, Complex32>>,
) -> Result<()> {
    PlanarGemm::new(a, b).run(alpha, beta, c)
}

/// Every kernel that [`gemm`] and [`convert()`] may launch.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    [
        kernel::planar_gemm::kernels(),
        kernel::planar_gemm_hopper::kernels(),
        kernel::planar_total::kernels(),
        convert_kernel::convert::kernels(),
    ]
    .into_iter()
    .flatten()
}

/// The planar product A·B, with options for how it is computed.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed before `run` or `run_with`"]
pub struct PlanarGemm<'a, E: Half> {
    a: PlanarRef<'a, E>,
    b: PlanarRef<'a, E>,
    stream: Option<&'a Stream>,
    engine: Option<Engine>,
}

impl<'a, E: Half> PlanarGemm<'a, E> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: PlanarRef<'a, E>, b: PlanarRef<'a, E>) -> Self {
        Self {
            a,
            b,
            stream: None,
            engine: None,
        }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        let stream = Some(stream.as_stream());
        Self { stream, ..self }
    }

    /// Uses this engine in place of [`Engine::best`], and never splits the inner dimension. A product
    /// with no terms, or with an alpha of 0 on the host, takes [`Engine::Mma`] all the same.
    pub fn engine(self, engine: Engine) -> Self {
        let engine = Some(engine);
        Self { engine, ..self }
    }

    /// C = alpha·A·B + beta·C, as [`gemm`] describes.
    pub fn run<'s, 'c>(
        self,
        alpha: impl Into<Scalar<'s, Complex32>>,
        beta: impl Into<Scalar<'s, Complex32>>,
        c: impl Into<Output<'c, E, Complex32>>,
    ) -> Result<()> {
        let (alpha, beta) = (alpha.into(), beta.into());
        alpha.check(OPERATION, "alpha")?;
        beta.check(OPERATION, "beta")?;
        let find = |variant: Variant| match variant.engine {
            Some(engine) => kernel::scaled_product::<E>(engine),
            None => Ok(kernel::planar_total::variant::<E>()?.kernel()),
        };
        self.multiply(&c.into(), Some([alpha, beta]), find, &[alpha, beta])
    }

    /// Sets each entry of `c` to what a [`gpu_epilogue`](crate::gpu_epilogue) makes of that entry
    /// of the product.
    ///
    /// # Errors
    /// Those of [`gemm`], and an epilogue whose `planar = [..]` does not list `E`.
    pub fn run_with<'c, U: Epilogue<Product = Complex32>>(
        self,
        epilogue: U,
        c: impl Into<Output<'c, E, U::Output>>,
    ) -> Result<()> {
        let find = |variant| epilogue.planar(variant);
        self.multiply(&c.into(), None, find, epilogue.arguments())
    }

    /// Validates and launches. An epilogue has no `scalars`.
    fn multiply<O: Pod>(
        self,
        c: &Output<'_, E, O>,
        scalars: Option<[Scalar<'_, Complex32>; 2]>,
        find: impl FnOnce(Variant) -> Result<&'static Kernel>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let (shape, device) = c.shape_and_device();
        let stream = self.stream.unwrap_or_else(|| device.as_stream());
        let [a, b] = [self.a, self.b].map(PlanarRef::planes);
        let size = [shape.rows, shape.cols, shape.batches];
        super::check_product(OPERATION, a[0].shape(), b[0].shape(), size)?;
        for (name, plane) in [("a", a[0]), ("a", a[1]), ("b", b[0]), ("b", b[1])] {
            Columns::from(plane).check_device(stream, OPERATION, name)?;
        }
        let arguments = || {
            let a = Argument::planar_input("a", self.a);
            let b = Argument::planar_input("b", self.b);
            numerics::product([a, b, c.argument()], scalars)
        };
        let alpha = scalars.and_then(|[alpha, _]| alpha.host_value());
        let reads_operands = alpha != Some(Complex32::ZERO);
        numerics::check(stream, OPERATION, arguments)
            .around(|| self.launch(stream, c, reads_operands, find, epilogue_arguments))
    }

    /// Starts a kernel of `planar_product` for each panel.
    fn launch<O: Pod>(
        self,
        stream: &Stream,
        output: &Output<'_, E, O>,
        reads_operands: bool,
        find: impl FnOnce(Variant) -> Result<&'static Kernel>,
        epilogue_arguments: &impl KernelArg,
    ) -> Result<()> {
        let (shape, _) = output.shape_and_device();
        if shape.is_empty() {
            return Ok(());
        }
        let mut left = self.a.broadcast(shape.batches)?;
        let mut right = self.b.broadcast(shape.batches)?.transpose();
        // Kernels write rows, so a column-major C is computed as Cᵀ = Bᵀ·Aᵀ.
        if shape.layout == Layout::ColMajor {
            (left, right) = (right, left);
        }
        if !reads_operands {
            (left, right) = (left.submatrix(.., ..0)?, right.submatrix(.., ..0)?);
        }
        let (size, card) = ([left.rows(), right.rows(), shape.batches], stream.card());
        let engine = match left.cols() {
            // A tensor map cannot be empty.
            0 => Engine::Mma,
            terms => self
                .engine
                .unwrap_or_else(|| Engine::best(size, terms, card)),
        };
        let split = Split::best(size, left.cols(), engine, card).filter(|_| self.engine.is_none());
        let kernel = find(Variant::of::<E>(split.is_none().then_some(engine)))?;
        card.check(kernel)?;

        let operands = [left, right].map(|matrix| Lines::new(matrix, engine));
        let addends = split.map_or(0, Split::addends);
        let ([height, width, depth], (mut left_room, mut right_room, mut sums)) = stream
            .in_panels(
                |bytes| panel_size(&operands, addends, bytes),
                |[height, width, depth]| {
                    let left = operands[0].workspace(stream, height, depth)?;
                    let right = operands[1].workspace(stream, width, depth)?;
                    let sums = split.map(|_| stream.workspace(addends * height * width));
                    Ok((left, right, sums.transpose()?))
                },
            )?;
        for batches in pieces(shape.batches, depth) {
            for rows in pieces(left.rows(), height) {
                let a = operands[0].panel(stream, rows.clone(), batches.clone(), &mut left_room)?;
                for cols in pieces(right.rows(), width) {
                    let origin = [rows.start, cols.start, batches.start];
                    let b = operands[1]
                        .panel(stream, cols, batches.clone(), &mut right_room)?
                        .transpose();
                    let Some((split, sums)) = split.zip(sums.as_mut()) else {
                        let to = Destination { output, origin };
                        // SAFETY: the panels are aligned, and the output has their product from `origin` on.
                        unsafe { engine.start(stream, kernel, [a, b], to, epilogue_arguments) }?;
                        continue;
                    };
                    for (within, batch) in batches.clone().enumerate() {
                        let pair = [a, b].map(|panel| panel.some_batches(within..within + 1));
                        let origin = [origin[0], origin[1], batch];
                        let to = Destination { output, origin };
                        // SAFETY: likewise, and `sums` was borrowed for the largest panel.
                        unsafe {
                            split.run((stream, engine, kernel), pair, sums, to, epilogue_arguments)
                        }?;
                    }
                }
            }
        }
        Ok(())
    }
}
