//! Directives that put bytes in a section.

use super::Parser;
use super::cursor::Cursor;
use crate::assemble::{Field, Padding, Result, check_fit, error};
use crate::symbol::Operator;
use crate::{SectionKind, Value};

impl Parser<'_> {
    /// Gives whether it knows the directive.
    pub(super) fn data_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        let model = self.assembler.machine.model;
        match name {
            ".byte" => self.integers(cursor, 1, 8)?,
            ".2byte" => self.integers(cursor, 2, 16)?,
            ".4byte" => self.integers(cursor, 4, 32)?,
            ".8byte" => self.integers(cursor, 8, 64)?,
            ".short" | ".hword" | ".half" => self.aligned_integers(cursor, 2, 16)?,
            ".long" => self.aligned_integers(cursor, 4, 32)?,
            ".quad" => self.aligned_integers(cursor, 8, 64)?,
            ".word" | ".int" => self.aligned_integers(cursor, model.word_bytes() as u8, model.word_bits)?,
            ".pointer" | ".dc.a" => self.aligned_integers(cursor, model.pointer_bytes() as u8, model.pointer_bits)?,
            ".float" | ".single" => self.floats(cursor, 4)?,
            ".double" => self.floats(cursor, 8)?,
            ".uleb128" => self.leb128(cursor, false)?,
            ".sleb128" => self.leb128(cursor, true)?,
            ".ascii" => self.strings(cursor, b"")?,
            ".asciz" | ".string" => self.strings(cursor, b"\0")?,
            ".zero" | ".space" | ".skip" => {
                let (count, fill) = (self.bounded(cursor)?, self.fill_byte(cursor)?);
                self.assembler.repeat(&[fill.unwrap_or(0)], count)?;
            }
            ".fill" => self.fill(cursor)?,
            ".balign" => {
                let bytes: u32 = self.bounded(cursor)?;
                self.pad_to_multiple(cursor, bytes.max(1))?;
            }
            ".p2align" | ".align" => {
                let exponent: u32 = self.bounded(cursor)?;
                self.pad_to_multiple(cursor, 1 << exponent.min(31))?;
            }
            ".org" => self.advance_to(cursor)?,
            ".incbin" => self.include_bytes(cursor)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads a list with commas, which may be empty.
    pub(super) fn each(
        &mut self,
        cursor: &mut Cursor,
        item: impl Fn(&mut Self, &mut Cursor) -> Result<()>,
    ) -> Result<()> {
        let mut more = !cursor.at_end();
        while more {
            let start = *cursor;
            if let Err(mut error) = item(self, cursor) {
                if error.span.is_none() {
                    error.span = start.span_to(*cursor);
                }
                return Err(error);
            }
            more = cursor.eat(",");
        }
        Ok(())
    }

    /// Aligns the section's start for data of this size, so that what other sections hold cannot misalign it.
    fn align_section_for(&mut self, bytes: u8) {
        let align = self.assembler.machine.model.align_for(bytes.into());
        let section = &mut self.assembler.open().section;
        if matches!(section.kind, SectionKind::ReadOnly | SectionKind::Data | SectionKind::Zeroed) {
            section.align = section.align.max(align);
        }
    }

    fn aligned_integers(&mut self, cursor: &mut Cursor, bytes: u8, bits: u32) -> Result<()> {
        self.align_section_for(bytes);
        self.integers(cursor, bytes, bits)
    }

    /// Each takes `bytes`, and must fit in `bits`. The two differ for a 24-bit word.
    fn integers(&mut self, cursor: &mut Cursor, bytes: u8, bits: u32) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let value = parser.expression(cursor)?;
            if value.symbol.is_none() {
                check_fit(value.addend, bits)?;
            }
            parser.assembler.integer(value, Field { bytes, bits })
        })
    }

    fn floats(&mut self, cursor: &mut Cursor, bytes: u8) -> Result<()> {
        self.align_section_for(bytes);
        self.each(cursor, |parser, cursor| {
            let bits = float_bits(cursor.take_while(|byte| byte != b',').trim(), bytes)?;
            parser.assembler.repeat(&bits.to_le_bytes()[..bytes.into()], 1)
        })
    }

    fn leb128(&mut self, cursor: &mut Cursor, is_signed: bool) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let start = *cursor;
            let (value, mut bytes) = (parser.constant(cursor)?, Vec::new());
            let is_one_number = start.peek().is_some_and(|first| first.is_ascii_digit())
                && start.text_to(*cursor).trim_ascii_end().iter().all(u8::is_ascii_alphanumeric);
            if is_signed && is_one_number && value < 0 {
                return Err(error("this does not fit in 64 bits as a signed number"));
            }
            let written = if is_signed {
                gimli::leb128::write::signed(&mut bytes, value)
            } else {
                gimli::leb128::write::unsigned(&mut bytes, value as u64)
            };
            written.expect("a vector takes any bytes");
            parser.assembler.repeat(&bytes, 1)
        })
    }

    /// Strings with no comma between them are one string.
    fn strings(&mut self, cursor: &mut Cursor, terminator: &[u8]) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let start = *cursor;
            let mut bytes = cursor.string()?;
            while cursor.peek() == Some(b'"') {
                bytes.extend(cursor.string()?);
            }
            parser.check_escapes(start.text_to(*cursor));
            bytes.extend(terminator);
            parser.assembler.repeat(&bytes, 1)
        })
    }

    /// `count ["," size ["," value]]`. As in GNU as, the value gives four bytes at most, and the rest are zero.
    fn fill(&mut self, cursor: &mut Cursor) -> Result<()> {
        let count = self.bounded(cursor)?;
        let size: usize = if cursor.eat(",") { self.bounded(cursor)? } else { 1 };
        let value = if cursor.eat(",") { self.constant(cursor)? } else { 0 };
        match size {
            0 => {}
            1..=4 => check_fit(value, size as u32 * 8)?,
            5..=8 if u32::try_from(value).is_ok() => {}
            5..=8 => {
                self.warn(".fill takes the low four bytes of this value, and then zeros", "repeat a .quad with .rept")
            }
            _ => return Err(error("the size is at most 8")),
        }
        self.assembler.repeat(&u64::from(value as u32).to_le_bytes()[..size], count)
    }

    /// `["," [fill] ["," most]]`, where a `most` of 0 is no limit.
    fn pad_to_multiple(&mut self, cursor: &mut Cursor, bytes: u32) -> Result<()> {
        let fill = self.fill_byte(cursor)?;
        let most = if cursor.eat(",") { self.bounded(cursor)? } else { 0 };
        self.assembler.align(Padding { bytes, fill, most: if most == 0 { u32::MAX } else { most } })
    }

    /// `"file" ["," skip ["," count]]`
    fn include_bytes(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (_, bytes) = self.open_file(cursor)?;
        let skip: usize = if cursor.eat(",") { self.bounded(cursor)? } else { 0 };
        let end = if cursor.eat(",") { skip.saturating_add(self.bounded(cursor)?) } else { bytes.len() };
        let part = bytes.get(skip..end).ok_or_else(|| error(format!("the file has only {} bytes", bytes.len())))?;
        self.assembler.repeat(part, 1)
    }

    /// `["," [byte]]`
    fn fill_byte(&mut self, cursor: &mut Cursor) -> Result<Option<u8>> {
        if !cursor.eat(",") || cursor.starts_with(",") {
            return Ok(None);
        }
        let value = self.constant(cursor)?;
        check_fit(value, 8).map(|()| Some(value as u8))
    }

    /// `.org`: pads up to a label's position, or to an offset in the section.
    pub(super) fn advance_to(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (mut goal, here) = (self.expression(cursor)?, self.here()?);
        if let Ok(offset) = self.assembler.number(goal) {
            goal = Value::offset(self.assembler.open().start, offset);
        }
        let distance = self.assembler.symbols.combine(Operator::Subtract, goal, here);
        let count = self.assembler.number(distance)?.try_into().map_err(|_| error("this would move backwards"))?;
        let (fill, unit) = (self.fill_byte(cursor)?.unwrap_or(0), self.assembler.open().section.kind.unit());
        self.assembler.repeat(&[fill; 2][..unit as usize], count)
    }
}

/// The bits of the float of 4 or 8 bytes that is nearest to a decimal number.
fn float_bits(text: &str, bytes: u8) -> Result<u64> {
    let malformed = |_| error("expected a decimal number, inf or nan");
    let (value, bits) = if bytes == 4 {
        let value: f32 = text.parse().map_err(malformed)?;
        (f64::from(value), u64::from(value.to_bits()))
    } else {
        let value: f64 = text.parse().map_err(malformed)?;
        (value, value.to_bits())
    };
    if value.is_nan() {
        // GNU as sets every bit but the sign.
        return Ok(bits | u64::MAX >> (65 - bytes * 8));
    }

    let (significand, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
    let is_nonzero = |digits: &str| digits.contains(|digit| matches!(digit, '1'..='9'));
    if significand == "0" && is_nonzero(exponent) {
        return Err(error("GNU as takes '0e' for a prefix; write 0"));
    }
    if is_nonzero(significand) && (value.is_infinite() || value == 0.0) {
        return Err(error(format!("{text} is outside the range of a {}-bit float", bytes * 8)));
    }
    Ok(bits)
}
