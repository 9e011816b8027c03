//! The grammar of cases: an operation, then fields in order, then options in any order.

use std::collections::VecDeque;
use std::fmt::Display;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use oxiblas::{Complex64, Op, Uplo};
use oxiblas_suite::operand::{Batching, Placement};

/// A case, from which its operation takes the parts that it knows.
pub struct Case<'a> {
    pub name: &'a str,
    pub operation: &'a str,
    parts: VecDeque<&'a str>,
}

/// The options that every operation takes.
pub struct Options {
    pub batch: Option<usize>,
    pub alpha: Complex64,
    pub beta: Complex64,
    pub spread: Option<f64>,
    /// Whether to keep to plain arithmetic, on both sides.
    pub native: bool,
    /// Of every operand, before its operation is set.
    pub placement: Placement,
}

impl Options {
    /// How often a product passes over its output, which it reads unless beta is 0.
    pub fn output_passes(&self) -> f64 {
        f64::from(1 + u8::from(self.beta != Complex64::ZERO))
    }
}

impl<'a> Case<'a> {
    pub fn parse(name: &'a str) -> Self {
        let mut parts: VecDeque<_> = name.split(':').collect();
        let operation = parts.pop_front().unwrap_or_default();
        Self {
            name,
            operation,
            parts,
        }
    }

    /// The next field, as `N` letters from `n`, `t` and `c`.
    pub fn ops<const N: usize>(&mut self) -> Result<[Op; N]> {
        let field = self.field();
        let ops = field.chars().map(|letter| match letter {
            'n' => Some(Op::N),
            't' => Some(Op::T),
            'c' => Some(Op::C),
            _ => None,
        });
        exactly(ops).with_context(|| format!("expected {N} of n, t and c, but found `{field}`"))
    }

    /// The next field, as `N` positive sizes joined by `x`.
    pub fn sizes<const N: usize>(&mut self) -> Result<[usize; N]> {
        let field = self.field();
        let sizes = field
            .split('x')
            .map(|size| size.parse().ok().filter(|&n| n > 0));
        exactly(sizes).with_context(|| {
            format!("expected {N} positive sizes joined by x, but found `{field}`")
        })
    }

    /// The next field, whatever it is.
    pub fn field(&mut self) -> &'a str {
        self.parts.pop_front().unwrap_or_default()
    }

    /// The next field, as a positive size after `letter`.
    pub fn size_after(&mut self, letter: char) -> Result<usize> {
        let field = self.field();
        let size = field
            .strip_prefix(letter)
            .and_then(|size| size.parse().ok());
        size.filter(|&size| size > 0)
            .with_context(|| format!("expected {letter} and a positive size, but found `{field}`"))
    }

    /// Whether the option `name` is given.
    pub fn flag(&mut self, name: &str) -> bool {
        self.take(|part| (part == name).then_some(part)).is_some()
    }

    /// The value of the option `name=value`.
    pub fn value<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let text = self.take(|part| part.strip_prefix(name)?.strip_prefix('='));
        let parse = |text: &str| text.parse().map_err(|e| anyhow!("`{name}={text}`: {e}"));
        text.map(parse).transpose()
    }

    /// What the option `name=word` stands for among `choices`.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(word) = self.value::<String>(name)? else {
            return Ok(None);
        };
        match choices.iter().find(|choice| choice.0 == word) {
            Some(&(_, meaning)) => Ok(Some(meaning)),
            None => {
                let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
                bail!("`{name}={word}`: expected one of {}", words.join(", "))
            }
        }
    }

    pub fn options(&mut self) -> Result<Options> {
        let (batch, list) = (self.value("batch")?, self.flag("list"));
        ensure!(batch != Some(0), "`batch` must be positive");
        ensure!(batch.is_some() || !list, "`list` needs a `batch`");
        let has_beta = self.flag("beta");
        Ok(Options {
            batch,
            alpha: Complex64::new(1.0, 0.5),
            beta: if has_beta {
                Complex64::new(0.5, -1.0)
            } else {
                Complex64::ZERO
            },
            spread: self.value("spread")?,
            native: self.flag("native"),
            placement: Placement {
                pad: self.value::<u32>("pad")?.unwrap_or(0) as usize,
                before: self.value::<u32>("offset")?.unwrap_or(0) as usize,
                batching: if list {
                    Batching::List
                } else {
                    Batching::Strided(0)
                },
                ..Placement::DENSE
            },
        })
    }

    /// Fails if any part has not been taken.
    pub fn finish(&self) -> Result<()> {
        match self.parts.front() {
            Some(part) => bail!("unknown or repeated option `{part}`"),
            None => Ok(()),
        }
    }

    /// Removes the first part that `read` accepts, and gives what it read.
    fn take(&mut self, read: impl Fn(&'a str) -> Option<&'a str>) -> Option<&'a str> {
        let index = self.parts.iter().position(|part| read(part).is_some())?;
        read(self.parts.remove(index)?)
    }
}

/// The triangle that a letter stands for.
pub fn uplo(letter: &str) -> Result<Uplo> {
    match letter {
        "l" => Ok(Uplo::Lower),
        "u" => Ok(Uplo::Upper),
        other => bail!("expected l or u, but found `{other}`"),
    }
}

/// The items, if there are `N` and none is missing.
fn exactly<T, const N: usize>(items: impl Iterator<Item = Option<T>>) -> Option<[T; N]> {
    items.collect::<Option<Vec<_>>>()?.try_into().ok()
}
