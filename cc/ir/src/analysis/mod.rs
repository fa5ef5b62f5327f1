//! Facts about a function. Those about control flow serve any graph of `Block`s, so the back end shares them.
//!
//! Each is a snapshot: it describes the function as it was when the analysis ran.

mod bits;
mod calls;
mod cfg;
mod demands;
mod dominators;
mod frequency;
mod loops;
mod measured;
mod odds;
#[cfg(test)]
mod tests;

pub use bits::{KnownBits, known_bits, sign_bits};
pub use calls::reachable_by_calls;
pub use cfg::{Cfg, Graph};
pub use demands::demanded_bits;
pub use dominators::Dominators;
pub use frequency::Frequencies;
pub use loops::{Loop, Loops};
