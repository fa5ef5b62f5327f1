//! Statements (C17 6.8). Labels and `else if` chains are read in loops, so they cost no depth.

use zsim_diag::Span;
use zsim_preprocess::TokenKind;

use super::{Parsed, Parser};
use crate::keyword::Keyword;
use crate::tree::{Attribute, Attributes, ExprId, Loop, Stmt};
use crate::{Standard, warning};

impl Parser<'_> {
    /// `{` (declaration | statement)* `}`, in a scope that the caller has opened.
    pub(super) fn block_items(&mut self, statements: &mut Vec<Stmt>, yields: bool) -> Parsed<()> {
        let open = self.expect(TokenKind::LeftBrace)?;
        let mut follows_statement = false;
        while !self.at(TokenKind::RightBrace) && !self.is_done() {
            let start = self.position;
            if self.block_item(statements, yields, &mut follows_statement).is_err() {
                self.recover(start);
                if self.at(TokenKind::End) {
                    return Err(super::Stop);
                }
            }
        }
        self.close(TokenKind::RightBrace, open).map(drop)
    }

    fn block_item(&mut self, statements: &mut Vec<Stmt>, yields: bool, follows_statement: &mut bool) -> Parsed<()> {
        let (count, start) = (statements.len(), self.position);
        let may_fall_through =
            self.check.is_in_case() && matches!(self.keyword(), Some(Keyword::Case | Keyword::Default));
        let is_labelled = self.labels(statements)?;
        if may_fall_through {
            self.report_fallthrough(&statements[..count], start);
        }
        if is_labelled && self.at(TokenKind::RightBrace) {
            self.check.requires(Standard::C23, self.previous(), "a label at the end of a block");
            return Ok(());
        }
        if self.pragma_or_assertion()? {
            return Ok(());
        }
        let first = self.token;
        if self.eat_keyword(Keyword::Label) {
            self.report_keyword(Keyword::Label, first);
            loop {
                let (name, span) = self.name()?;
                self.check.declare_local_label(name, span);
                if !self.eat(TokenKind::Comma) {
                    return self.semicolon("a declaration");
                }
            }
        }
        if self.at_declaration() {
            // `__attribute__((fallthrough));` is read as a declaration, but is a statement.
            let is_statement = self.tokens[self.after_gnu_attributes(self.position)].kind == TokenKind::Semicolon;
            if is_labelled && !is_statement {
                self.check.requires(Standard::C23, first.span, "a label before a declaration");
            }
            if !is_statement && std::mem::take(follows_statement) && self.keyword() != Some(Keyword::Extension) {
                self.check.requires_c99_under(
                    warning::DECLARATION_AFTER_STATEMENT,
                    first.span,
                    "a declaration after a statement",
                );
            }
            return self.extended(|this| this.declaration(statements));
        }
        *follows_statement = true;
        statements.push(self.unlabelled_statement(yields)?);
        Ok(())
    }

    /// Whether a declaration begins here, perhaps after `__extension__`.
    fn at_declaration(&self) -> bool {
        let skipped = (0..).take_while(|&ahead| self.keyword_of(self.peek(ahead)) == Some(Keyword::Extension)).count();
        let first = self.tokens[self.after_standard_attributes(self.position + skipped)];
        self.begins_declaration(first) || self.at_unknown_type()
    }

    /// (identifier `:` attributes? | `case` range `:` | `default` `:`)*. Says whether there were any.
    fn labels(&mut self, statements: &mut Vec<Stmt>) -> Parsed<bool> {
        let count = statements.len();
        loop {
            let (mut attributes, after) = (Attributes::default(), self.after_standard_attributes(self.position));
            let span = self.tokens[after].span;
            let label = if self.is_name(self.tokens[after]) && self.tokens[after + 1].kind == TokenKind::Colon {
                self.attributes(&mut attributes)?;
                let name = self.advance().name;
                self.advance();
                self.gnu_attributes(&mut attributes)?;
                self.check.define_label(name, attributes.has(&Attribute::Unused), span)
            } else if let Some(keyword @ (Keyword::Case | Keyword::Default)) = self.keyword() {
                self.advance();
                let range = if keyword == Keyword::Case { Some(self.range()?) } else { None };
                self.expect(TokenKind::Colon)?;
                self.check.case(range, span)
            } else {
                return Ok(statements.len() > count);
            };
            statements.push(label);
        }
    }

    /// Runs `inner` in a scope of its own, with the statements that it gathers as a block.
    fn scoped(&mut self, inner: impl FnOnce(&mut Self, &mut Vec<Stmt>) -> Parsed<()>) -> Parsed<Stmt> {
        let (mark, mut statements) = (self.check.cleanup_mark(), Vec::new());
        self.check.scopes.open();
        let result = inner(self, &mut statements);
        self.check.close_scope();
        self.check.end_cleanups(mark);
        result.map(|()| Stmt::Block(statements, self.previous()))
    }

    pub(super) fn statement_expression(&mut self) -> Parsed<ExprId> {
        let start = self.token.span;
        if !self.check.is_in_function() {
            return self.stop(start, "a statement expression is allowed only in a function");
        }
        self.check.extension(start, "a statement expression");
        let (outer, mut statements) = (self.check.begin_statement_expression(start), Vec::new());
        self.check.scopes.open();
        let result = self.block_items(&mut statements, true);
        self.check.close_scope();
        let value = self.check.finish_statement_expression(outer, statements, start.to(self.previous()));
        result.map(|()| value)
    }

    /// The statement that another one controls. It is a scope, for the tags that it may declare.
    fn body(&mut self) -> Parsed<Stmt> {
        self.nested(|this| {
            let mut statements = Vec::new();
            while this.at(TokenKind::Pragma) {
                this.pragma();
            }
            this.check.scopes.open();
            let statement = this.labels(&mut statements).and_then(|_| this.unlabelled_statement(false));
            this.check.close_scope();
            if statements.is_empty() {
                return statement;
            }
            statements.push(statement?);
            Ok(Stmt::Sequence(statements))
        })
    }

    /// If it `yields`, an expression that ends its block is the value of a statement expression.
    fn unlabelled_statement(&mut self, yields: bool) -> Parsed<Stmt> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let span = self.token.span;
        match (self.token.kind, self.keyword()) {
            (TokenKind::LeftBrace, _) => {
                self.nested(|this| this.scoped(|this, statements| this.block_items(statements, false)))
            }
            (TokenKind::Semicolon, _) => {
                self.advance();
                Ok(if attributes.has(&Attribute::Fallthrough) { Stmt::Fallthrough } else { Stmt::Empty })
            }
            (_, Some(Keyword::If)) => self.if_chain(),
            (_, Some(Keyword::While)) => {
                self.advance();
                let condition = self.controlling_condition()?;
                self.loop_body(Some(condition), None, span).map(|body| Stmt::Loop(Box::new(body)))
            }
            (_, Some(Keyword::Do)) => self.do_loop(),
            (_, Some(Keyword::For)) => self.scoped(Self::for_loop),
            (_, Some(Keyword::Switch)) => {
                self.advance();
                let value = self.parenthesized(Self::expression)?;
                self.check.begin_switch(value);
                let (body, result) = self.body().map_or_else(|stop| (Stmt::Empty, Err(stop)), |body| (body, Ok(())));
                let switch = self.check.finish_switch(body);
                result.map(|()| switch)
            }
            (_, Some(keyword @ (Keyword::Break | Keyword::Continue | Keyword::Goto | Keyword::Return))) => {
                self.jump(keyword)
            }
            (_, Some(Keyword::Asm)) => self.assembly_statement(),
            (_, Some(Keyword::Else)) => self.stop(span, "'else' without a previous 'if'"),
            _ => {
                let expr = self.expression()?;
                self.semicolon("an expression")?;
                let rest = (0..).take_while(|&ahead| yields && self.peek(ahead).kind == TokenKind::Semicolon).count();
                if yields && self.peek(rest).kind == TokenKind::RightBrace {
                    self.seek(self.position + rest);
                    return Ok(Stmt::Yield(self.check.rvalue(expr)));
                }
                Ok(Stmt::Expression(self.check.discarded(expr)))
            }
        }
    }

    /// `(` expression `)`
    fn controlling_condition(&mut self) -> Parsed<ExprId> {
        let condition = self.parenthesized(Self::expression)?;
        Ok(self.check.statement_condition(condition))
    }

    /// `if` `(` expression `)` statement (`else` statement)?
    fn if_chain(&mut self) -> Parsed<Stmt> {
        let (mut arms, mut is_decided, mut then) = (Vec::new(), false, 0..0);
        while self.keyword() == Some(Keyword::If) {
            let guard = self.advance().span;
            let condition = self.controlling_condition()?;
            self.check.report_repeated_condition(condition, &arms);
            let known = self.check.folded_integer(condition);
            let is_empty = self.at(TokenKind::Semicolon) && !self.token.has_space_before();
            let start = self.position;
            let body = self.unevaluated(is_decided || known == Some(0), Self::body)?;
            let holds_else = matches!(&body, Stmt::If(inner, otherwise) if inner.len() > 1 || otherwise.is_some());
            arms.push((condition, body));
            then = start..self.position;
            is_decided |= known == Some(1);
            if !self.eat_keyword(Keyword::Else) {
                if is_empty {
                    self.check.warn(warning::EMPTY_BODY, self.previous(), "'if' statement has an empty body");
                }
                if holds_else {
                    self.check.warn_user(
                        warning::DANGLING_ELSE,
                        guard,
                        "add braces, to show which 'if' the 'else' belongs to",
                    );
                }
                self.report_misleading_indentation(guard, start);
                return Ok(Stmt::If(arms, None));
            }
        }
        let (guard, start) = (self.previous(), self.position);
        let otherwise = self.unevaluated(is_decided, Self::body)?;
        self.report_misleading_indentation(guard, start);
        self.report_identical_branches(guard, then, start..self.position);
        Ok(Stmt::If(arms, Some(Box::new(otherwise))))
    }

    fn loop_body(&mut self, condition: Option<ExprId>, step: Option<ExprId>, span: Span) -> Parsed<Loop> {
        let (next, exit) = self.check.begin_loop(span);
        let (count, mark, start) = (self.unroll_count.take(), self.check.loop_mark(), self.position);
        let body = self.body();
        self.check.end_loop();
        if condition.is_some() || step.is_some() {
            self.report_misleading_indentation(span, start);
        }
        let unroll = self.check.unrolling(count, mark, next, self.position - start);
        Ok(Loop { condition, tests_first: true, body: body?, step, next, exit, unroll, span })
    }

    /// `do` statement `while` `(` expression `)` `;`
    fn do_loop(&mut self) -> Parsed<Stmt> {
        let span = self.advance().span;
        let body = self.loop_body(None, None, span)?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("'while'");
        }
        let condition = Some(self.controlling_condition()?);
        self.semicolon("a 'do' loop")?;
        Ok(Stmt::Loop(Box::new(Loop { condition, tests_first: false, ..body })))
    }

    fn expression_before(&mut self, end: TokenKind) -> Parsed<Option<ExprId>> {
        if self.at(end) { Ok(None) } else { self.expression().map(Some) }
    }

    /// `for` `(` (declaration | expression? `;`) expression? `;` expression? `)` statement
    fn for_loop(&mut self, statements: &mut Vec<Stmt>) -> Parsed<()> {
        let span = self.advance().span;
        let (condition, step) = self.parenthesized(|this| {
            if this.at_declaration() {
                this.check.requires(Standard::C99, this.token.span, "a declaration in 'for'");
                this.extended(|this| this.declaration(statements))?;
            } else {
                let start = this.expression_before(TokenKind::Semicolon)?;
                statements.extend(start.map(|start| Stmt::Expression(this.check.discarded(start))));
                this.expect(TokenKind::Semicolon)?;
            }
            let condition =
                this.expression_before(TokenKind::Semicolon)?.map(|expr| this.check.statement_condition(expr));
            this.expect(TokenKind::Semicolon)?;
            Ok((condition, this.expression_before(TokenKind::RightParen)?.map(|step| this.check.discarded(step))))
        })?;
        statements.push(Stmt::Loop(Box::new(self.loop_body(condition, step, span)?)));
        Ok(())
    }

    /// (`break` | `continue` | `goto` identifier | `goto` `*` expression | `return` expression?) `;`
    fn jump(&mut self, keyword: Keyword) -> Parsed<Stmt> {
        let span = self.advance().span;
        let statement = match keyword {
            Keyword::Return => {
                let value = self.expression_before(TokenKind::Semicolon)?;
                self.check.return_statement(value, span)
            }
            Keyword::Goto if self.eat(TokenKind::Star) => {
                let target = self.expression()?;
                self.check.computed_goto(target)
            }
            Keyword::Goto => {
                let (name, span) = self.name()?;
                self.check.goto(name, span)
            }
            _ => self.check.leave(keyword == Keyword::Break, span),
        };
        self.semicolon("a statement").map(|()| statement)
    }
}
