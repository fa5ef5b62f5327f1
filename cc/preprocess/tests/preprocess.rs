//! Source text in, preprocessed text or a message out. The long examples are those of C17 6.10.3.5 and C23.

use zsim_diag::{Sink, Text};
use zsim_preprocess::{Folder, Options, preprocess};

fn header(name: &str) -> Option<&'static [u8]> {
    Some(match name {
        "guarded.h" => b"#ifndef G\n#define G\nguarded\n#endif\n",
        "tail.h" => b"#ifndef T\n#define T\n#endif\ntail\n",
        "once.h" => b"#pragma once\nonce\n",
        "loop.h" => b"#include <loop.h>\n",
        "tree.h" => b"#if __INCLUDE_LEVEL__ < 100\n#include <tree.h>\n#include <tree.h>\n#endif\n",
        "data" => b"\x00\xFFa",
        _ => return None,
    })
}

fn run(source: &[u8], options: Options) -> (String, String) {
    let folders = [Folder::Embedded { label: "<test>", system: false, read: header }];
    let mut sink = Sink::default();
    let unit = preprocess("t.c", Text::from(source), &Options { folders: &folders, ..options }, &mut sink);
    let text = String::from_utf8_lossy(&unit.to_text(false)).split_whitespace().collect::<Vec<_>>().join(" ");
    (text, sink.finish().render(false))
}

#[track_caller]
fn check(source: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(run(source.as_ref(), Options::default()), (expected.to_owned(), String::new()));
}

#[track_caller]
fn fails(source: &str, expected: &str) {
    let messages = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 20);
        thread.spawn_scoped(scope, || run(source.as_bytes(), Options::default()).1).unwrap().join().unwrap()
    });
    assert!(messages.contains(expected), "{messages}");
}

#[test]
fn rescanning_and_painting() {
    let macros = "#define x 2\n#define f(a) f(x * (a))\n#define g f\n#define z z[0]\n#define h g(~\n#define m(a) a(w)\n\
        #define w 0,1\n#define t(a) a\n#define p() int\n#define q(x) x\n#define r(x,y) x ## y\n#define str(x) # x\n";
    check(
        format!("{macros}f(y+1) + f(f(z)) % t(t(g)(0) + t)(1);"),
        "f(2 * (y+1)) + f(2 * (f(2 * (z[0])))) % f(2 * (0)) + t(1);",
    );
    check(
        format!("{macros}g(x+(3,4)-w) | h 5) & m\n(f)^m(m);"),
        "f(2 * (2+(3,4)-0,1)) | f(2 * (~ 5)) & f(2 * (0,1))^m(0,1);",
    );
    check(format!("{macros}p() i[q()] = {{ q(1), r(2,3), r(4,), r(,5), r(,) }};"), "int i[] = { 1, 23, 4, 5, };");
    check(format!("{macros}{{ str(hello), str() }}"), "{ \"hello\", \"\" }");
    check("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2*9*g");
}

#[test]
fn stringifying_and_pasting() {
    check(
        "#define str(s) # s\nstr(strncmp(\"abc\\0d\", \"abc\", '\\4') // gone\n == 0) str(: @\\n) str(<:)",
        r#""strncmp(\"abc\\0d\", \"abc\", '\\4') == 0" ": @\n" "<:""#,
    );
    check("#define hh # ## #\n#define s(a) # a\n#define i(a) s(a)\n#define j(c, d) i(c hh d)\nj(x, y)", "\"x ## y\"");
    check("#define t(x,y,z) x ## y ## z\nt(1,2,3) t(,4,5) t(6,,7) t(8,9,) t(,,) t(<,<,=)", "123 45 67 89 <<=");
    check("#define e\n#define m -\n-m +e+", "- - + +");
}

#[test]
fn variable_arguments() {
    check("#define F(...) f(0 __VA_OPT__(,) __VA_ARGS__)\n#define E\nF(a,b) F() F(E)", "f(0 , a,b) f(0 ) f(0 )");
    check("#define H2(X, Y, ...) __VA_OPT__(X ## Y,) __VA_ARGS__\nH2(a, b, c, d)", "ab, c, d");
    check("#define H3(X, ...) #__VA_OPT__(X##X X##X)\nH3(, 0)", "\"\"");
    check("#define p(f, rest...) g(f, ## rest)\np(1) p(1,) p(1,2,3)", "g(1) g(1,) g(1,2,3)");
}

#[test]
fn a_character_in_a_condition_has_the_sign_of_char() {
    let source = b"#if '\\xff' == 255\nunsigned\n#elif '\\xff' == -1\nsigned\n#endif";
    assert_eq!(run(source, Options::default()).0, "signed");
    assert_eq!(run(source, Options { unsigned_char: true, ..Options::default() }).0, "unsigned");
}

