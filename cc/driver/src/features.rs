//! gcc's `-f` and `-g` flags. Each is carried out, or is on the list of those with no effect, or is an error.

use zsim_diag::{Diagnostic, Report, Span};
use zsim_front::has_no_effect;

use crate::Options;
use crate::tuning::tune;

/// What to do in place of a flag that is refused, by the start of its name.
const ADVICE: &[(&str, &str)] = &[
    ("-fsanitize", "'zsim interp' finds undefined behaviour"),
    ("-fstack-protector", "'zsim interp' finds overruns of the stack's arrays"),
    ("-ftrapv", "'zsim interp' finds signed overflow"),
    ("-fprofile", "'zsim profile' counts every line, with no instrumentation"),
    ("-ftest-coverage", "'zsim profile' counts every line, with no instrumentation"),
    ("-m", "choose the machine with --machine, and change it with --set"),
];

/// The error for a flag that zsim would have to ignore.
pub fn refusal(flag: &str) -> Diagnostic {
    let advice = ADVICE.iter().find(|(start, _)| flag.starts_with(start)).map(|&(_, advice)| advice);
    Diagnostic::error(Span::NONE, format!("'{flag}' is not supported"))
        .help(advice.unwrap_or("leave it out: zsim refuses a flag that it would have to ignore"))
}

impl Options {
    /// Applies `-f` + `feature`.
    pub fn set_feature(&mut self, feature: &str) -> Result<(), Report> {
        let flag = format!("-f{feature}");
        let (name, on) = feature.strip_prefix("no-").map_or((feature, true), |name| (name, false));
        match name.split_once('=') {
            None if name == "ir-opt" => self.skip_ir_passes = !on,
            None if name == "lto" => self.link_time_optimisation = on,
            None if name == "whole-program" => self.separate_units = !on,
            // How many jobs gcc may use.
            Some(("lto", _)) if on => self.link_time_optimisation = true,
            Some(("max-errors" | "error-limit", limit)) if on => {
                let limit = limit.parse().map_err(|_| Report::error(format!("'{flag}' needs a number")))?;
                self.warnings.error_limit = Some(limit);
            }
            Some((key @ ("file-prefix-map" | "macro-prefix-map" | "debug-prefix-map"), mapping)) if on => {
                let (old, new) =
                    mapping.rsplit_once('=').ok_or_else(|| Report::error(format!("'-f{key}=' takes OLD=NEW")))?;
                if key != "debug-prefix-map" {
                    self.macro_prefixes.add(old, new);
                }
                if key != "macro-prefix-map" {
                    self.debug_prefixes.add(old, new);
                }
            }
            Some(("exec-charset" | "input-charset", charset)) if on && is_utf8(charset) => {}
            _ if self.language.set_feature(feature) => {}
            _ if tune(&mut self.language.restrictions, &flag) => {}
            _ if has_no_effect(&flag) => {}
            _ => return Err(refusal(&flag).into()),
        }
        Ok(())
    }

    /// Applies `-g` + `detail`. Every level above 0, and every version of DWARF, gives the same information.
    pub fn set_debug(&mut self, detail: &str) -> Result<(), Report> {
        let flag = format!("-g{detail}");
        match detail.strip_prefix("gdb").unwrap_or(detail) {
            "0" => self.debug = false,
            "" | "1" | "2" | "3" | "dwarf" | "dwarf-2" | "dwarf-3" | "dwarf-4" | "dwarf-5" => self.debug = true,
            _ if has_no_effect(&flag) => {}
            _ => return Err(refusal(&flag).into()),
        }
        Ok(())
    }
}

fn is_utf8(charset: &str) -> bool {
    charset.replace('-', "").eq_ignore_ascii_case("utf8")
}
