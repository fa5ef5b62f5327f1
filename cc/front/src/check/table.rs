//! A short cut through the long runs of plain numbers that tables and `#embed` make.

use zsim_preprocess::{Token, TokenKind};

use super::{Checker, Cursor, Initialization};
use crate::limits;
use crate::tree::Constant;
use crate::types::Ty;

/// The value of a decimal or hexadecimal constant that has no suffix.
fn plain_value(spelling: &[u8]) -> Option<u128> {
    let (digits, radix) = match spelling {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', _, ..] => return None,
        digits => (digits, 10),
    };
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok().map(u128::from)
}

impl Checker<'_> {
    /// Stores `number, number, ...` straight into a static array of integers, for as long as each is an `int` that
    /// needs no conversion. Gives how many tokens that took.
    pub fn place_numbers(&mut self, init: &mut Initialization, cursor: &mut Cursor, tokens: &[Token]) -> usize {
        let (array, index) = cursor.innermost();
        let Some((element, count)) = self.elements(*array) else { return 0 };
        let (Some(integer), Some(int)) = (self.types.integer(element), self.types.integer(Ty::INT)) else { return 0 };
        let (Some(image), 0) = (&mut init.image, init.open_ranges) else { return 0 };
        let (size, most, first) = (self.types.bytes(element), integer.max().min(int.max()), *index);
        for [number, comma] in tokens.as_chunks().0.iter().take(count.saturating_sub(first) as usize) {
            let offset = array.offset + *index * size;
            let is_listed = number.kind == TokenKind::Number && comma.kind == TokenKind::Comma;
            if !is_listed || u64::from(offset + size) > limits::INITIALIZED_BYTES {
                break;
            }
            let Some(value) = plain_value(self.names.bytes(number.name)).filter(|&value| value <= most) else { break };
            image.write(offset, size, Constant::number(value));
            init.extent = init.extent.max(offset + size);
            *index += 1;
        }
        2 * (*index - first) as usize
    }
}
