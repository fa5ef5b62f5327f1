//! Switch conversion: makes a table in memory of a switch whose cases only choose constants.

use smallvec::SmallVec;
use zsim_ir::{
    Address, Block, Builder, Data, Function, Leaf, MemoryAccess, Module, Op, Relocation, SymbolKind, Terminator, Type,
    Value,
};
use zsim_isa::signed;

use crate::support::binds;
use crate::support::blocks::{add_entry, tidy_cfg};
use crate::support::values::incoming;

const LEAST_CASES: usize = 4;
const MOST_ENTRIES: i128 = 4096;
const ENTRIES_PER_CASE: i128 = 4;
/// The most values that a case may choose, each of which takes a table.
const MOST_COLUMNS: usize = 2;

/// What a case does: it gives these constants to the phis of a join, or returns them.
#[derive(Clone, PartialEq)]
struct Choice {
    join: Option<Block>,
    values: SmallVec<[Value; MOST_COLUMNS]>,
}

/// What a switch does for each value from `lowest` up.
struct Table {
    tested: Value,
    lowest: i128,
    rows: Vec<Choice>,
}

pub fn run(module: &mut Module) {
    for symbol in module.symbols.keys() {
        let Some(mut function) = module.functions[symbol].take() else { continue };
        let mut changed = false;
        for block in function.blocks.keys() {
            if let Some(table) = find_table(&function, block) {
                replace_switch(module, &mut function, block, table);
                changed = true;
            }
        }
        if changed {
            tidy_cfg(&mut function);
        }
        module.functions[symbol] = Some(function);
    }
}

fn choice(function: &Function, switch: Block, target: Block) -> Option<Choice> {
    let data = &function.blocks[target];
    let is_empty = data.body.iter().all(|&value| function.is_bind(value));
    let arriving = |from: Block, join: Block| {
        let phis = Some(function.phis(join)).filter(|phis| phis.len() <= MOST_COLUMNS)?;
        Some(Choice {
            join: Some(join),
            values: phis.iter().map(|&phi| incoming(function, phi, from)).collect::<Option<_>>()?,
        })
    };
    let found = match data.terminator {
        Terminator::Return(ref values) if is_empty => Choice { join: None, values: values.clone() },
        Terminator::Jump(join) if is_empty => arriving(target, join)?,
        _ => arriving(switch, target)?,
    };
    let is_constant = |&value: &Value| match (function.as_leaf(value), function.ty(value)) {
        (Some(Leaf::Constant(_)), ty) if ty.is_int() => (2..=64).contains(&ty.lane_bits()),
        (Some(Leaf::Constant(_) | Leaf::Symbol(..)), ty) => ty.is_pointer(),
        _ => false,
    };
    ((1..=MOST_COLUMNS).contains(&found.values.len()) && found.values.iter().all(is_constant)).then_some(found)
}

/// The table for the switch that ends a block, if its cases are dense and all choose constants for one place.
fn find_table(function: &Function, block: Block) -> Option<Table> {
    let Terminator::Switch { value, ref cases, ref targets } = function.blocks[block].terminator else { return None };
    let bits = function.ty(value).lane_bits();
    if !(16..=64).contains(&bits) || cases.len() < LEAST_CASES {
        return None;
    }
    let keys: Vec<i128> = cases.iter().map(|&case| signed(case, bits)).collect();
    let lowest = *keys.iter().min()?;
    let count = keys.iter().max()? - lowest + 1;
    if count > MOST_ENTRIES.min(ENTRIES_PER_CASE * keys.len() as i128) {
        return None;
    }

    // The default matters only if some value inside the range has no case.
    let mut rows = vec![choice(function, block, targets[0]); count as usize];
    for (key, &target) in keys.iter().zip(&targets[1..]) {
        rows[(key - lowest) as usize] = Some(choice(function, block, target)?);
    }
    let rows: Vec<Choice> = rows.into_iter().collect::<Option<_>>()?;
    rows.iter().all(|row| row.join == rows[0].join).then_some(Table { tested: value, lowest, rows })
}

fn replace_switch(module: &mut Module, function: &mut Function, block: Block, table: Table) {
    let Table { tested, lowest, rows } = table;
    let targets = function.blocks[block].terminator.successors();
    let (join, default) = (rows[0].join, targets[0]);
    let (ty, loc) = (function.ty(tested), function.blocks[block].loc);
    let skipped: Vec<Block> = targets.iter().copied().filter(|&target| Some(target) != join).collect();
    // The default's block still runs for a value outside the table.
    let cases: std::collections::BTreeSet<Block> = skipped.iter().copied().filter(|&case| case != default).collect();
    for case in cases {
        binds::carry_up(function, module.model, block, case, 1);
    }

    let inside = function.add_block();
    let mut build = Builder { function, model: module.model, block, loc };
    let [lowest, count] = [lowest, rows.len() as i128].map(|number| build.int(ty, number));
    let index = build.binary(Op::Sub, tested, lowest);
    let is_inside = build.binary(Op::ULt, index, count);
    build.branch(is_inside, inside, default);
    build.block = inside;
    let index = build.resize(index, module.model.offset(), false);
    let column = |position: usize| rows.iter().map(|row| row.values[position]).collect::<Vec<Value>>();
    let results =
        (0..rows[0].values.len()).map(|position| look_up(module, &mut build, &column(position), index)).collect();
    let Some(join) = join else {
        build.terminate(Terminator::Return(results));
        return;
    };
    build.jump(join);
    for (phi, result) in function.phis(join).to_vec().into_iter().zip(results) {
        add_entry(function, phi, inside, result);
    }
    let unknowns = binds::forgotten(function, &skipped);
    function.blocks[inside].body.extend(unknowns);
}

/// Adds a table of constants, with entries as narrow as they can be, and reads one.
fn look_up(module: &mut Module, build: &mut Builder, entries: &[Value], index: Value) -> Value {
    let (model, ty) = (module.model, build.function.ty(entries[0]));
    let numbers: Vec<i128> =
        entries.iter().map(|&entry| signed(build.function.as_constant(entry).unwrap_or(0), model.bits(ty))).collect();
    let fits = |&bits: &u32| numbers.iter().all(|&number| number == signed(number as u128, bits));
    let stored = [8, 16, 32, 64].into_iter().find(fits).filter(|_| ty.is_int()).map_or(ty, Type::int);
    let (size, align) = (model.size(stored), model.align(stored));
    let bytes = numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size as usize)).collect();
    let relocation = |(row, &entry): (usize, &Value)| match build.function.as_leaf(entry)? {
        Leaf::Symbol(target, addend) => Some(Relocation {
            offset: row as u32 * size,
            bytes: size as u8,
            target: Address::Symbol(target),
            base: None,
            addend,
        }),
        _ => None,
    };
    let relocations = entries.iter().enumerate().filter_map(relocation).collect();
    let table = module.declare_internal("switch.table", SymbolKind::Data { space: 0 });
    module.data[table] =
        Some(Box::new(Data { size: size * entries.len() as u32, align, read_only: true, bytes, relocations }));

    let (table, scale) =
        (build.function.leaf(Leaf::Symbol(table, 0), Type::PTR), build.int(model.offset(), size.into()));
    let offset = build.binary(Op::Mul, index, scale);
    let address = build.push(zsim_ir::Kind::PtrAdd(table, offset), Type::PTR);
    let entry = build.load(stored, address, MemoryAccess::aligned(align));
    if ty.is_int() { build.resize(entry, ty, true) } else { entry }
}