#[test]
fn conditions() {
    let holding = [
        "-1 < 0 && -1 > 0u && (1 ? -1 : 0u) > 0",
        "0x7fffffffffffffff + 1u == 1ull << 63 && -8 >> 1 == -4",
        "'a' == 97 && '\\377' < 0 && L'\\377' == 255 && '\\n' == 10 && 'ab' == 0x6162",
        "1 || 1 / 0",
        "defined __LINE__ && !defined(X) && X == 0 && 0b1'01 == 5 && 010 == 8",
        "__has_include(<once.h>) && !__has_include(\"none.h\") && __has_embed(<data> limit(0)) == 2",
    ];
    for condition in holding {
        check(format!("#if !({condition})\nno\n#elifndef X\nyes\n#else\nno\n#endif"), "yes");
    }
    check("#if 0\nit's /*\n#if 1\n#else\n#endif\n\"/*\" /*\n#else\n*/\n#else\nb\n#endif", "b");
}

#[test]
fn files_as_editors_save_them() {
    check(
        b"\xEF\xBB\xBF#define A 1 \\\r\n + 2 /* \xE9 */\r\nA __LINE__ a\\\r\nb +\\\n+ // c \\\nd\r\n",
        "1 + 2 3 ab ++",
    );
    check("#define \\u00e9 1\né", "1");
    assert_eq!(run(b"??=define A ??(\nA", Options { trigraphs: true, ..Options::default() }).0, "[");
}

#[test]
fn headers_and_pragmas() {
    let twice = |name: &str| format!("#include <{name}>\n").repeat(2);
    check(twice("guarded.h") + &twice("once.h") + &twice("tail.h"), "guarded once tail tail");
    check("#define N(x) <x.h>\n#include N(once)\n#line 70 \"u.c\"\n__FILE__ __LINE__", "once \"u.c\" 70");
    check("#define f(...) [__VA_ARGS__]\na f(\n#embed <data>\n)", "a [0,255,97]");
    check("#embed <data> prefix(a,) suffix(,z)\n#embed <data> limit(0) if_empty(e)", "a,0,255,97,z e");
    check("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1");
    check("#define P(x) _Pragma(#x) b\n#define N 2\na P(pack(N))", "a #pragma pack(2) b");
    check("#pragma GCC diagnostic ignored \"-Wcpp\"\n#warning hidden\n", "");
}

#[test]
fn assembly_keeps_what_is_not_c() {
    let source = b"# a comment\n#define R r1\n\\x: mov R, 1 ; it's /* R\n.byte 'a'";
    assert_eq!(
        run(source, Options { assembly: true, ..Options::default() }),
        ("\\x: mov r1, 1 .byte 'a'".into(), "".into())
    );
}

#[test]
fn errors_name_their_cause_and_place() {
    fails("\n#inclde <a>", "t.c:2:2: error: '#inclde' is not a directive; did you mean 'include'?");
    fails("#include <none.h>", "t.c:1:10: error: 'none.h' file not found");
    fails("#define f(a) a\nf(1,2)", "t.c:2:1: error: macro 'f' takes 1 argument, but is given 2");
    fails("#define f(a) a\nf(1", "has no ')'");
    fails("#if 1\n", "t.c:1:2: error: this conditional has no #endif");
    fails("a /* b", "t.c:1:3: error: this comment is never closed");
    fails("#define A @\n#define B A\nB", "t.c:2:11: note: expanded from macro 'B'");
    fails("“a”", "stray character U+201C");
}

#[test]
fn runaways_are_refused_by_name() {
    fails("#include <loop.h>", "nested more than 200 deep");
    fails("#include <tree.h>", "runaway #include");
    fails(&format!("#define d(x) x x\n{}1{}", "d(".repeat(40), ")".repeat(40)), "runaway macro expansion");
    fails(&format!("#define i(x) x\n{}1{}", "i(".repeat(1100), ")".repeat(1100)), "nested more than 1024");
    fails(&format!("#if {}", "(".repeat(5000)), "nested more than 1024");
}

#[test]
fn random_directives_never_panic() {
    let pieces = [
        "\n#define ",
        "\n#if ",
        "\n#else",
        "\n#endif",
        "\n#elif ",
        "\n#include ",
        "\n#embed ",
        "\n#line ",
        "\n#pragma ",
        "f",
        "g",
        "f(",
        "(",
        ")",
        ",",
        "...",
        "#",
        "##",
        " ",
        "\n",
        "__VA_ARGS__",
        "__VA_OPT__(",
        "_Pragma(",
        "\"a\"",
        "'",
        "\"",
        "\\\n",
        "\\",
        "1",
        "<data>",
        "defined ",
        "__has_include(",
        "__has_embed(",
        "__has_builtin(",
        "/*",
        "é",
        "\n#define f(g,...) ",
        "\n#define g ",
        "limit(",
        "__LINE__",
    ];
    let mut state = 1u64;
    for _ in 0..3000 {
        let mut pick = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            pieces[(state >> 33) as usize % pieces.len()]
        };
        let source: String = (0..24).map(|_| pick()).collect();
        run(source.as_bytes(), Options::default());
    }
}
