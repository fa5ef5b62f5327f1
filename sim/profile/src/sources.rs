//! The text of a profile's source files.

use crate::{Place, Profile, SourceFile};

/// The lines of each of [`Profile::files`]. One that cannot be read has none.
pub struct Sources(Vec<Vec<String>>);

impl Sources {
    /// `built_in` gives the files that are part of zsim, such as the C library's.
    pub fn read(profile: &Profile, built_in: impl Fn(&str) -> Option<&'static [u8]>) -> Sources {
        let lines = profile.files.iter().map(|file| {
            let bytes = built_in(&file.path).map(<[u8]>::to_vec).or_else(|| read(file)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
        });
        Sources(lines.collect())
    }

    pub(crate) fn line(&self, place: Place) -> Option<&str> {
        self.0[place.file].get((place.line as usize).checked_sub(1)?).map(String::as_str)
    }
}

/// A file is looked for where it was compiled, and then here, in case its tree has moved.
fn read(file: &SourceFile) -> Option<Vec<u8>> {
    let path = [file.folder.join(&file.path), file.path.clone().into()].into_iter().find(|path| path.is_file())?;
    std::fs::read(path).ok()
}
