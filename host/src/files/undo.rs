//! Puts the table of open files back as it was before some calls, for a program that will not make them after all.
//!
//! Otherwise a file number that the program still holds could by then stand for another file. What the calls wrote
//! stays written, except beyond the end of a file that the program is still filling.

use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Files, Handle, OpenFile, WITHOUT_WAITING, open_path};
use crate::Call;
use crate::console::Stream;

/// How to take back one call's effect on the table.
pub(crate) enum Undo {
    Opened(u32),
    Closed(u32, Closed),
    /// It may have moved in a file, or changed its length or its mode.
    Used(u32, FileState),
}

pub(crate) enum Closed {
    Input,
    Output(Stream),
    /// A program may close any number of files, so one that has a name is not kept open.
    Named {
        path: PathBuf,
        identity: Identity,
        is_own: bool,
        state: FileState,
    },
    Nameless(OpenFile),
}

type Identity = (u64, u64);

#[derive(Clone, Copy)]
pub(crate) struct FileState {
    mode: u32,
    position: u64,
    length: u64,
}

/// What one file number stood for before the calls that are being undone.
#[derive(Default)]
struct EarlierSlot {
    /// Whether it stood for `closed`, or for nothing, instead of what it does now.
    is_replaced: bool,
    closed: Option<Closed>,
    state: Option<FileState>,
}

impl EarlierSlot {
    fn replaced_by(closed: Option<Closed>) -> EarlierSlot {
        EarlierSlot { is_replaced: true, closed, state: None }
    }
}

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

impl OpenFile {
    /// A pipe or a device has no position, and 0 stands for it.
    fn state(&mut self) -> FileState {
        let position = self.file.stream_position().unwrap_or(0);
        FileState { mode: self.mode, position, length: self.file.metadata().map_or(0, |metadata| metadata.len()) }
    }

    fn return_to(&mut self, state: FileState) {
        // The file is still the right one if these fail, as they do on a pipe.
        self.set_mode(state.mode).ok();
        self.file.seek(SeekFrom::Start(state.position)).ok();
    }

    fn duplicate(&self) -> io::Result<OpenFile> {
        Ok(OpenFile { file: self.file.try_clone()?, mode: self.mode, path: self.path.clone(), is_own: self.is_own })
    }
}

impl Files {
    /// What would undo a call on the file with this number, which is about to be made.
    pub(crate) fn prepare_undo(&mut self, call: Call, number: u32) -> Option<Undo> {
        let handle = self.handles.get_mut(number as usize)?.as_mut()?;
        match (call, handle) {
            (Call::Close, Handle::Input) => Some(Undo::Closed(number, Closed::Input)),
            (Call::Close, Handle::Output(stream)) => Some(Undo::Closed(number, Closed::Output(*stream))),
            (Call::Close, Handle::File(open)) => {
                let metadata = open.file.metadata().ok()?;
                let closed = match open.path.clone().filter(|_| metadata.nlink() > 0) {
                    Some(path) => {
                        Closed::Named { path, identity: identity(&metadata), is_own: open.is_own, state: open.state() }
                    }
                    None => Closed::Nameless(open.duplicate().ok()?),
                };
                Some(Undo::Closed(number, closed))
            }
            (Call::Read | Call::Write | Call::Seek | Call::Mode | Call::Reopen, Handle::File(open)) => {
                Some(Undo::Used(number, open.state()))
            }
            _ => None,
        }
    }

    /// Takes back calls, given in the order in which they were made. It gives the files that the program had open
    /// before them and that have since been removed or renamed. Their numbers stay taken, and can no longer be used.
    pub(crate) fn undo(&mut self, calls: Vec<Undo>) -> Vec<PathBuf> {
        let mut slots: Vec<EarlierSlot> = self.handles.iter().map(|_| EarlierSlot::default()).collect();
        for undo in calls.into_iter().rev() {
            match undo {
                Undo::Opened(number) => slots[number as usize] = EarlierSlot::replaced_by(None),
                Undo::Closed(number, closed) => slots[number as usize] = EarlierSlot::replaced_by(Some(closed)),
                Undo::Used(number, state) => slots[number as usize].state = Some(state),
            }
        }

        let mut lost = Vec::new();
        for (number, EarlierSlot { is_replaced, closed, state }) in slots.into_iter().enumerate() {
            if is_replaced {
                self.handles[number] = closed.map(|closed| self.revive(closed, &mut lost));
            }
            if let (Some(Handle::File(open)), Some(state)) = (&mut self.handles[number], state) {
                open.return_to(state);
                if open.is_own && open.state().length > state.length {
                    open.file.set_len(state.length).ok();
                }
            }
        }
        lost
    }

    fn revive(&self, closed: Closed, lost: &mut Vec<PathBuf>) -> Handle {
        match closed {
            Closed::Input => Handle::Input,
            Closed::Output(stream) => Handle::Output(stream),
            Closed::Nameless(open) => Handle::File(open),
            Closed::Named { path, identity, is_own, state } => match self.open_again(&path, identity, state.mode) {
                Some(file) => {
                    let mut open = OpenFile { file, mode: state.mode, path: Some(path), is_own };
                    open.return_to(state);
                    Handle::File(open)
                }
                None => {
                    lost.push(path);
                    Handle::Lost
                }
            },
        }
    }

    fn open_again(&self, path: &Path, wanted: Identity, mode: u32) -> Option<File> {
        // A pipe could wait for ever for its other end.
        let file = open_path(&self.folders, path, mode | WITHOUT_WAITING).ok()?;
        let metadata = file.metadata().ok()?;
        (identity(&metadata) == wanted && metadata.is_file()).then_some(file)
    }
}
