//! The macros that kernels know: assertions, printing and inline PTX.

use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Error, LitStr, Result, Token};

use super::Checker;
use crate::arch::Arch;
use crate::diagnostic::bail;
use crate::ir::Space;
use crate::tree::{Expr, Fragment, Inline, Kind, Show};
use crate::types::Ty;

pub(super) fn text_of(expr: &syn::Expr) -> Option<&LitStr> {
    match expr {
        syn::Expr::Lit(syn::ExprLit {
            lit: syn::Lit::Str(text),
            ..
        }) => Some(text),
        _ => None,
    }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn macro_call(&mut self, call: &'a syn::Macro) -> Result<Expr> {
        let name = &call.path.segments[call.path.segments.len() - 1].ident;
        let span = name.span();
        let comparison = match name.to_string().as_str() {
            "ptx" => return self.inline_ptx(call),
            "print" | "println" | "eprint" | "eprintln" => {
                return self.print(name, self.arguments(call)?);
            }
            "matches" => {
                let (subject, pattern) =
                    call.parse_body_with(|input: syn::parse::ParseStream| {
                        let subject: syn::Expr = input.parse()?;
                        input.parse::<Token![,]>()?;
                        Ok((subject, input.parse::<proc_macro2::TokenStream>()?))
                    })?;
                let mut pattern = Vec::from_iter(pattern);
                pattern.pop_if(|last| last.to_string() == ",");
                let choice =
                    quote_spanned!(span=> match (#subject) { #(#pattern)* => true, _ => false });
                return self.expr(self.program.keep(syn::parse2(choice)?));
            }
            // As in a release build.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => return Ok(self.unit(span)),
            "assert" => None,
            "assert_eq" => Some(syn::BinOp::Eq(Token![==](span))),
            "assert_ne" => Some(syn::BinOp::Ne(Token![!=](span))),
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let message = self
                    .arguments(call)?
                    .first()
                    .and_then(text_of)
                    .map(LitStr::value);
                return Ok(self.diverging(
                    Kind::Panic(message.unwrap_or(format!("`{name}!` is reached"))),
                    span,
                ));
            }
            "vec" => bail!(
                name,
                "`vec!` needs a heap, which kernels lack; use an array `[value; N]`"
            ),
            _ => bail!(
                name,
                "kernels have no `{name}!`; they have `assert!`, `assert_eq!`, `assert_ne!`, `panic!`, `unreachable!`, `matches!`, `println!` and `ptx!`"
            ),
        };
        let (condition, rest) = match (comparison, self.arguments(call)?) {
            (None, [condition, rest @ ..]) => (condition, rest),
            (Some(op), [left, right, rest @ ..]) => {
                let (left, right) = (left.clone().into(), right.clone().into());
                let test = syn::ExprBinary {
                    attrs: Vec::new(),
                    left,
                    op,
                    right,
                };
                (self.program.keep(test.into()), rest)
            }
            _ => bail!(call, "`{name}!` needs something to test"),
        };
        let message = match rest.first().and_then(text_of) {
            Some(message) => message.value(),
            None => format!("assertion failed: {}", condition.to_token_stream()),
        };
        let parts = [
            self.expr_as(condition, &Ty::BOOL)?,
            self.unit(span),
            self.diverging(Kind::Panic(message), span),
        ];
        Ok(self.node(Kind::If(parts.into()), Ty::unit(), span))
    }

    fn arguments(&self, call: &syn::Macro) -> Result<&'a [syn::Expr]> {
        let list = call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated)?;
        Ok(self.program.keep_all(list))
    }

    fn inline_ptx(&mut self, call: &'a syn::Macro) -> Result<Expr> {
        self.require_unsafe(&call.path, "inline PTX")?;
        let span = call.path.segments[0].ident.span();
        let mut inline = Inline {
            template: Vec::new(),
            operands: Vec::new(),
            pure: false,
            arch: Arch::Sm75,
        };
        let (mut lines, mut names) = (Vec::new(), Vec::new());
        for argument in self.arguments(call)? {
            match (text_of(argument), argument) {
                (Some(line), _) => lines.push(line),
                (_, syn::Expr::Assign(operand)) => {
                    names.push(operand.left.to_token_stream().to_string());
                    inline.operands.push(self.expr(&operand.right)?);
                }
                (_, option) => {
                    let name = option.to_token_stream().to_string();
                    match Arch::ALL.into_iter().find(|arch| arch.to_string() == name) {
                        Some(arch) => inline.arch = arch,
                        None if name == "pure" => inline.pure = true,
                        None => bail!(
                            option,
                            "expected a line of PTX, `name = value`, `pure`, `sm_80`, `sm_90` or `sm_90a`"
                        ),
                    }
                }
            }
        }
        for (number, line) in lines.into_iter().enumerate() {
            if number > 0 {
                inline.template.push(Fragment::Text("\n".into()));
            }
            self.template_line(line, &mut inline, &mut names)?;
        }
        let has_result = inline
            .template
            .iter()
            .any(|part| matches!(part, Fragment::Hole { operand: None, .. }));
        let ty = if has_result { self.fresh() } else { Ty::unit() };
        Ok(self.node(Kind::Inline(inline.into()), ty, span))
    }

    /// Splits a line at its `{name.0:modifier}` holes. A name that is no operand is a variable or constant.
    fn template_line(
        &mut self,
        line: &LitStr,
        inline: &mut Inline,
        names: &mut Vec<String>,
    ) -> Result<()> {
        let text = line.value();
        let malformed = |what: &str| Error::new(line.span(), format!("in this PTX: {what}"));
        if !text.is_ascii() || text.contains('\0') {
            return Err(malformed("the driver reads only ASCII"));
        }
        let mut rest = text.as_str();
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            inline.template.push(Fragment::Text(rest[..at].into()));
            if let Some(after) = after.strip_prefix(brace) {
                inline.template.push(Fragment::Text(brace.into()));
                rest = after;
                continue;
            }
            let hole;
            (hole, rest) = (after.split_once('}').filter(|_| brace == "{")).ok_or_else(|| {
                malformed("a brace has no partner; write `{{` or `}}` for PTX's own")
            })?;
            let (path, show) = match hole.split_once(':') {
                None => (hole, Show::Value),
                Some((path, "type")) => (path, Show::Type),
                Some((path, "space")) => (path, Show::Space),
                Some((path, "mut")) => (path, Show::InPlace),
                Some((path, "global")) => (path, Show::AddressIn(Space::Global)),
                Some((path, "shared")) => (path, Show::AddressIn(Space::Shared)),
                Some(_) => {
                    return Err(malformed(
                        "the modifiers are `:mut`, `:type`, `:space`, `:global` and `:shared`",
                    ));
                }
            };
            let mut steps = path.split('.');
            let name = steps.next().unwrap_or_default();
            let path = steps.map(str::parse).collect::<std::result::Result<_, _>>();
            let path =
                path.map_err(|_| malformed("parts are chosen by position, as in `{out.0}`"))?;
            let mut operand = names.iter().position(|known| known == name);
            if operand.is_none() && name != "out" {
                let path = LitStr::new(name, line.span()).parse::<syn::ExprPath>();
                let path = path
                    .map_err(|_| malformed("a hole names an operand, a variable or a constant"))?;
                operand = Some(names.len());
                names.push(name.into());
                inline
                    .operands
                    .push(self.expr(self.program.keep(path.into()))?);
            }
            inline.template.push(Fragment::Hole {
                operand,
                path,
                show,
            });
        }
        inline.template.push(Fragment::Text(rest.into()));
        Ok(())
    }
}
