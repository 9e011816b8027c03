//! The attributes: from the user's item to the code that replaces it.

mod dense;
mod descriptor;
mod epilogue;
#[cfg(test)]
mod fuzz;
mod gather;
mod host;
mod kernel;
mod launcher;
mod listing;
mod module;
mod options;
mod planar;
mod screen;
mod sketch;
mod sparse;
mod variants;
mod wrapper;

use proc_macro_crate::FoundCrate;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Error, Result};

use gather::Job;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Module,
    Epilogue,
}

/// Whatever name the user's manifest gives the `oxiblas` crate.
pub fn crate_name() -> String {
    match proc_macro_crate::crate_name("oxiblas") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "oxiblas".into(),
    }
}

/// The path of that crate.
pub fn oxiblas() -> TokenStream {
    let name = Ident::new(&crate_name(), Span::call_site());
    quote!(::#name)
}

pub fn start(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    if let Err(error) = screen::screen(quote!(#options; #item)) {
        return error.into_compile_error();
    }
    let job = Job::new(kind, options, item);
    // The host's copy of a module waits for no other, so that it survives their errors.
    let host = match kind {
        Kind::Module => module::host_copy(&job),
        Kind::Kernel | Kind::Epilogue => Ok(TokenStream::new()),
    };
    let expansion = host.and_then(|host| advance(&job).map(|rest| quote!(#host #rest)));
    expansion.unwrap_or_else(Error::into_compile_error)
}

pub fn resume(state: TokenStream) -> TokenStream {
    read(state)
        .and_then(|job| advance(&job))
        .unwrap_or_else(Error::into_compile_error)
}

pub fn document(state: TokenStream) -> TokenStream {
    read(state)
        .and_then(|job| module::document(&job))
        .unwrap_or_else(Error::into_compile_error)
}

fn read(state: TokenStream) -> Result<Job> {
    Job::read(state).ok_or_else(|| Error::new(Span::call_site(), "only oxiblas's macros call this"))
}

fn advance(job: &Job) -> Result<TokenStream> {
    match (job.next_request()?, job.kind) {
        (Some(request), _) => Ok(request),
        (None, Kind::Module) => module::carrier(job),
        (None, Kind::Kernel) => kernel::expand(job),
        (None, Kind::Epilogue) => epilogue::expand(job),
    }
}
