//! Spelling suggestions.

/// Comparing longer names costs time that grows with the square of their length.
const LONGEST_NAME: usize = 100;

/// The candidate closest to `wrong`, if it is close enough to be a slip. Ties go by spelling, so the
/// order of the candidates does not matter.
pub fn suggest<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let allowed = (wrong.len() + 1) / 3;
    let distance = |name: &str| match name {
        _ if name == wrong || wrong.len() > LONGEST_NAME || name.len().abs_diff(wrong.len()) > allowed => None,
        _ if name.eq_ignore_ascii_case(wrong) => Some(0),
        _ => Some(strsim::osa_distance(wrong, name)).filter(|&edits| edits <= allowed),
    };
    candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate.as_ref())?, candidate)))
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::suggest;

    #[test]
    fn only_slips_are_corrected() {
        let names = ["length", "printf", "x"];
        assert_eq!(suggest("lenght", names), Some("length"));
        assert_eq!(suggest("PRINTF", names), Some("printf"));
        assert_eq!(suggest("y", names), None);
        assert_eq!(suggest("height", names), None);
    }
}
