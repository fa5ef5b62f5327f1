//! Makes C programs that are well defined for one machine's type sizes.
//!
//! A program folds its values into `hash`, and writes that with a host call. Only a hosted one uses the C library.
//! Each one draws its own mix of types, operators and statements. The text has one statement to a line and
//! parentheses round every operation, which is what the shrinker works on.

mod assembly;
mod crowded;
mod expression;
mod function;
mod guarded;
mod idioms;
mod kernels;
mod library;
mod long_jumps;
mod loops;
mod place;
mod records;
mod retyping;
mod statement;
mod types;
mod vectors;

use function::Signature;
use place::Variable;
use types::{Expression, Integer, Rank, Type};
use zsim_isa::Machine;

use super::Dice;
use super::timer::Timer;

/// Sizes, in bytes, that put offsets on either side of the usual limits of immediates.
const LARGE_SIZES: [u32; 5] = [120, 250, 520, 2040, 4100];

const FLOAT_BITS: &str = "static unsigned long bits(double x) { union { double d; unsigned long long u; } t = {x}; \
                          return x != x ? 1 : t.u ^ t.u >> 29; }";

/// What a program dwells on, in place of some of its ordinary statements.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    None,
    Retyping,
    Assembly,
    LongJumps,
    Crowding,
    Kernels,
}

impl Theme {
    fn choose(machine: &Machine, dice: &mut Dice) -> Theme {
        // Crowding tells most where there are banks to spread over, and few registers that loads can reach.
        let is_cramped = machine.banks.count > 1 && machine.banks.memory_registers < 4;
        let crowding = if is_cramped { 50 } else { 10 };
        dice.weighted(&[
            (50, Theme::None),
            (12, Theme::Retyping),
            (14, Theme::Assembly),
            (6, Theme::LongJumps),
            (crowding, Theme::Crowding),
            (if machine.loop_depth > 0 || !machine.slots.is_empty() { 50 } else { 15 }, Theme::Kernels),
        ])
    }
}

struct Generator<'d> {
    machine: &'d Machine,
    dice: &'d mut Dice,
    text: String,
    names: u32,
    int: Integer,
    hash: Integer,
    /// The largest object that there is room for.
    largest: u32,

    // This program's mix.
    ranks: Vec<(u32, Rank)>,
    forms: Vec<(u32, expression::Form)>,
    kinds: Vec<(u32, statement::Kind)>,
    has_floats: bool,
    /// The percentage of floats that are `float`.
    singles: u32,
    depth: u32,

    // What has been declared.
    structs: Vec<Type>,
    vectors: Vec<Type>,
    pointers: Vec<Type>,
    functions: Vec<Signature>,
    /// The function that calls `longjmp` for others, and its work.
    jumper: Option<(String, u32)>,
    scope: Vec<Variable>,
    /// Expressions whose variables are all in scope.
    recent: Vec<Expression>,

    // The function being written.
    is_main: bool,
    is_pure: bool,
    result: Option<Type>,
    nesting: usize,
    lines_left: u32,
    /// How often the current statement can run in one call.
    repeats: u32,
    can_continue: bool,
    work: u32,
}

pub fn program(machine: &Machine, is_hosted: bool, dice: &mut Dice) -> String {
    let int = Integer::int(machine.model.word_bits);
    let ranks =
        [(6, Rank::Int), (2, Rank::Char), (2, Rank::Short), (2, Rank::Long), (2, Rank::LongLong), (1, Rank::Bool)];
    let mut generator = Generator {
        machine,
        text: String::new(),
        names: 0,
        int,
        hash: int.with(dice.pick(&[Rank::Int, Rank::Int, Rank::Long]), false),
        largest: machine.stack_bytes / 24,
        ranks: dice.swarm(&ranks),
        forms: dice.swarm(&expression::FORMS),
        kinds: dice.swarm(&statement::KINDS),
        has_floats: dice.percent(if machine.registers.vector > 0 { 35 } else { 12 }),
        singles: dice.pick(&[0, 50, 100, 100]),
        depth: dice.pick(&[1, 2, 2, 3]),
        structs: Vec::new(),
        vectors: Vec::new(),
        pointers: Vec::new(),
        functions: Vec::new(),
        jumper: None,
        scope: Vec::new(),
        recent: Vec::new(),
        is_main: false,
        is_pure: false,
        result: None,
        nesting: 0,
        lines_left: 0,
        repeats: 1,
        can_continue: false,
        work: 0,
        dice,
    };
    if is_hosted {
        generator.kinds.push((10, statement::Kind::Strings));
        library::HEADERS.iter().for_each(|header| generator.line(&format!("#include <{header}>")));
    }
    let theme = Theme::choose(machine, generator.dice);
    // Without vector registers, each operation on a wide vector is a long run of code.
    let wide_chance = if machine.registers.vector > 0 { 15 } else { 4 };
    let has_wide_vectors = theme == Theme::Crowding && generator.dice.percent(wide_chance);
    generator.declare_vectors(has_wide_vectors);
    generator.declare_records();
    generator.declare_globals();
    let lines = generator.introduce(theme);
    let functions = generator.dice.between(1..=3).min(lines);
    for _ in 0..functions {
        let lines = generator.dice.between(1..=lines / functions);
        generator.function(lines);
    }
    generator.main();
    generator.text
}

