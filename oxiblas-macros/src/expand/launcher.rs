//! The host's side of a kernel: its PTX constants, the choice of a variant, and the launch.

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{FnArg, Generics, ItemFn, Type};

use super::host::HostSlices;
use super::kernel::parameter_names;
use super::oxiblas;
use super::variants::{Axis, Choices, Variant, joined};
use crate::types::Ty;

/// What a family of kernels was compiled to.
pub struct Interface {
    pub label: &'static str,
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

/// The generic parameters of a function, as the host chooses them.
pub struct Choice {
    pub types: Vec<Ident>,
    /// An argument for each const parameter, and its declaration.
    pub values: Vec<Ident>,
    pub declarations: Vec<TokenStream>,
}

impl Choice {
    pub fn of(generics: &Generics) -> Self {
        let values: Vec<Ident> = (generics.const_params())
            .map(|param| value_name(&param.ident))
            .collect();
        let types = generics.const_params().map(|param| &param.ty);
        Self {
            types: generics.type_params().map(|p| p.ident.clone()).collect(),
            declarations: (values.iter().zip(types))
                .map(|(name, ty)| quote!(#name: #ty))
                .collect(),
            values,
        }
    }
}

fn value_name(parameter: &Ident) -> Ident {
    own(&format!("{parameter}_value").to_lowercase())
}

/// The private function that finds a kernel of the family `label`.
pub fn finder_name(label: &str) -> Ident {
    own(&joined(&["find", label]))
}

/// The type that stands for `function`, as `definition`, with the PTX and the list of all kernels.
pub fn declare(
    function: &ItemFn,
    definition: TokenStream,
    interfaces: &[Interface],
) -> TokenStream {
    let (oxiblas, vis, name) = (oxiblas(), &function.vis, &function.sig.ident);
    let docs = (function.attrs.iter()).filter(|attr| attr.path().is_ident("doc"));
    let (mut members, mut kernels) = (TokenStream::new(), Vec::new());
    for interface in interfaces {
        members.extend(interface.constants(kernels.len()));
        members.extend(interface.finder(name, kernels.len()));
        kernels.extend(&interface.kernels);
    }
    let count = kernels.len();
    quote! {
        #(#docs)*
        #[derive(Clone, Copy, Debug)]
        #[allow(non_camel_case_types, dead_code)]
        #vis #definition

        #[allow(dead_code)]
        impl #name {
            #members

            /// Every variant that was compiled.
            pub const fn kernels() -> &'static [#oxiblas::kernel::Kernel] {
                #[allow(unused_imports)]
                use #oxiblas::kernel::{Arch, Check, CheckKind, Kernel, Location, Param, Print};
                static KERNELS: [Kernel; #count] = [#(#kernels),*];
                &KERNELS
            }
        }
    }
}

impl Interface {
    /// The PTX of each variant. The kernels are in the list from position `first` on.
    fn constants(&self, first: usize) -> TokenStream {
        let constant = |(index, variant): (usize, &Variant)| {
            let constant = match joined(&[self.label, &variant.suffix]) {
                name if name.is_empty() => "PTX".into(),
                name => name.to_uppercase(),
            };
            let doc = match variant.suffix.is_empty() {
                true => "The kernel's PTX.".into(),
                false => format!("The PTX for `{}`.", variant.description),
            };
            let text = match (self.kernels.is_empty(), first + index) {
                (true, _) => quote!(""),
                (false, index) => quote!(Self::kernels()[#index].ptx),
            };
            let constant = format_ident!("{constant}");
            quote!(#[doc = #doc] pub const #constant: &'static str = #text;)
        };
        self.variants.iter().enumerate().map(constant).collect()
    }

    /// A private function from generic arguments to the kernel compiled for them.
    fn finder(&self, kernel: &Ident, first: usize) -> TokenStream {
        let (mut types, mut values) = (Vec::new(), Vec::new());
        let (mut keys, mut formats, mut shown) = (Vec::new(), Vec::new(), Vec::new());
        for axis @ Axis { name, choices } in &self.axes {
            match choices {
                Choices::Types(listed) => {
                    let id = quote!(::core::any::TypeId::of);
                    keys.push(quote!([#(#id::<#listed>()),*].iter().position(|listed| *listed == #id::<#name>())));
                    formats.push(format!("{} = {{}}", axis.shown()));
                    shown.push(quote!(::core::any::type_name::<#name>()));
                    types.push(name);
                }
                Choices::Constants(ty, _) => {
                    let value = value_name(name);
                    keys.push(quote!(#value as i128));
                    formats.push(format!("{} = {{:?}}", axis.shown()));
                    shown.push(quote!(#value));
                    values.push(quote!(#value: #ty));
                }
            }
        }
        let arms = (first..).zip(&self.variants).map(|(index, variant)| {
            let patterns = variant
                .args
                .iter()
                .zip(&variant.positions)
                .map(|(arg, position)| match arg {
                    Ty::Const(value) => Literal::i128_unsuffixed(*value).into_token_stream(),
                    _ => quote!(::core::option::Option::Some(#position)),
                });
            quote!((#(#patterns,)*) => ::core::result::Result::Ok(&Self::kernels()[#index]),)
        });
        let (oxiblas, find) = (oxiblas(), finder_name(self.label));
        let (kernel, format) = (kernel.to_string(), formats.join(", "));
        quote! {
            #[allow(unreachable_patterns, clippy::all)]
            fn #find<#(#types: 'static),*>(#(#values),*) -> #oxiblas::Result<&'static #oxiblas::kernel::Kernel> {
                match (#(#keys,)*) {
                    #(#arms)*
                    _ => ::core::result::Result::Err(#oxiblas::Error::NoVariant {
                        kernel: #kernel,
                        requested: ::std::format!(#format, #(#shown),*),
                    }),
                }
            }
        }
    }
}

/// A kernel's type and its `launch`. If it has generics, each value of the type is a variant.
pub fn kernel(function: &ItemFn, interfaces: &[Interface]) -> TokenStream {
    let (oxiblas, name, unsafety) = (oxiblas(), &function.sig.ident, &function.sig.unsafety);
    let Parameters {
        lifetimes,
        constants,
        declarations,
        values,
        bounds,
    } = Parameters::of(function, 0);
    let (stream, grid, launch) = (own("stream"), own("grid"), own("launch"));
    let is_generic = !interfaces[0].axes.is_empty();
    let (receiver, kernel) = match is_generic {
        true => (quote!(self,), quote!(self.kernel())),
        false => (quote!(), quote!(&Self::kernels()[0])),
    };
    let safety = unsafety.map(
        |_| quote!(#[doc = "\n# Safety\nThe arguments and the grid meet the kernel's conditions."]),
    );
    let method = quote! {
        /// Starts the kernel on a stream or device, and returns without waiting for it.
        #safety
        #[allow(clippy::too_many_arguments, unused_variables, unused_mut)]
        pub #unsafety fn launch<#(#lifetimes,)* #(#constants),*>(
            #receiver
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
        let declared = declare(function, quote!(enum #name {}), interfaces);
        return quote!(#declared #[allow(dead_code)] impl #name { #method });
    }

    let Choice {
        types,
        values,
        declarations,
    } = Choice::of(&function.sig.generics);
    let chosen = quote!(#oxiblas::dsl::Chosen);
    let definition =
        quote!(struct #name<#(#types = ()),*> { chosen: #chosen<(Self, #(#types),*)> });
    let declared = declare(function, definition, interfaces);
    quote! {
        #declared

        #[allow(dead_code)]
        impl #name {
            /// The variant for these types and, in order, these values of the const parameters.
            #[allow(clippy::too_many_arguments)]
            pub fn variant<#(#types: 'static),*>(#(#declarations),*) -> #oxiblas::Result<#name<#(#types),*>> {
                // SAFETY: it is the kernel that was compiled for these types.
                Self::find::<#(#types),*>(#(#values),*).map(|kernel| #name { chosen: unsafe { #chosen::new(kernel) } })
            }
        }

        #[allow(dead_code)]
        impl<#(#types),*> #name<#(#types),*> {
            /// The variant's PTX, and what else the compiler recorded.
            pub fn kernel(&self) -> &'static #oxiblas::kernel::Kernel {
                self.chosen.kernel()
            }

            #method
        }
    }
}
