//! What a linked program does with its stack, read from its machine code without running it.
//!
//! A [`Flow`] follows `sp` through each routine by abstract interpretation of the forms' meanings. So it needs no
//! debugging information, and treats compiled code, the library and hand-written assembly alike. [`Depths`] joins the
//! routines into a call graph, and bounds the depth from each entry.
//!
//! Code is named by parcel numbers.

#![forbid(unsafe_code)]

mod depth;
mod flow;
mod graph;

pub use depth::{Assumptions, Depths, Entry, EntryKind, Setting};
pub use flow::{Flow, FrameLayout, Keeper, Routine};
