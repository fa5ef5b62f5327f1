//! Machine files, assembly, linking, and the commands that work on objects.

mod instruction_tests;
mod objects;
