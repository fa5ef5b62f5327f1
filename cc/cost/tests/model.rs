//! Each figure follows from the machine file: z32 has latencies of 2 for a load, 3 for a load of an address and
//! 16 for a division, and loses 2 cycles at a taken jump.

use zsim_cost::{CYCLE, CostModel, Estimate};
use zsim_ir::analysis::{Cfg, Dominators, Frequencies, Loops};
use zsim_ir::{Block, Function, Module, Op, Type, text};
use zsim_isa::Machine;

fn machine(changes: &str) -> Machine {
    Machine::parse("test.toml", &format!("extends = \"z32\"\n{changes}"), &[]).unwrap()
}

fn parse(machine: &Machine, source: &str) -> Module {
    text::read("test.zir", source.as_bytes(), machine.model).unwrap()
}

fn only_function(module: &Module) -> &Function {
    module.defined_functions().next().unwrap().1
}

#[test]
fn a_load_takes_the_latency_of_its_class() {
    let latencies = |changes: &str| {
        let machine = machine(changes);
        let module = parse(&machine, "function @f(ptr %p) {\n%word = load i32 %p\n%address = load ptr %p\nret\n}");
        let (model, function) = (CostModel::new(&machine), only_function(&module));
        Vec::from_iter(
            function.blocks[Function::ENTRY].body.iter().map(|&load| model.instruction(function, load).latency),
        )
    };
    assert_eq!(latencies(""), [2, 3]);
    assert_eq!(latencies("latency.load = 9"), [9, 3]);
}

#[test]
fn vector_registers_do_not_depend_on_float_arithmetic() {
    let model = CostModel::new(&machine("remove = [\"fadd\", \"fsub\", \"fmad\"]"));
    let lanes = Type::I32.with_lanes(4);
    assert_eq!(model.registers(lanes), 1);
    assert_eq!(model.registers(Type::I32.with_lanes(16)), 4);
    assert_eq!(model.operation(Op::Add, lanes, lanes), Estimate::simple(1));
    assert_eq!(model.operation(Op::FMul, Type::F64, Type::F64).latency, 3);
    assert_eq!(model.operation(Op::FAdd, Type::F64, Type::F64), model.support_routine());
}

#[test]
fn without_vector_registers_floats_and_lanes_take_words() {
    let model = CostModel::new(&machine("registers.vector = 0"));
    assert_eq!([Type::F64, Type::I32.with_lanes(4)].map(|ty| model.registers(ty)), [2, 4]);
    assert_eq!(model.operation(Op::FMul, Type::F32, Type::F32), model.support_routine());
}

#[test]
fn a_division_is_an_instruction_only_on_words() {
    let model = CostModel::new(&machine(""));
    assert_eq!(model.operation(Op::UDiv, Type::I32, Type::I32).cost(), 16 * CYCLE);
    assert_eq!(model.operation(Op::UDiv, Type::I64, Type::I64), model.support_routine());
}

#[test]
fn branches_pay_the_machines_penalty() {
    let model = CostModel::new(&machine("penalty.taken_branch = 6"));
    assert_eq!((model.taken_branch(), model.branch()), (8 * CYCLE, 5 * CYCLE));
}

#[test]
fn measured_counts_weigh_the_blocks() {
    let machine = machine("");
    let cost_of_division = |divisions: u32| {
        let source = format!(
            "function @f(i32 %a, i1 %c) -> i32 {{
            entry:
                runs 100
                branch %c, slow, done
            slow:
                runs {divisions}
                %q = udiv i32 1000, %a
                jump done
            done:
                runs 100
                ret 0
            }}"
        );
        let module = parse(&machine, &source);
        let function = only_function(&module);
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let frequencies = Frequencies::of_function(function, &module.symbols, &cfg, &loops);
        CostModel::new(&machine).expected_cost(function, &[Block::from_u32(1)], &frequencies)
    };
    assert_eq!(cost_of_division(25), (4 * CYCLE) as f32);
    assert_eq!(cost_of_division(75), (12 * CYCLE) as f32);
}
