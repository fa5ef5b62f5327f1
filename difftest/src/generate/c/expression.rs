//! Makes expressions that have no side effects and are defined for all values of their variables.
//!
//! Each integer expression knows its range. Signed arithmetic is used where the ranges show that it cannot
//! overflow; elsewhere the operands are narrowed, or the arithmetic is unsigned.

use super::Generator;
use super::place::Purpose;
use super::types::{Expression, Integer, Range, Rank, Type};

#[derive(Clone, Copy)]
pub(super) enum Form {
    Arithmetic,
    Bitwise,
    Shift,
    Division,
    Unary,
    Truth,
    Choice,
    Cast,
    Idiom,
    Algebra,
    Guarded,
    FromFloat,
    Call,
}

pub(super) const FORMS: [(u32, Form); 13] = [
    (10, Form::Arithmetic),
    (6, Form::Bitwise),
    (4, Form::Shift),
    (2, Form::Division),
    (2, Form::Unary),
    (3, Form::Truth),
    (3, Form::Choice),
    (3, Form::Cast),
    (3, Form::Idiom),
    (4, Form::Algebra),
    (2, Form::Guarded),
    (2, Form::FromFloat),
    (1, Form::Call),
];

pub(super) const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

/// The range of `+`, `-` or `*`, were there no overflow.
pub(super) fn exact_range(operator: &str, left: Range, right: Range) -> Range {
    match operator {
        "+" => left.combine(right, i128::saturating_add),
        "-" => left.combine(right, i128::saturating_sub),
        _ => left.combine(right, i128::saturating_mul),
    }
}

