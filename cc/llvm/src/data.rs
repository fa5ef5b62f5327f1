//! Lays a variable's initialiser out as bytes and relocations.

use zsim_ir::{Data, Relocation, Type};

use crate::constant::Constant;
use crate::reader::Reader;
use crate::types::{Shape, Ty};

fn put(data: &mut Data, offset: u32, bytes: &[u8]) {
    let start = offset as usize;
    if bytes.iter().any(|&byte| byte != 0) {
        data.bytes.resize(data.bytes.len().max(start + bytes.len()), 0);
        data.bytes[start..start + bytes.len()].copy_from_slice(bytes);
    }
}

impl Reader<'_> {
    /// Fails with the name of what cannot be laid out.
    pub fn lay_out(&mut self, data: &mut Data, offset: u32, ty: Ty, constant: &Constant) -> Result<(), &'static str> {
        let model = self.module.model;
        match (constant, self.types[ty].shape.clone()) {
            (Constant::Bits(0) | Constant::Undefined, _) => {}
            (Constant::Bytes(bytes), _) => put(data, offset, bytes),
            (&Constant::Bits(bits), Shape::Scalar(scalar)) => {
                put(data, offset, &model.stored(scalar, bits).to_le_bytes()[..model.size(scalar) as usize]);
            }
            (&Constant::Address { target, base, addend }, Shape::Scalar(scalar)) => {
                data.relocations.push(Relocation {
                    offset,
                    bytes: model.size(scalar).min(8) as u8,
                    target,
                    base,
                    addend,
                });
            }
            (_, Shape::Scalar(scalar)) if let Some(sum) = constant.as_relocation(model.bits(scalar)) => {
                self.lay_out(data, offset, ty, &sum)?
            }
            (Constant::Elements(_), Shape::Vector(Type::BOOL, _)) => return Err("a vector of i1 in an initialiser"),
            (Constant::Elements(elements), Shape::Vector(lane, _)) => {
                let lane_type = self.types.scalar(lane);
                for (index, element) in (0..).zip(elements) {
                    self.lay_out(data, offset + index * model.size(lane), lane_type, element)?;
                }
            }
            (Constant::Elements(elements), _) => {
                for (index, element) in (0..).zip(elements) {
                    let (element_type, start) = self.types.element(ty, index).ok_or("this aggregate")?;
                    self.lay_out(data, offset + start, element_type, element)?;
                }
            }
            _ => return Err("an initialiser that computes more than a sum or difference of addresses"),
        }
        Ok(())
    }
}
