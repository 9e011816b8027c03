//! The Rust-to-PTX compiler behind oxiblas's attributes. Use them through `oxiblas`.
//!
//! `expand` gathers the modules that a kernel uses and writes the host's side. For each variant,
//! `check` makes typed trees, `lower` turns them into `ir`, and `ptx` prints that.

mod arch;
mod check;
mod compiler;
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
#[proc_macro_attribute]
pub fn gpu_kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Kernel, options.into(), item.into()).into()
}

/// Makes the items of an inline module usable from kernels, in this crate and in others.
#[proc_macro_attribute]
pub fn gpu_module(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Module, options.into(), item.into()).into()
}

/// Compiles a function of one entry of a product into the library's own product kernels.
#[proc_macro_attribute]
pub fn gpu_epilogue(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::start(Kind::Epilogue, options.into(), item.into()).into()
}

/// What a module's carrier calls, with that module's tokens added.
#[doc(hidden)]
#[proc_macro]
pub fn __resume(state: TokenStream) -> TokenStream {
    expand::resume(state.into()).into()
}
