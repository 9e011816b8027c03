//! The simulator's parser, on lines of the library's kernels with words exchanged.

use oxiblas::dense::{gemm, modular};
use oxiblas::sim::Module;

use crate::{fuzz, pick};

const ODD_WORDS: [&str; 10] = [
    "0 ",
    "-1",
    "4294967296",
    "99999999999999999999",
    "0x ",
    "0f7",
    "{}",
    "é",
    "%r<4294967295>",
    "v8.",
];

#[test]
fn damaged_ptx_is_parsed_or_refused() {
    let kernels = gemm::kernels()
        .iter()
        .chain(modular::kernels())
        .chain(oxiblas::planar::kernels());
    // Each text is cut to its declarations and one line for each instruction, which keeps the cases quick.
    let texts = kernels.map(|kernel| {
        let mut seen = std::collections::BTreeSet::new();
        let lines = kernel.ptx.split_inclusive('\n').filter(|line| {
            let opcode = line
                .split_whitespace()
                .find(|word| !word.starts_with('@'))
                .unwrap_or_default();
            !opcode.starts_with(char::is_alphabetic) || seen.insert(opcode)
        });
        Vec::from_iter(
            lines.flat_map(|line| line.split_inclusive([' ', '.', ',', '[', '+', '<', '>'])),
        )
    });
    let texts = Vec::from_iter(texts);
    fuzz(3000, |random| {
        let mut words = texts[random.index(texts.len())].clone();
        for _ in 0..random.index(4) {
            let (at, other) = (random.index(words.len()), pick(random, &words));
            words[at] = match random.index(4) {
                0 => "",
                1 => pick(random, &ODD_WORDS),
                _ => other,
            };
        }
        Module::parse(&words.concat()).is_ok()
    });
}
