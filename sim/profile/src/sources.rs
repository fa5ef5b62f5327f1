//! The text of a profile's source files.

use zsim_report::source;

use crate::{Place, Profile};

/// The lines of each of [`Profile::files`]. One that cannot be read has none.
pub struct Sources(Vec<Vec<String>>);

impl Sources {
    /// `built_in` gives the files that are part of zsim, such as the C library's.
    pub fn read(profile: &Profile, built_in: impl Fn(&str) -> Option<&'static [u8]>) -> Sources {
        let lines = profile.files.iter().map(|file| match built_in(&file.path) {
            Some(bytes) => source::lines(bytes),
            None => source::read(&file.folder, &file.path).unwrap_or_default(),
        });
        Sources(lines.collect())
    }

    pub(crate) fn line(&self, place: Place) -> Option<&str> {
        self.0[place.file].get((place.line as usize).checked_sub(1)?).map(String::as_str)
    }
}
