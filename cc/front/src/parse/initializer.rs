//! Initialisers and designators (C17 6.7.9).

use zsim_preprocess::TokenKind;

use super::{Parsed, Parser, Stop};
use crate::check::{Cursor, Initialization, Subobject};
use crate::tree::{ExprId, Initializer, ObjectId};
use crate::types::Ty;

impl Parser<'_> {
    /// initializer: assignment | braces. Gives the steps for an automatic object.
    pub(super) fn initializer(&mut self, id: ObjectId) -> Parsed<Option<Initializer>> {
        let mut init = self.check.begin_initialization(id);
        let whole = Subobject::whole(self.check.objects[id].ty);
        let is_empty = self.at(TokenKind::LeftBrace) && self.peek(1).kind == TokenKind::RightBrace;
        let result = if self.check.types.is_variable_length(whole.ty) && !is_empty {
            self.stop(self.token.span, "a variable length array can be initialized only with '{}'")
        } else {
            self.part_initializer(&mut init, Some(whole))
        };
        let initializer = self.check.finish_initialization(id, init);
        result.map(|()| initializer)
    }

    /// Without a part, the initialiser is one too many, and is read only to be dropped.
    fn part_initializer(&mut self, init: &mut Initialization, part: Option<Subobject>) -> Parsed<()> {
        let open = self.token.span;
        let part = part.filter(|part| !self.check.types.is_error(part.ty));
        if !self.eat(TokenKind::LeftBrace) {
            let value = self.assignment()?;
            part.into_iter().for_each(|part| self.check.initialize(init, part, value));
            return Ok(());
        }
        part.into_iter().for_each(|part| self.check.begin_part(init, part));
        let mut cursor = Cursor::new(part.unwrap_or(Subobject::whole(Ty::ERROR)));
        let mut is_first = true;
        while !self.at(TokenKind::RightBrace) && !self.is_done() {
            self.nested(|this| this.element(init, &mut cursor, part, is_first))?;
            is_first = false;
            cursor.list.elements += 1;
            if !self.eat(TokenKind::Comma) {
                break;
            }
            if self.at(TokenKind::Number) {
                let taken = self.check.place_numbers(init, &mut cursor, &self.tokens[self.position..]);
                self.seek(self.position + taken);
                cursor.list.elements += taken / 2;
            }
        }
        if let Some(part) = part {
            self.check.end_part(init, part);
            self.check.report_brace_list(part.ty, &cursor, open);
        }
        self.close(TokenKind::RightBrace, open).map(drop)
    }

    /// designation? initializer, inside the braces of `whole`.
    fn element(
        &mut self,
        init: &mut Initialization,
        cursor: &mut Cursor,
        whole: Option<Subobject>,
        is_first: bool,
    ) -> Parsed<()> {
        let span = self.token.span;
        let is_designated = self.designation(init, cursor, whole.is_some())?;
        let Some(whole) = whole else { return self.part_initializer(init, None) };
        cursor.list.has_designator |= is_designated;
        cursor.list.has_positional |= !is_designated;
        let is_sole = is_first && !is_designated;
        if is_sole && !self.check.has_parts(whole.ty) {
            return self.part_initializer(init, Some(whole));
        }
        if self.at(TokenKind::LeftBrace) {
            let part = self.check.next_subobject(cursor);
            if part.is_none() {
                self.check.report_excess(span);
            }
            self.part_initializer(init, part)?;
        } else {
            let value = self.assignment()?;
            if is_sole && self.check.is_string_for(whole.ty, value) {
                self.check.initialize(init, whole, value);
                *cursor = Cursor::new(Subobject::whole(Ty::VOID));
            } else {
                self.check.place_value(init, cursor, value);
            }
        }
        self.check.finish_element(init, cursor, span);
        Ok(())
    }

    /// designation: (`.` identifier | `[` range `]`)+ `=`, or GNU C's identifier `:`. Says whether there is one.
    fn designation(&mut self, init: &mut Initialization, cursor: &mut Cursor, is_checked: bool) -> Parsed<bool> {
        let is_old_style = self.is_name(self.token) && self.peek(1).kind == TokenKind::Colon;
        if !is_old_style && !self.at(TokenKind::Dot) && !self.at(TokenKind::LeftBracket) {
            return Ok(false);
        }
        match is_old_style {
            true => self.check.extension(self.token.span, "a designator of the form 'member:'"),
            false => self.check.requires(crate::Standard::C99, self.token.span, "a designator"),
        }
        cursor.restart();
        loop {
            let open = self.token.span;
            let is_found = if self.eat(TokenKind::LeftBracket) {
                let range = self.range()?;
                self.close(TokenKind::RightBracket, open)?;
                self.check.designate_elements(init, cursor, range)
            } else {
                self.eat(TokenKind::Dot);
                let (name, span) = self.name()?;
                self.check.designate_member(init, cursor, name, span)
            };
            if !is_found && is_checked {
                return Err(Stop);
            }
            if is_old_style || !(self.at(TokenKind::Dot) || self.at(TokenKind::LeftBracket)) {
                if !self.eat(if is_old_style { TokenKind::Colon } else { TokenKind::Equal }) {
                    self.check.extension(self.token.span, "a designator without '='");
                }
                return Ok(true);
            }
            self.check.descend(cursor);
        }
    }

    /// range: conditional (`...` conditional)?. A single value is both ends.
    pub(super) fn range(&mut self) -> Parsed<[ExprId; 2]> {
        let first = self.conditional()?;
        if !self.eat(TokenKind::Ellipsis) {
            return Ok([first, first]);
        }
        self.check.extension(self.previous(), "a range of values");
        Ok([first, self.conditional()?])
    }
}
