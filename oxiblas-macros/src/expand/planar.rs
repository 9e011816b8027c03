//! The option `planar = [..]` of `#[gpu_epilogue]`: wraps it in the planar product's kernels too.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{GenericParam, ItemFn, Result, parse_quote, parse_quote_spanned};

use super::gather::Job;
use super::launcher::own;
use super::options::Options;
use super::oxiblas;
use super::wrapper::{Kernels, Wrapped};

/// The modules that the wrappers are written in terms of.
pub fn modules(options: &Options) -> Option<TokenStream> {
    let oxiblas = oxiblas();
    (options.planar.as_ref()).map(|_| quote!(#oxiblas::dense::planar::planar_product))
}

/// The kernels, and a closure for `with` that finds one from a `planar::Variant`.
pub fn expand(job: &Job, wrapped: &Wrapped) -> Result<(Kernels, TokenStream)> {
    let Wrapped {
        epilogue,
        entry_types: [product, output],
        arguments: [pattern, types],
        call,
        ..
    } = *wrapped;
    let (oxiblas, name, variant) = (oxiblas(), &epilogue.sig.ident, own("variant"));
    let Some(inputs) = job.options()?.planar else {
        let name = name.to_string();
        let refuse = quote!(|#variant: #oxiblas::planar::Variant| ::core::result::Result::Err(#variant.not_listed(#name)));
        return Ok((Kernels::default(), refuse));
    };

    let engine = quote!(#oxiblas::planar::planar_product::Engine);
    let mut kernels = Kernels::default();
    // The two loops take their operands in different forms, so each has a wrapper of its own.
    let mut compile = |suffix: &str,
                       operands: TokenStream,
                       engines: TokenStream|
     -> Result<TokenStream> {
        let wrapper_name = format_ident!("{name}_planar{suffix}", span = name.span());
        let mut wrapper: ItemFn = parse_quote_spanned! {name.span()=>
            #[doc = "Planar products that an epilogue is compiled into."]
            unsafe fn #wrapper_name(
                operands: planar_product::#operands<PlanarInput>,
                c: planar_product::Destination<PlanarInput, #output>,
                epilogue: #types,
            ) {
                let #pattern = epilogue;
                let reads = planar_product::Reads { operands: true, output: false };
                operands.multiply::<ENGINE, _>(c, reads, |entries| entries.map(|entry| #call));
            }
        };
        let added: [GenericParam; 2] = [
            parse_quote!(PlanarInput),
            parse_quote!(const ENGINE: #engine),
        ];

        let mut options = job.options()?;
        options.lists.extend([
            (own("PlanarInput"), inputs.clone()),
            (own("ENGINE"), engines),
        ]);
        let only = options.only.iter();
        options.only =
            Some(parse_quote_spanned!(name.span()=> #((#only) &&)* size_of::<#product>() == 8));
        options.threads = Some(parse_quote_spanned!(name.span()=> ENGINE.threads()));
        options.min_blocks = Some(parse_quote_spanned!(name.span()=> ENGINE.resident()));
        options.cluster = Some(parse_quote_spanned!(name.span()=> ENGINE.cluster()));
        options.early_start = (!suffix.is_empty()).then(|| parse_quote!(true));
        let (interface, error) = wrapped.compile(job, &mut wrapper, added, &options)?;
        kernels.items.extend(interface.variants());
        kernels.error = kernels.error.take().or(error);

        let (mut types, mut constants) = (interface.type_names(), interface.constant_arguments());
        types.pop();
        constants.pop();
        let find = |input| {
            let choices = constants.iter().map(|(name, _)| name);
            quote!(#wrapper_name::find::<#(#types,)* #oxiblas::#input>(#(#choices,)* #variant.engine))
        };
        let (for_f16, for_bf16) = (find(quote!(f16)), find(quote!(bf16)));
        Ok(quote!(if #variant.is_bf16 { #for_bf16 } else { #for_f16 }))
    };
    let portable = compile("", quote!(Views), quote!(planar_product::Engine::Mma))?;
    let engines = quote!(
        planar_product::Engine::WgmmaLarge,
        planar_product::Engine::WgmmaSmall,
        planar_product::Engine::WgmmaNarrow
    );
    let hopper = compile("_hopper", quote!(Maps), engines)?;
    let finder = quote! {
        move |#variant: #oxiblas::planar::Variant| match #variant.engine {
            #engine::Mma => #portable,
            _ => #hopper,
        }
    };
    Ok((kernels, finder))
}
