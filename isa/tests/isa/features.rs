//! The tables that a machine need not have: what they give, how they are taken away, and their mistakes.

use zsim_isa::{Cache, File, Machine, Register};

use crate::{extend, find};

const CONTROLLER: &str = r#"
    code = { origin = 256, bytes = 4096 }
    cache.code = { bytes = 16, line = 16, miss = 2 }
    cache.data = { bytes = 384, line = 16, ways = 3, miss = 9 }
    interrupts = { lines = 4, bank = 1 }
    memory.data = { bytes = 0x4000, cached = true, load_from = "rom", keep = [".table*"] }
    memory.rom = { origin = 0x8000, bytes = 0x1000, read_only = true }
    devices.tick = { kind = "timer", origin = 0xff00, line = 0 }
    devices.serial = { kind = "uart", origin = 0xff08, line = 1, console = true, cycles_per_byte = 80 }
    devices.audio = { kind = "samples", origin = 0xff10, period = 500, channels = 2, wait_states = 1 }
    devices.pins = { kind = "gpio", origin = 0xff18 }
"#;

fn with_settings(text: &str, settings: &[&str]) -> Result<Machine, String> {
    let settings: Vec<String> = settings.iter().map(|&setting| setting.to_owned()).collect();
    let machine = Machine::parse("mine.toml", &format!("extends = \"zdsp\"\n{text}"), &settings);
    machine.map_err(|report| report.to_string())
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let message = extend("z24", text).expect_err(text);
    assert!(message.contains(expected), "{message}");
}

