//! The attribute `optimize` and `#pragma GCC optimize`, which give flags to single functions.

use zsim_diag::Span;
use zsim_ir::Restrictions;

use super::Checker;
use crate::tree::{Attribute, ObjectId};
use crate::{has_no_effect, warning};

/// A word of `optimize`, as the command line spells it: `"2"` and `"O2"` are `-O2`, and `"wrapv"` is `-fwrapv`.
fn as_flag(word: &str) -> String {
    match word {
        _ if word.starts_with('-') => word.to_owned(),
        _ if word.starts_with('O') => format!("-{word}"),
        _ if word == "s" || word.starts_with(|first: char| first.is_ascii_digit()) => format!("-O{word}"),
        _ => format!("-f{word}"),
    }
}

impl Checker<'_> {
    /// Checks the arguments of `optimize`, and gives the flags among them that the optimiser must obey.
    pub fn optimize_flags(&mut self, arguments: &[String], span: Span) -> Vec<String> {
        let mut flags = Vec::new();
        for flag in arguments.iter().flat_map(|argument| argument.split(',')).map(|word| as_flag(word.trim())) {
            match flag.as_str() {
                // These define what C leaves undefined, so it is safe that they hold to the end of the file.
                "-fwrapv" | "-fno-strict-overflow" => self.wrapping = true,
                "-fno-strict-aliasing" => self.strict_aliasing = false,
                // Liberties, which one function is not given.
                "-fno-wrapv" | "-fstrict-overflow" | "-fstrict-aliasing" | "-ffast-math" | "-fno-math-errno" => {}
                "-ffinite-math-only" | "-fno-finite-math-only" => {}
                "-fno-fast-math" | "-fmath-errno" if self.options.math_errno => {}
                _ if has_no_effect(&flag) => {}
                _ if (self.options.tune)(&mut Restrictions::default(), &flag) => {
                    self.report_raised_level(&flag, span);
                    flags.push(flag);
                }
                _ => self.error(span, format!("'{flag}' is not supported in 'optimize'")),
            }
        }
        flags
    }

    fn report_raised_level(&mut self, flag: &str, span: Span) {
        if flag.starts_with("-O") && flag != "-O0" && !self.options.optimize {
            let message = format!("'optimize' cannot raise a function to {flag} in a file that is compiled at -O0");
            self.warn(warning::ATTRIBUTES, span, message);
        }
    }

    /// Gives a function that is being defined the flags of `#pragma GCC optimize`, ahead of its own.
    pub(super) fn apply_optimize_pragmas(&mut self, function: ObjectId) {
        if !self.pragma_flags.is_empty() {
            let attribute = Attribute::Optimize(self.pragma_flags.clone());
            self.objects[function].attributes.0.insert(0, (attribute, Span::NONE));
        }
    }
}
