//! A scratch folder to run `zsim` in, and checks on what came of it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const ZSIM: &str = env!("CARGO_BIN_EXE_zsim");
pub const PRESETS: [&str; 5] = ["z32", "z24", "z16", "zv", "zdsp"];

/// The path of a file in the repository.
pub fn repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A temporary working folder. All of them share one library cache, under `target/`.
pub struct Sandbox(tempfile::TempDir);

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox::default()
    }

    /// A sandbox that holds one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(name, contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Sandbox {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read_bytes(name)).into_owned()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Any program, set up to run here.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("ZSIM_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.env("ZSIM_VERIFY", "1");
        command
    }

    /// Runs `zsim` with these arguments, split at white space.
    pub fn zsim(&self, arguments: &str) -> Outcome {
        self.zsim_with_input(arguments, "")
    }

    pub fn zsim_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Outcome {
        Outcome::of(self.command(ZSIM).args(arguments.split_whitespace()), input.as_ref())
    }

    /// Runs `zsim` with arguments that may hold spaces, such as paths from `repository`.
    pub fn zsim_args(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(ZSIM).args(arguments), b"")
    }
}

/// Builds a C program with these flags and runs it quietly.
pub fn run_c(source: &str, flags: &str) -> Outcome {
    let sandbox = Sandbox::with("main.c", source);
    sandbox.zsim(&format!("cc {flags} main.c -o main.elf")).succeeds();
    sandbox.zsim("run --quiet main.elf")
}

#[derive(Debug)]
pub struct Outcome {
    /// -1 if a signal killed it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command, input: &[u8]) -> Outcome {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The program may well exit without reading its input.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Outcome {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.exits(0)
    }

    /// Checks for status 0 and exactly this standard output.
    #[track_caller]
    pub fn prints(self, expected: &str) -> Outcome {
        let outcome = self.succeeds();
        assert_eq!(outcome.stdout, expected, "stderr:\n{}", outcome.stderr);
        outcome
    }

    #[track_caller]
    pub fn stdout_has(self, part: &str) -> Outcome {
        assert!(self.stdout.contains(part), "no {part:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn stderr_has(self, part: &str) -> Outcome {
        assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        self
    }
}