impl Generator<'_> {
    /// Writes what a theme needs. Gives the number of statements that are left for ordinary functions.
    fn introduce(&mut self, theme: Theme) -> u32 {
        match theme {
            Theme::None => 16,
            Theme::Retyping => {
                self.retyping_functions();
                0
            }
            Theme::Assembly => {
                self.define_vector(&self.register_vector());
                self.kinds.push((25, statement::Kind::Assembly));
                10
            }
            Theme::LongJumps => {
                self.jumping_function();
                self.kinds.push((25, statement::Kind::LongJump));
                8
            }
            Theme::Kernels => {
                self.kinds.push((40, statement::Kind::Kernel));
                4
            }
            Theme::Crowding => {
                self.declare_word_array();
                self.crowded_function();
                0
            }
        }
    }

    fn line(&mut self, text: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.nesting).chain([text, "\n"]));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn integer_type(&mut self) -> Integer {
        self.int.with(self.dice.weighted(&self.ranks), self.dice.percent(50))
    }

    fn arithmetic_type(&mut self) -> Type {
        match self.has_floats && self.dice.percent(40) {
            true if self.dice.percent(self.singles) => Type::Float,
            true => Type::Double,
            false => Type::Integer(self.integer_type()),
        }
    }

    /// What a register can hold.
    fn scalar_type(&mut self) -> Type {
        let special = match self.dice.between(0..=9) {
            0 | 1 => self.dice.pick_any(&self.pointers),
            2..=4 => self.dice.pick_any(&self.vectors),
            _ => None,
        };
        special.cloned().unwrap_or_else(|| self.arithmetic_type())
    }

    fn aggregate_type(&mut self, may_be_large: bool) -> Type {
        let record = self.dice.pick_any(&self.structs).filter(|_| self.dice.percent(40)).cloned();
        let vector = self.dice.pick_any(&self.vectors).filter(|_| self.dice.percent(30)).cloned();
        let element = match record {
            Some(record) if record.bytes() > 48 || self.dice.percent(50) => return record,
            record => record.or(vector).unwrap_or_else(|| self.arithmetic_type()),
        };
        let length = match self.dice.between(0..=9) {
            0 if may_be_large => self.dice.pick(&LARGE_SIZES).min(self.largest) / element.bytes(),
            1 if element.bytes() <= 8 => {
                let row = Type::Array(element.into(), self.dice.between(2..=6));
                return Type::Array(row.into(), self.dice.between(2..=5));
            }
            _ => self.dice.between(3..=24).min(self.largest / element.bytes()),
        };
        Type::Array(element.into(), length.max(2))
    }

    fn declare_globals(&mut self) {
        self.line(&format!("{} hash;", self.hash.name()));
        if self.has_floats {
            self.line(FLOAT_BITS);
        }
        let mut regions = self.machine.regions.iter();
        let space = regions.find(|region| region.space != 0 && !region.read_only).map(|region| region.space);
        for number in 0..self.dice.between(4..=8) {
            let ty = match self.scalar_type() {
                _ if number % 2 == 1 => self.aggregate_type(true),
                Type::Pointer(..) => self.arithmetic_type(),
                ty => ty,
            };
            let (name, initialiser) = (self.name("g"), self.initialiser(&ty));
            let qualifier = match (self.dice.between(0..=11), space) {
                (0, _) if ty.is_arithmetic() => "volatile ".to_owned(),
                (1, _) => "const ".to_owned(),
                (2..=4, Some(space)) => format!("__attribute__((address_space({space}))) "),
                _ => String::new(),
            };
            let storage = self.dice.pick(&["", "static "]);
            self.line(&format!("{storage}{qualifier}{} = {initialiser};", ty.declare(&name)));
            let (fixed, addressable) = (qualifier == "const ", qualifier.is_empty());
            if let Type::Array(element, length) = &ty
                && addressable
                && statement::is_assignable(element)
            {
                let reach = if self.dice.percent(40) { 1 } else { self.dice.between(1..=*length) };
                self.pointers.push(Type::Pointer(element.clone(), reach));
                if self.dice.percent(20) {
                    let (pointer, pointer_name) = (Type::Pointer(element.clone(), reach), self.name("g"));
                    self.line(&format!("{} = {name} + {};", pointer.declare(&pointer_name), length - reach));
                    self.scope.push(Variable { is_global: true, ..Variable::local(&pointer_name, pointer) });
                }
            }
            self.scope.push(Variable { fixed, addressable, is_global: true, ..Variable::local(&name, ty) });
        }
    }

    fn main(&mut self) {
        (self.is_main, self.is_pure, self.work) = (true, false, 0);
        let timer = Timer::choose(self.machine, self.dice);
        self.text.extend(timer.as_ref().map(Timer::in_c));
        self.block("int main(void)", "}", |this| {
            if timer.is_some() {
                this.line("start_timer();");
            }
            let globals = this.scope.clone();
            for callee in this.functions.clone().iter().rev() {
                for _ in 0..if callee.work < 300 { this.dice.between(1..=2) } else { 1 } {
                    let call = this.call_of(callee, 1);
                    let Some(ty) = &callee.result else {
                        this.line(&format!("{call};"));
                        continue;
                    };
                    let name = this.name("v");
                    this.line(&format!("{} = {call};", ty.declare(&name)));
                    this.observe(&name, ty);
                }
            }
            let lines = this.dice.between(0..=3);
            if lines > 0 {
                this.body(lines);
            }
            globals.iter().filter(|global| !global.fixed).for_each(|global| this.observe(&global.name, &global.ty));
            this.line("__builtin_z_host(1, 1, (__UINTPTR_TYPE__)&hash, sizeof hash);");
            this.line("return 0;");
        });
    }
}
