//! The code that a user means by a function, a line or an address.

use zsim_asm::debug::read::Line;
use zsim_asm::parcel_at;
use zsim_diag::{Context, Result};

use super::Session;
use crate::program::{Program, Site};

/// A place in the program. Without a file, a line is in the file of [`Session::default_line`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// Where the selected frame is.
    Here,
    Function {
        file: Option<String>,
        name: String,
    },
    Line {
        file: Option<String>,
        number: u32,
    },
    /// So many lines after the default line, or before it.
    LinesAway(i32),
    /// The instruction at a parcel. [`crate::Inspector::parcel`] gives that for an address.
    Instruction(u32),
}

impl Location {
    pub fn function(name: &str) -> Location {
        Location::Function { file: None, name: name.to_owned() }
    }

    pub fn line(file: &str, number: u32) -> Location {
        Location::Line { file: Some(file.to_owned()), number }
    }
}

impl Session {
    /// Every point of the code that a location stands for. There is at least one.
    pub fn sites(&self, location: &Location) -> Result<Vec<Site>> {
        match location {
            Location::Here => {
                let activation = self.inspector().frame.activation;
                Ok(vec![Site { view: activation.view, ..Site::instruction(activation.pc) }])
            }
            Location::Instruction(pc) => Ok(vec![Site::instruction(self.program.bundle_around(*pc))]),
            Location::Function { file, name } => self.program.sites_of_function(file.as_deref(), name),
            Location::Line { .. } | Location::LinesAway(_) => self.program.sites_of_line(&self.line_of(location)?),
        }
    }

    /// The line that a location names, whether or not that has code, or else the line of its first site.
    pub fn line_of(&self, location: &Location) -> Result<Line> {
        match *location {
            Location::Line { file: Some(ref file), number } => {
                Ok(Line { file: self.program.file_named(file)?, number: number.max(1) })
            }
            Location::Line { file: None, number } => Ok(Line { number: number.max(1), ..self.default_line()? }),
            Location::LinesAway(lines) => {
                let line = self.default_line()?;
                Ok(Line { number: line.number.saturating_add_signed(lines).max(1), ..line })
            }
            _ => {
                let frame = self.program.frame_at(self.sites(location)?[0]);
                frame.line.with_context(|| format!("'{}' has no source line", frame.name))
            }
        }
    }

    /// The selected frame's line, or else the nearest of the user's, or else that of `main`.
    pub fn default_line(&self) -> Result<Line> {
        let mut lines = self.frames().skip(self.selected_frame).filter_map(|frame| frame.line);
        let of_main = || self.program.line(parcel_at(self.program.executable.symbol("main")?.address));
        let line = lines.find(|line| !Program::is_library_file(&line.file)).or_else(of_main);
        line.context("the program has no line numbers; build it with -g")
    }
}
