//! The option `planar = [..]` of `#[gpu_epilogue]`: wraps it in the planar product's kernels too.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ItemFn, Result, Type, parse_quote, parse_quote_spanned};

use super::gather::Job;
use super::launcher::own;
use super::options::Options;
use super::{kernel, oxiblas};

/// The modules that the wrappers are written in terms of.
pub fn modules(options: &Options) -> Option<TokenStream> {
    let oxiblas = oxiblas();
    (options.planar.as_ref()).map(|_| quote!(#oxiblas::dense::planar::planar_product))
}

/// A user's epilogue, and the pieces of a kernel that calls it.
pub struct Wrapped<'a> {
    pub epilogue: &'a ItemFn,
    /// The same function under the name that `call` uses.
    pub inner: &'a ItemFn,
    /// Of the product and of the output.
    pub entry_types: [&'a Type; 2],
    /// The pattern and the type of the parameter that holds the user's arguments.
    pub arguments: [&'a TokenStream; 2],
    /// The epilogue of `entry`.
    pub call: &'a TokenStream,
}

#[derive(Default)]
pub struct Kernels {
    items: TokenStream,
    error: Option<TokenStream>,
}

impl Kernels {
    pub fn into_tokens(self, with_error: bool) -> TokenStream {
        let (items, error) = (self.items, self.error.filter(|_| with_error));
        quote!(#items #error)
    }
}

/// The kernels, and a closure for `with` that finds one from a `planar::Variant`.
pub fn expand(job: &Job, wrapped: &Wrapped) -> Result<(Kernels, TokenStream)> {
    let Wrapped {
        epilogue,
        inner,
        entry_types: [product, output],
        arguments: [pattern, types],
        call,
    } = *wrapped;
    let (oxiblas, name, variant) = (oxiblas(), &epilogue.sig.ident, own("variant"));
    let mut options = job.options()?;
    let Some(inputs) = options.planar.take() else {
        let name = name.to_string();
        let refuse = quote!(|#variant: #oxiblas::planar::Variant| ::core::result::Result::Err(#variant.not_listed(#name)));
        return Ok((Kernels::default(), refuse));
    };

    let wrapper_name = format_ident!("{}_planar", name, span = name.span());
    let mut wrapper: ItemFn = parse_quote_spanned! {name.span()=>
        #[doc = "The planar products that an epilogue is compiled into."]
        unsafe fn #wrapper_name(
            operands: planar_product::Operands<PlanarInput>,
            c: planar_product::Destination<PlanarInput, #output>,
            epilogue: #types,
        ) {
            let #pattern = epilogue;
            planar_product::portable(operands, c, true, true, |entry| #call);
        }
    };
    (wrapper.vis, wrapper.sig.generics) = (epilogue.vis.clone(), epilogue.sig.generics.clone());
    wrapper.sig.generics.params.push(parse_quote!(PlanarInput));

    options.lists.push((own("PlanarInput"), inputs));
    let only = options.only.iter();
    options.only =
        Some(parse_quote_spanned!(name.span()=> #((#only) &&)* size_of::<#product>() == 8));
    options.threads = Some(parse_quote_spanned!(name.span()=> planar_product::THREADS));
    options.min_blocks = Some(parse_quote_spanned!(name.span()=> planar_product::RESIDENT));
    let (interface, error) = kernel::compile(job, &wrapper, vec![inner.clone().into()], &options)?;

    let mut types = interface.type_names();
    types.pop();
    let choices: Vec<_> = interface
        .constant_arguments()
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    let find = |input| quote!(#wrapper_name::find::<#(#types,)* #oxiblas::#input>(#(#choices),*));
    let (for_f16, for_bf16) = (find(quote!(f16)), find(quote!(bf16)));
    let finder = quote! {
        move |#variant: #oxiblas::planar::Variant| if #variant.is_bf16 { #for_bf16 } else { #for_f16 }
    };
    let items = interface.variants();
    Ok((Kernels { items, error }, finder))
}
