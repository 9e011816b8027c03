//! cuSPARSE's routines for a block-sparse product.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, anyhow};
use cudarc::cusparse::result;
use cudarc::cusparse::sys::cusparseOperation_t::{
    CUSPARSE_OPERATION_NON_TRANSPOSE as PLAIN, CUSPARSE_OPERATION_TRANSPOSE as TRANSPOSE,
};
use cudarc::cusparse::sys::{self, cudaDataType, cusparseOrder_t, cusparseStatus_t};
use oxiblas::sparse::BlockShape;
use oxiblas::{AsStream, Buffer, Complex32, Complex64, Device, Layout, Shape};
use oxiblas_suite::number::Number;
use oxiblas_suite::timing::Call;

use crate::cublas::int;

const INDEX: sys::cusparseIndexType_t = sys::cusparseIndexType_t::CUSPARSE_INDEX_32I;
const BASE: sys::cusparseIndexBase_t = sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;

/// cudarc's error for cuSPARSE is no `std::error::Error`, so `?` does not take it.
trait Status {
    fn check(self) -> Result<()>;
}

impl Status for cusparseStatus_t {
    fn check(self) -> Result<()> {
        self.result().map_err(|error| anyhow!("{error:?}"))
    }
}

/// A sparse matrix on the device. With a block dimension of 1, it is CSR.
#[derive(Clone, Copy)]
pub struct Sparse {
    pub shape: BlockShape,
    pub blocks: usize,
    pub offsets: u64,
    pub columns: u64,
    pub values: u64,
}

/// C = alpha·A·B + beta·C, by addresses.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Product<T> {
    /// First, and so aligned as a `cuDoubleComplex` is: cuSPARSE reads them with aligned loads.
    pub scalars: [T; 2],
    pub a: Sparse,
    pub b: (u64, Shape),
    pub c: (u64, Shape),
}

impl<T> Product<T> {
    fn scalar_addresses(&self) -> [*const c_void; 2] {
        self.scalars
            .each_ref()
            .map(|scalar| (&raw const *scalar).cast())
    }
}

/// A type that cuSPARSE multiplies.
pub trait Vendor: Number {
    const TYPE: cudaDataType;

    /// # Safety
    /// The handles are live, and the product lies in live memory. C is column-major.
    unsafe fn bsrmm(library: &Cusparse, product: &Product<Self>) -> Result<()>;
}

macro_rules! vendor {
    ($($T:ty: $code:ident, $bsrmm:ident;)*) => {$(
        impl Vendor for $T {
            const TYPE: cudaDataType = cudaDataType::$code;

            unsafe fn bsrmm(library: &Cusparse, product: &Product<Self>) -> Result<()> {
                let Product { scalars: [alpha, beta], a, b: (b, b_shape), c: (c, c_shape) } = product;
                let BlockShape { rows, cols, block } = a.shape;
                // SAFETY: the caller's promise.
                let status = unsafe {
                    sys::$bsrmm(
                        library.handle, sys::cusparseDirection_t::CUSPARSE_DIRECTION_ROW, PLAIN,
                        if b_shape.layout == Layout::RowMajor { TRANSPOSE } else { PLAIN },
                        int(rows / block)?, int(c_shape.cols)?, int(cols / block)?, int(a.blocks)?,
                        (&raw const *alpha).cast(), library.general,
                        a.values as _, a.offsets as _, a.columns as _, int(block)?,
                        *b as _, int(b_shape.leading_dimension)?,
                        (&raw const *beta).cast(), *c as _, int(c_shape.leading_dimension)?,
                    )
                };
                status.check()
            }
        }
    )*};
}

vendor! {
    f32: CUDA_R_32F, cusparseSbsrmm;
    f64: CUDA_R_64F, cusparseDbsrmm;
    Complex32: CUDA_C_32F, cusparseCbsrmm;
    Complex64: CUDA_C_64F, cusparseZbsrmm;
}

/// A descriptor of the generic interface, and what destroys it.
struct Descriptor<D>(*mut D, unsafe fn(*const D) -> cusparseStatus_t);

impl<D> Descriptor<D> {
    fn new(
        create: impl FnOnce(*mut *mut D) -> cusparseStatus_t,
        destroy: unsafe fn(*const D) -> cusparseStatus_t,
    ) -> Result<Self> {
        let mut raw = null_mut();
        create(&raw mut raw).check()?;
        Ok(Self(raw, destroy))
    }
}

impl<D> Drop for Descriptor<D> {
    fn drop(&mut self) {
        // SAFETY: the descriptor is live, and is not used again.
        unsafe { self.1(self.0) };
    }
}

