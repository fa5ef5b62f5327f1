//! Arithmetic, comparisons, conversions and `select`.

use zsim_ir::{Kind, Op, Type, Value, Wrap};
use zsim_isa::mask;

use crate::attributes::Flags;
use crate::function::{Lowering, Operand};
use crate::reader::Result;

const INTEGER: &[(&str, Op)] = &[
    ("add", Op::Add),
    ("sub", Op::Sub),
    ("mul", Op::Mul),
    ("udiv", Op::UDiv),
    ("sdiv", Op::SDiv),
    ("urem", Op::URem),
    ("srem", Op::SRem),
    ("shl", Op::Shl),
    ("lshr", Op::LShr),
    ("ashr", Op::AShr),
    ("and", Op::And),
    ("or", Op::Or),
    ("xor", Op::Xor),
];

const FLOAT: &[(&str, Op)] = &[("fadd", Op::FAdd), ("fsub", Op::FSub), ("fmul", Op::FMul), ("fdiv", Op::FDiv)];

type Test = fn(Type) -> bool;

/// Each with what it takes and gives. `Bitcast` stands for the conversions of addresses.
const CONVERSIONS: &[(&str, Op, Test, Test)] = &[
    ("trunc", Op::Trunc, Type::is_int, Type::is_int),
    ("zext", Op::ZExt, Type::is_int, Type::is_int),
    ("sext", Op::SExt, Type::is_int, Type::is_int),
    ("fptrunc", Op::FConvert, Type::is_float, Type::is_float),
    ("fpext", Op::FConvert, Type::is_float, Type::is_float),
    ("fptosi", Op::FToS, Type::is_float, Type::is_int),
    ("fptoui", Op::FToU, Type::is_float, Type::is_int),
    ("sitofp", Op::SToF, Type::is_int, Type::is_float),
    ("uitofp", Op::UToF, Type::is_int, Type::is_float),
    ("ptrtoint", Op::Bitcast, Type::is_pointer, Type::is_int),
    ("inttoptr", Op::Bitcast, Type::is_int, Type::is_pointer),
    ("addrspacecast", Op::Bitcast, Type::is_pointer, Type::is_pointer),
];

const KNOWN_AND_REFUSED: &[&str] =
    &["invoke", "resume", "landingpad", "callbr", "catchswitch", "catchret", "catchpad", "cleanuppad", "cleanupret"];

