//! Design-space exploration.
//!
//! A [`Space`] is the machines that some [`Axis`] values span. A [`Sweep`] pairs each with some programs. A [`Job`]
//! builds, runs and checks the pairs of one shard, which gives a [`Row`] for each. A [`Journal`] keeps rows as they
//! finish, and [`Results`] shows them.

#![forbid(unsafe_code)]

mod axis;
mod effects;
mod fingerprint;
mod job;
mod journal;
mod measure;
mod merge;
mod page;
mod results;
mod row;
mod space;
mod sweep;

pub use axis::Axis;
pub use job::Job;
pub use journal::Journal;
pub use merge::merge;
pub use results::Results;
pub use row::{Measurement, Row, Settings, Status};
pub use space::Space;
pub use sweep::{Check, Program, Sweep};
