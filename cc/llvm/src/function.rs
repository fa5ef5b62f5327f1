//! A function's body: its names, its operands, and the loop over its instructions.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use zsim_ir::analysis::Cfg;
use zsim_ir::debug::{Loc, Scope, ScopeInfo};
use zsim_ir::{Address, Block, Builder, Function, Kind, Leaf, Op, Replacements, Symbol, Terminator, Type, Value};

use crate::call::ResultPlace;
use crate::constant::Constant;
use crate::control::PendingPhi;
use crate::lexer::{Class, Token};
use crate::module::Header;
use crate::reader::{Reader, Result};
use crate::types::{Shape, Ty};

pub type Parts = SmallVec<[Value; 2]>;

/// One of LLVM's values.
#[derive(Clone)]
pub struct Operand {
    pub ty: Ty,
    pub parts: Parts,
}

/// A value or a block, with its first use if that has come before its definition.
struct Named<'t, T> {
    item: T,
    awaited: Option<Token<'t>>,
}

pub struct Lowering<'a, 't> {
    pub reader: &'a mut Reader<'t>,
    pub build: Builder<'a>,
    pub symbol: Symbol,
    pub result: Ty,
    /// The opcode being lowered, where errors about the whole instruction go.
    pub opcode: Token<'t>,
    pub result_place: ResultPlace,
    pub variadic_arguments: Option<Value>,
    pub phis: Vec<PendingPhi>,
    pub indirect_jump: Option<Block>,
    scope: Scope,
    values: FxHashMap<Cow<'t, [u8]>, Named<'t, Operand>>,
    blocks: FxHashMap<Cow<'t, [u8]>, Named<'t, Block>>,
    forward_uses: Replacements,
    /// The number of the next value or block that has no name.
    next_number: u32,
}

impl<'t> Reader<'t> {
    pub fn function(&mut self, symbol: Symbol, header: &Header<'t>) -> Result<Function> {
        let loc = self.place(header.name, header.attachments.place);
        let (name, external) = (self.module.symbols[symbol].name.clone(), header.attributes.linkage.is_none());
        let scope = self.module.debug.scopes.push(ScopeInfo::Function { name, loc, ty: None, external });
        let mut function = Function::new(&[], &[]);
        (function.loc, function.scope, function.inlining) =
            (Loc { scope, ..loc }, Some(scope), header.attributes.inlining);
        function.restrictions = header.attributes.restrictions.clone();
        self.at = header.body;
        let mut lowering = Lowering {
            build: Builder::new(&mut function, self.module.model),
            reader: self,
            symbol,
            result: header.result,
            opcode: header.name,
            result_place: ResultPlace::Registers,
            variadic_arguments: None,
            phis: Vec::new(),
            indirect_jump: None,
            scope,
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            forward_uses: Replacements::default(),
            next_number: 0,
        };
        lowering.build.loc = lowering.build.function.loc;
        lowering.receive(header)?;
        lowering.body()?;
        lowering.finish()?;
        function.remove_unreachable_blocks(&Cfg::new(&function));
        fold_frozen_leaves(&mut function);
        function.remove_dead_code();
        Ok(function)
    }
}

/// This waits for the whole body, since a value that is used before its definition looks like `undef` until then.
fn fold_frozen_leaves(function: &mut Function) {
    let mut replacements = Replacements::default();
    for value in function.values.keys() {
        if let Kind::Freeze(operand) = *function.kind(value)
            && let Some(leaf) = function.frozen_leaf(operand)
        {
            replacements.insert(value, leaf);
        }
    }
    replacements.apply(function);
}

