//! Signatures that rustdoc accepts, whatever a device item's own is.
//!
//! That may name types which the host lacks, or go beyond Rust. So every named type and trait
//! becomes a stand-in of the same name, and what stable Rust cannot say is left out.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericArgument, GenericParam, Ident, PathArguments, Type, TypeParamBound};

use crate::scalar::Scalar;

/// The most generic arguments of a stand-in.
const ARGUMENTS: usize = 8;

#[derive(Default)]
pub struct Sketch {
    types: BTreeSet<Ident>,
    traits: BTreeSet<Ident>,
    /// The type parameters that the current item declares, and its const parameters of `usize`.
    declared: Vec<Ident>,
    lengths: Vec<Ident>,
    /// Those of them that its types have named.
    pub used: Vec<Ident>,
    /// The current item has lost something.
    pub lossy: bool,
    /// What references are written with, and how many have been.
    lifetime: Option<TokenStream>,
    references: usize,
    in_static: bool,
}

fn is_scalar(ty: &Type) -> bool {
    Scalar::named(&ty.to_token_stream().to_string()).is_some()
}

impl Sketch {
    /// The module that holds the stand-ins.
    pub fn stand_ins(self) -> TokenStream {
        let (types, traits) = (self.types.iter(), self.traits.iter());
        let names = Vec::from_iter((0..ARGUMENTS).map(|at| format_ident!("__{at}")));
        let marker = quote!(::core::marker::PhantomData);
        let generics =
            quote!(<#(#names: ?::core::marker::Sized = ()),*>(pub #marker<(#(#marker<#names>),*)>));
        quote! {
            #[doc(hidden)]
            #[allow(warnings, missing_docs)]
            pub mod __kernel {
                pub mod types { #(pub struct #types #generics;)* }
                pub mod traits { #(pub trait #traits {})* }
            }
        }
    }

    pub fn stand_in(&mut self, name: &Ident) -> TokenStream {
        self.types.insert(name.clone());
        quote!(__kernel::types::#name)
    }

    fn lost(&mut self, kind: &str) -> TokenStream {
        self.lossy = true;
        self.stand_in(&format_ident!("{kind}"))
    }

    pub fn ty(&mut self, ty: &Type) -> TokenStream {
        match ty {
            _ if is_scalar(ty) => quote!(#ty),
            Type::Path(path) => match path.path.get_ident() {
                // A parameter might not live as long as a stored reference says.
                Some(name) if name == "Self" && self.in_static => self.lost("Type"),
                Some(name) if name == "Self" || self.declared.contains(name) && !self.in_static => {
                    self.used.push(name.clone());
                    quote!(#name)
                }
                _ => self.named(&path.path),
            },
            Type::Reference(to) => {
                self.references += 1;
                let (target, lifetime, mutable) =
                    (self.ty(&to.elem), &self.lifetime, to.mutability);
                quote!(&#lifetime #mutable #target)
            }
            Type::Ptr(to) => {
                let (target, constant, mutable) =
                    (self.ty(&to.elem), to.const_token, to.mutability);
                quote!(*#constant #mutable #target)
            }
            Type::Slice(slice) => {
                let element = self.ty(&slice.elem);
                quote!([#element])
            }
            Type::Array(array) => {
                let (element, length) = (self.ty(&array.elem), &array.len);
                let text = length.to_token_stream().to_string();
                let parameter = self.lengths.iter().find(|name| **name == text);
                if parameter.is_some() || text.parse::<usize>().is_ok() {
                    self.used.extend(parameter.cloned());
                    return quote!([#element; #length]);
                }
                let array = self.lost("Array");
                quote!(#array<#element>)
            }
            Type::Tuple(tuple) => {
                let parts = tuple.elems.iter().map(|part| self.ty(part));
                quote!((#(#parts,)*))
            }
            Type::Paren(syn::TypeParen { elem, .. }) | Type::Group(syn::TypeGroup { elem, .. }) => {
                self.ty(elem)
            }
            Type::ImplTrait(_) => self.lost("Closure"),
            _ => self.lost("Type"),
        }
    }

    fn named(&mut self, path: &syn::Path) -> TokenStream {
        let last = &path.segments[path.segments.len() - 1];
        self.lossy |= path.segments.len() > 1;
        let mut arguments = Vec::new();
        if let PathArguments::AngleBracketed(written) = &last.arguments {
            for argument in written.args.iter().take(ARGUMENTS) {
                match argument {
                    GenericArgument::Lifetime(_) => {}
                    GenericArgument::Type(ty) => arguments.push(self.ty(ty)),
                    _ => arguments.push(self.lost("Constant")),
                }
            }
        }
        let name = self.stand_in(&last.ident);
        quote!(#name<#(#arguments),*>)
    }

    /// The type of a field or alias, where no lifetime can be left out.
    pub fn stored(&mut self, ty: &Type) -> TokenStream {
        let has_reference = ty.to_token_stream().to_string().contains('&');
        self.lossy |= has_reference;
        let outer = std::mem::replace(&mut self.in_static, has_reference);
        let ty = self.with_lifetime(Some(quote!('static)), ty);
        self.in_static = outer;
        ty
    }

    fn with_lifetime(&mut self, lifetime: Option<TokenStream>, ty: &Type) -> TokenStream {
        let outer = std::mem::replace(&mut self.lifetime, lifetime);
        let ty = self.ty(ty);
        self.lifetime = outer;
        ty
    }

    fn bounds<'b>(&mut self, bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> TokenStream {
        let mut sketched = Vec::new();
        for bound in bounds {
            let TypeParamBound::Trait(bound) = bound else {
                continue;
            };
            let last = &bound.path.segments[bound.path.segments.len() - 1];
            let name = &last.ident;
            match &last.arguments {
                PathArguments::Parenthesized(call) => {
                    let references = self.references;
                    let inputs = Vec::from_iter(call.inputs.iter().map(|input| self.ty(input)));
                    let output = match &call.output {
                        syn::ReturnType::Default => None,
                        syn::ReturnType::Type(_, ty) => Some(self.stored(ty)),
                    };
                    let output = output.iter();
                    self.references = references;
                    sketched.push(quote!(#name(#(#inputs),*) #(-> #output)*));
                }
                arguments => {
                    self.lossy |= !arguments.is_none();
                    self.traits.insert(name.clone());
                    sketched.push(quote!(__kernel::traits::#name));
                }
            }
        }
        quote!(#(#sketched)+*)
    }

    /// Starts an item, inside an `impl` that declares the parameters `outer`.
    pub fn generics(&mut self, generics: &syn::Generics, outer: &[Ident]) -> Vec<TokenStream> {
        self.lossy = generics.where_clause.is_some();
        let is_new = |name: &&Ident| !outer.contains(name);
        let types = generics.type_params().map(|param| &param.ident);
        self.declared = types.filter(is_new).cloned().collect();
        (self.lengths, self.used) = (Vec::new(), Vec::new());
        let mut params = Vec::new();
        for param in &generics.params {
            match param {
                GenericParam::Type(param) if is_new(&&param.ident) => {
                    let (name, bounds) = (&param.ident, self.bounds(&param.bounds));
                    params.push(quote!(#name: #bounds));
                }
                GenericParam::Const(syn::ConstParam { ident, ty, .. })
                    if is_new(&ident) && is_scalar(ty) =>
                {
                    let is_length = ty.to_token_stream().to_string() == "usize";
                    self.lengths.extend(is_length.then(|| ident.clone()));
                    params.push(quote!(const #ident: #ty));
                }
                _ => self.lossy = true,
            }
        }
        params
    }

    pub fn signature(&mut self, signature: &syn::Signature, outer: &[Ident]) -> TokenStream {
        let mut generics = self.generics(&signature.generics, outer);
        self.references = 0;
        let mut inputs = Vec::new();
        for input in &signature.inputs {
            inputs.push(match input {
                FnArg::Receiver(receiver) if receiver.reference.is_some() => {
                    let mutable = receiver.mutability;
                    quote!(&#mutable self)
                }
                FnArg::Receiver(_) => quote!(self),
                FnArg::Typed(typed) => {
                    let name = match &*typed.pat {
                        syn::Pat::Ident(name) => name.ident.to_token_stream(),
                        _ => {
                            self.lossy = true;
                            quote!(_)
                        }
                    };
                    match &*typed.ty {
                        Type::ImplTrait(closure) => {
                            let bounds = self.bounds(&closure.bounds);
                            quote!(#name: impl #bounds)
                        }
                        other => {
                            let ty = self.ty(other);
                            quote!(#name: #ty)
                        }
                    }
                }
            });
        }
        let borrows_self = signature
            .receiver()
            .is_some_and(|it| it.reference.is_some());
        let lifetime = (!borrows_self && self.references != 1).then(|| quote!('a));
        self.references = 0;
        let output = match &signature.output {
            syn::ReturnType::Default => None,
            syn::ReturnType::Type(_, ty) => Some(self.with_lifetime(lifetime.clone(), ty)),
        };
        generics.splice(..0, lifetime.filter(|_| self.references > 0));
        let (unsafety, name, output) = (signature.unsafety, &signature.ident, output.iter());
        quote!(#unsafety fn #name<#(#generics),*>(#(#inputs),*) #(-> #output)*)
    }

    /// A constant's type and a value of it. rustdoc would evaluate the true one, and may not know how.
    pub fn constant(&mut self, ty: &Type, own_name: &Ident) -> TokenStream {
        self.generics(&syn::Generics::default(), &[]);
        let name = match ty {
            Type::Path(path) if path.path.is_ident("Self") => self.stand_in(own_name),
            Type::Path(path) if let Some(name) = path.path.get_ident() => self.stand_in(name),
            _ => self.lost("Value"),
        };
        quote!(#name = #name(::core::marker::PhantomData))
    }
}
