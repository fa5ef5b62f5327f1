//! The library functions that the interpreter performs itself, unless the program defines them.
//!
//! It must know where heap blocks begin and end. The library's own memory and string routines work a word at a
//! time, which would lose pointers' objects and read past strings. `setjmp` is assembly.

use super::Cause;
use super::calls::{Interpreter, receive};
use super::cell::{Cell, low_bits};
use super::code::Class;
use super::image::LINKER_SYMBOLS;
use super::memory::Request;
use super::origins::{Origin, OriginId};
use super::stack::Ending;

const ENOMEM: u64 = 12;
const EINVAL: u64 = 22;

/// The bytes at the start of a `jmp_buf` that name its landing. Every machine's has room for three pointers.
const LANDING_BYTES: u32 = 6;

#[derive(Clone, Copy)]
pub(super) enum Native {
    Malloc,
    AlignedAlloc,
    Realloc,
    Free,
    Memcpy,
    Memmove,
    Memset,
    Memcmp,
    Strlen,
    Setjmp,
    Longjmp,
}

impl Native {
    pub fn named(name: &str) -> Option<Native> {
        Some(match name {
            "malloc" => Native::Malloc,
            "aligned_alloc" => Native::AlignedAlloc,
            "realloc" => Native::Realloc,
            "free" => Native::Free,
            "memcpy" => Native::Memcpy,
            "memmove" => Native::Memmove,
            "memset" => Native::Memset,
            "memcmp" => Native::Memcmp,
            "strlen" => Native::Strlen,
            "setjmp" | "_setjmp" => Native::Setjmp,
            "longjmp" | "_longjmp" => Native::Longjmp,
            _ => return None,
        })
    }
}

/// Whether the interpreter defines this name itself, so that no library member should be linked for it.
pub fn provides(name: &str) -> bool {
    Native::named(name).is_some() || LINKER_SYMBOLS.contains(&name)
}

/// A call of `setjmp`, to which `longjmp` can return.
#[derive(Clone, Copy)]
pub(super) struct Landing {
    id: u64,
    next: usize,
    stack_used: usize,
}

