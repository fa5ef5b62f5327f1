//! Vectors.
//!
//! A vector whose lanes the vector registers hold is split into *pieces* of at most one register. An operation
//! that the machine lacks for a piece is done lane by lane.

use zsim_ir::{Kind, Leaf, MemoryAccess, Op, Type, Value};
use zsim_isa::Shape;

use super::{Legaliser, Parts, one};

/// The bytes of a vector register.
const REGISTER_BYTES: u32 = 16;

impl Legaliser<'_> {
    /// The type of each piece, if the vector is held in vector registers.
    pub(super) fn piece(&self, ty: Type) -> Option<Type> {
        if !ty.is_vector() || !self.target.has_lanes(ty.lane) || !ty.lanes.is_power_of_two() {
            return None;
        }
        let piece = ty.with_lanes(ty.lanes.min((REGISTER_BYTES * 8 / ty.lane_bits()) as u16));
        (piece.is_vector() && piece.bits() >= 32 && piece.bits().is_power_of_two()).then_some(piece)
    }

    pub(super) fn vector(&mut self, op: Op, ty: Type, args: [Value; 3]) -> Parts {
        let old = self.old;
        let (args, from) = (&args[..op.arity()], old.ty(args[0]));
        let parts: Vec<Parts> = args.iter().map(|&arg| self.get(arg)).collect();
        match op.shape() {
            _ if op == Op::Bitcast => return self.bitcast(from, ty, &parts[0]),
            Shape::Splat => return self.splat(ty, &parts[0]),
            Shape::Extract => return self.extract(from, &parts[0], self.lane_number(args[1]), &parts[1]),
            Shape::Insert => return self.insert(ty, &parts[0], &parts[1], self.lane_number(args[2]), &parts[2]),
            Shape::Select if !from.is_vector() => return self.choose(parts[0][0], &parts[1], &parts[2]),
            _ => {}
        }
        if let Some(result) = self.by_pieces(op, ty, from, &parts).or_else(|| self.by_masks(op, ty, args[0], &parts)) {
            return result;
        }
        let lanes: Vec<Vec<Parts>> =
            args.iter().zip(&parts).map(|(&arg, parts)| self.lanes(old.ty(arg), parts)).collect();
        let lane = |index: usize| {
            let args = std::array::from_fn(|at| lanes.get(at).map_or(&[][..], |lanes| &lanes[index]));
            self.scalar(op, ty.lane_type(), from.lane_type(), args)
        };
        let results: Vec<Parts> = (0..ty.lanes.into()).map(lane).collect();
        self.assemble(ty, &results)
    }

    fn by_pieces(&mut self, op: Op, ty: Type, from: Type, args: &[Parts]) -> Option<Parts> {
        let (piece, source) = (self.piece(ty)?, self.piece(from)?);
        // Spare lanes hold anything, and so could divide by zero.
        let is_safe = !op.divides() || piece.bits() == REGISTER_BYTES * 8;
        self.target.native(op, piece, source).filter(|_| piece.lanes == source.lanes && is_safe)?;
        let each = |index: usize| self.out.op(op, piece, &args.iter().map(|arg| arg[index]).collect::<Parts>());
        Some((0..args[0].len()).map(each).collect())
    }

    /// `sext` of a comparison, or a select on one, where the machine compares lanes into masks.
    fn by_masks(&mut self, op: Op, ty: Type, condition: Value, args: &[Parts]) -> Option<Parts> {
        let Kind::Op(comparison, [left, right, _], _) = *self.old.kind(condition) else { return None };
        let compared = self.piece(self.old.ty(left)).filter(|&piece| self.target.gives_mask(comparison, piece))?;
        let words = Type::I32.with_lanes((compared.bits() / 32) as u16);
        let has_logic = [Op::And, Op::Xor].iter().all(|&op| self.target.native(op, words, words).is_some());
        let blends = op == Op::Select && has_logic && self.piece(ty).is_some();
        if !(op == Op::SExt || blends) || ty.lane_bits() != compared.lane_bits() {
            return None;
        }
        let masks_type = Type::int(compared.lane_bits()).with_lanes(compared.lanes);
        let mut result = Parts::new();
        for (index, (left, right)) in self.get(left).into_iter().zip(self.get(right)).enumerate() {
            let holds = self.out.binary(comparison, left, right);
            let mut piece = self.out.op(Op::SExt, masks_type, &[holds]);
            if blends {
                let [masks, then, otherwise] =
                    [piece, args[1][index], args[2][index]].map(|value| self.retyped(value, words));
                let differing = self.out.binary(Op::Xor, then, otherwise);
                let changes = self.out.binary(Op::And, differing, masks);
                piece = self.out.binary(Op::Xor, otherwise, changes);
            }
            result.push(self.retyped(piece, words));
        }
        Some(self.bitcast(Type::I32.with_lanes((ty.bits() / 32) as u16), ty, &result))
    }

    /// The same register under another type.
    pub(super) fn retyped(&mut self, value: Value, ty: Type) -> Value {
        match self.applied(value) {
            _ if self.ty(value) == ty => value,
            Some((Op::Bitcast, [source, ..])) if self.ty(source) == ty => source,
            _ => self.out.op(Op::Bitcast, ty, &[value]),
        }
    }

    /// The width of an old lane number, and its value if it is constant.
    fn lane_number(&self, value: Value) -> (u32, Option<u128>) {
        (self.old.ty(value).lane_bits(), self.old.as_constant(value))
    }

    /// For each lane, whether a variable lane number names it.
    fn lane_tests(&mut self, lanes: u16, bits: u32, number: &[Value]) -> Vec<Value> {
        let number: Parts =
            number.iter().map(|&part| if bits == 1 { self.truth_as_word(part) } else { part }).collect();
        let wide = bits.max(self.word_bits);
        let (number, count) = (self.resize(&number, bits, wide, false), self.integer_constant(wide, lanes.into()));
        let reduced = self.integer(Op::URem, wide, wide, [&number, &count, &[]])[0];
        let test = |lane: u16| {
            let lane = self.number(lane);
            self.compare_words(Op::Eq, reduced, lane)
        };
        (0..lanes).map(test).collect()
    }

    fn extract(
        &mut self,
        ty: Type,
        vector: &[Value],
        (bits, constant): (u32, Option<u128>),
        number: &[Value],
    ) -> Parts {
        if let Some(index) = constant {
            return self.lane(ty, vector, (index % u128::from(ty.lanes)) as usize);
        }
        let (lanes, tests) = (self.lanes(ty, vector), self.lane_tests(ty.lanes, bits, number));
        lanes.iter().zip(tests).fold(lanes[0].clone(), |chosen, (lane, test)| self.choose(test, lane, &chosen))
    }

    pub(super) fn insert(
        &mut self,
        ty: Type,
        vector: &[Value],
        new: &[Value],
        (bits, constant): (u32, Option<u128>),
        number: &[Value],
    ) -> Parts {
        let index = constant.map(|index| (index % u128::from(ty.lanes)) as usize);
        if let (Some(index), Some(piece)) = (index, self.piece(ty))
            && self.inserts(piece)
        {
            let (mut pieces, lanes) = (Parts::from_slice(vector), usize::from(piece.lanes));
            pieces[index / lanes] = self.insert_lane(pieces[index / lanes], new[0], index % lanes);
            return pieces;
        }
        let mut lanes = self.lanes(ty, vector);
        if let Some(index) = index {
            lanes[index] = Parts::from_slice(new);
        } else {
            let tests = self.lane_tests(ty.lanes, bits, number);
            lanes = lanes.iter().zip(tests).map(|(lane, test)| self.choose(test, new, lane)).collect();
        }
        self.assemble(ty, &lanes)
    }

    /// Whether a lane of a piece is one part, which one instruction inserts.
    pub(super) fn inserts(&self, piece: Type) -> bool {
        self.layout(piece.lane_type()).0 == piece.lane_type() && self.target.native(Op::Insert, piece, piece).is_some()
    }

    fn insert_lane(&mut self, piece: Value, lane: Value, index: usize) -> Value {
        let index = self.number(index as u32);
        self.out.op(Op::Insert, self.ty(piece), &[piece, lane, index])
    }

    pub(super) fn splat(&mut self, ty: Type, lane: &[Value]) -> Parts {
        match self.piece(ty) {
            Some(piece) => Parts::from_elem(
                self.build(piece, &vec![Parts::from_slice(lane); piece.lanes.into()]),
                self.layout(ty).1,
            ),
            None => lane.iter().copied().cycle().take(self.layout(ty).1).collect(),
        }
    }

    pub(super) fn lanes(&mut self, ty: Type, vector: &[Value]) -> Vec<Parts> {
        (0..ty.lanes.into()).map(|index| self.lane(ty, vector, index)).collect()
    }

    fn lane(&mut self, ty: Type, vector: &[Value], index: usize) -> Parts {
        let lane_type = ty.lane_type();
        let Some(piece) = self.piece(ty) else {
            return Parts::from_slice(vector.chunks(self.layout(lane_type).1).nth(index).unwrap_or_default());
        };
        let (mut source, index) = (vector[index / usize::from(piece.lanes)], index % usize::from(piece.lanes));
        for _ in 0..piece.lanes {
            let Some((Op::Insert, [rest, lane, at])) = self.applied(source) else { break };
            if self.constant(at) == Some(index as u128) {
                return one(lane);
            }
            source = rest;
        }
        match (self.constant(source), self.applied(source)) {
            (Some(bits), _) => self.constant_of(lane_type, bits),
            (_, Some((Op::Splat, [lane, ..]))) => one(lane),
            _ if self.layout(lane_type).0 == lane_type
                && self.target.native(Op::Extract, lane_type, piece).is_some() =>
            {
                let index = self.number(index as u32);
                one(self.out.op(Op::Extract, lane_type, &[source, index]))
            }
            _ => {
                let bits = self.register_bits(source);
                let field = self.field(&bits, index as u32 * ty.lane_bits(), ty.lane_bits());
                self.with_bits(lane_type, &field)
            }
        }
    }

    fn assemble(&mut self, ty: Type, lanes: &[Parts]) -> Parts {
        match self.piece(ty) {
            Some(piece) => lanes.chunks(piece.lanes.into()).map(|lanes| self.build(piece, lanes)).collect(),
            None => lanes.iter().flatten().copied().collect(),
        }
    }

    /// One piece from its lanes.
    pub(super) fn build(&mut self, piece: Type, lanes: &[Parts]) -> Value {
        let splats = self.layout(piece.lane_type()).0 == piece.lane_type()
            && self.target.native(Op::Splat, piece, piece.lane_type()).is_some();
        let is_one_splat = splats && lanes.iter().all(|lane| *lane == lanes[0]);
        if !self.inserts(piece) && !is_one_splat {
            let fields: Vec<Parts> = lanes.iter().map(|lane| self.bits_of(piece.lane_type(), lane)).collect();
            let bits = self.concatenate(&fields, piece.lane_bits());
            return self.register_with_bits(piece, &bits);
        }
        let first = lanes[0][0];
        let mut built = match self.constant(first) {
            Some(bits) => self.out.function.constant(piece, bits),
            None if splats => self.out.op(Op::Splat, piece, &[first]),
            None => {
                let undefined = self.out.function.leaf(Leaf::Undefined, piece);
                self.insert_lane(undefined, first, 0)
            }
        };
        let is_filled = splats || self.constant(first).is_some();
        for (index, lane) in lanes.iter().enumerate().skip(1).filter(|(_, lane)| !is_filled || lane[0] != first) {
            built = self.insert_lane(built, lane[0], index);
        }
        built
    }

    /// A slot for one vector register. The selector may move the whole register to or from it.
    pub(super) fn scratch(&mut self) -> (Value, MemoryAccess) {
        let align = self.out.model.align_for(REGISTER_BYTES);
        (self.out.slot(REGISTER_BYTES, align), MemoryAccess::aligned(align))
    }
}
