//! Seeded random cases of every operation, for finding shapes that are slow.

use oxiblas_suite::random::Random;

/// Of a sparse matrix, whose structure the host builds.
const MOST_BLOCKS: usize = 1 << 24;

struct Sweep {
    random: Random,
    /// Of any one operand.
    most_entries: usize,
}

impl Sweep {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.index(choices.len())]
    }

    /// Log-uniform, from 1 to `most`.
    fn size(&mut self, most: usize) -> usize {
        (most.max(1) as f64)
            .powf(self.random.index(1001) as f64 / 1000.0)
            .round() as usize
    }

    /// `N` sizes, no two of which make too large an operand, and in a third of the cases a batch.
    fn shape<const N: usize>(&mut self, entries: impl Fn([usize; N]) -> usize) -> String {
        let most = self.most_entries;
        let mut draws = std::iter::repeat_with(|| [(); N].map(|()| self.size(most)));
        let sizes = draws
            .find(|&sizes| entries(sizes) <= most)
            .expect("it never ends");
        let text = sizes.map(|size| size.to_string()).join("x");
        match self.random.index(3) {
            0 => format!("{text}:batch={}", self.size(most / entries(sizes))),
            _ => text,
        }
    }

    fn case(&mut self) -> String {
        let largest_pair = |[m, n, k]: [usize; 3]| (m * n).max(m * k).max(k * n);
        let (precision, uplo) = (self.pick(&["c", "z"]), self.pick(&["l", "u"]));
        let [a, b] = [(); 2].map(|()| self.pick(&["n", "t", "c"]));
        let beta = self.pick(&["", ":beta"]);
        let case = match self.random.index(10) {
            0..3 => format!("{precision}gemm:{a}{b}:{}{beta}", self.shape(largest_pair)),
            3 => format!("hplanar:{a}{b}:{}{beta}", self.shape(largest_pair)),
            4 => format!("{precision}gemv:{a}:{}{beta}", self.shape(|[m, n]| m * n)),
            5 => format!("{precision}her:{uplo}:{}", self.shape(|[n]| n * n)),
            6 => format!(
                "{precision}herk:{uplo}{}:{}{beta}",
                self.pick(&["n", "c"]),
                self.shape(|[n, k]| n * n.max(k))
            ),
            7 => format!(
                "{precision}{}:{}",
                self.pick(&["scal", "axpy", "copy", "dotu", "dotc", "nrm2"]),
                self.size(self.most_entries)
            ),
            _ => {
                let (block, blocks, cols) = (self.size(64), self.size(64), self.size(256));
                let block_rows = self.most_entries / block / cols.max(block * blocks);
                let rows = block * self.size(block_rows.min(MOST_BLOCKS / blocks)).max(blocks);
                let [precision, format, layout] = [
                    &["s", "d", "c", "z"][..],
                    &["bsrmm", "bellmm"],
                    &["row", "col"],
                ]
                .map(|choices| self.pick(choices));
                format!(
                    "{precision}{format}:random{rows}x{}:b{block}:n{cols}:{layout}{beta}",
                    block * blocks
                )
            }
        };
        case + self.pick(&["", "", ":pad=1", ":pad=3"]) + self.pick(&["", "", ":offset=1"])
    }
}

/// The same `count` cases for the same `most_entries`, which is below 2³².
pub fn cases(count: usize, most_entries: usize) -> Vec<String> {
    let mut sweep = Sweep {
        random: Random::new(1),
        most_entries,
    };
    (0..count).map(|_| sweep.case()).collect()
}
