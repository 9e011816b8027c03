//! The items that rustdoc lists for a module's device code. Ordinary builds never make them.
//!
//! Methods of types from other modules are gathered in traits, such as `ComplexMethods`.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, Ident, ImplItem, Item, ItemImpl, TraitItem, Type};

use super::sketch::Sketch;
use crate::check::parameters;
use crate::program::is_public;

/// The public ones of the `device` items, beside those that the `host` has.
pub fn document(host: &[Item], device: &[&Item]) -> TokenStream {
    let mut listing = Listing {
        sketch: Sketch::default(),
        host,
        device,
    };
    let mut items: Vec<_> = device
        .iter()
        .filter_map(|item| listing.item(item))
        .collect();
    let mut owners: Vec<Ident> = Vec::new();
    for owner in listing
        .blocks()
        .filter(|block| block.trait_.is_none())
        .map(owner)
    {
        if !owners.contains(&owner) {
            items.extend(listing.methods(&owner));
            owners.push(owner);
        }
    }
    let stand_ins = listing.sketch.stand_ins();
    quote! {
        #(#[allow(warnings, missing_docs, rustdoc::all)] #items)*
        #stand_ins
    }
}

/// The name of the type that a block is for; for any type with some bound, that of the bound.
fn owner(block: &ItemImpl) -> Ident {
    let last = |path: &syn::Path| path.segments[path.segments.len() - 1].ident.clone();
    match &*block.self_ty {
        Type::Path(path) => {
            let mut params = block.generics.type_params();
            match params.find(|param| path.path.is_ident(&param.ident)) {
                None => last(&path.path),
                Some(param) => match param.bounds.first() {
                    Some(syn::TypeParamBound::Trait(bound)) => last(&bound.path),
                    _ => format_ident!("Any"),
                },
            }
        }
        Type::Slice(_) => format_ident!("Slice"),
        Type::Array(_) => format_ident!("Array"),
        Type::Ptr(_) => format_ident!("Pointer"),
        _ => format_ident!("Other"),
    }
}

/// `item` as rustfmt would write it, without its attributes or any empty body.
fn text(item: TokenStream) -> String {
    let file = syn::parse2(item).map(|file| prettyplease::unparse(&file));
    file.unwrap_or_default()
        .trim()
        .trim_end_matches(" {}")
        .into()
}

/// The first line of a block.
fn heading(block: &ItemImpl) -> String {
    let (attrs, items) = (Vec::new(), Vec::new());
    let empty = ItemImpl {
        attrs,
        items,
        ..block.clone()
    };
    text(empty.into_token_stream()).replace('\n', " ")
}

struct Listing<'a> {
    sketch: Sketch,
    host: &'a [Item],
    device: &'a [&'a Item],
}

impl<'a> Listing<'a> {
    fn blocks(&self) -> impl Iterator<Item = &'a ItemImpl> + use<'a> {
        self.device.iter().filter_map(|item| match item {
            Item::Impl(block) => Some(block),
            _ => None,
        })
    }

