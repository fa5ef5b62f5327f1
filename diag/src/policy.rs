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
    /// Flags in order, each on or off. The last that covers a warning decides.
    enabled: Vec<(String, bool)>,
    errors: Vec<(String, bool)>,
    all_errors: bool,
}

fn covers(flag: &str, warning: Warning) -> bool {
    warning.flag.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// What the flags say of a warning. Its own name outweighs `-Wall` and the like, whatever their order.
fn setting(flags: &[(String, bool)], warning: Warning) -> Option<bool> {
    let group = match warning.enabled {
        Enabled::ByAll => "all",
        Enabled::ByExtra => "extra",
        Enabled::ByPedantic => "pedantic",
        Enabled::ByDefault | Enabled::ByName => "everything",
    };
    let last = |matches: &dyn Fn(&str, bool) -> bool| flags.iter().rfind(|(flag, on)| matches(flag, *on));
    last(&|flag, _| flag == warning.flag)
        .or_else(|| last(&|flag, on| covers(flag, warning) && (!on || warning.enabled == Enabled::ByAll)))
        .or_else(|| last(&|flag, _| flag == group || flag == "everything"))
        .map(|&(_, on)| on)
}

impl Policy {
    /// Applies the flag `-W` + `flag`. A name that no warning has changes nothing.
    pub fn apply(&mut self, flag: &str) {
        let (flag, on) = flag.strip_prefix("no-").map_or((flag, true), |rest| (rest, false));
        match flag.split_once('=') {
            None if flag == "error" => self.all_errors = on,
            None if flag == "fatal-errors" => self.error_limit = on.then_some(1),
            None => self.enabled.push((flag.to_owned(), on)),
            Some(("error", name)) => {
                let name = name.split('=').next().unwrap_or(name);
                self.errors.push((name.to_owned(), on));
                self.enabled.extend(on.then(|| (name.to_owned(), true)));
            }
            Some((name, level)) => self.enabled.push((name.to_owned(), on && level != "0")),
        }
    }

    pub(crate) fn treat(&mut self, flag: &str, treatment: Treatment) {
        self.enabled.retain(|(name, _)| name != flag);
        self.errors.retain(|(name, _)| name != flag);
        self.enabled.push((flag.to_owned(), treatment != Treatment::Ignored));
        self.errors.push((flag.to_owned(), treatment == Treatment::Error));
    }

    /// How a warning is reported, if at all.
    pub(crate) fn severity(&self, warning: Warning) -> Option<Severity> {
        let enabled = setting(&self.enabled, warning).unwrap_or(warning.enabled == Enabled::ByDefault);
        let is_error = setting(&self.errors, warning).unwrap_or(self.all_errors);
        (enabled && !self.silent).then_some(if is_error { Severity::Error } else { Severity::Warning })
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
            policy.severity(Warning::new("unused-variable", Enabled::ByAll))
        };
        assert_eq!(severity("extra"), None);
        assert_eq!(severity("all"), Some(Severity::Warning));
        assert_eq!(severity("no-unused all"), None);
        assert_eq!(severity("unused-variable no-unused"), Some(Severity::Warning));
        assert_eq!(severity("error=unused-variable"), Some(Severity::Error));
        assert_eq!(severity("all no-error=unused-variable error"), Some(Severity::Warning));
    }
}
