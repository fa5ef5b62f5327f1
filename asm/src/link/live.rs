//! Which sections the program can reach, from its entry point and the other roots.

use super::LinkOptions;
use super::layout::{ARRAYS, PREINIT_ARRAY, is_provided};
use super::resolve::Program;
use crate::object::{RelocationTarget, Section, SymbolPlace, is_part_of};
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
                || program.machine.regions.iter().any(|region| region.keeps(&section.name))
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
        for &global in &program.roots {
            liveness.need(program, global);
        }
        while let Some((unit, section)) = liveness.unvisited.pop() {
            for relocation in &program.units[unit].object.sections[section].relocations {
                liveness.follow(program, unit, relocation.target);
            }
        }
        liveness
    }

    /// Marks what a relocation of a live section refers to. An undefined weak symbol asks for nothing.
    fn follow(&mut self, program: &Program, unit: usize, target: RelocationTarget) {
        let symbol = match target {
            RelocationTarget::Zero => return,
            RelocationTarget::Section(section) => return self.reach(program, unit, section),
            RelocationTarget::Symbol(symbol) => symbol as usize,
        };
        if let Some(definition) = program.definition(unit, symbol) {
            self.reach_symbol(program, definition);
        } else if let Some(global) = program.units[unit].globals[symbol]
            && program.symbol((unit, symbol)).binding != Binding::Weak
        {
            self.need(program, global);
        }
    }

    fn need(&mut self, program: &Program, global: usize) {
        match program.globals[global].definition {
            Some(definition) => self.reach_symbol(program, definition),
            None if is_provided(program.machine, &program.globals[global].name) => {}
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
        if is_loaded && !self.sections[unit][section] {
            self.sections[unit][section] = true;
            self.unvisited.push((unit, section));
        }
    }
}
