//! What the `-W` flags ask for.

use crate::{Enabled, Severity, Warning};

/// What `#pragma GCC diagnostic` makes of a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Ignored,
    Warning,
    Error,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// `-w`
    pub silent: bool,
    /// `-fmax-errors`: `None` is 20, and 0 is no limit.
    pub error_limit: Option<usize>,
    /// `-pedantic-errors`
    pub pedantic_errors: bool,
    /// Flags in order, each on or off. Of those with one name, the last decides.
    enabled: Vec<(String, bool)>,
    errors: Vec<(String, bool)>,
    all_errors: bool,
}

fn last_setting(flags: &[(String, bool)], name: &str) -> Option<bool> {
    flags.iter().rfind(|(flag, _)| flag == name).map(|&(_, on)| on)
}

/// What the flags say of a warning. Its own name outweighs its groups, whatever their order.
fn setting(flags: &[(String, bool)], warning: Warning) -> Option<bool> {
    let by_group = || {
        let on = warning.groups.iter().find_map(|group| last_setting(flags, group))?;
        Some(on && (!warning.needs_extra || last_setting(flags, "extra") == Some(true)))
    };
    last_setting(flags, warning.flag).or_else(by_group)
}

/// Records a flag. A level, as in `format=2`, also sets the plain name, and takes the place of any earlier level.
fn record(flags: &mut Vec<(String, bool)>, flag: &str, on: bool) {
    let (name, level) = flag.split_once('=').unwrap_or((flag, ""));
    let is_named_variant = level.starts_with(char::is_alphabetic);
    if !is_named_variant {
        flags.retain(|(earlier, _)| {
            earlier.split('=').next() != Some(name) || (level.is_empty() && on && earlier != name)
        });
        flags.push((name.to_owned(), on && level != "0"));
    }
    if !level.is_empty() {
        flags.push((flag.to_owned(), on));
    }
}

impl Policy {
    /// Applies the flag `-W` + `flag`. It is for the caller to refuse a name that no warning has.
    pub fn apply(&mut self, flag: &str) {
        let (flag, on) = flag.strip_prefix("no-").map_or((flag, true), |rest| (rest, false));
        match flag.strip_prefix("error=") {
            None if flag == "error" => self.all_errors = on,
            None if flag == "fatal-errors" => self.error_limit = on.then_some(1),
            None => record(&mut self.enabled, flag, on),
            Some(name) => {
                record(&mut self.errors, name, on);
                if on {
                    record(&mut self.enabled, name, true);
                }
            }
        }
    }

    pub(crate) fn treat(&mut self, flag: &str, treatment: Treatment) {
        record(&mut self.enabled, flag, treatment != Treatment::Ignored);
        record(&mut self.errors, flag, treatment == Treatment::Error);
    }

    /// Whether the flags turn a warning on, even if `-w` then silences it.
    pub fn enables(&self, warning: Warning) -> bool {
        setting(&self.enabled, warning).unwrap_or(warning.enabled == Enabled::ByDefault)
    }

    /// How a warning is reported, if at all.
    pub fn severity(&self, warning: Warning) -> Option<Severity> {
        if self.silent || !self.enables(warning) {
            return None;
        }
        let by_flag = setting(&self.errors, Warning { needs_extra: false, ..warning });
        let is_error = by_flag.unwrap_or(self.all_errors || (self.pedantic_errors && warning.is_required));
        Some(if is_error { Severity::Error } else { Severity::Warning })
    }

    pub(crate) fn reports_system_headers(&self) -> bool {
        setting(&self.enabled, Warning::new("system-headers", Enabled::ByName)) == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_combine_as_in_gcc() {
        let severity = |flags: &str| {
            let mut policy = Policy::default();
            flags.split_whitespace().for_each(|flag| policy.apply(flag));
            policy.severity(Warning::new("unused-variable", Enabled::ByName).within(&["unused", "all"]))
        };
        assert_eq!(severity("extra"), None);
        assert_eq!(severity("all"), Some(Severity::Warning));
        assert_eq!(severity("no-unused all"), None);
        assert_eq!(severity("unused-variable no-unused"), Some(Severity::Warning));
        assert_eq!(severity("error=unused-variable"), Some(Severity::Error));
        assert_eq!(severity("all no-error=unused-variable error"), Some(Severity::Warning));
    }
}
