//! Writes an output. A file is replaced whole or not at all, by renaming a finished one over it.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use zsim_diag::{Report, Result};

use crate::claim::{Claim, refuse_input};
use crate::destination::{Destination, folder_of};
use crate::identity::Identity;

const BUFFER_BYTES: usize = 1 << 16;

/// Something that a command is going to write.
///
/// Make it before the work that fills it, so that a bad path is refused early. Then give it its contents with
/// [`Output::save`], or a piece at a time through [`Write`] and [`Output::finish`]. If it is dropped before that, any
/// file at its path stays as it was.
pub struct Output {
    /// As the user gave it.
    path: PathBuf,
    destination: Destination,
    claim: Option<Claim>,
    is_executable: bool,
    buffer: Vec<u8>,
    /// Opened by the first write, since opening a named pipe waits for its reader.
    open: Option<OpenOutput>,
}

enum OpenOutput {
    Stream(Box<dyn Write + Send>),
    /// Beside the file that it will replace.
    Replacement(NamedTempFile),
}

/// Writes an output that needs no early check.
pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    Output::new(path)?.save(bytes)
}

impl Output {
    /// Fails if the path cannot be written, or is that of an input or of another output. `-` is standard output.
    pub fn new(path: impl AsRef<Path>) -> Result<Output> {
        let mut output = Output::updating(path)?;
        // Outputs that are written whole can follow one another on a stream, so that needs no claim.
        if let Destination::File(file) = &output.destination {
            output.claim = Claim::new(&output.path, &output.destination)?;
            try_writing(file).map_err(|error| failure(&output.path, &error))?;
        }
        Ok(output)
    }

    /// An output that is written a piece at a time, and so cannot share even a stream with another of its kind.
    pub fn streamed(path: impl AsRef<Path>) -> Result<Output> {
        let mut output = Output::new(path)?;
        if output.claim.is_none() {
            output.claim = Claim::new(&output.path, &output.destination)?;
        }
        Ok(output)
    }

    /// A file that is meant to be replaced although it has been read, such as an archive that gains a member.
    pub fn updating(path: impl AsRef<Path>) -> Result<Output> {
        let path = path.as_ref().to_owned();
        let destination = Destination::of(&path).map_err(|error| failure(&path, &error))?;
        Ok(Output { path, destination, claim: None, is_executable: false, buffer: Vec::new(), open: None })
    }

    /// Lets those who may read the file run it too.
    pub fn executable(self) -> Output {
        Output { is_executable: true, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_standard_output(&self) -> bool {
        self.destination == Destination::StandardOutput
    }

    /// Whether it replaces a file, rather than adds to a stream.
    pub fn is_file(&self) -> bool {
        matches!(self.destination, Destination::File(_))
    }

    /// Writes the last or only bytes, and puts the file in place.
    pub fn save(mut self, bytes: &[u8]) -> Result<()> {
        let buffered = std::mem::take(&mut self.buffer);
        match self.pass_on(&buffered).and_then(|()| self.pass_on(bytes)) {
            // The reader has seen all that it wants.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
            Err(error) => return Err(self.failure(&error)),
            Ok(()) => {}
        }

        if let (Some(OpenOutput::Replacement(replacement)), Destination::File(file)) =
            (self.open.take(), &self.destination)
        {
            if let Ok(old) = file.metadata()
                && self.claim.is_some()
            {
                refuse_input(&self.path, Identity::of(&old))?;
            }
            replacement.persist(file).map_err(|error| self.failure(&error.error))?;
        }
        Ok(())
    }

    /// Puts a file in place once all its pieces have been written.
    pub fn finish(self) -> Result<()> {
        self.save(&[])
    }

    /// An error from writing, with the output's name.
    pub fn failure(&self, error: &io::Error) -> Report {
        failure(&self.path, error)
    }

    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        let open = match &mut self.open {
            Some(open) => open,
            None => self.open.insert(self.start()?),
        };
        match open {
            OpenOutput::Stream(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
            OpenOutput::Replacement(replacement) => replacement.as_file_mut().write_all(bytes),
        }
    }

    fn start(&self) -> io::Result<OpenOutput> {
        Ok(match &self.destination {
            Destination::StandardOutput => OpenOutput::Stream(Box::new(io::stdout())),
            Destination::StandardError => OpenOutput::Stream(Box::new(io::stderr())),
            Destination::Nowhere => OpenOutput::Stream(Box::new(io::sink())),
            Destination::Stream(_) => OpenOutput::Stream(Box::new(File::options().append(true).open(&self.path)?)),
            Destination::File(file) => OpenOutput::Replacement(replacement_for(file, self.is_executable)?),
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= BUFFER_BYTES {
            // Whole lines only, so that others who write to the same stream come between lines and not within them.
            let whole_lines = memchr::memrchr(b'\n', &self.buffer).map_or(self.buffer.len(), |end| end + 1);
            let open_line = self.buffer.split_off(whole_lines);
            self.flush()?;
            self.buffer.extend(open_line);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.pass_on(&buffer)?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }
}

/// Finds out now whether replacing a file will be allowed, and changes nothing.
fn try_writing(file: &Path) -> io::Result<()> {
    // Renaming would get round the protection of a read-only file.
    if let Err(error) = File::options().append(true).open(file)
        && error.kind() == ErrorKind::PermissionDenied
    {
        return Err(error);
    }
    tempfile::tempfile_in(folder_of(file)).map(drop)
}

/// An empty file with the permissions that the finished one should have. They are set before anything is in it.
fn replacement_for(file: &Path, is_executable: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".zsim-");
    let Ok(old) = file.metadata() else {
        // The umask applies to these.
        builder.permissions(Permissions::from_mode(if is_executable { 0o777 } else { 0o666 }));
        return builder.tempfile_in(folder_of(file));
    };
    let replacement = builder.tempfile_in(folder_of(file))?;
    take_over_access(replacement.as_file(), &old, is_executable);
    Ok(replacement)
}

/// Gives a new file the owner, group and permissions of the old one, as far as the user and the file system allow.
fn take_over_access(new: &File, old: &Metadata, is_executable: bool) {
    const READ: u32 = 0o444;
    const GROUP: u32 = 0o070;

    let mut mode = old.mode() & 0o777;
    if is_executable {
        mode |= (mode & READ) >> 2;
    }
    fchown(new, Some(old.uid()), None).ok();
    if fchown(new, None, Some(old.gid())).is_err() {
        // Another group gets no more than everyone else has.
        mode &= !GROUP | mode << 3;
    }
    new.set_permissions(Permissions::from_mode(mode)).ok();
}

fn failure(path: &Path, error: &io::Error) -> Report {
    let cause = match error.kind() {
        ErrorKind::Other => error.to_string(),
        ErrorKind::NotFound => "its folder does not exist".to_owned(),
        // The error's own text may name the temporary file.
        kind if error.raw_os_error().is_none() => kind.to_string(),
        _ => error.to_string(),
    };
    Report::error(format!("cannot write '{}': {cause}", path.display()))
}
