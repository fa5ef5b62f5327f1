//! Reading machine files.
//!
//! `layers` merges a file, those that it extends and any `--set` into one `tree`. `numbers` reads the sizes,
//! timing and memory map from that tree, `features` the register files, loops and slots, and `system` what
//! surrounds the core; `family` expands its instruction entries into forms, with the help of
//! `entry`, `form`, `operands`, `addressing`, `expression` and `typing`; `patterns` lays out the compact
//! encodings.

mod addressing;
mod entry;
mod expression;
mod family;
mod features;
mod form;
mod layers;
mod numbers;
mod operands;
mod patterns;
mod system;
mod tree;
mod typing;

use zsim_diag::{Diagnostic, Report, Span};

use crate::Machine;
pub(crate) use addressing::default_modes as default_address_modes;
use layers::Layers;
pub(crate) use operands::{USUAL_KINDS, is_name};

/// The names of the built-in machines. The first is the default.
pub const PRESETS: [&str; 5] = ["z32", "z24", "z16", "zv", "zdsp"];

const PRESET_TEXTS: [&str; 5] = [
    include_str!("../../presets/z32.toml"),
    include_str!("../../presets/z24.toml"),
    include_str!("../../presets/z16.toml"),
    include_str!("../../presets/zv.toml"),
    include_str!("../../presets/zdsp.toml"),
];

/// The tables that can hold keys which a machine does not have yet.
const OPEN_TABLES: [&str; 12] = [
    "instructions",
    "addressing",
    "remove",
    "encoding",
    "sets",
    "files",
    "loops",
    "issue",
    "code",
    "cache",
    "interrupts",
    "devices",
];

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message))
}

impl Machine {
    /// Loads a preset, or else a machine file, and applies `KEY=VALUE` settings.
    pub fn load(name_or_path: &str, settings: &[String]) -> Result<Machine, Report> {
        Machine::build(settings, |layers| layers.add_named(name_or_path, "".as_ref(), Span::NONE))
    }

    /// Loads a machine file's text. `path` names it in messages and anchors a relative `extends`.
    pub fn parse(path: &str, text: &str, settings: &[String]) -> Result<Machine, Report> {
        Machine::build(settings, |layers| layers.add_file(path, text))
    }

    /// A built-in machine.
    pub fn preset(name: &str) -> Option<Machine> {
        Machine::preset_text(name).and_then(|_| Machine::load(name, &[]).ok())
    }

    /// The machine file of a built-in machine.
    pub fn preset_text(name: &str) -> Option<&'static str> {
        PRESETS.iter().position(|&preset| preset == name).map(|index| PRESET_TEXTS[index])
    }

    /// Applies `KEY=VALUE` settings that change timing alone, and refuses any other.
    pub fn retime(&mut self, settings: &[String]) -> Result<(), Report> {
        let mut layers = Layers::default();
        let mut retimed = self.clone();
        let mut retime = |setting: &String| {
            if setting.split('=').next().is_some_and(|key| key.trim() == "remove") {
                return Err(needs_compiling("remove", setting, Span::NONE));
            }
            let (key, span) = layers.add_setting(setting)?;
            let mut known = retimed.settings().into_iter().map(|(key, _)| key).collect::<Vec<_>>();
            known.extend(retimed.regions.iter().map(|region| format!("memory.{}.cached", region.name)));
            let table = key.split('.').next().unwrap_or_default();
            if !known.contains(&key) && !OPEN_TABLES.contains(&table) {
                return Err(Diagnostic::error(span, format!("unknown key '{key}'")).suggest(&key, known));
            }
            if !Machine::is_timing_key(&key) || !(known.contains(&key) || table == "cache") {
                return Err(needs_compiling(&key, setting, span));
            }
            numbers::read_timing(&mut retimed, &layers.root)
        };
        let outcome = settings.iter().try_for_each(&mut retime);
        retimed.spread_timing();
        outcome.and_then(|()| numbers::check(&retimed, &layers.root)).map_err(|error| layers.report(error))?;
        *self = retimed;
        Ok(())
    }

    fn build(settings: &[String], add: impl FnOnce(&mut Layers) -> Result<()>) -> Result<Machine, Report> {
        let mut layers = Layers::default();
        let built = add(&mut layers).and_then(|()| {
            settings.iter().try_for_each(|setting| layers.add_setting(setting).map(drop))?;
            let mut machine = numbers::read(&layers)?;
            family::add_forms(&mut machine, &layers)?;
            machine.check_timing_of_forms().or_else(|flaw| numbers::report(flaw, &layers.root))?;
            Ok(machine)
        });
        built.map_err(|error| layers.report(error))
    }
}

fn needs_compiling(key: &str, setting: &str, span: Span) -> Diagnostic {
    let message = format!("'{key}' changes more than timing, so the program must be compiled again");
    Diagnostic::error(span, message).help(format!("give --set {setting} to 'zsim cc'"))
}

/// The type of this name, if a meaning may use it.
fn meaning_type(name: &str) -> Option<crate::Type> {
    crate::Type::named(name).filter(|&ty| crate::check::is_meaning_type(ty))
}
