//! The arguments of the attributes.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Path, Result, Token};

use super::Kind;
use crate::diagnostic::bail;

#[derive(Clone, Default)]
pub struct Options {
    /// For each generic parameter, what stands between its brackets.
    pub lists: Vec<(Ident, TokenStream)>,
    pub threads: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub cluster: Option<Expr>,
    pub only: Option<Expr>,
    pub uses: Vec<Path>,
    /// An epilogue is for dense products even though it lists `sparse`.
    pub dense: bool,
    /// The input types of the planar products that an epilogue is compiled into.
    pub planar: Option<TokenStream>,
    pub early_start: Option<Expr>,
    pub late_release: bool,
    /// The value types and block dimensions of the sparse products that an epilogue is for.
    pub sparse: Option<TokenStream>,
    pub blocks: Option<TokenStream>,
    pub track_caller: bool,
    pub device_only: bool,
}

impl Options {
    pub fn parse(kind: Kind, tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let all = |input: ParseStream| {
            while !input.is_empty() {
                options.parse_one(kind, input)?;
                if !input.is_empty() {
                    input.parse::<Token![,]>()?;
                }
            }
            Ok(())
        };
        all.parse2(tokens)?;
        Ok(options)
    }

    /// Whether an epilogue is compiled into the dense products.
    pub fn serves_dense(&self) -> bool {
        self.dense || self.planar.is_some() || self.sparse.is_none()
    }

    /// Leaves out the variants for which `condition` is false, too.
    pub fn require(&mut self, condition: Expr) {
        let only = self.only.iter();
        let span = crate::span::first_span(&condition);
        self.only = Some(syn::parse_quote_spanned!(span=> #((#only) &&)* #condition));
    }

    fn parse_one(&mut self, kind: Kind, input: ParseStream) -> Result<()> {
        let name = Ident::parse_any(input)?;
        let content;
        let setting = match (name.to_string().as_str(), kind) {
            ("uses", _) => {
                syn::parenthesized!(content in input);
                self.uses
                    .extend(Punctuated::<_, Token![,]>::parse_terminated_with(
                        &content,
                        Path::parse_mod_style,
                    )?);
                return Ok(());
            }
            ("early_start", Kind::Kernel) if input.peek(Token![=]) => &mut self.early_start,
            ("early_start", Kind::Kernel) => {
                self.early_start = Some(syn::parse_quote!(true));
                return Ok(());
            }
            ("late_release", Kind::Kernel) => {
                self.late_release = true;
                return Ok(());
            }
            ("track_caller", Kind::Module) => {
                self.track_caller = true;
                return Ok(());
            }
            ("device_only", Kind::Module) => {
                self.device_only = true;
                return Ok(());
            }
            (_, Kind::Module) => bail!(
                name,
                "the options of a module are `uses(..)`, `track_caller` and `device_only`"
            ),
            ("threads", Kind::Kernel) => &mut self.threads,
            ("min_blocks", Kind::Kernel) => &mut self.min_blocks,
            ("cluster", Kind::Kernel) => &mut self.cluster,
            ("dense", Kind::Epilogue) if !input.peek(Token![=]) => {
                self.dense = true;
                return Ok(());
            }
            (key @ ("planar" | "sparse" | "blocks"), Kind::Epilogue) => {
                let list = match key {
                    "planar" => &mut self.planar,
                    "sparse" => &mut self.sparse,
                    _ => &mut self.blocks,
                };
                input.parse::<Token![=]>()?;
                syn::bracketed!(content in input);
                if list.replace(content.parse()?).is_some() {
                    bail!(name, "`{name}` is given twice");
                }
                return Ok(());
            }
            ("only", _) => &mut self.only,
            _ if input.peek(Token![=]) && input.peek2(syn::token::Bracket) => {
                input.parse::<Token![=]>()?;
                syn::bracketed!(content in input);
                if self.lists.iter().any(|(listed, _)| *listed == name) {
                    bail!(name, "`{name}` is listed twice");
                }
                self.lists.push((name, content.parse()?));
                return Ok(());
            }
            (_, Kind::Kernel) => bail!(
                name,
                "expected `{name} = [..]` for a generic parameter, or `threads`, `min_blocks`, `cluster`, `only` or `uses(..)`"
            ),
            (_, Kind::Epilogue) => bail!(
                name,
                "expected `{name} = [..]` for a generic parameter, or `only`, `dense`, `planar = [..]`, `sparse = [..]`, `blocks = [..]` or `uses(..)`"
            ),
        };
        input.parse::<Token![=]>()?;
        if setting.replace(Expr::parse(input)?).is_some() {
            bail!(name, "`{name}` is given twice");
        }
        Ok(())
    }
}
