//! The registers that a pipelined loop may take, once the allocator and the frame have had theirs.

use zsim_ir::debug::Loc;
use zsim_isa::{File, Register};
use zsim_mir::Inst;

use crate::context::Context;
use crate::regset::RegSet;

pub struct SpareRegisters<'a> {
    context: &'a Context<'a>,
    /// Those that hold nothing across the loop, in the order of choice. The far ones are last.
    free: Vec<Register>,
    /// The near general registers whose values only pass through the loop, and so can wait elsewhere.
    borrowable: Vec<Register>,
}

/// The borrowed registers, each with the one in which its value waits.
#[derive(Default)]
pub struct Loans(Vec<(Register, Register)>);

impl Loans {
    pub fn take(&self, loc: Loc) -> impl Iterator<Item = Inst> {
        self.0.iter().map(move |&(borrowed, shelter)| Inst::copy(shelter, borrowed, loc))
    }

    pub fn repay(&self, loc: Loc) -> impl Iterator<Item = Inst> {
        self.0.iter().map(move |&(borrowed, shelter)| Inst::copy(borrowed, shelter, loc))
    }

    pub fn borrowed(&self) -> RegSet {
        self.0.iter().map(|&(borrowed, _)| borrowed).collect()
    }

    pub fn shelters(&self) -> RegSet {
        self.0.iter().map(|&(_, shelter)| shelter).collect()
    }
}

impl<'a> SpareRegisters<'a> {
    /// `usable` are the registers that the loop does not name, and `familiar` those that it has changed so far. A
    /// caller keeps values in what its callee leaves alone, so those are chosen first.
    pub fn new(context: &'a Context<'a>, usable: RegSet, live: RegSet, familiar: RegSet) -> SpareRegisters<'a> {
        let mut free: Vec<Register> = (usable - live).iter().collect();
        // Memory registers are scarcer than the rest.
        free.sort_by_key(|&it| (context.is_far(it), context.reaches_memory(it), !familiar.contains(it)));
        let borrowable = (usable & live).iter().filter(|&register| is_near_general(context, register)).collect();
        SpareRegisters { context, free, borrowable }
    }

    pub fn free_near(&self) -> Vec<Register> {
        self.free.iter().copied().filter(|&register| !self.context.is_far(register)).collect()
    }

    pub fn free_or_borrowable(&self) -> Vec<Register> {
        [self.free_near(), self.borrowable.clone()].concat()
    }

    pub fn free_in(&self, file: File) -> impl Iterator<Item = Register> {
        self.free_near().into_iter().filter(move |register| register.file == file)
    }

    /// The free registers outside `taken` that can hold a word, those that are cheapest to reach first.
    pub fn shelters(&self, taken: RegSet) -> impl Iterator<Item = Register> {
        let holds_word = |register: &Register| {
            matches!(register.file, File::General | File::Index | File::Modify)
                && self.context.same_width(register.file, File::General)
        };
        let mut shelters: Vec<Register> = self.free.iter().copied().filter(holds_word).collect();
        shelters.retain(|&register| !taken.contains(register));
        shelters.sort_by_key(|&register| (self.context.is_far(register), register.file));
        shelters.into_iter()
    }

    /// Finds shelter, outside `used` and `avoided`, for the value of each register in `used` that is not free.
    pub fn borrow(&self, used: RegSet, avoided: RegSet) -> Option<Loans> {
        let mut shelters = self.shelters(used | avoided);
        let borrowed = self.borrowable.iter().filter(|&&register| used.contains(register));
        borrowed.map(|&register| Some((register, shelters.next()?))).collect::<Option<_>>().map(Loans)
    }
}

pub fn is_near_general(context: &Context, register: Register) -> bool {
    register.file == File::General && !context.is_far(register)
}
