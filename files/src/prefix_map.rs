//! Rewrites the starts of the paths that go into an output, as gcc's `-ffile-prefix-map=OLD=NEW` does.

#[derive(Clone, Debug, Default)]
pub struct PrefixMap {
    replacements: Vec<(String, String)>,
}

impl PrefixMap {
    pub fn add(&mut self, old: &str, new: &str) {
        self.replacements.push((old.to_owned(), new.to_owned()));
    }

    /// As in gcc, a prefix is plain text, and the last one given that fits is the one that applies.
    pub fn apply(&self, path: &str) -> String {
        for (old, new) in self.replacements.iter().rev() {
            if let Some(rest) = path.strip_prefix(old.as_str()) {
                return format!("{new}{rest}");
            }
        }
        path.to_owned()
    }
}
