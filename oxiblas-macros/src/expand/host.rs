//! The items of a module that the host gets too: constants, `const fn`s, enums and plain structs.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Ident, ImplItem, Item, parse_quote};

use super::launcher::{mentions, own};
use super::oxiblas;
use crate::program::{attribute_mentions, has_attribute};
use crate::scalar::Scalar;

/// The host's items, and those that exist only in kernels.
pub fn split(items: &[Item]) -> (TokenStream, Vec<&Item>) {
    let mut device_names: Vec<&Ident> = Vec::new();
    let mut on_host: Vec<&Item> = items.iter().collect();
    // What is built from a device-only item is one too.
    while let Some(position) = on_host
        .iter()
        .position(|item| needs_device(item, &device_names))
    {
        device_names.extend(match on_host.remove(position) {
            Item::Struct(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            Item::Const(item) => Some(&item.ident),
            Item::Fn(item) => item.sig.constness.and(Some(&item.sig.ident)),
            _ => None,
        });
    }
    let is_shared = |item: &Item| {
        !matches!(item, Item::Impl(_)) && on_host.iter().any(|host| std::ptr::eq(*host, item))
    };
    let device = items.iter().filter(|item| !is_shared(item)).collect();
    (
        on_host
            .iter()
            .map(|&item| host_item(item.clone(), items, &device_names))
            .collect(),
        device,
    )
}

/// Looks for what rustc would refuse.
struct Extensions<'a> {
    device_names: &'a [&'a Ident],
    generics: Vec<Ident>,
    in_length: bool,
    found: bool,
}

impl<'a> Extensions<'a> {
    fn within(device_names: &'a [&'a Ident], look: impl FnOnce(&mut Self)) -> bool {
        let mut search = Self {
            device_names,
            generics: Vec::new(),
            in_length: false,
            found: false,
        };
        look(&mut search);
        search.found
    }
}

impl Visit<'_> for Extensions<'_> {
    fn visit_attribute(&mut self, attr: &syn::Attribute) {
        self.found |= attr.path().is_ident("device_only") || attr.path().is_ident("unchecked");
    }

    fn visit_generics(&mut self, generics: &syn::Generics) {
        self.generics
            .extend(generics.type_params().map(|param| param.ident.clone()));
        for param in generics.const_params() {
            self.generics.push(param.ident.clone());
            self.found |= Scalar::named(&param.ty.to_token_stream().to_string()).is_none();
        }
        syn::visit::visit_generics(self, generics);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let is_generic = self.generics.contains(&path.segments[0].ident);
        self.found |= is_generic && (self.in_length || path.segments.len() > 1)
            || path
                .segments
                .iter()
                .any(|segment| self.device_names.contains(&&segment.ident));
        syn::visit::visit_path(self, path);
    }

    fn visit_type_array(&mut self, array: &syn::TypeArray) {
        self.visit_type(&array.elem);
        let outer = std::mem::replace(
            &mut self.in_length,
            !matches!(array.len, syn::Expr::Path(_)),
        );
        self.visit_expr(&array.len);
        self.in_length = outer;
    }

    fn visit_field(&mut self, field: &syn::Field) {
        self.found |= match &field.ty {
            syn::Type::Reference(to) => {
                to.lifetime.is_none() || !matches!(*to.elem, syn::Type::Slice(_))
            }
            other => matches!(other, syn::Type::Ptr(_)),
        } || mentions(field.ty.to_token_stream(), &own("Option"));
        self.visit_type(&field.ty);
    }
}

fn needs_device(item: &Item, device_names: &[&Ident]) -> bool {
    match item {
        Item::Trait(_) => true,
        Item::Fn(function) if function.sig.constness.is_none() => true,
        Item::Impl(block) => {
            block.trait_.is_some()
                || Extensions::within(device_names, |search| {
                    block
                        .attrs
                        .iter()
                        .for_each(|attr| search.visit_attribute(attr));
                    search.visit_generics(&block.generics);
                    search.visit_type(&block.self_ty);
                })
        }
        _ => Extensions::within(device_names, |search| search.visit_item(item)),
    }
}

