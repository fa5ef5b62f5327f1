//! The top level of a file: its index, its symbols and its variables.

use zsim_ir::{Address, Data, Linkage, MemoryUse, Module, Symbol, SymbolKind, verify};

use crate::attributes::Attributes;
use crate::constant::{Constant, starts_value};
use crate::lexer::{Class, Token};
use crate::metadata::Attachments;
use crate::passing::LlvmPassing;
use crate::reader::{Reader, Result};
use crate::types::{Shape, Ty, starts_type};

/// A function's first line.
pub struct Header<'t> {
    pub name: Token<'t>,
    pub result: Ty,
    /// A parameter without a name has a number.
    pub parameters: Vec<(Ty, Attributes, Option<Token<'t>>)>,
    pub variadic: bool,
    pub attributes: Attributes,
    pub attachments: Attachments<'t>,
    /// The position after the opening brace.
    pub body: usize,
}

/// A variable or alias that has been declared, with where its value is.
struct Variable<'t> {
    name: Token<'t>,
    keyword: Token<'t>,
    ty: Ty,
    attributes: Attributes,
    value: usize,
}

impl<'t> Reader<'t> {
    pub fn module(mut self) -> Result<Module> {
        let (mut variables, mut functions) = (Vec::new(), Vec::new());
        for start in self.index()? {
            self.at = start;
            let first = self.next();
            if first.class == Class::Global {
                variables.push(self.declare_variable(first)?);
            } else {
                let header = self.header()?;
                let Some(symbol) = self.declare_function(&header)? else { continue };
                if first.is("define") {
                    self.defined_functions.insert(symbol);
                    functions.push((symbol, header));
                } else {
                    self.check_declared(header.name)?;
                }
            }
        }
        variables.into_iter().try_for_each(|variable| self.define_variable(variable))?;
        for (symbol, header) in functions {
            let function = self.function(symbol, &header)?;
            verify::function(self.module.model, &self.module.symbols, symbol, &function)
                .map_err(|problem| self.error(header.name, format!("this function is malformed: {problem}")))?;
            self.module.functions[symbol] = Some(function.into());
        }
        verify::module(&self.module)
            .map_err(|problem| self.error(self.token_at(0), format!("the module is malformed: {problem}")))?;
        Ok(self.module)
    }

    /// Notes where everything is, and gives the positions of the variables and functions.
    fn index(&mut self) -> Result<Vec<usize>> {
        let (mut symbols, mut layout) = (Vec::new(), None);
        while self.peek().class != Class::End {
            let (start, first) = (self.at, self.next());
            while !self.peek().starts_line || self.peek().is("{") {
                self.skip_item()?;
            }
            let [second, third, fourth] = [1, 2, 3].map(|offset| self.token_at(start + offset));
            match (first.class, first.word()) {
                (Class::Global, _) | (_, "define" | "declare") => symbols.push(start),
                (Class::Local, _) if third.is("type") => _ = self.types.named.insert(first.text, (start + 3, None)),
                (Class::Metadata, _) => _ = self.metadata.nodes.insert(first.text, start + 2..self.at),
                (_, "attributes") => _ = self.attribute_groups.insert(second.text, start + 4),
                (_, "target") if second.is("triple") => self.triple(fourth)?,
                (_, "target") if second.is("datalayout") => layout = Some(fourth),
                (_, "module") if second.is("asm") => match self.module.assembly.last_mut() {
                    Some(text) => *text += &format!("\n{}", third.name()),
                    None => self.module.assembly.push(third.name().into()),
                },
                (_, word) if word.starts_with(['$', '^']) || matches!(word, "source_filename" | "uselistorder") => {}
                _ => return Err(self.error(first, "expected a function, a variable, a type, attributes or metadata")),
            }
        }
        // After the triple, whose message is the more helpful.
        self.types.alignments = layout.map(|layout| self.data_layout(layout)).transpose()?.flatten();
        self.read_module_flags()?;
        Ok(symbols)
    }

    fn declare_function(&mut self, header: &Header<'t>) -> Result<Option<Symbol>> {
        let Some(symbol) = self.declare(header.name, SymbolKind::Function, &header.attributes)? else {
            return Ok(None);
        };
        self.pointees.insert(symbol, header.parameters.iter().map(|(_, attributes, _)| attributes.pointee).collect());

        // `memory(...)` does not count the memory through which we pass what LLVM takes for values.
        let is_in_memory = |(ty, ..): &(Ty, Attributes, _)| self.argument_passing(*ty) == LlvmPassing::Indirect;
        let hidden_use = if self.result_passing(header.result) == LlvmPassing::Indirect {
            MemoryUse::Any
        } else if header.variadic || header.parameters.iter().any(is_in_memory) || self.splits_arguments_of(symbol) {
            MemoryUse::Reads
        } else {
            MemoryUse::None
        };
        let effects = &mut self.module.symbols[symbol].effects;
        effects.memory = effects.memory.max(hidden_use);
        Ok(Some(symbol))
    }

    /// Names that start with `llvm.` belong to no symbol.
    fn declare(&mut self, token: Token<'t>, kind: SymbolKind, attributes: &Attributes) -> Result<Option<Symbol>> {
        let name = token.name();
        let name = match name.strip_prefix('\u{1}') {
            _ if name.starts_with("llvm.") => return Ok(None),
            _ if name.starts_with(|first: char| first.is_ascii_digit()) => format!("anon.{name}"),
            literal => literal.unwrap_or(&name).to_owned(),
        };
        if self.symbols.contains_key(token.text) || name.is_empty() {
            return Err(self.error(token, format!("'@{}' is declared twice, or has no name", token.name())));
        }
        let symbol = self.module.declare(&name, kind);
        self.symbols.insert(token.text, symbol);
        let info = &mut self.module.symbols[symbol];
        info.linkage = attributes.linkage.unwrap_or(Linkage::External);
        (info.section, info.effects) = (attributes.section.clone(), attributes.effects());
        info.used = attributes.is_written_outside;
        Ok(Some(symbol))
    }

