//! The interpreter as the judge of whether a pass has kept a function's meaning.

use std::fmt::Write;

use zsim_host::Host;
use zsim_ir::interp::{self, Checks};
use zsim_ir::{Module, text};
use zsim_isa::Machine;

/// Arguments near the edges of small counts and of every width.
pub const EDGE_ARGUMENTS: [i64; 16] =
    [0, 1, 2, 3, 7, 8, 9, 17, 40, 255, -1, -2, -129, 0x1234_5678, 0x7fff_ffff, -0x8000_0000];

/// `@f` gives the same results, and leaves the same in each `used` variable, for every pair of arguments.
pub fn assert_same_behaviour(name: &str, machine: &Machine, before: Module, after: Module, arguments: &[i64]) {
    let code = text::print_code(&after);
    let driver = driver(machine, &before, arguments);
    let [before, after] = [before, after].map(|module| final_variables(name, machine, module, driver.clone()));
    assert!(before == after, "{name} behaves differently as\n{code}");
}

/// A `main` that calls `@f` with each pair of arguments. After each call it saves the result and, because a later
/// call could hide a wrong store, the first bytes of `@g` if there is one.
fn driver(machine: &Machine, subject: &Module, arguments: &[i64]) -> Module {
    let record_bytes = 12;
    let mut source = format!("data @records used size {} align 4\n", record_bytes * arguments.len().pow(2));
    let has_g = subject.find("g").is_some();
    if has_g {
        source += "data @g\n";
    }
    source += "function @main() -> i32 {\n";
    let pairs = arguments.iter().flat_map(|a| arguments.iter().map(move |b| (a, b)));
    for (number, (a, b)) in pairs.enumerate() {
        let offset = record_bytes * number;
        writeln!(source, "%r{number} = call i32 @f(i32 {a}, i32 {b})\nstore i32 %r{number}, @records+{offset}")
            .unwrap();
        if has_g {
            writeln!(source, "copy @records+{}, @g, 8", offset + 4).unwrap();
        }
    }
    source += "ret 0\n}";
    crate::read("driver", &source, machine)
}

fn final_variables(name: &str, machine: &Machine, module: Module, driver: Module) -> Vec<Vec<u8>> {
    let linked = zsim_ir::link::link(machine.model, [module, driver]).unwrap();
    let options =
        interp::Options { entry: "main", checks: Checks::Off, max_operations: 5_000_000, ..Default::default() };
    let outcome = interp::run(&linked, machine, &mut Host::capturing(["test"], Vec::new()), &options);
    assert_eq!(outcome.end, Ok(0), "{name}");
    let kept = outcome.globals.into_iter().filter(|global| linked.symbols[global.symbol].used);
    kept.map(|global| global.bytes).collect()
}
