//! The reader of LLVM IR text.

#![forbid(unsafe_code)]
