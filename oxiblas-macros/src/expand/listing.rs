//! Documentation of device-only items.
//!
//! Their signatures need not be valid on the host, so rustdoc gets them as text in the module's page.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, ImplItem, Item, TraitItem};

use crate::program::is_public;

/// Inner attributes that list the public ones of `items`, and make their names searchable.
pub fn document(items: &[&Item]) -> TokenStream {
    let mut names = std::collections::BTreeSet::new();
    let mut entries = Vec::new();
    for &item in items {
        let mut item = item.clone();
        let mut name = |ident: &syn::Ident| names.insert(ident.to_string());
        let public = match &mut item {
            Item::Fn(function) if is_public(&function.vis) => {
                name(&function.sig.ident);
                function.block.stmts.clear();
                keep_docs(&mut function.attrs);
                true
            }
            Item::Struct(record) if is_public(&record.vis) => {
                name(&record.ident);
                if let syn::Fields::Named(fields) = &mut record.fields {
                    fields.named = fields
                        .named
                        .iter()
                        .filter(|field| is_public(&field.vis))
                        .cloned()
                        .collect();
                }
                true
            }
            Item::Impl(block) => {
                let of_trait = block.trait_.is_some();
                block.items.retain_mut(|member| match member {
                    ImplItem::Fn(method) if is_public(&method.vis) => {
                        name(&method.sig.ident);
                        method.block.stmts.clear();
                        keep_docs(&mut method.attrs);
                        true
                    }
                    ImplItem::Const(constant) => is_public(&constant.vis),
                    _ => false,
                });
                of_trait || !block.items.is_empty()
            }
            Item::Trait(declared) => {
                for member in &mut declared.items {
                    if let TraitItem::Fn(method) = member {
                        method.default = None;
                    }
                }
                is_public(&declared.vis)
            }
            Item::Enum(item) => is_public(&item.vis),
            Item::Const(item) => is_public(&item.vis),
            Item::Type(item) => is_public(&item.vis),
            _ => false,
        };
        if public {
            let file = syn::File {
                shebang: None,
                attrs: Vec::new(),
                items: vec![item],
            };
            entries.push(prettyplease::unparse(&file).replace(" {}\n", ";\n"));
        }
    }
    if entries.is_empty() {
        return TokenStream::new();
    }
    let text = format!("\n# In kernels\n\n````text\n{}````", entries.join("\n"));
    let names = names.iter();
    quote!(#![doc = #text] #![doc(alias(#(#names),*))])
}

fn keep_docs(attrs: &mut Vec<Attribute>) {
    attrs.retain(|attr| attr.path().is_ident("doc"));
}
