//! The typed model, without the prompt. The values are worked out from tour.c.

use zsim_debug::{Access, Direction, Format, Location, MemoryUnit, Motion, NamedValue, Number, Reach, Session};
use zsim_debug::{StopReason, Stride, VariableKind};
use zsim_isa::File;

use super::{TOUR, build, session};

fn integer(session: &Session, text: &str) -> i128 {
    let inspector = session.inspector();
    inspector.number(&inspector.value_of(text).unwrap()).unwrap().integer()
}

fn names(values: &[NamedValue]) -> Vec<&str> {
    values.iter().map(|value| value.name.as_str()).collect()
}

fn places(session: &Session) -> Vec<String> {
    session.frames().map(|frame| format!("{} {}", frame.name, frame.line.unwrap().number)).collect()
}

#[test]
fn a_breakpoint_gives_its_reason_frames_and_variables() {
    let mut session = session(&build(TOUR, "-g"));
    let wanted = session.add_breakpoint(&Location::line("main.c", 20), Some("i > 0"), false).unwrap();
    session.set_ignore_count(wanted, 1).unwrap();
    let reason = session.go(Motion::Continue, Direction::Forwards, 1);
    assert!(matches!(reason, StopReason::Breakpoint { id, error: None, .. } if id == wanted));
    assert_eq!((session.breakpoint(wanted).unwrap().hits, integer(&session, "i")), (2, 2));
    assert_eq!(places(&session), ["widen 20", "depth 29", "depth 30", "depth 30", "main 47"]);

    let inspector = session.inspector();
    let parameters = inspector.variables(VariableKind::Parameter);
    assert_eq!(names(&parameters), ["n", "scale", "ratio"]);
    assert_eq!(inspector.number(&parameters[2].value), Ok(Number::Float(2.5)));
    assert_eq!(names(&inspector.variables(VariableKind::Local)), ["steps", "i", "wide", "half", "name"]);

    assert!(session.select_frame(5).is_err());
    session.remove_breakpoint(wanted).unwrap();
    let (reason, result) = session.finish().unwrap();
    assert!(matches!(reason, StopReason::Arrived));
    assert_eq!(session.inspector().number(&result.unwrap()), Ok(Number::Integer(-49_000_000_000)));
    assert!(matches!(session.go(Motion::Continue, Direction::Forwards, 1), StopReason::Exited(3)));
}

#[test]
fn values_form_a_tree_whose_leaves_can_be_changed() {
    let mut session = session(&build(TOUR, "-g"));
    session.run_to(&Location::line("main.c", 47), Reach::AnyCall).unwrap();
    let inspector = session.inspector();
    let members = inspector.children(&inspector.value_of("first").unwrap(), 0..99);
    assert_eq!(names(&members), ["key", "next", "flag", "small", "colour"]);
    let pointed_to = inspector.children(&members[1].value, 0..99);
    assert_eq!(names(&pointed_to), ["*"]);
    let last = inspector.children(&pointed_to[0].value, 0..99);
    assert_eq!(inspector.child_count(&last[1].value), 0, "a null pointer has nothing below it");
    assert_eq!(inspector.format(&last[4].value, Format::Natural), "GREEN");

    let table = inspector.value_of("table").unwrap();
    assert_eq!((inspector.child_count(&table), names(&inspector.children(&table, 10..99))), (12, vec!["[10]", "[11]"]));

    let seven = inspector.value_of("7").unwrap();
    session.assign(&last[3].value, &seven).unwrap();
    assert_eq!((integer(&session, "last.small"), integer(&session, "last.flag")), (7, 5));
}

#[test]
fn a_watchpoint_gives_the_values_around_a_change_in_both_directions() {
    let mut session = session(&build(TOUR, "-g"));
    session.add_watchpoint("total", Access::Change, None).unwrap();
    let mut change = |direction, count| {
        let StopReason::Watchpoint { before, after, .. } = session.go(Motion::Continue, direction, count) else {
            panic!()
        };
        let [before, after] = [before, after].map(|value| session.inspector().number(&value).unwrap().integer());
        (before, after, integer(&session, "total"))
    };
    assert_eq!(change(Direction::Forwards, 2), (91, 182, 182));
    assert_eq!(change(Direction::Backwards, 1), (91, 182, 91));
    assert_eq!(change(Direction::Backwards, 1), (0, 91, 0));
    assert!(matches!(session.go(Motion::Line(Stride::Into), Direction::Backwards, 999), StopReason::StartOfHistory));
    assert_eq!(session.clock(), 0);
}

#[test]
fn registers_memory_and_code_agree_with_expressions() {
    let mut session = session(&build(TOUR, "-g"));
    session.run_to(&Location::function("main"), Reach::AnyCall).unwrap();
    let inspector = session.inspector();
    let groups = inspector.register_groups();
    assert_eq!(
        groups.iter().filter(|group| group.is_current_bank).map(|group| group.bank).collect::<Vec<_>>(),
        [Some(0)]
    );
    let index = groups.iter().find(|group| group.file == File::Index).unwrap();
    let stack_pointer = index.registers.iter().find(|register| register.name == "sp").unwrap();
    assert_eq!(stack_pointer.contents, Some(integer(&session, "$sp") as u128));

    let table = inspector.value_of("table").unwrap().address().unwrap();
    assert_eq!(*inspector.read_memory(table, 4).unwrap(), [3, 0, 1, 0]);
    session.write_memory(table, &[0xfe, 0xff]).unwrap();
    let cells = session.inspector().examine(table, MemoryUnit::Number { bytes: 2, format: Format::Signed }, 2).unwrap();
    assert_eq!(cells.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>(), ["-2", "1"]);

    let (program, pc) = (session.program(), session.pc());
    let code = program.disassemble(program.function_code(pc));
    assert_eq!(code[0].label, "<main>");
    assert!(code.windows(2).all(|pair| pair[0].next == pair[1].pc));
    assert_eq!(code.iter().find(|instruction| instruction.pc == pc).unwrap().lines[0].number, 45);
}
