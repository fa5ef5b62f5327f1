//! What `zsim machine` says of a machine.
