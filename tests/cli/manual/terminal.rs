//! What only a shell at a terminal sees: colour and completions.
#![cfg(target_os = "linux")]

use crate::support::{Outcome, Sandbox, ZSIM};

#[test]
fn no_color_turns_off_every_colour() {
    let sandbox = Sandbox::with("bad.c", "int x = ;");
    for arguments in ["cc bad.c", "--help", "run --wrong"] {
        let is_coloured = |no_color: &str| {
            let mut script = sandbox.command("script");
            script.args(["-qc", &format!("\"$ZSIM\" {arguments}"), "/dev/null"]).env("ZSIM", ZSIM);
            script.env("SHELL", "/bin/sh").env("TERM", "xterm").env("NO_COLOR", no_color).env_remove("CLICOLOR_FORCE");
            Outcome::of(&mut script, b"").stdout.contains('\x1b')
        };
        assert!(is_coloured("") && !is_coloured("1"), "{arguments}");
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(zsim "$@"); COMP_CWORD=$#
        _zsim zsim "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    let cases = [
        ("ex", "explore\n"),
        ("run --eng", "--engine\n"),
        ("run --engine p", "pipeline\n"),
        ("cc --mach", "--machine\n"),
    ];
    for (typed, offered) in cases {
        Outcome::of(Sandbox::new().command("bash").args(["-c", script, ZSIM]).args(typed.split(' ')), b"")
            .prints(offered);
    }
}
