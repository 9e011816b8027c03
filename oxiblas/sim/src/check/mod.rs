//! Race detection: who last touched each byte, and what has been ordered since.

mod clock;
mod order;
mod shadow;
mod stamp;
mod ticket;

pub use clock::Clock;
pub use order::{Order, Scope, View};
pub use shadow::{Conflict, GlobalShadow, Problem, SharedShadow, Span};
pub use stamp::{Stamp, Touch};
pub use ticket::Ticket;
