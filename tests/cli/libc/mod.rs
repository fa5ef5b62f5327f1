//! The C library, and the programs that we ship.

mod behaviour;
mod members;
mod programs;
