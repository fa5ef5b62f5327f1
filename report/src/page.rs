//! One HTML file that needs no other.
//!
//! All that comes from users travels as JSON, and the scripts put it in the page as text nodes.

use serde_json::Value;

/// The fixed parts of a page. Its script finds the results in `data`, and can use what `page.js` defines.
pub struct Page {
    pub style: &'static str,
    pub script: &'static str,
}

impl Page {
    pub fn render(&self, data: &Value) -> String {
        // Only a `<` can end a script element, and in JSON one can only be within a string.
        let data = data.to_string().replace('<', "\\u003c");
        let (shared_style, shared_script) = (include_str!("page.css"), include_str!("page.js"));
        let Page { style, script } = self;
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
             <title>zsim</title>\n<style>\n{shared_style}{style}</style>\n\
             <body>\n<noscript>This page needs JavaScript.</noscript>\n\
             <script type=\"application/json\" id=\"data\">{data}</script>\n\
             <script>\n{shared_script}{script}</script>\n</html>\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_the_data_cannot_end_its_element() {
        let text = Value::from("</script><!--<img src=x>");
        let page = Page { style: "", script: "" }.render(&text);
        let (data, _) = page.split_once("id=\"data\">").unwrap().1.split_once('<').unwrap();
        assert_eq!(serde_json::from_str::<Value>(data).unwrap(), text);
    }
}
