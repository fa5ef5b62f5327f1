//! Embedded files, put on disk for other programs to read.

use std::hash::Hash;
use std::path::PathBuf;

use xxhash_rust::xxh3::Xxh3;
use zsim_diag::Report;
use zsim_files::Output;

use crate::cache::root;

/// A folder that holds the library's headers, for other compilers and for editors.
pub fn header_folder() -> Result<PathBuf, Report> {
    export("include", &zsim_runtime::headers().iter().map(|file| (file.path, file.bytes)).collect::<Vec<_>>())
}

/// Gives the files' folder, which is in the cache if that can be written.
pub fn export(kind: &str, files: &[(&str, &[u8])]) -> Result<PathBuf, Report> {
    let fill = |folder: PathBuf| {
        for &(name, bytes) in files {
            let path = folder.join(name);
            if std::fs::read(&path).ok().as_deref() != Some(bytes) {
                std::fs::create_dir_all(path.parent()?).ok()?;
                let output = Output::updating(&path).ok()?;
                let is_script = bytes.starts_with(b"#!");
                if is_script { output.executable() } else { output }.save(bytes).ok()?;
            }
        }
        std::path::absolute(folder).ok()
    };
    let mut hasher = Xxh3::new();
    files.hash(&mut hasher);
    root()
        .and_then(|root| fill(root.join(format!("{kind}-{:016x}", hasher.digest()))))
        .or_else(|| fill(tempfile::Builder::new().prefix(&format!("zsim-{kind}-")).tempdir().ok()?.keep()))
        .ok_or_else(|| {
            Report::error("cannot write to the cache or a temporary folder; set ZSIM_CACHE to a writable one")
        })
}
