//! `gemm` under its whole contract, on every path that dispatch can choose.

mod accuracy;
mod arguments;
mod epilogue;
mod harness;
mod limits;
mod modular;
mod ordering;
mod random;
mod scalars;
mod storage;

/// Declares a module with a test in each precision for each of these generic functions.
macro_rules! in_both_precisions {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn complex32() -> oxiblas::Result<()> {
                super::$test::<f32>()
            }

            #[test]
            fn complex64() -> oxiblas::Result<()> {
                super::$test::<f64>()
            }
        }
    )*};
}

use in_both_precisions;
