//! The entries for functions, blocks, inlined calls, statements and variables.

use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, FileId, LocationList, UnitEntryId};
use rustc_hash::FxHashMap;
use zsim_debuginfo::{SourceType, TypeInfo};

use super::expression::ExpressionWriter;
use super::sections::{address, length, range_list, string};
use super::{Block, Declaration, DelayedStore, Function, Location, Range, Scope, Sighting, Span, Statement, Unit};
use super::{DW_AT_ONLY_IN_SEQUENCE, DW_AT_STATEMENT_CONDITION, DW_AT_STATEMENT_KIND, Variable, Whereabouts};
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
    /// Those of the function being described.
    sightings: &'a [Sighting],
}

impl<'a> Entries<'a> {
    pub fn add(dwarf: &'a mut gimli::write::Unit, assembler: &'a Assembler<'a>, files: &'a [FileId], unit: &'a Unit) {
        let root = dwarf.root();
        let (types, undescribed, inlined) = Default::default();
        let mut entries = Entries { dwarf, assembler, unit, files, types, undescribed, inlined, sightings: &[] };
        for variable in &unit.variables {
            entries.variable(root, variable);
        }
        for store in &unit.delayed_stores {
            entries.delayed_store(root, store);
        }
        for function in &unit.functions {
            entries.function(function);
        }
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
        self.sightings = &function.sightings;
        for store in &function.delayed_stores {
            self.delayed_store(entry, store);
        }

        let mut scopes: Vec<(UnitEntryId, &Scope)> = vec![(entry, &function.body)];
        while let Some((entry, scope)) = scopes.pop() {
            for variable in &scope.variables {
                self.variable(entry, variable);
            }
            for statement in &scope.statements {
                self.statement(entry, statement);
            }
            for block in &scope.blocks {
                scopes.push((self.block(entry, block), &block.body));
            }
        }
    }

    /// A block may have statements but no code of its own.
    fn block(&mut self, parent: UnitEntryId, block: &'a Block) -> UnitEntryId {
        let code: Vec<_> =
            block.code.iter().filter_map(|&range| Some((range.start, length(self.assembler, range)?))).collect();
        let tag = if block.inlined.is_some() { DW_TAG_inlined_subroutine } else { DW_TAG_lexical_block };
        let entry = self.dwarf.add(parent, tag);
        if let [(start, bytes)] = code[..] {
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(start)));
            self.set_number(entry, DW_AT_high_pc, bytes);
        } else if !code.is_empty() {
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
        entry
    }

    fn statement(&mut self, parent: UnitEntryId, statement: &Statement) {
        let entry = self.dwarf.add(parent, DW_TAG_label);
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(address(statement.view.label)));
        self.set_number(entry, DW_AT_GNU_entry_view, statement.view.number);
        self.set_source(entry, [DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column], statement.source);
        self.set_number(entry, DW_AT_STATEMENT_KIND, statement.kind as u8);
        self.set_flag(entry, DW_AT_ONLY_IN_SEQUENCE, statement.only_in_sequence);
        if let Some(condition) = &statement.condition {
            let mut writer = ExpressionWriter::new(self.sightings);
            writer.formula(condition);
            self.set(entry, DW_AT_STATEMENT_CONDITION, AttributeValue::Exprloc(writer.expression));
        }
    }

    fn variable(&mut self, parent: UnitEntryId, variable: &Variable) {
        let tag = if variable.is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
        let entry = self.dwarf.add(parent, tag);
        self.declare(entry, &variable.name, variable.source, variable.external);
        self.set_type(entry, Some(variable.ty));
        self.set_location(entry, &variable.whereabouts, self.scalar_bits(variable.ty));
    }

    /// It is an artificial variable with a size, and no name or type.
    fn delayed_store(&mut self, parent: UnitEntryId, store: &DelayedStore) {
        let entry = self.dwarf.add(parent, DW_TAG_variable);
        self.set_flag(entry, DW_AT_artificial, true);
        self.set_number(entry, DW_AT_byte_size, store.bytes);
        self.set_location(entry, &store.whereabouts, None);
    }

    /// `scalar_bits` is the width of what is located, if it is a number or a pointer.
    fn set_location(&mut self, entry: UnitEntryId, whereabouts: &Whereabouts, scalar_bits: Option<u32>) {
        match whereabouts {
            Whereabouts::Always(location) => {
                self.set(entry, DW_AT_location, AttributeValue::Exprloc(self.expression(location, (0, 0))));
                if let Location::Static { space: space @ 1.., .. } = *location {
                    self.set_number(entry, DW_AT_address_class, space);
                }
            }
            Whereabouts::During(spans) => {
                let list = self.location_list(spans, scalar_bits);
                if !list.0.is_empty() {
                    let list = self.dwarf.locations.add(list);
                    self.set(entry, DW_AT_location, AttributeValue::LocationListRef(list));
                }
            }
        }
    }

    /// A span takes an entry for the instructions that it covers, and another for the views that it has of the next
    /// one. Those of the second kind come last, so that a reader which knows no views prefers the first.
    fn location_list(&self, spans: &[Span], scalar_bits: Option<u32>) -> LocationList {
        const PARCEL_BYTES: u32 = 2;
        let (mut of_instructions, mut of_views) = (Vec::new(), Vec::new());
        for Span { start, end, location } in spans {
            let entry = |label, bytes: u32, views| gimli::write::Location::StartLength {
                begin: address(label),
                length: bytes.into(),
                data: self.expression(unsplit(location, scalar_bits), views),
            };
            let mut first_view = start.number;
            if let Some(bytes) = length(self.assembler, Range { start: start.label, end: end.label }) {
                of_instructions.push(entry(start.label, bytes, (first_view, 0)));
                first_view = 0;
            }
            if first_view < end.number {
                of_views.push(entry(end.label, PARCEL_BYTES, (first_view, end.number)));
            }
        }
        of_instructions.append(&mut of_views);
        LocationList(of_instructions)
    }

    fn expression(&self, location: &Location, (first_view, end_view): (u32, u32)) -> Expression {
        let mut writer = ExpressionWriter::new(self.sightings);
        writer.views(first_view, end_view);
        writer.location(location);
        writer.expression
    }
}

/// A location without its one piece, if that is the whole of a scalar.
fn unsplit(location: &Location, scalar_bits: Option<u32>) -> &Location {
    if let Location::Pieces(pieces) = location
        && let [(Some(whole), bytes)] = &pieces[..]
        && scalar_bits.is_some_and(|bits| bits <= 8 * bytes)
    {
        return whole;
    }
    location
}
