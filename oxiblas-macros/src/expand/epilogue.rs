//! `#[gpu_epilogue]`: wraps a function of one entry in the library's product kernels.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{FnArg, GenericArgument, ItemFn, PathArguments, Result, Type};

use super::gather::Job;
use super::launcher::{self, Choice, Parameters};
use super::options::Options;
use super::wrapper::Wrapped;
use super::{dense, kernel, oxiblas, planar, sparse};
use crate::diagnostic::bail;

/// The modules that the wrappers are written in terms of.
pub fn modules(options: &Options) -> Vec<TokenStream> {
    let mut paths = Vec::new();
    if options.serves_dense() {
        paths.extend(dense::modules());
    }
    if options.planar.is_some() {
        paths.push(planar::module());
    }
    if options.sparse.is_some() {
        paths.extend(sparse::modules());
    }
    paths
}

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

/// The user's arguments travel as one nested pair, so that one launcher serves every epilogue.
fn nest(parts: &[TokenStream]) -> TokenStream {
    (parts.iter()).rfold(quote!(()), |rest, part| quote!((#part, #rest)))
}

/// The pieces of a kernel that calls `epilogue` by the name `inner`.
fn wrapped<'a>(epilogue: &'a ItemFn, inner: &syn::Ident, options: Options) -> Result<Wrapped<'a>> {
    let entry_types @ [product, output] = entry_types(epilogue)?;
    let (mut types, mut values, mut rest) = (Vec::new(), Vec::new(), quote!(epilogue));
    for input in epilogue.sig.inputs.iter().skip(1) {
        let (FnArg::Typed(syn::PatType { ty, .. }) | FnArg::Receiver(syn::Receiver { ty, .. })) =
            input;
        types.push(quote!(#ty));
        values.push(quote!(#rest.0));
        rest = quote!(#rest.1);
    }
    let generics = crate::check::parameters(&epilogue.sig.generics).map(|(name, _)| name);
    let oxiblas = oxiblas();
    Ok(Wrapped {
        epilogue,
        options,
        entry_types,
        arguments: nest(&types),
        // The main loops need every thread, so a failed assertion must not end one.
        of_entry: quote_spanned! {inner.span()=>
            |mut entry: #oxiblas::Entry<#product, #output>| {
                #oxiblas::contained(|| #inner::<#(#generics),*>(entry, #(#values),*))
            }
        },
    })
}

pub fn expand(job: &Job) -> Result<TokenStream> {
    let epilogue: ItemFn = syn::parse2(job.item.clone())?;
    let (oxiblas, name) = (oxiblas(), &epilogue.sig.ident);
    let mut inner = epilogue.clone();
    inner.sig.ident = format_ident!("__oxiblas_epilogue", span = name.span());
    let wrapped = wrapped(&epilogue, &inner.sig.ident, job.options()?)?;
    if let Some(unsafety) = epilogue.sig.unsafety {
        bail!(
            unsafety,
            "an epilogue runs from safe calls, so it cannot be an `unsafe fn`; use an `unsafe` block"
        );
    }

    let (mut families, mut traits) = (Vec::new(), Vec::new());
    let [mut find_dense, mut find_planar, mut find_sparse] = [(); 3].map(|()| quote!(()));
    if wrapped.options.serves_dense() {
        let more;
        (families, find_dense) = dense::wrap(&wrapped);
        (more, find_planar) = planar::wrap(&wrapped);
        families.extend(more);
        traits.push(quote!(#oxiblas::Epilogue));
    }
    if let Some(value_types) = &wrapped.options.sparse {
        let family;
        (family, find_sparse) = sparse::wrap(&wrapped, value_types)?;
        families.push(family);
        traits.push(quote!(#oxiblas::sparse::SparseEpilogue));
    } else if wrapped.options.blocks.is_some() {
        bail!(name, "`blocks` goes with `sparse = [..]`");
    }
    let mut items = kernel::hoist(&mut inner);
    items.push(inner.into());
    let (interfaces, error) = kernel::compile(job, items, &families)?;
    let declared = launcher::declare(&epilogue, quote!(enum #name {}), &interfaces);

    let Choice {
        types,
        declarations: choices,
        ..
    } = Choice::of(&epilogue.sig.generics);
    let Parameters {
        lifetimes,
        constants,
        declarations,
        values,
        bounds,
    } = Parameters::of(&epilogue, 1);
    let ([product, output], text, arguments) =
        (wrapped.entry_types, name.to_string(), nest(&values));
    Ok(quote! {
        #declared
        #error

        #[allow(dead_code)]
        impl #name {
            /// The epilogue for these values of its const parameters, and then these arguments.
            #[allow(clippy::too_many_arguments)]
            pub fn with<#(#lifetimes,)* #(#types,)* #(#constants),*>(
                #(#choices,)*
                #(#declarations),*
            ) -> impl #(#traits<Product = #product, Output = #output>)+*
            where #(#types: 'static,)* #(#bounds),* {
                // SAFETY: these kernels were compiled for this product, output and arguments.
                unsafe { #oxiblas::Compiled::new(#text, #find_dense, #find_planar, #find_sparse, #arguments) }
            }
        }
    })
}
