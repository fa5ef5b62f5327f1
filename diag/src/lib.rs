//! Source files, places in them, and messages about those places.
//!
//! A reader adds its files to a [`SourceMap`], describes each problem as a [`Diagnostic`], and gives that
//! to a [`Sink`]. What comes out is a [`Report`], which needs no source map to be printed.

#![forbid(unsafe_code)]

mod diagnostic;
mod error;
mod policy;
mod report;
mod sink;
mod source_map;
mod span;
mod suggest;

pub use diagnostic::{Diagnostic, Enabled, Severity, Warning};
pub use error::{Context, Result};
pub use policy::{Policy, Treatment};
pub use report::{Message, Position, Report, use_color};
pub use sink::Sink;
pub use source_map::{FileId, MAX_SOURCE_BYTES, SourceMap, SourcePlace, Text};
pub use span::Span;
pub use suggest::suggest;
