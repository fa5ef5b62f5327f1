//! Makes statements, one to a line. Loops are in `loops.rs`.

use super::Generator;
use super::expression::exact_range;
use super::place::{Place, Purpose, Variable};
use super::types::{Expression, Range, Type};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Assign,
    Update,
    Observe,
    Declare,
    Swap,
    Call,
    Memory,
    Bytes,
    Overflow,
    Leave,
    If,
    Switch,
    Counted,
    Cursors,
    Pressure,
    Goto,
    VariableArray,
    Strings,
    LongJump,
    Assembly,
    Kernel,
}

pub(super) const KINDS: [(u32, Kind); 17] = [
    (10, Kind::Assign),
    (10, Kind::Update),
    (5, Kind::Observe),
    (4, Kind::Declare),
    (2, Kind::Swap),
    (7, Kind::Call),
    (1, Kind::Memory),
    (1, Kind::Bytes),
    (1, Kind::Overflow),
    (2, Kind::Leave),
    (8, Kind::If),
    (2, Kind::Switch),
    (7, Kind::Counted),
    (5, Kind::Cursors),
    (2, Kind::Pressure),
    (1, Kind::Goto),
    (1, Kind::VariableArray),
];

const MAX_NESTING: usize = 4;

pub(super) fn is_assignable(ty: &Type) -> bool {
    !matches!(ty, Type::Array(..))
}

