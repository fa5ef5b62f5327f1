//! Parses an expression by precedence climbing. Type names are resolved at once, since the grammar depends on them.

use zsim_asm::debug::read::Namespace;
use zsim_diag::{Context, Report, Result, bail};

use super::Node;
use super::lex::{Token, lex};
use crate::inspect::Inspector;
use crate::value::Type;

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const SPECIFIERS: [&str; 12] =
    ["void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool", "const", "volatile"];

struct Parser<'a, 't> {
    inspector: &'t Inspector<'a>,
    /// The next one is last.
    tokens: Vec<(Token<'t>, &'t str)>,
}

pub fn expression(text: &str, inspector: &Inspector) -> Result<Node> {
    let mut parser = Parser::new(text, inspector)?;
    let tree = parser.assignment()?;
    parser.end()?;
    Ok(tree)
}

/// The type that a text names, if it starts like one.
pub fn type_name(text: &str, inspector: &Inspector) -> Result<Option<Type>> {
    let mut parser = Parser::new(text, inspector)?;
    let ty = parser.type_name()?;
    if ty.is_some() {
        parser.end()?;
    }
    Ok(ty)
}

impl<'a, 't> Parser<'a, 't> {
    fn new(text: &'t str, inspector: &'t Inspector<'a>) -> Result<Parser<'a, 't>> {
        Ok(Parser { inspector, tokens: lex(text, inspector.model())?.into_iter().rev().collect() })
    }