impl Interpreter<'_> {
    pub fn call_native(&mut self, native: Native, args: [Option<(Cell, Class)>; 3]) -> Result<(), Cause> {
        let (model, checks) = (self.memory.module.model, self.memory.checks);
        let word = Class::Integer(model.word_bits as u8);
        let size_class = Class::Integer(model.pointer_bits as u8);
        let arg = |index: usize, class| receive(args[index], class, model.pointer_bits);
        let pointer = |index| arg(index, Class::Pointer);
        let size = |index| arg(index, size_class).decided(checks, "a size").map(|bits| bits as u32);
        let (result, class) = match native {
            Native::Malloc => (self.allocate(size(0)?, 1), Class::Pointer),
            Native::AlignedAlloc if !size(0)?.is_power_of_two() => (self.fail(EINVAL), Class::Pointer),
            Native::AlignedAlloc => (self.allocate(size(1)?, size(0)?), Class::Pointer),
            Native::Realloc => (self.reallocate(pointer(0), size(1)?)?, Class::Pointer),
            Native::Free => {
                if pointer(0).decided(checks, "a pointer given to `free`")? as u32 != 0 {
                    self.memory.release(self.memory.heap_block(pointer(0), "free")?, self.here());
                }
                (Cell::default(), word)
            }
            Native::Memcpy | Native::Memmove => {
                self.memory.copy(pointer(0), pointer(1), size(2)?, [0; 2], matches!(native, Native::Memmove))?;
                (pointer(0), Class::Pointer)
            }
            Native::Memset => {
                self.memory.fill(pointer(0), arg(1, Class::Integer(8)), size(2)?, 0)?;
                (pointer(0), Class::Pointer)
            }
            Native::Memcmp => (self.compare(pointer(0), pointer(1), size(2)?)?, word),
            Native::Strlen => (self.length(pointer(0))?, size_class),
            Native::Setjmp => (self.mark_landing(pointer(0))?, word),
            Native::Longjmp => {
                self.return_to_landing(pointer(0))?;
                let value = arg(1, word);
                (Cell { bits: value.bits.max(1), ..value }, word)
            }
        };
        self.give_result(result, class);
        Ok(())
    }

    fn here(&self) -> Origin {
        self.places().next().map_or(Origin::Code, |(function, loc)| Origin::Heap(function, loc))
    }

    /// Sets `errno`, if the program has one, and gives a null pointer.
    fn fail(&mut self, error: u64) -> Cell {
        let module = self.memory.module;
        let size = module.model.word_bytes();
        if let Some(errno) = module.find("errno")
            && let Ok((arena, at)) = self.memory.locate(self.image.addresses[errno], Request::write(size))
        {
            arena.store(at, size as usize, Cell::known(error));
        }
        Cell::default()
    }

    fn allocate(&mut self, size: u32, align: u32) -> Cell {
        self.memory.allocate(size, align, self.here()).unwrap_or_else(|| self.fail(ENOMEM))
    }

    /// The block always moves, so that a stale pointer to it is caught.
    fn reallocate(&mut self, old: Cell, size: u32) -> Result<Cell, Cause> {
        if old.decided(self.memory.checks, "a pointer given to `realloc`")? as u32 == 0 {
            return Ok(self.allocate(size, 1));
        }
        let block = self.memory.heap_block(old, "realloc")?;
        let new = self.allocate(size, 1);
        if new.address() != 0 {
            self.memory.copy(new, old, size.min(block.size), [0; 2], false)?;
            self.memory.release(block, self.here());
            self.memory.note_move(new, block);
        }
        Ok(new)
    }

    fn byte(&mut self, pointer: Cell, offset: u32) -> Result<Cell, Cause> {
        let pointer = pointer.offset(offset.into(), low_bits(self.memory.module.model.pointer_bits));
        self.memory.span(pointer, Request::read(1)).map(|(arena, range)| arena.load(range.start, 1, 8))
    }

    /// Uninitialised bytes before the first difference, such as padding, make the result uninitialised.
    fn compare(&mut self, first: Cell, second: Cell, size: u32) -> Result<Cell, Cause> {
        let word = low_bits(self.memory.module.model.word_bits);
        let mut result = Cell::default();
        for offset in 0..size {
            let (a, b) = (self.byte(first, offset)?, self.byte(second, offset)?);
            if a.unknown | b.unknown != 0 && result.unknown == 0 {
                (result.unknown, result.origin) = (word, a.origin_with(b));
            }
            if a.bits != b.bits {
                result.bits = a.bits.wrapping_sub(b.bits) & word;
                break;
            }
        }
        Ok(result)
    }

    fn length(&mut self, string: Cell) -> Result<Cell, Cause> {
        let mut length = 0;
        while self.byte(string, length)?.decided(self.memory.checks, "the length of a string")? != 0 {
            length += 1;
        }
        Ok(Cell::known(length.into()))
    }

    fn mark_landing(&mut self, buffer: Cell) -> Result<Cell, Cause> {
        let stack_used = self.memory.stack_used;
        let (arena, at) = self.memory.locate(buffer, Request::write(LANDING_BYTES))?;
        if let Some(frame) = self.frames.last_mut() {
            let known = frame.landings.iter().find(|it| (it.next, it.stack_used) == (frame.next, stack_used));
            let id = known.map(|landing| landing.id).unwrap_or_else(|| {
                self.last_landing += 1;
                frame.landings.push(Landing { id: self.last_landing, next: frame.next, stack_used });
                self.last_landing
            });
            // The bytes mean something else on the machine, so they count as uninitialised.
            arena.store(at, LANDING_BYTES as usize, Cell { bits: id, unknown: u64::MAX, origin: OriginId::UNKNOWN });
        }
        Ok(Cell::default())
    }

    fn return_to_landing(&mut self, buffer: Cell) -> Result<(), Cause> {
        let (arena, at) = self.memory.locate(buffer, Request::read(LANDING_BYTES))?;
        let id = arena.load(at, LANDING_BYTES as usize, LANDING_BYTES * 8).bits;
        let found = self.frames.iter().enumerate().rev().find_map(|(depth, frame)| {
            frame.landings.iter().find(|landing| landing.id == id).map(|&landing| (depth, landing))
        });
        let problem = "`longjmp` was given a buffer that no running function has passed to `setjmp`";
        let (depth, landing) = found.ok_or_else(|| Cause::Memory(problem.to_owned()))?;
        self.frames.truncate(depth + 1);
        self.frames[depth].next = landing.next;
        self.memory.pop_to(landing.stack_used, Ending::Return);
        self.memory.promises.return_to(self.frames.len());
        Ok(())
    }
}