impl Generator<'_> {
    pub fn constant(&mut self, ty: Integer) -> Expression {
        let bits = self.dice.integer(ty.bits());
        Expression::constant(ty, if ty.signed { zsim_isa::signed(bits, ty.bits()) } else { bits as i128 })
    }

    pub fn leaf(&mut self, depth: u32) -> Expression {
        let is_integer = |ty: &Type| matches!(ty, Type::Integer(_) | Type::BitField(..));
        match self.place(Purpose::Read, depth, &is_integer).filter(|_| self.dice.percent(92)) {
            Some(place) => self.read(place.text, &place.ty, place.range),
            None => self.any_constant(),
        }
    }

    fn any_constant(&mut self) -> Expression {
        let ty = if self.dice.percent(60) { self.int } else { self.integer_type() };
        self.constant(ty)
    }

    /// The value of an integer object.
    pub fn read(&self, text: String, ty: &Type, range: Option<Range>) -> Expression {
        match *ty {
            Type::Integer(ty) => Expression::bounded(text, ty, range.unwrap_or(ty.range())),
            Type::BitField(ty, width) if width < self.int.bits() && ty.rank <= Rank::Int => {
                Expression::bounded(text, self.int, Range::of_bits(width, ty.signed))
            }
            // Compilers disagree on the type of a wide bit-field.
            Type::BitField(ty, width) => {
                Expression::bounded(format!("({}){text}", ty.name()), ty, Range::of_bits(width, ty.signed))
            }
            _ => Expression::bounded(format!("({text} > 1)"), self.int, Range(0, 1)),
        }
    }

    /// A second operand, which is often a constant.
    pub fn right_operand(&mut self, depth: u32) -> Expression {
        if self.dice.percent(35) { self.any_constant() } else { self.integer(depth) }
    }

    pub fn integer(&mut self, depth: u32) -> Expression {
        if depth == 0 || self.dice.percent(20) {
            return self.leaf(depth);
        }
        // Repeats give value numbering, and the rules that match one operand twice, something to find.
        if let Some(earlier) = self.dice.pick_any(&self.recent).filter(|_| self.dice.percent(12)) {
            return earlier.clone();
        }
        let expression = self.operation(depth - 1);
        if expression.text.len() < 60 {
            self.recent.push(expression.clone());
        }
        expression
    }

    fn operation(&mut self, depth: u32) -> Expression {
        match self.dice.weighted(&self.forms) {
            Form::Arithmetic => {
                let (operator, left, right) =
                    (self.dice.pick(&["+", "+", "-", "*"]), self.integer(depth), self.right_operand(depth));
                if self.dice.percent(10) {
                    self.arithmetic(operator, right, left)
                } else {
                    self.arithmetic(operator, left, right)
                }
            }
            Form::Bitwise => {
                let (operator, left, right) =
                    (self.dice.pick(&["&", "|", "^", "^"]), self.integer(depth), self.right_operand(depth));
                let ty = left.ty.common(right.ty);
                let (a, b) = (left.range_as(ty), right.range_as(ty));
                let range = match operator {
                    "&" if b.0 >= 0 => Range(0, b.1),
                    _ if a.0 >= 0 && b.0 >= 0 => Range(0, 2 * a.1.max(b.1)),
                    _ => ty.range(),
                };
                Expression::bounded(format!("({} {operator} {})", left.text, right.text), ty, range)
            }
            Form::Shift => self.shift(depth),
            Form::Division => {
                let left = self.integer(depth);
                let (operator, right) = (self.dice.pick(&["/", "%"]), self.divisor(&left, depth));
                let ty = left.ty.common(right.ty);
                let Range(low, high) = left.range_as(ty);
                let most = high.max(-low);
                let range = Range(if ty.signed { -most } else { 0 }, most);
                Expression::bounded(format!("({} {operator} {})", left.text, right.text), ty, range)
            }
            Form::Unary => {
                let (operator, operand) = (self.dice.pick(&["-", "~"]), self.integer(depth));
                let ty = operand.ty.promoted();
                let operand = if operator == "-" && operand.range.0 == ty.range().0 {
                    operand.cast(ty.unsigned())
                } else {
                    operand
                };
                let (Range(low, high), less) = (operand.range, i128::from(operator == "~"));
                Expression::bounded(
                    format!("({operator}{})", operand.text),
                    operand.ty.promoted(),
                    Range(-high - less, -low - less),
                )
            }
            Form::Truth => Expression::bounded(self.comparison(depth), self.int, Range(0, 1)),
            Form::Choice => {
                let (condition, then, otherwise) =
                    (self.condition(depth), self.integer(depth), self.right_operand(depth));
                choice(&condition, &then, &otherwise)
            }
            Form::Cast => self.integer(depth).cast(self.integer_type()),
            Form::Idiom => self.idiom(depth),
            Form::Algebra => self.algebra(),
            Form::Guarded => self.guarded(depth).unwrap_or_else(|| self.leaf(depth)),
            Form::FromFloat => self.truncated_float().unwrap_or_else(|| self.leaf(depth)),
            Form::Call => {
                match self.call(depth, &|callee| callee.is_pure && matches!(callee.result, Some(Type::Integer(_)))) {
                    Some((text, Some(Type::Integer(ty)))) => Expression::new(text, ty),
                    _ => self.leaf(depth),
                }
            }
        }
    }

    pub fn arithmetic(&mut self, operator: &str, mut left: Expression, mut right: Expression) -> Expression {
        let mut may_narrow = self.dice.percent(45);
        loop {
            let ty = left.ty.common(right.ty);
            let range = exact_range(operator, left.range_as(ty), right.range_as(ty));
            if !ty.signed || range.within(ty.range()) {
                return Expression::bounded(format!("({} {operator} {})", left.text, right.text), ty, range);
            } else if std::mem::take(&mut may_narrow) {
                let bits = if operator == "*" { ty.bits() / 2 } else { ty.bits() - 2 };
                (left, right) = (self.narrowed(left, bits), self.narrowed(right, bits));
            } else {
                left = left.cast(ty.unsigned());
            }
        }
    }

    /// An expression of the same type that fits in this many signed bits.
    fn narrowed(&mut self, value: Expression, bits: u32) -> Expression {
        let ty = value.ty.promoted();
        if value.range.within(Range::of_bits(bits, true)) {
            value
        } else if self.dice.percent(50) {
            let rank = if bits >= 32 {
                Rank::Long
            } else if bits >= 16 {
                Rank::Short
            } else {
                Rank::Char
            };
            value.cast(ty.with(rank, true)).cast(ty)
        } else {
            let count = (ty.bits() + 1).saturating_sub(bits).min(ty.bits() - 1);
            Expression::bounded(
                format!("({} >> {count})", value.text),
                ty,
                Range(value.range.0 >> count, value.range.1 >> count),
            )
        }
    }

    pub fn shift_count(&mut self, bits: u32, depth: u32) -> Expression {
        match self.dice.between(0..=9) {
            0..=2 => self.below(bits, depth),
            3 | 4 => Expression::constant(
                self.int,
                (self.dice.pick(&[8, 15, 16, 23, 24, 31, 32, 33, 63]).min(bits - 1)).into(),
            ),
            _ => Expression::constant(self.int, self.dice.between(1..=bits - 1).into()),
        }
    }

    fn shift(&mut self, depth: u32) -> Expression {
        let value = self.integer(depth);
        let ty = value.ty.promoted();
        let count = self.shift_count(ty.bits(), depth);
        if self.dice.percent(50) {
            let range = value.range.combine(count.range, |value, count| value >> count);
            return Expression::bounded(format!("({} >> {})", value.text, count.text), ty, range);
        }
        let range = value.range.combine(count.range, |value, count| value.saturating_mul(1 << count));
        let value = if range.within(Range(0, ty.range().1)) { value } else { value.cast(ty.unsigned()) };
        Expression::bounded(format!("({} << {})", value.text, count.text), value.ty.promoted(), range)
    }

    /// Never zero, and never -1 unless the dividend allows it.
    pub fn divisor(&mut self, dividend: &Expression, depth: u32) -> Expression {
        if self.dice.percent(60) {
            let constant = self.any_constant();
            let is_safe = !matches!(constant.range.0, -1 | 0);
            return if is_safe {
                constant
            } else {
                Expression::constant(self.int, self.dice.pick(&[3, 7, 10, -5, 1000]))
            };
        }
        let value = self.integer(depth);
        let (ty, common) = (value.ty.promoted(), dividend.ty.common(value.ty));
        let could_overflow = common.signed && dividend.range.contains(common.range().0) && value.range.0 < 0;
        Expression::new(
            if could_overflow { format!("(({} | 2) & -2)", value.text) } else { format!("({} | 1)", value.text) },
            ty,
        )
    }

    fn truncated_float(&mut self) -> Option<Expression> {
        let (value, ty) = (self.place(Purpose::Read, 0, &Type::is_float)?.text, self.integer_type());
        let Range(low, high) = ty.range();
        let text = format!("((({value} >= {low}.0) && ({value} < {}.0)) ? ({}){value} : 1)", high + 1, ty.name());
        Some(Expression::bounded(text, ty.promoted(), ty.range()))
    }

    /// An expression that is 0 or 1.
    fn comparison(&mut self, depth: u32) -> String {
        let operator = self.dice.pick(&COMPARISONS);
        match self.dice.between(0..=12) {
            0..=2 if depth > 0 => {
                let [left, right] = [(); 2].map(|()| self.condition(depth - 1));
                format!("({left} {} {right})", self.dice.pick(&["&&", "||"]))
            }
            3 if depth > 0 => {
                let [left, right] = [(); 2].map(|()| self.comparison(depth - 1));
                format!("({left} {} {right})", self.dice.pick(&["&", "|", "^", "=="]))
            }
            4 => format!("(!{})", self.condition(depth.saturating_sub(1))),
            5 | 6 if self.has_floats => format!("({} {operator} {})", self.float(depth), self.float(depth)),
            7 if let Some((array, _, length)) = self.elements(Purpose::Address, 2, &|_| true) => {
                format!("(({array} + {}) {operator} ({array} + {}))", self.index(length, 1), self.index(length, 1))
            }
            8 => self.related_tests(),
            _ => format!("({} {operator} {})", self.integer(depth).text, self.right_operand(depth).text),
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        match self.dice.between(0..=9) {
            0..=2 => format!("({} & {})", self.integer(depth).text, 1 << self.dice.between(0..=7)),
            3 => self.integer(depth).text,
            _ => self.comparison(depth),
        }
    }

    fn float_constant(&mut self, is_single: bool) -> String {
        if self.dice.percent(8) {
            let (name, argument) = self.dice.pick(&[("nan", "\"\""), ("nan", "\"\""), ("inf", "")]);
            return format!("__builtin_{name}{}({argument})", if is_single { "f" } else { "" });
        }
        let value = self.dice.float();
        if is_single { format!("({:?}f)", value as f32) } else { format!("({value:?})") }
    }

    pub fn float(&mut self, depth: u32) -> String {
        let is_single = self.dice.percent(self.singles);
        let (suffix, name) = if is_single { ("f", "float") } else { ("", "double") };
        let mut operand = || self.float(depth.saturating_sub(1));
        if depth > 0 {
            let (a, b) = (operand(), operand());
            return match self.dice.between(0..=13) {
                0 => format!("(-{a})"),
                1 => format!("__builtin_fabs{suffix}({a})"),
                2 => format!("({a} * {}{suffix})", self.dice.pick(&["2.0", "4.0", "0.5"])),
                3 => format!("(({a} * {b}) + {})", self.float(0)),
                4 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
                5 => format!("({name}){a}"),
                6 => format!("({name}){}", self.integer(depth - 1).text),
                7 => a,
                _ => format!("({a} {} {b})", self.dice.pick(&["+", "+", "-", "-", "*", "*", "/"])),
            };
        }
        match self.place(Purpose::Read, 1, &Type::is_float).filter(|_| self.dice.percent(80)) {
            Some(place) => place.text,
            None => self.float_constant(is_single),
        }
    }

    /// An object of this type, or else a compound literal.
    pub fn object(&mut self, ty: &Type, depth: u32) -> String {
        match self.place(Purpose::Read, depth, &|other| other == ty) {
            Some(place) => place.text,
            None => format!("(({}){})", ty.declare(""), self.initialiser(ty)),
        }
    }

    /// Anything that can be assigned to this type.
    pub fn value(&mut self, ty: &Type, depth: u32) -> String {
        match ty {
            Type::Integer(_) | Type::BitField(..) => self.integer(depth).text,
            Type::Float | Type::Double => self.float(depth.min(2)),
            Type::Vector(element, lanes) => self.vector(ty, element, *lanes, depth.min(2)),
            Type::Pointer(element, length) => self.pointer(element, *length, depth.min(1)),
            Type::Struct(_) | Type::Array(..) => self.object(ty, depth.min(1)),
        }
    }

    /// A constant initialiser.
    pub fn initialiser(&mut self, ty: &Type) -> String {
        let parts: Vec<String> = match ty {
            &Type::Integer(ty) => return self.constant(ty).text,
            &Type::BitField(ty, width) => {
                let Range(low, high) = Range::of_bits(width, ty.signed);
                return ty.literal(self.dice.signed(low..=high));
            }
            Type::Float | Type::Double => return self.float_constant(*ty == Type::Float),
            Type::Pointer(..) => return "0".to_owned(),
            Type::Vector(element, count) | Type::Array(element, count) => {
                (0..(*count).min((96 / element.bytes()).clamp(1, 20))).map(|_| self.initialiser(element)).collect()
            }
            Type::Struct(record) => record.initialised().iter().map(|member| self.initialiser(member)).collect(),
        };
        format!("{{{}}}", parts.join(", "))
    }
}

pub(super) fn choice(condition: &str, then: &Expression, otherwise: &Expression) -> Expression {
    let ty = then.ty.common(otherwise.ty);
    let range = then.range_as(ty).join(otherwise.range_as(ty));
    Expression::bounded(format!("({condition} ? {} : {})", then.text, otherwise.text), ty, range)
}