impl Generator<'_> {
    pub fn statements(&mut self, most: u32) {
        for _ in 0..self.dice.between(1..=most) {
            self.statement();
        }
    }

    /// `header {`, what `body` writes, and `footer`. What the body declares ends with it.
    pub fn block(&mut self, header: &str, footer: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{header} {{").trim_start());
        self.indented(body);
        self.line(footer);
    }

    pub fn indented(&mut self, body: impl FnOnce(&mut Self)) {
        let (variables, recent) = (self.scope.len(), self.recent.len());
        self.nesting += 1;
        body(self);
        self.nesting -= 1;
        self.scope.truncate(variables);
        self.recent.truncate(recent);
    }

    fn statement(&mut self) {
        self.work += self.repeats;
        self.lines_left = self.lines_left.saturating_sub(1);
        let (depth, may_nest) = (self.dice.between(1..=self.depth), self.nesting < MAX_NESTING && self.lines_left > 0);
        let done = match self.dice.weighted(&self.kinds) {
            Kind::Assign => None,
            Kind::Update => self.update(depth),
            Kind::Observe => self.observe_any(depth),
            Kind::Declare => {
                let ty = self.scalar_type();
                self.declare(ty, depth);
                Some(())
            }
            Kind::Kernel => self.kernel(),
            Kind::Swap => self.swap(),
            Kind::Call => self.call_statement(depth),
            Kind::Memory => self.memory(),
            Kind::Bytes => self.copied_bytes(),
            Kind::Strings => self.strings(),
            Kind::Overflow => self.checked_arithmetic(depth),
            Kind::Leave => self.leave(depth),
            Kind::Assembly => self.assembly(),
            _ if !may_nest => None,
            Kind::If => self.conditional(depth),
            Kind::Switch => self.switch(depth),
            Kind::Counted => self.counted_loop(),
            Kind::Cursors => self.cursor_loop(),
            Kind::Pressure => self.pressure(),
            Kind::Goto => self.jumps(),
            Kind::LongJump => self.long_jump(),
            Kind::VariableArray => self.variable_array(),
        };
        if done.is_none()
            && let Some(place) = self.place(Purpose::Write, 1, &is_assignable)
        {
            let value = self.value(&place.ty, depth);
            self.line(&format!("{} = {value};", place.text));
        }
    }

    pub fn declare(&mut self, ty: Type, depth: u32) -> Variable {
        let (name, value) = (self.name("v"), self.value(&ty, depth));
        self.line(&format!("{} = {value};", ty.declare(&name)));
        self.scope.push(Variable::local(&name, ty));
        self.scope[self.scope.len() - 1].clone()
    }

    fn update(&mut self, depth: u32) -> Option<()> {
        let place = self.place(Purpose::Write, 1, &Type::is_arithmetic)?;
        let operand = if place.ty.is_float() { None } else { Some(self.integer(depth)) };
        let text = self.compound_assignment(&place, operand, depth);
        self.line(&format!("{text};"));
        Some(())
    }

    /// `place op= operand`, or with another operand where the operator needs a special one.
    pub fn compound_assignment(&mut self, place: &Place, operand: Option<Expression>, depth: u32) -> String {
        let target = &place.text;
        let Some(operand) = operand else {
            return format!("{target} {}= {}", self.dice.pick(&["+", "+", "-", "*", "/"]), self.float(depth.min(2)));
        };
        let old = self.read(target.clone(), &place.ty, None);
        // A wide bit-field has no agreed type to do arithmetic in.
        let operators: &[&str] = match old.text == *target {
            true => &["+", "+", "+", "-", "-", "*", "^", "^", "&", "|", "/", "%", "<<", ">>", "++"],
            false => &["^", "&", "|"],
        };
        let (operator, promoted) = (self.dice.pick(operators), old.ty.promoted());
        let has_room = |range: Range| !promoted.signed || range.within(promoted.range());
        let operand = match operator {
            "++" if has_room(Range(old.range.0 - 1, old.range.1 + 1)) => {
                return format!("{target}{}", self.dice.pick(&["++", "--"]));
            }
            "<<" if promoted.signed => return format!("{target} ^= {}", operand.text),
            "++" => return format!("{target} += 1{}", promoted.unsigned().literal(0).trim_start_matches('0')),
            "<<" | ">>" => self.shift_count(promoted.bits(), depth - 1),
            "/" | "%" => self.divisor(&old, depth - 1),
            "+" | "-" | "*" => {
                let ty = old.ty.common(operand.ty);
                let fits = exact_range(operator, old.range_as(ty), operand.range_as(ty)).within(ty.range());
                if fits || !ty.signed { operand } else { operand.cast(ty.unsigned()) }
            }
            _ => operand,
        };
        format!("{target} {operator}= {}", operand.text)
    }

    fn observe_any(&mut self, depth: u32) -> Option<()> {
        if self.has_floats && self.dice.percent(30) {
            let value = self.float(depth.min(2));
            self.observe(&value, &Type::Double);
        } else {
            let value = self.integer(depth);
            self.observe(&value.text, &Type::Integer(value.ty));
        }
        Some(())
    }

    /// Folds a value, or some of its parts, into the hash that the program prints.
    pub fn observe(&mut self, text: &str, ty: &Type) {
        let word = match ty {
            Type::Integer(integer) | Type::BitField(integer, _) if integer.bits() > self.hash.bits() => {
                let value = format!("({}){text}", integer.unsigned().name());
                format!("({value} ^ ({value} >> {}))", integer.bits() - self.hash.bits().min(integer.bits() / 2))
            }
            Type::Integer(_) | Type::BitField(..) => text.to_owned(),
            Type::Float | Type::Double => format!("bits({text})"),
            Type::Vector(element, count) | Type::Array(element, count) | Type::Pointer(element, count) => {
                let index = self.dice.between(0..=count - 1);
                return self.observe(&format!("{text}[{index}]"), element);
            }
            Type::Struct(record) => {
                let index = self.dice.between(0..=record.members.len() as u32 - 1);
                return self.observe(&format!("{text}.m{index}"), &record.members[index as usize]);
            }
        };
        // A pure function has a hash of its own, which it returns.
        self.line(&format!("hash = (hash * 5) + ({}){word};", self.hash.name()));
    }

    fn swap(&mut self) -> Option<()> {
        let first = self.place(Purpose::Write, 0, &|ty| is_assignable(ty) && !matches!(ty, Type::BitField(..)))?;
        let second = self.place(Purpose::Write, 0, &|ty| *ty == first.ty)?.text;
        self.line(&format!("{{ {} = {1}; {1} = {second}; {second} = t; }}", first.ty.declare("t"), first.text));
        Some(())
    }

    pub fn call_statement(&mut self, depth: u32) -> Option<()> {
        let is_pure = self.is_pure;
        let (call, result) = self.call(depth.min(2), &|callee| callee.is_pure || !is_pure)?;
        let Some(ty) = result else {
            self.line(&format!("{call};"));
            return Some(());
        };
        let name = self.name("v");
        self.line(&format!("{} = {call};", ty.declare(&name)));
        if self.dice.percent(70) {
            self.observe(&name, &ty);
        }
        self.scope.push(Variable::local(&name, ty));
        Some(())
    }

    fn memory(&mut self) -> Option<()> {
        let (array, element, length) = self.elements(Purpose::Address, 2, &is_assignable).filter(|_| !self.is_pure)?;
        let count = self.dice.between(1..=length.min(24));
        let to = format!("{array} + {}", self.index(length - count + 1, 1));
        let amount = if self.dice.percent(25) { self.below(count + 1, 1).text } else { count.to_string() };
        let size = format!("{amount} * sizeof({})", element.declare(""));
        if self.dice.percent(60) {
            let (from, _, available) = match self.dice.percent(40) {
                true => (array, element, length),
                false => self.elements(Purpose::Address, count, &|ty| *ty == element)?,
            };
            let offset = self.index(available - count + 1, 1);
            self.line(&format!("__builtin_memmove({to}, {from} + {offset}, {size});"));
        } else {
            let takes_any_bytes = matches!(element, Type::Integer(ty) if ty.takes_any_bytes());
            let byte = if takes_any_bytes { self.integer(0).text } else { "0".to_owned() };
            self.line(&format!("__builtin_memset({to}, {byte}, {size});"));
        }
        Some(())
    }

    /// Copies a number to or from the bytes of an array, at any alignment.
    fn copied_bytes(&mut self) -> Option<()> {
        let is_bytes = |ty: &Type| matches!(ty, Type::Integer(ty) if ty.takes_any_bytes());
        let ty = Some(Type::Integer(self.integer_type())).filter(is_bytes)?;
        let (array, element, length) = self.elements(Purpose::Address, ty.bytes(), &is_bytes)?;
        let bytes = format!("(char *){array} + {}", self.index(length * element.bytes() - ty.bytes() + 1, 1));
        let name = self.declare(ty.clone(), 1).name;
        let (to, from) = match self.is_pure || self.dice.percent(50) {
            true => (format!("&{name}"), bytes),
            false => (bytes, format!("&{name}")),
        };
        self.line(&format!("__builtin_memcpy({to}, {from}, sizeof {name});"));
        self.observe(&name, &ty);
        Some(())
    }

    fn checked_arithmetic(&mut self, depth: u32) -> Option<()> {
        let ty = self.integer_type().promoted();
        let [a, b] = [(); 2].map(|()| self.integer(depth - 1).cast(ty).text);
        let (result, operation) = (self.declare(Type::Integer(ty), 0).name, self.dice.pick(&["add", "sub", "mul"]));
        self.line(&format!("hash += __builtin_{operation}_overflow({a}, {b}, &{result});"));
        Some(())
    }

    fn leave(&mut self, depth: u32) -> Option<()> {
        let exit = match self.dice.between(0..=3) {
            0 if !self.is_main => self.return_statement(),
            1 if self.can_continue => "continue;".to_owned(),
            _ if self.repeats > 1 => "break;".to_owned(),
            _ => return None,
        };
        let condition = self.condition(depth.min(2));
        self.line(&format!("if ({condition}) {exit}"));
        Some(())
    }

    fn conditional(&mut self, depth: u32) -> Option<()> {
        let mut condition = self.condition(depth.min(2));
        if self.dice.percent(8) {
            condition = format!("__builtin_expect(!{condition}, {})", self.dice.between(0..=1));
        }
        let most = self.dice.pick(&[1, 1, 3]);
        self.block(&format!("if ({condition})"), "}", |this| this.statements(most));
        if self.dice.percent(45) {
            self.block("else", "}", |this| this.statements(most));
        }
        Some(())
    }

    fn switch(&mut self, depth: u32) -> Option<()> {
        let count = self.dice.pick(&[2, 3, 4, 6, 9]);
        let ty = self.integer_type().promoted();
        let stride = self.dice.pick(&[1, 1, 1, 2, 100]);
        let start = self.constant(ty).range.0.min(ty.range().1 - 32 * stride);
        let selector = self.below(count + 2, depth - 1).cast(ty).text;
        let selector = match (start, stride) {
            _ if self.dice.percent(15) => self.integer(depth).cast(ty).text,
            (0, 1) => selector,
            _ => format!("(({selector} * {stride}) + {})", ty.literal(start)),
        };
        // A switch that only picks constants can become a table.
        let target = self.place(Purpose::Write, 0, &Type::is_arithmetic).filter(|_| self.dice.percent(40));
        self.block(&format!("switch ({selector})"), "}", |this| {
            let default = this.dice.between(0..=count + 1);
            for number in 0..count {
                let value = ty.literal(start + i128::from(number) * stride);
                let label = if number == default { "default:".to_owned() } else { format!("case {value}:") };
                let end = if this.dice.percent(75) { " break;" } else { "" };
                match (&target, this.dice.between(0..=9)) {
                    (_, 0) => {}
                    (_, 1) => this.line(&format!("{label};")),
                    (Some(place), _) => {
                        let constant = this.initialiser(&place.ty);
                        this.line(&format!("{label} {} = {constant}; break;", place.text));
                    }
                    (None, _) => this.block(&label, &format!("}}{end}"), Self::statement),
                }
            }
        });
        Some(())
    }

    fn variable_array(&mut self) -> Option<()> {
        let (name, ty) = (self.name("a"), Type::Integer(self.integer_type()));
        let (length, extra) = (self.dice.between(1..=6), self.below(16, 1).text);
        self.block("", "}", |this| {
            this.line(&format!("{}[{length} + {extra}];", ty.declare(&name)));
            this.line(&format!("__builtin_memset({name}, 0, sizeof {name});"));
            this.scope.push(Variable::local(&name, Type::Array(ty.clone().into(), length)));
            this.statements(4);
            this.observe(&name, &Type::Array(ty.into(), length));
        });
        Some(())
    }
}
