//! The check of every operation's arguments.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicU8, Ordering};

use super::{Argument, Findings, Kind, Marks, Region};
use crate::{Buffer, Error, Result, Stream};

/// The values that make an operation fail. See [`Device::set_numerics_check`](crate::Device::set_numerics_check).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Check {
    /// None: nothing is scanned.
    #[default]
    Off,
    /// NaN and infinity.
    NonFinite,
    /// Subnormal numbers too. Operations compute with them correctly, but they have lost digits.
    NonFiniteOrSubnormal,
}

impl Check {
    const ALL: [Self; 3] = [Self::Off, Self::NonFinite, Self::NonFiniteOrSubnormal];

    fn refuses(self, kind: Kind) -> bool {
        match self {
            Self::Off => false,
            Self::NonFinite => kind != Kind::Subnormal,
            Self::NonFiniteOrSubnormal => true,
        }
    }
}

/// A device's [`Check`], which any thread may change.
#[derive(Default)]
pub(crate) struct Setting(AtomicU8);

impl Setting {
    #[inline]
    pub fn get(&self) -> Check {
        Check::ALL[usize::from(self.0.load(Ordering::Relaxed))]
    }

    pub fn set(&self, check: Check) {
        self.0.store(check as u8, Ordering::Relaxed);
    }
}

/// When an argument was found at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Before the operation, which then wrote nothing.
    Input,
    /// After it, so the output holds the whole result.
    Output,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}

thread_local! {
    /// Whether this thread is inside a checked operation. Those that it is built from work on its
    /// workspace, and are not the user's to hear of.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Holds [`IS_INSIDE`] up.
struct Inside;

impl Inside {
    fn enter() -> Self {
        IS_INSIDE.set(true);
        Self
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
    }
}

/// The check of one call, which is empty unless the device asks for it.
#[must_use = "nothing is checked before `around`"]
pub(crate) struct Checking<'a>(Option<Call<'a>>);

struct Call<'a> {
    stream: &'a Stream,
    operation: &'static str,
    check: Check,
    arguments: Vec<Argument<'a>>,
}

/// Prepares the check of a call, whose sizes agree. `arguments` runs only if the check is on.
#[inline]
pub(crate) fn check<'a, A: IntoIterator<Item = Argument<'a>>>(
    stream: &'a Stream,
    operation: &'static str,
    arguments: impl FnOnce() -> A,
) -> Checking<'a> {
    let check = stream.numerics_check();
    Checking((check != Check::Off && !IS_INSIDE.get()).then(|| Call {
        stream,
        operation,
        check,
        arguments: arguments().into_iter().collect(),
    }))
}

impl Checking<'_> {
    /// Checks what the operation reads, runs it, and checks what it wrote.
    #[inline]
    pub fn around(self, operation: impl FnOnce() -> Result<()>) -> Result<()> {
        let inside = self.0.as_ref().map(Call::begin).transpose()?;
        operation()?;
        self.0
            .zip(inside)
            .map_or(Ok(()), |(call, _inside)| call.end())
    }
}

impl Call<'_> {
    fn begin(&self) -> Result<Inside> {
        self.stream.live("an operation under the numerics check")?;
        let inside = Inside::enter();
        let is_empty = |argument: &Argument<'_>| argument.size.contains(&0);
        if self
            .arguments
            .iter()
            .any(|argument| argument.is_written && !is_empty(argument))
        {
            for argument in &self.arguments {
                if argument.is_read && !is_empty(argument) {
                    self.check_input(argument)?;
                }
            }
        }
        Ok(inside)
    }

    fn end(&self) -> Result<()> {
        let mut outputs = self.arguments.iter().filter(|argument| argument.is_written);
        outputs.try_for_each(|output| self.scan(output, output.region, Role::Output))
    }

    fn check_input(&self, input: &Argument<'_>) -> Result<()> {
        let Some((name, weight)) = &input.weight else {
            return self.scan(input, input.region, Role::Input);
        };
        let [rows, cols, _] = input.size;
        let factors = weight.classes(self.stream, (self.operation, name))?;
        self.judge(name, Role::Input, Findings::among(&factors, cols))?;
        let is_read: Vec<u8> = factors
            .iter()
            .map(|factor| u8::from(!factor.is_zero))
            .collect();
        match (is_read.contains(&0), is_read.contains(&1)) {
            (_, false) => Ok(()),
            (false, true) => self.scan(input, input.region, Role::Input),
            (true, true) => {
                let is_read = Buffer::from_slice(self.stream, &is_read)?;
                let marks = Some(Marks {
                    bytes: is_read.as_slice(),
                    spans: [rows, 1, 1],
                    steps: [0, 1, cols],
                });
                self.scan(
                    input,
                    Region {
                        marks,
                        ..input.region
                    },
                    Role::Input,
                )
            }
        }
    }

    fn scan(&self, argument: &Argument<'_>, region: Region<'_>, role: Role) -> Result<()> {
        let findings = argument.find(self.stream, self.operation, region)?;
        self.judge(argument.name, role, findings)
    }

    /// Fails for the first entry of any kind that is refused.
    fn judge(&self, argument: &'static str, role: Role, findings: Findings) -> Result<()> {
        let refused = Kind::ALL
            .into_iter()
            .filter(|&kind| self.check.refuses(kind));
        let firsts = refused.filter_map(|kind| Some((findings.of(kind).first?, kind)));
        match firsts.min_by_key(|&(position, _)| position) {
            None => Ok(()),
            Some((position, kind)) => Err(Error::Numerics {
                operation: self.operation,
                argument,
                role,
                kind,
                position,
                count: findings.of(kind).count,
            }),
        }
    }
}
