//! A compiled variant as an `oxiblas::kernel::Kernel`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use crate::lower::Lowered;
use crate::{limits, ptx};

fn position(span: Span) -> (String, u32) {
    (span.file(), span.start().line as u32)
}

/// The expression; the items of `oxiblas::kernel` must be in scope.
pub fn describe(name: &str, kernel: &Lowered) -> TokenStream {
    let ptx::Ptx { text, sources } = ptx::print(name, kernel);
    let (sm, exact) = (kernel.arch.sm(), kernel.arch.is_exact());
    let (block, shared_bytes) = (kernel.block.threads, kernel.shared.bytes as u32);
    let params = kernel.abi.params.iter().map(|param| {
        let (name, end, element_size) = (&param.name, param.end, param.element_size);
        quote!(Param { name: #name, end: #end, element_size: #element_size })
    });
    let (cluster, early_start) = (kernel.block.cluster, kernel.block.early_start);
    let checked = kernel.reports();
    let log_words = if kernel.prints.is_empty() {
        0
    } else {
        limits::LOG_WORDS
    };
    let prints = kernel.prints.iter().map(|print| {
        let (words, run) = (print.words, &*print.run);
        quote!(Print { words: #words, run: #run })
    });
    let checks = kernel.checks.iter().map(|&(kind, span)| {
        let (kind, (file, line)) = (format_ident!("{}", format!("{kind:?}")), position(span));
        quote!(Check { kind: CheckKind::#kind, location: Location { file: #file, line: #line } })
    });
    let mut lines: Vec<_> = sources
        .into_iter()
        .map(|(ptx_line, span)| (ptx_line, position(span)))
        .collect();
    lines.dedup_by(|later, earlier| later.1 == earlier.1);
    let lines = lines
        .iter()
        .map(|(ptx_line, (file, line))| quote!((#ptx_line, Location { file: #file, line: #line })));
    quote! {
        Kernel {
            name: #name,
            ptx: #text,
            arch: Arch { sm: #sm, exact: #exact },
            block: [#(#block),*],
            cluster: [#cluster, 1, 1],
            early_start: #early_start,
            shared_bytes: #shared_bytes,
            params: &[#(#params),*],
            checked: #checked,
            checks: &[#(#checks),*],
            prints: &[#(#prints),*],
            log_words: #log_words,
            lines: &[#(#lines),*],
        }
    }
}
