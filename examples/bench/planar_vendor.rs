//! NVIDIA's two ways to a planar product: cublasLt's own, and four real products.

use std::ptr;

use anyhow::Result;
use cudarc::cublas::sys as blas;
use cudarc::cublaslt::{result as lt, sys};
use oxiblas::{AsStream, Buffer, Complex32, Complex64, Device, Op, Shape, f16};
use oxiblas_suite::narrow;
use oxiblas_suite::operand::Batching;
use oxiblas_suite::operand::planar::{PlanarOperand, Plane};
use oxiblas_suite::timing::Call;

use crate::case::Options;
use crate::cublas::{self, Cublas, int};

const WORKSPACE_BYTES: usize = 64 << 20;

/// A call that computes alpha·A·B + beta·C for these `scalars`.
pub struct Routine {
    pub name: &'static str,
    pub scalars: [Complex64; 2],
    pub call: Call<'static>,
}

/// An operand as it is stored.
struct Stored {
    shape: Shape,
    /// Of each plane of the first matrix or, for a list, of each plane's table.
    addresses: [u64; 2],
    _tables: Option<Buffer<u64>>,
}

impl Stored {
    fn new<P: Plane>(device: &Device, operand: &PlanarOperand<P>, is_list: bool) -> Result<Self> {
        let members = operand.addresses();
        let by_plane: Vec<u64> = (0..2)
            .flat_map(|plane| members.iter().map(move |member| member[plane]))
            .collect();
        let tables = is_list
            .then(|| Buffer::from_slice(device, &by_plane))
            .transpose()?;
        let addresses = match &tables {
            Some(tables) => [
                tables.as_slice().address(),
                tables.slice(members.len()..)?.address(),
            ],
            None => members[0],
        };
        Ok(Self {
            shape: operand.image.stored_shape(),
            addresses,
            _tables: tables,
        })
    }
}

/// The arguments of a product. The operands must outlive it and its routines.
pub struct Product {
    ops: [Op; 2],
    sizes: [i32; 3],
    scalars: [Complex64; 2],
    is_list: bool,
    matrices: [Stored; 3],
}

impl Product {
    pub fn new(
        device: &Device,
        options: &Options,
        ops: [Op; 2],
        [m, n, k]: [usize; 3],
        (a, b, c): (
            &PlanarOperand<f16>,
            &PlanarOperand<f16>,
            &PlanarOperand<f32>,
        ),
    ) -> Result<Self> {
        let is_list = options.placement.batching == Batching::List;
        Ok(Self {
            ops,
            sizes: [int(m)?, int(n)?, int(k)?],
            scalars: [options.alpha, options.beta],
            is_list,
            matrices: [
                Stored::new(device, a, is_list)?,
                Stored::new(device, b, is_list)?,
                Stored::new(device, c, is_list)?,
            ],
        })
    }

    /// Adds `sign` times the product of a plane of A and one of B to `keep` times one of C.
    fn real(
        &self,
        handle: blas::cublasHandle_t,
        [i, j]: [usize; 2],
        sign: f32,
        keep: f32,
    ) -> Result<()> {
        use blas::cudaDataType_t::{CUDA_R_16F, CUDA_R_32F};
        let ([a, b, c], [m, n, k]) = (&self.matrices, self.sizes);
        let [op_a, op_b] = self
            .ops
            .map(|op| cublas::operation(Op::new(op.transposes(), false)));
        let (sign, keep) = (ptr::from_ref(&sign).cast(), ptr::from_ref(&keep).cast());
        let batches = int(c.shape.batches)?;
        macro_rules! call {
            ($function:ident [$($stride:ident)?] [$($count:ident)?]) => {
                // SAFETY: the addresses and strides are those of live operands, and all their other
                // uses are on the handle's stream.
                unsafe {
                    blas::$function(
                        handle, op_a, op_b, m, n, k, sign,
                        a.addresses[i] as _, CUDA_R_16F, int(a.shape.leading_dimension)?, $(a.shape.$stride as i64,)?
                        b.addresses[j] as _, CUDA_R_16F, int(b.shape.leading_dimension)?, $(b.shape.$stride as i64,)?
                        keep,
                        c.addresses[i ^ j] as _, CUDA_R_32F, int(c.shape.leading_dimension)?, $(c.shape.$stride as i64,)?
                        $($count,)?
                        blas::cublasComputeType_t::CUBLAS_COMPUTE_32F, blas::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
                    )
                }
            };
        }
        let status = match (self.is_list, batches) {
            (true, _) => call!(cublasGemmBatchedEx [] [batches]),
            (false, 1) => call!(cublasGemmEx [] []),
            (false, _) => call!(cublasGemmStridedBatchedEx[batch_stride][batches]),
        };
        Ok(status.result()?)
    }
}

