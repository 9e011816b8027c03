//! `#[gpu_epilogue]`: wraps a function of one entry in the library's product kernels.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    FnArg, GenericArgument, ItemFn, PathArguments, Result, Type, parse_quote, parse_quote_spanned,
};

use super::gather::Job;
use super::launcher::{Parameters, own};
use super::options::Options;
use super::wrapper::Wrapped;
use super::{modular, oxiblas, planar, sparse};
use crate::diagnostic::bail;

/// The modules that the wrapper is written in terms of.
pub fn modules() -> [TokenStream; 4] {
    let oxiblas = oxiblas();
    [
        quote!(#oxiblas::dsl::epilogue),
        quote!(#oxiblas::dense::gemm::product),
        quote!(#oxiblas::dense::gemm::tiling),
        modular::module(),
    ]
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
    let (engine, tile) = (
        quote!(#oxiblas::dense::gemm::Engine),
        quote!(#oxiblas::dense::gemm::Tile),
    );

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
    let (join_kernels, join_finder) = modular::expand(job, &wrapped)?;
    let mut wrapper: ItemFn = parse_quote_spanned! {name.span()=>
        unsafe fn #name(a: MatrixRef<#product>, b: MatrixRef<#product>, c: MatrixMut<#output>, marks: &[u8], epilogue: #types) {
            let #pattern = epilogue;
            product::run::<_, _, ENGINE, TILE>(product::Product::of(a, b), c, marks, |entry| #call);
        }
    };
    wrapper.attrs = epilogue.attrs.clone();
    let added: [syn::GenericParam; 2] = [
        parse_quote!(const ENGINE: #engine),
        parse_quote!(const TILE: #tile),
    ];

    let mut options = job.options()?;
    options.lists.push((
        own("ENGINE"),
        quote!(Engine::Fma, Engine::Mma, Engine::HopperMma),
    ));
    options
        .lists
        .push((own("TILE"), quote!(Tile::Large, Tile::Small)));
    let only = options.only.iter();
    options.only =
        Some(parse_quote_spanned!(name.span()=> #((#only) &&)* tiling::serves::<#product>(ENGINE)));
    options.threads = Some(
        parse_quote_spanned!(name.span()=> tiling::Tiling::of::<#product>(ENGINE, TILE).threads()),
    );
    options.min_blocks = Some(
        parse_quote_spanned!(name.span()=> tiling::Tiling::of::<#product>(ENGINE, TILE).resident),
    );
    let (interface, error) = wrapped.compile(job, &mut wrapper, added, &options)?;

    let Parameters {
        lifetimes,
        constants,
        declarations,
        values,
        bounds,
    } = Parameters::of(&epilogue, 1);
    let (variants, types, arguments) =
        (interface.variants(), interface.type_names(), nest(&values));
    let (mut choices, mut choice_types): (Vec<_>, Vec<_>) =
        interface.constant_arguments().into_iter().unzip();
    choices.truncate(choices.len() - 2);
    choice_types.truncate(choices.len());
    // A mistake in the epilogue is reported once.
    let join_kernels = join_kernels.into_tokens(error.is_none());
    let planar_kernels = planar_kernels.into_tokens(error.is_none());
    Ok(quote! {
        #variants
        #error
        #join_kernels
        #planar_kernels

        #[allow(dead_code)]
        impl #name {
            /// The epilogue for these values of its const parameters, and then these arguments.
            #[allow(clippy::too_many_arguments)]
            pub fn with<#(#lifetimes,)* #(#types,)* #(#constants),*>(
                #(#choices: #choice_types,)*
                #(#declarations),*
            ) -> impl #oxiblas::Epilogue<Product = #product, Output = #output> where #(#types: 'static,)* #(#bounds),* {
                let kernel = move |engine, tile| Self::find::<#(#types),*>(#(#choices,)* engine, tile);
                // SAFETY: these kernels were compiled for this product, output and arguments.
                unsafe { #oxiblas::Compiled::new(kernel, #join_finder, #planar_finder, #arguments) }
            }
        }
    })
}
