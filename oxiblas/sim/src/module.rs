//! A kernel, from text to launch.

use std::fmt;

use crate::program::Program;
use crate::{Fault, FaultKind, Launch, Memory, ParseError, decode, exec, syntax};

/// Where each parameter of a module's entry starts in [`Launch::params`].
///
/// # Errors
///
/// If the PTX is malformed before the entry's body, which is not read.
pub fn param_offsets(ptx: &str) -> Result<Vec<u32>, ParseError> {
    syntax::parse_header(ptx).map(|header| header.param_offsets)
}

/// A decoded kernel, which any number of threads may run at once.
pub struct Module(Program);

impl Module {
    /// Decodes a PTX module with one `.entry`.
    ///
    /// # Errors
    ///
    /// If the PTX is malformed, or uses anything that the simulator does not cover.
    pub fn parse(ptx: &str) -> Result<Self, ParseError> {
        decode::decode(&syntax::parse(ptx)?).map(Self)
    }

    /// The name of the entry.
    pub fn name(&self) -> &str {
        &self.0.header.name
    }

    /// Runs the kernel to its end, with its blocks spread over the host's cores.
    ///
    /// # Errors
    ///
    /// If the card would refuse the launch, or a check fails. The latter stops every block, and
    /// leaves in memory whatever they had written.
    pub fn run(&self, memory: &Memory, launch: &Launch<'_>) -> Result<(), Fault> {
        launch.validate(&self.0.header).map_err(|reason| Fault {
            kind: FaultKind::InvalidLaunch(reason),
            block: [0; 3],
            thread: [0; 3],
            ptx_line: self.0.header.entry_line,
            other: None,
        })?;
        exec::run(&self.0, memory, launch)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.name()).finish()
    }
}
