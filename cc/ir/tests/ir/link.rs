//! Joining modules.

use zsim_ir::link::{Linker, link};
use zsim_ir::{DataModel, text, verify};

use crate::module;

#[track_caller]
fn check(inputs: &[&str], expected: &str) {
    let linked = link(DataModel::ILP32, inputs.iter().map(|text| module(text))).unwrap();
    verify::module(&linked).unwrap();
    assert_eq!(text::print(&linked), text::print(&module(expected)));
}

#[test]
fn the_strongest_definition_wins_in_any_order() {
    let order = ["data @x", "data @x weak = i8 1", "data @x common size 4", "data @x = i8 2"];
    for (position, strong) in order.iter().enumerate() {
        for weak in &order[..position] {
            check(&[weak, strong], strong);
            check(&[strong, weak], strong);
        }
    }
    check(&["function @f() inline_only {\nunreachable\n}", "function @f() {\nret\n}"], "function @f() {\nret\n}");
}

#[test]
fn common_variables_take_the_largest_size_and_alignment() {
    check(&["data @x common size 8 align 1", "data @x common size 4 align 4"], "data @x common size 8 align 4");
}

#[test]
fn a_reference_is_weak_only_if_all_are() {
    check(&["data @x weak", "data @x"], "data @x");
    check(&["data @x weak", "data @x weak"], "data @x weak");
}

#[test]
fn internal_symbols_give_way() {
    let user = |name: &str| format!("function @{name}() -> ptr {{\nret @x\n}}");
    check(
        &[&format!("data @x internal size 1\n{}", user("f")), &format!("data @x size 2\n{}", user("g"))],
        &format!("data @x.2 internal size 1\nfunction @f() -> ptr {{\nret @x.2\n}}\ndata @x size 2\n{}", user("g")),
    );
}

#[test]
fn an_alias_keeps_the_body_that_it_named() {
    check(
        &["data @x weak = i8 1\ndata @y alias @x", "data @x = i8 2"],
        "data @x = i8 2\ndata @y alias @x.2\ndata @x.2 internal = i8 1",
    );
}

#[test]
fn debug_tables_are_renumbered() {
    let unit = |name: &str, [file, scope]: [usize; 2]| {
        format!(
            "function @{name}() scope{scope} {{\nret !2:1 file{file} scope{scope}\n}}\n\
             file{file} = \"{name}.c\"\nscope{scope} = function \"{name}\"\n"
        )
    };
    check(&[&unit("f", [0, 0]), &unit("g", [0, 0])], &(unit("f", [0, 0]) + &unit("g", [1, 1])));
}

#[test]
fn duplicates_name_both_places() {
    let unit = |file: &str| module(&format!("function @f() !3:1 {{\nret\n}}\nfile0 = \"{file}\""));
    let error = link(DataModel::ILP32, [unit("a.c"), unit("b.c")]).unwrap_err().to_string();
    assert!(error.contains("multiple definition of `f`") && error.contains("a.c:3") && error.contains("b.c:3"));
}

#[test]
fn a_library_fills_only_the_gaps() {
    let mut linker = Linker::new(DataModel::ILP32);
    linker.add(module("data @mine = i8 1\ndata @wanted\ndata @optional weak")).unwrap();
    assert_eq!(linker.undefined().collect::<Vec<_>>(), ["wanted"]);
    linker.add_library(module("data @mine = i8 2\ndata @wanted = i8 3")).unwrap();
    let expected = module("data @mine = i8 1\ndata @wanted = i8 3\ndata @optional weak");
    assert_eq!(text::print(&linker.finish()), text::print(&expected));
}
