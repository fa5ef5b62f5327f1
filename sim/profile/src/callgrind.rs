//! The callgrind format, version 1, which `callgrind_annotate` and KCachegrind read.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use zsim_report::printable;

use crate::{Cost, Profile, SourceLine};

impl Profile {
    pub fn to_callgrind(&self) -> String {
        let mut writer = Writer { profile: self, out: String::new(), names: self.distinct_names() };
        writer.profile().expect("a string takes any text");
        writer.out
    }

    /// Readers merge the functions of one name, so static ones that share a name get their address.
    fn distinct_names(&self) -> Vec<String> {
        let mut uses: FxHashMap<&str, u32> = FxHashMap::default();
        self.functions.iter().for_each(|function| *uses.entry(&function.name).or_default() += 1);
        let names = self.functions.iter().map(|function| match uses[&*function.name] {
            1 => printable(&function.name),
            _ => format!("{}@{:#x}", printable(&function.name), function.address),
        });
        names.collect()
    }
}

struct Writer<'a> {
    profile: &'a Profile,
    out: String,
    names: Vec<String>,
}

impl Writer<'_> {
    fn profile(&mut self) -> fmt::Result {
        let profile = self.profile;
        writeln!(self.out, "# callgrind format\nversion: 1\ncreator: zsim\ncmd: {}", printable(&profile.program))?;
        writeln!(self.out, "desc: Machine: {}\npositions: instr line", printable(&profile.machine))?;
        writeln!(self.out, "events: cycles {}", Cost::part_names().join(" ").replace('_', ""))?;
        writeln!(self.out, "summary: {}", events(profile.total))?;

        let mut calls = profile.calls.iter().peekable();
        let (mut function, mut file) = (None, None);
        for (index, instruction) in profile.code.iter().enumerate().filter(|(_, it)| it.cost.cycles() > 0) {
            if function.replace(instruction.function) != Some(instruction.function) {
                let place = profile.functions[instruction.function].place;
                file = place.map(|place| place.file);
                writeln!(self.out)?;
                self.function(["fl", "fn"], instruction.function)?;
            }
            if let Some(place) = instruction.place.filter(|place| Some(place.file) != file) {
                file = Some(place.file);
                self.file("fi", Some(place))?;
            }
            let position = position(instruction.address, instruction.place);
            writeln!(self.out, "{position} {}", events(instruction.cost))?;
            while let Some(call) = calls.next_if(|call| call.instruction == index) {
                let callee = &profile.functions[call.callee];
                self.function(["cfi", "cfn"], call.callee)?;
                writeln!(self.out, "calls={} {}", call.count, self::position(callee.address, callee.place))?;
                writeln!(self.out, "{position} {}", events(call.inclusive))?;
            }
        }
        Ok(())
    }

    // Names always come with a number, so that one which starts with a parenthesis is not taken for one.
    fn function(&mut self, [file_key, key]: [&str; 2], function: usize) -> fmt::Result {
        self.file(file_key, self.profile.functions[function].place)?;
        writeln!(self.out, "{key}=({}) {}", function + 1, self.names[function])
    }

    fn file(&mut self, key: &str, place: Option<SourceLine>) -> fmt::Result {
        match place {
            Some(SourceLine { file, .. }) => {
                writeln!(self.out, "{key}=({}) {}", file + 2, printable(&self.profile.files[file].path))
            }
            None => writeln!(self.out, "{key}=(1) ???"),
        }
    }
}

fn position(address: u32, place: Option<SourceLine>) -> String {
    format!("{address:#x} {}", place.map_or(0, |place| place.line))
}

fn events(cost: Cost) -> String {
    [cost.cycles()].into_iter().chain(cost.parts()).map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
}
