//! Collecting the tokens of the modules that an item uses.
//!
//! A macro sees only its own input. So each `#[gpu_module]` leaves a *carrier*: a `macro_rules!`
//! under the module's name, which appends that module and those it uses to a [`Job`] and hands it
//! back to `__resume!`.

use std::collections::BTreeSet;

use proc_macro2::{Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitBool, LitInt, Result};

use super::options::Options;
use super::{Kind, oxiblas};
use crate::program::Source;

/// The modules of `oxiblas::dsl` whose items are in scope everywhere.
const PRELUDE: [&str; 7] = [
    "primitive",
    "number",
    "bits",
    "half",
    "complex",
    "elementary",
    "view",
];

/// Those whose names are. Each is fetched only where a path starts with it.
const LIBRARY: &[&str] = &[
    "array", "atomic", "block", "cluster", "copy", "grid", "mbarrier", "mma", "shared", "thread",
    "tma", "warp", "wgmma",
];

const KINDS: [Kind; 3] = [Kind::Kernel, Kind::Module, Kind::Epilogue];

/// An attribute's input, and the modules that have arrived so far.
pub struct Job {
    pub kind: Kind,
    pub options: TokenStream,
    pub item: TokenStream,
    /// One for each request, in order. The first module of each is the one asked for.
    pub deliveries: Vec<Vec<Module>>,
}

/// A module as its carrier holds it.
#[derive(Clone)]
pub struct Module {
    /// The name of its carrier, which no other module shares.
    pub id: Ident,
    pub name: Ident,
    pub track_caller: bool,
    /// The ids of the modules that it lists in `uses`.
    pub uses: Vec<Ident>,
    /// The names from [`LIBRARY`] that it mentions.
    pub library: Vec<Ident>,
    pub items: TokenStream,
}

/// The names from [`LIBRARY`] that stand before a `::`.
pub fn library_mentions(tokens: TokenStream) -> Vec<Ident> {
    let mut found = BTreeSet::new();
    let mut pending = vec![tokens];
    while let Some(stream) = pending.pop() {
        let mut previous = None;
        for token in stream {
            match (&token, &previous) {
                (TokenTree::Group(group), _) => pending.push(group.stream()),
                (TokenTree::Punct(punct), Some(TokenTree::Ident(name)))
                    if punct.as_char() == ':' && punct.spacing() == proc_macro2::Spacing::Joint =>
                {
                    found.extend(LIBRARY.iter().copied().find(|known| name == known));
                }
                _ => {}
            }
            previous = Some(token);
        }
    }
    found
        .into_iter()
        .map(|name| Ident::new(name, Span::call_site()))
        .collect()
}

impl Job {
    pub fn new(kind: Kind, options: TokenStream, item: TokenStream) -> Self {
        Self {
            kind,
            options,
            item,
            deliveries: Vec::new(),
        }
    }

    pub fn options(&self) -> Result<Options> {
        Options::parse(self.kind, self.options.clone())
    }

    /// The paths of the modules that the item's own names come from.
    fn used_paths(&self) -> Result<Vec<TokenStream>> {
        let mut paths: Vec<_> = self
            .options()?
            .uses
            .iter()
            .map(ToTokens::to_token_stream)
            .collect();
        if self.options()?.sparse.is_some() {
            paths.extend(super::sparse::modules());
        } else if self.kind == Kind::Epilogue {
            paths.extend(super::dense::modules());
            paths.extend(super::planar::modules(&self.options()?));
        }
        Ok(paths)
    }

    /// The call of the next carrier, if a module is still missing.
    pub fn next_request(&self) -> Result<Option<TokenStream>> {
        let oxiblas = oxiblas();
        let mut paths = self.used_paths()?;
        // The library is added where a kernel is compiled, and so is carried by no other module.
        if self.kind != Kind::Module {
            let own = library_mentions(
                self.options
                    .clone()
                    .into_iter()
                    .chain(self.item.clone())
                    .collect(),
            );
            let mut names = PRELUDE
                .map(|name| Ident::new(name, Span::call_site()))
                .to_vec();
            for name in own.iter().chain(
                self.deliveries
                    .iter()
                    .flatten()
                    .flat_map(|module| &module.library),
            ) {
                if !names.contains(name) {
                    names.push(name.clone());
                }
            }
            paths.extend(names.iter().map(|name| quote!(#oxiblas::dsl::#name)));
        }
        Ok(paths
            .get(self.deliveries.len())
            .map(|path| quote!(#path! { [#oxiblas::__resume] #self })))
    }

    /// Every module that has arrived, once.
    pub fn modules(&self) -> Vec<&Module> {
        let mut modules: Vec<&Module> = Vec::new();
        for module in self.deliveries.iter().flatten() {
            if modules.iter().all(|known| known.id != module.id) {
                modules.push(module);
            }
        }
        modules
    }

    /// The gathered modules, and last one that holds `items`.
    pub fn sources(&self, items: Vec<syn::Item>) -> Result<Vec<Source>> {
        let modules = self.modules();
        let position = |id: &Ident| {
            modules
                .iter()
                .position(|module| module.id == *id)
                .expect("it was delivered")
        };
        let requested: Vec<usize> = self
            .deliveries
            .iter()
            .map(|delivery| position(&delivery[0].id))
            .collect();
        let (used, library) = requested.split_at(self.used_paths()?.len());
        let (prelude, library) = library.split_at(PRELUDE.len());
        let source = |name, items, uses: Vec<usize>, track_caller| Source {
            name,
            items,
            uses: [&uses, prelude].concat(),
            sees: library.to_vec(),
            track_caller,
            built_in: false,
        };
        let mut sources = Vec::new();
        for module in &modules {
            let items = syn::parse2::<syn::File>(module.items.clone())?.items;
            let uses = module.uses.iter().map(position).collect();
            sources.push(source(
                module.name.to_string(),
                items,
                uses,
                module.track_caller,
            ));
        }
        sources.push(source(String::new(), items, used.to_vec(), false));
        for &module in prelude.iter().chain(library) {
            sources[module].built_in = true;
        }
        Ok(sources)
    }
}

impl ToTokens for Job {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { options, item, .. } = self;
        let kind = Literal::usize_unsuffixed(self.kind as usize);
        let deliveries = self.deliveries.iter().map(|modules| quote!([#(#modules)*]));
        tokens.extend(quote!(#kind (#options) {#item} #(#deliveries)*));
    }
}

impl ToTokens for Module {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self {
            id,
            name,
            track_caller,
            uses,
            library,
            items,
        } = self;
        tokens.extend(quote!(#id #name #track_caller [#(#uses)*] [#(#library)*] {#items}));
    }
}

fn inside(input: ParseStream) -> Result<TokenStream> {
    input.parse::<Group>().map(|group| group.stream())
}

fn all<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

impl Parse for Job {
    fn parse(input: ParseStream) -> Result<Self> {
        let kind = KINDS[input.parse::<LitInt>()?.base10_parse::<usize>()?];
        let mut job = Self::new(kind, inside(input)?, inside(input)?);
        while !input.is_empty() {
            let modules;
            syn::bracketed!(modules in input);
            job.deliveries.push(all(&modules)?);
        }
        Ok(job)
    }
}

impl Parse for Module {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self {
            id: input.parse()?,
            name: input.parse()?,
            track_caller: input.parse::<LitBool>()?.value,
            uses: all.parse2(inside(input)?)?,
            library: all.parse2(inside(input)?)?,
            items: inside(input)?,
        })
    }
}
