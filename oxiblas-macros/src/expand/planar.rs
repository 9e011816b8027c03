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

    let reads_output = wrapped.reads_output();

    // Hopper's loop takes its operands in another form, so it has a wrapper of its own.
    let engine = quote!(#planar::Engine);
    let early = |list| (parse_quote!(const __EARLY: bool), list);
    let finished = |mut family: Family| {
        family.options.require(is_single.clone());
        family.options.early_start = Some(parse_quote_spanned!(span=> __EARLY));
        family.options.late_release = true;
        family
    };
    let family = |label, operands: TokenStream, engines, starts| {
        let added = vec![
            input(),
            (parse_quote!(const __ENGINE: #engine), engines),
            early(starts),
        ];
        let parameters = quote! {
            mut operands: #planar::#operands<__PlanarInput>,
            mut c: #planar::Destination<__PlanarInput, #output>
        };
        let body = quote_spanned! {span=>
            let mut reads = #planar::Reads { operands: true, output: #reads_output };
            operands.multiply::<__ENGINE, _>(c, reads, |mut entries| entries.map(#of_entry));
        };
        let mut family = finished(wrapped.family(label, added, parameters, body));
        let options = &mut family.options;
        options.require(parse_quote_spanned!(span=> !(__EARLY && __ENGINE == #engine::Mma)));
        options.threads = Some(parse_quote_spanned!(span=> __ENGINE.threads()));
        options.min_blocks = Some(parse_quote_spanned!(span=> __ENGINE.resident()));
        options.cluster = Some(parse_quote_spanned!(span=> __ENGINE.cluster()));
        family
    };
    let engines = quote!(#engine::Mma, #engine::MmaStaged, #engine::MmaDirect, #engine::Fma);
    let portable = family("planar", quote!(Views), engines, quote!(false, true));
    let engines = quote!(#engine::WgmmaLarge, #engine::WgmmaSmall, #engine::WgmmaNarrow);
    let hopper = family("planar_hopper", quote!(Maps), engines, quote!(true));

    let parameters = quote! {
        mut partials: #planar::Partials,
        mut c: #planar::Destination<__PlanarInput, #output>
    };
    let body = quote_spanned!(span=> partials.add(c, |mut entries| entries.map(#of_entry)););
    let added = vec![input(), early(quote!(false, true))];
    let mut total = finished(wrapped.family("planar_total", added, parameters, body));
    total.options.threads = Some(parse_quote_spanned!(span=> #planar::ADDING_THREADS));

    let chosen = own("engine");
    let [find_portable, find_hopper, find_total] = [
        (portable.label, quote!(#chosen, #variant.starts_early)),
        (hopper.label, quote!(#chosen, true)),
        (total.label, quote!(#variant.starts_early)),
    ]
    .map(|(label, more)| {
        let [for_f16, for_bf16] = [quote!(#oxiblas::f16), quote!(#oxiblas::bf16)]
            .map(|input| wrapped.find(label, input, more.clone()));
        quote!(if #variant.is_bf16 { #for_bf16 } else { #for_f16 })
    });
    let finder = quote! {
        move |#variant: #oxiblas::planar::Variant| match #variant.engine {
            ::core::option::Option::Some(#chosen) if #chosen.takes_maps() => #find_hopper,
            ::core::option::Option::Some(#chosen) => #find_portable,
            ::core::option::Option::None => #find_total,
        }
    };
    (vec![portable, hopper, total], finder)
}
