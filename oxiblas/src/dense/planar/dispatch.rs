//! Choosing a plan: a pure function of the shape, the operands' storage and the card.

use std::any::TypeId;

use super::cost::LAUNCH_US;
use super::in_place_file::in_place::THREADS;
use super::panels::Lines;
use super::plan::Plan;
use super::{Engine, Half};
use crate::{Card, Error, Layout, PlanarRef, bf16};

/// Tensor maps have 32-bit coordinates, which a tile may pass the last entry by. The loops that read
/// in place count their terms in 32 bits too.
const MOST_IN_32_BITS: usize = 1 << 30;
/// A part of a split product has at least this many terms, and two steps.
const LEAST_TERMS: usize = 128;

/// What the choice depends on.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    /// The rows, columns and batches of a row-major output.
    pub output: [usize; 3],
    pub terms: usize,
    /// The bytes of A and of B that are copied first for the portable loop, and for tensor maps.
    copies: [[f32; 2]; 2],
    /// How many of them tensor maps read in a way that [`Lines::straddles`].
    pub straddling: usize,
    /// The most elements from a term of a line to the next.
    term_stride: usize,
    /// Whether loads coalesce better along the terms than across the lines.
    along_terms: bool,
}

impl Problem {
    /// For A and the transpose of B.
    pub fn of<E: Half>(operands @ [a, b]: [PlanarRef<'_, E>; 2]) -> Self {
        let larger = if a.rows() > b.rows() { a } else { b };
        let [a_stride, b_stride] = operands.map(|lines| lines.planes()[0].shape().strides().1);
        let [portable, mapped] = [Engine::Mma, Engine::WgmmaSmall]
            .map(|engine| operands.map(|lines| Lines::new(lines, engine)));
        Self {
            output: [a.rows(), b.rows(), a.batches()],
            terms: a.cols(),
            copies: [portable, mapped].map(|pair| pair.map(|lines| lines.copied_bytes() as f32)),
            straddling: mapped.iter().filter(|lines| lines.straddles()).count(),
            term_stride: a_stride.max(b_stride),
            along_terms: larger.layout() == Layout::RowMajor || larger.rows() < 16,
        }
    }

    /// The size of each copy that `engine` needs.
    pub fn copied_bytes(&self, engine: Engine) -> impl Iterator<Item = f32> {
        let copies = match engine {
            Engine::Mma => self.copies[0],
            _ if engine.takes_maps() => self.copies[1],
            _ => [0.0; 2],
        };
        copies.into_iter().filter(|&bytes| bytes > 0.0)
    }

    /// Whether `engine` can count that far.
    fn fits(&self, engine: Engine) -> bool {
        let fit = |sizes: &[usize]| sizes.iter().all(|&size| size <= MOST_IN_32_BITS);
        match engine {
            Engine::Mma => true,
            Engine::Fma | Engine::MmaStaged => fit(&[self.terms]),
            Engine::MmaDirect => fit(&[self.terms, self.term_stride]),
            // A tensor map cannot be empty.
            _ => self.terms > 0 && fit(&self.output) && fit(&[self.terms]),
        }
    }

    /// The plan that should be fastest. A `forced` engine has one part, unless `parts` are given.
    pub fn plan(&self, forced: Option<Engine>, parts: Option<usize>, card: &Card) -> Plan {
        let parts = parts.or(forced.map(|_| 1));
        let allowed = |engine: Engine| match (forced, engine) {
            (Some(forced), _) => forced == engine,
            (None, Engine::Mma) if Engine::WgmmaLarge.supports(card) => false,
            (None, _) => engine.supports(card),
        };
        let (mut best, mut least) = (Plan::new(Engine::Mma, self.terms, 1), f32::INFINITY);
        for engine in Engine::ALL
            .into_iter()
            .rev()
            .filter(|&engine| allowed(engine) && self.fits(engine))
        {
            for plan in self.candidates(engine, parts, card) {
                let time = plan.microseconds(self, card);
                if time < least {
                    (best, least) = (plan, time);
                }
            }
            // Nothing beats one launch, and here the host's time is the call's.
            if least <= LAUNCH_US {
                break;
            }
        }
        best
    }

    /// For each count of ways: these `parts`, or else one and as many as fill the card.
    fn candidates(
        &self,
        engine: Engine,
        parts: Option<usize>,
        card: &Card,
    ) -> impl Iterator<Item = Plan> {
        let room = card.multiprocessors as usize * engine.resident();
        let log_ways: &[u32] = match engine {
            // Neighbouring threads must load neighbouring elements.
            Engine::Fma if !self.along_terms => &[0, 2, 4],
            Engine::Fma if self.terms > 24 => &[2, 4, 6, 8],
            Engine::Fma => &[0, 2, 4],
            Engine::MmaDirect => &[0, 1, 2, 3],
            _ => &[0],
        };
        let have_terms =
            move |&&log_ways: &&u32| log_ways == 0 || engine.depth() << log_ways <= 4 * self.terms;
        log_ways
            .iter()
            .take_while(have_terms)
            .flat_map(move |&log_ways| {
                let plan = |parts| Plan {
                    log_ways,
                    along_terms: self.along_terms,
                    ..Plan::new(engine, self.terms, parts)
                };
                let (first, least) = (
                    plan(parts.unwrap_or(1)),
                    LEAST_TERMS.max(2 * (engine.depth() << log_ways)),
                );
                let most = (room / first.blocks(self.output).max(1)).min(self.terms / least);
                std::iter::once(first).chain((parts.is_none() && most > 1).then(|| plan(most)))
            })
    }
}

impl Engine {
    /// Every engine, with those for the smallest products last.
    pub const ALL: [Self; 7] = [
        Self::Mma,
        Self::WgmmaLarge,
        Self::WgmmaSmall,
        Self::WgmmaNarrow,
        Self::MmaStaged,
        Self::MmaDirect,
        Self::Fma,
    ];

