//! An `Assembly` as the compiler builds it: its text, its line table and its DWARF.

use gimli::{Dwarf, EndianSlice, LittleEndian, UnwindSection};
use zsim_asm::debug::{self, *};
use zsim_asm::{Statement, *};
use zsim_debuginfo::{Encoding, SourceType, TypeInfo};
use zsim_isa::{File, Register};

use crate::{linked, object, z32};

fn line(line: u32) -> SourceLine {
    SourceLine { file: 1, line, column: 3, prologue_end: false }
}

/// A function of three instructions from line `first` on, with an inlined call at the second.
fn add_function(assembly: &mut Assembly, name: &str, first: u32) -> Function {
    let (start, middle, end, data) = (assembly.symbol(name), assembly.label(), assembly.label(), assembly.symbol("r1"));
    let instruction = |signature: &str, operands: &[Argument]| {
        let (form, _) = z32().forms().find(|(_, form)| form.signature() == signature).unwrap();
        Statement::Instruction { form, guard: None, operands: operands.into() }
    };
    let (register, size) = (Register::new(File::General, 2), assembly.difference(end, start));
    let text = format!("jmp {} ; inline", assembly.spelling(middle, z32()));
    assembly.statements.extend([
        Statement::Section(format!(".text.{name}").into(), SectionKind::Code),
        Statement::Binding(start, Binding::Global),
        Statement::Kind(start, SymbolKind::Function),
        Statement::Label(start),
        Statement::Line(line(first)),
        instruction("add r, imm", &[register.into(), Argument::Value(Value::number(0xffff_ffff))]),
        Statement::Label(middle),
        Statement::Line(line(first + 1)),
        instruction("mov r, imm", &[register.into(), Argument::Value(Value::offset(data, -4))]),
        Statement::Text(text.into()),
        Statement::Label(end),
        Statement::Size(start, size),
    ]);
    let declaration = |name: &str| Declaration {
        name: name.into(),
        source: line(first),
        result: Some(SourceType::from_u32(0)),
        external: true,
    };
    let code = Range { start: middle, end };
    let view = |label| View { label, number: 0 };
    let location = debug::Location::Register(register);
    let whereabouts = Whereabouts::During(vec![Span { start: view(middle), end: view(end), location }]);
    let variable = Variable {
        name: "x".into(),
        ty: SourceType::from_u32(0),
        source: line(first),
        is_parameter: true,
        external: false,
        whereabouts,
    };
    let body = Scope { variables: vec![variable], ..Scope::default() };
    let call = Block { code: vec![code], inlined: Some((declaration("callee"), line(first))), body };
    let frame = vec![(middle, FrameRule::Address(z32().stack_pointer(), 16))];
    Function {
        declaration: declaration(name),
        code: Range { start, end },
        body: Scope { blocks: vec![call], ..Scope::default() },
        frame,
        sightings: vec![],
        delayed_stores: vec![],
    }
}

fn assembly() -> Assembly {
    let mut assembly = Assembly::default();
    assembly.files = vec!["main.c".into(), "my \"é\" header.h".into()];
    let functions = vec![add_function(&mut assembly, "unused", 10), add_function(&mut assembly, "_start", 20)];
    let data = assembly.symbol("r1");
    assembly.statements.extend([
        Statement::Section(".data.r1".into(), SectionKind::Data),
        Statement::Align(4),
        Statement::Label(data),
        Statement::Bytes((0..=255).chain(*b"text; \"quoted\"\n\0").collect()),
        Statement::Data { bytes: 2, value: Value::number(-1) },
        Statement::Zeros(3),
    ]);
    let int = TypeInfo::Base { name: "int".into(), encoding: Encoding::Signed, bytes: 4, bits: 32 };
    assembly.debug = Some(Unit { types: [int].into_iter().collect(), functions, ..Unit::default() });
    assembly
}

#[test]
fn the_text_assembles_to_the_same_bytes() {
    let mut assembly = assembly();
    for _ in 0..2 {
        let text = assembly.to_text(z32());
        let direct = assemble(&assembly, z32()).unwrap().to_elf(z32());
        assert!(direct == object(z32(), &text).unwrap().to_elf(z32()), "{text}");
        assembly.debug = None;
    }
}

#[test]
fn an_error_in_inline_text_is_at_its_line_of_c() {
    let mut assembly = assembly();
    assembly.push(Statement::Text("frob r0".into()));
    let message = assemble(&assembly, z32()).unwrap_err().to_string();
    assert!(message.contains("header.h:21:3: error: z32 has no instruction 'frob'"), "{message}");
}

#[test]
fn dwarf_describes_what_survives_linking() {
    let program = linked(z32(), vec![Input::Object("a.o".into(), assemble(&assembly(), z32()).unwrap())]).unwrap();
    let lines = program.lines();
    assert_eq!(lines.at(2), Some(zsim_asm::Location { file: "my \"é\" header.h", line: 21, column: 3 }));
    assert_eq!(lines.at(1).unwrap().line, 20);

    let dwarf =
        Dwarf::load(|id| gimli::Result::Ok(EndianSlice::new(program.section(id.name()), LittleEndian))).unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut entries, mut found) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        let Some(location) = entry.attr_value(gimli::DW_AT_location) else { continue };
        let mut list = dwarf.attr_locations(&unit, location).unwrap().unwrap();
        while let Some(piece) = list.next().unwrap() {
            found.push((piece.range.begin as u32, piece.range.end as u32, piece.data.0.to_vec()));
        }
    }
    assert_eq!(found, [(code_address(2), code_address(program.code.len() as u32), vec![gimli::DW_OP_reg2.0])]);

    let frames = gimli::DebugFrame::new(program.section(".debug_frame"), LittleEndian);
    for (parcel, offset) in [(1, 0), (2, 16)] {
        let (address, context) = (code_address(parcel).into(), &mut gimli::UnwindContext::new());
        let row =
            frames.unwind_info_for_address(&Default::default(), context, address, gimli::DebugFrame::cie_from_offset);
        let register = gimli::Register(register_number(z32().stack_pointer()));
        assert_eq!(*row.unwrap().cfa(), gimli::CfaRule::RegisterAndOffset { register, offset });
        assert_eq!(numbered_register(register.0), Some(z32().stack_pointer()));
    }
}
