//! Parameters, results and calls.

use zsim_ir::{Callee, Leaf, Param, Symbol, SymbolKind, Terminator, Type, Value};

use crate::attributes::Attributes;
use crate::constant::starts_value;
use crate::function::{Lowering, Operand, Parts};
use crate::lexer::{Class, Token};
use crate::module::Header;
use crate::passing::{LlvmPassing, Pointee};
use crate::reader::Result;
use crate::types::{Shape, Ty, starts_type};

pub struct Argument {
    pub operand: Operand,
    pub attributes: Attributes,
}

/// Where the function being read leaves its result.
#[derive(Clone, Copy)]
pub enum ResultPlace {
    /// The operand of `ret` comes back in registers.
    Registers,
    /// The operand of `ret` is stored at this address.
    Memory(Value),
    /// The function fills a small `sret` object at this address, which comes back in registers.
    Local(Value, Ty),
}

impl<'t> Lowering<'_, 't> {
    fn parameters(&mut self, types: Vec<Type>, unaliased: bool) -> Parts {
        let mut values = Parts::new();
        for ty in types {
            self.build.function.params.push(Param { ty, unaliased: unaliased && ty.is_pointer() });
            values.push(self.build.function.param(self.build.function.params.len() - 1));
        }
        values
    }

    pub fn receive(&mut self, header: &Header<'t>) -> Result<()> {
        match self.reader.result_passing(header.result) {
            LlvmPassing::Indirect => {
                self.result_place = ResultPlace::Memory(self.parameters(vec![Type::PTR], false)[0])
            }
            passing => self.build.function.results = self.carrier_types(header.result, passing)?.into(),
        }
        for (ty, attributes, name) in &header.parameters {
            let operand = self.receive_one(*ty, attributes)?;
            self.define(*name, operand)?;
        }
        if header.variadic {
            self.variadic_arguments = Some(self.parameters(vec![Type::PTR], false)[0]);
        }
        Ok(())
    }

    fn receive_one(&mut self, ty: Ty, attributes: &Attributes) -> Result<Operand> {
        let align = attributes.align.unwrap_or(1);
        let address = match attributes.pointee {
            Some(Pointee::Argument(object))
                if let passing @ LlvmPassing::Pieces(..) = self.reader.object_passing(object) =>
            {
                let pieces = self.parameters(self.carrier_types(object, passing)?, false);
                self.store_carriers(&pieces, object, passing, align)
            }
            Some(Pointee::Result(object))
                if let passing @ LlvmPassing::Pieces(..) = self.reader.object_passing(object) =>
            {
                self.build.function.results = self.carrier_types(object, passing)?.into();
                let local = self.object_slot(object, align);
                self.result_place = ResultPlace::Local(local, object);
                local
            }
            _ => {
                let passing = self.reader.argument_passing(ty);
                let carriers = self.parameters(self.carrier_types(ty, passing)?, attributes.unaliased);
                return self.unpack(&carriers, ty, passing);
            }
        };
        let operand = self.single(address);
        self.check_type(self.opcode, ty, operand.ty).map(|()| operand)
    }

    /// `ret`
    pub fn give_result(&mut self) -> Result<Terminator> {
        let (token, ty) = (self.reader.peek(), self.reader.ty()?);
        self.check_type(token, ty, self.result)?;
        let is_void = self.reader.types[ty].shape == Shape::Void;
        let operand = if is_void { Operand { ty, parts: Parts::new() } } else { self.value(ty)? };
        Ok(Terminator::Return(match self.result_place {
            ResultPlace::Registers => self.pack(&operand, self.reader.result_passing(ty))?,
            ResultPlace::Memory(address) => {
                self.write(&operand, address, self.object_access(ty))?;
                Parts::new()
            }
            ResultPlace::Local(address, object) => self.load_carriers(address, self.reader.object_passing(object)),
        }))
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
        }
        if token.class == Class::Global && token.text.starts_with(b"llvm.") {
            self.opcode = self.reader.next();
            let arguments = self.arguments()?;
            self.skip_bundles()?;
            return self.intrinsic(result, &arguments);
        }

        let (callee, symbol) = self.callee()?;
        let mut arguments = self.arguments()?;
        if self.reader.peek().is("[") {
            return Err(self.reader.unsupported(self.reader.peek(), "an operand bundle"));
        }
        if let Some(symbol) = symbol {
            if token.text == b"__builtin_z_host" {
                return self.host_call(result, &arguments).map(Some);
            }
            // What the declaration says of a parameter holds although the call does not repeat it.
            let declared = self.reader.pointees.get(&symbol).into_iter().flatten();
            for (argument, &pointee) in arguments.iter_mut().zip(declared) {
                argument.attributes.pointee = argument.attributes.pointee.or(pointee);
            }
            arguments = self.suit_library(symbol, arguments)?;
        }
        self.ordinary_call(callee, result, &arguments, fixed).map(Some)
    }

    /// The address of the function to call, and its symbol if the call is direct.
    fn callee(&mut self) -> Result<(Value, Option<Symbol>)> {
        if self.reader.peek().class != Class::Global {
            let pointer = self.reader.types.scalar(Type::PTR);
            return Ok((self.value(pointer)?.parts[0], None));
        }
        let token = self.reader.next();
        let symbol = self.reader.symbol(token)?;
        Ok((self.symbol_address(symbol), Some(symbol)))
    }

    fn symbol_address(&mut self, symbol: Symbol) -> Value {
        self.build.function.leaf(Leaf::Symbol(symbol, 0), self.reader.module.symbols[symbol].address_type())
    }

    /// `fixed` counts the named parameters of a variadic function.
    fn ordinary_call(
        &mut self,
        callee: Value,
        result: Ty,
        arguments: &[Argument],
        fixed: Option<usize>,
    ) -> Result<Operand> {
        let (named, rest) = arguments.split_at(fixed.unwrap_or(usize::MAX).min(arguments.len()));
        let passing = self.reader.result_passing(result);
        let (mut values, mut result_types) = (Parts::new(), Vec::new());
        if passing == LlvmPassing::Indirect {
            values.push(self.object_slot(result, 1));
        } else {
            result_types = self.carrier_types(result, passing)?;
        }
        // An `sret` object that comes back in registers.
        let mut small_result = None;
        for argument in named {
            if let Some(Pointee::Result(object)) = argument.attributes.pointee
                && let pieces @ LlvmPassing::Pieces(..) = self.reader.object_passing(object)
            {
                if self.reader.types[result].shape != Shape::Void {
                    return Err(self.wrong_type(result, "void, since it has an sret argument,"));
                }
                result_types = self.carrier_types(object, pieces)?;
                small_result = Some((self.scalar(&argument.operand, Type::is_pointer, "a pointer")?, object, pieces));
            } else {
                let passing = match argument.attributes.pointee {
                    Some(Pointee::Argument(object)) => self.reader.object_passing(object),
                    _ => self.reader.argument_passing(argument.operand.ty),
                };
                values.extend(self.pass(argument, passing)?);
            }
        }
        if fixed.is_some() {
            values.push(self.pass_variable_arguments(callee, rest)?);
        }

        let returned = self.build.call(Callee::Function(callee), &values, &result_types);
        if let Some((address, object, pieces)) = small_result {
            let copy = self.store_carriers(&returned, object, pieces, 1);
            self.copy_object(address, copy, object, 1);
        }
        self.unpack(if passing == LlvmPassing::Indirect { &values[..1] } else { &returned }, result, passing)
    }

    /// For a `byval` argument, `passing` is that of the copy. As a variable argument it is always a pointer, even to an
    /// empty structure, since that is what `va_arg` then reads.
    fn pass(&mut self, Argument { operand, attributes }: &Argument, passing: LlvmPassing) -> Result<Parts> {
        let Some(Pointee::Argument(object)) = attributes.pointee else { return self.pack(operand, passing) };
        let original = self.scalar(operand, Type::is_pointer, "a pointer")?;
        let align = attributes.align.unwrap_or(self.reader.types[object].align);
        let copy = self.object_slot(object, align);
        self.copy_object(copy, original, object, align);
        Ok(self.load_carriers(copy, passing))
    }

    /// Gives the callee's `va_list`.
    fn pass_variable_arguments(&mut self, callee: Value, arguments: &[Argument]) -> Result<Value> {
        let mut values = Parts::new();
        for argument in arguments {
            // Clang's `va_arg` for msp430 reads such a structure through a pointer, and our C's reads it in place.
            if argument.attributes.pointee.is_some() && self.build.model.word_bits == 16 {
                let Some(Leaf::Symbol(symbol, _)) = self.build.function.as_leaf(callee) else {
                    return Err(self
                        .reader
                        .unsupported(self.opcode, "a structure as a variable argument of an indirect call"));
                };
                self.reader.module.calls.given_variable_structures.push(symbol);
            }
            values.extend(self.pass(argument, self.reader.variable_argument_passing(argument.operand.ty))?);
        }
        if values.iter().any(|&value| self.build.function.ty(value).is_float()) {
            let printer = self.reader.module.declare(zsim_ir::names::FLOAT_PRINTER, SymbolKind::Function);
            self.reader.module.symbols[printer].used = true;
        }
        Ok(self.build.pack_variadic(&values))
    }

    /// `__builtin_z_host`, which clang takes for a function.
    fn host_call(&mut self, result: Ty, arguments: &[Argument]) -> Result<Operand> {
        let values: Parts = arguments.iter().flat_map(|argument| argument.operand.parts.clone()).collect();
        let number = values.first().and_then(|&number| self.build.function.as_constant(number));
        let Some(number) = number.and_then(|number| u8::try_from(number).ok()) else {
            return Err(self.reader.error(self.opcode, "the number of a host call is a constant from 0 to 255"));
        };
        let types = self.carrier_types(result, LlvmPassing::Direct)?;
        let returned = self.build.call(Callee::Host(number), &values[1..], &types);
        self.unpack(&returned, result, LlvmPassing::Direct)
    }

    /// Reads the arguments but for those that are metadata, and the attributes after them.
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
        let ends =
            |token: Token| token.starts_line || matches!(token.word(), "ret" | "br" | "unreachable" | "call" | "store");
        self.reader.attributes(&mut Attributes::default(), ends)?;
        Ok(arguments)
    }

    /// An intrinsic's operand bundles only state assumptions.
    fn skip_bundles(&mut self) -> Result<()> {
        if self.reader.peek().is("[") { self.reader.skip_item() } else { Ok(()) }
    }

    /// Calls a function of the C library.
    pub fn library_call(&mut self, name: &str, arguments: &[Value], results: &[Type]) -> Parts {
        let symbol = self.reader.module.declare(name, SymbolKind::Function);
        let callee = self.symbol_address(symbol);
        self.build.call(Callee::Function(callee), arguments, results)
    }
}
