//! The Rust-to-PTX compiler behind oxiblas's attributes. Use them through `oxiblas`.
//!
//! `expand` gathers the modules that a kernel uses and writes the host's side. For each variant,
//! `check` makes typed trees, `lower` turns them into `ir`, and `ptx` prints that.

mod arch;
mod check;
mod compiler;
mod desugar;
mod diagnostic;
mod expand;
mod ir;
mod limits;
mod lower;
mod program;
mod ptx;
mod scalar;
mod shape;
mod span;
mod tree;
mod types;

use proc_macro::TokenStream;

use expand::Kind;

/// Compiles a function to PTX while the crate builds, and gives it a typed launcher.
///
/// | Option | Meaning |
/// |---|---|
/// | `NAME = [..]` | What a generic parameter may be. Every combination is compiled. |
/// | `only = condition` | Leaves out the combinations for which it is false. |
/// | `threads = n` or `[x, y, z]` | The block; 256 by default. |
/// | `min_blocks = n` | Leaves registers for `n` blocks on a multiprocessor. |
/// | `cluster = n` | Groups blocks into clusters (sm_90). |
/// | `early_start` | Hides its launch behind the previous kernel (sm_90). |
/// | `late_release` | With `early_start`, keeps the next kernel's blocks off the card until it ends. |
/// | `uses(path, ..)` | The [`macro@gpu_module`]s that it uses. |
///
/// The function's name becomes a type. Without generics it has `PTX` and `launch`; with them, a
/// constant for each variant, and `variant::<types>(constants)?.launch`. `docs/language.md`
/// describes the language.
#[proc_macro_attribute]
pub fn gpu_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Kernel, options.into(), item.into()).into()
}

/// Makes the items of an inline module usable from kernels, in this crate and in others.
///
/// The host gets its constants, `const fn`s, enums and plain structs too. The options are
/// `uses(path, ..)` for other such modules, `device_only` to keep every item from the host, and
/// `track_caller` to report errors and faults at the line that called into it.
#[proc_macro_attribute]
pub fn gpu_module(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Module, options.into(), item.into()).into()
}

/// Compiles a function of one entry of a product into the library's own product kernels.
///
/// The function takes an `Entry<Product, Output>` and then arguments of its own, and returns an
/// `Output`. `name::with(..)` binds those arguments for `Gemm::run_with`. The options are the
/// lists, `only` and `uses` of [`macro@gpu_kernel`], and these:
///
/// | Option | Compiles it into |
/// |---|---|
/// | None, or `dense` | `Gemm` and `Herk` |
/// | `planar = [f16, bf16]` | Those, and `PlanarGemm` on these types |
/// | `sparse = [..], blocks = [..]` | `Spmm`, for A of these types and block dimensions |
#[proc_macro_attribute]
pub fn gpu_epilogue(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Epilogue, options.into(), item.into()).into()
}

/// The items that stand for a module's device code in rustdoc.
#[doc(hidden)]
#[proc_macro]
pub fn __document(module: TokenStream) -> TokenStream {
    expand::document(module.into()).into()
}

/// What a module's carrier calls, with that module's tokens added.
#[doc(hidden)]
#[proc_macro]
pub fn __resume(state: TokenStream) -> TokenStream {
    expand::resume(state.into()).into()
}
