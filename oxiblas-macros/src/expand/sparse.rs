//! The option `sparse = [..]` of `#[gpu_epilogue]`: wraps it in the sparse product's kernels.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Result, Token, Type, parse_quote, parse_quote_spanned};

use super::kernel::Family;
use super::launcher::own;
use super::oxiblas;
use super::wrapper::Wrapped;
use crate::diagnostic::bail;

/// The modules that the wrapper is written in terms of.
pub fn modules() -> [TokenStream; 5] {
    let oxiblas = oxiblas();
    [
        quote!(#oxiblas::sparse::pattern),
        quote!(#oxiblas::sparse::sparse_product),
        quote!(#oxiblas::sparse::task),
        quote!(#oxiblas::sparse::terms),
        quote!(#oxiblas::sparse::tile),
    ]
}

/// The kernels for A of these `value_types`, and a closure that finds one from a `sparse::Variant`.
pub fn wrap(wrapped: &Wrapped, value_types: &TokenStream) -> Result<(Family, TokenStream)> {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        of_entry,
        options,
        ..
    } = wrapped;
    let (oxiblas, span) = (oxiblas(), epilogue.sig.ident.span());
    let [pattern, _, task, terms, tile] = modules();
    let Some(blocks) = options.blocks.clone().filter(|list| !list.is_empty()) else {
        bail!(
            epilogue.sig.ident,
            "a `sparse` epilogue lists its block dimensions, as in `blocks = [3, 4]`"
        );
    };

    let reading = quote!(#tile::Reading);
    let added = vec![
        (parse_quote!(__SparseA), value_types.clone()),
        (
            parse_quote!(__SparseB),
            quote!(f32, f64, #oxiblas::Complex32, #oxiblas::Complex64, #oxiblas::f16, #oxiblas::bf16),
        ),
        (parse_quote!(const __BLOCK: usize), blocks),
        (
            parse_quote!(const __READING: #reading),
            quote!(#reading::Single, #reading::Double, #reading::Narrow, #reading::Wide, #reading::Paired, #reading::Tensor8, #reading::Tensor16, #reading::Tensor32),
        ),
    ];
    let parameters = quote! {
        mut structure: #pattern::Pattern<'_>,
        mut values: &[__SparseA],
        mut b: #oxiblas::MatrixRef<__SparseB>,
        mut plan: #tile::Plan,
        mut c: #oxiblas::MatrixMut<#output>,
        mut partials: &mut [#product]
    };
    let value_size = quote!(#oxiblas::size_of::<__SparseA>());
    let rows = quote!(#tile::rows_for(__BLOCK, __READING, #value_size));
    let body = quote_spanned! {span=>
        let mut operands = #task::Operands { pattern: structure, values, b, plan };
        let mut sums = operands.multiply::<#product, { #rows }, __READING>(operands.b.rows() > 0, partials);
        operands.finish::<#product, #output, { #rows }, __READING>(sums, c, false, #of_entry);
    };
    let label = if options.serves_dense() { "sparse" } else { "" };
    let mut family = wrapped.family(label, added, parameters, body);
    let sizes = quote!(#rows, __READING, #value_size, #oxiblas::size_of::<#product>());
    family.options.require(parse_quote_spanned! {span=>
        #terms::is_product::<__SparseA, __SparseB, #product>() && #tile::is_useful(#sizes)
            && (__BLOCK >= #tile::LEAST_TENSOR_BLOCK || !__READING.is_tensor())
    });
    family.options.min_blocks = Some(parse_quote_spanned!(span=> #tile::resident(#sizes)));
    family.options.late_release = true;
    family.options.early_start = Some(parse_quote_spanned!(span=> __READING.is_tensor()));
    family.options.threads =
        Some(parse_quote_spanned!(span=> #tile::threads(#rows, __READING, #value_size)));

    let variant = own("variant");
    let value_types =
        Punctuated::<Type, Token![,]>::parse_terminated.parse2(value_types.clone())?;
    // B has the type of A or of the product.
    let pairs = value_types.iter().flat_map(|a| [(a, a), (a, *product)]);
    let searches = pairs.map(|(a, b)| {
        let find = wrapped.find(
            label,
            quote!(#a, #b),
            quote!(#variant.block, #variant.reading),
        );
        quote!(if #variant.multiplies::<#a, #b>() { return #find.ok(); })
    });
    let finder = quote! {
        move |#variant: #oxiblas::sparse::Variant| {
            #(#searches)*
            ::core::option::Option::None
        }
    };
    Ok((family, finder))
}
