//! The legaliser and the selector, by the code that they give.

mod expansions;
mod further_files;
mod machine_command;
mod operations;
mod presets;
mod users_instructions;

use crate::support::Sandbox;

/// The instructions of one function, as the assembly spells them, with single spaces. Each part of a bundle is one.
#[derive(Debug)]
struct Code(Vec<String>);

impl Code {
    /// Compiles a file at -O2, and finds the function `f`.
    fn in_sandbox(sandbox: &Sandbox, file: &str, flags: &str) -> Code {
        let assembly = sandbox.zsim(&format!("cc -O2 --verify {flags} -S {file} -o -")).succeeds().stdout;
        let lines = assembly.lines().flat_map(|line| line.split(';').next().unwrap().split("||")).map(str::trim);
        let body = lines.skip_while(|&line| line != "f:").take_while(|line| !line.starts_with(".size"));
        let is_instruction = |line: &&str| !line.is_empty() && !line.starts_with('.') && !line.ends_with(':');
        Code(body.filter(is_instruction).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    }

    fn of(source: &str, flags: &str) -> Code {
        Code::in_sandbox(&Sandbox::with("f.c", source), "f.c", flags)
    }

    /// Each instruction's mnemonic, without its guard.
    fn mnemonics(&self) -> Vec<&str> {
        self.0.iter().map(|line| line.split(' ').find(|word| !word.starts_with('(')).unwrap()).collect()
    }

    fn count(&self, mnemonic: &str) -> usize {
        self.mnemonics().into_iter().filter(|&found| found == mnemonic).count()
    }

    /// The mnemonics but for moves and the return, which the calling convention decides.
    fn work(&self) -> Vec<&str> {
        self.mnemonics().into_iter().filter(|mnemonic| !["mov", "vmov", "ret"].contains(mnemonic)).collect()
    }

    fn uses_general_registers(&self) -> bool {
        let mut words = self.0.iter().flat_map(|line| line.split(|it: char| !it.is_alphanumeric()));
        words.any(|word| word.strip_prefix('r').is_some_and(|number| number.parse::<u8>().is_ok()))
    }
}
