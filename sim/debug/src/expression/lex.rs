//! The tokens of an expression.

use zsim_diag::{Context, Result, bail};
use zsim_isa::DataModel;

use crate::value::{Number, Type, Value};

/// This bounds the depth of the tree, and so of every walk over it.
const MAX_TOKENS: usize = 500;

/// Longer ones come first.
const PUNCTUATORS: [&str; 45] = [
    "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ".", "@", "(", ")", "[",
    "]", "{", "}", ",",
];

#[derive(Clone)]
pub enum Token<'t> {
    Literal(Value),
    Word(&'t str),
    Dollar(&'t str),
    Punctuator(&'static str),
    End,
}

/// Each token with the text from it onwards. The last is `End`.
pub fn lex(mut text: &str, model: DataModel) -> Result<Vec<(Token<'_>, &str)>> {
    let mut tokens = Vec::new();
    while tokens.len() <= MAX_TOKENS {
        text = text.trim_start();
        let word_end = |from: usize| {
            from + text[from..].find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len() - from)
        };
        let (token, length) = match text.as_bytes() {
            [] => {
                tokens.push((Token::End, text));
                return Ok(tokens);
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let spelling = number_spelling(text);
                let value = number(spelling, model).with_context(|| format!("'{spelling}' is not a valid number"))?;
                (Token::Literal(value), spelling.len())
            }
            [mark @ (b'\'' | b'"'), ..] => quoted(text, *mark, model)?,
            [b'$', b'$', ..] => (Token::Dollar("$"), 2),
            [b'$', ..] => (Token::Dollar(&text[1..word_end(1)]), word_end(1)),
            _ if word_end(0) > 0 => (Token::Word(&text[..word_end(0)]), word_end(0)),
            _ => match PUNCTUATORS.into_iter().find(|punctuator| text.starts_with(punctuator)) {
                Some(punctuator) => (Token::Punctuator(punctuator), punctuator.len()),
                None => bail!("unexpected character at '{text}'"),
            },
        };
        tokens.push((token, text));
        text = &text[length..];
    }
    bail!("the expression has more than {MAX_TOKENS} tokens")
}

fn number_spelling(text: &str) -> &str {
    let (bytes, is_hex) = (text.as_bytes(), text.starts_with("0x") || text.starts_with("0X"));
    let continues = |&at: &usize| match bytes[at] {
        b'+' | b'-' => !is_hex && matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.',
    };
    &text[..1 + (1..bytes.len()).take_while(continues).count()]
}

/// C17 6.4.4.1: a constant has the first type that holds it.
fn number(spelling: &str, model: DataModel) -> Option<Value> {
    let spelling = spelling.to_ascii_lowercase();
    if !spelling.starts_with("0x") && spelling.contains(['.', 'e']) {
        let ty = Type::float(model, if spelling.ends_with('f') { 4 } else { 8 });
        return Some(Value::of(ty, Number::Float(spelling.trim_end_matches(['f', 'l']).parse().ok()?)));
    }
    let (digits, suffix) = spelling.split_at(spelling.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let widths = [model.word_bits, 32, 64].into_iter().skip(suffix.matches('l').count());
    let mut types = widths.flat_map(|bits| [(bits, true), (bits, false)]).filter(|&(bits, signed)| match signed {
        true => !suffix.contains('u'),
        false => suffix.contains('u') || radix != 10 || bits == 64,
    });
    let (bits, signed) = types.find(|&(bits, signed)| u128::from(value) >> (bits - u32::from(signed)) == 0)?;
    Some(Value::of(Type::integer(model, bits, signed), Number::Integer(value.into())))
}

/// The value and the number of the digits that a text starts with, up to `most` of them.
fn digits(text: &[u8], radix: u32, most: usize) -> (u8, usize) {
    let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    digits.fold((0, 0), |(value, count): (u8, usize), digit| (value.wrapping_mul(radix as u8) | digit as u8, count + 1))
}

/// The byte that an escape sequence stands for, and the sequence's length after its backslash.
fn escape(text: &[u8]) -> (u8, usize) {
    const LETTERS: &[u8] = b"abtnvfr";
    const FIRST_LETTERS_CODE: u8 = 7;
    match text[0] {
        b'x' => {
            let (byte, count) = digits(&text[1..], 16, 2);
            (byte, 1 + count)
        }
        b'0'..=b'7' => digits(text, 8, 3),
        other => match LETTERS.iter().position(|&letter| letter == other) {
            Some(position) => (FIRST_LETTERS_CODE + position as u8, 1),
            None => (other, 1),
        },
    }
}

/// The character constant or string that a text starts with, and its length there.
fn quoted(text: &str, mark: u8, model: DataModel) -> Result<(Token<'static>, usize)> {
    let mut rest = &text.as_bytes()[1..];
    let mut bytes = Vec::new();
    while rest.first() != Some(&mark) {
        let (byte, length) = match rest {
            [] => bail!("{text} lacks its closing {}", char::from(mark)),
            [b'\\', _, ..] => {
                let (byte, length) = escape(&rest[1..]);
                (byte, 1 + length)
            }
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }

    let character = Type::integer(model, 8, true);
    let value = match (mark, bytes.len()) {
        (b'"', length) => Value::of_bytes(character.array_of(length as u32 + 1), &[&bytes[..], &[0]].concat()),
        (_, 1) => Value::of_bytes(character, &bytes),
        _ => bail!("a character constant holds one character; a string takes double quotes"),
    };
    Ok((Token::Literal(value), text.len() - rest.len() + 1))
}
