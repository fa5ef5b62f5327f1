//! The program's open files, by number.

mod undo;

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use crate::calls::Failure;
use crate::console::Stream;
use crate::errno::Errno;
use crate::folders::{Folders, LastLink};

pub(crate) use undo::Undo;

const MAX_OPEN_FILES: usize = 1024;

const READ: u32 = 1;
const WRITE: u32 = 2;
const CREATE: u32 = 4;
const TRUNCATE: u32 = 8;
const APPEND: u32 = 16;
const EXCLUSIVE: u32 = 32;
/// Not one of the flags that a program can give.
const WITHOUT_WAITING: u32 = 1 << 31;

pub(crate) enum Handle {
    Input,
    Output(Stream),
    File(OpenFile),
    /// A file that could not be opened again when the call that closed it was undone.
    Lost,
}

pub(crate) struct OpenFile {
    pub(crate) file: File,
    /// Any of `READ`, `WRITE` and `APPEND`.
    mode: u32,
    /// What it was opened as. A temporary file has no name.
    path: Option<PathBuf>,
    /// Whether it was empty when it was opened, so that all it holds is what the program has written since.
    is_own: bool,
}

pub(crate) struct Files {
    handles: Vec<Option<Handle>>,
    pub(crate) folders: Folders,
}

impl Handle {
    fn mode(&self) -> u32 {
        match self {
            Handle::Input => READ,
            Handle::Output(_) => WRITE,
            Handle::File(open) => open.mode,
            Handle::Lost => 0,
        }
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.mode() & WRITE != 0
    }
}

impl OpenFile {
    pub(crate) fn is_readable(&self) -> bool {
        self.mode & READ != 0
    }

    fn set_mode(&mut self, mode: u32) -> io::Result<()> {
        let mut flags = fcntl_getfl(&self.file)?;
        flags.set(OFlags::APPEND, mode & APPEND != 0);
        fcntl_setfl(&self.file, flags)?;
        self.mode = mode;
        Ok(())
    }
}

/// The flags that last as long as the file is open. To append without saying how is to write.
fn mode_of(flags: u32) -> u32 {
    let mode = flags & (READ | WRITE | APPEND);
    if mode == APPEND { WRITE | APPEND } else { mode }
}

impl Files {
    pub(crate) fn new() -> Files {
        let console = [Handle::Input, Handle::Output(Stream::Output), Handle::Output(Stream::Errors)];
        Files { handles: console.map(Some).into(), folders: Folders::default() }
    }

    pub(crate) fn handle(&mut self, number: u32) -> Result<&mut Handle, Errno> {
        self.handles.get_mut(number as usize).and_then(Option::as_mut).ok_or(Errno::BadFile)
    }

    pub(crate) fn open(&mut self, path: &Path, flags: u32) -> Result<u32, Failure> {
        let number = self.free_number()?;
        let file = open_path(&self.folders, path, flags & !WITHOUT_WAITING)?;
        let is_own = flags & (TRUNCATE | EXCLUSIVE) != 0 && flags & APPEND == 0;
        let open = OpenFile { file, mode: mode_of(flags), path: Some(path.to_owned()), is_own };
        self.handles[number] = Some(Handle::File(open));
        Ok(number as u32)
    }

    pub(crate) fn temporary(&mut self) -> Result<u32, Failure> {
        let number = self.free_number()?;
        let file = tempfile::tempfile()?;
        self.handles[number] = Some(Handle::File(OpenFile { file, mode: READ | WRITE, path: None, is_own: true }));
        Ok(number as u32)
    }

    pub(crate) fn close(&mut self, number: u32) -> Result<(), Errno> {
        self.handles.get_mut(number as usize).and_then(Option::take).map(drop).ok_or(Errno::BadFile)
    }

    /// Gives a file's mode, after making it append if `flags` asks for that and it has all the access that they name.
    pub(crate) fn mode(&mut self, number: u32, flags: u32) -> Result<u32, Failure> {
        let handle = self.handle(number)?;
        if flags & (READ | WRITE) & !handle.mode() != 0 {
            return Err(Errno::Invalid.into());
        }
        if let Handle::File(open) = handle
            && flags & APPEND != 0
        {
            open.set_mode(open.mode | APPEND)?;
        }
        Ok(handle.mode())
    }

    /// Gives a file the mode and the position that opening it afresh would.
    pub(crate) fn reopen(&mut self, number: u32, flags: u32) -> Result<(), Failure> {
        let handle = self.handles.get_mut(number as usize).and_then(Option::as_mut).ok_or(Errno::BadFile)?;
        let needs_more_access = flags & (READ | WRITE) & !handle.mode() != 0;
        let Handle::File(open) = handle else {
            // What lies behind a standard stream is outside the program's folders.
            return if needs_more_access { Err(Errno::BadFile.into()) } else { Ok(()) };
        };
        if flags & EXCLUSIVE != 0 {
            return Err(Errno::Exists.into());
        }

        // A temporary file has all access, whatever its mode has become.
        if let Some(path) = open.path.as_ref().filter(|_| needs_more_access) {
            let file = open_path(&self.folders, path, mode_of(flags))?;
            let (old, new) = (open.file.metadata()?, file.metadata()?);
            if (old.dev(), old.ino()) != (new.dev(), new.ino()) {
                return Err(Errno::NotFound.into());
            }
            open.file = file;
        }
        open.set_mode(mode_of(flags))?;
        if open.file.metadata()?.is_file() {
            if flags & TRUNCATE != 0 {
                open.file.set_len(0)?;
            }
            open.file.rewind()?;
        }
        Ok(())
    }

    fn free_number(&mut self) -> Result<usize, Errno> {
        match self.handles.iter().position(Option::is_none) {
            Some(number) => Ok(number),
            None if self.handles.len() == MAX_OPEN_FILES => Err(Errno::TooManyFiles),
            None => {
                self.handles.push(None);
                Ok(self.handles.len() - 1)
            }
        }
    }
}

fn open_path(folders: &Folders, path: &Path, flags: u32) -> Result<File, Failure> {
    // `OpenOptions` refuses mixtures of these that POSIX allows, so they go to the system as they are.
    let mut system = OFlags::empty();
    system.set(OFlags::CREATE, flags & (CREATE | EXCLUSIVE) != 0);
    system.set(OFlags::EXCL, flags & EXCLUSIVE != 0);
    system.set(OFlags::TRUNC, flags & TRUNCATE != 0);
    system.set(OFlags::APPEND, flags & APPEND != 0);
    system.set(OFlags::NONBLOCK, flags & WITHOUT_WAITING != 0);

    let mut options = OpenOptions::new();
    options.read(flags & READ != 0).write(mode_of(flags) & WRITE != 0).custom_flags(system.bits() as i32);
    let file =
        folders.open(path, &options, if flags & EXCLUSIVE != 0 { LastLink::Itself } else { LastLink::Target })?;
    zsim_files::note_open_file(&file, "a file that the program opened");
    Ok(file)
}
