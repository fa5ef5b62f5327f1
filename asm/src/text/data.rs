//! Directives that put bytes in a section.

use zsim_diag::Diagnostic;

use super::Parser;
use super::cursor::Cursor;
use crate::assemble::{Padding, Result, check_fit, error};
use crate::symbol::Operator;
use crate::{SectionKind, Statement, Value};

impl Parser<'_> {
    /// Gives whether it knows the directive.
    pub(super) fn data_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<bool> {
        let model = self.assembler.machine.model;
        let (word, pointer) = (model.word_bytes() as u8, model.pointer_bytes() as u8);
        match name {
            ".byte" => self.integers(cursor, 1)?,
            ".2byte" => self.integers(cursor, 2)?,
            ".4byte" => self.integers(cursor, 4)?,
            ".8byte" => self.integers(cursor, 8)?,
            ".short" | ".hword" | ".half" => self.aligned_for(2).integers(cursor, 2)?,
            ".long" => self.aligned_for(4).integers(cursor, 4)?,
            ".quad" => self.aligned_for(8).integers(cursor, 8)?,
            ".word" | ".int" => self.aligned_for(word).integers(cursor, word)?,
            ".pointer" | ".dc.a" => self.aligned_for(pointer).integers(cursor, pointer)?,
            ".float" | ".single" => {
                self.aligned_for(4).floats(cursor, |text| Some(text.parse::<f32>().ok()?.to_le_bytes().into()))?;
            }
            ".double" => {
                self.aligned_for(8).floats(cursor, |text| Some(text.parse::<f64>().ok()?.to_le_bytes().into()))?
            }
            ".uleb128" | ".sleb128" => self.each(cursor, |parser, cursor| {
                let (value, mut bytes) = (parser.constant(cursor)?, Vec::new());
                let written = match name {
                    ".uleb128" => gimli::leb128::write::unsigned(&mut bytes, value as u64),
                    _ => gimli::leb128::write::signed(&mut bytes, value),
                };
                written.expect("a vector takes any bytes");
                parser.assembler.repeat(&bytes, 1)
            })?,
            ".ascii" | ".asciz" | ".string" => self.each(cursor, |parser, cursor| {
                let mut bytes = cursor.string()?;
                while cursor.peek() == Some(b'"') {
                    bytes.extend(cursor.string()?);
                }
                bytes.extend((name != ".ascii").then_some(0));
                parser.assembler.repeat(&bytes, 1)
            })?,
            ".zero" | ".space" | ".skip" => {
                let (count, fill) = (self.bounded(cursor)?, self.fill_byte(cursor)?);
                self.assembler.repeat(&[fill.unwrap_or(0)], count)?;
            }
            ".fill" => {
                let count = self.bounded(cursor)?;
                let size: usize = if cursor.eat(",") { self.bounded(cursor)? } else { 1 };
                let value = if cursor.eat(",") { self.constant(cursor)? } else { 0 }.to_le_bytes();
                self.assembler.repeat(value.get(..size).ok_or_else(|| error("the size is at most 8"))?, count)?;
            }
            ".balign" | ".p2align" | ".align" => {
                let number: u32 = self.bounded(cursor)?;
                let bytes = if name == ".balign" { number.max(1) } else { 1 << number.min(31) };
                let fill = self.fill_byte(cursor)?;
                let most = if cursor.eat(",") { self.bounded(cursor)? } else { u32::MAX };
                self.assembler.align(Padding { bytes, fill, most })?;
            }
            ".org" => self.advance_to(cursor)?,
            ".incbin" => {
                let (_, bytes) = self.open_file(cursor)?;
                let skip = if cursor.eat(",") { self.bounded(cursor)? } else { 0 };
                let count = if cursor.eat(",") { self.bounded(cursor)? } else { bytes.len().saturating_sub(skip) };
                let part = bytes.get(skip..skip.saturating_add(count));
                self.assembler
                    .repeat(part.ok_or_else(|| error(format!("the file has only {} bytes", bytes.len())))?, 1)?;
            }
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
            item(self, cursor).map_err(|error| match error.span.is_none() {
                true => Diagnostic { span: start.span_to(*cursor), ..error },
                false => error,
            })?;
            more = cursor.eat(",");
        }
        Ok(())
    }

    /// Aligns the section's start for data of this size, so that what other sections hold cannot misalign it.
    fn aligned_for(&mut self, bytes: u8) -> &mut Self {
        let align = self.assembler.machine.model.align_for(bytes.into());
        let section = &mut self.assembler.open().section;
        if matches!(section.kind, SectionKind::ReadOnly | SectionKind::Data | SectionKind::Zeroed) {
            section.align = section.align.max(align);
        }
        self
    }

    fn integers(&mut self, cursor: &mut Cursor, bytes: u8) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let value = parser.expression(cursor)?;
            if value.symbol.is_none() {
                check_fit(value.addend, u32::from(bytes) * 8)?;
            }
            parser.assembler.statement(&Statement::Data { bytes, value })
        })
    }

    fn floats(&mut self, cursor: &mut Cursor, convert: fn(&str) -> Option<Vec<u8>>) -> Result<()> {
        self.each(cursor, |parser, cursor| {
            let text = cursor.take_while(|byte| byte != b',');
            let bytes = convert(text.trim()).ok_or_else(|| error("expected a decimal number, inf or nan"))?;
            parser.assembler.repeat(&bytes, 1)
        })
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
