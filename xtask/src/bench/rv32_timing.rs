//! The cycles that an RV32IMFD program takes on a pipeline with z32's timing rules and latencies: what a
//! regular three-address RISC gets out of the same pipeline. The executed path comes from qemu's block log.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};

use super::rv32;

const ALU: u64 = 1;
const LOAD: u64 = 2;
const TRANSFER: u64 = 2;
const MULTIPLY: u64 = 3;
const FLOAT: u64 = 3;
const DIVIDE: u64 = 16;
const TAKEN_PENALTY: u64 = 2;

/// Float registers are numbered after the integer ones. Register 0 is always ready, and stands for none.
const F: u32 = 32;

struct Instruction {
    reads: [u32; 3],
    writes: u32,
    latency: u64,
}

fn decode(word: u32) -> Result<Instruction> {
    let (rd, rs1, rs2, function) = (word >> 7 & 31, word >> 15 & 31, word >> 20 & 31, word >> 27);
    let (reads, writes, latency) = match word & 0x7f {
        0x03 => ([rs1, 0, 0], rd, LOAD),
        0x07 => ([rs1, 0, 0], F + rd, LOAD),
        0x23 | 0x63 => ([rs1, rs2, 0], 0, ALU),
        0x27 => ([rs1, F + rs2, 0], 0, ALU),
        0x13 | 0x67 => ([rs1, 0, 0], rd, ALU),
        0x33 if word >> 25 == 1 => ([rs1, rs2, 0], rd, if word >> 14 & 1 == 1 { DIVIDE } else { MULTIPLY }),
        0x33 => ([rs1, rs2, 0], rd, ALU),
        0x17 | 0x37 | 0x6f | 0x73 => ([0; 3], rd, ALU),
        0x43 | 0x47 | 0x4b | 0x4f => ([F + rs1, F + rs2, F + function], F + rd, FLOAT),
        0x53 => match function {
            0x03 => ([F + rs1, F + rs2, 0], F + rd, DIVIDE),
            0x0b => ([F + rs1, 0, 0], F + rd, DIVIDE),    // square root
            0x04 => ([F + rs1, F + rs2, 0], F + rd, ALU), // move, negate, absolute value
            0x08 => ([F + rs1, 0, 0], F + rd, FLOAT),     // between float and double
            0x14 => ([F + rs1, F + rs2, 0], rd, FLOAT),   // compare
            0x18 => ([F + rs1, 0, 0], rd, FLOAT),         // to an integer
            0x1c => ([F + rs1, 0, 0], rd, TRANSFER),
            0x1a => ([rs1, 0, 0], F + rd, FLOAT), // from an integer
            0x1e => ([rs1, 0, 0], F + rd, TRANSFER),
            _ => ([F + rs1, F + rs2, 0], F + rd, FLOAT),
        },
        0x0f => ([0; 3], 0, ALU),
        _ => bail!("not an RV32IMFD instruction: {word:08x}"),
    };
    Ok(Instruction { reads, writes, latency })
}

struct Pipeline {
    now: u64,
    ready: [u64; 64],
}

impl Pipeline {
    fn run_block(&mut self, words: &[u32], start: u32, next: u32) -> Result<()> {
        for &word in words {
            let Instruction { reads, writes, latency } = decode(word)?;
            self.now = reads.into_iter().chain([writes]).map(|used| self.ready[used as usize]).fold(self.now, u64::max);
            if writes != 0 {
                self.ready[writes as usize] = self.now + latency;
            }
            self.now += if latency == DIVIDE { latency } else { 1 };
        }
        let taken = match words.last().map(|word| word & 0x7f) {
            Some(0x67 | 0x6f) => true,
            Some(0x63) => next != start + 4 * words.len() as u32,
            _ => false,
        };
        self.now += if taken { TAKEN_PENALTY } else { 0 };
        Ok(())
    }
}

/// For one round of the program.
pub fn cycles(executable: &Path) -> Result<u64> {
    let mut command = rv32::qemu(executable, 1);
    let mut qemu =
        command.env("QEMU_LOG", "in_asm,exec,nochain").stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let hexadecimal =
        |text: Option<&str>| u32::from_str_radix(text.unwrap_or_default(), 16).context("qemu's log is new");
    let mut blocks: HashMap<u32, Vec<u32>> = HashMap::new();
    let mut pipeline = Pipeline { now: 0, ready: [0; 64] };
    let (mut translated, mut running) = (Vec::new(), None);
    for line in BufReader::new(qemu.stderr.take().context("qemu has no log")?).lines() {
        let line = line?;
        if line.starts_with("0x") {
            translated.push(hexadecimal(line.split_whitespace().nth(1))?);
        } else if line.starts_with("Trace") {
            let start = hexadecimal(line.split('/').nth(1))?;
            if let Some(previous) = running.replace(start) {
                pipeline.run_block(&blocks[&previous], previous, start)?;
            }
            if !translated.is_empty() {
                blocks.insert(start, std::mem::take(&mut translated));
            }
        }
    }
    ensure!(qemu.wait()?.success(), "{} failed under qemu", executable.display());
    Ok(pipeline.now)
}
