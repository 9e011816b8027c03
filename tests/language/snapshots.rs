//! The text of the PTX.

use oxiblas::dense::gemm;
use oxiblas::{Complex32, gpu_kernel};

use crate::kernels::axpy;

#[test]
fn axpy() {
    insta::assert_snapshot!(axpy::F32_CONJUGATE_256);
}

macro_rules! row_sums {
    ($module:ident) => {
        mod $module {
            use super::*;

            #[gpu_kernel(threads = 64)]
            pub fn row_sums(rows: &[[Complex32; 2]], sums: &mut [Complex32]) {
                let mut sum = Complex::ZERO;
                for i in (thread::x()..rows.len()).step_by(64) {
                    let [a, b] = rows[i];
                    sum += a + b;
                }
                sums[thread::x()] = sum;
            }
        }
    };
}
row_sums!(first);

#[test]
fn loop_with_wide_loads() {
    insta::assert_snapshot!(first::row_sums::PTX);
}

/// The same kernel on other lines, and laid out differently.
#[gpu_kernel(threads = 64)]
fn row_sums(rows: &[[Complex32; 2]], sums: &mut [Complex32]) {
    let mut sum = Complex::ZERO;

    // A comment moves what follows.
    for i in (thread::x()..rows.len()).step_by(64) {
        let [a, b] = rows[i];
        sum += a + b;
    }

    sums[thread::x()] = sum;
}

#[test]
fn moving_a_kernel_changes_only_its_table_of_lines() {
    assert_eq!(row_sums::PTX, first::row_sums::PTX);
    let line = |kernels: &[oxiblas::kernel::Kernel]| kernels[0].checks[0].location.line;
    assert_ne!(line(row_sums::kernels()), line(first::row_sums::kernels()));
}

#[test]
fn library_kernels() {
    let describe = |kernel: &oxiblas::kernel::Kernel| {
        assert!(
            !kernel.checked && !kernel.ptx.contains(".local"),
            "{}",
            kernel.name
        );
        format!(
            "{} {} {} threads, {} bytes shared\n",
            kernel.name, kernel.arch, kernel.block[0], kernel.shared_bytes
        )
    };
    insta::assert_snapshot!(gemm::kernels().iter().map(describe).collect::<String>());
    assert!(gemm::Ptx::F32_C_N_FMA_LARGE.contains(".entry gemm_f32_c_n_fma_large("));
}
