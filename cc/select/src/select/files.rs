//! Chooses each value's register file by its uses.
//!
//! Loads, phis, selects and pointer additions can work in several files. Values that such instructions join form
//! a *web*, which takes the file that needs the fewest moves, weighted by how often they would run.

use cranelift_entity::SecondaryMap;
use zsim_cost::{CYCLE, form_cost};
use zsim_ir::{Kind, Leaf, Op, Terminator, Type, Value};
use zsim_isa::{Access, File};
use zsim_mir::Role;

use super::Plan;
use super::calls::ArgumentPlacement;

const FILES: [File; 4] = [File::General, File::Index, File::Modify, File::Vector];

/// For each of `FILES`, what a web would cost there.
type Costs = [f32; 4];

struct Webs<'a> {
    plan: &'a Plan<'a>,
    /// A forest in which each tree is a web.
    parents: Vec<u32>,
    costs: SecondaryMap<Value, Costs>,
    frequency: f32,
}

impl Plan<'_> {
    pub(super) fn choose_files(&mut self, order: &[Value]) {
        let function = self.function;
        let count = function.values.len();
        let mut webs = Webs {
            plan: self,
            parents: (0..count as u32).collect(),
            costs: SecondaryMap::with_capacity(count),
            frequency: 1.0,
        };
        let params: Vec<Value> =
            function.values.keys().filter(|&value| matches!(function.as_leaf(value), Some(Leaf::Param(_)))).collect();
        for &param in &params {
            webs.restrict_by_type(param);
            webs.written_in(param, self.natural_file(param));
        }
        for &value in order {
            webs.frequency = self.frequency(self.facts[value].block);
            webs.instruction(value);
        }
        for &block in self.cfg.reverse_postorder() {
            webs.frequency = self.frequency(block);
            match function.blocks[block].terminator {
                Terminator::Branch { .. } => {}
                Terminator::Switch { value, .. } => webs.read_in(value, File::Modify),
                ref other => other.for_each_operand(|&operand| webs.read_in(operand, self.natural_file(operand))),
            }
        }
        let homes: Vec<File> = params.iter().chain(order).map(|&value| webs.home(value)).collect();
        for (&value, home) in params.iter().chain(order).zip(homes) {
            self.facts[value].home = home;
        }
    }

    pub(super) fn natural_file(&self, value: Value) -> File {
        self.held.get(&value).copied().unwrap_or_else(|| self.target.natural_file(self.function.ty(value)))
    }

    /// The access that moves a value of this type, without a sign.
    pub(super) fn access(&self, address: Value, ty: Type) -> Access {
        let space = if let zsim_ir::Scalar::Ptr(space) = self.function.ty(address).lane { space } else { 0 };
        Access { bytes: self.target.machine.model.size(ty), signed: false, space }
    }

    /// The access that moves a value, which fills whole bytes of its own if it is in a further register.
    pub(super) fn access_to(&self, address: Value, value: Value) -> Access {
        let access = self.access(address, self.function.ty(value));
        match self.held.get(&value) {
            Some(&file) => Access { bytes: self.target.machine.register_bytes(file), ..access },
            None => access,
        }
    }

    /// Whether a value of this type can be stored straight from a file.
    pub(super) fn stores_from(&self, file: File, address: Value, ty: Type) -> bool {
        let is_crowded = file == File::Index && self.target.skeleton.free_index_registers < 2;
        let is_cut = matches!(file, File::Index | File::Modify)
            && self.target.machine.model.bits(ty) != self.target.machine.bits(file);
        !is_crowded && !is_cut && self.target.accesses(false, file, self.access(address, ty))
    }
}

