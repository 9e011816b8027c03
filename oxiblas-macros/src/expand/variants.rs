//! The combinations of generic arguments that a kernel is compiled for.

use heck::ToSnakeCase;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, ItemFn, Result, Token, Type};

use super::options::Options;
use crate::check::{Checker, Env};
use crate::compiler::Compiler;
use crate::diagnostic::{bail, did_you_mean};
use crate::limits;
use crate::lower::Block;
use crate::scalar::Scalar;
use crate::types::Ty;

const DEFAULT_THREADS: u32 = 256;

/// A generic parameter and what is listed for it.
pub struct Axis {
    pub name: Ident,
    pub choices: Choices,
}

impl Axis {
    /// Its name in messages, without what keeps a wrapper's parameters apart from the user's.
    pub fn shown(&self) -> String {
        self.name.to_string().trim_start_matches("__").into()
    }
}

pub enum Choices {
    Types(Vec<Type>),
    Constants(Box<Type>, Vec<Expr>),
}

#[derive(Clone)]
pub struct Variant {
    pub args: Vec<Ty>,
    /// For each axis, the position in its list.
    pub positions: Vec<usize>,
    /// As in `f32_conjugate_256`.
    pub suffix: String,
    /// As in `T = f32, BLOCK = 256`.
    pub description: String,
}

/// Those of `words` that are not empty, with underscores between them.
pub fn joined(words: &[&str]) -> String {
    let words: Vec<&str> = words
        .iter()
        .copied()
        .filter(|word| !word.is_empty())
        .collect();
    words.join("_")
}

pub fn axes(function: &ItemFn, options: &Options) -> Result<Vec<Axis>> {
    let generics = &function.sig.generics;
    let names: Vec<String> = crate::check::parameters(generics)
        .map(|(name, _)| name.to_string())
        .collect();
    if let Some((stray, _)) = options
        .lists
        .iter()
        .find(|(name, _)| !names.contains(&name.to_string()))
    {
        bail!(
            stray,
            "`{stray}` is not a generic parameter of this function{}",
            did_you_mean(&stray.to_string(), names)
        );
    }
    let axis = |(name, const_type): (&Ident, Option<&Type>)| {
        let Some((_, list)) = options
            .lists
            .iter()
            .find(|(listed, list)| listed == name && !list.is_empty())
        else {
            bail!(
                name,
                "list what `{name}` may be in the attribute, as in `{name} = [{}]`",
                if const_type.is_some() {
                    "1, 2"
                } else {
                    "f32, f64"
                }
            )
        };
        let choices = match const_type {
            None => Choices::Types(
                Punctuated::<Type, Token![,]>::parse_terminated
                    .parse2(list.clone())?
                    .into_iter()
                    .collect(),
            ),
            Some(ty) => {
                let values =
                    Punctuated::<Expr, Token![,]>::parse_terminated.parse2(list.clone())?;
                Choices::Constants(ty.clone().into(), values.into_iter().collect())
            }
        };
        Ok(Axis {
            name: name.clone(),
            choices,
        })
    };
    crate::check::parameters(generics).map(axis).collect()
}

/// Each choice of an axis: its value, and how it is written.
fn evaluate<'a>(
    compiler: &mut Compiler<'a>,
    axis: &'a Axis,
    env: &Env<'a>,
) -> Result<Vec<(Ty, String)>> {
    let mut checker = Checker::new(compiler, env.clone());
    match &axis.choices {
        Choices::Types(types) => types
            .iter()
            .map(|ty| {
                checker
                    .written_type(ty)
                    .map(|ty| (ty.clone(), checker.show(&ty)))
            })
            .collect(),
        Choices::Constants(ty, values) => {
            let ty = checker.written_type(ty)?;
            let variants = checker.variants(&ty);
            drop(checker);
            let constant = |expr| {
                let value = compiler.constant(expr, env, &ty)?;
                let text = match &variants {
                    Some(names) => names[value as usize].clone(),
                    None if ty == Ty::BOOL => (value != 0).to_string(),
                    None => value.to_string(),
                };
                Ok((Ty::Const(value), text))
            };
            values.iter().map(constant).collect()
        }
    }
}

/// The environment of the attribute's expressions for one variant.
pub fn variant_env<'a>(function: &'a ItemFn, module: usize, args: &[Ty]) -> Env<'a> {
    let mut env = Env::new(module);
    env.bind(&function.sig.generics, &mut args.iter().cloned());
    env
}

