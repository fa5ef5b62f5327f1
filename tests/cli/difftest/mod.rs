//! The interpreter, `zsim diff`, `zsim fuzz`, and the faults that small targets' compilers are known for.

mod diff;
mod faults;
mod fuzz;
mod interp;
