//! An epilogue for every kind of product, among names that the library has too.

use oxiblas::sparse::{BlockShape, Format, HostBlocks};
use oxiblas::{Complex32, Device, Gemm, Layout, Matrix, Result, Spmm, gpu_epilogue, gpu_module};

#[gpu_module(device_only)]
mod product {
    pub const c: f32 = 3.0;
    pub const THREADS: f32 = 10.0;
    pub struct MatrixRef;
    pub struct Engine;

    pub fn contained(x: f32) -> f32 {
        c * x
    }

    pub fn size_of() {}

    /// The library calls methods of its own by these names.
    pub trait Term {
        fn add_product_to<B, S>(self, b: B, sum: S) -> S;
        fn threads(self) -> f32;
    }

    impl<T> Term for T {
        fn add_product_to<B, S>(self, _: B, sum: S) -> S {
            sum
        }

        fn threads(self) -> f32 {
            THREADS
        }
    }
}

#[gpu_module(device_only)]
mod dense {
    pub fn finish() {}
}

#[gpu_epilogue(ENGINE = [2], dense, sparse = [Complex32], blocks = [1], uses(dense, product))]
fn finish<const ENGINE: u32>(entry: Entry<Complex32, f32>, tile: f32) -> f32 {
    product::contained(entry.product.im)
        + ENGINE as f32 * tile
        + tile.threads()
        + entry.product.add_product_to((), 1.0)
}

#[test]
fn one_function_serves_dense_and_sparse_products() -> Result<()> {
    let (device, i) = (Device::auto()?, Complex32::I);
    let x = Matrix::from_slice(&device, &[Complex32::ONE; 2], 2, 1, Layout::RowMajor)?;
    let dense = Matrix::from_slice(&device, &[i, i, i, 0.0 * i], 2, 2, Layout::RowMajor)?;
    let sparse =
        HostBlocks::from_triplets(BlockShape::new(2, 2, 1), [(0, 0, i), (0, 1, i), (1, 0, i)])?;
    let sparse = sparse.upload(&device, Format::Ell)?;
    let output = || Matrix::from_slice(&device, &[f32::NAN; 2], 2, 1, Layout::RowMajor);
    let (mut first, mut second) = (output()?, output()?);
    Gemm::new(dense.view(), x.view()).run_with(finish::with(2, 0.25), first.view_mut())?;
    Spmm::new(sparse.view(), x.view()).run_with(finish::with(2, 0.25), second.view_mut())?;
    assert_eq!([first.to_vec()?, second.to_vec()?], [[17.5, 14.5]; 2]);

    for family in ["2_fma", "packed", "total", "join", "sparse"] {
        let mut names = finish::kernels().iter().map(|kernel| kernel.name);
        assert!(names.any(|name| name.contains(family)), "{family}");
    }
    Ok(())
}
