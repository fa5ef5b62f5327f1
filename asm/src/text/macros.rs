//! Macros and `.irp`: putting arguments into lines.
//!
//! ```text
//! definition = ".macro" name {[","] parameter [":req" | ":vararg"] ["=" default]}
//! call       = name {[","] [parameter "="] argument}
//! ```
//!
//! In a body, `\parameter` is its argument, `\@` counts macro calls, and `\()` is nothing.

use std::rc::Rc;

use super::Parser;
use super::blocks::Continuation;
use super::cursor::Cursor;
use super::directive::is_directive;
use super::lines::{Line, quoted_length, squeezed};
use crate::assemble::{Result, error};

const MAX_PARAMETERS: usize = 100;
const MAX_LINE_BYTES: usize = 1 << 20;

struct Parameter {
    name: String,
    default: Vec<u8>,
    required: bool,
    takes_rest: bool,
}

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<Line>,
}

pub(super) fn is_parameter_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Takes one argument, and the comma after it. A space ends it too, except in brackets or beside an operator.
/// One that starts with a string ends with it, and loses the quotes.
fn argument(cursor: &mut Cursor) -> Vec<u8> {
    let text = cursor.rest();
    if let Some((inside, length)) = leading_string(text) {
        cursor.advance(length);
        cursor.eat(",");
        return inside;
    }
    let is_operator = |byte: &u8| b"+-*/%<>|&^=!~".contains(byte);
    let (mut length, mut open) = (0, 0_u32);
    while let Some(&byte) = text.get(length) {
        let mut step = quoted_length(&text[length..]).unwrap_or(1);
        match byte {
            b'(' | b'[' => open += 1,
            b')' | b']' => open = open.saturating_sub(1),
            b',' if open == 0 => break,
            _ if open == 0 && byte.is_ascii_whitespace() => {
                let after = text[length..].trim_ascii_start();
                if !text[..length].last().is_some_and(is_operator) && !after.first().is_some_and(is_operator) {
                    break;
                }
                step = text.len() - length - after.len();
            }
            _ => {}
        }
        length += step;
    }
    let taken = squeezed(cursor.advance(length));
    cursor.eat(",");
    taken
}

/// The contents and the length of the string that some text starts with. In it, `""` stands for one quote.
fn leading_string(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (mut contents, mut length) = (Vec::new(), 0);
    while text.get(length) == Some(&b'"') {
        let string = &text[length..][..quoted_length(&text[length..])?];
        let [b'"', inside @ .., b'"'] = string else { return None };
        if length > 0 {
            contents.push(b'"');
        }
        contents.extend_from_slice(inside);
        length += string.len();
    }
    (length > 0).then_some((contents, length))
}

pub(super) fn arguments(mut cursor: Cursor) -> Vec<Vec<u8>> {
    let mut values = Vec::new();
    while !cursor.at_end() {
        values.push(argument(&mut cursor));
    }
    values
}

/// What `.irpc` goes through: the characters of one string, or else all that are not spaces.
fn characters(text: &[u8]) -> Vec<Vec<u8>> {
    let is_one_string = leading_string(text).is_some_and(|(_, length)| length == text.len());
    if is_one_string {
        return text[1..text.len() - 1].iter().map(|&byte| vec![byte]).collect();
    }
    text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(|&byte| vec![byte]).collect()
}

