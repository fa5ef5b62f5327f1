//! The text of a profile's source files.

use zsim_report::source::{self, Source, SourceFinder};

use crate::{Profile, SourceLine};

/// What there is of each of [`Profile::files`].
pub struct Sources(Vec<Source>);

impl Sources {
    /// `built_in` gives the files that are part of zsim, such as the C library's.
    pub fn read(profile: &Profile, finder: &SourceFinder, built_in: impl Fn(&str) -> Option<&'static [u8]>) -> Sources {
        let sources = profile.files.iter().map(|file| match built_in(&file.path) {
            Some(bytes) => Source::Unchanged(source::lines(bytes)),
            None => finder.find(&file.folder, &file.path),
        });
        Sources(sources.collect())
    }

    /// One for each file that has been edited since the build, or may have been.
    pub fn warnings(&self, profile: &Profile) -> Vec<String> {
        self.0.iter().zip(&profile.files).filter_map(|(source, file)| source.warning(&file.path)).collect()
    }

    pub(crate) fn line(&self, place: SourceLine) -> Option<&str> {
        self.0[place.file].lines().get((place.line as usize).checked_sub(1)?).map(String::as_str)
    }
}