/// The routines that take this form of batch.
pub fn routines(device: &Device, cublas: &Cublas, product: Product) -> Result<Vec<Routine>> {
    let mut routines = Vec::new();
    if !product.is_list {
        let plan = LtPlan::new(device, &product)?;
        let call = Box::new(move || plan.run());
        routines.push(Routine {
            name: "cublasLt planar",
            scalars: product.scalars,
            call,
        });
    }
    // Four real products cannot apply complex scalars, so they are excused from that work.
    let keep = f32::from(product.scalars[1] != Complex64::ZERO);
    let [sign_a, sign_b] = product
        .ops
        .map(|op| if op.conjugates() { -1.0 } else { 1.0 });
    let terms = [
        ([0, 0], 1.0, keep),
        ([1, 1], -sign_a * sign_b, 1.0),
        ([0, 1], sign_b, keep),
        ([1, 0], sign_a, 1.0),
    ];
    let handle = cublas.handle;
    routines.push(Routine {
        name: "4 cublasGemmEx",
        scalars: [Complex64::ONE, f64::from(keep).into()],
        call: Box::new(move || {
            terms
                .iter()
                .try_for_each(|&(planes, sign, keep)| product.real(handle, planes, sign, keep))
        }),
    });
    Ok(routines)
}

/// cublasLt's handle and descriptors for one product. Those that are not null are live.
struct LtPlan {
    handle: sys::cublasLtHandle_t,
    operation: sys::cublasLtMatmulDesc_t,
    layouts: [sys::cublasLtMatrixLayout_t; 3],
    addresses: [u64; 3],
    scalars: [Complex32; 2],
    workspace: Buffer<u8>,
}

impl LtPlan {
    fn new(device: &Device, product: &Product) -> Result<Self> {
        use sys::cublasLtMatmulDescAttributes_t::{
            CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB,
        };
        use sys::cublasLtMatrixLayoutAttribute_t::*;
        use sys::cudaDataType::{CUDA_C_16F, CUDA_C_32F};

        let mut plan = Self {
            workspace: Buffer::zeros(device, WORKSPACE_BYTES)?,
            handle: lt::create_handle()?,
            operation: ptr::null_mut(),
            layouts: [ptr::null_mut(); 3],
            addresses: product
                .matrices
                .each_ref()
                .map(|matrix| matrix.addresses[0]),
            scalars: product.scalars.map(narrow),
        };
        plan.operation =
            lt::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, CUDA_C_32F)?;
        for (name, op) in [CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB]
            .into_iter()
            .zip(product.ops)
        {
            let op = cublas::operation(op) as i32;
            // SAFETY: the descriptor is live, and the attribute is an `i32`.
            unsafe {
                lt::set_matmul_desc_attribute(plan.operation, name, ptr::from_ref(&op).cast(), 4)?
            };
        }
        for (
            index,
            Stored {
                shape,
                addresses: [re, im],
                ..
            },
        ) in product.matrices.iter().enumerate()
        {
            let kind = if index < 2 { CUDA_C_16F } else { CUDA_C_32F };
            let layout = lt::create_matrix_layout(
                kind,
                shape.rows as u64,
                shape.cols as u64,
                shape.leading_dimension as i64,
            )?;
            plan.layouts[index] = layout;
            for (name, value) in [
                (
                    CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET,
                    &im.wrapping_sub(*re).to_ne_bytes()[..],
                ),
                (
                    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                    &int(shape.batches)?.to_ne_bytes(),
                ),
                (
                    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                    &shape.batch_stride.to_ne_bytes(),
                ),
            ] {
                // SAFETY: the descriptor is live, and each value has the size of its attribute.
                unsafe {
                    lt::set_matrix_layout_attribute(
                        layout,
                        name,
                        value.as_ptr().cast(),
                        value.len(),
                    )?
                };
            }
        }
        Ok(plan)
    }

    fn run(&self) -> Result<()> {
        let ([a, b, c], [a_layout, b_layout, c_layout]) = (self.addresses, self.layouts);
        let [alpha, beta] = self
            .scalars
            .each_ref()
            .map(|scalar| ptr::from_ref(scalar).cast());
        let stream = self
            .workspace
            .device()
            .as_stream()
            .cuda_handle()?
            .unwrap_or(ptr::null_mut());
        let workspace = self.workspace.as_slice().address();
        // SAFETY: the layouts are those of live operands, whose other uses are all on this stream.
        unsafe {
            lt::matmul(
                self.handle,
                self.operation,
                alpha,
                beta,
                a as _,
                a_layout,
                b as _,
                b_layout,
                c as _,
                c_layout,
                c as _,
                c_layout,
                ptr::null(),
                workspace as _,
                WORKSPACE_BYTES,
                stream.cast(),
            )?
        };
        Ok(())
    }
}

impl Drop for LtPlan {
    fn drop(&mut self) {
        // SAFETY: each is live, and is not used again.
        unsafe {
            for layout in self.layouts.into_iter().filter(|layout| !layout.is_null()) {
                let _ = lt::destroy_matrix_layout(layout);
            }
            if !self.operation.is_null() {
                let _ = lt::destroy_matmul_desc(self.operation);
            }
            let _ = lt::destroy_handle(self.handle);
        }
    }
}
