//! The intrinsics about memory, the stack and variable arguments, and those that are only hints.

use zsim_ir::{Kind, MemoryAccess, Type, Value};

use crate::call::Argument;
use crate::function::{Lowering, Operand};
use crate::reader::Result;
use crate::types::Ty;

/// The name without `llvm.`, and without the types that an overloaded intrinsic ends in.
fn stem(name: &str) -> String {
    let is_type = |part: &str| {
        part.starts_with(['i', 'f', 'p', 'v']) && part[1..].starts_with(|next: char| next.is_ascii_digit())
    };
    name.split('.').skip(1).take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".")
}

impl Lowering<'_, '_> {
    pub fn intrinsic(&mut self, result: Ty, arguments: &[Argument]) -> Result<Option<Operand>> {
        let name = stem(&self.opcode.name());
        let pointer = |this: &Self, argument: &Argument| this.scalar(&argument.operand, Type::is_pointer, "a pointer");
        let list_access = MemoryAccess::aligned(self.build.model.align(Type::PTR));
        let value = match (&*name, arguments) {
            ("lifetime.start" | "lifetime.end" | "assume" | "prefetch" | "donothing" | "sideeffect" | "va_end", _)
            | ("experimental.noalias.scope.decl" | "invariant.end" | "var.annotation" | "clear_cache", _)
            | ("dbg.value" | "dbg.declare" | "dbg.label" | "dbg.assign", _) => None,
            (
                "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "threadlocal.address",
                [first, ..],
            )
            | ("launder.invariant.group" | "strip.invariant.group" | "arithmetic.fence", [first])
            | ("invariant.start", [_, first]) => {
                return Ok(Some(first.operand.clone()));
            }
            ("is.constant", [only]) => {
                let is_constant =
                    only.operand.parts.iter().all(|&part| self.build.function.as_constant(part).is_some());
                Some(self.build.int(Type::BOOL, is_constant.into()))
            }
            ("objectsize", [_, wants_least, ..]) => {
                let (ty, _) = self.lanes_of(result, Type::is_int, "an integer")?;
                Some(self.build.int(ty, if self.is_set(wants_least) { 0 } else { -1 }))
            }
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", [to, from, size, volatile]) => {
                let kind = self.block_operation(&name, [to, from, size], self.is_set(volatile))?;
                self.build.push(kind, Type::VOID);
                None
            }
            ("va_start", [list]) => {
                let first = self
                    .variadic_arguments
                    .ok_or_else(|| self.reader.error(self.opcode, "this function is not variadic"))?;
                self.build.store(pointer(self, list)?, first, list_access);
                None
            }
            ("va_copy", [to, from]) => {
                let next = self.build.load(Type::PTR, pointer(self, from)?, list_access);
                self.build.store(pointer(self, to)?, next, list_access);
                None
            }
            ("stacksave", []) => Some(self.build.push(Kind::StackSave, Type::PTR)),
            ("stackrestore", [saved]) => {
                self.build.push(Kind::StackRestore(pointer(self, saved)?), Type::VOID);
                None
            }
            ("ptrmask", [address, mask]) => Some(self.masked(pointer(self, address)?, self.integer(mask)?)),
            ("trap" | "debugtrap" | "ubsantrap", _) => self.library_call("abort", &[], &[]).pop(),
            _ => {
                let operands: Vec<&Operand> = arguments.iter().map(|argument| &argument.operand).collect();
                return self.math_intrinsic(&name, result, &operands).map(Some);
            }
        };
        Ok(value.map(|value| self.single(value)))
    }

    fn integer(&self, argument: &Argument) -> Result<Value> {
        self.scalar(&argument.operand, Type::is_int, "an integer")
    }

    fn is_set(&self, flag: &Argument) -> bool {
        flag.operand.parts.iter().any(|&part| self.build.function.as_constant(part) != Some(0))
    }

    fn block_operation(&mut self, name: &str, [target, source, size]: [&Argument; 3], volatile: bool) -> Result<Kind> {
        let to = self.scalar(&target.operand, Type::is_pointer, "a pointer")?;
        let (size, offset) = (self.integer(size)?, self.build.model.offset());
        let size = match self.build.function.as_constant(size) {
            Some(bytes) => self.build.int(offset, bytes as i128),
            None => self.build.resize(size, offset, false),
        };
        let [to_align, from_align] = [target, source].map(|argument| argument.attributes.align.unwrap_or(1));
        let access = |align| MemoryAccess { volatile, ..MemoryAccess::aligned(align) };
        if name.starts_with("memset") {
            return Ok(Kind::Fill { to, byte: self.integer(source)?, size, access: access(to_align) });
        }
        let from = self.scalar(&source.operand, Type::is_pointer, "a pointer")?;
        Ok(Kind::Copy { to, from, size, may_overlap: name == "memmove", access: access(to_align.min(from_align)) })
    }
}
