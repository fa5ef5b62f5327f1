//! Reads whole files, and notes each in the record.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};
use zsim_diag::{Context, Result};

use crate::identity::Identity;
use crate::record::{self, FileRead};

/// The limit of [`read`]. Some limit is needed, since a device can go on for ever.
pub const MAX_FILE_BYTES: usize = 1 << 30;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Reads a file, with an error that names it.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let path = path.as_ref();
    read_at_most(path, MAX_FILE_BYTES).with_context(|| format!("cannot read '{}'", path.display()))
}

/// For a caller that has a limit of its own, in whole MiB, or that words the error itself.
pub fn read_at_most(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let too_large = || {
        let message = format!("it is larger than the limit of {} MiB", limit >> 20);
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    };
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > limit as u64 {
        return Err(too_large());
    }

    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(too_large());
    }

    let digest = xxh3_64(&bytes);
    let digest_of_lines = if is_plain(&bytes) { digest } else { digest_of_lines(&bytes) };
    let read = FileRead { path: path.to_owned(), is_regular: metadata.is_file(), digest, digest_of_lines };
    record::add(Identity::of(&metadata), read);
    Ok(bytes)
}

fn is_plain(text: &[u8]) -> bool {
    !text.starts_with(BYTE_ORDER_MARK) && memchr::memchr(b'\r', text).is_none()
}

/// A digest of a text that is the same whatever its line ends, and with or without a byte-order mark.
pub(crate) fn digest_of_lines(text: &[u8]) -> u64 {
    let mut hasher = Xxh3Default::new();
    let mut rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    while let Some(end) = memchr::memchr(b'\r', rest) {
        hasher.update(&rest[..end]);
        rest = &rest[end + 1..];
        if !rest.starts_with(b"\n") {
            hasher.update(b"\n");
        }
    }
    hasher.update(rest);
    hasher.digest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_do_not_change_the_digest() {
        for text in ["a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", "\u{feff}a\n\nb\n"] {
            assert_eq!(digest_of_lines(text.as_bytes()), xxh3_64(b"a\n\nb\n"), "{text:?}");
        }
    }

    #[test]
    fn an_endless_device_is_refused() {
        let error = read_at_most(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than the limit of 1 MiB");
    }
}