/// A handle on the device's default stream.
pub struct Cusparse {
    handle: sys::cusparseHandle_t,
    general: sys::cusparseMatDescr_t,
    device: Device,
}

impl Cusparse {
    /// `None` on the simulator, or where cuSPARSE is not installed.
    pub fn open(device: &Device) -> Result<Option<Self>> {
        // SAFETY: this loads only NVIDIA's library.
        let stream = device
            .as_stream()
            .cuda_handle()?
            .filter(|_| unsafe { sys::is_culib_present() });
        let Some(stream) = stream else {
            return Ok(None);
        };
        let mut library = Self {
            handle: result::create().map_err(|error| anyhow!("{error:?}"))?,
            general: null_mut(),
            device: device.clone(),
        };
        // SAFETY: the handle was made in the stream's context, and does not outlive the stream.
        unsafe {
            sys::cusparseSetStream(library.handle, stream.cast()).check()?;
            sys::cusparseCreateMatDescr(&raw mut library.general).check()?;
        }
        Ok(Some(library))
    }

    /// `cusparseSpMM`, with its descriptors and workspace ready.
    ///
    /// # Safety
    /// The product lies in memory that outlives the call.
    pub unsafe fn spmm<T: Vendor>(&self, product: Product<T>) -> Result<Call<'_>> {
        let Sparse {
            shape,
            blocks,
            offsets,
            columns,
            values,
        } = product.a;
        let [rows, cols, block, blocks] =
            [shape.rows, shape.cols, shape.block, blocks].map(|size| size as i64);
        let [offsets, columns, values] =
            [offsets, columns, values].map(|address| address as *mut c_void);
        let order = |layout| match layout {
            Layout::RowMajor => cusparseOrder_t::CUSPARSE_ORDER_ROW,
            Layout::ColMajor => cusparseOrder_t::CUSPARSE_ORDER_COL,
        };
        // SAFETY: the caller's promise. The descriptors and the workspace move into the call.
        unsafe {
            let sparse = |a| match block {
                1 => sys::cusparseCreateCsr(
                    a,
                    rows,
                    cols,
                    blocks,
                    offsets,
                    columns,
                    values,
                    INDEX,
                    INDEX,
                    BASE,
                    T::TYPE,
                ),
                _ => sys::cusparseCreateBsr(
                    a,
                    rows / block,
                    cols / block,
                    blocks,
                    block,
                    block,
                    offsets,
                    columns,
                    values,
                    INDEX,
                    INDEX,
                    BASE,
                    T::TYPE,
                    order(Layout::RowMajor),
                ),
            };
            let dense = |(address, shape): (u64, Shape)| {
                let [rows, cols, leading] =
                    [shape.rows, shape.cols, shape.leading_dimension].map(|size| size as i64);
                let create = |x| {
                    sys::cusparseCreateDnMat(
                        x,
                        rows,
                        cols,
                        leading,
                        address as _,
                        T::TYPE,
                        order(shape.layout),
                    )
                };
                Descriptor::new(create, sys::cusparseDestroyDnMat)
            };
            let operands = (
                Descriptor::new(sparse, sys::cusparseDestroySpMat)?,
                dense(product.b)?,
                dense(product.c)?,
            );
            let algorithm = sys::cusparseSpMMAlg_t::CUSPARSE_SPMM_ALG_DEFAULT;
            let ((a, b, c), mut bytes) = (&operands, 0);
            let [alpha, beta] = product.scalar_addresses();
            sys::cusparseSpMM_bufferSize(
                self.handle,
                PLAIN,
                PLAIN,
                alpha,
                a.0,
                b.0,
                beta,
                c.0,
                T::TYPE,
                algorithm,
                &raw mut bytes,
            )
            .check()?;
            let workspace = Buffer::<u8>::zeros(&self.device, bytes.max(16))?;
            Ok(Box::new(move || {
                let ((a, b, c), workspace) = (&operands, workspace.as_slice().address() as _);
                let [alpha, beta] = product.scalar_addresses();
                sys::cusparseSpMM(
                    self.handle,
                    PLAIN,
                    PLAIN,
                    alpha,
                    a.0,
                    b.0,
                    beta,
                    c.0,
                    T::TYPE,
                    algorithm,
                    workspace,
                )
                .check()
            }))
        }
    }
}

impl Drop for Cusparse {
    fn drop(&mut self) {
        // SAFETY: both are live, and are not used again.
        unsafe {
            sys::cusparseDestroyMatDescr(self.general);
            sys::cusparseDestroy(self.handle);
        }
    }
}
