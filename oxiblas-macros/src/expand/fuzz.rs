//! The whole compiler on damaged copies of the tests' kernels: it must answer, and not panic.
//!
//! `OXIBLAS_SAMPLES` sets the count of cases.

use std::collections::HashMap;
use std::path::Path;

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::gather::{Job, Module};
use super::{Kind, advance, module, screen};

const SOURCES: [&str; 5] = [
    "oxiblas/src/dsl",
    "tests/language",
    "tests/ui",
    "examples/quantum",
    "examples/mimo",
];
const ODD_TOKENS: &str =
    "0 1 33 4294967296 18446744073709551615 1e999 \"{\" () [] {} _ self Self mut as u8 f16 - & * .";

/// The attributes' inputs, by name.
fn read_sources() -> [HashMap<String, Job>; 2] {
    let (mut modules, mut kernels) = (HashMap::new(), HashMap::new());
    let folders = SOURCES.map(|folder| {
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("..")
            .join(folder)
    });
    for file in folders.iter().flat_map(|folder| folder.read_dir().unwrap()) {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        for mut item in syn::parse_file(&text).map_or(Vec::new(), |file| file.items) {
            let (kind, jobs, name, attrs) = match &mut item {
                syn::Item::Mod(item) => (
                    Kind::Module,
                    &mut modules,
                    item.ident.to_string(),
                    &mut item.attrs,
                ),
                syn::Item::Fn(item) => (
                    Kind::Kernel,
                    &mut kernels,
                    item.sig.ident.to_string(),
                    &mut item.attrs,
                ),
                _ => continue,
            };
            let is_ours = |attr: &syn::Attribute| {
                ["gpu_module", "gpu_kernel"]
                    .iter()
                    .any(|name| attr.path().segments.last().unwrap().ident == name)
            };
            if let Some(attr) = attrs.iter().position(is_ours).map(|at| attrs.remove(at)) {
                let options = attr.meta.require_list().map(|list| list.tokens.clone());
                jobs.entry(name).or_insert(Job::new(
                    kind,
                    options.unwrap_or_default(),
                    item.into_token_stream(),
                ));
            }
        }
    }
    [modules, kernels]
}

/// Does what rustc and the carriers do. `None` if a module is missing or wrong.
fn gather(
    mut job: Job,
    modules: &HashMap<String, Job>,
    carried: &mut HashMap<String, Vec<Module>>,
) -> Option<Job> {
    while let Some(request) = job.next_request().ok()? {
        let name = Vec::from_iter(request).into_iter().nth_back(2)?.to_string();
        if !carried.contains_key(&name) {
            let Job { options, item, .. } = modules.get(&name)?;
            let used = gather(
                Job::new(Kind::Module, options.clone(), item.clone()),
                modules,
                carried,
            )?;
            let others = used.modules().into_iter().cloned();
            carried.insert(
                name.clone(),
                module::describe(&used)
                    .ok()
                    .into_iter()
                    .chain(others)
                    .collect(),
            );
        }
        job.deliveries
            .push(Some(carried[&name].clone()).filter(|delivery| !delivery.is_empty())?);
    }
    Some(job)
}

fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let with_contents = |token: TokenTree| match &token {
        TokenTree::Group(group) => [flatten(group.stream()), vec![token]].concat(),
        _ => vec![token],
    };
    tokens.into_iter().flat_map(with_contents).collect()
}

/// Lets `change` replace each token, at any depth.
fn rewrite(tokens: TokenStream, change: &mut impl FnMut(TokenTree) -> TokenTree) -> TokenStream {
    let rewritten = tokens.into_iter().map(|token| {
        let token = match token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), rewrite(group.stream(), change)).into()
            }
            other => other,
        };
        change(token)
    });
    rewritten.collect()
}

/// Replaces a token or two, mostly by others of the same kind so that the syntax survives.
fn damage(tokens: &TokenStream, random: &mut Xoshiro256PlusPlus) -> TokenStream {
    let own = flatten(tokens.clone());
    let (count, pool) = (
        own.len() as u32,
        [own, flatten(ODD_TOKENS.parse().unwrap())].concat(),
    );
    rewrite(tokens.clone(), &mut |token| {
        if !random.random_ratio(1, count) {
            return token;
        }
        let is_alike =
            |other: &TokenTree| std::mem::discriminant(other) == std::mem::discriminant(&token);
        let tries = [(); 8].map(|()| pool.choose(random).unwrap());
        tries
            .into_iter()
            .find(|other| is_alike(other))
            .unwrap_or(tries[0])
            .clone()
    })
}

fn run(cases: u64) {
    let ([modules, kernels], mut carried) = (read_sources(), HashMap::new());
    let mut kernels = Vec::from_iter(kernels);
    // These run into limits on purpose, which takes seconds.
    kernels.retain(|(_, job)| !job.item.to_string().contains("unroll"));
    kernels.sort_by(|a, b| a.0.cmp(&b.0));
    let mut compiled = 0;
    for seed in 0..cases {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let Job { options, item, .. } = &kernels.choose(&mut random).unwrap().1;
        let options = if random.random_ratio(1, 8) {
            damage(options, &mut random)
        } else {
            options.clone()
        };
        let job = Job::new(Kind::Kernel, options, damage(item, &mut random));
        let source = format!("#[gpu_kernel({})] {}", job.options, job.item);
        let Some(job) = screen::screen(job.item.clone())
            .ok()
            .and_then(|()| gather(job, &modules, &mut carried))
        else {
            continue;
        };
        let output = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| advance(&job)));
        let output = output.unwrap_or_else(|_| panic!("seed {seed} panics on {source}"));
        compiled +=
            u64::from(output.is_ok_and(|tokens| !tokens.to_string().contains("compile_error")));
    }
    assert!(
        cases / 20 < compiled && compiled < cases,
        "{compiled} of {cases} compile"
    );
}

#[test]
fn damaged_kernels_compile_or_get_an_error() {
    let cases = std::env::var("OXIBLAS_SAMPLES").map_or(400, |n| n.parse().expect("a count"));
    // rustc gives its macros this much.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    assert!(thread.spawn(move || run(cases)).unwrap().join().is_ok());
}
