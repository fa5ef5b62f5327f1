//! The keywords, and the dialects that reserve each spelling.

use crate::{Options, Standard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Keyword {
    // Those up to `Attribute` begin a type name, and those up to `Constexpr` a declaration.
    Void, Char, Short, Int, Long, Float, Double, Signed, Unsigned, Bool, Complex, BitInt,
    Struct, Union, Enum, Typeof, TypeofUnqual, AutoType, UnsupportedType,
    Const, Volatile, Restrict, Atomic, Alignas, Attribute,
    Typedef, Extern, Static, Auto, Register, ThreadLocal, Inline, Noreturn, Constexpr,
    If, Else, While, Do, For, Switch, Case, Default, Break, Continue, Goto, Return,
    Asm, Label, StaticAssert, Extension,
    Sizeof, Alignof, Generic, Real, Imag, True, False, Nullptr, FunctionName,
    VaArg, Offsetof, TypesCompatible, ChooseExpr, ConvertVector,
}

impl Keyword {
    pub fn begins_type_name(self) -> bool {
        self as u8 <= Keyword::Attribute as u8
    }

    pub fn begins_declaration(self) -> bool {
        self as u8 <= Keyword::Constexpr as u8
    }
}

/// What a spelling is in the dialect at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Identifier,
    Reserved(Keyword),
    /// A keyword only where the program has not declared the name: C23's words in the earlier GNU dialects.
    Soft(Keyword),
}

#[derive(Clone, Copy)]
enum Since {
    Always,
    C99,
    C99OrGnu,
    Gnu,
    C23OrGnu,
    C23,
}

macro_rules! spellings {
    ($($since:ident { $($keyword:ident $($text:literal)+,)* })*) => {
        /// For `zsim_preprocess::Options::keywords`.
        pub const KEYWORDS: &[&str] = &[$($($($text,)+)*)*];
        const MEANINGS: &[(Keyword, Since, usize)] = &[$($((Keyword::$keyword, Since::$since, [$($text),+].len()),)*)*];
    };
}

spellings! {
    Always {
        Void "void", Char "char", Short "short", Int "int", Long "long", Float "float", Double "double",
        Signed "signed" "__signed" "__signed__", Unsigned "unsigned", Bool "_Bool",
        Complex "_Complex" "__complex" "__complex__", BitInt "_BitInt",
        Struct "struct", Union "union", Enum "enum",
        Typeof "__typeof" "__typeof__", TypeofUnqual "__typeof_unqual" "__typeof_unqual__", AutoType "__auto_type",
        UnsupportedType "_Imaginary" "__int128" "_Float16" "_Float128" "__float128" "__fp16" "_Decimal32" "_Decimal64"
            "_Decimal128" "_Fract" "_Accum" "_Sat",
        Const "const" "__const" "__const__", Volatile "volatile" "__volatile" "__volatile__",
        Restrict "__restrict" "__restrict__", Atomic "_Atomic", Alignas "_Alignas",
        Attribute "__attribute__" "__attribute",
        Typedef "typedef", Extern "extern", Static "static", Auto "auto", Register "register",
        ThreadLocal "_Thread_local" "__thread", Inline "__inline" "__inline__", Noreturn "_Noreturn",
        If "if", Else "else", While "while", Do "do", For "for", Switch "switch", Case "case", Default "default",
        Break "break", Continue "continue", Goto "goto", Return "return",
        Asm "__asm" "__asm__", Label "__label__", StaticAssert "_Static_assert", Extension "__extension__",
        Sizeof "sizeof", Alignof "_Alignof" "__alignof" "__alignof__", Generic "_Generic",
        Real "__real" "__real__", Imag "__imag" "__imag__",
        FunctionName "__func__" "__FUNCTION__" "__PRETTY_FUNCTION__",
        VaArg "__builtin_va_arg", Offsetof "__builtin_offsetof", TypesCompatible "__builtin_types_compatible_p",
        ChooseExpr "__builtin_choose_expr", ConvertVector "__builtin_convertvector",
    }
    C99 { Restrict "restrict", }
    C99OrGnu { Inline "inline", }
    Gnu { Asm "asm", }
    C23OrGnu { Typeof "typeof", }
    C23 {
        Bool "bool", True "true", False "false", Nullptr "nullptr", Constexpr "constexpr", Alignas "alignas",
        Alignof "alignof", StaticAssert "static_assert", ThreadLocal "thread_local", TypeofUnqual "typeof_unqual",
    }
}

/// What each of `KEYWORDS` is under these options.
pub(crate) fn words(options: &Options) -> Vec<Word> {
    let (c99, c23) = (options.standard >= Standard::C99, options.standard >= Standard::C23);
    let gnu_keywords = options.gnu && options.gnu_keywords;
    let word = |keyword, since| {
        let reserved = match since {
            Since::Always => true,
            Since::C99 => c99,
            Since::C99OrGnu => c99 || gnu_keywords,
            Since::Gnu => gnu_keywords,
            Since::C23OrGnu => c23 || gnu_keywords,
            Since::C23 if !c23 && options.gnu => return Word::Soft(keyword),
            Since::C23 => c23,
        };
        if reserved { Word::Reserved(keyword) } else { Word::Identifier }
    };
    MEANINGS.iter().flat_map(|&(keyword, since, count)| std::iter::repeat_n(word(keyword, since), count)).collect()
}

/// The first edition in which `-pedantic` lets this spelling of a keyword by, if any does.
pub(crate) fn first_standard(keyword: Keyword, spelling: &str) -> Option<Standard> {
    match spelling {
        "_Bool" | "_Complex" | "__func__" => Some(Standard::C99),
        "_Alignas" | "_Alignof" | "_Atomic" | "_Generic" | "_Noreturn" | "_Static_assert" | "_Thread_local" => {
            Some(Standard::C11)
        }
        "_BitInt" | "nullptr" | "constexpr" => Some(Standard::C23),
        _ if matches!(keyword, Keyword::FunctionName | Keyword::Label) => None,
        _ => Some(Standard::C89),
    }
}
