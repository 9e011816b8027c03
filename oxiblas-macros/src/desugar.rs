//! Items that are short for others: `#[derive(Default)]`, and `impl Trait` as a parameter's type.

use quote::{format_ident, quote};
use syn::{ImplItem, Item, TraitItem, Type, TypeParamBound, parse_quote, parse_quote_spanned};

use crate::program::{attribute_mentions, has_attribute};

/// How the type parameters that stand for an `impl Trait` start. Callers cannot write them.
pub const UNNAMED: &str = "__Impl";

pub fn desugar(mut items: Vec<Item>) -> Vec<Item> {
    let mut derived = Vec::new();
    for item in &mut items {
        derived.extend(derived_default(item));
        match item {
            Item::Fn(function) => name_parameters(&mut function.sig),
            Item::Impl(block) => block.items.iter_mut().for_each(|member| {
                if let ImplItem::Fn(method) = member {
                    name_parameters(&mut method.sig)
                }
            }),
            Item::Trait(declared) => declared.items.iter_mut().for_each(|member| {
                if let TraitItem::Fn(method) = member {
                    name_parameters(&mut method.sig)
                }
            }),
            _ => {}
        }
    }
    items.append(&mut derived);
    items
}

fn derived_default(item: &Item) -> Option<Item> {
    let (name, generics, value) = match item {
        Item::Struct(item) if attribute_mentions(&item.attrs, "derive", "Default") => {
            let (members, span) = (item.fields.members(), item.ident.span());
            let default: syn::Expr =
                parse_quote_spanned!(span=> ::core::default::Default::default());
            (
                &item.ident,
                &item.generics,
                quote!(Self { #(#members: #default),* }),
            )
        }
        Item::Enum(item) => {
            let mut variants = item.variants.iter();
            let name = &variants
                .find(|variant| has_attribute(&variant.attrs, "default"))?
                .ident;
            (&item.ident, &item.generics, quote!(Self::#name))
        }
        _ => return None,
    };
    let (parameters, arguments, _) = generics.split_for_impl();
    Some(
        parse_quote!(impl #parameters Default for #name #arguments { fn default() -> Self { #value } }),
    )
}

fn name_parameters(signature: &mut syn::Signature) {
    for input in &mut signature.inputs {
        if let syn::FnArg::Typed(typed) = input {
            name_parameter(&mut typed.ty, &mut signature.generics);
        }
    }
}

fn name_parameter(ty: &mut Type, generics: &mut syn::Generics) {
    // Closures and iterators have types of their own.
    let is_built_in = |bound: &TypeParamBound| {
        matches!(bound, TypeParamBound::Trait(bound) if bound.path.segments.last().is_some_and(|last| {
            matches!(last.arguments, syn::PathArguments::Parenthesized(_)) || last.ident == "Iterator"
        }))
    };
    match ty {
        Type::ImplTrait(written) if !written.bounds.iter().any(is_built_in) => {
            let span = written.impl_token.span;
            let name = format_ident!("{UNNAMED}{}", generics.params.len(), span = span);
            let bounds = &written.bounds;
            generics.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. })
        | Type::Array(syn::TypeArray { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. }) => name_parameter(elem, generics),
        _ => {}
    }
}