impl Webs<'_> {
    fn root(&mut self, value: Value) -> Value {
        let mut index = value.as_u32() as usize;
        while self.parents[index] as usize != index {
            self.parents[index] = self.parents[self.parents[index] as usize];
            index = self.parents[index] as usize;
        }
        Value::from_u32(index as u32)
    }

    fn charge(&mut self, value: Value, cost: impl Fn(File) -> f32) {
        let root = self.root(value);
        for (total, file) in self.costs[root].iter_mut().zip(FILES) {
            *total += cost(file);
        }
    }

    fn forbid(&mut self, value: Value, is_forbidden: impl Fn(File) -> bool) {
        self.charge(value, |file| if is_forbidden(file) { f32::INFINITY } else { 0.0 });
    }

    fn restrict_by_type(&mut self, value: Value) {
        let (plan, ty) = (self.plan, self.plan.function.ty(value));
        let model = plan.target.machine.model;
        let crosses = plan.target.crossing.is_some() && model.size(ty) == 4;
        let natural = plan.natural_file(value);
        self.forbid(value, |file| match file {
            _ if file == natural => false,
            File::General => natural == File::Vector && !crosses,
            File::Vector => ty.is_pointer() || !crosses,
            _ => natural == File::Vector || model.bits(ty) != model.pointer_bits,
        });
    }

    fn read_in(&mut self, value: Value, wanted: File) {
        let (target, frequency) = (self.plan.target, self.frequency);
        self.charge(self.plan.source(value), |file| frequency * target.move_cost(wanted, file) as f32);
    }

    fn written_in(&mut self, value: Value, given: File) {
        let (target, frequency) = (self.plan.target, self.frequency);
        self.charge(value, |file| frequency * target.move_cost(file, given) as f32);
    }

    fn join(&mut self, value: Value, other: Value) {
        let (value, other) = (self.plan.source(value), self.plan.source(other));
        if self.plan.is_remade(other) || self.plan.is_remade(value) {
            let frequency = self.frequency;
            return self.charge(value, |file| if file == File::Vector { frequency * CYCLE as f32 } else { 0.0 });
        }
        let (root, absorbed) = (self.root(value), self.root(other));
        if root != absorbed {
            self.parents[absorbed.as_u32() as usize] = root.as_u32();
            let costs = self.costs[absorbed];
            self.costs[root].iter_mut().zip(costs).for_each(|(total, cost)| *total += cost);
        }
    }

    fn instruction(&mut self, value: Value) {
        let (plan, frequency) = (self.plan, self.frequency);
        let (function, target) = (plan.function, plan.target);
        let ty = function.ty(value);
        if plan.aliased(value).is_some() || (plan.facts[value].is_absorbed && ty != Type::BOOL) {
            return;
        }
        if !ty.is_void() && ty != Type::BOOL {
            self.restrict_by_type(value);
        }
        // A select needs two registers at once, and so may the copies for a phi.
        let is_crowded = |file| match file {
            File::Index => target.skeleton.free_index_registers < 2,
            _ => target.machine.count(file) < 2,
        };
        match *function.kind(value) {
            Kind::Load { address, .. } => {
                self.read_in(plan.address(address).0, File::Index);
                let form =
                    |file| target.skeleton.find(Role::access(target.machine, true, file, plan.access(address, ty)));
                let lacking = |file| if file == plan.natural_file(value) { 0.0 } else { f32::INFINITY };
                self.charge(value, |file| {
                    form(file).map_or(lacking(file), |form| frequency * form_cost(target.machine.form(form)) as f32)
                });
            }
            Kind::Store { address, value: stored, .. } => {
                self.read_in(plan.address(address).0, File::Index);
                let (ty, natural) = (function.ty(stored), plan.natural_file(stored));
                let moves = |file| {
                    if file == natural || plan.stores_from(file, address, ty) {
                        0
                    } else {
                        target.move_cost(natural, file)
                    }
                };
                self.charge(plan.source(stored), |file| frequency * moves(file) as f32);
            }
            Kind::Phi(ref entries) => {
                entries
                    .iter()
                    .filter(|entry| plan.cfg.is_reachable(entry.0))
                    .for_each(|entry| self.join(value, entry.1));
                self.forbid(value, is_crowded);
            }
            Kind::Op(Op::Select, [condition, then, otherwise], _) if function.ty(condition) == Type::BOOL => {
                [then, otherwise].into_iter().for_each(|arm| self.join(value, arm));
                self.forbid(value, is_crowded);
            }
            Kind::PtrAdd(pointer, offset) => {
                self.join(value, pointer);
                self.read_in(offset, File::Modify);
                let is_variable = function.as_constant(offset).is_none();
                self.charge(value, |file| match file {
                    File::Index => frequency * f32::from(u8::from(is_variable)) * CYCLE as f32,
                    File::General if !plan.has_narrow_pointers() => 0.0,
                    _ => frequency * (4 * CYCLE) as f32,
                });
            }
            Kind::Op(op, [left, right, _], _) if op.is_compare() && function.ty(left).is_pointer() => {
                self.join(left, right);
                let compares = |file| file == File::Index || (file == File::General && !plan.has_narrow_pointers());
                for pointer in [left, right] {
                    self.charge(
                        plan.source(pointer),
                        |file| if compares(file) { 0.0 } else { frequency * CYCLE as f32 },
                    );
                }
            }
            Kind::Op(_, _, _) if plan.extended_load(value).is_some() => self.written_in(value, File::General),
            Kind::Op(op, args, _) => {
                let from = function.ty(args[0]);
                let converts = ty.lane_type().is_float() != from.lane_type().is_float();
                let native = if converts { target.native(op, ty, from) } else { None };
                for &arg in args[..op.arity()].iter().filter(|&&arg| function.ty(arg).lane != Type::BOOL.lane) {
                    self.read_in(arg, native.map_or(plan.natural_file(arg), |native| native.reads));
                }
                if ty != Type::BOOL {
                    self.written_in(value, native.map_or(plan.natural_file(value), |native| native.writes));
                }
            }
            Kind::Call(ref call) => {
                if let zsim_ir::Callee::Function(callee) = call.callee {
                    self.read_in(callee, File::Index);
                }
                for (index, &arg) in call.args.iter().enumerate() {
                    if let ArgumentPlacement::Anywhere(file) | ArgumentPlacement::In(file) = plan.argument(call, index)
                    {
                        self.read_in(arg, file);
                    }
                }
            }
            Kind::Alloca { size: operand, .. } | Kind::StackRestore(operand) => {
                self.read_in(operand, plan.natural_file(operand))
            }
            _ => {}
        }
        if let Some(ArgumentPlacement::Anywhere(file) | ArgumentPlacement::In(file)) = plan.result(value) {
            self.written_in(value, file);
        }
    }

    /// For an operation that a form will cover, this is only where its result is wanted.
    fn home(&mut self, value: Value) -> File {
        let (plan, natural) = (self.plan, self.plan.natural_file(value));
        let root = self.root(value);
        let costs = self.costs[root];
        let preferred = if natural == File::Vector { 3 } else { 0 };
        let best = FILES
            [(0..FILES.len()).fold(preferred, |best, index| if costs[index] < costs[best] { index } else { best })];
        match plan.result(value) {
            Some(ArgumentPlacement::In(file)) => file,
            // A plain copy cannot reach or leave a vector register.
            Some(ArgumentPlacement::Anywhere(file)) if (file == File::Vector) != (best == File::Vector) => file,
            _ if matches!(natural, File::Predicate | File::Further(_)) => natural,
            _ if plan.extended_load(value).is_some() => File::General,
            _ => best,
        }
    }
}
