//! The forms in which the profiler and the explorer show results. In each, users' text stays text.

#![forbid(unsafe_code)]

pub mod csv;
mod page;
mod table;

pub use page::Page;
pub use table::{Align, Table, count, percent, printable};
