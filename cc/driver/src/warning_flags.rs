//! gcc's `-W` flags. One that asks for a check that zsim does not make is an error, so that nobody relies on it.

use zsim_diag::{Diagnostic, Enabled, Report, Severity, Span, Warning};

use crate::Options;
use crate::inline_warning::INLINE;

/// The name is clang's.
const UNKNOWN_WARNING: Warning = Warning::new("unknown-warning-option", Enabled::ByDefault);

/// The names that are about warnings in general, or about those of stages after the front end.
const OTHER_NAMES: [&str; 6] =
    ["error", "fatal-errors", "system-headers", INLINE.flag, zsim_asm::WARNING.flag, UNKNOWN_WARNING.flag];

impl Options {
    /// Applies `-W` + `flag`.
    pub fn set_warning(&mut self, flag: &str) {
        let flag = flag.replace("error-implicit-function", "error=implicit-function");
        let name = flag.strip_prefix("error=").unwrap_or(&flag).trim_end_matches('=');
        // Any warning can be turned off, since one that we lack is never given.
        let is_known = flag.starts_with("no-") || OTHER_NAMES.contains(&name) || zsim_front::is_known_warning(name);
        if !is_known {
            self.unknown_warnings.push(name.to_owned());
        }
        self.forgives_unknown_warnings |= flag == format!("no-error={}", UNKNOWN_WARNING.flag);
        self.warnings.apply(&flag);
    }

    /// Once every flag has been applied: fails if any asks for a check that we lack, or gives the warnings about them.
    pub fn check_warning_flags(&self) -> Result<Report, Report> {
        let mut report = Report::default();
        if self.warnings.severity(UNKNOWN_WARNING).is_none() {
            return Ok(report);
        }
        for name in &self.unknown_warnings {
            let message = format!("unknown warning option '-W{name}': zsim does not make this check");
            let known = zsim_front::warnings().map(|warning| warning.flag);
            let error = Diagnostic::error(Span::NONE, message).suggest(name, known);
            report.append(Report::from(match self.forgives_unknown_warnings {
                true => Diagnostic { severity: Severity::Warning, ..error },
                false => error.help("leave it out, or add -Wno-unknown-warning-option to go on without the check"),
            }));
        }
        if self.unknown_warnings.is_empty() || self.forgives_unknown_warnings { Ok(report) } else { Err(report) }
    }
}
