//! C's operators, at the widths of the program's machine.

use std::cmp::Ordering;

use anyhow::{Result, bail};

use super::Context;
use crate::value::{Kind, Number, Type, Value};

impl Context<'_, '_> {
    pub(super) fn unary(&self, operator: &str, operand: Value) -> Result<Value> {
        match operator {
            "*" => return self.dereference(operand),
            "&" => return self.address_of(&operand),
            "sizeof" => return self.size_of(&operand.ty),
            "!" => return Ok(self.truth(!self.number(operand)?.is_true())),
            _ => {}
        }
        let result = match (operator, operand.number(self.simulator)?) {
            ("-", Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
            ("-", Number::Float(value)) => Number::Float(-value),
            ("~", Number::Integer(value)) => Number::Integer(!value),
            ("~", Number::Float(_)) => bail!("'~' needs an integer"),
            (_, number) => number,
        };
        Ok(Value::of(self.common_type(&operand, &operand), result))
    }

    /// C17 6.3.1.8, the usual arithmetic conversions.
    fn common_type(&self, left: &Value, right: &Value) -> Type {
        let word = self.model().word_bits;
        let float_bytes = |value: &Value| matches!(value.ty.kind(), Kind::Float { .. }).then(|| value.ty.bytes());
        let promoted = |value: &Value| match value.ty.integral() {
            Some((bits, signed)) if value.field.map_or(bits, |(_, width)| width) >= word => (bits, !signed),
            _ => (word, false),
        };
        let (bits, unsigned) = promoted(left).max(promoted(right));
        float_bytes(left)
            .max(float_bytes(right))
            .map_or_else(|| Type::integer(self.model(), bits, !unsigned), Type::float)
    }

    pub fn binary(&self, operator: &str, left: Value, right: Value) -> Result<Value> {
        let (left, right) = (self.decay(left)?, self.decay(right)?);
        let (first, second) = (left.number(self.simulator)?, right.number(self.simulator)?);
        let moved = |pointer: &Value, start: Number, steps: i128, stride: i128| {
            Ok(Value::of(pointer.ty.clone(), Number::Integer(start.integer().wrapping_add(steps.wrapping_mul(stride)))))
        };
        let strides =
            if matches!(operator, "+" | "-") { (stride(&left.ty)?, stride(&right.ty)?) } else { (None, None) };
        match (operator, strides.0, strides.1) {
            ("+", Some(stride), None) => return moved(&left, first, second.integer(), stride),
            ("+", None, Some(stride)) => return moved(&right, second, first.integer(), stride),
            ("-", Some(stride), None) => return moved(&left, first, second.integer(), -stride),
            ("-", Some(stride), Some(_)) => {
                let distance = Number::Integer((first.integer() - second.integer()) / stride);
                return Ok(Value::of(Type::integer(self.model(), self.model().pointer_bits, true), distance));
            }
            _ => {}
        }
        let is_shift = matches!(operator, "<<" | ">>");
        let ty = self.common_type(&left, if is_shift { &left } else { &right });
        let convert = |number: Number| Value::of(ty.clone(), number).number(self.simulator);
        let (first, second) = (convert(first)?, if is_shift { second } else { convert(second)? });
        let order = match (first, second) {
            (Number::Integer(first), Number::Integer(second)) => Some(first.cmp(&second)),
            _ => first.float().partial_cmp(&second.float()),
        };
        if let Some(holds) = compare(operator, order) {
            return Ok(self.truth(holds));
        }
        let result = match (first, second) {
            (Number::Integer(first), Number::Integer(second)) => Number::Integer(integers(operator, first, second)?),
            _ => Number::Float(floats(operator, first.float(), second.float())?),
        };
        Ok(Value::of(ty, result))
    }
}

/// What adding 1 adds to a pointer.
fn stride(ty: &Type) -> Result<Option<i128>> {
    Ok(match ty.kind() {
        Kind::Pointer { target, .. } => Some(target.size()?.max(1).into()),
        Kind::CodeAddress => Some(1),
        _ => None,
    })
}

fn compare(operator: &str, order: Option<Ordering>) -> Option<bool> {
    Some(match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        ">" => order.is_some_and(Ordering::is_gt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return None,
    })
}

fn integers(operator: &str, left: i128, right: i128) -> Result<i128> {
    Ok(match operator {
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" | "%" if right == 0 => bail!("division by zero"),
        "/" => left.wrapping_div(right),
        "%" => left.wrapping_rem(right),
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        _ if right < 0 => bail!("a shift count cannot be negative"),
        "<<" => left << right.min(127),
        _ => left >> right.min(127),
    })
}

fn floats(operator: &str, left: f64, right: f64) -> Result<f64> {
    Ok(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => bail!("'{operator}' needs integers"),
    })
}
