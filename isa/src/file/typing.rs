//! Giving types to a meaning.
//!
//! One pass upwards finds each expression's own type, where registers or a suffix such as `sext.i48` fix it.
//! One pass downwards from each result hands the wanted type to what is left: numbers, immediates and
//! conversions. With nothing to go by, a number or an immediate is a word.

use smallvec::SmallVec;
use zsim_diag::{Diagnostic, Span};

use super::expression::Syntax;
use super::operands::Declared;
use super::{Result, fail};
use crate::syntax::INTERRUPT_REGISTERS;
use crate::{File, Machine, Meaning, NodeId, Op, OperandKind, Place, Register, Scalar, Shape, Term, Type, mask};

const MAX_NODES: usize = 1000;

/// What an expression's word refers to.
#[derive(Clone, Copy)]
enum Referent {
    Number,
    Place(Place),
    /// The expression that a `let` names.
    Named(usize),
    Op(Op),
    /// Truncates, zero-extends or does nothing, as the widths need.
    Resize,
}

struct Typer<'a, 'b> {
    machine: &'a Machine,
    syntax: &'a Syntax<'a>,
    operands: &'a mut [Declared<'b>],
    /// By expression, with its own type.
    referents: Vec<(Referent, Option<Type>)>,
    /// The nodes that named expressions have become.
    built: Vec<(usize, NodeId)>,
    meaning: Meaning,
}

/// Types a meaning, and settles the types of its immediates and numbers.
pub(super) fn meaning(machine: &Machine, syntax: &Syntax, operands: &mut [Declared]) -> Result<Meaning> {
    add_assignments(machine, syntax, operands, Meaning::default())
}

/// Starts a meaning with a lone expression of a type, such as an address or a jump's condition, and gives its node.
pub(super) fn expression(
    machine: &Machine,
    syntax: &Syntax,
    ty: Type,
    operands: &mut [Declared],
) -> Result<(Meaning, NodeId)> {
    let mut typer = Typer::new(machine, syntax, operands, Meaning::default())?;
    let node = typer.build(syntax.expressions.len() - 1, ty)?;
    Ok((typer.meaning, node))
}

/// As `meaning`, for one that has nodes already.
pub(super) fn add_assignments(
    machine: &Machine,
    syntax: &Syntax,
    operands: &mut [Declared],
    meaning: Meaning,
) -> Result<Meaning> {
    let mut typer = Typer::new(machine, syntax, operands, meaning)?;
    typer.assign_all()?;
    Ok(typer.meaning)
}

