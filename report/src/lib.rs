//! The forms in which the tools show results. In each, users' text stays text.

#![forbid(unsafe_code)]

pub mod csv;
mod page;
pub mod source;
mod table;

pub use page::Page;
pub use table::{Align, Table, count, percent, printable};
