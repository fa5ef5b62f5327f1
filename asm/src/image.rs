//! What one memory must hold at reset, in the formats that programmers and Verilog benches read.

use ihex::Record;
use zsim_isa::Machine;

use crate::Executable;

/// The bytes in a line of Intel HEX or of Verilog's format, as objcopy has them.
const LINE_BYTES: usize = 16;
/// An Intel HEX record addresses this much, from a base that a record of its own sets.
const HEX_PAGE: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Code,
    /// By its index among the machine's.
    Region(usize),
}

impl Memory {
    pub fn all(machine: &Machine) -> impl Iterator<Item = Memory> {
        std::iter::once(Memory::Code).chain((0..machine.regions.len()).map(Memory::Region))
    }

    pub fn name(self, machine: &Machine) -> &str {
        match self {
            Memory::Code => "code",
            Memory::Region(index) => &machine.regions[index].name,
        }
    }
}

pub struct Image {
    /// The memory's first address. Code has byte addresses here: parcel N is at 2N.
    origin: usize,
    /// From the origin to the last byte that the executable stores, with zeros in the gaps.
    bytes: Vec<u8>,
    /// The start and the end of each stored part, from the origin and in order.
    parts: Vec<(usize, usize)>,
    /// How far the memory must be defined: also through the zeroed data, unless start-up code clears that.
    defined_bytes: usize,
    word_bytes: usize,
}

impl Image {
    pub fn new(executable: &Executable, memory: Memory) -> Image {
        let machine = &executable.machine;
        let Memory::Region(index) = memory else {
            let first = (machine.first_code_parcel() as usize).min(executable.code.len());
            let bytes: Vec<u8> = executable.code[first..].iter().flat_map(|parcel| parcel.to_le_bytes()).collect();
            return Image::of_parts(machine.code.origin, vec![(2 * first as u32, &bytes)], 2);
        };

        let region = &machine.regions[index];
        let is_here =
            |space, address: u32| space == region.space && address >= region.origin && region.end() > address.into();
        let segments = executable.segments.iter().filter(|segment| is_here(segment.space, segment.address));
        let parts = segments.map(|segment| (segment.address, &segment.bytes[..])).collect();
        let mut image = Image::of_parts(region.origin, parts, machine.model.word_bytes() as usize);
        if region.load_from.is_none() {
            image.defined_bytes = executable.region_ends[index] as usize - image.origin;
        }
        image
    }

    fn of_parts(origin: u32, mut parts: Vec<(u32, &[u8])>, word_bytes: usize) -> Image {
        parts.sort_by_key(|&(address, _)| address);
        let mut image =
            Image { origin: origin as usize, bytes: Vec::new(), parts: Vec::new(), defined_bytes: 0, word_bytes };
        for (address, bytes) in parts {
            let start = address.saturating_sub(origin) as usize;
            image.bytes.resize(start, 0);
            image.bytes.extend_from_slice(bytes);
            image.parts.push((start, image.bytes.len()));
        }
        image.defined_bytes = image.bytes.len();
        image
    }

    pub fn is_empty(&self) -> bool {
        self.defined_bytes == 0
    }

    pub fn to_binary(&self) -> Vec<u8> {
        self.bytes.clone()
    }

    pub fn to_intel_hex(&self) -> String {
        let (mut records, mut page) = (Vec::new(), 0);
        for &(mut start, end) in &self.parts {
            while start < end {
                let address = self.origin + start;
                if address / HEX_PAGE != page {
                    page = address / HEX_PAGE;
                    records.push(Record::ExtendedLinearAddress(page as u16));
                }
                let length = LINE_BYTES.min(end - start).min(HEX_PAGE - address % HEX_PAGE);
                let value = self.bytes[start..][..length].to_vec();
                records.push(Record::Data { offset: (address % HEX_PAGE) as u16, value });
                start += length;
            }
        }
        records.push(Record::EndOfFile);
        ihex::create_object_file_representation(&records).expect("the records are short, and the last ends the file")
    }

    /// Addresses count words of `width` bytes. A word that is only partly stored is filled with zeros.
    pub fn to_verilog(&self, width: usize) -> String {
        // In words. Parts that share one become one part.
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for &(start, end) in &self.parts {
            let (first, after) = ((self.origin + start) / width, (self.origin + end).div_ceil(width));
            match runs.last_mut() {
                Some(previous) if previous.1 > first => previous.1 = after,
                _ => runs.push((first, after)),
            }
        }

        let mut text = String::new();
        for (first, after) in runs {
            text += &format!("@{first:08X}\r\n");
            let words: Vec<String> = (first..after).map(|number| self.word(number * width, width)).collect();
            for line in words.chunks((LINE_BYTES / width).max(1)) {
                text += &(line.join(" ") + "\r\n");
            }
        }
        text
    }

    /// One word on each line, from the origin. Without a `width` in bytes, words are parcels or the machine's own.
    pub fn to_words(&self, width: Option<usize>) -> String {
        let width = width.unwrap_or(self.word_bytes);
        (0..self.defined_bytes).step_by(width).map(|offset| self.word(self.origin + offset, width) + "\n").collect()
    }

    /// The little-endian word at an address, in hexadecimal.
    fn word(&self, address: usize, width: usize) -> String {
        let byte_at = |address: usize| address.checked_sub(self.origin).and_then(|offset| self.bytes.get(offset));
        (address..address + width).rev().map(|address| format!("{:02X}", byte_at(address).unwrap_or(&0))).collect()
    }
}
