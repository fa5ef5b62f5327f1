//! A resolved machine as the compact bytes that ELF files carry.
//!
//! After the format's version comes a list of sections, each a tag, a length and that many bytes. Within the section
//! `numbers`, each number stands under its key. So a new feature is a new section or a new key, which is written only
//! for machines that use it: the bytes of all other machines stay as they are, and a reader that does not know the
//! feature says so. `codec` has the layout of the values, and `version1` reads the positional format of release 0.1.

mod codec;
mod version1;

use zsim_diag::Report;

use crate::encoding::{GENERAL, Pattern, first_parcels};
use crate::keys::KEYS;
use crate::{Encodings, Machine, Region};
use codec::{Reader, Serial, Writer};

const VERSION: u32 = 2;

fn damaged(detail: impl std::fmt::Display) -> Report {
    Report::error(format!("its machine description is damaged: {detail}"))
}

fn malformed() -> Report {
    damaged("it is malformed or cut short")
}

fn unknown(feature: &str) -> Report {
    Report::error(format!("its machine has '{feature}', which this zsim does not know; update zsim"))
}

/// The opcodes and patterns, before they have been checked against the forms.
type RawEncodings = (Vec<u32>, Vec<Pattern>);

/// The fields of a region that few machines use.
#[derive(Default, PartialEq)]
struct RegionUse {
    cached: bool,
    load_from: Option<String>,
    keep: Vec<String>,
}

impl RegionUse {
    fn of(region: &Region) -> RegionUse {
        RegionUse { cached: region.cached, load_from: region.load_from.clone(), keep: region.keep.clone() }
    }
}

/// The section of a feature, if the machine has that.
fn unless_default<T: Serial + Default + PartialEq>(tag: &'static str, value: &T) -> Option<(&'static str, Vec<u8>)> {
    (*value != T::default()).then(|| (tag, Writer::bytes_of(value)))
}

impl Machine {
    /// The compact form that ELF files carry. Equal machines give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut numbers: Vec<(String, u32)> = KEYS.iter().map(|key| (key.name.to_owned(), (key.get)(self))).collect();
        numbers.push(("predication".to_owned(), self.predication.into()));
        numbers.push(("stack_bytes".to_owned(), self.stack_bytes));
        let mut sections = vec![
            ("name", Writer::bytes_of(&self.name)),
            ("numbers", Writer::bytes_of(&numbers)),
            ("regions", Writer::bytes_of(&self.regions)),
            ("classes", Writer::bytes_of(&self.classes)),
            ("forms", Writer::bytes_of(&self.forms)),
            ("opcodes", Writer::bytes_of(&self.encodings.opcodes)),
            ("patterns", Writer::bytes_of(&self.encodings.patterns)),
        ];
        let region_uses: Vec<RegionUse> = self.regions.iter().map(RegionUse::of).collect();
        let has_region_uses = region_uses.iter().any(|region| *region != RegionUse::default());
        let optional = [
            unless_default("files", &self.files),
            unless_default("loops", &self.loop_depth),
            unless_default("slots", &self.slots),
            unless_default("code", &self.code),
            unless_default("caches", &self.caches),
            unless_default("interrupts", &self.interrupts),
            unless_default("devices", &self.devices),
            has_region_uses.then(|| ("region uses", Writer::bytes_of(&region_uses))),
        ];
        sections.extend(optional.into_iter().flatten());

