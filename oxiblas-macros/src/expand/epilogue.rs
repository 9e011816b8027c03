//! `#[gpu_epilogue]`: wraps a function of one entry in the library's product kernels.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, GenericArgument, ItemFn, PathArguments, Result, Type};

use super::dense::{self, Dense};
use super::gather::Job;
use super::launcher::Parameters;
use super::options::Options;
use super::wrapper::Wrapped;
use super::{oxiblas, planar, sparse};
use crate::diagnostic::bail;

/// The `P` and `O` of the first parameter's `Entry<P, O>`.
fn entry_types(function: &ItemFn) -> Result<[&Type; 2]> {
    if let Some(FnArg::Typed(entry)) = function.sig.inputs.first()
        && let Type::Path(path) = &*entry.ty
        && let Some(segment) = path
            .path
            .segments
            .last()
            .filter(|segment| segment.ident == "Entry")
        && let PathArguments::AngleBracketed(generics) = &segment.arguments
        && let [
            GenericArgument::Type(product),
            GenericArgument::Type(output),
        ] = generics.args.iter().collect::<Vec<_>>()[..]
    {
        return Ok([product, output]);
    }
    bail!(
        function.sig,
        "an epilogue takes `entry: Entry<Product, Output>` first, and returns an `Output`"
    )
}

pub fn expand(job: &Job) -> Result<TokenStream> {
    let epilogue: ItemFn = syn::parse2(job.item.clone())?;
    let [product, output] = entry_types(&epilogue)?;
    if let Some(unsafety) = epilogue.sig.unsafety {
        bail!(
            unsafety,
            "an epilogue runs from safe calls, so it cannot be an `unsafe fn`; use an `unsafe` block"
        );
    }
    let (oxiblas, name) = (oxiblas(), &epilogue.sig.ident);

    // The user's arguments travel as one nested pair, so that one launcher serves every epilogue.
    let nest = |parts: &[TokenStream]| {
        parts
            .iter()
            .rfold(quote!(()), |rest, part| quote!((#part, #rest)))
    };
    let types = epilogue.sig.inputs.iter().skip(1).map(|input| match input {
        FnArg::Typed(syn::PatType { ty, .. }) | FnArg::Receiver(syn::Receiver { ty, .. }) => {
            quote!(#ty)
        }
    });
    let types = nest(&types.collect::<Vec<_>>());
    let names: Vec<TokenStream> = (1..epilogue.sig.inputs.len())
        .map(|at| format_ident!("argument_{at}"))
        .map(|name| quote!(#name))
        .collect();
    let pattern = nest(&names);

    let mut inner = epilogue.clone();
    inner.sig.ident = format_ident!("{}_of_entry", name, span = name.span());
    let (inner_name, generics) = (
        &inner.sig.ident,
        crate::check::parameters(&epilogue.sig.generics).map(|(name, _)| name),
    );
    // The main loops need every thread, so a failed assertion must not end one.
    let call = quote!(contained(|| #inner_name::<#(#generics),*>(entry, #(#names),*)));
    let wrapped = Wrapped {
        epilogue: &epilogue,
        inner: &inner,
        entry_types: [product, output],
        arguments: [&pattern, &types],
        call: &call,
    };
    let Options { sparse, blocks, .. } = job.options()?;
    if let Some(value_types) = sparse {
        let host = Parameters::of(&epilogue, 1);
        let arguments = nest(&host.values);
        return sparse::expand(job, &wrapped, value_types, host, arguments);
    } else if blocks.is_some() {
        bail!(name, "`blocks` goes with `sparse = [..]`");
    }
    let (planar_kernels, planar_finder) = planar::expand(job, &wrapped)?;
    let Dense {
        kernels,
        finder,
        types,
        constants: choices,
    } = dense::expand(job, &wrapped)?;

    let Parameters {
        lifetimes,
        constants,
        declarations,
        values,
        bounds,
    } = Parameters::of(&epilogue, 1);
    let arguments = nest(&values);
    // A mistake in the epilogue is reported once.
    let planar_kernels = planar_kernels.into_tokens(kernels.error.is_none());
    let kernels = kernels.into_tokens(true);
    Ok(quote! {
        #kernels
        #planar_kernels

        #[allow(dead_code)]
        impl #name {
            /// The epilogue for these values of its const parameters, and then these arguments.
            #[allow(clippy::too_many_arguments)]
            pub fn with<#(#lifetimes,)* #(#types,)* #(#constants),*>(
                #(#choices,)*
                #(#declarations),*
            ) -> impl #oxiblas::Epilogue<Product = #product, Output = #output> where #(#types: 'static,)* #(#bounds),* {
                // SAFETY: these kernels were compiled for this product, output and arguments.
                unsafe { #oxiblas::Compiled::new(#finder, #planar_finder, #arguments) }
            }
        }
    })
}
