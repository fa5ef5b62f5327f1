//! What `-fstack-usage`, `-Wstack-usage=` and `-Wframe-larger-than=` say of each function's frame.

use std::fmt::Write;

use zsim_back::FrameSize;
use zsim_diag::{Diagnostic, Enabled, Report, Sink, SourceMap, Span, Warning};

use crate::Options;
use crate::compiler::Unit;

const STACK_USAGE: Warning = Warning::new("stack-usage", Enabled::ByName);
const FRAME_LARGER_THAN: Warning = Warning::new("frame-larger-than", Enabled::ByName);

/// The suffixes that gcc takes on a size.
const UNITS: [(&str, u64); 8] = [
    ("", 1),
    ("kB", 1000),
    ("KB", 1 << 10),
    ("KiB", 1 << 10),
    ("MB", 1_000_000),
    ("MiB", 1 << 20),
    ("GB", 1_000_000_000),
    ("GiB", 1 << 30),
];

#[derive(Clone, Copy, Debug, Default)]
pub struct StackOptions {
    /// `-fstack-usage`
    pub lists_frames: bool,
    /// `-Wstack-usage=`
    usage_limit: Option<u64>,
    /// `-Wframe-larger-than=`
    frame_limit: Option<u64>,
}

impl Options {
    /// Applies a whole flag, such as `-Werror=stack-usage=512`, if it is about the stack. Returns whether it was.
    pub fn apply_stack_flag(&mut self, flag: &str) -> Result<bool, Report> {
        if let "-fstack-usage" | "-fno-stack-usage" = flag {
            self.stack.lists_frames = flag == "-fstack-usage";
            return Ok(true);
        }
        let limits = [(STACK_USAGE, &mut self.stack.usage_limit), (FRAME_LARGER_THAN, &mut self.stack.frame_limit)];
        for (warning, limit) in limits {
            let Some((prefix, size)) = flag.strip_prefix("-W").and_then(|it| it.split_once(warning.flag)) else {
                continue;
            };
            match (prefix, size) {
                ("no-" | "no-error=", "" | "=") => {}
                ("" | "error=", _) if let Some(bytes) = size.strip_prefix('=').and_then(parse_size) => {
                    *limit = Some(bytes);
                }
                ("error=", "" | "=") => {}
                _ => {
                    let example = format!("-W{}=512", warning.flag);
                    return Err(Report::error(format!("'{flag}' needs a size in bytes, as in '{example}'")));
                }
            }
            self.warnings.apply(&format!("{prefix}{}", warning.flag));
            return Ok(true);
        }
        Ok(false)
    }
}

fn parse_size(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let (_, unit) = UNITS.into_iter().find(|&(name, _)| name == suffix)?;
    Some(digits.parse::<u64>().ok()?.saturating_mul(unit))
}

impl<T> Unit<T> {
    /// Adds what the options ask to hear about these frames. It fails if a warning is to count as an error.
    pub(crate) fn report_frames(mut self, frames: &[FrameSize], options: &Options) -> Result<Unit<T>, Report> {
        let mut sink = Sink::new(options.warnings.clone());
        for frame in frames {
            for (warning, message) in complaints(frame, options.stack) {
                let mut diagnostic = Diagnostic::warning(warning, Span::NONE, message);
                if let Some(place) = &frame.place {
                    diagnostic = diagnostic.at(&place.path, place.line, place.column);
                }
                sink.emit(&SourceMap::default(), diagnostic);
            }
            if options.stack.lists_frames {
                write_line(&mut self.stack_usage, frame);
            }
        }
        self.report(sink.finish())
    }
}

fn complaints(frame: &FrameSize, options: StackOptions) -> Vec<(Warning, String)> {
    let FrameSize { function, bytes, .. } = frame;
    let mut complaints = Vec::new();
    if let Some(limit) = options.frame_limit
        && u64::from(*bytes) > limit
    {
        let message = format!("the frame size of {bytes} bytes in '{function}' is larger than {limit} bytes");
        complaints.push((FRAME_LARGER_THAN, message));
    }
    if let Some(limit) = options.usage_limit {
        if frame.is_dynamic {
            complaints.push((STACK_USAGE, format!("stack usage of '{function}' might be unbounded")));
        } else if u64::from(*bytes) > limit {
            complaints.push((STACK_USAGE, format!("stack usage of '{function}' is {bytes} bytes")));
        }
    }
    complaints
}

/// A line of gcc's `.su` format.
fn write_line(text: &mut String, frame: &FrameSize) {
    let place = match &frame.place {
        Some(place) => format!("{}:{}:{}", place.path, place.line, place.column),
        None => "<unknown>:0:0".to_owned(),
    };
    let kind = if frame.is_dynamic { "dynamic" } else { "static" };
    writeln!(text, "{place}:{}\t{}\t{kind}", frame.function, frame.bytes).expect("a string takes any text");
}
