//! The entries for functions, blocks, inlined calls and variables.

use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, FileId, LocationList, UnitEntryId};
use rustc_hash::FxHashMap;
use zsim_debuginfo::{SourceType, TypeInfo};

use super::sections::{address, length, range_list, string};
use super::{Block, Declaration, Function, Location, Scope, Unit, Variable, Whereabouts, dwarf_register};
use crate::SourceLine;
use crate::assemble::Assembler;

pub(super) struct Entries<'a> {
    pub dwarf: &'a mut gimli::write::Unit,
    pub assembler: &'a Assembler<'a>,
    pub unit: &'a Unit,
    files: &'a [FileId],
    /// A type gets an entry when it is first used.
    pub types: FxHashMap<SourceType, UnitEntryId>,
    /// Types that have an entry with nothing in it yet.
    pub undescribed: Vec<(UnitEntryId, &'a TypeInfo)>,
    inlined: FxHashMap<&'a Declaration, UnitEntryId>,
}

impl<'a> Entries<'a> {
    pub fn add(dwarf: &'a mut gimli::write::Unit, assembler: &'a Assembler<'a>, files: &'a [FileId], unit: &'a Unit) {
        let root = dwarf.root();
        let (types, undescribed, inlined) = Default::default();
        let mut entries = Entries { dwarf, assembler, unit, files, types, undescribed, inlined };
        unit.variables.iter().for_each(|variable| entries.variable(root, variable));
        unit.functions.iter().for_each(|function| entries.function(function));
        while let Some((entry, ty)) = entries.undescribed.pop() {
            entries.describe_type(entry, ty);
        }
    }

