//! `#[gpu_kernel]`: compiles every variant of a function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, Result, Stmt};
use typed_arena::Arena;

use super::gather::Job;
use super::launcher::{Interface, mentions, own};
use super::options::Options;
use super::variants::{self, Axis, Variant};
use super::{descriptor, launcher, module};
use crate::check::Checker;
use crate::compiler::Compiler;
use crate::diagnostic::bail;
use crate::lower;
use crate::program::{DefId, Item, Program};
use crate::tree::Instance;

/// After this many variants have failed and none has compiled, all are taken to be wrong.
const FAILURES_BEFORE_STOPPING: usize = 4;

/// A function whose variants are kernels. An epilogue has several.
pub struct Family {
    /// Tells it from the others in the names of entries and constants. The first has none.
    pub label: &'static str,
    pub function: ItemFn,
    pub options: Options,
}

pub fn expand(job: &Job) -> Result<TokenStream> {
    let function: ItemFn = syn::parse2(job.item.clone())?;
    let family = Family {
        label: "",
        function: function.clone(),
        options: job.options()?,
    };
    let (interfaces, error) = compile(job, Vec::new(), &[family])?;
    let host = launcher::kernel(&function, &interfaces);
    Ok(quote!(#host #error))
}

/// Takes the items that are declared among a function's own statements, for its module to hold.
/// Constants stay as well, since they may name its generics.
pub fn hoist(function: &mut ItemFn) -> Vec<syn::Item> {
    let mut items = Vec::new();
    function.block.stmts.retain(|statement| match statement {
        Stmt::Item(item) if !matches!(item, syn::Item::Use(_)) => {
            items.push(item.clone());
            matches!(item, syn::Item::Const(_))
        }
        _ => true,
    });
    if items.iter().all(|item| matches!(item, syn::Item::Const(_))) {
        items.clear();
    }
    items
}

/// Compiles the families, beside `items`. After an error in the code there are still interfaces
/// for the rest of the crate to call, so that one mistake gives one message.
pub fn compile(
    job: &Job,
    mut items: Vec<syn::Item>,
    families: &[Family],
) -> Result<(Vec<Interface>, Option<TokenStream>)> {
    let mut axes = Vec::new();
    for family in families {
        axes.push(variants::axes(&family.function, &family.options)?);
        // Nothing calls a kernel, so its name is left free for what it does call.
        let mut function = family.function.clone();
        function.sig.ident = item_name(family);
        items.extend(hoist(&mut function));
        items.push(function.into());
    }
    let mut results = vec![(Vec::new(), Vec::new()); families.len()];
    let outcome = (|| {
        items.iter().try_for_each(module::validate)?;
        let (sources, arena) = (job.sources(items)?, Arena::new());
        let program = Program::new(&sources, &arena)?;
        let (mut compiler, module) = (Compiler::new(&program), sources.len() - 1);
        for ((family, axes), (variants, kernels)) in families.iter().zip(&axes).zip(&mut results) {
            let Family {
                function, options, ..
            } = family;
            validate(function)?;
            let name = item_name(family).to_string();
            let Some(Item::Def(def)) = program.find_in(module, &name, module) else {
                unreachable!("the function is an item of its module")
            };
            *variants = variants::enumerate(&mut compiler, function, module, axes, options)?;
            let build = Build {
                family,
                def,
                module,
            };
            *kernels = build.all(&mut compiler, variants)?;
        }
        Ok(())
    })();
    let interface = |((family, axes), (variants, kernels)): ((&Family, Vec<Axis>), _)| Interface {
        label: family.label,
        axes,
        variants,
        kernels,
    };
    let interfaces = families.iter().zip(axes).zip(results).map(interface);
    let error = outcome.err().map(Error::into_compile_error);
    Ok((interfaces.collect(), error))
}

fn item_name(family: &Family) -> syn::Ident {
    let span = family.function.sig.ident.span();
    format_ident!("__oxiblas_kernel_{}", family.label, span = span)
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
    if let Some(input) =
        (signature.inputs.iter()).find(|input| mentions(quote!(#input), &own("impl")))
    {
        bail!(
            input,
            "a kernel cannot take `impl Trait`; use a type parameter, and list its types"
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
    family: &'a Family,
    def: DefId,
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
        let Family {
            label,
            function,
            options,
        } = self.family;
        let name = &function.sig.ident;
        let env = variants::variant_env(function, self.module, &variant.args);
        Checker::new(compiler, env.clone()).require_bounds(
            &function.sig.generics,
            &env,
            name.span(),
        )?;

        let block = variants::block(compiler, &env, options)?;
        let body = compiler.body(&Instance {
            def: self.def,
            args: variant.args.clone(),
        })?;
        let names: Vec<(String, Span)> = parameter_names(function)
            .iter()
            .map(|name| (name.unraw().to_string(), name.span()))
            .collect();
        let lowered = lower::kernel(compiler, &body, &names, block)?;
        let entry = variants::joined(&[&name.unraw().to_string(), label, &variant.suffix]);
        Ok(descriptor::describe(&entry, &lowered))
    }
}
