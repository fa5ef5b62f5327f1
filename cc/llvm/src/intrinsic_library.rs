//! The intrinsics that call the C library. An intrinsic takes integers of any width, and the library only C's.

use zsim_ir::{MemoryAccess, Op, Type, Value};

use crate::function::{Lowering, Operand, Parts};
use crate::reader::Result;
use crate::types::Ty;

/// Those that the library has under the same name, and whose operands and result have one type.
const PLAIN: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 log10 pow fma floor ceil trunc rint nearbyint round";
const ADAPTED: &str = "exp10 powi ldexp roundeven lround llround lrint llrint";

/// Any exponent beyond this takes every `double` to zero or infinity. It fits an `int` on every machine.
const LARGEST_EXPONENT: i128 = 4096;

pub fn is_library_intrinsic(name: &str) -> bool {
    PLAIN.split(' ').chain(ADAPTED.split(' ')).any(|listed| listed == name)
}

impl Lowering<'_, '_> {
    /// The first operand is a float, or a vector of them.
    pub fn math_call(&mut self, name: &str, result: Ty, operands: &[&Operand]) -> Result<Operand> {
        if let "powi" | "ldexp" = name {
            let [_, exponent] = operands else { return Err(self.reader.error(self.opcode, "this takes two operands")) };
            let (exponent, _) = self.lanes_of(exponent.ty, Type::is_int, "an integer")?;
            if name == "powi" && exponent.bits() > 32 {
                return Err(self.reader.unsupported(self.opcode, "an exponent of more than 32 bits"));
            }
        }
        if let "lround" | "llround" | "lrint" | "llrint" = name {
            self.lanes_of(result, Type::is_int, "an integer result")?;
        } else {
            self.check_type(self.opcode, result, operands[0].ty)?;
        }
        self.lane_by_lane(result, operands, |this, values, ty| match name {
            "exp10" => {
                let ten = this.build.function.constant(Type::F64, 10_f64.to_bits().into());
                this.power_in_double(ten, values[0], ty)
            }
            "powi" => {
                let exponent = this.build.op(Op::SToF, Type::F64, &[values[1]]);
                this.power_in_double(values[0], exponent, ty)
            }
            "ldexp" => {
                let exponent = this.exponent_as_int(values[1]);
                this.call_for_float("ldexp", &[values[0], exponent], ty)
            }
            // Z only ever rounds to nearest even.
            "roundeven" => this.call_for_float("nearbyint", values, ty),
            "lround" | "llround" => this.round_to_integer("round", values[0], ty),
            "lrint" | "llrint" => this.round_to_integer("rint", values[0], ty),
            _ => this.call_for_float(name, values, ty),
        })
    }

    /// Calls the function of this name for `double`, or its kin for `float`, as the first argument asks.
    fn call_for_float(&mut self, name: &str, arguments: &[Value], result: Type) -> Value {
        let suffix = if self.build.function.ty(arguments[0]) == Type::F32 { "f" } else { "" };
        self.library_call(&format!("{name}{suffix}"), arguments, &[result])[0]
    }

    fn convert_float(&mut self, value: Value, to: Type) -> Value {
        if self.build.function.ty(value) == to { value } else { self.build.op(Op::FConvert, to, &[value]) }
    }

    /// A `double` holds every 32-bit exponent exactly, which a `float` does not.
    fn power_in_double(&mut self, base: Value, exponent: Value, result: Type) -> Value {
        let arguments = [base, exponent].map(|value| self.convert_float(value, Type::F64));
        let power = self.call_for_float("pow", &arguments, Type::F64);
        self.convert_float(power, result)
    }

    fn exponent_as_int(&mut self, mut exponent: Value) -> Value {
        let (ty, int) = (self.build.function.ty(exponent), self.build.model.word());
        if ty.bits() > int.bits() {
            let (least, most) = (self.build.int(ty, -LARGEST_EXPONENT), self.build.int(ty, LARGEST_EXPONENT));
            exponent = self.extreme(Op::SGt, exponent, least);
            exponent = self.extreme(Op::SLt, exponent, most);
        }
        self.build.resize(exponent, int, true)
    }

    /// `rounding` is `round` or `rint`.
    fn round_to_integer(&mut self, rounding: &str, value: Value, result: Type) -> Value {
        if result.bits() > 64 {
            let whole = self.call_for_float(rounding, &[value], self.build.function.ty(value));
            return self.build.op(Op::FToS, result, &[whole]);
        }
        let (prefix, returned) = if result.bits() > 32 { ("ll", Type::I64) } else { ("l", Type::I32) };
        let integer = self.call_for_float(&format!("{prefix}{rounding}"), &[value], returned);
        self.build.resize(integer, result, true)
    }

    /// `frexp`
    pub fn split_float(&mut self, operand: &Operand, result: Ty) -> Result<Operand> {
        let (value, model) = (self.scalar(operand, Type::is_float, "a float")?, self.build.model);
        let ty = self.build.function.ty(value);
        let exponent_type = match self.reader.parts(self.opcode, result)?[..] {
            [(first, _), (second, _)] if first == ty && second.is_int() => second,
            _ => return Err(self.wrong_type(result, "a float and an integer")),
        };
        let slot = self.build.slot(model.word_bytes(), model.word_bytes());
        let fraction = self.call_for_float("frexp", &[value, slot], ty);
        let exponent = self.build.load(model.word(), slot, MemoryAccess::aligned(model.word_bytes()));
        let exponent = self.build.resize(exponent, exponent_type, true);
        Ok(Operand { ty: result, parts: Parts::from_slice(&[fraction, exponent]) })
    }
}