        let mut writer = Writer::default();
        writer.number(VERSION.into());
        writer.number(sections.len() as u128);
        for (tag, contents) in &sections {
            writer.string(tag);
            writer.block(contents);
        }
        writer.finish()
    }

    /// Reads and checks what `to_bytes` wrote, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Machine, Report> {
        let mut reader = Reader::new(bytes);
        let (mut machine, encodings) = match reader.number().ok_or_else(malformed)? {
            1 => version1::read(&mut reader)?,
            VERSION => read_sections(&mut reader)?,
            version => return Err(Report::error(format!("its machine description has format {version}; update zsim"))),
        };

        machine.check_numbers().map_err(|flaw| damaged(flaw.message))?;
        let mut forms = std::mem::take(&mut machine.forms);
        for form in &mut forms {
            machine.complete_form(form).map_err(damaged)?;
        }
        machine.forms = forms;
        machine.spread_timing();
        machine.check_timing_of_forms().map_err(|flaw| damaged(flaw.message))?;
        if machine.forms.iter().any(|form| form.latency == 0 || !machine.is_encodable(form)) {
            return Err(damaged("an instruction has no latency or no encoding"));
        }
        machine.encodings = checked_encodings(&machine, encodings).ok_or_else(malformed)?;
        Ok(machine)
    }
}

fn read_sections(reader: &mut Reader) -> Result<(Machine, RawEncodings), Report> {
    fn value<T: Serial>(contents: &[u8]) -> Result<T, Report> {
        T::read(&mut Reader::new(contents)).ok_or_else(malformed)
    }

    let mut machine = Machine::blank(String::new());
    let (mut opcodes, mut patterns) = RawEncodings::default();
    let count: u16 = reader.number().ok_or_else(malformed)?;
    for _ in 0..count {
        let tag = reader.string().ok_or_else(malformed)?;
        let contents = reader.block().ok_or_else(malformed)?;
        match tag {
            "name" => machine.name = value(contents)?,
            "numbers" => set_numbers(&mut machine, value(contents)?)?,
            "regions" => machine.regions = value(contents)?,
            "classes" => machine.classes = value(contents)?,
            "forms" => machine.forms = value(contents)?,
            "opcodes" => opcodes = value(contents)?,
            "patterns" => patterns = value(contents)?,
            "files" => machine.files = value(contents)?,
            "loops" => machine.loop_depth = value(contents)?,
            "slots" => machine.slots = value(contents)?,
            "code" => machine.code = value(contents)?,
            "caches" => machine.caches = value(contents)?,
            "interrupts" => machine.interrupts = value(contents)?,
            "devices" => machine.devices = value(contents)?,
            "region uses" => {
                for (region, used) in machine.regions.iter_mut().zip(value::<Vec<RegionUse>>(contents)?) {
                    (region.cached, region.load_from, region.keep) = (used.cached, used.load_from, used.keep);
                }
            }
            _ => return Err(unknown(tag)),
        }
    }
    Ok((machine, (opcodes, patterns)))
}

fn set_numbers(machine: &mut Machine, numbers: Vec<(String, u32)>) -> Result<(), Report> {
    for (name, number) in numbers {
        match (KEYS.iter().find(|key| key.name == name), name.as_str()) {
            (Some(key), _) => (key.set)(machine, number),
            (None, "predication") => machine.predication = number != 0,
            (None, "stack_bytes") => machine.stack_bytes = number,
            (None, _) => return Err(unknown(&name)),
        }
    }
    Ok(())
}

/// The encodings, if every form has an opcode of its own and the patterns suit their forms and do not overlap.
fn checked_encodings(machine: &Machine, (opcodes, patterns): RawEncodings) -> Option<Encodings> {
    let mut next_free = 1;
    for pattern in &patterns {
        let operands = machine.forms.get(usize::from(pattern.form.0))?.operands.len();
        let is_shaped = (1..=3).contains(&pattern.parcels) && pattern.predicates <= 16;
        let is_filled = pattern.fields.iter().all(|field| field.count > 0 && field.step > 0);
        if !is_shaped || !is_filled || pattern.fields.len() != operands || u64::from(pattern.first) < next_free {
            return None;
        }
        let size = first_parcels(pattern.parcels, pattern.predicates, &pattern.fields);
        next_free = size.checked_add(pattern.first.into())?;
    }
    if next_free > GENERAL.into() || opcodes.len() != machine.forms.len() {
        return None;
    }
    Encodings::new(opcodes, patterns).ok()
}
