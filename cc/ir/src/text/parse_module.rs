//! Parses a module. A first scan declares the symbols, so that any line can name a later one.

use super::lexer::{Lexer, Parsed, Token};
use super::parse_debug::debug_entry;
use super::parse_function::FunctionParser;
use super::spelling::{LINKAGES, MEMORY_USES, constant_bits};
use crate::{Address, Data, DataModel, Module, Relocation, Symbol, SymbolKind};

pub(super) fn parse_module(text: &str, model: DataModel) -> Parsed<Module> {
    let mut lexer = Lexer::new(text);
    lexer.skip_blank_lines();
    let mut module = Module::new(model);
    declare_symbols(lexer.clone(), &mut module)?;
    while lexer.token != Token::End {
        item(&mut lexer, &mut module)?;
        lexer.end_line()?;
    }
    Ok(module)
}

fn declare_symbols(mut lexer: Lexer<'_>, module: &mut Module) -> Parsed<()> {
    while lexer.token != Token::End {
        if let (Token::Word(keyword @ ("function" | "data")), Token::Mark(b'@')) = (lexer.advance(), lexer.token) {
            let offset = lexer.offset;
            let name = lexer.symbol_name()?;
            if module.find(&name).is_some() {
                return Err(lexer.error_at(offset, format!("`@{name}` is declared twice")));
            }
            let space = lexer.number_after("space")?.unwrap_or(0);
            module.declare(&name, if keyword == "data" { SymbolKind::Data { space } } else { SymbolKind::Function });
        }
        lexer.skip_line();
    }
    Ok(())
}

pub(super) fn symbol(lexer: &mut Lexer<'_>, module: &Module) -> Parsed<Symbol> {
    let offset = lexer.offset;
    let name = lexer.symbol_name()?;
    module.find(&name).ok_or_else(|| lexer.error_at(offset, format!("`@{name}` is not declared")))
}

fn item(lexer: &mut Lexer<'_>, module: &mut Module) -> Parsed<()> {
    let offset = lexer.offset;
    if lexer.eat_word("model") {
        let DataModel { word_bits, pointer_bits } = module.model;
        let word = lexer.number_after("word")?.unwrap_or(word_bits);
        let pointer = lexer.number_after("pointer")?.unwrap_or(pointer_bits);
        if (word, pointer) != (word_bits, pointer_bits) {
            let message = format!(
                "this IR is for {word}-bit words and {pointer}-bit pointers, \
                 but the machine has {word_bits}-bit words and {pointer_bits}-bit pointers"
            );
            return Err(lexer.error_at(offset, message));
        }
    } else if lexer.eat_word("function") {
        let symbol = symbol(lexer, module)?;
        if lexer.token == Token::Mark(b'(') {
            module.functions[symbol] = Some(Box::new(FunctionParser::parse(lexer, module, symbol)?));
        } else {
            while attribute(lexer, module, symbol)? {}
        }
    } else if lexer.eat_word("data") {
        let symbol = symbol(lexer, module)?;
        lexer.number_after::<u8>("space")?;
        while attribute(lexer, module, symbol)? {}
        if !lexer.at_line_end() {
            module.data[symbol] = Some(Box::new(data(lexer, module)?));
        }
    } else if lexer.eat_word("constructor") {
        module.constructors.push((lexer.number()?, symbol(lexer, module)?));
    } else if lexer.eat_word("destructor") {
        module.destructors.push((lexer.number()?, symbol(lexer, module)?));
    } else if lexer.eat_word("assembly") {
        module.assembly.push(lexer.string()?.into());
    } else if !debug_entry(lexer, module)? {
        return lexer.expected("`function` or `data`");
    }
    Ok(())
}

/// Reads one attribute of a symbol, if one comes next.
pub(super) fn attribute(lexer: &mut Lexer<'_>, module: &mut Module, subject: Symbol) -> Parsed<bool> {
    if lexer.eat_word("alias") {
        module.symbols[subject].alias_of = Some(symbol(lexer, module)?);
        return Ok(true);
    }
    let info = &mut module.symbols[subject];
    if let Some(linkage) = lexer.one_of(LINKAGES) {
        info.linkage = linkage;
    } else if let Some(memory) = lexer.one_of(MEMORY_USES) {
        info.effects.memory = memory;
    } else if lexer.eat_word("section") {
        info.section = Some(lexer.string()?);
    } else {
        let flag = match lexer.token {
            Token::Word("used") => &mut info.used,
            Token::Word("retain") => &mut info.retained,
            Token::Word("noipa") => &mut info.opaque,
            Token::Word("never_returns") => &mut info.effects.never_returns,
            Token::Word("returns_twice") => &mut info.effects.returns_twice,
            Token::Word("cold") => &mut info.effects.cold,
            _ => return Ok(false),
        };
        *flag = true;
        lexer.advance();
    }
    Ok(true)
}

/// data: [`size` N] [`align` N] [`read_only`] [`=` (string | type number, ...)] [`{` relocation... `}`]
fn data(lexer: &mut Lexer<'_>, module: &Module) -> Parsed<Data> {
    let model = module.model;
    let (size, mut align) = (lexer.number_after("size")?, lexer.number_after("align")?);
    let mut data = Data { read_only: lexer.eat_word("read_only"), ..Data::default() };
    if size.is_none() && lexer.token != Token::Mark(b'=') {
        return lexer.expected("`size` or `=`");
    }
    if lexer.eat_mark(b'=') {
        if let Some(ty) = lexer.take_word(|word| crate::Type::named(word).filter(|ty| !ty.is_vector())) {
            align = align.or(Some(model.align(ty)));
            while data.bytes.is_empty() || lexer.eat_mark(b',') {
                let bits = lexer.need(&format!("a number that fits {ty}"), |token| match token {
                    Token::Number(text) => constant_bits(text, ty, model),
                    _ => None,
                })?;
                data.bytes.extend_from_slice(&model.stored(ty, bits).to_le_bytes()[..model.size(ty) as usize]);
            }
        } else {
            data.bytes = lexer.bytes()?;
        }
    }
    data.size = size.unwrap_or(data.bytes.len() as u32);
    data.align = align.unwrap_or(model.word_bytes());
    if lexer.eat_mark(b'{') {
        lexer.end_line()?;
        while !lexer.eat_mark(b'}') {
            data.relocations.push(relocation(lexer, module)?);
            lexer.end_line()?;
        }
    }
    Ok(data)
}

/// relocation: `at` N [`bytes` N] `:` address [`-` address] addend
fn relocation(lexer: &mut Lexer<'_>, module: &Module) -> Parsed<Relocation> {
    lexer.keyword("at")?;
    let offset = lexer.number()?;
    let bytes = lexer.number_after("bytes")?.unwrap_or(module.model.pointer_bytes() as u8);
    lexer.mark(b':')?;
    let target = address(lexer, module)?;
    let base = lexer.eat_mark(b'-').then(|| address(lexer, module)).transpose()?;
    Ok(Relocation { offset, bytes, target, base, addend: lexer.addend()? })
}

/// address: symbol [`label` N]
fn address(lexer: &mut Lexer<'_>, module: &Module) -> Parsed<Address> {
    let symbol = symbol(lexer, module)?;
    Ok(lexer.number_after("label")?.map_or(Address::Symbol(symbol), |label| Address::Label(symbol, label)))
}
