//! Which sections the program can reach, from its entry point and the other roots.

use super::LinkOptions;
use super::layout::{ARRAYS, PREINIT_ARRAY, is_provided};
use super::resolve::Program;
use crate::object::{Section, SymbolPlace, Target, is_part_of};
use crate::{Binding, SectionKind};

pub(super) struct Liveness {
    /// By unit and section. Sections that are not loaded are never live.
    pub sections: Vec<Vec<bool>>,
    /// The undefined globals that the roots and live sections need, some more than once.
    pub wanted: Vec<usize>,
    unvisited: Vec<(usize, usize)>,
}

impl Liveness {
    pub fn of(program: &Program, options: &LinkOptions) -> Liveness {
        let sections = program.units.iter().map(|unit| vec![false; unit.object.sections.len()]).collect();
        let mut liveness = Liveness { sections, wanted: Vec::new(), unvisited: Vec::new() };
        let is_bounded =
            |name: &str| ["__start_", "__stop_"].iter().any(|it| program.find(&format!("{it}{name}")).is_some());
        let is_root = |section: &Section| {
            section.retained
                || &*section.name == PREINIT_ARRAY
                || ARRAYS.iter().any(|array| is_part_of(&section.name, array))
                || (!section.name.starts_with('.') && is_bounded(&section.name))
        };
        for (index, unit) in program.units.iter().enumerate() {
            for (number, section) in unit.object.sections.iter().enumerate() {
                if options.keep_unused_sections || is_root(section) {
                    liveness.reach(program, index, number as u32);
                }
            }
        }
        program.roots.iter().for_each(|&global| liveness.need(program, global));
        while let Some((index, section)) = liveness.unvisited.pop() {
            let unit = &program.units[index];
            for relocation in &unit.object.sections[section].relocations {
                match relocation.target {
                    Target::Zero => {}
                    Target::Section(section) => liveness.reach(program, index, section),
                    Target::Symbol(symbol) => {
                        match (program.definition(index, symbol as usize), unit.globals[symbol as usize]) {
                            (Some(definition), _) => liveness.reach_symbol(program, definition),
                            (None, Some(global)) if unit.object.symbols[symbol as usize].binding != Binding::Weak => {
                                liveness.need(program, global);
                            }
                            _ => {}
                        }
                    }
                }
            }
        }
        liveness
    }

    fn need(&mut self, program: &Program, global: usize) {
        match program.globals[global].definition {
            Some(definition) => self.reach_symbol(program, definition),
            None if is_provided(&program.globals[global].name) => {}
            None => self.wanted.push(global),
        }
    }

    fn reach_symbol(&mut self, program: &Program, definition: (usize, usize)) {
        if let SymbolPlace::In { section, .. } = program.symbol(definition).place {
            self.reach(program, definition.0, section);
        }
    }

    fn reach(&mut self, program: &Program, unit: usize, section: u32) {
        let section = section as usize;
        let is_loaded = program.units[unit].object.sections[section].kind != SectionKind::Unloaded;
        if is_loaded && !std::mem::replace(&mut self.sections[unit][section], true) {
            self.unvisited.push((unit, section));
        }
    }
}
