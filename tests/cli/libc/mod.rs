//! The C library, and the programs that we ship.

mod behaviour;
mod interpreter;
mod members;
mod optional_parts;
mod programs;
mod streams;
