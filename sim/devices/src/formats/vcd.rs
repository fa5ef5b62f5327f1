//! Value change dumps (IEEE 1364, clause 18) of a word of pins. One unit of time is one cycle.

use std::io::{self, Read, Write};

use vcd::{Command, IdCode, Parser, SimulationCommand, TimescaleUnit, Value, VarType, Writer};
use zsim_diag::{Report, Result, bail, ensure};

use crate::kinds::PinChange;
use crate::{Request, Sent};

/// A variable that drives some of the pins.
struct Signal {
    code: IdCode,
    name: String,
    width: u32,
}

/// The changes of the variable with the device's name or, if there is none, of all of them side by side.
pub(crate) fn read(file: &[u8], device: &str, word_bits: u32) -> Result<Vec<PinChange>> {
    // The parser wants white space after the last word too.
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).chain(&b"\n"[..]);
    let mut parser = Parser::new(text);
    let mut signals = read_signals(&mut parser)?;
    if let Some(named) = signals.iter().position(|signal| signal.name == device) {
        signals = vec![signals.swap_remove(named)];
    }
    let width: u64 = signals.iter().map(|signal| u64::from(signal.width)).sum();
    ensure!(width > 0, "it declares no variable");
    ensure!(
        width <= word_bits.into(),
        "its variables have {width} bits, and the device has {word_bits} pins; name the one that is meant `{device}`"
    );

    let mut changes: Vec<PinChange> = Vec::new();
    let mut now = PinChange { cycle: 0, pins: 0 };
    while let Some(command) = parser.next() {
        match command.map_err(describe)? {
            Command::Timestamp(cycle) if cycle < now.cycle => bail!("time goes backwards at line {}", parser.line()),
            Command::Timestamp(cycle) if cycle > Request::LATEST_CYCLE => {
                bail!("the time at line {} is too late", parser.line())
            }
            Command::Timestamp(cycle) if cycle > now.cycle => {
                note_change(&mut changes, now);
                now.cycle = cycle;
            }
            Command::ChangeScalar(code, value) => now.pins = assign(now.pins, &signals, code, number([value])),
            Command::ChangeVector(code, values) => now.pins = assign(now.pins, &signals, code, number(values.iter())),
            _ => {}
        }
    }
    note_change(&mut changes, now);
    Ok(changes)
}

fn read_signals(parser: &mut Parser<impl io::BufRead>) -> Result<Vec<Signal>> {
    let mut signals: Vec<Signal> = Vec::new();
    for command in parser {
        match command.map_err(describe)? {
            Command::VarDef(VarType::Real | VarType::String | VarType::Event, ..) => {}
            Command::VarDef(_, width, code, name, _) if width > 0 => signals.push(Signal { code, name, width }),
            Command::Enddefinitions => return Ok(signals),
            _ => {}
        }
    }
    bail!("it is cut short, or is no VCD file: it has no $enddefinitions")
}

/// The number with these bits, highest first. `x` and `z` count as 0.
fn number(bits: impl IntoIterator<Item = Value>) -> u32 {
    bits.into_iter().fold(0, |number, bit| number << 1 | u32::from(bit == Value::V1))
}

/// The pins after a variable has changed. The first signal has the lowest pins.
fn assign(mut pins: u32, signals: &[Signal], code: IdCode, value: u32) -> u32 {
    let mut lowest_pin = 0;
    for signal in signals {
        if signal.code == code {
            let mask = u32::MAX >> (u32::BITS - signal.width);
            pins = pins & !(mask << lowest_pin) | (value & mask) << lowest_pin;
        }
        lowest_pin += signal.width;
    }
    pins
}

fn note_change(changes: &mut Vec<PinChange>, now: PinChange) {
    if now.pins != changes.last().map_or(0, |last| last.pins) {
        changes.push(now);
    }
}

fn describe(error: io::Error) -> Report {
    Report::error(format!("it is damaged, or is no VCD file: {error}"))
}

/// Declares the one variable, whose pins are all low at first.
pub(crate) fn write_header(out: impl Write, device: &str, word_bits: u32) -> io::Result<()> {
    let mut writer = Writer::new(out);
    writer.comment("One unit of time is one cycle.")?;
    writer.timescale(1, TimescaleUnit::NS)?;
    writer.add_module("zsim")?;
    writer.var_def(VarType::Wire, word_bits, IdCode::FIRST, device, None)?;
    writer.upscope()?;
    writer.enddefinitions()?;
    writer.timestamp(0)?;
    writer.begin(SimulationCommand::Dumpvars)?;
    writer.change_vector(IdCode::FIRST, bits(0, word_bits))?;
    writer.end()
}

pub(crate) fn write_change(out: impl Write, change: Sent, word_bits: u32) -> io::Result<()> {
    let mut writer = Writer::new(out);
    writer.timestamp(change.cycle)?;
    writer.change_vector(IdCode::FIRST, bits(change.value, word_bits))
}

/// Marks the end of the run, so that a viewer shows how long the last value lasted.
pub(crate) fn write_end(out: impl Write, cycle: u64) -> io::Result<()> {
    Writer::new(out).timestamp(cycle)
}

fn bits(value: u32, width: u32) -> impl Iterator<Item = Value> {
    (0..width).rev().map(move |bit| Value::from(value >> bit & 1 == 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "$var wire 1 ! button $end\r\n$var reg 3 % mode [2:0] $end\r\n$enddefinitions $end\r\n";

    fn changes(body: &str, device: &str) -> Result<Vec<(u64, u32)>> {
        let changes = read(format!("{HEADER}{body}").as_bytes(), device, 16)?;
        Ok(changes.iter().map(|change| (change.cycle, change.pins)).collect())
    }

    #[test]
    fn variables_lie_side_by_side_unless_one_has_the_name_of_the_device() {
        let body = "#0 1! bx % #10 b101 % #15 1! #20 0! b1 %";
        assert_eq!(changes(body, "pins").unwrap(), [(0, 0b0001), (10, 0b1011), (20, 0b0010)]);
        assert_eq!(changes(body, "mode").unwrap(), [(10, 5), (20, 1)]);
    }

    #[test]
    fn damage_is_refused() {
        assert_eq!(changes("#9\n#8 1!", "pins").unwrap_err().summary(), "time goes backwards at line 5");
        assert!(changes("#9 ?", "pins").is_err());
        assert!(read(b"", "pins", 16).is_err());
        assert!(read(HEADER.as_bytes(), "pins", 3).is_err());
    }
}
