//! The debugger's prompt. It parses gdb's commands into calls on a [`zsim_debug::Session`], and prints what they give.
//!
//! A [`Prompt`] takes one command as text and answers in text. [`converse`] feeds it from the command line, scripts, a
//! pipe or the terminal.

#![forbid(unsafe_code)]

mod commands;
mod terminal;

pub use commands::Prompt;
pub use terminal::{Conversation, converse};
