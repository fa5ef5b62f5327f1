//! `zsim ld`: the linker by itself, for build systems that look for one.

use std::ffi::OsString;
use std::process::ExitCode;

use super::cc;

/// Options that `zsim cc` spells as ld does, and whose value may be the next word.
const DRIVER_OPTIONS: [&str; 3] = ["-o", "--machine", "--set"];

/// Link objects and archives with ld's flags, and without the C library unless -lc asks for it
#[derive(clap::Args)]
#[command(
    override_usage = "zsim ld [FLAG]... FILE...",
    after_help = "\
It takes -o, --machine, --set, and the flags that 'zsim cc' takes through -Wl. Most programs should be linked
by 'zsim cc', which adds their start-up code.

Examples:
  zsim ld -e main filter.o -o bare.elf"
)]
pub struct Args {
    /// Flags, objects and archives
    #[arg(value_name = "FILE", allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut for_driver = vec![OsString::from("-nostdlib")];
    let mut words = crate::response_files::expand(args.arguments)?.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        if DRIVER_OPTIONS.contains(&&*text) {
            for_driver.push(word);
            for_driver.extend(words.next());
        } else if text == "--help" || DRIVER_OPTIONS.iter().any(|option| text.starts_with(&format!("{option}="))) {
            for_driver.push(word);
        } else {
            for_driver.extend(["-Xlinker".into(), word]);
        }
    }
    cc::run(cc::Args { arguments: for_driver })
}
