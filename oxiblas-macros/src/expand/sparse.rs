//! The option `sparse = [..]` of `#[gpu_epilogue]`: wraps it in the sparse product's kernels.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{GenericParam, ItemFn, Result, Token, Type, parse_quote, parse_quote_spanned};

use super::gather::Job;
use super::launcher::{Parameters, own};
use super::oxiblas;
use super::wrapper::Wrapped;
use crate::diagnostic::bail;

/// The modules that the wrapper is written in terms of.
pub fn modules() -> [TokenStream; 6] {
    let oxiblas = oxiblas();
    [
        quote!(#oxiblas::dsl::epilogue),
        quote!(#oxiblas::sparse::pattern),
        quote!(#oxiblas::sparse::sparse_product),
        quote!(#oxiblas::sparse::task),
        quote!(#oxiblas::sparse::terms),
        quote!(#oxiblas::sparse::tile),
    ]
}

/// The kernels for A of these `value_types`, and `with`, whose `arguments` are those of `host`.
pub fn expand(
    job: &Job,
    wrapped: &Wrapped,
    value_types: TokenStream,
    host: Parameters,
    arguments: TokenStream,
) -> Result<TokenStream> {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        arguments: [pattern, types],
        call,
        ..
    } = *wrapped;
    let (oxiblas, name, mut options) = (oxiblas(), &epilogue.sig.ident, job.options()?);
    let blocks = options.blocks.take().unwrap_or_default();
    if blocks.is_empty() || options.planar.is_some() {
        bail!(
            name,
            "a `sparse` epilogue lists its block dimensions, as in `blocks = [3, 4]`, and takes no `planar`"
        );
    }

    let mut wrapper: ItemFn = parse_quote_spanned! {name.span()=>
        unsafe fn #name(
            structure: pattern::Pattern<'_>,
            values: &[SparseA],
            b: MatrixRef<SparseB>,
            plan: tile::Plan,
            c: MatrixMut<#output>,
            partials: &mut [#product],
            epilogue: #types,
        ) {
            let #pattern = epilogue;
            let operands = task::Operands { pattern: structure, values, b, plan };
            const SPARSE_ROWS: usize = tile::rows_for(SPARSE_BLOCK, SPARSE_READING, size_of::<SparseA>());
            let sparse_sums = operands.multiply::<#product, SPARSE_ROWS, SPARSE_READING>(operands.b.rows() > 0, partials);
            operands.finish::<#product, #output, SPARSE_ROWS, SPARSE_READING>(sparse_sums, c, false, |entry| #call);
        }
    };
    wrapper.attrs = epilogue.attrs.clone();
    let added: [GenericParam; 4] = [
        parse_quote!(SparseA),
        parse_quote!(SparseB),
        parse_quote!(const SPARSE_BLOCK: usize),
        parse_quote!(const SPARSE_READING: #oxiblas::sparse::tile::Reading),
    ];

    let dense_types =
        quote!(f32, f64, #oxiblas::Complex32, #oxiblas::Complex64, #oxiblas::f16, #oxiblas::bf16);
    let readings = quote!(
        tile::Reading::Single,
        tile::Reading::Narrow,
        tile::Reading::Wide,
        tile::Reading::Tensor8,
        tile::Reading::Tensor16,
        tile::Reading::Tensor32
    );
    options.lists.extend([
        (own("SparseA"), value_types.clone()),
        (own("SparseB"), dense_types),
        (own("SPARSE_BLOCK"), blocks),
        (own("SPARSE_READING"), readings),
    ]);
    let only = options.only.iter();
    let rows = quote!(tile::rows_for(
        SPARSE_BLOCK,
        SPARSE_READING,
        size_of::<SparseA>()
    ));
    let tile = quote!(#rows, SPARSE_READING, size_of::<SparseA>(), size_of::<#product>());
    options.only = Some(parse_quote_spanned! {name.span()=>
        #((#only) &&)* terms::is_product::<SparseA, SparseB, #product>() && tile::is_useful(#tile)
            && (SPARSE_BLOCK >= tile::LEAST_TENSOR_BLOCK || !SPARSE_READING.is_tensor())
    });
    options.min_blocks = Some(parse_quote_spanned!(name.span()=> tile::resident(#tile)));
    options.threads = Some(parse_quote_spanned!(name.span()=> tile::THREADS));
    let (interface, error) = wrapped.compile(job, &mut wrapper, added, &options)?;

    let (mut types, mut own_constants) = (interface.type_names(), interface.constant_arguments());
    types.truncate(types.len() - 2);
    own_constants.truncate(own_constants.len() - 2);
    let (choices, choice_types): (Vec<_>, Vec<_>) = own_constants.into_iter().unzip();
    let variant = own("variant");
    let value_types = Punctuated::<Type, Token![,]>::parse_terminated.parse2(value_types)?;
    // B has the type of A or of the product.
    let searches = value_types.iter().flat_map(|a| [(a, a), (a, product)]).map(|(a, b)| {
        quote! {
            if #variant.multiplies::<#a, #b>() {
                return Self::find::<#(#types,)* #a, #b>(#(#choices,)* #variant.block, #variant.reading).ok();
            }
        }
    });
    let Parameters {
        lifetimes,
        constants,
        declarations,
        bounds,
        ..
    } = host;
    let (variants, text) = (interface.variants(), name.to_string());
    Ok(quote! {
        #variants
        #error

        #[allow(dead_code)]
        impl #name {
            /// The epilogue for these values of its const parameters, and then these arguments.
            #[allow(clippy::too_many_arguments)]
            pub fn with<#(#lifetimes,)* #(#types,)* #(#constants),*>(
                #(#choices: #choice_types,)*
                #(#declarations),*
            ) -> impl #oxiblas::sparse::SparseEpilogue<Product = #product, Output = #output>
            where #(#types: 'static,)* #(#bounds),* {
                let find = move |#variant: #oxiblas::sparse::Variant| {
                    #(#searches)*
                    ::core::option::Option::None
                };
                // SAFETY: these kernels were compiled for this product, output and arguments.
                unsafe { #oxiblas::sparse::Compiled::new(#text, find, #arguments) }
            }
        }
    })
}
