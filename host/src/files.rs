//! The program's open files, and the folders to which it is confined.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use crate::console::Stream;
use crate::errno::Errno;

const MAX_OPEN_FILES: usize = 1024;

const READ: u32 = 1;
const WRITE: u32 = 2;
const CREATE: u32 = 4;
const TRUNCATE: u32 = 8;
const APPEND: u32 = 16;
const EXCLUSIVE: u32 = 32;

pub(crate) enum Handle {
    Input,
    Output(Stream),
    File { file: File, readable: bool, writable: bool },
}

struct Folder {
    /// Its absolute path, as given and with links resolved.
    names: [PathBuf; 2],
    dir: Dir,
}

pub(crate) struct Files {
    handles: Vec<Option<Handle>>,
    folders: Vec<Folder>,
}

impl Files {
    pub(crate) fn new() -> Files {
        let console = [Handle::Input, Handle::Output(Stream::Output), Handle::Output(Stream::Errors)];
        Files { handles: console.map(Some).into(), folders: Vec::new() }
    }

    pub(crate) fn allow_folder(&mut self, path: &Path) -> io::Result<()> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        self.folders.push(Folder { names: [std::path::absolute(path)?, path.canonicalize()?], dir });
        Ok(())
    }

    pub(crate) fn handle(&mut self, number: u32) -> Result<&mut Handle, Errno> {
        self.handles.get_mut(number as usize).and_then(Option::as_mut).ok_or(Errno::BadFile)
    }

    pub(crate) fn open(&mut self, path: &str, flags: u32) -> Result<u32, Errno> {
        let number = self.free_number()?;
        let (dir, path) = self.resolve(path)?;
        let has = |flag: u32| flags & flag != 0;
        let mut options = OpenOptions::new();
        options.read(has(READ)).write(has(WRITE)).append(has(APPEND));
        options.create(has(CREATE)).truncate(has(TRUNCATE)).create_new(has(EXCLUSIVE));
        let file = dir.open_with(path, &options)?.into_std();
        self.handles[number] = Some(Handle::File { file, readable: has(READ), writable: has(WRITE | APPEND) });
        Ok(number as u32)
    }

    pub(crate) fn temporary(&mut self) -> Result<u32, Errno> {
        let number = self.free_number()?;
        self.handles[number] = Some(Handle::File { file: tempfile::tempfile()?, readable: true, writable: true });
        Ok(number as u32)
    }

    pub(crate) fn close(&mut self, number: u32) -> Result<(), Errno> {
        self.handles.get_mut(number as usize).and_then(Option::take).map(drop).ok_or(Errno::BadFile)
    }

    pub(crate) fn remove(&self, path: &str) -> Result<(), Errno> {
        let (dir, path) = self.resolve(path)?;
        Ok(if dir.symlink_metadata(path)?.is_dir() { dir.remove_dir(path) } else { dir.remove_file(path) }?)
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<(), Errno> {
        let ((from_dir, from), (to_dir, to)) = (self.resolve(from)?, self.resolve(to)?);
        Ok(from_dir.rename(from, to_dir, to)?)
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

    /// Picks the folder in which a path starts. `Dir` itself refuses whatever would then leave it.
    fn resolve<'a>(&self, path: &'a str) -> Result<(&Dir, &'a Path), Errno> {
        let path = Path::new(path);
        let within = |folder: &Folder| match path.is_absolute() {
            true => folder.names.iter().find_map(|name| path.strip_prefix(name).ok()),
            false => Some(path),
        };
        self.folders.iter().find_map(|folder| Some((&folder.dir, within(folder)?))).ok_or(Errno::Access)
    }
}