    pub fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.get_mut(entry).set(attribute, value);
    }

    pub fn set_number(&mut self, entry: UnitEntryId, attribute: DwAt, number: impl Into<u64>) {
        self.set(entry, attribute, AttributeValue::Udata(number.into()));
    }

    pub fn set_flag(&mut self, entry: UnitEntryId, attribute: DwAt, holds: bool) {
        if holds {
            self.set(entry, attribute, AttributeValue::FlagPresent);
        }
    }

    pub fn set_name(&mut self, entry: UnitEntryId, name: Option<&str>) {
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            self.set(entry, DW_AT_name, AttributeValue::String(string(name)));
        }
    }

    fn set_source(&mut self, entry: UnitEntryId, [file, line, column]: [DwAt; 3], source: SourceLine) {
        if let Some(&id) = self.files.get(source.file as usize).filter(|_| source.line != 0) {
            self.set(entry, file, AttributeValue::FileIndex(Some(id)));
            self.set_number(entry, line, source.line);
            self.set_number(entry, column, source.column);
        }
    }

    fn declare(&mut self, entry: UnitEntryId, name: &str, source: SourceLine, external: bool) {
        self.set_name(entry, Some(name));
        self.set_source(entry, [DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column], source);
        self.set_flag(entry, DW_AT_external, external);
    }

    fn subprogram(&mut self, declaration: &Declaration) -> UnitEntryId {
        let entry = self.dwarf.add(self.dwarf.root(), DW_TAG_subprogram);
        self.declare(entry, &declaration.name, declaration.source, declaration.external);
        self.set_type(entry, declaration.result);
        entry
    }

    fn function(&mut self, function: &'a Function) {
        let Some(bytes) = length(self.assembler, function.code) else { return };
        let entry = self.subprogram(&function.declaration);
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(function.code.start)));
        self.set_number(entry, DW_AT_high_pc, bytes);
        let mut base = Expression::new();
        base.op(DW_OP_call_frame_cfa);
        self.set(entry, DW_AT_frame_base, AttributeValue::Exprloc(base));
        let mut scopes: Vec<(UnitEntryId, &Scope)> = vec![(entry, &function.body)];
        while let Some((entry, scope)) = scopes.pop() {
            scope.variables.iter().for_each(|variable| self.variable(entry, variable));
            scopes.extend(scope.blocks.iter().filter_map(|block| Some((self.block(entry, block)?, &block.body))));
        }
    }

    /// A block with no code gets no entry.
    fn block(&mut self, parent: UnitEntryId, block: &'a Block) -> Option<UnitEntryId> {
        let code = block.code.iter().filter_map(|&range| Some((range.start, length(self.assembler, range)?)));
        let code = Some(code.collect::<Vec<_>>()).filter(|code| !code.is_empty())?;
        let tag = if block.inlined.is_some() { DW_TAG_inlined_subroutine } else { DW_TAG_lexical_block };
        let entry = self.dwarf.add(parent, tag);
        if let [(start, bytes)] = code[..] {
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(start)));
            self.set_number(entry, DW_AT_high_pc, bytes);
        } else {
            let ranges = self.dwarf.ranges.add(range_list(&code));
            self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        if let Some((callee, call)) = &block.inlined {
            let origin = self.inlined.get(callee).copied().unwrap_or_else(|| {
                let origin = self.subprogram(callee);
                self.set(origin, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
                self.inlined.insert(callee, origin);
                origin
            });
            self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            self.set_source(entry, [DW_AT_call_file, DW_AT_call_line, DW_AT_call_column], *call);
        }
        Some(entry)
    }

    fn variable(&mut self, parent: UnitEntryId, variable: &Variable) {
        let entry =
            self.dwarf.add(parent, if variable.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable });
        self.declare(entry, &variable.name, variable.source, variable.external);
        self.set_type(entry, Some(variable.ty));
        match &variable.whereabouts {
            Whereabouts::Always(location) => {
                self.set(entry, DW_AT_location, AttributeValue::Exprloc(self.expression(location, variable.ty)));
                if let Location::Static { space: space @ 1.., .. } = *location {
                    self.set_number(entry, DW_AT_address_class, space);
                }
            }
            Whereabouts::During(ranges) => {
                let list = ranges.iter().filter_map(|(range, location)| {
                    let (begin, length) = (address(range.start), length(self.assembler, *range)?.into());
                    Some(gimli::write::Location::StartLength {
                        begin,
                        length,
                        data: self.expression(location, variable.ty),
                    })
                });
                let list = LocationList(list.collect());
                if !list.0.is_empty() {
                    let list = self.dwarf.locations.add(list);
                    self.set(entry, DW_AT_location, AttributeValue::LocationListRef(list));
                }
            }
        }
    }

    fn expression(&self, mut location: &Location, ty: SourceType) -> Expression {
        if let Location::Pieces(pieces) = location
            && let [(Some(whole), bits)] = &pieces[..]
            && self.scalar_bits(ty).is_some_and(|needed| needed <= *bits)
        {
            location = whole;
        }
        let mut expression = Expression::new();
        append(&mut expression, location, self.assembler.machine.model.pointer_bytes() as u8);
        expression
    }
}

fn append(expression: &mut Expression, location: &Location, pointer_bytes: u8) {
    match *location {
        Location::Register(register) => expression.op_reg(dwarf_register(register)),
        Location::Frame(offset) => expression.op_fbreg(offset.into()),
        Location::Memory(register, offset) => expression.op_breg(dwarf_register(register), offset.into()),
        Location::FrameIndirect(offset) => {
            expression.op_fbreg(offset.into());
            expression.op_deref_size(pointer_bytes);
        }
        Location::Static { symbol, .. } => expression.op_addr(address(symbol)),
        Location::Constant(ref bytes) => expression.op_implicit_value(bytes[..].into()),
        Location::AddressOf(ref place) => {
            append(expression, place, pointer_bytes);
            expression.op(DW_OP_stack_value);
        }
        Location::Pieces(ref pieces) => {
            for (piece, bits) in pieces {
                piece.iter().for_each(|piece| append(expression, piece, pointer_bytes));
                match bits % 8 {
                    0 => expression.op_piece((bits / 8).into()),
                    _ => expression.op_bit_piece((*bits).into(), 0),
                }
            }
        }
    }
}
