//! gcc's `-f` flags: those that we obey, those that are harmless, and those that we refuse.

use zsim_diag::Report;

use crate::Options;

/// What came of an `-f` flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Accepted,
    Unknown,
}

/// The starts of `-f` flags that change what a program does, in a way that we cannot.
const REFUSED: &[&str] = &[
    "exec-charset",
    "input-charset",
    "instrument-functions",
    "leading-underscore",
    "ms-extensions",
    "openacc",
    "openmp",
    "plan9-extensions",
    "profile-arcs",
    "profile-generate",
    "sanitize=",
    "short-wchar",
    "sso-struct",
    "test-coverage",
    "trapv",
    "unsigned-bitfields",
    "wide-exec-charset",
];

/// The starts of `-f` flags that permit or tune something, or that are about hosts with shared libraries.
/// Each is harmless with `no-` as without.
const HARMLESS: &[&str] = &[
    "PIC",
    "PIE",
    "align-",
    "allow-store",
    "analyzer",
    "asm",
    "associative-math",
    "asynchronous-unwind",
    "caller-saves",
    "cf-protection",
    "color-diagnostics",
    "conserve-stack",
    "cx-",
    "data-sections",
    "debug-",
    "delete-null",
    "diagnostics-",
    "dollars-in",
    "dwarf2-",
    "eliminate-",
    "exceptions",
    "excess-precision",
    "expensive-",
    "fast-math",
    "fat-lto",
    "file-prefix",
    "finite-",
    "float-store",
    "fp-contract",
    "function-sections",
    "gcse",
    "ident",
    "if-conversion",
    "inline",
    "ipa-",
    "ivopts",
    "jump-tables",
    "keep-",
    "loop-",
    "lto-",
    "macro-prefix",
    "math-errno",
    "merge-",
    "message-length",
    "modulo-sched",
    "move-",
    "non-call-exceptions",
    "omit-frame",
    "optimize-",
    "peel-",
    "peephole",
    "permissive",
    "pic",
    "pie",
    "plt",
    "reciprocal-math",
    "record-",
    "rename-",
    "reorder-",
    "rounding-math",
    "sched",
    "semantic-",
    "show-",
    "signaling-nans",
    "signed-bitfields",
    "signed-zeros",
    "split-",
    "stack-check",
    "stack-clash",
    "stack-protector",
    "stack-reuse",
    "strength-reduce",
    "strict-",
    "tls-",
    "toplevel-",
    "tracer",
    "trapping-math",
    "tree-",
    "unroll-",
    "unsafe-",
    "unswitch-",
    "unwind-",
    "use-",
    "var-tracking",
    "vect",
    "verbose-asm",
    "visibility",
    "web",
    "whole-program",
    "zero-",
];

impl Options {
    /// Applies `-f` + `flag`.
    pub fn set_feature(&mut self, flag: &str) -> Result<Feature, Report> {
        let (name, on) = flag.strip_prefix("no-").map_or((flag, true), |name| (name, false));
        let (key, value) = name.split_once('=').unwrap_or((name, ""));
        let starts = |list: &[&str]| list.iter().any(|start| name.starts_with(start));
        match key {
            "ir-opt" => self.skip_ir_passes = !on,
            "unroll-loops" => self.keep_loops_rolled = !on,
            "lto" => self.link_time_optimisation = on,
            "whole-program" => self.separate_units = !on,
            "max-errors" | "error-limit" => {
                let limit = value.parse().map_err(|_| Report::error(format!("'-f{flag}' needs a number")))?;
                self.warnings.error_limit = Some(limit);
            }
            "exec-charset" | "input-charset" if value.replace('-', "").eq_ignore_ascii_case("utf8") => {}
            _ if self.language.set_feature(flag) => {}
            _ if starts(REFUSED) && on => {
                return Err(Report::error(format!(
                    "'-f{flag}' is not supported, and would change the program's meaning"
                )));
            }
            _ if starts(REFUSED) || starts(HARMLESS) => {}
            _ => return Ok(Feature::Unknown),
        }
        Ok(Feature::Accepted)
    }
}
