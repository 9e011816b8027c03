//! The option `planar = [..]` of `#[gpu_epilogue]`: wraps it in the planar product's kernels too.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{parse_quote, parse_quote_spanned};

use super::kernel::Family;
use super::launcher::own;
use super::oxiblas;
use super::wrapper::Wrapped;

/// The module that the wrappers are written in terms of.
pub fn module() -> TokenStream {
    let oxiblas = oxiblas();
    quote!(#oxiblas::dense::planar::planar_product)
}

/// The kernels, and a closure that finds one from a `planar::Variant`.
pub fn wrap(wrapped: &Wrapped) -> (Vec<Family>, TokenStream) {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        of_entry,
        ..
    } = wrapped;
    let (oxiblas, planar, variant) = (oxiblas(), module(), own("variant"));
    let (name, span) = (epilogue.sig.ident.to_string(), epilogue.sig.ident.span());
    let Some(inputs) = &wrapped.options.planar else {
        let refuse = quote!(|#variant: #oxiblas::planar::Variant| ::core::result::Result::Err(#variant.not_listed(#name)));
        return (Vec::new(), refuse);
    };

    let input = || (parse_quote!(__PlanarInput), inputs.clone());
    let is_single: syn::Expr = parse_quote_spanned!(span=> #oxiblas::size_of::<#product>() == 8);

    // The two loops take their operands in different forms, so each has a wrapper of its own.
    let engine = quote!(#planar::Engine);
    let family = |label, operands: TokenStream, engines| {
        let added = vec![input(), (parse_quote!(const __ENGINE: #engine), engines)];
        let parameters = quote! {
            mut operands: #planar::#operands<__PlanarInput>,
            mut c: #planar::Destination<__PlanarInput, #output>
        };
        let body = quote_spanned! {span=>
            let mut reads = #planar::Reads { operands: true, output: false };
            operands.multiply::<__ENGINE, _>(c, reads, |mut entries| entries.map(#of_entry));
        };
        let mut family = wrapped.family(label, added, parameters, body);
        let options = &mut family.options;
        options.require(is_single.clone());
        options.threads = Some(parse_quote_spanned!(span=> __ENGINE.threads()));
        options.min_blocks = Some(parse_quote_spanned!(span=> __ENGINE.resident()));
        options.cluster = Some(parse_quote_spanned!(span=> __ENGINE.cluster()));
        family
    };
    let portable = family("planar", quote!(Views), quote!(#engine::Mma));
    let engines = quote!(#engine::WgmmaLarge, #engine::WgmmaSmall, #engine::WgmmaNarrow);
    let mut hopper = family("planar_hopper", quote!(Maps), engines);
    hopper.options.early_start = Some(parse_quote!(true));

    let parameters = quote! {
        mut partials: #planar::Partials,
        mut c: #planar::Destination<__PlanarInput, #output>
    };
    let body = quote_spanned!(span=> partials.add(c, |mut entries| entries.map(#of_entry)););
    let mut total = wrapped.family("planar_total", vec![input()], parameters, body);
    total.options.require(is_single.clone());
    total.options.threads = Some(parse_quote_spanned!(span=> #planar::ADDING_THREADS));

    let chosen = own("engine");
    let [find_portable, find_hopper, find_total] = [
        (portable.label, quote!(#chosen)),
        (hopper.label, quote!(#chosen)),
        (total.label, quote!()),
    ]
    .map(|(label, more)| {
        let [for_f16, for_bf16] = [quote!(#oxiblas::f16), quote!(#oxiblas::bf16)]
            .map(|input| wrapped.find(label, input, more.clone()));
        quote!(if #variant.is_bf16 { #for_bf16 } else { #for_f16 })
    });
    let finder = quote! {
        move |#variant: #oxiblas::planar::Variant| match #variant.engine {
            ::core::option::Option::Some(#chosen @ #engine::Mma) => #find_portable,
            ::core::option::Option::Some(#chosen) => #find_hopper,
            ::core::option::Option::None => #find_total,
        }
    };
    (vec![portable, hopper, total], finder)
}
