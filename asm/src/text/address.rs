//! The address of a load or store, which is written as one of the machine's addressing modes says.

use smallvec::SmallVec;
use zsim_isa::{AddressPiece, Form, OperandKind};

use super::Parser;
use super::cursor::Cursor;
use crate::Argument;
use crate::assemble::Result;
use crate::symbol::is_name_byte;

/// The text of each operand of an address, with its position in the form.
pub(super) type AddressOperands<'t> = SmallVec<[(u8, Cursor<'t>); 3]>;

/// How to read a `+` that comes before an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plus {
    Literal,
    /// `[i0 - 4]` stands for `[i0 + -4]`.
    MayBeMinus,
}

impl Parser<'_> {
    /// Splits the rest of a line into a form's address operands, if it is written in that form's way. This defines
    /// no symbol, so any number of forms can be tried.
    pub(super) fn split_address<'t>(
        &self,
        form: &Form,
        mut cursor: Cursor<'t>,
        plus: Plus,
    ) -> Option<AddressOperands<'t>> {
        let pieces = &form.address.as_ref()?.pieces;
        let mut operands = AddressOperands::new();
        for (index, piece) in pieces.iter().enumerate() {
            let before = cursor;
            let position = match piece {
                AddressPiece::Text(text) if skip_text(&mut cursor, text) => continue,
                AddressPiece::Text(text) if plus == Plus::MayBeMinus => {
                    cursor = before;
                    let is_negated =
                        skip_text(&mut cursor, text.trim_end().strip_suffix('+')?) && cursor.starts_with("-");
                    if !is_negated {
                        return None;
                    }
                    continue;
                }
                AddressPiece::Text(_) => return None,
                AddressPiece::Operand(position) => *position,
            };
            let start = cursor;
            match form.operand(position).kind {
                OperandKind::Register(spec) if self.register(&mut cursor)?.file == spec.file => {}
                OperandKind::Register(_) => return None,
                _ => self.skip_value(&mut cursor, pieces.get(index + 1))?,
            }
            operands.push((position, start.up_to(cursor)));
        }
        cursor.at_end().then_some(operands)
    }

    /// Reads the operands that `split_address` found, in the order in which the form has them.
    pub(super) fn address_arguments(&mut self, mut operands: AddressOperands) -> Result<SmallVec<[Argument; 3]>> {
        operands.sort_unstable_by_key(|&(position, _)| position);
        let mut arguments = SmallVec::new();
        for (_, mut cursor) in operands {
            arguments.push(match self.register(&mut cursor) {
                Some(register) => register.into(),
                None => Argument::Value(self.expression(&mut cursor)?),
            });
            cursor.expect_end()?;
        }
        Ok(arguments)
    }

    /// Passes an expression, which runs until the text that follows it stands outside all parentheses. It fails if
    /// there is none, or if it names a register.
    fn skip_value(&self, cursor: &mut Cursor, next: Option<&AddressPiece>) -> Option<()> {
        let (mut depth, mut is_empty) = (0_u32, true);
        while let Some(byte) = cursor.peek() {
            let mut ahead = *cursor;
            if depth == 0 && !is_empty && matches!(next, Some(AddressPiece::Text(text)) if skip_text(&mut ahead, text))
            {
                break;
            }
            match byte {
                b'"' => _ = cursor.string().ok()?,
                b'\'' => _ = cursor.character().ok()?,
                b'[' | b']' | b',' => return None,
                _ if is_name_byte(byte) => {
                    if self.register(cursor).is_some() {
                        return None;
                    }
                    cursor.word();
                }
                _ => {
                    depth = depth.checked_add_signed(i32::from(byte == b'(') - i32::from(byte == b')'))?;
                    cursor.advance(1);
                }
            }
            is_empty = false;
        }
        (!is_empty).then_some(())
    }
}

/// How many characters of a form's address are the mode's own text.
pub(super) fn fixed_characters(form: &Form) -> usize {
    let pieces = form.address.iter().flat_map(|address| &address.pieces);
    let texts = pieces.filter_map(|piece| if let AddressPiece::Text(text) = piece { Some(text) } else { None });
    texts.flat_map(|text| text.bytes()).filter(|&byte| byte != b' ').count()
}

/// Passes a mode's text, in either case and with any spaces between its characters, and tells whether it was there.
fn skip_text(cursor: &mut Cursor, text: &str) -> bool {
    for wanted in text.bytes().filter(|&byte| byte != b' ') {
        if !cursor.peek().is_some_and(|byte| byte.eq_ignore_ascii_case(&wanted)) {
            return false;
        }
        cursor.advance(1);
    }
    true
}
