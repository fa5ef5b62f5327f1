//! What the user asked of the optimiser.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Level {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Os,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    /// Nothing outside the module names its symbols, except `main` and those marked `used`.
    pub whole_program: bool,
}

impl Options {
    pub const fn new(level: Level) -> Options {
        Options { level, whole_program: false }
    }
}
