//! The passes that shape code for the machine's addressing, arithmetic and registers.

pub mod count_down;
pub mod division;
pub mod pointer_induction;
pub mod sink;
pub mod straight_line_strength;
pub mod strength;
pub mod widen;
