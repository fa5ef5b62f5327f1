//! Values with parts: the lanes of vectors, and the elements of structures and arrays.

use smallvec::smallvec;
use zsim_ir::{Leaf, Op, Type, Value};

use crate::function::{Lowering, Operand, Parts};
use crate::reader::Result;
use crate::types::{Shape, Ty};

impl Lowering<'_, '_> {
    /// The lane and the number of lanes of what must be a scalar or a vector.
    pub fn lanes_of(&self, ty: Ty, is_right: fn(Type) -> bool, what: &str) -> Result<(Type, u32)> {
        self.reader.parts(self.opcode, ty)?;
        self.reader.types.lanes(ty).filter(|&(lane, _)| is_right(lane)).ok_or_else(|| self.wrong_type(ty, what))
    }

    /// Each lane of a scalar or vector, as a scalar.
    pub fn scatter(&mut self, operand: &Operand) -> Parts {
        let Some(ty) = self.reader.types.single(operand.ty).filter(|ty| ty.is_vector()) else {
            return operand.parts.clone();
        };
        (0..ty.lanes).map(|lane| self.lane(operand.parts[0], lane.into())).collect()
    }

    fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let ty = self.build.function.ty(vector).lane_type();
        if let Some(bits) = self.build.function.as_constant(vector) {
            return self.build.function.constant(ty, bits);
        }
        self.build.extract(vector, lane)
    }

    /// The scalar or vector that has these lanes.
    pub fn gather(&mut self, ty: Ty, lanes: &[Value]) -> Operand {
        let Some(vector) = self.reader.types.single(ty).filter(|ty| ty.is_vector()) else {
            return Operand { ty, parts: lanes.into() };
        };
        let is_defined = |this: &Self, lane: Value| this.build.function.as_leaf(lane) != Some(Leaf::Undefined);
        let first = lanes.iter().copied().find(|&lane| is_defined(self, lane)).unwrap_or(lanes[0]);
        let mut value = match self.build.function.as_constant(first) {
            Some(bits) => self.build.function.constant(vector, bits),
            None => self.build.op(Op::Splat, vector, &[first]),
        };
        for (index, &lane) in (0..).zip(lanes) {
            if lane != first && is_defined(self, lane) {
                value = self.build.insert(value, lane, index);
            }
        }
        Operand { ty, parts: smallvec![value] }
    }

    /// `function` builds one lane of the result or, where our IR has the vectors, all lanes at once.
    pub fn lanewise(
        &mut self,
        result: Ty,
        operands: &[&Operand],
        mut function: impl FnMut(&mut Self, &[Value], Type) -> Value,
    ) -> Result<Operand> {
        let types = &self.reader.types;
        let fits = |ty: &Type| {
            operands.iter().all(|operand| types.single(operand.ty).is_some_and(|other| other.lanes == ty.lanes))
        };
        let Some(ty) = types.single(result).filter(fits) else { return self.lane_by_lane(result, operands, function) };
        let values: Parts = operands.iter().map(|operand| operand.parts[0]).collect();
        Ok(Operand { ty: result, parts: smallvec![function(self, &values, ty)] })
    }

    /// As `lanewise`, but always on scalars. An operand that is a scalar serves every lane.
    pub fn lane_by_lane(
        &mut self,
        result: Ty,
        operands: &[&Operand],
        mut function: impl FnMut(&mut Self, &[Value], Type) -> Value,
    ) -> Result<Operand> {
        let (lane, count) = self.lanes_of(result, |_| true, "a scalar or a vector")?;
        let mut columns = Vec::new();
        for operand in operands {
            if ![1, count].contains(&self.lanes_of(operand.ty, |_| true, "a scalar or a vector")?.1) {
                return Err(self.wrong_type(operand.ty, &format!("{count} lanes")));
            }
            columns.push(self.scatter(operand));
        }
        let row = |index: usize| columns.iter().map(|column| column[index % column.len()]).collect::<Parts>();
        let lanes: Parts = (0..count as usize).map(|index| function(self, &row(index), lane)).collect();
        Ok(self.gather(result, &lanes))
    }

    /// `extractelement` and `insertelement`.
    pub fn vector_element(&mut self) -> Result<Operand> {
        let vector = self.operand()?;
        let Shape::Vector(lane, count) = self.reader.types[vector.ty].shape else {
            return Err(self.wrong_type(vector.ty, "a vector"));
        };
        let lane_type = self.reader.types.scalar(lane);
        let inserted = self.opcode.is("insertelement").then(|| self.next_operand()).transpose()?;
        let inserted = inserted
            .map(|value| self.check_type(self.opcode, value.ty, lane_type).map(|()| value.parts[0]))
            .transpose()?;
        let index = self.next_operand().and_then(|index| self.scalar(&index, Type::is_int, "an integer"))?;
        let known = self.build.function.as_constant(index).map(|index| (index % u128::from(count)) as usize);
        let word = self.build.model.word();
        let index = match known {
            Some(known) => self.build.int(word, known as i128),
            None => self.build.resize(index, word, false),
        };
        if let Some(ty) = self.reader.types.single(vector.ty).filter(|ty| ty.is_vector()) {
            return Ok(match inserted {
                Some(value) => Operand {
                    parts: smallvec![self.build.op(Op::Insert, ty, &[vector.parts[0], value, index])],
                    ..vector
                },
                None => Operand {
                    ty: lane_type,
                    parts: smallvec![self.build.op(Op::Extract, lane, &[vector.parts[0], index])],
                },
            });
        }
        let mut choose = |position: usize, chosen: Value, otherwise: Value| match known {
            Some(known) => [otherwise, chosen][usize::from(known == position)],
            None => {
                let position = self.build.int(word, position as i128);
                let is_chosen = self.build.binary(Op::Eq, index, position);
                self.build.select(is_chosen, chosen, otherwise)
            }
        };
        let lanes = vector.parts.iter().copied().enumerate();
        Ok(match inserted {
            Some(value) => {
                Operand { ty: vector.ty, parts: lanes.map(|(position, old)| choose(position, value, old)).collect() }
            }
            None => Operand {
                ty: lane_type,
                parts: smallvec![lanes.fold(vector.parts[0], |found, (position, lane)| choose(position, lane, found))],
            },
        })
    }

    pub fn shuffle(&mut self) -> Result<Operand> {
        let (first, second) = (self.operand()?, self.next_operand()?);
        self.check_type(self.opcode, second.ty, first.ty)?;
        let (lane, _) = self.lanes_of(first.ty, |_| true, "a vector")?;
        self.reader.expect(",")?;
        let (mask_type, mask) = self.reader.typed_constant()?;
        let (_, count) = self.lanes_of(mask_type, Type::is_int, "a mask of integers")?;
        let sources = [self.scatter(&first), self.scatter(&second)].concat();
        let undefined = self.build.function.leaf(Leaf::Undefined, lane);
        let pick = |position: usize| {
            use crate::constant::Constant::{Bits, Elements};
            match if let Elements(elements) = &mask { &elements[position] } else { &mask } {
                &Bits(index) => sources.get(index as usize).copied().unwrap_or(undefined),
                _ => undefined,
            }
        };
        let (ty, lanes) = (self.reader.types.vector(lane, count), (0..count as usize).map(pick).collect::<Parts>());
        Ok(self.gather(ty, &lanes))
    }

    /// `extractvalue` and `insertvalue`.
    pub fn aggregate_element(&mut self) -> Result<Operand> {
        let mut aggregate = self.operand()?;
        let inserted = self.opcode.is("insertvalue").then(|| self.next_operand()).transpose()?;
        let (mut ty, mut start) = (aggregate.ty, 0);
        while self.reader.eat_operand_comma() {
            let (token, index) = (self.reader.peek(), self.reader.number()?);
            let element = self
                .reader
                .types
                .element(ty, index)
                .ok_or_else(|| self.reader.error(token, "there is no such element"))?;
            for (before, _) in self.reader.types.elements(ty).take(index as usize) {
                start += self.reader.parts(token, before)?.len();
            }
            ty = element.0;
        }
        let parts = &mut aggregate.parts[start..start + self.reader.parts(self.opcode, ty)?.len()];
        let Some(inserted) = inserted else { return Ok(Operand { ty, parts: Parts::from_slice(parts) }) };
        self.check_type(self.opcode, inserted.ty, ty)?;
        parts.copy_from_slice(&inserted.parts);
        Ok(aggregate)
    }

    /// The same bits under another type. Lane 0 is the lowest.
    pub fn reinterpret(&mut self, operand: &Operand, to: Ty) -> Result<Operand> {
        let is_number = |lane: Type| !lane.is_pointer();
        let ((from_lane, from_count), (to_lane, to_count)) =
            (self.lanes_of(operand.ty, is_number, "numbers")?, self.lanes_of(to, is_number, "numbers")?);
        let (from_bits, to_bits) = (from_lane.lane_bits(), to_lane.lane_bits());
        if from_bits * from_count != to_bits * to_count {
            return Err(self.wrong_type(to, &format!("a type of {} bits", from_bits * from_count)));
        }
        let singles = self.reader.types.single(operand.ty).and(self.reader.types.single(to));
        if let Some(ty) = singles.filter(|_| from_bits > 1 && to_bits > 1) {
            return Ok(Operand { ty: to, parts: smallvec![self.build.bitcast(operand.parts[0], ty)] });
        }
        let sources: Parts =
            self.scatter(operand).into_iter().map(|lane| self.build.bitcast(lane, Type::int(from_bits))).collect();
        let lanes = (0..to_count).map(|index| {
            let (low, integer) = (index * to_bits, Type::int(to_bits));
            let mut bits = None;
            for source in low / from_bits..(low + to_bits).div_ceil(from_bits) {
                let piece =
                    self.build.shifted(Op::LShr, sources[source as usize], low.saturating_sub(source * from_bits));
                let piece = self.build.resize(piece, integer, false);
                let piece = self.build.shifted(Op::Shl, piece, (source * from_bits).saturating_sub(low));
                bits = Some(bits.map_or(piece, |bits| self.build.binary(Op::Or, bits, piece)));
            }
            self.build.bitcast(bits.expect("a lane has at least one bit"), to_lane)
        });
        let lanes: Parts = lanes.collect();
        Ok(self.gather(to, &lanes))
    }
}