#[track_caller]
fn check_setting(setting: &str, expected: &str) {
    let message = with_settings(CONTROLLER, &[setting]).expect_err(setting);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn every_feature_is_stored_and_shown_as_keys_that_give_it_again() {
    let machine = with_settings(CONTROLLER, &[]).unwrap();
    assert!(Machine::from_bytes(&machine.to_bytes()).unwrap() == machine);
    let keys: String = machine.settings().into_iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    assert_eq!(with_settings(&keys, &[]).unwrap().difference(&machine), None);
}

#[test]
fn interrupts_bring_their_instructions_and_registers() {
    let machine = extend("z16", "[interrupts]\nlines = 2").unwrap();
    for signature in ["ei", "di", "wait", "reti", "mov r, system", "mov system, r"] {
        let (_, form) = find(&machine, signature).unwrap();
        assert!(form.effects.is_system && !machine.takes_guard(form), "{signature}");
    }
    assert_eq!(machine.register_named("EPC"), Some(Register::SAVED_PC));
    assert_eq!(machine.register_named("lc0"), None);

    let dsp = Machine::preset("zdsp").unwrap();
    assert_eq!((dsp.register_named("epc"), dsp.register_named("le1")), (None, Some(Register::loop_end(1))));
    assert!(find(&extend("z16", "remove = ['wait']\ninterrupts.lines = 2").unwrap(), "wait").is_none());
}

#[test]
fn what_needs_a_feature_goes_with_it() {
    let without = |setting| with_settings(CONTROLLER, &[setting]).unwrap();
    assert!(find(&without("loops.depth=0"), "loop r, label").is_none());
    assert!(without("remove=issue.slots").forms.iter().all(|form| form.slots == 0));
    assert!(!without("remove=cache.data").regions[0].cached);
    assert_eq!(without("remove=devices.pins").devices.len(), 3);
    let machine = without("remove=files.acc");
    assert_eq!((machine.count(File::Further(0)), machine.register_named("a0")), (0, None));
    assert!(find(&machine, "mac r, r, r").is_some());

    let listed = "instructions.st.addressing = ['plain', 'post']";
    let machine = with_settings(listed, &["remove=addressing.post"]).unwrap();
    assert!(find(&machine, "st r, [i]").is_some() && find(&machine, "st r, [i += m]").is_none());
}

#[test]
fn an_executable_can_be_given_other_caches_and_device_timing() {
    let retimed = |machine: &Machine, settings: &[&str]| {
        let (mut machine, settings) = (machine.clone(), Vec::from_iter(settings.iter().map(|&it| it.to_owned())));
        machine.retime(&settings).map(|()| machine).map_err(|report| report.to_string())
    };
    let settings = ["cache.code.bytes=64", "cache.code.line=8", "cache.code.miss=3"];
    let cached = retimed(&Machine::preset("z32").unwrap(), &settings).unwrap();
    assert_eq!(cached.caches.code, Some(Cache { bytes: 64, line: 8, ways: 1, miss: 3 }));

    let controller = with_settings(CONTROLLER, &[]).unwrap();
    let settings = ["interrupts.entry=9", "devices.audio.period=20", "memory.rom.cached=true"];
    assert!(retimed(&controller, &settings).unwrap() == with_settings(CONTROLLER, &settings).unwrap());
    for setting in [
        "remove=cache.code",
        "loops.depth=1",
        "interrupts.lines=8",
        "devices.tick.origin=0xfe00",
        "devices.other.period=4",
    ] {
        assert!(retimed(&controller, &[setting]).unwrap_err().contains("must be compiled again"), "{setting}");
    }
    assert!(retimed(&controller, &["latency.multiply=1"]).unwrap_err().contains("must be below latency.multiply"));
}

#[test]
fn a_cache_of_impossible_shape_has_a_place_and_a_cause() {
    let cache = |keys: &str| format!("[cache.code]\nmiss = 5\n{keys}");
    check(&cache("bytes = 100\nline = 16\nways = 2"), "mine.toml:4:9: error: cache.code.bytes is 100");
    check(&cache("bytes = 96\nline = 16\nways = 2"), "sets must be a power of two: 128 would do");
    check(&cache("bytes = 16\nline = 16\nways = 2"), "a set of 2 x 16 bytes takes 32");
    check(&cache("bytes = 96\nline = 12"), "mine.toml:5:8: error: cache.code.line must be a power of two, not 12");
    check(&cache("bytes = 96\nline = 16\nways = 0"), "cache.code.ways must be from 1");
    check(&cache("bytes = 64"), "the cache 'code' needs 'line'");
    check("cache.cod = { bytes = 64, line = 16, miss = 1 }", "unknown key 'cod'; did you mean 'code'?");
    check("memory.data.cached = true", "memory.data.cached needs the table [cache.data]");
}

#[test]
fn mistakes_in_the_core_have_a_place_and_a_cause() {
    check("issue.slots = [['alu'], ['lod']]", "mine.toml:2:26: error: unknown kind of instruction 'lod'; did you mean");
    check("issue.slots = ['alu', 'load']", "each slot is a list of kinds");
    check("issue.slots = [['alu'], []]", "lists no kind");
    check("instructions.mac.late = { d = 3 }", "mine.toml:2:25: error: instructions.mac.late is 3, and must be below");
    check("instructions.mac.late = { e = 1 }", "'e' is not an operand");
    check("instructions.mac.taken = 1", "only a jump, a call, a return or a loop is taken");
    check("instructions.jmp.taken = 1001", "must be from 0 to 1000");
    check("instructions.call.when = '1'", "only an entry whose action is 'jump' has a condition");
    check("instructions.b = { action = 'jump', operands = 'a: r', when = 'eq(a, 0)' }", "a jump needs a label");
    check("instructions.b = { action = 'jump', operands = 'a: r, t: label', when = 'a' }", "i24 where i1 is needed");
    check("instructions.l = { action = 'loop', operands = 'n: r, end: label' }", "set loops.depth");
    check("loops.depth = 1\ninstructions.l = { action = 'loop', operands = 'end: label' }", "takes two operands");
    check("loops.depth = 9", "loops.depth must be from 0 to 8");
    check("files.acc = { prefix = 'r', count = 2, bits = 48 }", "is 'r', which other registers have");
    check("files.imm = { prefix = 'a', count = 2, bits = 48 }", "cannot be a kind of operand");
    check("files.acc = { prefix = 'a', count = 2, bits = 129 }", "files.acc.bits must be from 1 to 128");
    check("files.acc = { prefix = 'a', count = 2 }", "the register file 'acc' needs 'bits'");
    check("code.bytes = 0x20002", "code.bytes must be from 4 to 131072");
}

#[test]
fn mistakes_around_the_core_have_a_place_and_a_cause() {
    check_setting("devices.tick.origin=0x8ffc", "devices.tick.origin puts the device over memory.rom, which spans");
    check_setting("devices.pins.origin=0xff04", "puts the device over devices.tick");
    check_setting("devices.pins.origin=0xff1a", "must be a multiple of 4");
    check_setting("devices.pins.line=1", "unknown key 'line'");
    check_setting("devices.tick.line=4", "devices.tick.line must be from 0 to 3, not 4");
    check_setting("devices.tick.kind=timr", "did you mean 'timer'?");
    check_setting("devices.pins={kind='uart', console=true}", "a machine has at most one");
    check_setting("devices.audio.period=0", "devices.audio.period must be from 1");
    check_setting("interrupts.bank=0", "interrupts.bank must be from 1 to 1");
    check_setting("memory.data.load_from=flash", "names 'flash', which is no region");
    check_setting("memory.data.load_from=data", "is itself loaded at start-up");
    check("devices.tick = { kind = 'timer', origin = 8, line = 0 }", "needs the table [interrupts]");
}
