//! Products of planar complex matrices in half precision, and conversions to and from them.
//!
//! [`planar_product`] joins a main loop to `output`, which stores its sums through an epilogue. The
//! loops of [`dsl`](crate::dsl) need aligned operands, and `panels` copies any others. Those of
//! `staged` and `direct` read in place. `dispatch` picks the `plan` that `cost` finds cheapest, and
//! `split` runs one that cuts the inner dimension.

mod arguments;
mod convert;
mod convert_kernel;
mod cost;
#[path = "direct.rs"]
mod direct_file;
mod dispatch;
#[path = "in_place.rs"]
mod in_place_file;
mod kernel;
#[path = "output.rs"]
mod output_file;
mod panels;
mod plan;
#[path = "product.rs"]
mod product_file;
mod split;
#[path = "staged.rs"]
mod staged_file;

use arguments::Destination;
pub use arguments::{Half, Output};
use bytemuck::Pod;
pub use convert::{ComplexMut, ComplexRef, Part, convert};
use dispatch::Problem;
pub use dispatch::Variant;
use panels::{Lines, panel_size, pieces};
pub use planar_product::Engine;
pub use product_file::planar_product;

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
/// If the shapes or batches disagree, the arguments are not on one device, the card cannot run a
/// forced engine, or there is no workspace for eight lines of each operand that needs a copy, and for the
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
    parts: Option<usize>,
}

impl<'a, E: Half> PlanarGemm<'a, E> {
    /// The product of two matrices, or of two batches.
    pub fn new(a: PlanarRef<'a, E>, b: PlanarRef<'a, E>) -> Self {
        Self {
            a,
            b,
            stream: None,
            engine: None,
            parts: None,
        }
    }

    /// Runs on this stream.
    pub fn on(self, stream: &'a impl AsStream) -> Self {
        let stream = Some(stream.as_stream());
        Self { stream, ..self }
    }

    /// Uses this engine, and splits the inner dimension only if [`Self::parts`] says so.
    ///
    /// [`Engine::Mma`] stands in where the engine cannot run: for sizes or strides beyond 2³⁰, and
    /// for Hopper's if there are no terms or alpha is 0 on the host.
    pub fn engine(self, engine: Engine) -> Self {
        let engine = Some(engine);
        Self { engine, ..self }
    }

    /// Splits the inner dimension into about so many parts: at least one, and no more than give each
    /// 64 terms.
    pub fn parts(self, parts: usize) -> Self {
        let parts = Some(parts);
        Self { parts, ..self }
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
        self.multiply(
            &c.into(),
            Some([alpha, beta]),
            kernel::find::<E>,
            &[alpha, beta],
        )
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
        let card = stream.card();
        let plan = Problem::of([left, right]).plan(self.engine, self.parts, card);
        let is_split = plan.parts > 1;
        let kernel = find(Variant::of::<E>((!is_split).then_some(plan.engine), card))?;
        card.check(kernel)?;

        let operands = [left, right].map(|matrix| Lines::new(matrix, plan.engine));
        let addends = if is_split { plan.parts } else { 0 };
        let ([height, width, depth], (mut left_room, mut right_room, mut sums)) = stream
            .in_panels(
                |bytes| panel_size(&operands, addends, bytes),
                |[height, width, depth]| {
                    let left = operands[0].workspace(stream, height, depth)?;
                    let right = operands[1].workspace(stream, width, depth)?;
                    let sums = is_split.then(|| stream.workspace(addends * height * width * depth));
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
                    let to = Destination { output, origin };
                    // SAFETY: the panels suit the engine, and the output has their product from `origin` on.
                    unsafe {
                        match &mut sums {
                            None => plan.start(stream, kernel, [a, b], to, epilogue_arguments),
                            Some(sums) => plan.start_split(
                                stream,
                                kernel,
                                [a, b],
                                sums,
                                to,
                                epilogue_arguments,
                            ),
                        }
                    }?;
                }
            }
        }
        Ok(())
    }
}