    /// Whether this card runs it.
    pub fn supports(self, card: &Card) -> bool {
        match self {
            Self::Fma => true,
            Self::Mma | Self::MmaStaged | Self::MmaDirect => card.sm >= 80,
            Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow => card.sm == 90,
        }
    }

    /// The fastest for a row-major output of `[rows, cols, batches]`, each entry a sum of `terms`, if
    /// the operands are aligned.
    pub fn best(output: [usize; 3], terms: usize, card: &Card) -> Self {
        let problem = Problem {
            output,
            terms: terms.min(isize::MAX as usize),
            copies: [[0.0; 2]; 2],
            straddling: 0,
            term_stride: 1,
            along_terms: true,
        };
        problem.plan(None, None, card).engine
    }

    /// The threads or warps of a block that can share one sum, and otherwise take a tile each.
    pub(super) fn most_ways(self) -> usize {
        match self {
            Self::Fma => THREADS,
            Self::MmaDirect => THREADS / 32,
            _ => 1,
        }
    }

    /// Whether it reads through tensor maps.
    #[doc(hidden)]
    pub fn takes_maps(self) -> bool {
        matches!(
            self,
            Self::WgmmaLarge | Self::WgmmaSmall | Self::WgmmaNarrow
        )
    }

    /// The tiles of one matrix, with those that fill its last clusters.
    pub(super) fn tiles(self, rows: usize, cols: usize) -> usize {
        rows.div_ceil(self.rows())
            .next_multiple_of(self.cluster())
            .saturating_mul(cols.div_ceil(self.cols()))
    }
}

/// Which of an epilogue's planar kernels is wanted.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub is_bf16: bool,
    /// `None` for the kernel that adds the parts of a split product.
    pub engine: Option<Engine>,
    /// Whether it has `early_start`. The portable loop's products are too long to gain by that.
    pub starts_early: bool,
}

impl Variant {
    pub(super) fn of<E: Half>(engine: Option<Engine>, card: &Card) -> Self {
        let is_bf16 = TypeId::of::<E>() == TypeId::of::<bf16>();
        let starts_early = card.sm >= 90 && engine != Some(Engine::Mma);
        Self {
            is_bf16,
            engine,
            starts_early,
        }
    }

    /// The error of an epilogue that has no planar kernels.
    pub fn not_listed(self, kernel: &'static str) -> Error {
        let input = if self.is_bf16 { "bf16" } else { "f16" };
        let requested = format!("planar products; add `planar = [{input}]` to its attribute");
        Error::NoVariant { kernel, requested }
    }
}
