//! Printing what a kernel's `println!`s have logged.

use oxiblas_core::kernel::Kernel;

use super::backend::{Backend, Command};
use crate::Result;

/// A log is the count of words that threads have asked for, and then the words that fitted.
pub(super) fn log_bytes(kernel: &Kernel) -> usize {
    (1 + kernel.log_words) * size_of::<u64>()
}

/// Prints and empties the log.
///
/// # Safety
/// `address` is that of the kernel's log, which only this backend's work uses.
pub(super) unsafe fn flush(backend: &dyn Backend, kernel: &Kernel, address: u64) -> Result<()> {
    let download = |words: usize| -> Result<Vec<u64>> {
        let mut log = vec![0; 1 + words];
        // SAFETY: it is part of the log, and the copy is waited for at once.
        unsafe { backend.download(address, bytemuck::cast_slice_mut(&mut log)) }?;
        backend.synchronize().map(|()| log)
    };
    let wanted = download(0)?[0] as usize;
    let log = download(wanted.min(kernel.log_words))?;
    let bytes = size_of_val(&log[..]);
    // SAFETY: as above.
    unsafe { backend.run(&Command::Zero { address, bytes }) }?;

    // An entry is its site, counted from 1, and its values. One that did not fit left zeros.
    let mut rest = &log[1..];
    while let [site @ 1..=u64::MAX, after @ ..] = rest
        && let Some(print) = kernel.prints.get(*site as usize - 1)
        && let Some((values, after)) = after.split_at_checked(print.words)
    {
        (print.run)(values);
        rest = after;
    }
    if wanted > kernel.log_words {
        let name = kernel.name;
        eprintln!("oxiblas: kernel `{name}` printed more than its log holds; the rest is left out");
    }
    Ok(())
}
