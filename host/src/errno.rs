//! The error numbers that a program sees, which are the same on every host.

use std::io::{Error, ErrorKind};

use rustix::io::Errno as HostErrno;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errno {
    NotPermitted = 1,
    NotFound = 2,
    Io = 5,
    BadFile = 9,
    Access = 13,
    Busy = 16,
    Exists = 17,
    CrossDevice = 18,
    NotFolder = 20,
    IsFolder = 21,
    Invalid = 22,
    TooManyFiles = 24,
    TooLarge = 27,
    NoSpace = 28,
    NotSeekable = 29,
    ReadOnly = 30,
    NameTooLong = 36,
    NotEmpty = 39,
    TooManyLinks = 40,
}

impl Errno {
    pub(crate) fn negated(self) -> u32 {
        (self as u32).wrapping_neg()
    }
}

/// Whether the computer has run out of something, or has failed.
pub(crate) fn is_exhaustion(error: &Error) -> bool {
    use HostErrno as E;
    matches!(E::from_io_error(error), Some(E::MFILE | E::NFILE | E::NOSPC | E::DQUOT | E::FBIG | E::NOMEM | E::IO))
}

impl From<&Error> for Errno {
    fn from(error: &Error) -> Errno {
        // `ErrorKind` has no names for these.
        match HostErrno::from_io_error(error) {
            Some(HostErrno::PERM) => return Errno::NotPermitted,
            Some(HostErrno::BADF) => return Errno::BadFile,
            Some(HostErrno::MFILE | HostErrno::NFILE) => return Errno::TooManyFiles,
            Some(HostErrno::LOOP) => return Errno::TooManyLinks,
            _ => {}
        }
        match error.kind() {
            ErrorKind::NotFound => Errno::NotFound,
            ErrorKind::PermissionDenied => Errno::Access,
            ErrorKind::ResourceBusy => Errno::Busy,
            ErrorKind::AlreadyExists => Errno::Exists,
            ErrorKind::CrossesDevices => Errno::CrossDevice,
            ErrorKind::NotADirectory => Errno::NotFolder,
            ErrorKind::IsADirectory => Errno::IsFolder,
            ErrorKind::InvalidInput => Errno::Invalid,
            ErrorKind::FileTooLarge => Errno::TooLarge,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Errno::NoSpace,
            ErrorKind::NotSeekable => Errno::NotSeekable,
            ErrorKind::ReadOnlyFilesystem => Errno::ReadOnly,
            ErrorKind::InvalidFilename => Errno::NameTooLong,
            ErrorKind::DirectoryNotEmpty => Errno::NotEmpty,
            _ => Errno::Io,
        }
    }
}
