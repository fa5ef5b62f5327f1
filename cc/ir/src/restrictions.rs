//! What a function's flags and attributes forbid the compiler to do with it.
//!
//! They are kept with each function, and not in the compiler's options, so that they still hold when units that
//! were compiled with different flags are optimised together.

use crate::Module;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Restrictions {
    /// `-fno-inline`: it is not inlined, and no call in it is, except as `always_inline` demands.
    pub no_inline: bool,
    /// `-fno-inline-functions`: unless it is declared `inline`, it is inlined only where no code is added.
    pub no_inline_functions: bool,
    /// `-fno-inline-small-functions`: unless it is declared `inline`, it is inlined only at its only call.
    pub no_inline_small_functions: bool,
    /// `-fno-inline-functions-called-once`: having only one call is no reason to inline it.
    pub no_inline_called_once: bool,
    /// `-fno-unroll-loops`: only a loop with a small, known count is unrolled.
    pub no_unroll: bool,
    /// `-fno-tree-loop-distribute-patterns`: a loop never becomes a copy or a fill.
    pub no_loop_idioms: bool,
    /// `-fno-jump-tables`
    pub no_jump_tables: bool,
    /// `-fno-delete-null-pointer-checks`: an access through a pointer does not show that it is not null.
    pub keeps_null_checks: bool,
    /// `-fno-omit-frame-pointer`: a register holds the address of its frame.
    pub keeps_frame_pointer: bool,
    /// GNU C's `flatten`: every call in it that can be inlined is.
    pub flatten: bool,
    /// The attribute `interrupt`: it must leave every register as it found it, and returns from the interrupt. Each of
    /// its lines has an alias of it, named by [`zsim_isa::vector_symbol`].
    pub is_handler: bool,
    /// The attribute `naked`: its assembly is all of its code, so nothing may be added before or after that.
    pub is_naked: bool,
    /// GNU C's `aligned`: the value of a pointer to it is a multiple of this, unless this is 0.
    pub alignment: u32,
    /// The optional passes that must not run on it, or [`Restrictions::EVERY_PASS`].
    pub skipped_passes: Vec<String>,
    /// The passes that make code larger, and are to run on it even at a level that leaves them out.
    pub requested_passes: Vec<String>,
    /// `-fno-builtin` or `-ffreestanding`: no name of the C library has its standard meaning.
    pub no_builtins: bool,
    /// Each `-fno-builtin-NAME`.
    pub disabled_builtins: Vec<String>,
    /// The library routines that may be running when it is, which the compiler must not make it call.
    /// [`Module::forbid_recursion_through`] finds them.
    pub never_calls: Vec<String>,
}

impl Restrictions {
    pub const EVERY_PASS: &str = "all";

    pub fn allows_pass(&self, pass: &str) -> bool {
        !self.skipped_passes.iter().any(|skipped| skipped == pass || skipped == Restrictions::EVERY_PASS)
    }

    pub fn requests_pass(&self, pass: &str) -> bool {
        self.requested_passes.iter().any(|requested| requested == pass)
    }

    /// Whether the library function of this name has its standard meaning, so that a call to it may be replaced
    /// or introduced.
    pub fn allows_builtin(&self, name: &str) -> bool {
        !self.no_builtins && !self.disabled_builtins.iter().any(|disabled| disabled == name)
    }

    /// Forbids everything that `other` does, too.
    pub fn include(&mut self, other: &Restrictions) {
        self.no_inline |= other.no_inline;
        self.no_inline_functions |= other.no_inline_functions;
        self.no_inline_small_functions |= other.no_inline_small_functions;
        self.no_inline_called_once |= other.no_inline_called_once;
        add_names(&mut self.never_calls, &other.never_calls);
        self.keeps_frame_pointer |= other.keeps_frame_pointer;
        self.flatten |= other.flatten;
        add_names(&mut self.skipped_passes, &other.skipped_passes);
        add_names(&mut self.requested_passes, &other.requested_passes);
        self.include_inlined(other);
    }

    /// Takes over those of a callee's restrictions that are about its code, once that code is part of the caller.
    pub fn include_inlined(&mut self, callee: &Restrictions) {
        self.no_unroll |= callee.no_unroll;
        self.no_loop_idioms |= callee.no_loop_idioms;
        self.no_jump_tables |= callee.no_jump_tables;
        self.keeps_null_checks |= callee.keeps_null_checks;
        self.no_builtins |= callee.no_builtins;
        add_names(&mut self.disabled_builtins, &callee.disabled_builtins);
    }

    /// Each flag, with its word in the text form.
    pub(crate) fn flags_mut(&mut self) -> [(&'static str, &mut bool); 13] {
        [
            ("no_inlining", &mut self.no_inline),
            ("no_inline_functions", &mut self.no_inline_functions),
            ("no_inline_small_functions", &mut self.no_inline_small_functions),
            ("no_inline_called_once", &mut self.no_inline_called_once),
            ("no_unroll", &mut self.no_unroll),
            ("no_loop_idioms", &mut self.no_loop_idioms),
            ("no_jump_tables", &mut self.no_jump_tables),
            ("keeps_null_checks", &mut self.keeps_null_checks),
            ("keeps_frame_pointer", &mut self.keeps_frame_pointer),
            ("flatten", &mut self.flatten),
            ("interrupt", &mut self.is_handler),
            ("naked", &mut self.is_naked),
            ("no_builtins", &mut self.no_builtins),
        ]
    }
}

fn add_names(names: &mut Vec<String>, more: &[String]) {
    for name in more {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
}

impl Module {
    /// Adds a unit's restrictions to each of its functions.
    pub fn restrict(&mut self, restrictions: &Restrictions) {
        for function in self.functions.values_mut().flatten() {
            function.restrictions.include(restrictions);
        }
    }

    /// If the module defines any of these routines, forbids the compiler to introduce a call to one of them in any
    /// function that they can reach. Routines go together if each might be written in terms of another.
    pub fn forbid_recursion_through(&mut self, routines: &[&str]) {
        // `--wrap` sends a routine's calls to its wrapper.
        let names = routines.iter().flat_map(|&name| [name.to_owned(), format!("__wrap_{name}")]);
        let roots = names.filter_map(|name| self.find(&name)).filter(|&symbol| self.is_emitted(symbol));
        let routines: Vec<String> = routines.iter().map(|&name| name.to_owned()).collect();
        for symbol in crate::analysis::reachable_by_calls(self, roots.collect()) {
            if let Some(function) = &mut self.functions[symbol] {
                add_names(&mut function.restrictions.never_calls, &routines);
            }
        }
    }
}
