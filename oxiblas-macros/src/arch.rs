//! The GPU architectures that PTX can ask for.

use std::fmt;

/// In rising order of demands.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arch {
    #[default]
    Sm75,
    Sm80,
    Sm90,
    Sm90a,
}

impl Arch {
    pub const ALL: [Self; 4] = [Self::Sm75, Self::Sm80, Self::Sm90, Self::Sm90a];

    pub fn sm(self) -> u32 {
        match self {
            Self::Sm75 => 75,
            Self::Sm80 => 80,
            Self::Sm90 | Self::Sm90a => 90,
        }
    }

    /// Whether later cards cannot run it.
    pub fn is_exact(self) -> bool {
        self == Self::Sm90a
    }

    /// A version with all of the architecture's instructions, which old drivers still read.
    pub fn ptx_version(self) -> &'static str {
        if self >= Self::Sm90 { "8.0" } else { "7.8" }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "sm_{}{}",
            self.sm(),
            if self.is_exact() { "a" } else { "" }
        )
    }
}
