//! A compiled variant as an `oxiblas::kernel::Kernel`.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote};

use crate::lower::Lowered;
use crate::{limits, ptx};

fn position(span: Span) -> (String, u32) {
    (span.file(), span.start().line as u32)
}

/// The `files` and `lines` of a kernel.
fn line_table(sources: Vec<(u32, Span)>) -> (Vec<String>, Literal) {
    let (mut files, mut bytes, mut last) = (Vec::new(), Vec::new(), None);
    for (ptx_line, span) in sources {
        let (name, line) = position(span);
        let file = files
            .iter()
            .position(|known| *known == name)
            .unwrap_or_else(|| {
                files.push(name);
                files.len() - 1
            });
        if last.replace((file, line)) != Some((file, line)) {
            bytes.extend_from_slice(
                [ptx_line, file as u32, line]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
        }
    }
    (files, Literal::byte_string(&bytes))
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
    let (files, lines) = line_table(sources);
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
            files: &[#(#files),*],
            lines: #lines,
        }
    }
}
