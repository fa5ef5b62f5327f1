//! Puts values in the files that their uses want: constants afresh, and others by a move.

use zsim_ir::{Leaf, Value};
use zsim_isa::{Access, File, FormId, mask};
use zsim_mir::{Imm, Inst, Memory, Object, Opcode, Operand, Reg, whole_register};

use super::Emitter;

impl Emitter<'_> {
    pub(super) fn push(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) {
        self.insts.push(Inst::new(opcode, operands, self.loc));
    }

    /// The register of a value that has one.
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        let home = self.plan.facts[value].home;
        *self.regs[value].get_or_insert_with(|| self.out.add_reg(home))
    }

    /// The file that a value is in, or `fresh` if it is a constant.
    pub(super) fn file_of(&self, value: Value, fresh: File) -> File {
        let source = self.plan.source(value);
        if self.plan.is_remade(source) { fresh } else { self.plan.facts[source].home }
    }

    pub(super) fn read(&mut self, value: Value, file: File) -> Reg {
        let source = self.plan.source(value);
        if !self.plan.is_remade(source) {
            let reg = self.reg(source);
            return self.moved(reg, file);
        }
        if self.function.as_leaf(source) == Some(Leaf::Undefined) {
            return self.undefined(file);
        }
        if let (File::Vector, Some(bits)) = (file, self.plan.constant_bits(source)) {
            return self.vector_constant(bits, self.target.machine.model.size(self.function.ty(source)));
        }
        let immediate = self.plan.immediate(source, self.target.machine.bits(file).min(32));
        self.constant(immediate.unwrap_or(Imm::Int(0)), file)
    }

    pub(super) fn undefined(&mut self, file: File) -> Reg {
        let reg = self.out.add_reg(file);
        self.push(Opcode::Undefined, [Operand::write(reg)]);
        reg
    }

    pub(super) fn constant(&mut self, immediate: Imm, file: File) -> Reg {
        let first = match (file, immediate) {
            (File::Vector, _) => File::General,
            (File::Modify, Imm::Slot(..)) => File::Index,
            _ => file,
        };
        let reg = self.out.add_reg(first);
        self.insts.push(Inst::constant(reg, immediate, self.loc));
        self.moved(reg, file)
    }

    pub(super) fn moved(&mut self, from: Reg, file: File) -> Reg {
        if self.out.file(from) == file {
            return from;
        }
        let to = self.out.add_reg(file);
        self.move_to(to, from);
        to
    }

    pub(super) fn move_to(&mut self, to: Reg, from: Reg) {
        match (self.out.file(to), self.out.file(from), self.target.crossing) {
            (File::Vector, File::General, Some(crossing)) => self.cross(crossing.splat, to, from),
            (File::General, File::Vector, Some(crossing)) => self.cross(crossing.extract, to, from),
            (File::Vector, File::Index | File::Modify, Some(_))
            | (File::Index | File::Modify, File::Vector, Some(_)) => {
                let between = self.moved(from, File::General);
                self.move_to(to, between);
            }
            _ => self.insts.push(Inst::copy(to, from, self.loc)),
        }
    }

    fn cross(&mut self, form: FormId, to: Reg, from: Reg) {
        let operands = [Operand::write(to), Operand::read(from), Operand::int(0)];
        self.push(Opcode::Form(form), operands.into_iter().take(self.target.machine.form(form).operands.len()));
    }

    /// A splat if every word is the same, and otherwise a load from the pool.
    fn vector_constant(&mut self, bits: u128, bytes: u32) -> Reg {
        if self.target.crossing.is_some()
            && (0..bytes / 4).all(|word| (bits >> (32 * word)) & mask(32) == bits & mask(32))
        {
            return self.constant(Imm::Int(bits as i32), File::Vector);
        }
        let access = self.vector_access(true, Access { bytes, signed: false, space: 0 });
        let pool = &mut self.out.pool;
        let offset = *self.pool.entry((bits, access.bytes)).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(access.bytes as usize), 0);
            pool.extend_from_slice(&bits.to_le_bytes()[..access.bytes as usize]);
            pool.len() as i32 - access.bytes as i32
        });
        let anchor = *self.pool_anchor.get_or_insert(offset);
        let (base, reg) = (self.constant(Imm::Pool(anchor), File::Index), self.out.add_reg(File::Vector));
        let memory = Memory { offset: offset - anchor, ..Memory::plain(access, Object::ReadOnly) };
        self.push(Opcode::Load(memory), [Operand::write(reg), Operand::read(base)]);
        reg
    }

    /// The pool and the legaliser's scratch slots have room for a whole register, if no smaller access exists.
    pub(super) fn vector_access(&self, is_load: bool, access: Access) -> Access {
        if self.target.accesses(is_load, File::Vector, access) {
            access
        } else {
            whole_register(self.target.machine, File::Vector)
        }
    }
}
