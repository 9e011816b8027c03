//! The host's side of a kernel: its PTX constants, the choice of a variant, and the launch.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{FnArg, ItemFn, Type, parse_quote};

use super::host::HostSlices;
use super::kernel::parameter_names;
use super::oxiblas;
use super::variants::{Axis, Choices, Variant};
use crate::types::Ty;

pub struct Interface<'f> {
    pub function: &'f ItemFn,
    pub axes: Vec<Axis>,
    pub variants: Vec<Variant>,
    /// A `Kernel` for each variant, or none after an error.
    pub kernels: Vec<TokenStream>,
}

/// A name that the user's own cannot collide with.
pub fn own(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(found) => found == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// The host's form of a function's parameters.
pub struct Parameters {
    /// The lifetimes and const parameters that the types need.
    pub lifetimes: Vec<TokenStream>,
    pub constants: Vec<TokenStream>,
    pub declarations: Vec<TokenStream>,
    /// Each parameter as a `KernelArg`.
    pub values: Vec<TokenStream>,
    pub bounds: Vec<TokenStream>,
}

impl Parameters {
    /// Those of `function` after the first `skipped`.
    pub fn of(function: &ItemFn, skipped: usize) -> Self {
        let (oxiblas, generics) = (oxiblas(), &function.sig.generics);
        let types: Vec<&Type> = (function.sig.inputs.iter())
            .map(|input| match input {
                FnArg::Typed(typed) => &*typed.ty,
                FnArg::Receiver(receiver) => &*receiver.ty,
            })
            .collect();
        let is_used = |name| mentions(quote!(#(#types)*), name);
        let mut this = Self {
            lifetimes: generics
                .lifetimes()
                .map(ToTokens::to_token_stream)
                .collect(),
            constants: generics
                .const_params()
                .filter(|param| is_used(&param.ident))
                .map(ToTokens::to_token_stream)
                .collect(),
            declarations: Vec::new(),
            values: Vec::new(),
            bounds: Vec::new(),
        };
        for param in generics.type_params().filter(|param| is_used(&param.ident)) {
            let name = &param.ident;
            let real = mentions(param.bounds.to_token_stream(), &own("Real"))
                .then(|| quote!(+ #oxiblas::Real));
            this.bounds
                .push(quote!(#name: #oxiblas::bytemuck::Pod + #oxiblas::launch::KernelArg #real));
        }
        for (name, written) in parameter_names(function).iter().zip(&types).skip(skipped) {
            let mut ty = (*written).clone();
            if let Type::Reference(reference) = &mut ty {
                let lifetime = syn::Lifetime::new(
                    &format!("'slice{}", this.lifetimes.len()),
                    Span::call_site(),
                );
                this.lifetimes.push(lifetime.to_token_stream());
                reference.lifetime = Some(lifetime);
            }
            HostSlices.visit_type_mut(&mut ty);
            // A type that is no argument is reported once, by the compiler.
            if matches!(ty, Type::Reference(_) | Type::Ptr(_) | Type::ImplTrait(_)) {
                this.declarations.push(quote!(#name: #ty));
            } else if matches!(written, Type::Reference(_)) {
                this.declarations
                    .push(quote!(#name: impl ::core::convert::Into<#ty>));
                this.values
                    .push(quote!(::core::convert::Into::<#ty>::into(#name)));
            } else {
                this.declarations.push(quote!(#name: #ty));
                this.values.push(quote!(#name));
            }
        }
        this
    }
}

impl Interface<'_> {
    pub fn type_names(&self) -> Vec<&Ident> {
        self.axes
            .iter()
            .filter(|axis| matches!(axis.choices, Choices::Types(_)))
            .map(|axis| &axis.name)
            .collect()
    }

    /// The name and type of the host's argument for each const parameter.
    pub fn constant_arguments(&self) -> Vec<(Ident, &Type)> {
        let argument = |axis: &'_ Axis| own(&format!("{}_value", axis.name).to_lowercase());
        (self.axes.iter())
            .filter_map(|axis| match &axis.choices {
                Choices::Constants(ty, _) => Some((argument(axis), &**ty)),
                Choices::Types(_) => None,
            })
            .collect()
    }

    fn variant_type(&self) -> Ident {
        let name = &self.function.sig.ident;
        format_ident!(
            "{}Variant",
            name.to_string().to_upper_camel_case(),
            span = name.span()
        )
    }

    /// The type that stands for the function, with its PTX and its list of kernels.
    pub fn variants(&self) -> TokenStream {
        let ItemFn {
            attrs, vis, sig, ..
        } = self.function;
        let (oxiblas, name, kernels) = (oxiblas(), &sig.ident, &self.kernels);
        let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
        let count = kernels.len();
        let constants = self.variants.iter().enumerate().map(|(index, variant)| {
            let (constant, doc) = match variant.suffix.is_empty() {
                true => ("PTX".into(), "The kernel's PTX.".into()),
                false => (
                    variant.suffix.to_uppercase(),
                    format!("The PTX for `{}`.", variant.description),
                ),
            };
            let constant = Ident::new(&constant, Span::call_site());
            let text = if index < count {
                quote!(Self::kernels()[#index].ptx)
            } else {
                quote!("")
            };
            quote!(#[doc = #doc] pub const #constant: &'static str = #text;)
        });
        let finder = (!self.axes.is_empty()).then(|| self.finder());
        quote! {
            #(#docs)*
            #[allow(non_camel_case_types, dead_code)]
            #vis enum #name {}

            #[allow(dead_code)]
            impl #name {
                #(#constants)*

                /// Every variant that was compiled.
                pub const fn kernels() -> &'static [#oxiblas::kernel::Kernel] {
                    #[allow(unused_imports)]
                    use #oxiblas::kernel::{Arch, Check, CheckKind, Kernel, Location, Param, Print};
                    static KERNELS: [Kernel; #count] = [#(#kernels),*];
                    &KERNELS
                }

                #finder
            }
        }
    }

    /// A private function from generic arguments to the kernel compiled for them.
    fn finder(&self) -> TokenStream {
        let (oxiblas, types) = (oxiblas(), self.type_names());
        let (values, value_types): (Vec<_>, Vec<_>) = self.constant_arguments().into_iter().unzip();
        let (mut keys, mut formats, mut shown) = (Vec::new(), Vec::new(), Vec::new());
        let mut next_value = values.iter();
        for Axis { name, choices } in &self.axes {
            if let Choices::Types(listed) = choices {
                let id = quote!(::core::any::TypeId::of);
                keys.push(quote!([#(#id::<#listed>()),*].iter().position(|listed| *listed == #id::<#name>())));
                formats.push(format!("{name} = {{}}"));
                shown.push(quote!(::core::any::type_name::<#name>()));
            } else {
                let value = next_value.next();
                keys.push(quote!(#value as i128));
                formats.push(format!("{name} = {{:?}}"));
                shown.push(quote!(#value));
            }
        }
        let arms = self.variants.iter().enumerate().map(|(index, variant)| {
            let patterns = variant
                .args
                .iter()
                .zip(&variant.positions)
                .map(|(arg, position)| match arg {
                    Ty::Const(value) => Literal::i128_unsuffixed(*value).into_token_stream(),
                    _ => quote!(::core::option::Option::Some(#position)),
                });
            quote!((#(#patterns,)*) => #index,)
        });
        let (kernel, format) = (self.function.sig.ident.to_string(), formats.join(", "));
        quote! {
            #[allow(unreachable_code, clippy::all)]
            fn find<#(#types: 'static),*>(#(#values: #value_types),*) -> #oxiblas::Result<&'static #oxiblas::kernel::Kernel> {
                let index: usize = match (#(#keys,)*) {
                    #(#arms)*
                    _ => {
                        let requested = ::std::format!(#format, #(#shown),*);
                        return ::core::result::Result::Err(#oxiblas::Error::NoVariant { kernel: #kernel, requested });
                    }
                };
                ::core::result::Result::Ok(&Self::kernels()[index])
            }
        }
    }
}

/// `launch`: on the kernel's own type if it has no generics, and otherwise on a chosen variant.
pub fn launch_method(interface: &Interface) -> TokenStream {
    let ItemFn { vis, sig, .. } = interface.function;
    let (oxiblas, name, unsafety) = (oxiblas(), &sig.ident, &sig.unsafety);
    let Parameters {
        lifetimes,
        constants,
        declarations,
        values,
        bounds,
    } = Parameters::of(interface.function, 0);
    let (stream, grid, launch) = (own("stream"), own("grid"), own("launch"));
    let is_generic = !interface.axes.is_empty();
    let (receiver, kernel): (Option<FnArg>, _) = match is_generic {
        true => (Some(parse_quote!(self)), quote!(self.kernel)),
        false => (None, quote!(&Self::kernels()[0])),
    };
    let receiver = receiver.iter();
    let safety = unsafety.map(
        |_| quote!(#[doc = "\n# Safety\nThe arguments and the grid meet the kernel's conditions."]),
    );
    let method = quote! {
        /// Starts the kernel on a stream or device, and returns without waiting for it.
        #safety
        #[allow(clippy::too_many_arguments, unused_variables, unused_mut)]
        pub #unsafety fn launch<#(#lifetimes,)* #(#constants),*>(
            #(#receiver,)*
            #stream: &impl #oxiblas::AsStream,
            #grid: #oxiblas::Grid,
            #(#declarations),*
        ) -> #oxiblas::Result<()> where #(#bounds),* {
            let mut #launch = #oxiblas::launch::Launch::new(#kernel, #oxiblas::AsStream::as_stream(#stream));
            #(#launch.arg(&#values);)*
            // SAFETY: the arguments have the kernel's types, and a safe kernel checks its accesses.
            unsafe { #launch.submit(#grid) }
        }
    };
    if !is_generic {
        return quote!(#[allow(dead_code)] impl #name { #method });
    }

    let (variant, types) = (interface.variant_type(), interface.type_names());
    let (choices, choice_types): (Vec<_>, Vec<_>) =
        interface.constant_arguments().into_iter().unzip();
    let doc = format!("One variant of the kernel `{name}`, ready to launch.");
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, Debug)]
        #[allow(dead_code)]
        #vis struct #variant<#(#types),*> {
            kernel: &'static #oxiblas::kernel::Kernel,
            types: ::core::marker::PhantomData<fn() -> (#(#types,)*)>,
        }

        #[allow(dead_code)]
        impl #name {
            /// The variant for these types and, in order, these values of the const parameters.
            #[allow(clippy::too_many_arguments)]
            pub fn variant<#(#types: 'static),*>(#(#choices: #choice_types),*) -> #oxiblas::Result<#variant<#(#types),*>> {
                Self::find::<#(#types),*>(#(#choices),*).map(|kernel| #variant { kernel, types: ::core::marker::PhantomData })
            }
        }

        #[allow(dead_code)]
        impl<#(#types),*> #variant<#(#types),*> {
            /// Its PTX, and what else the compiler recorded.
            pub fn kernel(&self) -> &'static #oxiblas::kernel::Kernel {
                self.kernel
            }

            #method
        }
    }
}
