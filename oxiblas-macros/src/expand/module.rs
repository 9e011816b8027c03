//! `#[gpu_module]`.

use std::hash::{Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Item, ItemMod, Result};

use super::gather::{Job, Module, library_mentions};
use super::{host, listing, oxiblas};
use crate::diagnostic::bail;

fn parse(job: &Job) -> Result<(ItemMod, Vec<Item>)> {
    let mut module: ItemMod = syn::parse2(job.item.clone())?;
    match module.content.take() {
        Some((_, items)) => Ok((module, items)),
        None => bail!(module, "a `#[gpu_module]` has its items in braces"),
    }
}

pub fn validate(item: &Item) -> Result<()> {
    match item {
        Item::Enum(item) => {
            let fancy = |variant: &&syn::Variant| {
                !variant.fields.is_empty() || variant.discriminant.is_some()
            };
            if let Some(variant) = item.variants.iter().find(fancy) {
                bail!(
                    variant,
                    "the variants of an enum for kernels are plain names"
                );
            }
            if item.variants.is_empty() || !item.generics.params.is_empty() {
                bail!(
                    item.ident,
                    "an enum for kernels has at least one variant, and no generics"
                );
            }
        }
        Item::Trait(item) if !item.generics.params.is_empty() => {
            bail!(
                item.generics,
                "a trait for kernels has no generics; use an associated type or constant"
            )
        }
        Item::Static(item) => bail!(
            item.ident,
            "kernels have no statics; use a `const`, or pass a slice"
        ),
        Item::Mod(item) => bail!(
            item.ident,
            "modules for kernels do not nest; put this one beside it and list it in `uses(..)`"
        ),
        Item::Fn(_)
        | Item::Const(_)
        | Item::Struct(_)
        | Item::Trait(_)
        | Item::Impl(_)
        | Item::Type(_)
        | Item::Use(_) => {}
        _ => bail!(
            item,
            "a `#[gpu_module]` holds functions, constants, structs, enums, traits, `impl`s and type aliases"
        ),
    }
    Ok(())
}

/// The module as rustc sees it: what means the same on the host, and for rustdoc the rest.
pub fn host_copy(job: &Job) -> Result<TokenStream> {
    let (
        ItemMod {
            attrs, vis, ident, ..
        },
        items,
    ) = parse(job)?;
    items.iter().try_for_each(validate)?;
    let (shared, _) = split(job, &items)?;
    let (outer, inner): (Vec<_>, Vec<_>) = attrs
        .iter()
        .partition(|attr| matches!(attr.style, syn::AttrStyle::Outer));
    let oxiblas = oxiblas();
    Ok(quote! {
        #(#outer)*
        #[allow(dead_code, unused_imports)]
        #vis mod #ident {
            #(#inner)*
            use #oxiblas::dsl::host_names::*;
            #shared
            #[cfg(doc)]
            #oxiblas::dsl::__document! { #job }
        }
    })
}

fn split<'i>(job: &Job, items: &'i [Item]) -> Result<(TokenStream, Vec<&'i Item>)> {
    Ok(match job.options()?.device_only {
        true => (TokenStream::new(), items.iter().collect()),
        false => host::split(items),
    })
}

/// What rustdoc lists for the items that the host's copy lacks.
pub fn document(job: &Job) -> Result<TokenStream> {
    let (_, items) = parse(job)?;
    let (shared, device) = split(job, &items)?;
    Ok(listing::document(
        &syn::parse2::<syn::File>(shared)?.items,
        &device,
    ))
}

/// The module as its carrier holds it.
pub fn describe(job: &Job) -> Result<Module> {
    let (ItemMod { ident: name, .. }, items) = parse(job)?;
    let items = quote!(#(#items)*);

    // Exported macros share their crate's root, so the name must be unique.
    let mut hasher = std::hash::DefaultHasher::new();
    let span = name.span();
    (
        std::env::var("CARGO_CRATE_NAME").ok(),
        span.file(),
        span.start(),
        items.to_string(),
    )
        .hash(&mut hasher);
    let id = format_ident!(
        "__oxiblas_{}_{:016x}",
        name,
        hasher.finish(),
        span = proc_macro2::Span::call_site()
    );

    Ok(Module {
        id,
        name,
        track_caller: job.options()?.track_caller,
        uses: job
            .deliveries
            .iter()
            .map(|delivery| delivery[0].id.clone())
            .collect(),
        library: library_mentions(items.clone()),
        items,
    })
}

pub fn carrier(job: &Job) -> Result<TokenStream> {
    let (own, others, vis) = (describe(job)?, job.modules(), parse(job)?.0.vis);
    let Module { id, name, .. } = &own;
    let export = matches!(vis, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    Ok(quote! {
        #export
        #[doc(hidden)]
        #[allow(unused_macros, non_local_definitions, clippy::crate_in_macro_def)]
        macro_rules! #id {
            ([$($resume:tt)*] $($job:tt)*) => { $($resume)*! { $($job)* [#own #(#others)*] } };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        #vis use #id as #name;
    })
}
