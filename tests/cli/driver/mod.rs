//! `zsim cc` as a stand-in for gcc.

mod assembly;
mod attributes;
mod cache;
mod deep_nesting;
mod diagnosed_calls;
mod features;
mod flags;
mod inspection;
mod linker_flags;
mod linking;
mod llvm;
mod llvm_calls;
mod llvm_meanings;
mod one_parser;
mod stack_usage;
mod warning_flags;

const HELLO: &str = "#include <stdio.h>\nint main(void) { printf(\"hello %d\\n\", 42); }\n";
