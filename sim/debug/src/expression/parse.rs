//! Parses an expression by precedence climbing. Type names are resolved at once, since the grammar depends on them.

use anyhow::{Error, Result, anyhow, bail};

use super::lex::{Token, lex};
use super::{Context, Expression};
use crate::dwarf::Namespace;
use crate::value::{Kind, Type};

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
    context: &'t Context<'a, 't>,
    /// The next one is last.
    tokens: Vec<(Token<'t>, &'t str)>,
}

pub fn parse(text: &str, context: &Context) -> Result<Expression> {
    let mut parser = Parser::new(text, context)?;
    let expression = parser.assignment()?;
    parser.end().map(|()| expression)
}

/// The type that a text names, if it starts like one.
pub fn parse_type(text: &str, context: &Context) -> Result<Option<Type>> {
    let mut parser = Parser::new(text, context)?;
    parser.type_name()?.map(|ty| parser.end().map(|()| ty)).transpose()
}

impl<'a, 't> Parser<'a, 't> {
    fn new(text: &'t str, context: &'t Context<'a, 't>) -> Result<Parser<'a, 't>> {
        Ok(Parser { context, tokens: lex(text, context.model())?.into_iter().rev().collect() })
    }

    fn peek(&self) -> Token<'t> {
        self.tokens.last().map_or(Token::End, |(token, _)| token.clone())
    }

    fn expected(&self, what: &str) -> Error {
        match self.tokens.last() {
            None | Some((Token::End, _)) => anyhow!("expected {what} at the end of the expression"),
            Some((_, rest)) => anyhow!("expected {what} at '{rest}'"),
        }
    }

    fn end(&self) -> Result<()> {
        if matches!(self.peek(), Token::End) { Ok(()) } else { Err(self.expected("an operator")) }
    }

    fn take(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'static str> {
        let Token::Punctuator(found) = self.peek() else { return None };
        wanted(found).then(|| self.tokens.pop()).map(|_| found)
    }

    fn takes(&mut self, punctuator: &str) -> bool {
        self.take(|found| found == punctuator).is_some()
    }

    fn expect(&mut self, punctuator: &str) -> Result<()> {
        if self.takes(punctuator) { Ok(()) } else { Err(self.expected(&format!("'{punctuator}'"))) }
    }

    fn word(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'t str> {
        let Token::Word(found) = self.peek() else { return None };
        wanted(found).then(|| self.tokens.pop()).map(|_| found)
    }

    /// assignment = binary ["?" assignment ":" assignment | assignment-operator assignment]
    fn assignment(&mut self) -> Result<Expression> {
        let left = self.binary(0)?;
        if self.takes("?") {
            let chosen = self.assignment()?;
            self.expect(":")?;
            return Ok(Expression::Conditional(Box::new([left, chosen, self.assignment()?])));
        }
        let Some(operator) = self.take(|found| found.ends_with('=')) else { return Ok(left) };
        let operator = operator.strip_suffix('=').filter(|operator| !operator.is_empty());
        Ok(Expression::Assign(operator, Box::new([left, self.assignment()?])))
    }

    /// binary = unary {operator unary}
    fn binary(&mut self, lowest: usize) -> Result<Expression> {
        let level = |operator: &str| LEVELS.iter().position(|level| level.contains(&operator));
        let mut left = self.unary()?;
        while let Some(operator) = self.take(|found| level(found) >= Some(lowest)) {
            let right = self.binary(level(operator).unwrap_or(0) + 1)?;
            left = Expression::Binary(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    /// unary = unary-operator unary | "sizeof" unary | "sizeof" "(" type ")" | "(" type ")" unary | "{" type "}" unary
    ///       | postfix
    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = self.take(|found| ["-", "+", "!", "~", "*", "&"].contains(&found)) {
            return Ok(Expression::Unary(operator, Box::new(self.unary()?)));
        }
        if self.word(|word| word == "sizeof").is_some() {
            return Ok(match self.parenthesised_type()? {
                Some(ty) => Expression::Literal(self.context.size_of(&ty)?),
                None => Expression::Unary("sizeof", Box::new(self.unary()?)),
            });
        }
        if self.takes("{") {
            let pointer = self.type_name()?.ok_or_else(|| self.expected("a type"))?.pointer(self.context.model(), 0);
            self.expect("}")?;
            return Ok(Expression::Unary("*", Box::new(Expression::Cast(pointer, Box::new(self.unary()?)))));
        }
        match self.parenthesised_type()? {
            Some(ty) => Ok(Expression::Cast(ty, Box::new(self.unary()?))),
            None => self.postfix(),
        }
    }

    /// postfix = primary {"[" assignment "]" | "." name | "->" name}
    fn postfix(&mut self) -> Result<Expression> {
        let mut left = self.primary()?;
        loop {
            left = match self.take(|found| ["[", ".", "->", "(", "++", "--"].contains(&found)) {
                None => return Ok(left),
                Some("(") => bail!("the debugger cannot call functions, since that would change the cycle count"),
                Some("++" | "--") => bail!("'++' and '--' are not supported; use '+= 1' or '-= 1'"),
                Some("[") => {
                    let index = self.assignment()?;
                    self.expect("]")?;
                    Expression::Binary("[", Box::new([left, index]))
                }
                Some(_) => {
                    let name = self.word(|_| true).ok_or_else(|| self.expected("a member's name"))?;
                    Expression::Member(Box::new(left), name.to_owned())
                }
            };
        }
    }

    /// primary = literal | name | "$" name | "(" assignment ")"
    fn primary(&mut self) -> Result<Expression> {
        let expression = match self.peek() {
            Token::Literal(value) => Expression::Literal(value),
            Token::Word(name) => Expression::Name(name.to_owned()),
            Token::Dollar(name) => Expression::Dollar(name.to_owned()),
            _ if self.takes("(") => {
                let inner = self.assignment()?;
                return self.expect(")").map(|()| inner);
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
                ty = ty.pointer(self.context.model(), 0);
            } else if self.word(is_qualifier).is_none() {
                break;
            }
        }
        if self.takes("[") {
            let length = self.assignment()?;
            ty = ty.array(self.context.integer(&length)?.try_into()?);
            self.expect("]")?;
        }
        Ok(Some(ty))
    }

    fn specifiers(&mut self) -> Result<Option<Type>> {
        let (context, model) = (self.context, self.context.model());
        while self.word(is_qualifier).is_some() {}
        if let Some(keyword) = self.word(|word| ["struct", "union", "enum"].contains(&word)) {
            let tag = self.word(|_| true).ok_or_else(|| self.expected("a tag"))?;
            let hint = || context.did_you_mean(tag, Namespace::Tag);
            return context
                .named_type(Namespace::Tag, tag)
                .map(Some)
                .ok_or_else(|| anyhow!("there is no {keyword} '{tag}'{}", hint()));
        }
        if let Some(name) = self.word(|word| context.named_type(Namespace::Typedef, word).is_some()) {
            return Ok(context.named_type(Namespace::Typedef, name));
        }
        let words: Vec<&str> = std::iter::from_fn(|| self.word(|word| SPECIFIERS.contains(&word))).collect();
        let count = |word: &str| words.iter().filter(|&&it| it == word).count();
        let integer = |bits: u32| Type::integer(model, bits, count("unsigned") == 0);
        Ok(Some(match () {
            _ if words.is_empty() => return Ok(None),
            _ if count("void") > 0 => Type::new(Kind::Void),
            _ if count("_Bool") > 0 => Type::new(Kind::Bool),
            _ if count("float") > 0 => Type::float(4),
            _ if count("double") > 0 => Type::float(8),
            _ if count("char") > 0 => integer(8),
            _ if count("short") > 0 => integer(16),
            _ => integer([model.word_bits, 32, 64][count("long").min(2)]),
        }))
    }
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile")
}