    fn header(&mut self) -> Result<Header<'t>> {
        let is_definition = self.token_at(self.at - 1).is("define");
        let mut attributes = Attributes::default();
        self.attachments()?;
        self.attributes(&mut attributes, starts_type)?;
        let result = self.ty()?;
        let name = self.take(Class::Global, "the function's name")?;
        self.expect("(")?;
        let parameters = self.list(")", |this| {
            if this.eat("...") {
                return Ok(None);
            }
            let (ty, mut attributes) = (this.ty()?, Attributes::default());
            this.attributes(&mut attributes, starts_value)?;
            Ok(Some((ty, attributes, (this.peek().class == Class::Local).then(|| this.next()))))
        })?;
        self.attributes(&mut attributes, |token| token.starts_line)?;
        let attachments = if is_definition { self.attachments()? } else { Attachments::default() };
        if is_definition {
            self.expect("{")?;
        }
        let (variadic, parameters) =
            (parameters.iter().any(Option::is_none), parameters.into_iter().flatten().collect());
        Ok(Header { name, result, parameters, variadic, attributes, attachments, body: self.at })
    }

    fn declare_variable(&mut self, name: Token<'t>) -> Result<Variable<'t>> {
        let is_keyword = |token: Token| matches!(token.word(), "global" | "constant" | "alias");
        let mut attributes = Attributes::default();
        self.expect("=")?;
        self.attributes(&mut attributes, |token| is_keyword(token) || token.starts_line)?;
        if !is_keyword(self.peek()) {
            return Err(self.expected("'global', 'constant' or 'alias'"));
        }
        let (keyword, ty) = (self.next(), self.ty()?);
        let is_function = matches!(self.types[ty].shape, Shape::Function { .. });
        self.declare(
            name,
            if is_function { SymbolKind::Function } else { SymbolKind::Data { space: attributes.space } },
            &attributes,
        )?;
        Ok(Variable { name, keyword, ty, attributes, value: self.at })
    }

    fn define_variable(&mut self, Variable { name, keyword, ty, mut attributes, value }: Variable) -> Result<()> {
        self.at = value;
        if attributes.is_external || attributes.linkage == Some(Linkage::InlineOnly) {
            // Another file has the variable.
            if let Some(&symbol) = self.symbols.get(name.text).filter(|_| !attributes.is_external) {
                self.module.symbols[symbol].linkage = Linkage::External;
            }
            return Ok(());
        } else if keyword.is("alias") {
            self.expect(",")?;
            let Some(target) = symbol_in(&self.typed_constant()?.1) else {
                return Err(self.unsupported(name, "an alias with an offset"));
            };
            return self.symbol(name).map(|symbol| self.module.symbols[symbol].alias_of = Some(target));
        }
        let constant = self.constant(ty)?;
        while self.eat_operand_comma() {
            self.attributes(&mut attributes, |token| token.starts_line)?;
        }
        if name.text.starts_with(b"llvm.") {
            return self.special_variable(name, constant);
        }
        let size = self.types[ty].size;
        // LLVM's passes count on it to align a variable generously when the file leaves that open.
        let preferred = if self.types.alignments.is_some() { size.min(16).next_power_of_two() } else { 1 };
        let align = attributes.align.unwrap_or(self.types[ty].align.max(preferred));
        let mut data = Data {
            size,
            align,
            read_only: keyword.is("constant") && !attributes.is_written_outside,
            ..Data::default()
        };
        self.lay_out(&mut data, 0, ty, &constant).map_err(|what| self.unsupported(name, what))?;
        let symbol = self.symbol(name)?;
        self.module.symbols[symbol].section = attributes.section;
        self.module.data[symbol] = Some(data.into());
        Ok(())
    }

    /// The lists through which a module talks to the linker.
    fn special_variable(&mut self, name: Token, constant: Constant) -> Result<()> {
        let Constant::Elements(entries) = constant else { return Ok(()) };
        let prioritised = entries.iter().filter_map(|entry| match entry {
            Constant::Elements(fields) if let [Constant::Bits(priority), function, ..] = &fields[..] => {
                Some((u16::try_from(*priority).unwrap_or(u16::MAX), symbol_in(function)?))
            }
            _ => None,
        });
        match name.text {
            b"llvm.global_ctors" => self.module.constructors.extend(prioritised),
            b"llvm.global_dtors" => self.module.destructors.extend(prioritised),
            b"llvm.used" | b"llvm.compiler.used" => {
                for symbol in entries.iter().filter_map(symbol_in) {
                    self.module.symbols[symbol].used = true;
                    // The first list binds the linker too.
                    self.module.symbols[symbol].retained |= name.text == b"llvm.used";
                }
            }
            b"llvm.global.annotations" => {}
            _ => return Err(self.unsupported(name, format!("'@{}'", name.name()))),
        }
        Ok(())
    }
}

fn symbol_in(constant: &Constant) -> Option<Symbol> {
    match *constant {
        Constant::Address { target: Address::Symbol(symbol), base: None, addend: 0 } => Some(symbol),
        _ => None,
    }
}