/// Turns slices into the host's views of device memory.
pub struct HostSlices;

impl VisitMut for HostSlices {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        syn::visit_mut::visit_type_mut(self, ty);
        if let syn::Type::Reference(reference) = ty
            && let syn::Type::Slice(slice) = &*reference.elem
        {
            let (oxiblas, element) = (oxiblas(), &slice.elem);
            let view = if reference.mutability.is_some() {
                quote!(SliceMut)
            } else {
                quote!(Slice)
            };
            let lifetime = reference
                .lifetime
                .clone()
                .unwrap_or_else(|| parse_quote!('_));
            *ty = parse_quote!(#oxiblas::#view<#lifetime, #element>);
        }
    }
}

/// Drops the attributes that only kernels know.
struct WithoutUnroll;

impl VisitMut for WithoutUnroll {
    fn visit_attributes_mut(&mut self, attrs: &mut Vec<syn::Attribute>) {
        attrs.retain(|attr| !attr.path().is_ident("unroll"));
    }
}

fn host_item(mut item: Item, all: &[Item], device_names: &[&Ident]) -> TokenStream {
    WithoutUnroll.visit_item_mut(&mut item);
    match item {
        Item::Struct(item) => host_struct(item),
        Item::Enum(item) => host_enum(item),
        Item::Impl(mut block) => {
            let syn::Type::Path(path) = &*block.self_ty else {
                return TokenStream::new();
            };
            let name = &path.path.segments[0].ident;
            let is_local = all.iter().any(|item| match item {
                Item::Struct(item) => item.ident == *name,
                Item::Enum(item) => item.ident == *name,
                _ => false,
            });
            block.items.retain(|member| {
                let is_constant = matches!(member, ImplItem::Fn(f) if f.sig.constness.is_some())
                    || matches!(member, ImplItem::Const(_));
                is_constant
                    && !Extensions::within(device_names, |search| search.visit_impl_item(member))
            });
            (is_local && !block.items.is_empty())
                .then_some(block)
                .into_token_stream()
        }
        other => other.into_token_stream(),
    }
}

fn host_struct(mut item: syn::ItemStruct) -> TokenStream {
    item.fields
        .iter_mut()
        .for_each(|field| HostSlices.visit_type_mut(&mut field.ty));
    if !["C", "transparent"]
        .iter()
        .any(|word| attribute_mentions(&item.attrs, "repr", word))
    {
        item.attrs.insert(0, parse_quote!(#[repr(C)]));
    }
    let (oxiblas, name, members) = (oxiblas(), &item.ident, item.fields.members());
    let mut generics = item.generics.clone();
    for param in item.generics.type_params().map(|param| &param.ident) {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#param: #oxiblas::launch::KernelArg));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #item
        // SAFETY: kernels read these fields in this order.
        unsafe impl #parameters #oxiblas::launch::KernelArg for #name #arguments #bounds {
            fn write(&self, _launch: &mut #oxiblas::launch::Launch<'_>) {
                #(#oxiblas::launch::KernelArg::write(&self.#members, _launch);)*
            }
        }
    }
}

fn host_enum(mut item: syn::ItemEnum) -> TokenStream {
    // A launcher copies, compares and prints the enums that choose a variant.
    for needed in [
        quote!(Clone),
        quote!(Copy),
        quote!(Debug),
        quote!(PartialEq),
        quote!(Eq),
    ] {
        if !attribute_mentions(&item.attrs, "derive", &needed.to_string()) {
            item.attrs.push(parse_quote!(#[derive(#needed)]));
        }
    }
    if !has_attribute(&item.attrs, "repr") {
        item.attrs.push(parse_quote!(#[repr(u32)]));
    }
    let (oxiblas, name) = (oxiblas(), &item.ident);
    quote! {
        #item
        // SAFETY: kernels hold an enum as the position of its variant.
        unsafe impl #oxiblas::launch::KernelArg for #name {
            fn write(&self, launch: &mut #oxiblas::launch::Launch<'_>) {
                #oxiblas::launch::KernelArg::write(&(*self as u32), launch);
            }
        }
    }
}