impl Parser<'_> {
    pub(super) fn macro_named(&self, name: &str) -> Option<Rc<Macro>> {
        if self.macros.is_empty() { None } else { self.macros.get(&name.to_ascii_lowercase()).cloned() }
    }

    pub(super) fn define_macro(&mut self, mut cursor: Cursor, body: Vec<Line>) -> Result<()> {
        let (start, name) = (cursor, cursor.name()?.to_ascii_lowercase());
        if self.macros.contains_key(&name) {
            return Err(start.error(format!("the macro '{name}' is already defined")));
        }
        if is_directive(&name) {
            return Err(start.error(format!("'{name}' is a directive, which no macro can replace")));
        }
        cursor.eat(",");
        let mut parameters: Vec<Parameter> = Vec::new();
        while !cursor.at_end() {
            let (start, name) = (cursor, cursor.take_while(is_parameter_byte).into_owned());
            let qualifier = if cursor.eat(":") { cursor.word() } else { "".into() };
            if name.is_empty() || !matches!(&*qualifier, "" | "req" | "vararg") || parameters.len() == MAX_PARAMETERS {
                return Err(start.expected("one of at most 100 parameters, such as a, a=1, a:req or a:vararg"));
            }
            if parameters.iter().any(|earlier| earlier.name == name) {
                return Err(start.error(format!("there is already a parameter '{name}'")));
            }
            let default = if cursor.eat("=") { argument(&mut cursor) } else { Vec::new() };
            cursor.eat(",");
            parameters.push(Parameter {
                name,
                default,
                required: qualifier == "req",
                takes_rest: qualifier == "vararg",
            });
        }
        for line in &body {
            self.check_substitutions(line, |name| parameters.iter().any(|parameter| parameter.name.as_bytes() == name));
        }
        let is_unlimited = parameters.iter().any(|parameter| parameter.takes_rest);
        self.most_arguments.insert(name.clone(), if is_unlimited { None } else { Some(parameters.len()) });
        self.macros.insert(name, Rc::new(Macro { parameters, body }));
        Ok(())
    }

    pub(super) fn purge(&mut self, cursor: &mut Cursor) -> Result<()> {
        let name = cursor.name()?.to_ascii_lowercase();
        self.macros.remove(&name).map(drop).ok_or_else(|| error(format!("there is no macro '{name}'")))
    }

    pub(super) fn call(&mut self, called: &Macro, mut cursor: Cursor, line: &Line) -> Result<Continuation> {
        let parameters = &called.parameters;
        let mut values: Vec<_> = parameters.iter().map(|it| (it.name.as_str(), it.default.clone())).collect();
        let mut next = 0;
        while !cursor.at_end() {
            let mut ahead = cursor;
            let word = ahead.word();
            let named = parameters.iter().position(|parameter| parameter.name == word);
            if let Some(index) = named.filter(|_| !ahead.starts_with("==") && ahead.eat("=")) {
                (next, cursor) = (index, ahead);
            }
            let Some(parameter) = parameters.get(next) else {
                return Err(cursor.error(format!("this macro takes at most {} arguments", parameters.len())));
            };
            let value = if parameter.takes_rest {
                squeezed(cursor.advance(cursor.rest().len()))
            } else {
                argument(&mut cursor)
            };
            if !value.is_empty() {
                values[next].1 = value;
            }
            next += 1;
        }
        if let Some((missing, _)) = parameters.iter().zip(&values).find(|(it, value)| it.required && value.1.is_empty())
        {
            return Err(error(format!("this macro needs a value for '{}'", missing.name)));
        }
        let count = self.macros_called.to_string();
        self.macros_called += 1;
        values.push(("@", count.into_bytes()));
        self.expansion(|parser| parser.expand(&called.body, &values, Some(line)))
    }

    /// `.irp`, or `.irpc` if it goes `by_character`.
    pub(super) fn iterate(&mut self, mut cursor: Cursor, body: &[Line], by_character: bool) -> Result<Continuation> {
        let name = cursor.name()?;
        cursor.eat(",");
        for line in body {
            self.check_substitutions(line, |parameter| parameter == name.as_bytes());
        }
        let values = if cursor.at_end() {
            vec![Vec::new()]
        } else if by_character {
            characters(cursor.rest())
        } else {
            arguments(cursor)
        };
        for value in values {
            match self.expand(body, &[(&name, value)], None)? {
                Continuation::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Continuation::Next)
    }

    fn expand(&mut self, body: &[Line], values: &[(&str, Vec<u8>)], call: Option<&Line>) -> Result<Continuation> {
        let mut lines = Vec::with_capacity(body.len());
        let mut bytes = 0;
        for line in body {
            lines.push(substitute(line, values)?);
            bytes += lines[lines.len() - 1].text().len();
            if bytes as u64 > super::blocks::MAX_EXPANDED_BYTES {
                break;
            }
        }
        Ok(self.nested(lines.len(), bytes, |parser| {
            if let Some(call) = call.filter(|_| parser.assembler.origin.call.is_none()) {
                parser.assembler.origin.call = call.span;
            }
            parser.run(&lines)
        }))
    }
}

fn substitute(line: &Line, values: &[(&str, Vec<u8>)]) -> Result<Line> {
    let (mut text, mut rest) = (Vec::new(), line.text());
    while let Some(at) = rest.iter().position(|&byte| byte == b'\\') {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let name_length = rest.iter().take_while(|&&byte| is_parameter_byte(byte)).count();
        let length = name_length.max(1).min(rest.len());
        match values.iter().find(|(name, _)| name.as_bytes() == &rest[..length]) {
            Some((_, value)) => {
                text.extend_from_slice(value);
                // A `\()` elsewhere is left for the repeat or macro inside this one.
                rest = rest[length..].strip_prefix(b"\\()").unwrap_or(&rest[length..]);
            }
            None if rest.starts_with(b"()") && !text.contains(&b'\\') => rest = &rest[2..],
            None => {
                text.push(b'\\');
                text.extend_from_slice(&rest[..length]);
                rest = &rest[length..];
            }
        }
        if text.len() > MAX_LINE_BYTES {
            return Err(error(format!("a line of this expansion grows past {MAX_LINE_BYTES} bytes")));
        }
    }
    if rest.len() == line.text().len() {
        return Ok(line.clone());
    }
    text.extend_from_slice(rest);
    Ok(line.rewritten(text))
}
