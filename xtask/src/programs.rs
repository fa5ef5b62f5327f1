//! The programs that conformance runs and benchmarks build. Each takes a number of rounds as its argument.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::packages::{crate_folder, debian_file, install};
use crate::process::output;
use crate::workspace::{repository, store};

/// Where a library comes from. The names of its drivers in `programs/libraries` are its own, up to any `_`.
enum Library {
    /// A package, and the endings of the paths that the driver includes.
    Debian(&'static str, &'static [&'static str]),
    /// `files` are the `.c` files of `folder` to build, by name without that ending.
    Crate { name: &'static str, version: &'static str, folder: &'static str, files: &'static str, flags: &'static str },
}

const LIBRARIES: &[(&str, Library)] = &[
    ("json", Library::Debian("libjsmn-dev", &["/jsmn.h"])),
    ("png", Library::Debian("libstb-dev", &["include/stb"])),
    ("qoi", Library::Debian("libqoi-dev", &["/qoi.h"])),
    ("script", Library::Debian("duktape-dev", &["/duktape.c", "/duktape.h", "/duk_config.h"])),
    ("uthash", Library::Debian("uthash-dev", &["/uthash.h"])),
    ("xxhash", Library::Debian("libxxhash-dev", &["/xxhash.h"])),
    (
        "lua",
        Library::Crate {
            name: "lua-src",
            version: "547.0.0",
            folder: "lua-5.4.7",
            files: "lapi lauxlib lbaselib lcode lcorolib lctype ldblib ldebug ldo ldump lfunc lgc linit liolib llex \
                    lmathlib lmem loadlib lobject lopcodes loslib lparser lstate lstring lstrlib ltable ltablib ltm \
                    lundump lutf8lib lvm lzio",
            // Lua otherwise seeds its hashes from addresses and the time.
            flags: "-Dluai_makeseed(L)=1",
        },
    ),
    (
        "sqlite",
        Library::Crate {
            name: "libsqlite3-sys",
            version: "0.30.1",
            folder: "sqlite3",
            files: "sqlite3",
            flags: "-DSQLITE_OS_OTHER -DSQLITE_THREADSAFE=0 -DSQLITE_TEMP_STORE=3 -DSQLITE_MAX_PATHLEN=1024",
        },
    ),
    (
        "zlib",
        Library::Crate {
            name: "libz-sys",
            version: "1.1.20",
            folder: "src/zlib",
            files: "adler32 compress crc32 deflate inffast inflate inftrees trees uncompr zutil",
            flags: "",
        },
    ),
];

pub struct Program {
    pub name: String,
    /// The driver comes first.
    pub sources: Vec<PathBuf>,
    pub flags: Vec<OsString>,
    /// Whether it is a driver of an outside library.
    pub has_library: bool,
}

/// The programs whose names pass the filter, with their libraries fetched.
pub fn select(wanted: impl Fn(&str) -> bool) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for folder in ["programs/benchmarks", "programs/libraries"] {
        for entry in std::fs::read_dir(repository(folder))? {
            let path = entry?.path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if path.extension().is_some_and(|ending| ending == "c") && wanted(&name) {
                programs.push(Program::new(name, path)?);
            }
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}

impl Program {
    pub fn new(name: String, driver: PathBuf) -> Result<Program> {
        let library =
            LIBRARIES.iter().find(|(driver, _)| name.split('_').next() == Some(driver)).map(|(_, library)| library);
        let mut program = Program { name, sources: vec![driver], flags: Vec::new(), has_library: library.is_some() };
        match library {
            None => {}
            Some(Library::Debian(package, endings)) => {
                // A folder of its own keeps the host's C headers out of reach.
                let include = store(&format!("include/{package}"))?;
                for ending in *endings {
                    let file = debian_file(package, ending)?;
                    output(Command::new("ln").args(["--symbolic", "--force"]).arg(file).arg(&include))?;
                }
                program.flags.extend(["-I".into(), include.into()]);
            }
            Some(Library::Crate { name, version, folder, files, flags }) => {
                let folder = crate_folder(name, version)?.join(folder);
                program.sources.extend(files.split_whitespace().map(|file| folder.join(file).with_extension("c")));
                program.flags.extend(["-I".into(), folder.into()]);
                program.flags.extend(flags.split_whitespace().map(OsString::from));
            }
        }
        Ok(program)
    }

    /// What a compiler needs to be told.
    pub fn arguments(&self) -> Vec<OsString> {
        self.flags.iter().cloned().chain(self.sources.iter().map(Into::into)).collect()
    }

    /// The program as this compiler command builds it. It is built again only when something has changed.
    pub fn built_by(&self, compiler: &mut Command) -> Result<PathBuf> {
        compiler.args(self.arguments()).arg("-lm");
        let mut hasher = DefaultHasher::new();
        format!("{compiler:?}").hash(&mut hasher);
        let headers = ["programs/benchmarks/workload.h", "programs/libraries/sqlite_system.h", "xtask/c/samples.h"]
            .map(repository);
        let files = compiler.get_args().map(Path::new).filter(|path| path.is_file());
        for file in files.chain(headers.iter().map(PathBuf::as_path)) {
            std::fs::read(file)?.hash(&mut hasher);
        }
        let binary = store("built")?.join(format!("{}-{:016x}", self.name, hasher.finish()));
        if !binary.exists() {
            let unfinished = tempfile::NamedTempFile::new_in(store("built")?)?.into_temp_path();
            output(compiler.arg("-o").arg(&unfinished))?;
            unfinished.persist(&binary)?;
        }
        Ok(binary)
    }

    /// What a native gcc build prints.
    pub fn native_output(&self, rounds: u32) -> Result<String> {
        install(&["gcc", "libc6-dev"])?;
        let binary = self.built_by(Command::new("gcc").args(["-O0", "-w", "-ffp-contract=off", "-fsigned-char"]))?;
        output(Command::new(binary).arg(rounds.to_string()))
    }
}
