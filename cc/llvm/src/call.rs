//! Parameters, results and calls, in the convention that our C front end follows.
//!
//! An aggregate argument is passed as its parts. An aggregate result comes back as C's would: in two words on
//! a 32-bit machine if it fits, and otherwise through a first pointer parameter.

use zsim_ir::{Callee, Kind, Leaf, MemoryAccess, Param, SymbolKind, Terminator, Type, Value};

use crate::attributes::Attributes;
use crate::constant::starts_value;
use crate::function::{Lowering, Operand, Parts};
use crate::lexer::Class;
use crate::module::Header;
use crate::reader::Result;
use crate::types::{Shape, Ty, starts_type};

pub struct Argument {
    pub operand: Operand,
    pub attributes: Attributes,
}

/// A truth value crosses a call as C's `_Bool`.
pub fn passed_type(part: Type) -> Type {
    if part.lane_type() == Type::BOOL { Type::I8.with_lanes(part.lanes) } else { part }
}

impl<'t> Lowering<'_, 't> {
    /// Converts between a part's own type and the one in which it is passed.
    pub fn as_type(&mut self, value: Value, ty: Type) -> Value {
        let is_integer = [self.build.function.ty(value), ty].iter().all(|ty| ty.lane_type().is_int());
        if is_integer { self.build.resize(value, ty, false) } else { self.build.bitcast(value, ty) }
    }

    /// The types in which a result comes back, or `None` if it is in memory.
    fn result_types(&self, ty: Ty) -> Result<Option<Vec<Type>>> {
        let parts = self.reader.parts(self.opcode, ty)?;
        let passed = parts.iter().map(|&(part, _)| passed_type(part));
        Ok(match parts.len() {
            0 | 1 => Some(passed.collect()),
            2 if self.build.model.word_bits == 32 && self.reader.types[ty].size <= 8 => {
                Some(passed.map(|part| if part == Type::F32 { Type::I32 } else { part }).collect())
            }
            _ => None,
        })
    }

    fn parameter(&mut self, ty: Type, unaliased: bool) -> Value {
        self.build.function.params.push(Param { ty, unaliased });
        self.build.function.param(self.build.function.params.len() - 1)
    }

    pub fn receive(&mut self, header: &Header<'t>) -> Result<()> {
        match self.result_types(header.result)? {
            Some(results) => self.build.function.results = results.into(),
            None => self.result_address = Some(self.parameter(Type::PTR, false)),
        }
        for &(ty, ref attributes, name) in &header.parameters {
            let parts = self.reader.parts(name.unwrap_or(header.name), ty)?.into_iter().map(|(part, _)| {
                let value = self.parameter(passed_type(part), attributes.unaliased && part.is_pointer());
                self.as_type(value, part)
            });
            let parts = parts.collect();
            self.define(name, Operand { ty, parts })?;
        }
        self.variadic_arguments = header.variadic.then(|| self.parameter(Type::PTR, false));
        Ok(())
    }

    fn result_access(&self, ty: Ty) -> MemoryAccess {
        MemoryAccess::aligned(self.reader.types[ty].align)
    }

    /// `ret`
    pub fn give_result(&mut self) -> Result<Terminator> {
        let (token, ty) = (self.reader.peek(), self.reader.ty()?);
        self.check_type(token, ty, self.result)?;
        let operand = if self.reader.types[ty].shape == Shape::Void {
            Operand { ty, parts: Parts::new() }
        } else {
            self.value(ty)?
        };
        if let Some(address) = self.result_address {
            self.write(&operand, address, self.result_access(ty))?;
        }
        let results = self.build.function.results.clone();
        Ok(Terminator::Return(
            operand.parts.into_iter().zip(results).map(|(part, ty)| self.as_type(part, ty)).collect(),
        ))
    }

    pub fn call(&mut self) -> Result<Option<Operand>> {
        self.reader.attributes(&mut Attributes::default(), starts_type)?;
        let written = self.reader.ty()?;
        let (result, fixed) = match self.reader.types[written].shape {
            Shape::Function { result, fixed, variadic } => (result, variadic.then_some(fixed)),
            _ => (written, None),
        };
        let token = self.reader.peek();
        if token.is("asm") {
            return self.inline_assembly(result).map(Some);
        } else if token.class == Class::Global && token.text.starts_with(b"llvm.") {
            self.opcode = self.reader.next();
            let arguments = self.arguments()?;
            return self.intrinsic(result, &arguments);
        }
        let pointer = self.reader.types.scalar(Type::PTR);
        let (callee, arguments) = (self.value(pointer)?.parts[0], self.arguments()?);

        let results = self.result_types(result)?;
        let layout = &self.reader.types[result];
        let result_address = results.is_none().then(|| self.build.slot(layout.size, layout.align));
        let mut values: Vec<Value> = result_address.into_iter().collect();
        let (named, rest) = arguments.split_at(fixed.unwrap_or(usize::MAX).min(arguments.len()));
        values.extend(self.pass(named));
        if fixed.is_some() {
            let rest = self.pass(rest);
            if rest.iter().any(|&value| self.build.function.ty(value).is_float()) {
                let printer = self.reader.module.declare(zsim_ir::names::FLOAT_PRINTER, SymbolKind::Function);
                self.reader.module.symbols[printer].used = true;
            }
            values.push(self.build.pack_variadic(&rest));
        }
        let returned = self.build.call(Callee::Function(callee), &values, &results.unwrap_or_default());
        if let Some(address) = result_address {
            return self.read(result, address, self.result_access(result)).map(Some);
        }
        let parts = returned
            .into_iter()
            .zip(self.reader.parts(token, result)?)
            .map(|(value, (part, _))| self.as_type(value, part));
        Ok(Some(Operand { ty: result, parts: parts.collect() }))
    }

    /// Reads the arguments but for those that are metadata, and the attributes and bundles after them.
    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.reader.expect("(")?;
        let (mut arguments, mut count) = (Vec::new(), 0);
        while self.reader.list_continues(")", count)? {
            count += 1;
            if self.reader.eat("metadata") {
                while !matches!(self.reader.peek().word(), "," | ")") {
                    self.reader.skip_item()?;
                }
                continue;
            }
            let (ty, mut attributes) = (self.reader.ty()?, Attributes::default());
            self.reader.attributes(&mut attributes, starts_value)?;
            arguments.push(Argument { operand: self.value(ty)?, attributes });
        }
        let ends = |token: crate::lexer::Token| {
            token.starts_line || matches!(token.word(), "ret" | "br" | "unreachable" | "call" | "store")
        };
        self.reader.attributes(&mut Attributes::default(), ends)?;
        if self.reader.peek().is("[") {
            self.reader.skip_item()?;
        }
        Ok(arguments)
    }

    fn pass(&mut self, arguments: &[Argument]) -> Vec<Value> {
        let mut values = Vec::new();
        for Argument { operand, attributes } in arguments {
            for &part in &operand.parts {
                values.push(match attributes.by_value {
                    Some(ty) => self.copy_for_callee(part, ty, attributes.align),
                    None => self.as_type(part, passed_type(self.build.function.ty(part))),
                });
            }
        }
        values
    }

    fn copy_for_callee(&mut self, from: Value, ty: Ty, align: Option<u32>) -> Value {
        let layout = &self.reader.types[ty];
        let to = self.build.slot(layout.size, layout.align.max(align.unwrap_or(1)));
        let size = self.build.int(self.build.model.offset(), layout.size.into());
        let access = MemoryAccess::aligned(align.unwrap_or(layout.align));
        self.build.push(Kind::Copy { to, from, size, may_overlap: false, access }, Type::VOID);
        to
    }

    /// Calls a function of the C library.
    pub fn library_call(&mut self, name: &str, arguments: &[Value], results: &[Type]) -> Parts {
        let symbol = self.reader.module.declare(name, SymbolKind::Function);
        let callee =
            self.build.function.leaf(Leaf::Symbol(symbol, 0), self.reader.module.symbols[symbol].address_type());
        self.build.call(Callee::Function(callee), arguments, results)
    }
}
