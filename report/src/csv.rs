//! CSV as RFC 4180 has it, made safe for spreadsheets.

/// A field that holds text. An apostrophe goes before text that a spreadsheet would run as a formula.
pub fn text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let guard = if is_formula { "'" } else { "" };
    // Some spreadsheets split at semicolons and tabs too.
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}

/// One line, of fields that are numbers or come from [`text`].
pub fn record(fields: impl IntoIterator<Item = String>) -> String {
    fields.into_iter().collect::<Vec<_>>().join(",") + "\r\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_and_separators_stay_text() {
        let fields = ["plain", "=1+1", " @SUM(A1)", "-x,y", "say \"so\"", "a;=b"].map(text);
        assert_eq!(record(fields), "plain,'=1+1,' @SUM(A1),\"'-x,y\",\"say \"\"so\"\"\",\"a;=b\"\r\n");
    }
}
