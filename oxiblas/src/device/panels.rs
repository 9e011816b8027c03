//! Fitting an operation's panels to the workspace that can be had.

use super::Stream;
use crate::{Error, Result};

impl Stream {
    /// The largest panel that `borrow` gets workspace for, and that workspace. `size` gives the
    /// largest panel that fits in so many bytes, or else the smallest.
    ///
    /// Borrowing can fail within the limit: the card may be full, or another thread may be first.
    pub(crate) fn in_panels<P: Copy + PartialEq, W>(
        &self,
        size: impl Fn(usize) -> P,
        borrow: impl Fn(P) -> Result<W>,
    ) -> Result<(P, W)> {
        let mut bytes = self.workspace_available();
        loop {
            let panel = size(bytes);
            match borrow(panel) {
                Err(Error::OutOfMemory { .. } | Error::WorkspaceLimit { .. })
                    if panel != size(0) =>
                {
                    while size(bytes) == panel {
                        bytes /= 2;
                    }
                }
                outcome => return Ok((panel, outcome?)),
            }
        }
    }
}
