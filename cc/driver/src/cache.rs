//! Compiled library members, kept for each user between runs.
//!
//! There is a folder for each compiler build, library source, machine, level and set of macros. An entry is written
//! under another name and then renamed, and starts with a checksum of its key, its name and its contents.
//! So there are no locks: whatever other compilers, kills or disks do, an entry is right or is rebuilt.
//! Failing to store one costs only time.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};
use zsim_diag::Report;
use zsim_files::Output;
use zsim_isa::Machine;

use crate::Options;

/// Past this many folders, those that have not been written for longest are removed.
const MAX_FOLDERS: usize = 256;
const MAX_ENTRIES_IN_MEMORY: usize = 4096;
const FOLDER_PREFIX: &str = "library-";

/// For commands that link many programs, whether or not the disk can be written.
type Remembered = FxHashMap<(u128, &'static str), Arc<[u8]>>;
static IN_MEMORY: LazyLock<Mutex<Remembered>> = LazyLock::new(Mutex::default);

/// Tells this build of the compiler, with its library, from any other.
static BUILD: LazyLock<Option<u128>> = LazyLock::new(|| {
    // Unlike the path, this link still names the running program after an upgrade has replaced it.
    let program = std::fs::metadata("/proc/self/exe").or_else(|_| std::env::current_exe()?.metadata()).ok()?;
    let mut hasher = Xxh3::new();
    (env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?).hash(&mut hasher);
    for file in zsim_runtime::headers().into_iter().chain(zsim_runtime::sources()) {
        (file.path, file.bytes).hash(&mut hasher);
    }
    Some(hasher.digest128())
});

pub(crate) fn root() -> Option<PathBuf> {
    let chosen = std::env::var_os("ZSIM_CACHE").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("zsim")))
}

pub(crate) struct Cache {
    key: u128,
    folder: Option<PathBuf>,
}

impl Cache {
    /// Members that were not verified are kept apart, so that they cannot hide what verifying would find.
    pub fn new(machine: &Machine, options: &Options, is_verified: bool, on_disk: bool) -> Cache {
        let mut hasher = Xxh3::new();
        (*BUILD, options.level, &options.directives, is_verified, machine.to_bytes()).hash(&mut hasher);
        let key = hasher.digest128();
        Cache {
            key,
            folder: BUILD
                .filter(|_| on_disk)
                .and_then(|_| root())
                .map(|root| root.join(format!("{FOLDER_PREFIX}{key:032x}"))),
        }
    }

    pub fn get_or_build(
        &self,
        name: &'static str,
        build: impl FnOnce() -> Result<Vec<u8>, Report>,
    ) -> Result<Arc<[u8]>, Report> {
        let remembered = || IN_MEMORY.lock().expect("no holder panics");
        if let Some(bytes) = remembered().get(&(self.key, name)) {
            return Ok(bytes.clone());
        }
        let bytes = self.load(name).map_or_else(|| build().inspect(|bytes| _ = self.store(name, bytes)), Ok)?;
        let (bytes, mut entries) = (Arc::<[u8]>::from(bytes), remembered());
        if entries.len() >= MAX_ENTRIES_IN_MEMORY {
            entries.clear();
        }
        entries.insert((self.key, name), bytes.clone());
        Ok(bytes)
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}.o", name.replace('/', "-"))))
    }

    fn checksum(&self, name: &str, bytes: &[u8]) -> [u8; 16] {
        (self.key ^ xxh3_128(name.as_bytes()) ^ xxh3_128(bytes)).to_le_bytes()
    }

    fn load(&self, name: &str) -> Option<Vec<u8>> {
        let entry = std::fs::read(self.path(name)?).ok()?;
        let (checksum, bytes) = entry.split_first_chunk()?;
        (*checksum == self.checksum(name, bytes)).then(|| bytes.to_vec())
    }

    fn store(&self, name: &str, bytes: &[u8]) -> Option<()> {
        let folder = self.folder.as_ref()?;
        if !folder.is_dir() {
            std::fs::create_dir_all(folder).ok()?;
            prune(folder.parent()?);
        }
        Output::updating(self.path(name)?).ok()?.save(&[&self.checksum(name, bytes), bytes].concat()).ok()
    }
}

fn prune(root: &Path) {
    let is_ours = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        let key = name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX));
        key.is_some_and(|key| key.len() == 32 && key.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    let mut folders: Vec<_> = std::fs::read_dir(root).into_iter().flatten().flatten().filter(is_ours).collect();
    if folders.len() > MAX_FOLDERS {
        folders.sort_by_cached_key(|entry| {
            entry.metadata().and_then(|data| data.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        });
        // Another compiler may be removing the same ones.
        folders[..folders.len() - MAX_FOLDERS * 3 / 4]
            .iter()
            .for_each(|entry| _ = std::fs::remove_dir_all(entry.path()));
    }
}