/// The variants, with the last axis changing fastest.
pub fn enumerate<'a>(
    compiler: &mut Compiler<'a>,
    function: &'a ItemFn,
    module: usize,
    axes: &'a [Axis],
    options: &'a Options,
) -> Result<Vec<Variant>> {
    let name = &function.sig.ident;
    let choices = axes
        .iter()
        .map(|axis| evaluate(compiler, axis, &Env::new(module)))
        .collect::<Result<Vec<_>>>()?;
    let count = choices
        .iter()
        .fold(1, |count: usize, list| count.saturating_mul(list.len()));
    if count > limits::VARIANTS {
        bail!(
            name,
            "the lists make {count} combinations, and the limit is {}; pass some values as arguments",
            limits::VARIANTS
        );
    }
    let mut variants: Vec<Variant> = Vec::new();
    for mut number in 0..count {
        let mut positions = vec![0; axes.len()];
        for (position, list) in positions.iter_mut().zip(&choices).rev() {
            (*position, number) = (number % list.len(), number / list.len());
        }
        let (args, texts): (Vec<Ty>, Vec<String>) = positions
            .iter()
            .zip(&choices)
            .map(|(&at, list)| list[at].clone())
            .unzip();
        if let Some(only) = &options.only
            && compiler.constant(only, &variant_env(function, module, &args), &Ty::BOOL)? == 0
        {
            continue;
        }
        let words = axes
            .iter()
            .zip(&texts)
            .enumerate()
            .map(|(at, (axis, text))| {
                let word = text.replace('-', "minus_").to_snake_case();
                // A constant's name cannot start with a digit, and `true` alone would say nothing.
                match at == 0 && word.starts_with(|c: char| c.is_ascii_digit())
                    || word == "true"
                    || word == "false"
                {
                    true => format!("{}_{word}", axis.name.to_string().to_snake_case()),
                    false => word,
                }
            });
        let suffix = words.collect::<Vec<_>>().join("_");
        let description: Vec<String> = axes
            .iter()
            .zip(&texts)
            .map(|(axis, text)| format!("{} = {text}", axis.shown()))
            .collect();
        let description = description.join(", ");
        if variants.iter().any(|earlier| earlier.suffix == suffix) || !suffix.is_ascii() {
            bail!(
                name,
                "the variant `{description}` is listed twice, or has no name of its own in ASCII"
            );
        }
        variants.push(Variant {
            args,
            positions,
            suffix,
            description,
        });
    }
    if variants.is_empty() {
        bail!(options.only, "this leaves no variant to compile");
    }
    Ok(variants)
}

/// The block of one variant.
pub fn block<'a>(
    compiler: &mut Compiler<'a>,
    env: &Env<'a>,
    options: &'a Options,
) -> Result<Block> {
    let mut count = |expr: &'a Expr, limit: u32| -> Result<u32> {
        // The cast lets counts of any integer type stand here.
        let cast = compiler
            .program
            .keep(syn::parse_quote_spanned!(crate::span::first_span(expr)=> (#expr) as i64));
        match compiler.constant(cast, env, &Ty::Scalar(Scalar::I64))? {
            count if (1..=limit.into()).contains(&count) => Ok(count as u32),
            count => bail!(expr, "this is {count}, but must be from 1 to {limit}"),
        }
    };
    let mut threads = [
        if options.threads.is_some() {
            1
        } else {
            DEFAULT_THREADS
        },
        1,
        1,
    ];
    let axes: Vec<&Expr> = match &options.threads {
        Some(Expr::Array(list)) if (1..=3).contains(&list.elems.len()) => {
            list.elems.iter().collect()
        }
        Some(Expr::Array(list)) => bail!(list, "a block has one to three dimensions"),
        other => other.iter().collect(),
    };
    for (axis, expr) in axes.into_iter().enumerate() {
        threads[axis] = count(expr, limits::THREADS[axis])?;
    }
    let total: u32 = threads.iter().product();
    if total > limits::THREADS[0] {
        bail!(
            options.threads,
            "this block has {total} threads, and the limit is {}",
            limits::THREADS[0]
        );
    }
    let resident = options
        .min_blocks
        .as_ref()
        .map(|expr| count(expr, limits::RESIDENT_BLOCKS))
        .transpose()?;
    let cluster = options
        .cluster
        .as_ref()
        .map_or(Ok(1), |expr| count(expr, limits::CLUSTER))?;
    let early_start = match &options.early_start {
        Some(condition) => compiler.constant(condition, env, &Ty::BOOL)? != 0,
        None => false,
    };
    Ok(Block {
        threads,
        resident,
        cluster,
        early_start,
        late_release: options.late_release,
    })
}
