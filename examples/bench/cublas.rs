//! A cuBLAS handle on the device's default stream.

use anyhow::{Context, Result};
use cudarc::cublas::{result, sys};
use oxiblas::{AsStream, Buffer, Device, Op, Real, Uplo};
use oxiblas_suite::operand::{Batching, Operand};

use crate::case::Options;

/// A loop of calls is timed on this many matrices at most, and scaled to the batch.
pub const LONGEST_LOOP: usize = 256;

/// The handle keeps its default math mode, which never uses TF32.
pub struct Cublas {
    pub handle: sys::cublasHandle_t,
    /// Keeps the stream alive.
    _device: Device,
}

impl Cublas {
    /// `None` on the simulator, or where cuBLAS is not installed.
    pub fn open(device: &Device) -> Result<Option<Self>> {
        let Some(stream) = device.as_stream().cuda_handle()? else {
            return Ok(None);
        };
        // SAFETY: this loads only NVIDIA's library.
        if !unsafe { sys::is_culib_present() } {
            eprintln!("cuBLAS is not on the library path, so only oxiblas is timed");
            return Ok(None);
        }
        let cublas = Self {
            handle: result::create_handle()?,
            _device: device.clone(),
        };
        // SAFETY: the handle was made in the stream's context, and does not outlive the stream.
        unsafe { result::set_stream(cublas.handle, stream.cast()) }?;
        Ok(Some(cublas))
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        let _ = unsafe { result::destroy_handle(self.handle) };
    }
}

/// A size as cuBLAS takes it.
pub fn int(size: usize) -> Result<i32> {
    i32::try_from(size).with_context(|| format!("cuBLAS takes no size as large as {size}"))
}

/// cuBLAS's name for an operation that the grammar of cases can spell.
pub fn operation(op: Op) -> sys::cublasOperation_t {
    match op {
        Op::N => sys::cublasOperation_t::CUBLAS_OP_N,
        Op::T => sys::cublasOperation_t::CUBLAS_OP_T,
        Op::C => sys::cublasOperation_t::CUBLAS_OP_C,
        Op::R => sys::cublasOperation_t::CUBLAS_OP_CONJG,
    }
}

/// cuBLAS's name for a triangle.
pub fn fill(uplo: Uplo) -> sys::cublasFillMode_t {
    match uplo {
        Uplo::Lower => sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER,
        Uplo::Upper => sys::cublasFillMode_t::CUBLAS_FILL_MODE_UPPER,
    }
}

/// How cuBLAS is told where the matrices are.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Single,
    Strided,
    List,
}

impl Form {
    pub fn of(options: &Options) -> Self {
        match (options.batch, options.placement.batching) {
            (None, _) => Self::Single,
            (Some(_), Batching::Strided(_)) => Self::Strided,
            (Some(_), Batching::List) => Self::List,
        }
    }
}

/// An operand as cuBLAS takes it.
pub struct VendorMatrix {
    /// Of the first matrix or, for a list, of the table.
    pub address: u64,
    pub leading_dimension: i32,
    pub batch_stride: i64,
    _table: Option<Buffer<u64>>,
}

impl VendorMatrix {
    pub fn new<T: Real>(device: &Device, operand: &Operand<T>, form: Form) -> Result<Self> {
        let (shape, addresses) = (operand.image.stored_shape(), operand.addresses());
        let table = (form == Form::List).then(|| Buffer::from_slice(device, &addresses));
        let table = table.transpose()?;
        Ok(Self {
            address: table
                .as_ref()
                .map_or(addresses[0], |table| table.as_slice().address()),
            leading_dimension: int(shape.leading_dimension)?,
            batch_stride: shape.batch_stride.try_into()?,
            _table: table,
        })
    }
}
