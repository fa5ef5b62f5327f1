//! The macros whose value the preprocessor works out at each use.

use crate::engine::Preprocessor;
use crate::{Query, Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Date,
    Time,
    Timestamp,
    Pragma,
    HasInclude {
        next: bool,
    },
    HasEmbed,
    Has(Query),
    /// A name that `#pragma GCC poison` forbids.
    Poisoned,
}

pub(crate) const BUILTINS: &[(&str, Builtin)] = &[
    ("__FILE__", Builtin::File),
    ("__FILE_NAME__", Builtin::FileName),
    ("__BASE_FILE__", Builtin::BaseFile),
    ("__LINE__", Builtin::Line),
    ("__COUNTER__", Builtin::Counter),
    ("__INCLUDE_LEVEL__", Builtin::IncludeLevel),
    ("__DATE__", Builtin::Date),
    ("__TIME__", Builtin::Time),
    ("__TIMESTAMP__", Builtin::Timestamp),
    ("_Pragma", Builtin::Pragma),
    ("__has_include", Builtin::HasInclude { next: false }),
    ("__has_include_next", Builtin::HasInclude { next: true }),
    ("__has_embed", Builtin::HasEmbed),
    ("__has_attribute", Builtin::Has(Query::Attribute)),
    ("__has_c_attribute", Builtin::Has(Query::CAttribute)),
    ("__has_builtin", Builtin::Has(Query::Builtin)),
    ("__has_feature", Builtin::Has(Query::Feature)),
    ("__has_extension", Builtin::Has(Query::Feature)),
];

/// A string literal that holds this text.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The month and day, as in `Jan  1`, and the year.
fn date(epoch: u64) -> (String, u64) {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    const DAYS_IN_400_YEARS: u64 = 146_097;
    let days = epoch / 86_400;
    let (mut day, mut year, mut month) = (days % DAYS_IN_400_YEARS, 1970 + days / DAYS_IN_400_YEARS * 400, 0);
    loop {
        let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let length = [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month];
        if day < length {
            return (format!("{} {:2}", MONTHS[month], day + 1), year);
        }
        (day, year, month) = (day - length, year + u64::from(month == 11), (month + 1) % 12);
    }
}

fn time(epoch: u64) -> String {
    format!("{:02}:{:02}:{:02}", epoch / 3600 % 24, epoch / 60 % 60, epoch % 60)
}

impl Preprocessor<'_> {
    /// Replaces `name` and its operands, and says whether it did.
    pub fn expand_builtin(&mut self, builtin: Builtin, name: Token) -> bool {
        if matches!(builtin, Builtin::Date | Builtin::Time | Builtin::Timestamp) {
            let message = format!("'{}' may keep builds from being reproducible", self.text(name));
            self.warn(crate::warning::DATE_TIME, name.span, message);
        }
        let (path, line) = self.sources.place(name.span).map_or(("", 0), |place| (place.path, place.line));
        let number = |value: u32| (TokenKind::Number, value.to_string());
        let string = |text: &str| (TokenKind::String, quote(text));
        let mapped = |path: &str| self.options.prefixes.map_or_else(|| path.to_owned(), |map| map.apply(path));
        let epoch = self.options.epoch;
        let (kind, spelling) = match builtin {
            Builtin::File => string(&mapped(path)),
            Builtin::FileName => string(path.rsplit('/').next().unwrap_or(path)),
            Builtin::BaseFile => string(&mapped(&self.includes.main_path)),
            Builtin::Line => number(line),
            Builtin::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Builtin::IncludeLevel => number(self.outer_files.len() as u32),
            Builtin::Date => string(&format!("{} {}", date(epoch).0, date(epoch).1)),
            Builtin::Time => string(&time(epoch)),
            Builtin::Timestamp => {
                let weekday = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][(epoch / 86_400 % 7) as usize];
                string(&format!("{weekday} {} {} {}", date(epoch).0, time(epoch), date(epoch).1))
            }
            // In an argument it waits for the rescan, which keeps it in order with the rest of the result.
            Builtin::Pragma if self.argument_depth > 0 || self.lexer.in_directive => return false,
            Builtin::Pragma => {
                if let Some(string) = self.with_operand(name, Self::pragma_operand) {
                    self.pragma_operator(name, string);
                }
                return true;
            }
            Builtin::HasInclude { next } => number(self.with_operand(name, |this| this.has_include(next)).unwrap_or(0)),
            Builtin::Poisoned => {
                self.error(name.span, format!("'{}' is poisoned", self.text(name)));
                return false;
            }
            Builtin::HasEmbed => number(self.with_operand(name, Self::has_embed).unwrap_or(0)),
            Builtin::Has(query) => number(self.with_operand(name, |this| this.has(query)).unwrap_or(0)),
        };
        let token = self.spelled(kind, spelling, name.span);
        self.pending.push(token);
        true
    }

    /// Calls `read` between parentheses.
    fn with_operand<T>(&mut self, name: Token, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.expect(TokenKind::LeftParen, &format!("after {}", self.text(name)))?;
        if !self.enter_arguments(name.span) {
            return None;
        }
        let value = read(self);
        self.argument_depth -= 1;
        let value = value?;
        self.expect(TokenKind::RightParen, &format!("after the operand of {}", self.text(name)))?;
        Some(value)
    }

    fn has(&mut self, query: Query) -> Option<u32> {
        let mut word = String::new();
        let after = loop {
            let token = if query == Query::Builtin { self.next_raw() } else { self.next_expanded() };
            if !matches!(token.kind, TokenKind::Identifier | TokenKind::Colon) {
                break token;
            }
            word += &self.text(token);
        };
        self.put_back(after);
        if word.is_empty() {
            self.expect(TokenKind::Identifier, "to ask about")?;
        }
        Some(self.options.supports.map_or(0, |supports| supports(query, &word)))
    }
}