impl<'t> Lowering<'_, 't> {
    fn body(&mut self) -> Result<()> {
        let mut is_entry = true;
        while is_entry || !self.reader.eat("}") {
            let label = (self.reader.peek().class == Class::Label).then(|| self.reader.next());
            let name = self.name(label);
            let function = &mut *self.build.function;
            let fresh = || Named {
                item: if is_entry { Function::ENTRY } else { function.add_block() },
                awaited: Some(self.opcode),
            };
            let block = self.blocks.entry(name).or_insert_with(fresh);
            if block.awaited.take().is_none() {
                return Err(self.reader.error(label.unwrap_or(self.reader.peek()), "this block is defined twice"));
            }
            (self.build.block, is_entry) = (block.item, false);
            while !self.statement()? {}
        }
        Ok(())
    }

    /// Lowers one instruction, and says whether it ends its block.
    fn statement(&mut self) -> Result<bool> {
        if self.reader.peek().class == Class::Hash {
            self.reader.next();
            return self.reader.skip_arguments().map(|()| false);
        }
        let name = (self.reader.peek().class == Class::Local).then(|| self.reader.next());
        if name.is_some() {
            self.reader.expect("=")?;
        }
        self.opcode = self.reader.take(Class::Word, "an instruction; a block ends with one such as 'br' or 'ret'")?;
        let (block, first) = (self.build.block, self.build.function.blocks[self.build.block].body.len());
        let terminator = self.terminator()?;
        if terminator.is_none()
            && let Some(result) = self.instruction()?.filter(|result| self.reader.types[result.ty].shape != Shape::Void)
        {
            self.define(name, result)?;
        }
        // The metadata comes last, so it is applied to what has been built.
        let attachments = self.reader.attachments()?;
        self.build.loc = Loc { scope: self.scope, ..self.reader.place(self.opcode, attachments.place) };
        let Function { blocks, values, .. } = &mut *self.build.function;
        for &value in &blocks[block].body[first..] {
            values[value].loc = self.build.loc;
            if let (Kind::Load { access, .. } | Kind::Store { access, .. }, Some(tag)) =
                (&mut values[value].kind, attachments.effective_type)
                && matches!(self.opcode.word(), "load" | "store")
            {
                access.class = self.reader.alias_class(tag);
            }
        }
        let Some(mut terminator) = terminator else { return Ok(false) };
        if let (Terminator::Branch { hint, .. }, Some(weights)) = (&mut terminator, attachments.weights) {
            *hint = self.reader.hint(weights);
        }
        self.build.terminate(terminator);
        Ok(true)
    }

    fn instruction(&mut self) -> Result<Option<Operand>> {
        let flags = self.reader.flags();
        let is_atomic = flags.atomic || matches!(self.opcode.word(), "atomicrmw" | "cmpxchg" | "fence");
        let Some(interlock) = self.reader.interlock.as_ref().filter(|_| is_atomic).cloned() else {
            return self.plain_instruction(flags);
        };
        let state = interlock.hold(&mut self.build);
        let result = self.plain_instruction(flags)?;
        interlock.release(&mut self.build, state);
        Ok(result)
    }

    fn plain_instruction(&mut self, flags: crate::attributes::Flags) -> Result<Option<Operand>> {
        Ok(Some(match self.opcode.word() {
            "call" => return self.call(),
            "tail" | "notail" | "musttail" => {
                self.reader.expect("call")?;
                self.reader.flags();
                return self.call();
            }
            "store" => return self.store(flags).map(|()| None),
            "fence" => return self.skip_ordering().map(|()| None),
            "load" => self.load(flags)?,
            "alloca" => self.alloca()?,
            "getelementptr" => self.element_address(flags)?,
            "atomicrmw" => self.read_modify_write(flags)?,
            "cmpxchg" => self.compare_exchange(flags)?,
            "va_arg" => self.variable_argument()?,
            "phi" => self.phi()?,
            "select" => self.select()?,
            "freeze" => self.freeze()?,
            "icmp" | "fcmp" => self.compare()?,
            "extractvalue" | "insertvalue" => self.aggregate_element()?,
            "extractelement" => self.extract_element()?,
            "insertelement" => self.insert_element()?,
            "shufflevector" => self.shuffle()?,
            _ => self.arithmetic(flags)?,
        }))
    }

    fn finish(mut self) -> Result<()> {
        self.fill_phis()?;
        self.place_labels();
        let values = self.values.values().filter_map(|value| value.awaited);
        if let Some(token) =
            values.chain(self.blocks.values().filter_map(|block| block.awaited)).min_by_key(|token| token.offset)
        {
            let known = self.values.keys().chain(self.blocks.keys()).map(|name| String::from_utf8_lossy(name));
            return Err(self
                .reader
                .error(token, format!("'%{}' is never defined", token.name()))
                .suggest(&token.name(), known)
                .into());
        }
        self.forward_uses.apply(self.build.function);
        Ok(())
    }

    /// The name that a definition has, written or not.
    fn name(&mut self, written: Option<Token<'t>>) -> Cow<'t, [u8]> {
        let name =
            written.map_or_else(|| self.next_number.to_string().into_bytes().into(), |token| Cow::from(token.text));
        if let Some(number) = str::from_utf8(&name).ok().and_then(|name| name.parse::<u32>().ok()) {
            self.next_number = number.saturating_add(1);
        }
        name
    }

    pub fn define(&mut self, written: Option<Token<'t>>, operand: Operand) -> Result<()> {
        let name = self.name(written);
        let Some(earlier) = self.values.insert(name, Named { item: operand.clone(), awaited: None }) else {
            return Ok(());
        };
        let Some(usage) = earlier.awaited else {
            return Err(self.reader.error(written.unwrap_or(self.opcode), "this value is defined twice"));
        };
        self.check_type(usage, operand.ty, earlier.item.ty)?;
        for (stand_in, part) in earlier.item.parts.into_iter().zip(operand.parts) {
            self.forward_uses.insert(stand_in, part);
        }
        Ok(())
    }

    pub fn check_type(&self, token: Token, found: Ty, wanted: Ty) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        let types = &self.reader.types;
        Err(self.reader.error(token, format!("this is {}, and not {}", types.display(found), types.display(wanted))))
    }

    pub fn block(&mut self, token: Token<'t>) -> Block {
        let fresh = || Named { item: self.build.function.add_block(), awaited: Some(token) };
        self.blocks.entry(token.text.into()).or_insert_with(fresh).item
    }

    /// Reads a type and a value.
    pub fn operand(&mut self) -> Result<Operand> {
        let ty = self.reader.ty()?;
        self.value(ty)
    }

    /// Reads a comma, a type and a value.
    pub fn next_operand(&mut self) -> Result<Operand> {
        self.reader.expect(",")?;
        self.operand()
    }

    pub fn value(&mut self, ty: Ty) -> Result<Operand> {
        let token = self.reader.peek();
        if let Some(known) = self.values.get(token.text).filter(|_| token.class == Class::Local) {
            self.reader.at += 1;
            return self.check_type(token, known.item.ty, ty).map(|()| known.item.clone());
        }
        let part_types = self.reader.parts(token, ty)?;
        if token.class != Class::Local {
            let constant = self.reader.constant(ty)?;
            return Ok(Operand { ty, parts: self.materialise(ty, &constant)? });
        }
        self.reader.at += 1;
        let stand_in = |(part, _)| self.build.function.add_inst(Kind::Leaf(Leaf::Undefined), part, Loc::UNKNOWN);
        let operand = Operand { ty, parts: part_types.into_iter().map(stand_in).collect() };
        self.values.insert(token.text.into(), Named { item: operand.clone(), awaited: Some(token) });
        Ok(operand)
    }

    /// The one value of an operand that must be a scalar of some kind.
    pub fn scalar(&self, operand: &Operand, is_right: fn(Type) -> bool, what: &str) -> Result<Value> {
        match self.reader.types[operand.ty].shape {
            Shape::Scalar(ty) if is_right(ty) => Ok(operand.parts[0]),
            _ => Err(self.wrong_type(operand.ty, what)),
        }
    }

    pub fn wrong_type(&self, ty: Ty, wanted: &str) -> Box<zsim_diag::Diagnostic> {
        self.reader.error(
            self.opcode,
            format!("'{}' needs {wanted} where it has {}", self.opcode.name(), self.reader.types.display(ty)),
        )
    }

    pub fn single(&mut self, value: Value) -> Operand {
        Operand { ty: self.reader.types.scalar(self.build.function.ty(value)), parts: smallvec![value] }
    }

    fn materialise(&mut self, ty: Ty, constant: &Constant) -> Result<Parts> {
        let part_types = self.reader.parts(self.opcode, ty)?;
        let parts = part_types.iter().map(|&(part, _)| part);
        Ok(match *constant {
            Constant::Bits(bits) => parts.map(|part| self.build.int(part, bits as i128)).collect(),
            Constant::Undefined => parts.map(|part| self.build.function.leaf(Leaf::Undefined, part)).collect(),
            Constant::Bytes(ref bytes) => bytes.iter().map(|&byte| self.build.int(Type::I8, byte.into())).collect(),
            Constant::Address { target, base, addend } => {
                let mut value = self.address(target, addend)?;
                if let Some(base) = base {
                    let [left, right] = [value, self.address(base, 0)?]
                        .map(|address| self.build.convert(address, part_types[0].0, false));
                    value = self.build.binary(Op::Sub, left, right);
                }
                smallvec![self.build.convert(value, part_types[0].0, false)]
            }
            Constant::Computed(op, ref operands) => {
                let (left, right) = (self.materialise(ty, &operands[0])?, self.materialise(ty, &operands[1])?);
                smallvec![self.build.binary(op, left[0], right[0])]
            }
            Constant::Converted { ref value, from, signed } => {
                let source = self.reader.types.scalar(from);
                let value = self.materialise(source, value)?[0];
                smallvec![self.build.convert(value, part_types[0].0, signed)]
            }
            Constant::Displaced(ref operands) => {
                let offset_type = self.reader.types.scalar(self.build.model.offset());
                let (pointer, offset) =
                    (self.materialise(ty, &operands[0])?, self.materialise(offset_type, &operands[1])?);
                smallvec![self.build.push(Kind::PtrAdd(pointer[0], offset[0]), part_types[0].0)]
            }
            Constant::Elements(ref elements) => {
                let lane = self.reader.types.lanes(ty).map(|(lane, _)| self.reader.types.scalar(lane));
                let mut parts = Parts::new();
                for (index, element) in (0..).zip(elements) {
                    let element_type = lane.or(self.reader.types.element(ty, index).map(|(ty, _)| ty)).unwrap_or(ty);
                    parts.extend(self.materialise(element_type, element)?);
                }
                if lane.is_some() { self.gather(ty, &parts).parts } else { parts }
            }
        })
    }

    fn address(&mut self, address: Address, addend: i32) -> Result<Value> {
        match address {
            Address::Symbol(symbol) => Ok(self
                .build
                .function
                .leaf(Leaf::Symbol(symbol, addend), self.reader.module.symbols[symbol].address_type())),
            Address::Label(function, index) if function == self.symbol => {
                let label = self.build.function.leaf(Leaf::Label(index), Type::PTR);
                Ok(self.build.offset(label, addend.into()))
            }
            Address::Label(..) => Err(self.reader.unsupported(self.opcode, "the address of another function's block")),
        }
    }
}
