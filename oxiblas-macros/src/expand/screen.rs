//! What is refused in an attribute's tokens before they are parsed.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Result;

use crate::diagnostic::bail;
use crate::limits;

pub fn screen(tokens: TokenStream) -> Result<()> {
    // Each stream, with the brackets and the operators that enclose it.
    let mut pending = vec![(tokens, 0, 0)];
    while let Some((stream, brackets, outer_operators)) = pending.pop() {
        let (mut operators, mut previous) = (outer_operators, None);
        for token in stream {
            let after_block = matches!(&previous, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace);
            match &token {
                TokenTree::Punct(punct) if matches!(punct.as_char(), ';' | ',') => {
                    operators = outer_operators
                }
                TokenTree::Punct(punct) if after_block && punct.as_char() == '#' => {
                    operators = outer_operators
                }
                TokenTree::Punct(_) => operators += 1,
                TokenTree::Ident(word) if word == "else" || word == "as" => operators += 1,
                TokenTree::Ident(_) | TokenTree::Literal(_) if after_block => {
                    operators = outer_operators
                }
                TokenTree::Group(group) => {
                    if matches!(&previous, Some(TokenTree::Punct(punct)) if punct.as_char() == '#')
                    {
                        refuse_cfg(group)?;
                    }
                    operators += usize::from(matches!(previous, Some(TokenTree::Group(_))));
                    pending.push((group.stream(), brackets + 1, operators));
                }
                _ => {}
            }
            // The parser recurses, and would run out of stack before the checker could object.
            if brackets > limits::BRACKETS || operators > limits::OPERATORS {
                bail!(
                    token,
                    "this is inside more than {} brackets or {} operators; split it up with `let`",
                    limits::BRACKETS,
                    limits::OPERATORS
                );
            }
            previous = Some(token);
        }
    }
    Ok(())
}

/// `#[cfg]` reaches a macro unevaluated, and would later be evaluated for the wrong crate.
fn refuse_cfg(attribute: &proc_macro2::Group) -> Result<()> {
    match attribute.stream().into_iter().next() {
        Some(TokenTree::Ident(name)) if name == "cfg" || name == "cfg_attr" => bail!(
            attribute,
            "`#[cfg]` is not evaluated inside GPU code; put it on the whole kernel or module, or use a const parameter"
        ),
        _ => Ok(()),
    }
}