    fn peek(&self) -> Token<'t> {
        self.tokens.last().map_or(Token::End, |(token, _)| token.clone())
    }

    fn expected(&self, what: &str) -> Report {
        match self.tokens.last() {
            None | Some((Token::End, _)) => Report::error(format!("expected {what} at the end of the expression")),
            Some((_, rest)) => Report::error(format!("expected {what} at '{rest}'")),
        }
    }

    fn end(&self) -> Result<()> {
        if matches!(self.peek(), Token::End) { Ok(()) } else { Err(self.expected("an operator")) }
    }

    fn take(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'static str> {
        let Token::Punctuator(found) = self.peek() else { return None };
        self.tokens.pop_if(|_| wanted(found))?;
        Some(found)
    }

    fn takes(&mut self, punctuator: &str) -> bool {
        self.take(|found| found == punctuator).is_some()
    }

    fn expect(&mut self, punctuator: &str) -> Result<()> {
        if self.takes(punctuator) { Ok(()) } else { Err(self.expected(&format!("'{punctuator}'"))) }
    }

    fn word(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'t str> {
        let Token::Word(found) = self.peek() else { return None };
        self.tokens.pop_if(|_| wanted(found))?;
        Some(found)
    }

    /// assignment = binary ["?" assignment ":" assignment | assignment-operator assignment]
    fn assignment(&mut self) -> Result<Node> {
        let left = self.binary(0)?;
        if self.takes("?") {
            let chosen = self.assignment()?;
            self.expect(":")?;
            return Ok(Node::Conditional(Box::new([left, chosen, self.assignment()?])));
        }
        let Some(operator) = self.take(|found| found.ends_with('=')) else { return Ok(left) };
        let operator = operator.strip_suffix('=').filter(|operator| !operator.is_empty());
        Ok(Node::Assign(operator, Box::new([left, self.assignment()?])))
    }

    /// binary = unary {operator unary}
    fn binary(&mut self, lowest: usize) -> Result<Node> {
        let level = |operator: &str| LEVELS.iter().position(|level| level.contains(&operator));
        let mut left = self.unary()?;
        while let Some(operator) = self.take(|found| level(found) >= Some(lowest)) {
            let right = self.binary(level(operator).unwrap_or(0) + 1)?;
            left = Node::Binary(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    /// unary = unary-operator unary | "sizeof" unary | "sizeof" "(" type ")" | "(" type ")" unary | "{" type "}" unary
    ///       | postfix
    fn unary(&mut self) -> Result<Node> {
        if let Some(operator) = self.take(|found| ["-", "+", "!", "~", "*", "&"].contains(&found)) {
            return Ok(Node::Unary(operator, Box::new(self.unary()?)));
        }
        if self.word(|word| word == "sizeof").is_some() {
            return Ok(match self.parenthesised_type()? {
                Some(ty) => Node::Literal(self.inspector.size_of(&ty)?),
                None => Node::Unary("sizeof", Box::new(self.unary()?)),
            });
        }
        if self.takes("{") {
            let pointer = self.type_name()?.ok_or_else(|| self.expected("a type"))?.pointer_to(0);
            self.expect("}")?;
            return Ok(Node::Unary("*", Box::new(Node::Cast(pointer, Box::new(self.unary()?)))));
        }
        match self.parenthesised_type()? {
            Some(ty) => Ok(Node::Cast(ty, Box::new(self.unary()?))),
            None => self.postfix(),
        }
    }

    /// postfix = primary {"[" assignment "]" | "." name | "->" name}
    fn postfix(&mut self) -> Result<Node> {
        let mut left = self.primary()?;
        loop {
            left = match self.take(|found| ["[", ".", "->", "(", "++", "--"].contains(&found)) {
                None => return Ok(left),
                Some("(") => bail!("the debugger cannot call functions, since that would change the cycle count"),
                Some("++" | "--") => bail!("'++' and '--' are not supported; use '+= 1' or '-= 1'"),
                Some("[") => {
                    let index = self.assignment()?;
                    self.expect("]")?;
                    Node::Binary("[", Box::new([left, index]))
                }
                Some(_) => {
                    let name = self.word(|_| true).ok_or_else(|| self.expected("a member's name"))?;
                    Node::Member(Box::new(left), name.to_owned())
                }
            };
        }
    }

    /// primary = literal | name | "$" name | "(" assignment ")"
    fn primary(&mut self) -> Result<Node> {
        let expression = match self.peek() {
            Token::Literal(value) => Node::Literal(value),
            Token::Word(name) => Node::Name(name.to_owned()),
            Token::Dollar(name) => Node::Dollar(name.to_owned()),
            _ if self.takes("(") => {
                let inner = self.assignment()?;
                self.expect(")")?;
                return Ok(inner);
            }
            _ => return Err(self.expected("a value")),
        };
        self.tokens.pop();
        Ok(expression)
    }

    fn parenthesised_type(&mut self) -> Result<Option<Type>> {
        let Some(open) = self.tokens.pop_if(|(token, _)| matches!(token, Token::Punctuator("("))) else {
            return Ok(None);
        };
        let ty = self.type_name()?;
        match ty {
            Some(_) => self.expect(")")?,
            None => self.tokens.push(open),
        }
        Ok(ty)
    }

    /// type = specifiers {"*"} ["[" number "]"]
    fn type_name(&mut self) -> Result<Option<Type>> {
        let Some(mut ty) = self.specifiers()? else { return Ok(None) };
        loop {
            if self.takes("*") {
                ty = ty.pointer_to(0);
            } else if self.word(is_qualifier).is_none() {
                break;
            }
        }
        if self.takes("[") {
            let length = self.assignment()?;
            let length = self.inspector.integer(&length)?;
            ty = ty.array_of(
                u32::try_from(length).ok().with_context(|| format!("an array cannot have {length} elements"))?,
            );
            self.expect("]")?;
        }
        Ok(Some(ty))
    }

    fn specifiers(&mut self) -> Result<Option<Type>> {
        let (inspector, model) = (self.inspector, self.inspector.model());
        while self.word(is_qualifier).is_some() {}
        if let Some(keyword) = self.word(|word| ["struct", "union", "enum"].contains(&word)) {
            let tag = self.word(|_| true).ok_or_else(|| self.expected("a tag"))?;
            let hint = || inspector.did_you_mean(tag, Namespace::Tag);
            return inspector
                .named_type(Namespace::Tag, tag)
                .map(Some)
                .with_context(|| format!("there is no {keyword} '{tag}'{}", hint()));
        }
        if let Some(name) = self.word(|word| inspector.named_type(Namespace::Typedef, word).is_some()) {
            return Ok(inspector.named_type(Namespace::Typedef, name));
        }
        let words: Vec<&str> = std::iter::from_fn(|| self.word(|word| SPECIFIERS.contains(&word))).collect();
        if words.is_empty() {
            return Ok(None);
        }
        let has = |word: &str| words.contains(&word);
        let integer = |bits: u32| Type::integer(model, bits, !has("unsigned"));
        Ok(Some(match words.iter().filter(|&&word| word == "long").count() {
            _ if has("void") => Type::void(model),
            _ if has("_Bool") => Type::bool(model),
            _ if has("float") => Type::float(model, 4),
            _ if has("double") => Type::float(model, 8),
            _ if has("char") => integer(8),
            _ if has("short") => integer(16),
            0 => integer(model.word_bits),
            1 => integer(32),
            _ => integer(64),
        }))
    }
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile")
}
