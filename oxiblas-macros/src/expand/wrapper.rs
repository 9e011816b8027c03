//! Compiling a kernel round a user's epilogue: what the wrappers of all products share.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericParam, ItemFn, Result, Type};

use super::gather::Job;
use super::kernel;
use super::launcher::Interface;
use super::options::Options;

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

impl Wrapped<'_> {
    /// Compiles `wrapper` with the epilogue's visibility, and its generics followed by `added`.
    pub fn compile<'w>(
        &self,
        job: &Job,
        wrapper: &'w mut ItemFn,
        added: impl IntoIterator<Item = GenericParam>,
        options: &Options,
    ) -> Result<(Interface<'w>, Option<TokenStream>)> {
        wrapper.vis = self.epilogue.vis.clone();
        wrapper.sig.generics = self.epilogue.sig.generics.clone();
        wrapper.sig.generics.params.extend(added);
        kernel::compile(job, wrapper, vec![self.inner.clone().into()], options)
    }
}

#[derive(Default)]
pub struct Kernels {
    pub items: TokenStream,
    pub error: Option<TokenStream>,
}

impl Kernels {
    pub fn into_tokens(self, with_error: bool) -> TokenStream {
        let (items, error) = (self.items, self.error.filter(|_| with_error));
        quote!(#items #error)
    }
}
