//! How to compile, and the meaning of the gcc flags that every command shares.

use std::fmt::Write;

use zsim_diag::{Policy, Report};
use zsim_files::PrefixMap;

use crate::{Folder, Level};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub level: Level,
    /// `-g`
    pub debug: bool,
    /// With `debug`: leaves out types, variables and statements, which take time to follow. Back-traces and profiles
    /// need only lines, inlined calls and call frames.
    pub frames_only: bool,
    /// `-std` and most `-f` flags. Its `debug` and `optimize` fields are filled in from those above.
    pub language: zsim_front::Options,
    pub warnings: Policy,
    /// The checks that `-W` flags ask for and that we lack, and whether `-Wno-error=unknown-warning-option` was given.
    pub unknown_warnings: Vec<String>,
    pub forgives_unknown_warnings: bool,
    pub stack: crate::StackOptions,
    /// In any order: quoted folders are searched first, then the user's, then the system's.
    pub folders: Vec<Folder>,
    /// `-idirafter`: searched after the library's headers.
    pub last_folders: Vec<Folder>,
    /// `-nostdinc`
    pub no_standard_headers: bool,
    /// `-undef`
    pub no_predefined_macros: bool,
    /// `-trigraphs`, which the strict dialects imply.
    pub trigraphs: bool,
    /// The lines that `-D`, `-U` and `-include` stand for.
    pub directives: String,
    /// `-MG`
    pub missing_headers_are_generated: bool,
    /// `-dM`
    pub list_macros: bool,
    /// `-fno-ir-opt`
    pub skip_ir_passes: bool,
    /// `-C`
    pub keep_comments: bool,
    /// `-fmacro-prefix-map`: for the paths in `__FILE__`.
    pub macro_prefixes: PrefixMap,
    /// `-fdebug-prefix-map`: for those in line tables and debug information.
    pub debug_prefixes: PrefixMap,
    /// `-flto`: an object carries its IR as well as its code.
    pub link_time_optimisation: bool,
    /// `-fno-whole-program`: sources given together are still optimised one by one.
    pub separate_units: bool,
    /// Every variable with static storage stays in the executable, with its final value.
    pub keep_globals: bool,
    /// Keeps compiled library members in memory alone, as suits machines that are used once.
    pub no_disk_cache: bool,
    /// Compiles the library's members afresh, and lets the observer see and steer that too.
    pub observe_library: bool,
    /// Verifies library members whatever the observer asks, so that a verified link to come can share them.
    pub verify_library: bool,
    pub runtime: Runtime,
    /// What `-Wa,` says. `assembler_options` adds what the compiler's own flags say.
    pub assembler: zsim_asm::AssemblerOptions,
    pub link: zsim_asm::LinkOptions,
}

/// Which parts of the library a link may use. The routines that the compiler itself calls are always there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Runtime {
    /// `-nostartfiles`
    pub no_start: bool,
    /// `-nodefaultlibs`
    pub no_c_library: bool,
}

impl Options {
    pub fn at(level: Level) -> Options {
        Options { level, ..Options::default() }
    }

    /// Applies `-O` + `name`.
    pub fn set_level(&mut self, name: &str) -> Result<(), Report> {
        self.level = match (name, name.parse::<u32>()) {
            (_, Ok(0)) => Level::O0,
            ("" | "g", _) | (_, Ok(1)) => Level::O1,
            (_, Ok(2)) => Level::O2,
            ("fast", _) | (_, Ok(_)) => Level::O3,
            ("s" | "z", _) => Level::Os,
            _ => return Err(Report::error(format!("'-O{name}' is not a level: use -O0, -O1, -O2, -O3 or -Os"))),
        };
        Ok(())
    }

    pub fn set_standard(&mut self, name: &str) -> Result<(), Report> {
        if !self.language.set_standard(name) {
            let choices = "c89, c99, c11, c17 or c23, or gnu17 and the like";
            return Err(Report::error(format!("'-std={name}' is not a dialect of C: use {choices}")));
        }
        Ok(())
    }

    /// Applies `-D` + `definition`.
    pub fn define(&mut self, definition: &str) {
        let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
        self.add_directive(&format!("define {name} {body}"));
    }

    pub fn undefine(&mut self, name: &str) {
        self.add_directive(&format!("undef {name}"));
    }

    /// Applies `-include`, which belongs after every `-D` and `-U`.
    pub fn force_include(&mut self, path: &str) {
        self.add_directive(&format!("include \"{path}\""));
    }

    /// Applies `-imacros`, which belongs between those two.
    pub fn force_macros(&mut self, path: &str) {
        self.add_directive(&format!("__include_macros \"{path}\""));
    }

    fn add_directive(&mut self, text: &str) {
        // The empty comment keeps a last backslash from joining two lines.
        let line = text.lines().next().unwrap_or("");
        let guard = if line.trim_end().ends_with('\\') { "/**/" } else { "" };
        writeln!(self.directives, "#{line}{guard}").expect("a string takes any text");
    }

    pub(crate) fn assembler_options(&self) -> zsim_asm::AssemblerOptions {
        let mut options = self.assembler.clone();
        options.debug_prefixes = self.debug_prefixes.clone();
        options.include_paths.splice(..0, self.folders.iter().filter_map(Folder::path).map(Into::into));
        options
    }

    pub(crate) fn front(&self) -> zsim_front::Options {
        let (optimize, optimize_size) = (self.level != Level::O0, self.level == Level::Os);
        let (restrictions, tune) = (self.restrictions(), crate::tuning::tune);
        let debug = self.debug && !self.frames_only;
        zsim_front::Options { debug, optimize, optimize_size, restrictions, tune, ..self.language.clone() }
    }

    /// What the flags ask of the optimiser, for each function of a unit.
    pub(crate) fn restrictions(&self) -> zsim_ir::Restrictions {
        zsim_ir::Restrictions {
            no_builtins: !self.language.builtins,
            disabled_builtins: self.language.disabled_builtins.clone(),
            ..self.language.restrictions.clone()
        }
    }
}
