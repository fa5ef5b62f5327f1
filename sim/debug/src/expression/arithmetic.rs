//! C's operators, at the widths of the program's machine.

use std::cmp::Ordering;

use zsim_debuginfo::Encoding;
use zsim_diag::{Result, bail};

use crate::inspect::Inspector;
use crate::value::{Number, Type, Value};

impl Inspector<'_> {
    pub(super) fn unary(&self, operator: &str, operand: &Value) -> Result<Value> {
        match operator {
            "*" => return self.dereference(operand),
            "&" => return self.address_of(operand),
            "sizeof" => return self.size_of(&operand.ty),
            "!" => return Ok(self.truth(!self.number(operand)?.is_true())),
            _ => {}
        }
        let result = match (operator, operand.number(self.state.simulator)?) {
            ("-", Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
            ("-", Number::Float(value)) => Number::Float(-value),
            ("~", Number::Integer(value)) => Number::Integer(!value),
            ("~", Number::Float(_)) => bail!("'~' needs an integer"),
            (_, number) => number,
        };
        Ok(Value::of(self.common_type(operand, operand), result))
    }

    /// C17 6.3.1.8, the usual arithmetic conversions.
    fn common_type(&self, left: &Value, right: &Value) -> Type {
        let model = self.model();
        let float_bytes = |value: &Value| value.ty.is_float().then(|| value.ty.bytes());
        if let Some(bytes) = float_bytes(left).max(float_bytes(right)) {
            return Type::float(model, bytes);
        }
        // Each as its width and whether it is unsigned, so that the greater is the one to take.
        let promoted = |value: &Value| match value.ty.integral() {
            Some((bits, signed)) if value.bit_field.map_or(bits, |field| field.width) >= model.word_bits => {
                (bits, !signed)
            }
            _ => (model.word_bits, false),
        };
        let (bits, unsigned) = promoted(left).max(promoted(right));
        Type::integer(model, bits, !unsigned)
    }

    pub(crate) fn binary(&self, operator: &str, left: &Value, right: &Value) -> Result<Value> {
        let (left, right) = (self.decay(left)?, self.decay(right)?);
        if matches!(operator, "+" | "-")
            && let Some(result) = self.pointer_arithmetic(operator, &left, &right)?
        {
            return Ok(result);
        }

        let is_shift = matches!(operator, "<<" | ">>");
        let ty = self.common_type(&left, if is_shift { &left } else { &right });
        let converted = |operand: &Value| self.number(&Value::of(ty.clone(), self.number(operand)?));
        let first = converted(&left)?;
        let second = if is_shift { self.number(&right)? } else { converted(&right)? };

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

    /// C17 6.5.6. `None` if this is no sum or difference that pointers have.
    fn pointer_arithmetic(&self, operator: &str, left: &Value, right: &Value) -> Result<Option<Value>> {
        let (first, second) = (self.number(left)?.integer(), self.number(right)?.integer());
        let (ty, result) = match (operator, stride(&left.ty)?, stride(&right.ty)?) {
            ("+", Some(stride), None) => (left.ty.clone(), first.wrapping_add(second.wrapping_mul(stride))),
            ("+", None, Some(stride)) => (right.ty.clone(), second.wrapping_add(first.wrapping_mul(stride))),
            ("-", Some(stride), None) => (left.ty.clone(), first.wrapping_sub(second.wrapping_mul(stride))),
            ("-", Some(stride), Some(_)) => {
                (Type::integer(self.model(), self.model().pointer_bits, true), (first - second) / stride)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::of(ty, Number::Integer(result))))
    }
}

/// What adding 1 adds to a pointer.
fn stride(ty: &Type) -> Result<Option<i128>> {
    match ty.pointee() {
        Some((target, _)) => Ok(Some(target.size()?.max(1).into())),
        None => Ok((ty.encoding() == Some(Encoding::CodeAddress)).then_some(1)),
    }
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
