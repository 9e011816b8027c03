//! `println!` and its kin. The device logs the values, and the host runs the user's own macro call
//! on them, so the format is Rust's and its text never enters the PTX.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Error, Ident, LitStr, Result};

use super::Checker;
use super::macros::text_of;
use crate::diagnostic::bail;
use crate::limits;
use crate::scalar::Scalar;
use crate::tree::{Expr, Kind};
use crate::types::{Head, Ty};

/// A call whose arguments' types may not be known yet.
pub struct Print {
    name: Ident,
    format: LitStr,
    /// Each with its name, if it has one.
    arguments: Vec<(Option<Ident>, Ty, Span)>,
}

/// The names in the holes of a format: those of values and those of counts, as in `{value:count$}`.
fn names_in(format: &LitStr) -> [Vec<Ident>; 2] {
    let text = format.value().replace("{{", "");
    let name = |name: &str| LitStr::new(name, format.span()).parse::<Ident>().ok();
    let (mut values, mut counts) = (Vec::new(), Vec::new());
    for (hole, _) in text
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
    {
        let (value, style) = hole.split_once(':').unwrap_or((hole, ""));
        values.extend(name(value));
        for before in style.split('$').rev().skip(1) {
            let mut words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
            counts.extend(
                words
                    .next()
                    .and_then(|word| name(word.trim_start_matches('0'))),
            );
        }
    }
    [values, counts]
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn print(&mut self, name: &Ident, given: &'a [syn::Expr]) -> Result<Expr> {
        let format = match given.first().map(|first| (first, text_of(first))) {
            None => LitStr::new("", name.span()),
            Some((_, Some(format))) => format.clone(),
            Some((other, None)) => bail!(other, "expected a format first, such as \"{{}}\""),
        };
        let mut sources: Vec<(Option<Ident>, &'a syn::Expr)> = Vec::new();
        for argument in given.iter().skip(1) {
            sources.push(match argument {
                syn::Expr::Assign(named) => (
                    Some(syn::parse2(named.left.to_token_stream())?),
                    &named.right,
                ),
                _ => (None, argument),
            });
        }
        let [shown, counts] = names_in(&format);
        for captured in shown.iter().chain(&counts) {
            if sources
                .iter()
                .all(|(name, _)| name.as_ref() != Some(captured))
            {
                let variable = self.program.keep(syn::parse2(captured.to_token_stream())?);
                sources.push((Some(captured.clone()), variable));
            }
        }
        let (mut arguments, mut values) = (Vec::new(), Vec::new());
        for (name, source) in sources {
            let mut value = match &name {
                Some(name) if counts.contains(name) => self.expr_as(source, &Ty::USIZE)?,
                _ => self.expr(source)?,
            };
            while let Ty::Compound(Head::Ref { .. }, target) = self.type_of(&value) {
                let span = value.span;
                if self.table.shallow(&target[0]).head() == Some(Head::Slice) {
                    bail!(
                        source,
                        "a slice cannot be printed; print its elements in a loop"
                    );
                }
                value = self.node(Kind::Deref(value.into()), target[0].clone(), span);
            }
            arguments.push((name, self.type_of(&value), value.span));
            values.push(value);
        }
        let kind = Kind::Print(self.prints.len(), values);
        self.prints.push(Print {
            name: name.clone(),
            format,
            arguments,
        });
        Ok(self.node(kind, Ty::unit(), name.span()))
    }

    /// A `fn(&[u64])` that prints a word for each scalar of the arguments.
    pub(super) fn host_printer(&self, print: &Print) -> Result<TokenStream> {
        let Print { name, format, .. } = print;
        let (mut arguments, mut words) = (Vec::new(), 0);
        for (name, ty, span) in &print.arguments {
            let value = self.decoder(&self.table.deep(ty), &mut words, *span)?;
            let name = name.iter();
            arguments.push(quote_spanned!(*span=> #(#name =)* (#value)));
        }
        Ok(quote!(|_words| ::std::#name!(#format, #(#arguments),*)))
    }

    /// The host's expression for a `ty` whose first scalar is in the word `next`.
    fn decoder(&self, ty: &Ty, next: &mut usize, span: Span) -> Result<TokenStream> {
        let oxiblas = crate::expand::oxiblas();
        let mut word = || {
            let position = std::mem::replace(next, *next + 1);
            if position == limits::PRINTED {
                return Err(Error::new(
                    span,
                    format!("one call prints at most {position} numbers"),
                ));
            }
            Ok(quote!(_words[#position]))
        };
        let library_name = match ty.head() {
            Some(Head::Adt(id)) if self.program.sources[self.program.adts[id].module].built_in => {
                self.show(ty)
            }
            _ => String::new(),
        };
        Ok(match (ty, library_name.as_str()) {
            (Ty::Scalar(scalar), _) => {
                let (word, name) = (word()?, Ident::new(scalar.name(), span));
                match scalar {
                    Scalar::Bool => quote!(#word != 0),
                    _ if scalar.is_float() => quote!(#name::from_bits(#word as _)),
                    _ => quote!(#word as #name),
                }
            }
            (_, name @ ("f16" | "bf16")) => {
                let (word, name) = (word()?, Ident::new(name, span));
                quote!(#oxiblas::#name::from_bits(#word as u16))
            }
            (Ty::Compound(_, part), name) if name.starts_with("Complex<") => {
                let (re, im) = (
                    self.decoder(&part[0], next, span)?,
                    self.decoder(&part[0], next, span)?,
                );
                quote!(#oxiblas::Complex::new(#re, #im))
            }
            (Ty::Compound(Head::Tuple, parts), _) => {
                let parts = parts.iter().map(|part| self.decoder(part, next, span));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                quote!((#(#parts,)*))
            }
            (Ty::Compound(Head::Array, parts), _)
                if let Ty::Const(len @ 1..) = parts[1]
                    && len <= limits::PRINTED as i128 =>
            {
                let elements = (0..len).map(|_| self.decoder(&parts[0], next, span));
                let elements = elements.collect::<Result<Vec<_>>>()?;
                quote!([#(#elements),*])
            }
            _ => {
                let (ty, limit) = (self.show(ty), limits::PRINTED);
                let message = format!(
                    "`{ty}` cannot be printed; print numbers, or tuples and arrays of up to {limit} of them"
                );
                return Err(Error::new(span, message));
            }
        })
    }
}
