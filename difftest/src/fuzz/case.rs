//! One fuzz case: a program, its machine and the way that it is built, all from a seed and a number.

use std::borrow::Cow;
use std::fmt;

use zsim_driver::{Input, Level, Options};
use zsim_isa::{Machine, PRESETS};
use zsim_sim::Translation;

use crate::Subject;
use crate::generate::{self, Dice};

/// Neighbouring cases share a machine, so that its support routines are compiled once.
pub const CASES_PER_MACHINE: u64 = 50;

/// Far more than a generated program needs. The shrinker's endless loops stop here.
const MAX_OPERATIONS: u64 = 400_000;

/// What a shrinker can do to C, and gcc would let pass.
const MISTAKES: [&str; 5] =
    ["implicit-int", "implicit-function-declaration", "int-conversion", "incompatible-pointer-types", "return-type"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    C,
    Ir,
    /// Assembly, which tests the engines against each other.
    Stream,
}

impl Kind {
    pub const ALL: [Kind; 3] = [Kind::C, Kind::Ir, Kind::Stream];

    pub fn name(self) -> &'static str {
        ["c", "ir", "stream"][self as usize]
    }

    pub fn extension(self) -> &'static str {
        ["c", "zir", "s"][self as usize]
    }
}

/// A machine, with the file that makes it if it is a generated one.
#[derive(Clone)]
pub struct CaseMachine {
    pub machine: Machine,
    pub file: Option<String>,
    /// The flags that select it, if it has no file.
    pub flags: String,
}

impl CaseMachine {
    /// Every other group of cases has a preset.
    pub fn of_group(seed: u64, group: u64) -> CaseMachine {
        let mut dice = Dice::new(&[seed, group, 1]);
        let preset = PRESETS[(group / 2) as usize % PRESETS.len()];
        let file = match group % 2 {
            0 => None,
            _ if dice.percent(10) => Some(generate::machine::SMALLEST.to_owned()),
            _ => Some(generate::machine::file(&mut dice, false)),
        };
        let target = match file {
            Some(file) => CaseMachine::from_file(&file),
            None => Machine::preset(preset).map(|machine| CaseMachine {
                machine,
                file: None,
                flags: format!("--machine {preset}"),
            }),
        };
        target.expect("presets and generated machines are legal")
    }

    pub(super) fn from_file(file: &str) -> Option<CaseMachine> {
        let machine = Machine::parse("random.toml", file, &[]).ok()?;
        Some(CaseMachine { machine, file: Some(file.to_owned()), flags: String::new() })
    }

    /// A preset or a generated machine, with some settings changed. Each is written `key = value`.
    pub(super) fn with(&self, settings: &[&str]) -> Option<CaseMachine> {
        let file = self.file.clone().unwrap_or_else(|| format!("extends = \"{}\"", self.machine.name));
        let is_kept = |line: &&str| settings.iter().all(|setting| setting.split(' ').next() != line.split(' ').next());
        let lines = file.lines().filter(is_kept).chain(settings.iter().copied());
        CaseMachine::from_file(&lines.flat_map(|line| [line, "\n"]).collect::<String>())
    }
}

#[derive(Clone)]
pub struct Case<'t> {
    pub kind: Kind,
    pub text: String,
    pub target: Cow<'t, CaseMachine>,
    /// Whether it is C that uses the start-up code and much of the library.
    pub is_hosted: bool,
    pub level: Level,
    pub debug: bool,
    pub skip_ir_passes: bool,
    pub keep_globals: bool,
    pub force_translation: bool,
}

impl<'t> Case<'t> {
    pub fn new(seed: u64, number: u64, kinds: &[Kind], target: &'t CaseMachine) -> Case<'t> {
        let mut dice = Dice::new(&[seed, number]);
        let weights = Kind::ALL.map(|kind| (u32::from(kinds.contains(&kind)) * [12, 7, 4][kind as usize], kind));
        let (kind, machine) = (dice.weighted(&weights), &target.machine);
        // The library is compiled once for each machine, which is too dear for one that is used briefly.
        let is_hosted = kind == Kind::C && target.file.is_none() && dice.percent(8);
        let text = match kind {
            Kind::C => generate::c::program(machine, is_hosted, &mut dice),
            Kind::Ir => zsim_ir::text::print_code(&generate::ir::program(machine, &mut dice)),
            Kind::Stream => generate::stream::program(machine, &mut dice),
        };
        Case {
            kind,
            text,
            target: Cow::Borrowed(target),
            is_hosted,
            level: dice.weighted(&[(2, Level::O0), (1, Level::O1), (10, Level::O2), (3, Level::O3), (3, Level::Os)]),
            debug: dice.percent(10),
            skip_ir_passes: dice.percent(if kind == Kind::Ir { 35 } else { 5 }),
            keep_globals: kind == Kind::Ir || dice.percent(85),
            force_translation: kind == Kind::Stream || dice.percent(4),
        }
    }

    fn is_bare(&self) -> bool {
        self.kind != Kind::Stream && !self.is_hosted
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        let mut options = Options {
            debug: self.debug,
            skip_ir_passes: self.skip_ir_passes,
            no_disk_cache: true,
            ..Options::default()
        };
        MISTAKES.iter().for_each(|mistake| options.warnings.apply(&format!("error={mistake}")));
        let input = Input::memory(format!("case.{}", self.kind.extension()), self.text.clone().into_bytes());
        let mut subject = Subject::new(&self.target.machine, vec![input], options);
        subject.options.keep_globals = self.keep_globals;
        subject.options.runtime.no_start = !self.is_hosted;
        Subject {
            levels: vec![self.level],
            bare: self.is_bare(),
            translation: if self.force_translation { Translation::Forced } else { Translation::Off },
            // The program is well defined, so marks only test the interpreter. A share of the cases does that.
            marks_at_once: self.debug && self.kind == Kind::C,
            // The generated handlers change nothing that is compared.
            blames_timing: false,
            limit: MAX_OPERATIONS,
            ..subject
        }
    }
}

/// The flags of `zsim diff` that build and run it in the same way, but for the machine.
impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "-{:?} --translate {}", self.level, if self.force_translation { "always" } else { "never" })?;
        let flags = [
            (self.is_bare(), " --bare"),
            (self.debug, " -g"),
            (self.skip_ir_passes, " -fno-ir-opt"),
            (!self.keep_globals, " --no-globals"),
            (self.target.machine.interrupts.is_some(), " --ignore-timing"),
        ];
        flags.into_iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, flag)| f.write_str(flag))
    }
}
