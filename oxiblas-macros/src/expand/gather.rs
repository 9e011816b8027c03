//! Collecting the tokens of the modules that an item uses.
//!
//! A macro sees only its own input. So each `#[gpu_module]` leaves a *carrier*: a `macro_rules!`
//! under the module's name, which appends that module and those it uses to a [`Job`] and hands it
//! back to `__resume!`.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Result;

use super::options::Options;
use super::{Kind, epilogue, oxiblas};
use crate::desugar::desugar;
use crate::program::Source;

/// The modules of `oxiblas::dsl` whose items are in scope everywhere: the first, in epilogues alone.
const PRELUDE: &[&str] = &[
    "epilogue",
    "primitive",
    "number",
    "bits",
    "half",
    "complex",
    "elementary",
    "view",
    "option",
    "slice",
    "iter",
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

    /// The paths of the modules that only an epilogue's wrappers are written in terms of.
    fn wrapper_paths(&self) -> Result<Vec<TokenStream>> {
        Ok(match self.kind {
            Kind::Epilogue => epilogue::modules(&self.options()?),
            Kind::Kernel | Kind::Module => Vec::new(),
        })
    }

    fn prelude(&self) -> &[&str] {
        &PRELUDE[usize::from(self.kind != Kind::Epilogue)..]
    }

    /// The call of the next carrier, if a module is still missing.
    pub fn next_request(&self) -> Result<Option<TokenStream>> {
        let oxiblas = oxiblas();
        let mut paths = self.wrapper_paths()?;
        paths.extend(self.options()?.uses.iter().map(ToTokens::to_token_stream));
        // The library is added where a kernel is compiled, and so is carried by no other module.
        if self.kind != Kind::Module {
            let own = library_mentions(
                self.options
                    .clone()
                    .into_iter()
                    .chain(self.item.clone())
                    .collect(),
            );
            let mut names: Vec<Ident> = (self.prelude().iter())
                .map(|name| Ident::new(name, Span::call_site()))
                .collect();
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

    /// The gathered modules, then the library's scope, and last a module that holds `items`.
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
        let (wrappers, rest) = requested.split_at(self.wrapper_paths()?.len());
        let (used, library) = rest.split_at(self.options()?.uses.len());
        let source = |name, items, uses, track_caller| Source {
            name,
            items: desugar(items),
            uses,
            prelude: library[..self.prelude().len()].to_vec(),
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
        let mut scope = source(String::new(), Vec::new(), Vec::new(), false);
        scope.sees.extend(wrappers);
        sources.extend([scope, source(String::new(), items, used.to_vec(), false)]);
        for &module in library {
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

/// Reads back what `to_tokens` wrote. A job comes back once for each module, so unlike syn this
/// does not look inside the brackets.
struct Reader(proc_macro2::token_stream::IntoIter);

impl Reader {
    fn name(&mut self) -> Option<Ident> {
        match self.0.next()? {
            TokenTree::Ident(name) => Some(name),
            _ => None,
        }
    }

    fn inside(&mut self) -> Option<TokenStream> {
        match self.0.next()? {
            TokenTree::Group(group) => Some(group.stream()),
            _ => None,
        }
    }

    /// What `read` finds in the next brackets.
    fn list<T>(&mut self, read: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut inner = Self(self.inside()?.into_iter());
        Some(std::iter::from_fn(|| read(&mut inner)).collect())
    }

    fn module(&mut self) -> Option<Module> {
        Some(Module {
            id: self.name()?,
            name: self.name()?,
            track_caller: self.name()? == "true",
            uses: self.list(Self::name)?,
            library: self.list(Self::name)?,
            items: self.inside()?,
        })
    }
}

impl Job {
    /// The job that a carrier has handed back.
    pub fn read(tokens: TokenStream) -> Option<Self> {
        let mut reader = Reader(tokens.into_iter());
        let kind = KINDS.get(reader.0.next()?.to_string().parse::<usize>().ok()?)?;
        let mut job = Self::new(*kind, reader.inside()?, reader.inside()?);
        (job.deliveries).extend(std::iter::from_fn(|| reader.list(Reader::module)));
        Some(job)
    }
}