pub fn binary_op(name: &str) -> Option<Op> {
    INTEGER.iter().chain(FLOAT).find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl Lowering<'_, '_> {
    /// Two values of one type, with a comma between them.
    fn pair(&mut self, is_right: Test, what: &str) -> Result<[Operand; 2]> {
        let left = self.operand()?;
        self.lanes_of(left.ty, is_right, what)?;
        self.reader.expect(",")?;
        let right = self.value(left.ty)?;
        Ok([left, right])
    }

    pub fn arithmetic(&mut self, flags: Flags) -> Result<Operand> {
        let name = self.opcode.word();
        if let Some(op) = binary_op(name) {
            let [left, right] = if name.starts_with('f') {
                self.pair(Type::is_float, "floats")?
            } else {
                self.pair(Type::is_int, "integers")?
            };
            return self.lanewise(left.ty, &[&left, &right], |this, values, _| {
                this.binary(op, values[0], values[1], flags.no_signed_wrap)
            });
        } else if let Some(&(_, op, takes, gives)) = CONVERSIONS.iter().find(|entry| entry.0 == name) {
            return self.convert(op, takes, gives, flags);
        }
        match name {
            "fneg" => {
                let operand = self.operand()?;
                self.lanes_of(operand.ty, Type::is_float, "a float")?;
                self.lanewise(operand.ty, &[&operand], |this, values, _| this.build.unary(Op::FNeg, values[0]))
            }
            "frem" => {
                let [left, right] = self.pair(Type::is_float, "floats")?;
                self.math_call("fmod", left.ty, &[&left, &right])
            }
            "bitcast" => {
                let operand = self.operand()?;
                let to = self.reader.expect("to").and_then(|()| self.reader.ty())?;
                if to == operand.ty { Ok(operand) } else { self.reinterpret(&operand, to) }
            }
            _ if KNOWN_AND_REFUSED.contains(&name) => {
                Err(self.reader.unsupported(self.opcode, format!("the instruction '{name}'")))
            }
            _ => {
                let names =
                    INTEGER.iter().chain(FLOAT).map(|entry| entry.0).chain(CONVERSIONS.iter().map(|entry| entry.0));
                let names = names.chain(["load", "store", "call", "select", "getelementptr", "alloca", "icmp", "fcmp"]);
                Err(self
                    .reader
                    .error(self.opcode, format!("'{name}' is not an instruction"))
                    .suggest(name, names)
                    .into())
            }
        }
    }

    /// LLVM has no negation or complement, and the machine's instructions for them should match.
    pub fn binary(&mut self, op: Op, left: Value, right: Value, no_signed_wrap: bool) -> Value {
        let ty = self.build.function.ty(left);
        let [first, second] = [left, right].map(|value| self.build.function.as_constant(value));
        let value = match op {
            Op::Sub if first == Some(0) => self.build.unary(Op::Neg, right),
            Op::Xor if second == Some(mask(ty.lane_bits())) => self.build.unary(Op::Not, left),
            _ => self.build.binary(op, left, right),
        };
        if let Kind::Op(Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Shl, _, wrap) =
            &mut self.build.function.values[value].kind
        {
            *wrap = if no_signed_wrap { Wrap::NoSignedWrap } else { Wrap::Wraps };
        }
        value
    }

    fn convert(&mut self, op: Op, takes: Test, gives: Test, flags: Flags) -> Result<Operand> {
        let operand = self.operand()?;
        let to = self.reader.expect("to").and_then(|()| self.reader.ty())?;
        self.lanes_of(operand.ty, takes, "another kind of type")?;
        self.lanes_of(to, gives, "another kind of type")?;
        // Machines convert signed numbers at least as cheaply as unsigned ones.
        let op = if op == Op::UToF && flags.non_negative { Op::SToF } else { op };
        self.lanewise(to, &[&operand], |this, values, ty| match op {
            Op::Bitcast => this.build.convert(values[0], ty, false),
            _ => this.build.op(op, ty, values),
        })
    }

    pub fn compare(&mut self) -> Result<Operand> {
        let (token, is_float) = (self.reader.next(), self.opcode.is("fcmp"));
        let predicate = token.word();
        let operands = if is_float {
            self.pair(Type::is_float, "floats")?
        } else {
            self.pair(|ty| !ty.is_float(), "integers or pointers")?
        };
        let result = self.reader.types.with_lane(operands[0].ty, Type::BOOL);
        let unknown =
            || self.reader.error(token, format!("'{predicate}' is not a condition of {}", self.opcode.word()));
        if !is_float {
            let op = Op::named(predicate).filter(|op| op.shape() == zsim_isa::Shape::IntCompare).ok_or_else(unknown)?;
            return self.lanewise(result, &operands.each_ref(), |this, values, ty| this.build.op(op, ty, values));
        }
        // An unordered condition is the negation of an ordered one.
        let (tests, negated): (&[Op], bool) = match predicate {
            "oeq" => (&[Op::FEq], false),
            "une" => (&[Op::FNe], false),
            "olt" | "uge" => (&[Op::FLt], predicate == "uge"),
            "ole" | "ugt" => (&[Op::FLe], predicate == "ugt"),
            "ogt" | "ule" => (&[Op::FGt], predicate == "ule"),
            "oge" | "ult" => (&[Op::FGe], predicate == "ult"),
            "one" | "ueq" => (&[Op::FLt, Op::FGt], predicate == "ueq"),
            "ord" | "uno" => (&[Op::FLt, Op::FGe], predicate == "uno"),
            "false" | "true" => (&[], predicate == "true"),
            _ => return Err(unknown()),
        };
        self.lanewise(result, &operands.each_ref(), |this, values, ty| {
            if matches!(predicate, "ord" | "uno") && this.build.function.as_constant(values[1]) == Some(0) {
                return this.build.binary(if negated { Op::FNe } else { Op::FEq }, values[0], values[0]);
            }
            let outcomes: Vec<Value> = tests.iter().map(|&op| this.build.op(op, ty, values)).collect();
            let any = outcomes.into_iter().reduce(|left, right| this.build.binary(Op::Or, left, right));
            let any = any.unwrap_or_else(|| this.build.int(ty, 0));
            if negated { this.build.unary(Op::Not, any) } else { any }
        })
    }

    pub fn select(&mut self) -> Result<Operand> {
        let (condition, then, otherwise) = (self.operand()?, self.next_operand()?, self.next_operand()?);
        self.check_type(self.opcode, otherwise.ty, then.ty)?;
        if self.lanes_of(condition.ty, |lane| lane == Type::BOOL, "i1")?.1 > 1 {
            return self.lanewise(then.ty, &[&condition, &then, &otherwise], |this, values, ty| {
                this.build.op(Op::Select, ty, values)
            });
        }
        let parts = then
            .parts
            .iter()
            .zip(otherwise.parts)
            .map(|(&then, otherwise)| self.build.select(condition.parts[0], then, otherwise));
        Ok(Operand { ty: then.ty, parts: parts.collect() })
    }

    pub fn freeze(&mut self) -> Result<Operand> {
        let mut operand = self.operand()?;
        for part in &mut operand.parts {
            *part = self.build.push(Kind::Freeze(*part), self.build.function.ty(*part));
        }
        Ok(operand)
    }
}
