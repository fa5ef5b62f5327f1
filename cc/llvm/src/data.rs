//! Lays a variable's initialiser out as bytes and relocations.

use zsim_ir::{Data, Relocation};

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

/// Lanes of `width` bits with nothing between them, the first lowest.
fn packed(lanes: &[Constant], width: usize) -> Result<Vec<u8>, &'static str> {
    let mut bytes = vec![0; (lanes.len() * width).div_ceil(8)];
    for (index, lane) in lanes.iter().enumerate() {
        let bits = match *lane {
            Constant::Bits(bits) => bits,
            Constant::Undefined => 0,
            _ => return Err("an address in a lane that is not whole bytes"),
        };
        for bit in (0..width).filter(|&bit| bits >> bit & 1 == 1) {
            let position = index * width + bit;
            bytes[position / 8] |= 1 << (position % 8);
        }
    }
    Ok(bytes)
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
            (Constant::Elements(elements), Shape::Vector(lane, _)) if self.types.packed_width(ty).is_some() => {
                put(data, offset, &packed(elements, lane.lane_bits() as usize)?);
            }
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
