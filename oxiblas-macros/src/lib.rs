//! The kernel compiler of oxiblas.
