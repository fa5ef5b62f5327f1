//! GNU C's `asm` statement.

use zsim_preprocess::TokenKind;

use super::{Parsed, Parser};
use crate::check::{AsmSpec, OperandSpec};
use crate::keyword::Keyword;
use crate::tree::Stmt;

impl Parser<'_> {
    /// `asm` qualifier* `(` string (`:` outputs (`:` inputs (`:` clobbers)?)?)? `)` `;`
    pub(super) fn assembly_statement(&mut self) -> Parsed<Stmt> {
        let mut spec = AsmSpec { span: self.advance().span, ..AsmSpec::default() };
        while let Some(keyword @ (Keyword::Volatile | Keyword::Inline | Keyword::Const | Keyword::Goto)) =
            self.keyword()
        {
            if keyword == Keyword::Goto {
                return self.stop(self.token.span, "'asm goto' is not supported");
            }
            spec.volatile |= keyword == Keyword::Volatile;
            self.advance();
        }
        self.parenthesized(|this| {
            spec.template = this.string_text()?;
            spec.is_extended = this.at(TokenKind::Colon);
            spec.outputs = this.section(Self::assembly_operand)?;
            spec.inputs = this.section(Self::assembly_operand)?;
            spec.clobbers = this.section(|this| Ok((this.string_text()?, this.previous())))?;
            Ok(())
        })?;
        self.semicolon("asm")?;
        Ok(self.check.assembly_statement(&spec))
    }

    /// (`:` (item (`,` item)*)?)?
    fn section<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        let mut goes_on = self.eat(TokenKind::Colon) && !self.at(TokenKind::Colon) && !self.at(TokenKind::RightParen);
        while goes_on {
            items.push(item(self)?);
            goes_on = self.eat(TokenKind::Comma);
        }
        Ok(items)
    }

    /// (`[` identifier `]`)? string `(` expression `)`
    fn assembly_operand(&mut self) -> Parsed<OperandSpec> {
        let mut name = None;
        if self.eat(TokenKind::LeftBracket) {
            name = Some(self.name()?.0);
            self.expect(TokenKind::RightBracket)?;
        }
        Ok(OperandSpec { name, constraint: self.string_text()?, expr: self.parenthesized(Self::expression)? })
    }
}
