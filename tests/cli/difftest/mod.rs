//! The interpreter, `zsim diff`, `zsim fuzz`, and the faults that small targets' compilers are known for.

mod assembly;
mod blame;
mod diff;
mod exhaustion;
mod faults;
mod fuzz;
mod interp;