impl<'a, 'b> Typer<'a, 'b> {
    /// Makes the pass upwards. The nodes that are built later are added to `meaning`.
    fn new(
        machine: &'a Machine,
        syntax: &'a Syntax,
        operands: &'a mut [Declared<'b>],
        meaning: Meaning,
    ) -> Result<Self> {
        let referents = Vec::with_capacity(syntax.expressions.len());
        let mut typer = Typer { machine, syntax, operands, referents, built: Vec::new(), meaning };
        for index in 0..syntax.expressions.len() {
            let found = typer.resolve(index)?;
            typer.referents.push(found);
        }
        Ok(typer)
    }

    /// Makes the pass downwards from each assignment to a register.
    fn assign_all(&mut self) -> Result<()> {
        let syntax = self.syntax;
        for (index, assignment) in syntax.assignments.iter().enumerate() {
            let (name, span) = (assignment.name, syntax.span(&assignment.offsets));
            if syntax.assignments[..index].iter().any(|earlier| earlier.name == name) {
                return fail(span, format!("'{name}' is assigned twice; assignments happen at once"));
            }
            let is_used =
                |(referent, _): &(Referent, _)| matches!(referent, Referent::Named(to) if *to == assignment.value);
            match self.place(name) {
                Some((place, Some(ty))) => {
                    let value = self.build(assignment.value, ty)?;
                    self.meaning.results.push((place, value));
                }
                Some(_) => return fail(span, format!("'{name}' is not a register, so it cannot be assigned")),
                None if self.referents.iter().any(is_used) => {}
                None => {
                    let error = Diagnostic::error(span, format!("'{name}' is not an operand, and nothing uses it"));
                    return Err(error.suggest(name, self.names()));
                }
            }
        }
        Ok(())
    }

    fn span(&self, index: usize) -> Span {
        self.syntax.span(&self.syntax.expressions[index].offsets)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.operands.iter().map(|operand| operand.name).filter(|name| !name.is_empty()).chain(["carry"])
    }

    fn place(&self, name: &str) -> Option<(Place, Option<Type>)> {
        let operand = self.operands.iter().position(|operand| operand.name == name);
        let operand = operand.map(|index| (Place::Operand(index as u8), self.operands[index].ty));
        let carry = (name == "carry").then_some((Place::CARRY, Some(Type::BOOL)));
        operand.or(carry).or_else(|| self.interrupt_register(name))
    }

    /// A name that a `let` gives stays its own, so that a meaning does not change when its machine gains interrupts.
    fn interrupt_register(&self, name: &str) -> Option<(Place, Option<Type>)> {
        self.machine.interrupts?;
        let number = INTERRUPT_REGISTERS.iter().position(|&known| known == name)?;
        let is_local = self.syntax.assignments.iter().any(|assignment| assignment.is_let && assignment.name == name);
        let register = Register::new(File::System, number as u8);
        (!is_local).then_some((Place::Register(register), Some(self.machine.model.word())))
    }

    /// The own type of the first of these expressions to have one.
    fn own(&self, expressions: &[usize]) -> Option<Type> {
        expressions.iter().find_map(|&index| self.referents[index].1)
    }

    fn resolve(&self, index: usize) -> Result<(Referent, Option<Type>)> {
        let expression = &self.syntax.expressions[index];
        let (word, arguments) = (expression.word, &expression.arguments[..]);
        if !arguments.is_empty() {
            return self.resolve_operation(index);
        }
        if word.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
            return Ok((Referent::Number, None));
        }
        if let Some((place, ty)) = self.place(word) {
            return Ok((Referent::Place(place), ty));
        }
        let earlier = || self.syntax.assignments.iter().filter(|assignment| assignment.value < index);
        let Some(named) = earlier().find(|assignment| assignment.name == word) else {
            let names = self.names().chain(earlier().map(|assignment| assignment.name)).collect::<Vec<_>>();
            let error = Diagnostic::error(self.span(index), format!("unknown name '{word}'")).suggest(word, &names);
            return Err(error.help(format!("the names here are {}", names.join(", "))));
        };
        Ok((Referent::Named(named.value), self.referents[named.value].1))
    }

    fn resolve_operation(&self, index: usize) -> Result<(Referent, Option<Type>)> {
        let expression = &self.syntax.expressions[index];
        let arguments = &expression.arguments[..];
        let (name, suffix) = expression.word.split_once('.').unwrap_or((expression.word, ""));
        let op = Op::named(name);
        if op.is_none() && name != "resize" {
            let names = || Op::ALL.iter().map(|op| op.name()).chain(["resize"]);
            let error = Diagnostic::error(self.span(index), format!("unknown operation '{name}'"));
            let all = names().collect::<Vec<_>>().join(" ");
            return Err(error.suggest(name, names()).help(format!("the operations are: {all}")));
        }
        let arity = op.map_or(1, Op::arity);
        if arguments.len() != arity {
            return fail(self.span(index), format!("'{name}' takes {arity}, not {}, arguments", arguments.len()));
        }
        let ty = match suffix {
            "word" => Some(self.machine.model.word()),
            "pointer" => Some(self.machine.model.offset()),
            "" => match op.map_or(Shape::Convert, Op::shape) {
                Shape::IntUnary | Shape::IntBinary | Shape::FloatUnary | Shape::FloatBinary => self.own(arguments),
                Shape::IntCompare | Shape::FloatCompare | Shape::Carry => {
                    Some(Type::BOOL.with_lanes(self.own(arguments).map_or(1, |ty| ty.lanes)))
                }
                Shape::Convert | Shape::Splat => None,
                Shape::Select => self.own(&arguments[1..]),
                Shape::Extract => self.own(&arguments[..1]).map(Type::lane_type),
                Shape::Insert => self.own(&arguments[..1]),
            },
            _ => match super::meaning_type(suffix) {
                None => return fail(self.span(index), format!("'{suffix}' is not a type such as i48, f32 or i16x8")),
                ty => ty,
            },
        };
        Ok((op.map_or(Referent::Resize, Referent::Op), ty))
    }

    fn build(&mut self, index: usize, ty: Type) -> Result<NodeId> {
        let syntax = self.syntax;
        let word = syntax.expressions[index].word;
        let (referent, mut own) = self.referents[index];
        if let Referent::Place(Place::Operand(position)) = referent {
            let operand = &mut self.operands[usize::from(position)];
            if operand.kind == OperandKind::Target || (operand.ty.is_none() && !ty.is_int()) {
                return fail(self.span(index), format!("'{word}' cannot be used as {ty}"));
            }
            own = Some(*operand.ty.get_or_insert(ty));
        }
        if let Some(own) = own.filter(|&own| own != ty) {
            let error = Diagnostic::error(self.span(index), format!("'{word}' gives {own} where {ty} is needed"));
            return Err(error.help("convert it with trunc, zext, sext or bitcast"));
        }
        if self.meaning.nodes.len() > MAX_NODES {
            return fail(self.span(index), format!("a meaning has at most {MAX_NODES} operations"));
        }
        match referent {
            Referent::Number => match constant(word, ty) {
                Some(value) => Ok(self.meaning.add(Term::Constant(value), ty)),
                None => fail(self.span(index), format!("'{word}' is not a number that {ty} holds")),
            },
            Referent::Place(place) => Ok(self.meaning.add(Term::Read(place), ty)),
            Referent::Named(value) => {
                let same = |&&(named, node): &&(usize, NodeId)| named == value && self.meaning.node(node).ty == ty;
                if let Some(&(_, node)) = self.built.iter().find(same) {
                    return Ok(node);
                }
                let node = self.build(value, ty)?;
                self.built.push((value, node));
                Ok(node)
            }
            Referent::Op(op) => self.apply(index, op, ty),
            Referent::Resize => {
                let from = self.own(&syntax.expressions[index].arguments).unwrap_or(ty);
                self.apply(index, if from.bits() > ty.bits() { Op::Trunc } else { Op::ZExt }, ty)
            }
        }
    }

    fn apply(&mut self, index: usize, op: Op, ty: Type) -> Result<NodeId> {
        let syntax = self.syntax;
        let arguments = &syntax.expressions[index].arguments[..];
        let word = self.machine.model.word();
        let shared = self.own(&arguments[..arguments.len().min(2)]).unwrap_or(word);
        let first = self.own(&arguments[..1]);
        let lane_number = self.own(&arguments[arguments.len() - 1..]).unwrap_or(word);
        let types = match op.shape() {
            Shape::IntUnary | Shape::IntBinary | Shape::FloatUnary | Shape::FloatBinary => [ty; 3],
            Shape::IntCompare | Shape::FloatCompare | Shape::Carry => [shared, shared, Type::BOOL],
            Shape::Convert => [first.map_or_else(|| self.converted_type(index, ty), Ok)?; 3],
            Shape::Select => [first.unwrap_or(Type::BOOL), ty, ty],
            Shape::Splat => [ty.lane_type(); 3],
            Shape::Extract => [first.unwrap_or(ty), lane_number, ty],
            Shape::Insert => [ty, ty.lane_type(), lane_number],
        };
        // Then one meaning serves every width of word.
        if types[0] == ty && matches!(op, Op::Trunc | Op::ZExt | Op::SExt | Op::Bitcast) {
            return self.build(arguments[0], ty);
        }
        let mut nodes = [NodeId::default(); 3];
        for (position, &argument) in arguments.iter().enumerate() {
            nodes[position] = self.build(argument, types[position])?;
        }
        let types = &types[..op.arity()];
        if !op.accepts(ty, types) {
            let types = types.iter().map(Type::to_string).collect::<SmallVec<[_; 3]>>().join(", ");
            return fail(self.span(index), format!("'{}' cannot make {ty} from {types}", op.name()));
        }
        Ok(self.meaning.add(Term::Apply(op, nodes), ty))
    }

    /// The type of a conversion's argument that has none of its own.
    fn converted_type(&self, conversion: usize, result: Type) -> Result<Type> {
        let argument = self.syntax.expressions[conversion].arguments[0];
        match (self.referents[conversion].0, self.referents[argument].0) {
            (Referent::Resize, _) => Ok(result),
            (_, Referent::Number | Referent::Place(_)) => Ok(self.machine.model.word()),
            _ => {
                let word = self.syntax.expressions[argument].word;
                let error = Diagnostic::error(self.span(argument), format!("the type of '{word}' is unknown here"));
                Err(error.help("give a conversion its type after a dot, as in sext.i64(a) or trunc.i8(a)"))
            }
        }
    }
}

/// The bits of a number, in every lane of a type. An integer may be signed or unsigned.
fn constant(text: &str, ty: Type) -> Option<u128> {
    let text = text.replace('_', "");
    let bits = ty.lane_bits();
    let lane = match ty.lane {
        Scalar::F32 => text.parse::<f32>().ok()?.to_bits().into(),
        Scalar::F64 => text.parse::<f64>().ok()?.to_bits().into(),
        _ => {
            let digits = text.strip_prefix('-').unwrap_or(&text);
            let magnitude = match digits.split_at_checked(2) {
                Some(("0x", digits)) => u128::from_str_radix(digits, 16),
                Some(("0b", digits)) => u128::from_str_radix(digits, 2),
                _ => digits.parse(),
            };
            match (magnitude.ok()?, text.starts_with('-')) {
                (magnitude, true) if magnitude <= 1 << (bits - 1) => magnitude.wrapping_neg() & mask(bits),
                (magnitude, false) if magnitude <= mask(bits) => magnitude,
                _ => return None,
            }
        }
    };
    Some(ty.splat(lane))
}
