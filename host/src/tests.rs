//! Each call, made by a 16-bit guest.

use crate::{BadAddress, Call, Guest, Halt, Host};

const ACCESS_DENIED: u32 = 0x10000 - 13;

struct Program {
    memory: Vec<u8>,
}

impl Guest for Program {
    fn word_bits(&self) -> u32 {
        16
    }

    fn cycles(&self) -> u64 {
        0x1_0002_0003
    }

    fn read(&mut self, address: u32, bytes: &mut [u8]) -> Result<(), BadAddress> {
        let range = address as usize..address as usize + bytes.len();
        bytes.copy_from_slice(self.memory.get(range).ok_or(BadAddress { address, write: false })?);
        Ok(())
    }

    fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), BadAddress> {
        let range = address as usize..address as usize + bytes.len();
        self.memory.get_mut(range).ok_or(BadAddress { address, write: true })?.copy_from_slice(bytes);
        Ok(())
    }
}

impl Program {
    fn call(&mut self, host: &mut Host, call: Call, words: [u32; 3]) -> u32 {
        host.call(call as u32, words, self).unwrap()
    }

    fn open(&mut self, host: &mut Host, path: &str, flags: u32) -> u32 {
        self.write(1000, format!("{path}\0").as_bytes()).unwrap();
        self.call(host, Call::Open, [1000, flags, 0])
    }
}

fn start(input: &str) -> (Host, Program) {
    (Host::capturing(["name", "first"], input.into()), Program { memory: vec![0; 0x10000] })
}

#[test]
fn input_comes_a_line_at_a_time() {
    let (mut host, mut program) = start("one\ntwo");
    let counts = [100, 2, 100, 100].map(|count| program.call(&mut host, Call::Read, [0, 16, count]));
    assert_eq!(counts, [4, 2, 1, 0]);
}

#[test]
fn counts_stay_positive_in_a_narrow_word() {
    let (mut host, mut program) = start("");
    assert_eq!(program.call(&mut host, Call::Write, [1, 0, 50_000]), 32_767);
    assert_eq!(host.output().len(), 32_767);
}

#[test]
fn a_bad_pointer_halts_and_writes_nothing() {
    let (mut host, mut program) = start("");
    let halt = host.call(Call::Write as u32, [1, 0xffff, 2], &mut program);
    assert_eq!(halt, Err(Halt::BadAddress(BadAddress { address: 0xffff, write: false })));
    assert_eq!(host.output(), b"");
}

#[test]
fn arguments_are_copied_only_when_they_fit() {
    let (mut host, mut program) = start("");
    assert_eq!(program.call(&mut host, Call::Argument, [1, 16, 5]), 6);
    assert_eq!(program.memory[16], 0);
    assert_eq!(program.call(&mut host, Call::Argument, [1, 16, 6]), 6);
    assert_eq!(&program.memory[16..22], b"first\0");
}

#[test]
fn the_clock_reads_cycles_or_counts_reads() {
    let (mut host, mut program) = start("");
    assert_eq!(program.call(&mut host, Call::Cycles, [16, 0, 0]), 3);
    assert_eq!(program.memory[16..24], [3, 0, 2, 0, 1, 0, 0, 0]);
    let (mut host, _) = start("");
    host.count_clock_reads();
    assert_eq!([0; 3].map(|_| program.call(&mut host, Call::Cycles, [0; 3])), [0, 1, 2]);
}

#[test]
fn a_file_reads_back_after_a_seek() {
    let (mut host, mut program) = start("");
    let file = program.call(&mut host, Call::Temporary, [0; 3]);
    program.write(16, b"abcdef").unwrap();
    program.call(&mut host, Call::Write, [file, 16, 6]);
    program.write(32, &(-2i64).to_le_bytes()).unwrap();
    assert_eq!(program.call(&mut host, Call::Seek, [file, 32, 2]), 0);
    assert_eq!(program.memory[32..40], 4u64.to_le_bytes());
    assert_eq!(program.call(&mut host, Call::Read, [file, 48, 9]), 2);
    assert_eq!(&program.memory[48..50], b"ef");
}

#[test]
#[cfg(unix)]
fn no_path_leaves_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (inside, outside) = (root.path().join("inside"), root.path().join("outside.txt"));
    std::fs::create_dir(&inside).unwrap();
    std::fs::write(&outside, "").unwrap();
    std::fs::write(inside.join("own.txt"), "").unwrap();
    std::os::unix::fs::symlink(&outside, inside.join("link")).unwrap();

    let (mut host, mut program) = start("");
    assert_eq!(program.open(&mut host, "own.txt", 1), ACCESS_DENIED);
    host.allow_folder(&inside).unwrap();
    assert_eq!(program.open(&mut host, "own.txt", 1), 3);
    assert_eq!(program.open(&mut host, inside.join("own.txt").to_str().unwrap(), 1), 4);
    let climbing = inside.join("../outside.txt");
    for path in ["../outside.txt", "link", outside.to_str().unwrap(), climbing.to_str().unwrap()] {
        assert_eq!(program.open(&mut host, path, 1), ACCESS_DENIED, "{path}");
    }
}

#[test]
fn a_rewound_program_rereads_its_input_and_prints_nothing_twice() {
    let (mut host, mut program) = start("a\nb\n");
    host.record();
    let beginning = host.position();
    for _ in 0..2 {
        program.call(&mut host, Call::Read, [0, 16, 9]);
        program.call(&mut host, Call::Write, [1, 16, 2]);
        assert_eq!((program.memory[16], host.output()), (b'a', &b"a\n"[..]));
        program.memory[16] = 0;
        host.rewind(beginning);
    }
    host.forget_future();
    program.call(&mut host, Call::Read, [0, 16, 9]);
    assert_eq!(program.memory[16], b'a');
}
