//! The error numbers that a program sees, which are the same on every host.

use std::io::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Errno {
    NotFound = 2,
    Io = 5,
    BadFile = 9,
    Access = 13,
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
}

impl Errno {
    pub(crate) fn negated(self) -> u32 {
        (self as u32).wrapping_neg()
    }
}

impl From<Error> for Errno {
    fn from(error: Error) -> Errno {
        match error.kind() {
            ErrorKind::NotFound => Errno::NotFound,
            ErrorKind::PermissionDenied => Errno::Access,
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
