//! Runs each `zsim` line of the README, the reference pages and `--help` in a shell, on stand-in files.

use std::path::Path;

use crate::sim::devices::wav;
use crate::support::{Outcome, Sandbox, ZSIM, repository};

/// Any number of copies link into one program.
const PROGRAM: &str = "#define FUNCTION __attribute__((weak, noinline)) int
__attribute__((weak)) volatile int rounds = 8;
FUNCTION f(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += i * n; return sum; }
FUNCTION fir(int n) { return f(n); }
FUNCTION fft(int n) { return f(n); }
FUNCTION filter(int n) { return fir(n) - fft(n); }
FUNCTION main(void) { return filter(rounds); }
";
const SOURCES: [&str; 8] = ["a.c", "fft.c", "filter.c", "fir.c", "hello.c", "iir.c", "main.c", "util.c"];
const MACHINE: &str = "extends = 'z32'";
const CONTROLLER: &str = "extends = 'z32'\ndevices.audio = { kind = 'samples', origin = 16, period = 100000 }";
/// Examples that would take minutes, or that need the other shards' files, are made small.
const SHRUNK: [(&str, &str); 6] = [
    ("--cases 100000", "--cases 1"),
    ("--cases 10000", "--cases 1"),
    ("--seconds 60", "--seconds 1"),
    ("--shard 3/16", "--shard 1/1"),
    ("--shard 2/4", "--shard 1/1"),
    ("> ~/", "> /dev/null # "),
];

fn prepared() -> Sandbox {
    let sandbox = Sandbox::with("crash.c", "int main(void) { return *(volatile int *)0; }");
    SOURCES.iter().for_each(|name| _ = sandbox.write(name, PROGRAM));
    sandbox.write("mine.toml", MACHINE).write("core.toml", MACHINE).write("samples.txt", "");
    sandbox.write("mcu.toml", CONTROLLER).write("in.wav", wav(&[0, 0]));
    sandbox.write("main.ll", "define i32 @main() {\n  ret i32 0\n}\n");
    for line in ["cc -g a.c -o a.elf", "cc -g a.c -o filter.elf", "cc -c fir.c iir.c filter.c"] {
        sandbox.zsim(line).succeeds();
    }
    sandbox.zsim("profile a.c --json after.json").succeeds();
    sandbox
}

/// Runs lines that hold a command, and then perhaps a pipe, or two spaces and a remark. Gives their number.
fn run_all<'a>(sandbox: &Sandbox, lines: impl Iterator<Item = &'a str>) -> usize {
    let path = format!("{}:/usr/bin:/bin", Path::new(ZSIM).parent().unwrap().display());
    let commands = lines.map(str::trim).filter(|line| line.starts_with("zsim "));
    let run = |line: &str| {
        let command = line.split("  ").next().unwrap().split(" | ").next().unwrap().to_owned();
        let command = SHRUNK.iter().fold(command, |command, (large, small)| command.replace(large, small));
        let outcome = Outcome::of(sandbox.command("sh").args(["-ec", &command]).env("PATH", &path), b"");
        assert!(outcome.status == 0 && !outcome.stderr.contains("warning"), "'{line}' gives {outcome:?}");
    };
    commands.map(run).count()
}

/// The lines of Markdown that are indented, or fenced as `sh`.
fn listed(page: &str) -> impl Iterator<Item = &str> {
    let mut is_shell = false;
    page.lines().filter(move |line| {
        is_shell = line.strip_prefix("```").map_or(is_shell, |language| language == "sh");
        is_shell || line.starts_with("    ")
    })
}

#[test]
fn the_reference_pages_commands_run() {
    let pages = Path::new(&repository("docs")).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain([repository("README.md").into()]).map(|path| std::fs::read_to_string(path).unwrap());
    let commands: usize = pages.map(|page| run_all(&prepared(), listed(&page))).sum();
    assert!(commands > 30, "only {commands} commands were found");
}

#[test]
fn every_command_s_help_has_examples_that_run() {
    let help = Sandbox::new().zsim("--help").succeeds().stdout;
    let commands = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = commands.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"explore"), "{help}");
    for command in commands.into_iter().filter(|&command| command != "help").chain([""]) {
        let sandbox = prepared();
        let help = sandbox.zsim(&format!("{command} --help")).succeeds().stdout;
        let examples = help.lines().skip_while(|&line| line != "Examples:");
        assert!(run_all(&sandbox, examples) > 0, "'zsim {command} --help' has no examples");
    }
}
