//! The types of generated C, and the range of values that an expression can have.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Bool,
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Integer {
    pub rank: Rank,
    pub signed: bool,
    /// The width of `int`.
    word_bits: u32,
}

/// The least and the greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range(pub i128, pub i128);

impl Range {
    pub fn of_bits(bits: u32, signed: bool) -> Range {
        if signed { Range(-(1 << (bits - 1)), (1 << (bits - 1)) - 1) } else { Range(0, (1 << bits) - 1) }
    }

    pub fn within(self, outer: Range) -> bool {
        outer.0 <= self.0 && self.1 <= outer.1
    }

    pub fn contains(self, value: i128) -> bool {
        Range(value, value).within(self)
    }

    pub fn join(self, other: Range) -> Range {
        Range(self.0.min(other.0), self.1.max(other.1))
    }

    /// The results of an operation that is monotonic in each operand.
    pub fn combine(self, other: Range, operation: fn(i128, i128) -> i128) -> Range {
        let corners = [(self.0, other.1), (self.1, other.0), (self.1, other.1)];
        let point = |(a, b)| Range(operation(a, b), operation(a, b));
        corners.into_iter().map(point).fold(point((self.0, other.0)), Range::join)
    }
}

impl Integer {
    pub fn int(word_bits: u32) -> Integer {
        Integer { rank: Rank::Int, signed: true, word_bits }
    }

    pub fn with(self, rank: Rank, signed: bool) -> Integer {
        Integer { rank, signed: signed && rank != Rank::Bool, ..self }
    }

    pub fn unsigned(self) -> Integer {
        self.with(self.rank, false)
    }

    pub fn bits(self) -> u32 {
        [1, 8, 16, self.word_bits, 32, 64][self.rank as usize]
    }

    /// Whether any bytes make a valid value.
    pub fn takes_any_bytes(self) -> bool {
        self.bits().is_power_of_two() && self.rank != Rank::Bool
    }

    pub fn range(self) -> Range {
        Range::of_bits(self.bits(), self.signed)
    }

    pub fn name(self) -> &'static str {
        const SIGNED: [&str; 6] = ["_Bool", "signed char", "short", "int", "long", "long long"];
        const UNSIGNED: [&str; 6] =
            ["_Bool", "unsigned char", "unsigned short", "unsigned", "unsigned long", "unsigned long long"];
        (if self.signed { SIGNED } else { UNSIGNED })[self.rank as usize]
    }

    /// C17 6.3.1.1
    pub fn promoted(self) -> Integer {
        let int = Integer::int(self.word_bits);
        if self.rank >= Rank::Int { self } else { int.with(Rank::Int, self.range().within(int.range())) }
    }

    /// C17 6.3.1.8
    pub fn common(self, other: Integer) -> Integer {
        let (a, b) = (self.promoted(), other.promoted());
        let (high, low) = if a.rank >= b.rank { (a, b) } else { (b, a) };
        high.with(high.rank, high.signed && low.range().within(high.range()))
    }

    /// A constant of this type, or of `int` if it is narrower.
    pub fn literal(self, value: i128) -> String {
        let ty = self.promoted();
        let suffix = format!("{}{}", if ty.signed { "" } else { "u" }, ["", "l", "ll"][ty.rank as usize - 3]);
        match value {
            _ if ty.signed && value == ty.range().0 => format!("({}{suffix} - 1)", value + 1),
            ..0 => format!("({value}{suffix})"),
            _ => format!("{value}{suffix}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Integer(Integer),
    BitField(Integer, u32),
    Float,
    Double,
    Vector(Rc<Type>, u32),
    Array(Rc<Type>, u32),
    /// To the first of at least this many elements.
    Pointer(Rc<Type>, u32),
    Struct(Rc<Struct>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Struct {
    pub tag: String,
    pub packing: Packing,
    /// They are called `m0`, `m1` and so on.
    pub members: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    Plain,
    Packed,
    /// All its members have one size and no padding, so that any can be read after any was written.
    Union,
}

impl Struct {
    /// The members that an initialiser gives, which cover it.
    pub fn initialised(&self) -> &[Type] {
        if self.packing == Packing::Union { &self.members[..1] } else { &self.members }
    }
}

impl Type {
    pub fn is_float(&self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_float() || matches!(self, Type::Integer(_) | Type::BitField(..))
    }

    /// Roughly, for budgets.
    pub fn bytes(&self) -> u32 {
        match self {
            Type::Integer(integer) | Type::BitField(integer, _) => integer.bits().next_power_of_two().div_ceil(8),
            Type::Float | Type::Pointer(..) => 4,
            Type::Double => 8,
            Type::Vector(element, count) | Type::Array(element, count) => element.bytes() * count,
            Type::Struct(record) => record.initialised().iter().map(Type::bytes).sum(),
        }
    }

    /// A declaration of `name`, or the type's own name if that is empty.
    pub fn declare(&self, name: &str) -> String {
        let base = match self {
            Type::Integer(integer) => integer.name().to_owned(),
            Type::BitField(integer, width) => return format!("{} {name} : {width}", integer.name()),
            Type::Float => "float".to_owned(),
            Type::Double => "double".to_owned(),
            Type::Vector(element, lanes) => format!("{}_x{lanes}", element.declare("").replace(' ', "_")),
            Type::Array(element, length) => return element.declare(&format!("{name}[{length}]")),
            Type::Pointer(target, _) => return target.declare(&format!("*{name}")),
            Type::Struct(record) if record.packing == Packing::Union => format!("union {}", record.tag),
            Type::Struct(record) => format!("struct {}", record.tag),
        };
        if name.is_empty() { base } else { format!("{base} {name}") }
    }
}

/// An integer expression, whose text needs no parentheses as an operand.
#[derive(Clone)]
pub(super) struct Expression {
    pub text: String,
    pub ty: Integer,
    pub range: Range,
}

impl Expression {
    pub fn new(text: String, ty: Integer) -> Expression {
        Expression { text, ty, range: ty.range() }
    }

    /// With a range that is known unless it would wrap.
    pub fn bounded(text: String, ty: Integer, range: Range) -> Expression {
        Expression { text, ty, range: if range.within(ty.range()) { range } else { ty.range() } }
    }

    pub fn constant(ty: Integer, value: i128) -> Expression {
        Expression::bounded(ty.literal(value), ty.promoted(), Range(value, value))
    }

    pub fn cast(self, ty: Integer) -> Expression {
        if ty == self.ty { self } else { Expression::bounded(format!("({}){}", ty.name(), self.text), ty, self.range) }
    }

    /// The range after an implicit conversion.
    pub fn range_as(&self, ty: Integer) -> Range {
        if self.range.within(ty.range()) { self.range } else { ty.range() }
    }
}
