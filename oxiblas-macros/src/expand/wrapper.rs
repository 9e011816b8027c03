//! A kernel round a user's epilogue: what the wrappers of all products share.
//!
//! A wrapper stands in the epilogue's module, whose types it names. To keep clear of the user's
//! names, it reaches the library by full paths, starts its generics with `__`, and declares its
//! variables `mut`, which no constant can be mistaken for.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ItemFn, Type, parse_quote_spanned};

use super::kernel::Family;
use super::launcher::{Choice, finder_name};
use super::options::Options;

/// A user's epilogue, and the pieces of a kernel that calls it.
pub struct Wrapped<'a> {
    pub epilogue: &'a ItemFn,
    pub options: Options,
    /// The types of the product and of the output.
    pub entry_types: [&'a Type; 2],
    /// The type of the parameter that holds the user's arguments.
    pub arguments: TokenStream,
    /// A closure from an entry to its result.
    pub of_entry: TokenStream,
}

/// A generic parameter that a wrapper adds to the epilogue's: its declaration, and its list.
pub type Added = (syn::GenericParam, TokenStream);

/// Whether `tokens` call a method named `old`.
fn calls_old(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    let inside =
        |token: &TokenTree| matches!(token, TokenTree::Group(group) if calls_old(group.stream()));
    tokens.iter().any(inside)
        || tokens.windows(3).any(|call| {
            matches!(call, [TokenTree::Punct(dot), TokenTree::Ident(name), TokenTree::Group(_)]
                if dot.as_char() == '.' && name == "old")
        })
}

impl Wrapped<'_> {
    /// A hint that it reads the old entries. That only starts a prefetch, so a call that hides in
    /// another function is still right.
    pub fn reads_output(&self) -> bool {
        calls_old(self.epilogue.block.to_token_stream())
    }

    /// The kernels that take `parameters` and then the user's arguments, and run `body`.
    pub fn family(
        &self,
        label: &'static str,
        added: Vec<Added>,
        parameters: TokenStream,
        body: TokenStream,
    ) -> Family {
        let (name, arguments) = (&self.epilogue.sig.ident, &self.arguments);
        let mut function: ItemFn = parse_quote_spanned! {name.span()=>
            unsafe fn #name(#parameters, mut epilogue: #arguments) { #body }
        };
        function.sig.generics = self.epilogue.sig.generics.clone();
        let mut options = self.options.clone();
        for (parameter, list) in added {
            function.sig.generics.params.push(parameter);
            let (name, _) = (crate::check::parameters(&function.sig.generics).last())
                .expect("one was just added");
            options.lists.push((name.clone(), list));
        }
        Family {
            label,
            function,
            options,
        }
    }

    /// The host's search for a kernel of a family, by the arguments of the added parameters.
    pub fn find(&self, label: &str, more_types: TokenStream, more: TokenStream) -> TokenStream {
        let Choice { types, values, .. } = Choice::of(&self.epilogue.sig.generics);
        let find = finder_name(label);
        quote!(Self::#find::<#(#types,)* #more_types>(#(#values,)* #more))
    }
}
