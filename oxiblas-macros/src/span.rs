//! Cheap positions in syntax. `Spanned::span` prints the whole node, which is quadratic in a tree.

use proc_macro2::Span;
use syn::Expr;
use syn::spanned::Spanned;

/// A token that stands for `expr` in messages and line tables.
pub fn first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Path(path) => path.path.segments[path.path.segments.len() - 1]
            .ident
            .span(),
        Expr::Lit(literal) => literal.lit.span(),
        Expr::Binary(binary) => binary.op.span(),
        Expr::Unary(unary) => unary.op.span(),
        Expr::Assign(assign) => assign.eq_token.span,
        Expr::Call(call) => first_span(&call.func),
        Expr::MethodCall(call) => call.method.span(),
        Expr::Field(field) => field.member.span(),
        Expr::Index(index) => index.bracket_token.span.join(),
        Expr::Reference(reference) => reference.and_token.span,
        Expr::Cast(cast) => cast.as_token.span,
        Expr::Paren(inner) => inner.paren_token.span.join(),
        Expr::Group(inner) => inner.group_token.span,
        Expr::Tuple(tuple) => tuple.paren_token.span.join(),
        Expr::Array(array) => array.bracket_token.span.join(),
        Expr::Repeat(repeat) => repeat.bracket_token.span.join(),
        Expr::Struct(literal) => literal.path.segments[0].ident.span(),
        Expr::Block(block) => block.block.brace_token.span.join(),
        Expr::Unsafe(block) => block.unsafe_token.span,
        Expr::Const(block) => block.const_token.span,
        Expr::If(branch) => branch.if_token.span,
        Expr::Match(branch) => branch.match_token.span,
        Expr::ForLoop(repeat) => repeat.for_token.span,
        Expr::While(repeat) => repeat.while_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Closure(closure) => closure.or1_token.span,
        Expr::Return(exit) => exit.return_token.span,
        Expr::Break(exit) => exit.break_token.span,
        Expr::Macro(call) => call.mac.path.segments[0].ident.span(),
        _ => expr.span(),
    }
}

/// `expr` without the parentheses round it.
pub fn bare(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}
