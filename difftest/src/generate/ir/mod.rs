//! Makes IR programs that C cannot spell: odd widths, several results, any control flow, and the machine's own
//! instructions, both called and written out as their meanings. Results are stored in the variable `out`.

mod flow;
mod meanings;
mod memory;
mod values;

use zsim_ir::{
    Builder, Callee, Data, Function, Inlining, Linkage, Module, Scalar, Symbol, SymbolKind, Terminator, Type, Value,
};
use zsim_isa::Machine;

use super::Dice;

/// The size of each array, which is a power of two.
const ARRAY_BYTES: u32 = 128;
const OUT_BYTES: u32 = 1024;

/// What the functions of one program share.
struct Program<'a> {
    machine: &'a Machine,
    dice: &'a mut Dice,
    types: Vec<Type>,
    steps: Vec<(u32, flow::Construct)>,
    /// Each with the type of its address.
    arrays: Vec<(Symbol, Type)>,
    out: Symbol,
    out_used: u32,
    /// Each with its parameters and results.
    functions: Vec<(Symbol, Vec<Type>, Vec<Type>)>,
}

struct Generator<'g, 'a> {
    program: &'g mut Program<'a>,
    build: Builder<'g>,
    /// The values that dominate the current point. Each pointer has half an array ahead of it.
    pool: Vec<Value>,
    /// The values that something depends on.
    used: Vec<Value>,
    loop_depth: u32,
    steps_left: u32,
}

fn choose_types(machine: &Machine, dice: &mut Dice) -> Vec<Type> {
    let lanes = |lane: Type, lanes| lane.with_lanes(lanes);
    let odd = Type::int(dice.between(2..=72));
    let common = [Type::I8, Type::I16, Type::I32, Type::I64, Type::I64, Type::int(24), Type::F32, Type::F64, odd];
    let vectors =
        [lanes(Type::I32, 4), lanes(Type::F32, 4), lanes(Type::F64, 2), lanes(Type::I32, 8), lanes(Type::F32, 8)];
    let rare = [
        Type::int(128),
        Type::int(48),
        lanes(Type::I8, 4),
        lanes(Type::I16, 8),
        lanes(Type::I64, 2),
        lanes(Type::F32, 3),
    ];
    let mut types = vec![machine.model.word(), machine.model.word(), Type::BOOL, Type::PTR];
    types.extend((0..dice.between(0..=3)).map(|_| dice.pick(&common)));
    types.extend(dice.percent(if machine.registers.vector > 0 { 30 } else { 5 }).then(|| dice.pick(&vectors)));
    types.extend(dice.percent(10).then(|| dice.pick(&rare)));
    types
}

pub fn program(machine: &Machine, dice: &mut Dice) -> Module {
    let mut module = Module::new(machine.model);
    let mut variable = |name: &str, space: u8, size: u32, bytes: Vec<u8>| {
        let symbol = module.declare(name, SymbolKind::Data { space });
        module.data[symbol] = Some(Box::new(Data { size, align: 16, bytes, ..Data::default() }));
        (symbol, Type::scalar(Scalar::Ptr(space)))
    };
    let out = variable("out", 0, OUT_BYTES, Vec::new()).0;
    let other_space = machine.regions.iter().filter(|region| !region.read_only).map(|region| region.space).max();
    let arrays = [("a", 0), ("b", other_space.unwrap_or(0))].map(|(name, space)| {
        let word =
            |dice: &mut Dice| if dice.percent(25) { (dice.float() as f32).to_bits() } else { dice.integer(32) as u32 };
        variable(name, space, ARRAY_BYTES, (0..ARRAY_BYTES / 4).flat_map(|_| word(dice).to_le_bytes()).collect())
    });
    let (types, steps) = (choose_types(machine, dice), dice.swarm(&flow::STEPS));
    let mut program =
        Program { machine, dice, types, steps, arrays: arrays.into(), out, out_used: 0, functions: Vec::new() };
    for number in 0..program.dice.between(0..=2) {
        let symbol = module.declare(&format!("f{number}"), SymbolKind::Function);
        let [params, results] = [[0, 1, 2, 3, 5, 10], [0, 1, 1, 1, 1, 2]].map(|counts| {
            (0..program.dice.pick(&counts)).map(|_| program.dice.pick(&program.types)).collect::<Vec<_>>()
        });
        let results: Vec<Type> = results.into_iter().filter(|ty| !ty.is_pointer()).collect();
        let mut function = program.function(&params, &results, false);
        function.inlining = program.dice.pick(&[Inlining::Never, Inlining::Never, Inlining::Auto]);
        module.symbols[symbol].linkage = program.dice.pick(&[Linkage::Internal, Linkage::External]);
        module.functions[symbol] = Some(Box::new(function));
        program.functions.push((symbol, params, results));
    }
    let main = module.declare("main", SymbolKind::Function);
    module.functions[main] = Some(Box::new(program.function(&[], &[machine.model.word()], true)));
    module
}

impl Program<'_> {
    fn function(&mut self, params: &[Type], results: &[Type], is_main: bool) -> Function {
        let mut function = Function::new(params, results);
        let pool = (0..params.len()).map(|index| function.param(index)).collect();
        let (build, steps_left) = (Builder::new(&mut function, self.machine.model), self.dice.between(4..=30));
        let mut generator = Generator { program: self, build, pool, used: Vec::new(), loop_depth: 0, steps_left };
        generator.frame();
        while generator.steps_left > 0 {
            generator.step();
        }
        if is_main {
            (0..generator.program.functions.len()).for_each(|callee| generator.call(callee));
        }
        let values = results.iter().map(|&ty| generator.value(ty)).collect();
        generator.observe_unused(0);
        generator.build.terminate(Terminator::Return(values));
        function
    }
}

impl Generator<'_, '_> {
    fn dice(&mut self) -> &mut Dice {
        self.program.dice
    }

    fn any_type(&mut self) -> Type {
        self.program.dice.pick(&self.program.types)
    }

    fn call(&mut self, callee: usize) {
        let (symbol, params, results) = self.program.functions[callee].clone();
        let args: Vec<Value> = params.iter().map(|&ty| self.value(ty)).collect();
        let callee = self.build.function.leaf(zsim_ir::Leaf::Symbol(symbol, 0), Type::PTR);
        self.pool.extend(self.build.call(Callee::Function(callee), &args, &results));
    }
}
