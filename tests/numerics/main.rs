//! Scans for special values, and the check of every operation's arguments.

mod harness;
mod operations;
mod scans;
mod setting;
mod sparse;
