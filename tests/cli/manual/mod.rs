//! What the manual and `--help` show must work.

mod examples;
mod guides;
mod terminal;