    /// The docs of the item just sketched, and its `exact` form if the sketch lost anything.
    fn docs(&self, attrs: &[Attribute], exact: TokenStream) -> TokenStream {
        let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
        let exact = (self.sketch.lossy).then(|| {
            let lines = format!("\n```text\n{}\n```", text(exact));
            // Doc comments are indented by one space, which rustdoc takes off all lines alike.
            let lines = lines.split('\n').map(|line| format!(" {line}"));
            quote!(#(#[doc = #lines])*)
        });
        quote!(#(#docs)* #exact)
    }

    /// A line for each `impl` of a trait in which `name` is the trait or the type.
    fn implementations(&self, name: &Ident) -> TokenStream {
        let lines = self.blocks().filter_map(|block| {
            let (_, path, _) = block.trait_.as_ref()?;
            (path.is_ident(name) || owner(block) == *name)
                .then(|| format!(" - `{}`", heading(block)))
        });
        quote!(#[doc = ""] #(#[doc = #lines])*)
    }

    fn function(
        &mut self,
        attrs: &[Attribute],
        signature: &syn::Signature,
        outer: &[Ident],
    ) -> (TokenStream, TokenStream) {
        let sketch = self.sketch.signature(signature, outer);
        (self.docs(attrs, quote!(#signature {})), sketch)
    }

    fn item(&mut self, item: &Item) -> Option<TokenStream> {
        Some(match item {
            Item::Fn(item) if is_public(&item.vis) => {
                let (vis, (docs, sketch)) = (&item.vis, self.function(&item.attrs, &item.sig, &[]));
                quote!(#docs #vis #sketch { loop {} })
            }
            Item::Const(item) if is_public(&item.vis) => {
                let syn::ItemConst {
                    vis,
                    ident,
                    ty,
                    expr,
                    ..
                } = item;
                let sketch = self.sketch.constant(ty, ident);
                self.sketch.lossy = true;
                let docs = self.docs(&item.attrs, quote!(const #ident: #ty = #expr;));
                quote!(#docs #vis const #ident: #sketch;)
            }
            Item::Type(item) if is_public(&item.vis) => {
                let syn::ItemType {
                    vis,
                    ident,
                    generics,
                    ty,
                    ..
                } = item;
                self.sketch.generics(generics, &[]);
                let sketch = self.sketch.stored(ty);
                let used = parameters(generics).filter(|(name, _)| self.sketch.used.contains(name));
                let used =
                    used.map(|(name, ty)| ty.map_or(quote!(#name), |_| quote!(const #name: usize)));
                let docs = self.docs(&item.attrs, quote!(type #ident #generics = #ty;));
                quote!(#docs #vis type #ident<#(#used),*> = #sketch;)
            }
            Item::Enum(item) if is_public(&item.vis) => {
                let mut item = item.clone();
                item.attrs.retain(|attr| attr.path().is_ident("doc"));
                for variant in &mut item.variants {
                    variant.attrs.retain(|attr| attr.path().is_ident("doc"));
                }
                item.into_token_stream()
            }
            Item::Struct(item) if is_public(&item.vis) => self.record(item),
            Item::Trait(item) if is_public(&item.vis) => self.declared_trait(item),
            _ => return None,
        })
    }

    fn record(&mut self, item: &syn::ItemStruct) -> TokenStream {
        let (vis, name) = (&item.vis, &item.ident);
        let generics = self.sketch.generics(&item.generics, &[]);
        let mut shown = item.clone();
        shown.attrs.clear();
        let mut fields = Vec::new();
        for field in &mut shown.fields {
            let (docs, name) = (std::mem::take(&mut field.attrs), &field.ident);
            if is_public(&field.vis) && name.is_some() {
                let docs = docs.iter().filter(|attr| attr.path().is_ident("doc"));
                let ty = self.sketch.stored(&field.ty);
                fields.push(quote!(#(#docs)* pub #name: #ty,));
            } else {
                self.sketch.lossy |= is_public(&field.vis);
            }
        }
        let types = Vec::from_iter(item.generics.type_params().map(|param| &param.ident));
        let is_used = |name: &&Ident| self.sketch.used.contains(name);
        let rest = (fields.len() < item.fields.len() || !types.iter().all(is_used))
            .then(|| quote!(__rest: ::core::marker::PhantomData<(#(*const #types,)*)>));
        if let syn::Fields::Named(named) = &mut shown.fields {
            let all = std::mem::take(&mut named.named).into_iter();
            named.named = all.filter(|field| is_public(&field.vis)).collect();
        }
        let docs = self.docs(&item.attrs, shown.into_token_stream());
        let implementations = self.implementations(name);
        quote!(#docs #implementations #vis struct #name<#(#generics),*> { #(#fields)* #rest })
    }

    fn declared_trait(&mut self, item: &syn::ItemTrait) -> TokenStream {
        let (vis, name) = (&item.vis, &item.ident);
        let mut members = Vec::new();
        for member in &item.items {
            self.sketch.generics(&item.generics, &[]);
            members.push(match member {
                TraitItem::Fn(method) => {
                    let (docs, sketch) = self.function(&method.attrs, &method.sig, &[]);
                    let end = method
                        .default
                        .as_ref()
                        .map_or(quote!(;), |_| quote!({ loop {} }));
                    quote!(#docs #sketch #end)
                }
                TraitItem::Const(syn::TraitItemConst {
                    attrs, ident, ty, ..
                }) => {
                    let sketch = self.sketch.stored(ty);
                    let docs = self.docs(attrs, quote!(const #ident: #ty = _;));
                    quote!(#docs const #ident: #sketch;)
                }
                TraitItem::Type(syn::TraitItemType { attrs, ident, .. }) => {
                    let docs = self.docs(attrs, quote!());
                    quote!(#docs type #ident;)
                }
                _ => continue,
            });
        }
        self.sketch.lossy = !item.supertraits.is_empty();
        let parents = &item.supertraits;
        let docs = self.docs(&item.attrs, quote!(trait #name: #parents {}));
        let implementations = self.implementations(name);
        quote!(#docs #implementations #vis trait #name: ::core::marker::Sized { #(#members)* })
    }

    /// The `impl` header of the module's own struct or enum `name`, and the parameters it declares.
    fn header(&mut self, name: &Ident) -> Option<(TokenStream, Vec<Ident>)> {
        let generics_of = |item: &'a Item| match item {
            Item::Struct(item) if item.ident == *name => Some(&item.generics),
            Item::Enum(item) if item.ident == *name => Some(&item.generics),
            _ => None,
        };
        let names = |generics| Vec::from_iter(parameters(generics).map(|(name, _)| name.clone()));
        if let Some(generics) = self.host.iter().find_map(generics_of) {
            let (params, arguments, bounds) = generics.split_for_impl();
            return Some((
                quote!(impl #params #name #arguments #bounds),
                names(generics),
            ));
        }
        let generics = self.device.iter().copied().find_map(generics_of)?;
        let params = self.sketch.generics(generics, &[]);
        let params = quote!(#(#params),*);
        let kept = syn::parse2(quote!(<#params>)).ok()?;
        let names = Vec::from_iter(parameters(&kept).map(|(name, _)| name.clone()));
        Some((quote!(impl<#params> #name<#(#names),*>), names))
    }

    fn is_on_host(&self, owned_by: &Ident, name: &Ident) -> bool {
        self.host.iter().any(|item| match item {
            Item::Impl(block) if owner(block) == *owned_by => {
                (block.items.iter()).any(|member| public_name(member) == Some(name))
            }
            _ => false,
        })
    }

    /// The public members of all inherent blocks of one type.
    fn methods(&mut self, name: &Ident) -> Option<TokenStream> {
        let is_private = |item: &&Item| match item {
            Item::Struct(item) => item.ident == *name && !is_public(&item.vis),
            Item::Enum(item) => item.ident == *name && !is_public(&item.vis),
            _ => false,
        };
        if self.device.iter().any(is_private) {
            return None;
        }
        let (header, outer) = self.header(name).unzip();
        let (vis, outer) = (
            header.as_ref().map(|_| quote!(pub)),
            outer.unwrap_or_default(),
        );
        // Blocks for different arguments may each have a member of one name.
        let mut members: Vec<(&Ident, TokenStream, TokenStream)> = Vec::new();
        for block in self
            .blocks()
            .filter(|block| block.trait_.is_none() && owner(block) == *name)
        {
            let line = format!(" In `{}`.", heading(block));
            for member in &block.items {
                let Some(ident) = public_name(member).filter(|ident| !self.is_on_host(name, ident))
                else {
                    continue;
                };
                let (docs, item) = match member {
                    ImplItem::Fn(method) => {
                        let (docs, sketch) = self.function(&method.attrs, &method.sig, &outer);
                        (docs, quote!(#vis #sketch { loop {} }))
                    }
                    ImplItem::Const(syn::ImplItemConst {
                        attrs, ty, expr, ..
                    }) => {
                        let sketch = self.sketch.constant(ty, name);
                        let docs = self.docs(attrs, quote!(const #ident: #ty = #expr;));
                        (docs, quote!(#vis const #ident: #sketch;))
                    }
                    _ => continue,
                };
                let docs = quote!(#docs #[doc = ""] #[doc = #line] #[doc = ""]);
                match members.iter_mut().find(|(known, ..)| *known == ident) {
                    Some((_, earlier, _)) => earlier.extend(docs),
                    None => members.push((ident, docs, item)),
                }
            }
        }
        members.first()?;
        let members = members.iter().map(|(_, docs, item)| quote!(#docs #item));
        let header = header.unwrap_or_else(|| {
            let doc = format!(" What kernels can call on `{name}`. It needs no import.");
            let implementations = self.implementations(name);
            let name = format_ident!("{}Methods", name.to_string().to_upper_camel_case());
            quote!(#[doc = #doc] #implementations pub trait #name: ::core::marker::Sized)
        });
        Some(quote!(#header { #(#members)* }))
    }
}

fn public_name(member: &ImplItem) -> Option<&Ident> {
    match member {
        ImplItem::Fn(method) if is_public(&method.vis) => Some(&method.sig.ident),
        ImplItem::Const(constant) if is_public(&constant.vis) => Some(&constant.ident),
        _ => None,
    }
}
