//! Wraps a `#[gpu_epilogue]` in the last pass of the modular product.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ItemFn, Result, parse_quote_spanned};

use super::gather::Job;
use super::oxiblas;
use super::wrapper::{Kernels, Wrapped};

/// The module that the wrapper is written in terms of.
pub fn module() -> TokenStream {
    let oxiblas = oxiblas();
    quote!(#oxiblas::dense::modular::join)
}

/// The kernels, and a closure for `with` that finds the one for its generic arguments.
pub fn expand(job: &Job, wrapped: &Wrapped) -> Result<(Kernels, TokenStream)> {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        arguments: [pattern, types],
        call,
        ..
    } = *wrapped;
    let name = &epilogue.sig.ident;
    let wrapper_name = format_ident!("{}_join", name, span = name.span());
    let mut wrapper: ItemFn = parse_quote_spanned! {name.span()=>
        #[doc = "The modular products that an epilogue is compiled into."]
        unsafe fn #wrapper_name(residues: join::Residues<'_>, c: MatrixMut<#output>, epilogue: #types) {
            let #pattern = epilogue;
            join::run(residues, c, |entry: epilogue::Entry<#product, #output>| #call);
        }
    };

    let mut options = job.options()?;
    options.threads = Some(parse_quote_spanned!(name.span()=> join::THREADS));
    options.min_blocks = Some(parse_quote_spanned!(name.span()=> join::RESIDENT));
    let (interface, error) = wrapped.compile(job, &mut wrapper, [], &options)?;

    let types = interface.type_names();
    let choices = interface
        .constant_arguments()
        .into_iter()
        .map(|(name, _)| name);
    let finder = match interface.axes.is_empty() {
        true => quote!(|| ::core::result::Result::Ok(&#wrapper_name::kernels()[0])),
        false => quote!(move || #wrapper_name::find::<#(#types),*>(#(#choices),*)),
    };
    let items = interface.variants();
    Ok((Kernels { items, error }, finder))
}
