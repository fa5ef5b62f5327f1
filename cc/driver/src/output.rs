//! Writes a file whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use zsim_diag::Report;

/// Replaces a file by renaming a finished one over it. A device or a pipe is simply written, a symbolic
/// link is followed, and `-` is standard output.
pub fn write_atomically(path: &Path, bytes: &[u8], executable: bool) -> Result<(), Report> {
    let written = if path == Path::new("-") || path == Path::new("/dev/stdout") {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    } else if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        std::fs::write(path, bytes)
    } else {
        replace(
            &if path.is_symlink() { path.canonicalize().unwrap_or_else(|_| path.into()) } else { path.into() },
            bytes,
            executable,
        )
    };
    match written {
        // The reader has seen all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
                kind => kind.to_string(),
            };
            Err(Report::error(format!("cannot write '{}': {cause}", path.display())))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if executable { 0o777 } else { 0o666 }));
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = builder.prefix(".zsim-").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
