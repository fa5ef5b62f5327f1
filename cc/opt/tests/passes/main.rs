//! Each pass on small IR. The interpreter says that the meaning is kept, and each test says what must change.

mod debug;
mod fold;
mod late;
mod loops;
mod memory;
mod program;
mod scalar;

use zsim_host::Host;
use zsim_ir::interp::{self, Checks};
use zsim_ir::pass::Verifying;
use zsim_ir::{Module, text};
use zsim_isa::Machine;
use zsim_opt::{Level, Options};

/// Arguments near the edges of small counts and of every width.
const ARGUMENTS: [i64; 16] = [0, 1, 2, 3, 7, 8, 9, 17, 40, 255, -1, -2, -129, 0x1234_5678, 0x7fff_ffff, -0x8000_0000];

/// A program before and after optimisation.
struct Case {
    machine: Machine,
    source: String,
    passes: Option<&'static str>,
    text: String,
}

/// Runs passes on `@f(i32 %a, i32 %b) -> i32` with this body. `|` separates lines, and `@g` is 256 bytes.
fn on_body(passes: &'static str, body: &str) -> Case {
    on_module(
        Some(passes),
        &format!("data @g used size 256 align 16 | function @f(i32 %a, i32 %b) -> i32 used {{ | {body} | }}"),
    )
}

/// Runs these passes, or else the whole pipeline.
fn on_module(passes: Option<&'static str>, source: &str) -> Case {
    let mut case = Case {
        machine: Machine::preset("z32").unwrap(),
        source: source.replace('|', "\n"),
        passes,
        text: String::new(),
    };
    case.text = text::print_code(&case.optimised(&case.source));
    case
}

impl Case {
    fn read(&self, source: &str) -> Module {
        text::read("test.zir", source.as_bytes(), self.machine.model).unwrap_or_else(|report| panic!("{report}"))
    }

    fn optimised(&self, source: &str) -> Module {
        let (mut module, options) = (self.read(source), Options { whole_program: true, ..Options::new(Level::O2) });
        match self.passes {
            Some(passes) => zsim_opt::run_passes(
                &mut module,
                &self.machine,
                &options,
                &Verifying,
                &Vec::from_iter(passes.split(' ')),
            ),
            None => zsim_opt::optimise(&mut module, &self.machine, &options, &Verifying),
        }
        module
    }

    #[track_caller]
    fn counts(self, wanted: &str, times: usize) -> Case {
        assert_eq!(self.text.matches(wanted).count(), times, "`{wanted}` in\n{}", self.text);
        self
    }

    #[track_caller]
    fn has(self, wanted: &str) -> Case {
        assert!(self.text.contains(wanted), "no `{wanted}` in\n{}", self.text);
        self
    }

    #[track_caller]
    fn lacks(self, unwanted: &str) -> Case {
        self.counts(unwanted, 0)
    }

    /// `@f` gives the same results, and leaves the same globals, for every pair of arguments.
    #[track_caller]
    fn agrees(self) {
        self.agrees_on(&ARGUMENTS);
    }

    #[track_caller]
    fn agrees_on_counts(self) {
        self.agrees_on(&ARGUMENTS[..9]);
    }

    #[track_caller]
    fn agrees_on(self, arguments: &[i64]) {
        let pairs = arguments.iter().flat_map(|a| arguments.iter().map(move |b| (a, b)));
        let calls: String = pairs
            .enumerate()
            .map(|(n, (a, b))| format!("%r{n} = call i32 @f({a}, {b})\nstore i32 %r{n}, @results+{}\n", 4 * n))
            .collect();
        let driver = format!("\ndata @results used size 1024 align 4\nfunction @main() -> i32 {{\n{calls}ret 0\n}}");
        let behaviour = |module: Module| {
            let linked = zsim_ir::link::link(self.machine.model, vec![module, self.read(&driver)]).unwrap();
            let options =
                interp::Options { entry: "main", checks: Checks::Off, max_operations: 5_000_000, ..Default::default() };
            let outcome = interp::run(&linked, &self.machine, &mut Host::capturing(["test"], Vec::new()), &options);
            assert_eq!(outcome.end, Ok(0), "{}", self.text);
            Vec::from_iter(
                outcome
                    .globals
                    .into_iter()
                    .filter(|global| linked.symbols[global.symbol].used)
                    .map(|global| global.bytes),
            )
        };
        assert!(behaviour(self.read(&self.source)) == behaviour(self.optimised(&self.source)), "wrong:\n{}", self.text);
    }
}
