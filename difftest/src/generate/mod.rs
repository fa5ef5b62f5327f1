//! Makes test programs and machines from random numbers.

pub mod c;
mod dice;
pub mod ir;
pub mod machine;
pub mod stream;
mod timer;

pub use dice::Dice;
