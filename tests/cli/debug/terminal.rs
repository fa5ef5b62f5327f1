//! The prompt, in a pseudo-terminal that `script` provides.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::support::{Sandbox, ZSIM};

const PLANTED: &str = r#"#include <stdio.h>
struct { int samples[8]; int *gain; } filter;
int unity = 1;
void record(int count) {
    for (int i = 0; i <= count; i++)
        filter.samples[i] = 0;
}
int main(void) {
    filter.gain = &unity;
    record(4);
    record(8);
    puts("recorded");
    if (*filter.gain) puts("spinning");
    for (;;) unity++;
}
"#;

struct Terminal {
    child: Child,
    output: Receiver<u8>,
}

impl Terminal {
    fn open(sandbox: &Sandbox) -> Terminal {
        let mut command = sandbox.command("script");
        command.args(["-qec", "exec \"$ZSIM\" debug main.c", "/dev/null"]).env("ZSIM", ZSIM).env("SHELL", "/bin/sh");
        command.env("TERM", "xterm").env("XDG_STATE_HOME", sandbox.path("state"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (screen, (sender, output)) = (std::io::BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || screen.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte)));
        Terminal { child, output }
    }

    /// Types some keys, and gives what is shown up to a text.
    #[track_caller]
    fn press(&mut self, keys: &str, wanted: &str) -> String {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut shown = Vec::new();
        while !shown.ends_with(wanted.as_bytes()) {
            let byte = self.output.recv_timeout(Duration::from_secs(60));
            shown.push(byte.unwrap_or_else(|_| panic!("no {wanted:?} in:\n{}", String::from_utf8_lossy(&shown))));
        }
        String::from_utf8(shown).unwrap()
    }

    /// As `press`, at the next prompt.
    #[track_caller]
    fn enter(&mut self, keys: &str, wanted: &str) -> String {
        self.press("", "(zsim) ");
        self.press(keys, wanted)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn watch_and_reverse_continue_find_a_planted_corruption() {
    let sandbox = Sandbox::with("main.c", PLANTED);
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("run\r", "null pointer access");
    terminal.enter("watch filt\t.g\t\r", "Watchpoint 1: filter.gain");
    terminal.enter("reverse-c\t\r", "record (count=8) at main.c:6");
    terminal.enter("print i\r", "$1 = 8");
    terminal.enter("stepi\r", "New value = 0x0");
    terminal.enter("set filter.gain = &unity\r", "\n");
    terminal.enter("continue\r", "spinning");
    terminal.press("\x03", "Interrupted.");
    terminal.enter("print unity > 0\r", "$2 = ");
    terminal.enter("\r", "$3 = ");
    terminal.enter("\x04", "\n");
    assert!(terminal.child.wait().unwrap().success());

    Terminal::open(&sandbox).enter("\x1b[A", "print unity > 0");
}

#[test]
fn an_interrupted_read_leaves_the_next_line_to_the_prompt() {
    let sandbox =
        Sandbox::with("main.c", "#include <stdio.h>\nint main(void) { puts(\"waiting\"); return getchar(); }");
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("run\r", "waiting");
    terminal.press("\x03", "Interrupted.");
    terminal.enter("print 6 * 7\r", "$1 = 42");
}
