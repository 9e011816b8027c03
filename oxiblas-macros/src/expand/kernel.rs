//! `#[gpu_kernel]`: compiles every variant of a function.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result};
use typed_arena::Arena;

use super::gather::Job;
use super::launcher::Interface;
use super::options::Options;
use super::variants::{self, Axis, Variant};
use super::{descriptor, launcher};
use crate::check::{Checker, Env};
use crate::compiler::Compiler;
use crate::diagnostic::bail;
use crate::lower;
use crate::program::{Item, Program};
use crate::tree::Instance;

/// After this many variants have failed and none has compiled, all are taken to be wrong.
const FAILURES_BEFORE_STOPPING: usize = 4;

pub fn expand(job: &Job) -> Result<TokenStream> {
    let function: ItemFn = syn::parse2(job.item.clone())?;
    let (interface, error) = compile(job, &function, Vec::new(), &job.options()?)?;
    let (variants, launch) = (interface.variants(), launcher::launch_method(&interface));
    Ok(quote!(#variants #launch #error))
}

/// Compiles `function`, beside `helpers`. After an error in the code there is still an interface
/// for the rest of the crate to call, so that one mistake gives one message.
pub fn compile<'f>(
    job: &Job,
    function: &'f ItemFn,
    mut helpers: Vec<syn::Item>,
    options: &Options,
) -> Result<(Interface<'f>, Option<TokenStream>)> {
    let axes = variants::axes(function, options)?;
    helpers.push(function.clone().into());
    let (mut variants, mut kernels) = (Vec::new(), Vec::new());
    let outcome = validate(function).and_then(|()| {
        let (sources, arena) = (job.sources(helpers)?, Arena::new());
        let program = Program::new(&sources, &arena)?;
        let build = Build {
            function,
            options,
            axes: &axes,
            module: sources.len() - 1,
        };
        let mut compiler = Compiler::new(&program);
        variants = variants::enumerate(&mut compiler, function, build.module, build.axes, options)?;
        kernels = build.all(&mut compiler, &variants)?;
        Ok(())
    });
    Ok((
        Interface {
            function,
            axes,
            variants,
            kernels,
        },
        outcome.err().map(Error::into_compile_error),
    ))
}

fn validate(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if let syn::ReturnType::Type(_, ty) = &signature.output {
        bail!(
            ty,
            "a kernel returns nothing; write its results to a `&mut [T]` argument"
        );
    }
    if signature.asyncness.is_some()
        || signature.constness.is_some()
        || signature.abi.is_some()
        || signature.receiver().is_some()
    {
        bail!(
            signature,
            "a kernel is a plain `fn` or `unsafe fn`, without `self`"
        );
    }
    if !signature.ident.to_string().is_ascii() {
        bail!(
            signature.ident,
            "the name of a kernel must be ASCII, as PTX is"
        );
    }
    Ok(())
}

/// The name of each parameter, made up where it has a pattern.
pub fn parameter_names(function: &ItemFn) -> Vec<syn::Ident> {
    let name = |(position, input): (usize, &syn::FnArg)| match input {
        syn::FnArg::Typed(syn::PatType { pat, .. }) if let syn::Pat::Ident(name) = &**pat => {
            name.ident.clone()
        }
        _ => syn::Ident::new(&format!("argument_{position}"), input.span()),
    };
    function.sig.inputs.iter().enumerate().map(name).collect()
}

struct Build<'a> {
    function: &'a ItemFn,
    options: &'a Options,
    axes: &'a [Axis],
    module: usize,
}

impl<'a> Build<'a> {
    fn all(&self, compiler: &mut Compiler<'a>, variants: &[Variant]) -> Result<Vec<TokenStream>> {
        let (mut kernels, mut failures) = (Vec::new(), Vec::new());
        for variant in variants {
            match self.one(compiler, variant) {
                Ok(kernel) => kernels.push(kernel),
                Err(error) => failures.push((variant, error)),
            }
            if let Some((variant, error)) = failures.first().filter(|_| !kernels.is_empty()) {
                let mut tokens = error.to_compile_error().into_iter();
                let ends = tokens
                    .next()
                    .into_iter()
                    .chain(tokens.last())
                    .collect::<TokenStream>();
                bail!(ends, "{error} (in the variant `{}`)", variant.description);
            }
            if failures.len() == FAILURES_BEFORE_STOPPING {
                break;
            }
        }
        failures
            .into_iter()
            .next()
            .map_or(Ok(kernels), |(_, error)| Err(error))
    }

    fn one(&self, compiler: &mut Compiler<'a>, variant: &Variant) -> Result<TokenStream> {
        let Self {
            function, module, ..
        } = *self;
        let name = &function.sig.ident;
        let Some(Item::Def(def)) = compiler.program.find_in(module, &name.to_string(), module)
        else {
            unreachable!("the function is an item of its module")
        };
        let mut env = Env::new(module);
        env.bind(&function.sig.generics, &mut variant.args.iter().cloned());
        Checker::new(compiler, env.clone()).require_bounds(
            &function.sig.generics,
            &env,
            name.span(),
        )?;

        let block = variants::block(compiler, function, module, &variant.args, self.options)?;
        let body = compiler.body(&Instance {
            def,
            args: variant.args.clone(),
        })?;
        let names: Vec<(String, Span)> = parameter_names(function)
            .iter()
            .map(|name| (name.unraw().to_string(), name.span()))
            .collect();
        let lowered = lower::kernel(compiler, &body, &names, block)?;
        let separator = if variant.suffix.is_empty() { "" } else { "_" };
        Ok(descriptor::describe(
            &format!("{}{separator}{}", name.unraw(), variant.suffix),
            &lowered,
        ))
    }
}
