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

    /// Reads a vector, and gives it with the type of its lanes.
    fn vector_operand(&mut self) -> Result<(Operand, Ty)> {
        let vector = self.operand()?;
        let Shape::Vector(lane, _) = self.reader.types[vector.ty].shape else {
            return Err(self.wrong_type(vector.ty, "a vector"));
        };
        Ok((vector, self.reader.types.scalar(lane)))
    }

    /// Reads the number of a lane, as a word. One out of range gives poison, so any lane will do for it.
    fn lane_number(&mut self, vector: &Operand) -> Result<Value> {
        let (_, count) = self.lanes_of(vector.ty, |_| true, "a vector")?;
        let operand = self.next_operand()?;
        let (number, word) = (self.scalar(&operand, Type::is_int, "an integer")?, self.build.model.word());
        Ok(match self.build.function.as_constant(number) {
            Some(known) => self.build.int(word, (known % u128::from(count)) as i128),
            None => self.build.resize(number, word, false),
        })
    }

    /// For a vector that is held a lane at a time: `chosen` if `number` is `position`, and `otherwise` if not.
    fn if_lane_is(&mut self, number: Value, position: usize, chosen: Value, otherwise: Value) -> Value {
        if let Some(known) = self.build.function.as_constant(number) {
            return if known == position as u128 { chosen } else { otherwise };
        }
        let is_chosen = self.build.with_constant(Op::Eq, number, position as i128);
        self.build.select(is_chosen, chosen, otherwise)
    }

    pub fn extract_element(&mut self) -> Result<Operand> {
        let (vector, lane_type) = self.vector_operand()?;
        let number = self.lane_number(&vector)?;
        let (mut found, held) = (vector.parts[0], self.build.function.ty(vector.parts[0]));
        if held.is_vector() {
            found = self.build.op(Op::Extract, held.lane_type(), &[found, number]);
        } else {
            for (position, &lane) in vector.parts.iter().enumerate().skip(1) {
                found = self.if_lane_is(number, position, lane, found);
            }
        }
        Ok(Operand { ty: lane_type, parts: smallvec![found] })
    }

    pub fn insert_element(&mut self) -> Result<Operand> {
        let (mut vector, lane_type) = self.vector_operand()?;
        let inserted = self.next_operand()?;
        self.check_type(self.opcode, inserted.ty, lane_type)?;
        let (value, number) = (inserted.parts[0], self.lane_number(&vector)?);
        let held = self.build.function.ty(vector.parts[0]);
        if held.is_vector() {
            vector.parts[0] = self.build.op(Op::Insert, held, &[vector.parts[0], value, number]);
        } else {
            for (position, lane) in vector.parts.iter_mut().enumerate() {
                *lane = self.if_lane_is(number, position, value, *lane);
            }
        }
        Ok(vector)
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
        let mut lanes = Parts::new();
        for index in 0..to_count {
            let bits = self.bit_range(&sources, index * to_bits, to_bits);
            lanes.push(self.build.bitcast(bits, to_lane));
        }
        Ok(self.gather(to, &lanes))
    }

    /// The `width` bits from bit `low` on, of integers of one type laid end to end.
    fn bit_range(&mut self, sources: &[Value], low: u32, width: u32) -> Value {
        let source_width = self.build.function.ty(sources[0]).lane_bits();
        let mut gathered = None;
        for index in low / source_width..(low + width).div_ceil(source_width) {
            let source_low = index * source_width;
            let piece = self.build.shifted(Op::LShr, sources[index as usize], low.saturating_sub(source_low));
            let piece = self.build.resize(piece, Type::int(width), false);
            let piece = self.build.shifted(Op::Shl, piece, source_low.saturating_sub(low));
            gathered = Some(match gathered {
                Some(earlier) => self.build.binary(Op::Or, earlier, piece),
                None => piece,
            });
        }
        gathered.expect("a lane has at least one bit")
    }
}
