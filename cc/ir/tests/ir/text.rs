//! Printing and parsing.

use zsim_ir::DataModel;
use zsim_ir::text::{Printer, parse, print, print_code, read};

use crate::module;

const EVERYTHING: &str = include_str!("everything.zir");

#[test]
fn every_construct_round_trips() {
    assert_eq!(print(&module(EVERYTHING)), EVERYTHING);
}

#[test]
fn windows_files_read_the_same() {
    assert_eq!(print(&module(&format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n")))), EVERYTHING);
}

#[test]
fn handwritten_names_and_defaults_are_resolved() {
    let text = "
        function @main() -> i32 {  ; the entry needs no name
            slot $x size 4
            jump loop
        done: ret %n
        loop:
            %n = call i32 @putchar(@primes)
            jump done
        }
        data @primes = i16 2, -3";
    let expected = r#"model word 32 pointer 32

function @main() -> i32 {
    slot $0 size 4 align 4
b0:
    jump b2
b1:
    ret %0
b2:
    %0 = call i32 @putchar(@primes)
    jump b1
}
data @primes size 4 align 2 = "\02\00\fd\ff"
function @putchar
"#;
    assert_eq!(print_code(&module(text)), expected);
}

#[test]
fn mistakes_are_placed() {
    for (text, expected) in [
        ("function @f() {\n  %x = add i8 1, 256\n  ret\n}", "2:18: expected a number that fits i8, found `256`"),
        ("function @f() -> i8 {\n  ret %y\n}", "2:7: `%y` is not defined"),
        ("function @f() {\n}", "2:1: expected an instruction or a terminator, found `}`"),
        ("data @a size 1\ndata @a size 2", "2:6: `@a` is declared twice"),
        ("model word 16", "1:1: this IR is for 16-bit words"),
    ] {
        let error = parse(text, DataModel::ILP32).unwrap_err().to_string();
        assert!(error.starts_with(&format!("<IR>:{}", expected.replacen(": ", ": error: ", 1))), "{error}");
    }
}

#[test]
fn damaged_text_is_refused_or_printable() {
    let words: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n']).collect();
    let mut accepted = 0;
    for position in 0..words.len() {
        for replacement in ["", words[position * 7 % words.len()], "\u{e9}\"", "%3 ", "4294967295 "] {
            let text = [&words[..position], &[replacement], &words[position + 1..]].concat().concat();
            if let Ok(damaged) = read("test.zir", text.as_bytes(), DataModel::ILP32) {
                let printed = print(&damaged);
                assert_eq!(print(&module(&printed)), printed);
                accepted += 1;
            }
        }
    }
    assert!((1..words.len()).contains(&accepted));
}

#[test]
fn the_graph_has_labelled_edges() {
    let module = module(EVERYTHING);
    let (symbol, function) = module.defined_functions().next().unwrap();
    let graph = Printer::of(&module).graphviz(symbol, function);
    assert!(graph.contains("b1 -> b2 [label=\"false\"]") && graph.contains("b2 -> b3 [label=\"-1\"]"), "{graph}");
    assert!(graph.contains(r#"@\"odd name\""#), "{graph}");
}
