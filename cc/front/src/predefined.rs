//! The macros that describe the compiler, the dialect and the machine. Types and limits follow gcc 12.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use zsim_isa::{Convention, File, Machine, Node, Op, Term, Type};
use zsim_preprocess::Names;

use crate::types::{Rank, Ty, Types};
use crate::{Options, Standard};

const FIXED: &str = r#"__STDC__ 1
__STDC_UTF_16__ 1
__STDC_UTF_32__ 1
__STDC_NO_THREADS__ 1
__STDC_EMBED_NOT_FOUND__ 0
__STDC_EMBED_FOUND__ 1
__STDC_EMBED_EMPTY__ 2
__GNUC__ 12
__GNUC_MINOR__ 2
__GNUC_PATCHLEVEL__ 0
__ELF__ 1
__Z__ 1
__USER_LABEL_PREFIX__
__REGISTER_PREFIX__
__CHAR_BIT__ 8
__BITINT_MAXWIDTH__ 128
__ORDER_LITTLE_ENDIAN__ 1234
__ORDER_BIG_ENDIAN__ 4321
__ORDER_PDP_ENDIAN__ 3412
__BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
__FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
__FLT_RADIX__ 2
__FLT_EVAL_METHOD__ 0
__DECIMAL_DIG__ 17
__ATOMIC_RELAXED 0
__ATOMIC_CONSUME 1
__ATOMIC_ACQUIRE 2
__ATOMIC_RELEASE 3
__ATOMIC_ACQ_REL 4
__ATOMIC_SEQ_CST 5
__GCC_ATOMIC_TEST_AND_SET_TRUEVAL 1"#;

/// Each property of a floating type, for binary32 and binary64.
const FLOAT_COUNTS: [(&str, [i32; 2]); 10] = [
    ("MANT_DIG", [24, 53]),
    ("DIG", [6, 15]),
    ("DECIMAL_DIG", [9, 17]),
    ("MIN_EXP", [-125, -1021]),
    ("MIN_10_EXP", [-37, -307]),
    ("MAX_EXP", [128, 1024]),
    ("MAX_10_EXP", [38, 308]),
    ("HAS_DENORM", [1, 1]),
    ("HAS_INFINITY", [1, 1]),
    ("HAS_QUIET_NAN", [1, 1]),
];
const FLOAT_VALUES: [(&str, [f64; 2]); 5] = [
    ("MAX", [f32::MAX as f64, f64::MAX]),
    ("NORM_MAX", [f32::MAX as f64, f64::MAX]),
    ("MIN", [f32::MIN_POSITIVE as f64, f64::MIN_POSITIVE]),
    ("EPSILON", [f32::EPSILON as f64, f64::EPSILON]),
    ("DENORM_MIN", [f32::from_bits(1) as f64, f64::from_bits(1)]),
];

struct Macros {
    text: String,
    types: Types,
    names: Names,
}

/// The `#define` lines that describe the compiler and the machine.
pub fn predefined_macros(machine: &Machine, options: &Options) -> String {
    let types = Types::new(machine.model, options.unsigned_char);
    let mut macros = Macros { text: String::new(), types, names: Names::default() };
    FIXED.lines().for_each(|line| macros.define(line, ""));
    macros.dialect(options);
    macros.integers();
    macros.floats();
    macros.machine(machine);
    macros.registers(machine);
    macros.system(machine);
    macros.text
}

/// A mnemonic or family as it is spelled in a C identifier.
pub(crate) fn as_identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Macros {
    fn define(&mut self, name: impl Display, value: impl Display) {
        writeln!(self.text, "#define {name} {value}").expect("a string takes any text");
    }

    fn flag(&mut self, name: &str, is_defined: bool) {
        if is_defined {
            self.define(name, 1);
        }
    }

    fn dialect(&mut self, options: &Options) {
        match options.standard {
            Standard::C89 => {}
            Standard::C99 => self.define("__STDC_VERSION__", "199901L"),
            Standard::C11 => self.define("__STDC_VERSION__", "201112L"),
            Standard::C17 => self.define("__STDC_VERSION__", "201710L"),
            Standard::C23 => self.define("__STDC_VERSION__", "202311L"),
        }
        self.define("__VERSION__", concat!("\"zsim ", env!("CARGO_PKG_VERSION"), "\""));
        self.define("__STDC_HOSTED__", u8::from(options.hosted));
        self.flag("__STRICT_ANSI__", !options.gnu);
        self.flag(if options.has_gnu89_inline() { "__GNUC_GNU_INLINE__" } else { "__GNUC_STDC_INLINE__" }, true);
        self.flag("__OPTIMIZE__", options.optimize);
        self.flag("__NO_INLINE__", !options.optimize || options.restrictions.no_inline);
        self.flag("__FAST_MATH__", options.fast_math && options.finite_math && !options.math_errno);
        self.flag("__NO_MATH_ERRNO__", !options.math_errno);
        self.define("__FINITE_MATH_ONLY__", u8::from(options.finite_math));
        self.flag("__OPTIMIZE_SIZE__", options.optimize_size);
        self.flag("__CHAR_UNSIGNED__", options.unsigned_char);
        for name in ["BOOL", "CHAR", "CHAR16_T", "CHAR32_T", "WCHAR_T", "SHORT", "INT", "LONG", "LLONG", "POINTER"] {
            self.define(format_args!("__GCC_ATOMIC_{name}_LOCK_FREE"), 2);
        }
    }

    /// What a literal needs to have this type once it is promoted.
    fn suffix(&mut self, ty: Ty) -> String {
        let promoted = self.types.promoted(ty, None);
        let length = match self.types.integer(promoted).map(|integer| integer.rank) {
            Some(Rank::Long) => "L",
            Some(Rank::LongLong) => "LL",
            _ => "",
        };
        format!("{}{length}", if self.types.is_signed(promoted) { "" } else { "U" })
    }

    fn limits(&mut self, name: &str, ty: Ty) {
        let Some(integer) = self.types.integer(ty) else { return };
        let suffix = self.suffix(ty);
        self.define(format_args!("__{name}_MAX__"), format_args!("{:#x}{suffix}", integer.max()));
        self.define(format_args!("__{name}_WIDTH__"), integer.bits);
    }

    fn typedef(&mut self, name: &str, ty: Ty) {
        self.define(format_args!("__{name}_TYPE__"), self.types.spell(ty, &self.names));
        self.limits(name, ty);
    }

    fn literal_macro(&mut self, name: &str, ty: Ty) {
        let suffix = self.suffix(ty);
        self.define(
            format_args!("__{name}_C(c)"),
            if suffix.is_empty() { "c".to_owned() } else { format!("c ## {suffix}") },
        );
    }

    fn integers(&mut self) {
        let standard = [("SCHAR", Ty::SIGNED_CHAR), ("SHRT", Ty::SHORT), ("INT", Ty::INT), ("LONG", Ty::LONG)];
        standard.into_iter().chain([("LONG_LONG", Ty::LONG_LONG)]).for_each(|(name, ty)| self.limits(name, ty));
        for (prefix, signed) in [("", true), ("U", false)] {
            for bits in [8, 16, 32, 64] {
                let exact = self.types.exact(bits, signed);
                let fast = if bits <= 16 { self.types.with_sign(Ty::INT, signed) } else { exact };
                self.typedef(&format!("{prefix}INT{bits}"), exact);
                self.typedef(&format!("{prefix}INT_LEAST{bits}"), exact);
                self.typedef(&format!("{prefix}INT_FAST{bits}"), fast);
                self.literal_macro(&format!("{prefix}INT{bits}"), exact);
            }
            let (widest, address) =
                (self.types.exact(64, signed), self.types.with_sign(self.types.size_type(), signed));
            self.typedef(&format!("{prefix}INTMAX"), widest);
            self.literal_macro(&format!("{prefix}INTMAX"), widest);
            self.typedef(&format!("{prefix}INTPTR"), address);
        }
        let (size, difference, wide) = (self.types.size_type(), self.types.ptrdiff_type(), self.types.wide_char_type());
        let code_point = self.types.with_sign(wide, false);
        let named = [("SIZE", size), ("PTRDIFF", difference), ("WCHAR", wide), ("WINT", code_point)];
        let others = [("SIG_ATOMIC", Ty::INT), ("CHAR16", Ty::UNSIGNED_SHORT), ("CHAR32", code_point)];
        named.into_iter().chain(others).for_each(|(name, ty)| self.typedef(name, ty));
        named.into_iter().for_each(|(name, ty)| self.define(format_args!("__SIZEOF_{name}_T__"), self.types.bytes(ty)));
        self.define("__WCHAR_MIN__", "(-__WCHAR_MAX__ - 1)");
        self.define("__SIG_ATOMIC_MIN__", "(-__SIG_ATOMIC_MAX__ - 1)");
        let suffix = self.suffix(code_point);
        self.define("__WINT_MIN__", format_args!("0{suffix}"));
        let sized = [("SHORT", Ty::SHORT), ("INT", Ty::INT), ("LONG", Ty::LONG), ("LONG_LONG", Ty::LONG_LONG)];
        let floats = [("FLOAT", Ty::FLOAT), ("DOUBLE", Ty::DOUBLE), ("LONG_DOUBLE", Ty::LONG_DOUBLE)];
        for (name, ty) in sized.into_iter().chain(floats).chain([("POINTER", Ty::VOID_POINTER)]) {
            self.define(format_args!("__SIZEOF_{name}__"), self.types.bytes(ty));
        }
    }

    fn floats(&mut self) {
        for (prefix, format, suffix) in [("FLT", 0, "F"), ("DBL", 1, ""), ("LDBL", 1, "L")] {
            for (name, counts) in FLOAT_COUNTS {
                let count = counts[format];
                let text = if count < 0 { format!("({count})") } else { count.to_string() };
                self.define(format_args!("__{prefix}_{name}__"), text);
            }
            for (name, values) in FLOAT_VALUES {
                // `L` keeps the value whole under -fsingle-precision-constant.
                let literal = format!("{:e}", values[format]);
                let text = if suffix.is_empty() { format!("((double){literal}L)") } else { literal + suffix };
                self.define(format_args!("__{prefix}_{name}__"), text);
            }
        }
    }

    fn machine(&mut self, machine: &Machine) {
        let model = machine.model;
        self.define("__BIGGEST_ALIGNMENT__", model.max_align());
        self.flag("__ILP32__", model.pointer_bits == 32);
        self.define("__Z_WORD_BITS", model.word_bits);
        self.define("__Z_POINTER_BITS", model.pointer_bits);
        self.define("__Z_FRAME_REGISTER", machine.frame_register());
        if let Some(address) = zsim_ir::addressing::plain_address(machine, "__index") {
            self.define("__Z_AT(__index)", address);
        }
        self.flag("__Z_HOST_CALLS", machine.forms.iter().any(|form| form.effects.calls_host));
        let modes: BTreeSet<&str> =
            machine.forms.iter().filter_map(|form| Some(&*form.address.as_ref()?.mode)).collect();
        for mode in modes {
            self.define(format_args!("__Z_HAS_ADDRESSING_{}", as_identifier(mode).to_uppercase()), 1);
        }
        let is_addition = |node: &Node| node.ty == Type::F64 && matches!(node.term, Term::Apply(Op::FAdd, _));
        self.flag("__Z_HARD_FLOAT", machine.forms.iter().any(|form| form.meaning.nodes.iter().any(is_addition)));
        let names: BTreeSet<&str> = machine.forms.iter().flat_map(|form| [&*form.family, &*form.mnemonic]).collect();
        let names: BTreeSet<String> = names.into_iter().map(|name| as_identifier(name).to_uppercase()).collect();
        names.iter().for_each(|name| self.define(format_args!("__Z_HAS_{name}"), 1));
    }

    /// What assembly needs in order to suit any machine.
    fn registers(&mut self, machine: &Machine) {
        let (banks, registers) = (machine.banks, machine.registers);
        self.define("__Z_BANKS", banks.count);
        self.define("__Z_BANK_REGISTERS", banks.registers);
        self.define("__Z_MEMORY_REGISTERS", banks.memory_registers);
        self.define("__Z_INDEX_REGISTERS", registers.index);
        self.define("__Z_MODIFY_REGISTERS", registers.modify);
        self.define("__Z_PREDICATE_REGISTERS", registers.predicate);
        self.define("__Z_VECTOR_REGISTERS", registers.vector);
        self.define("__Z_LOOP_DEPTH", machine.loop_depth);
        for file in &machine.files {
            self.define(format_args!("__Z_FILE_{}", as_identifier(&file.name).to_uppercase()), file.count);
        }

        let convention = Convention::new(machine);
        let standing = convention.standing_steps.iter().map(|&(register, _)| register);
        let (vectors, words): (Vec<_>, Vec<_>) =
            convention.preserved.iter().chain(standing).partition(|register| register.file == File::Vector);
        for (name, registers) in [("__Z_PRESERVED_WORDS", words), ("__Z_PRESERVED_VECTORS", vectors)] {
            let names: Vec<String> = registers.into_iter().map(|it| machine.register_name(it).to_string()).collect();
            self.define(name, names.join(", "));
        }
        self.define("__Z_STACK_ALIGNMENT", convention.stack_align);
    }

    /// Interrupts, devices, and the regions that the start-up code fills.
    fn system(&mut self, machine: &Machine) {
        if let Some(interrupts) = machine.interrupts {
            self.define("__Z_INTERRUPT_LINES", interrupts.lines);
            if let Some(bank) = interrupts.bank {
                self.define("__Z_INTERRUPT_BANK", bank);
            }
        }
        for device in &machine.devices {
            let name = device.name.to_uppercase();
            self.define(format_args!("__Z_DEVICE_{name}"), format_args!("{:#x}", device.origin));
            if let Some(line) = device.line {
                self.define(format_args!("__Z_LINE_{name}"), line);
            }
        }
        if let Some(console) = machine.console() {
            self.define("__Z_CONSOLE", format_args!("{:#x}", console.origin));
        }

        let mut loaded = Vec::new();
        for (index, region) in machine.regions.iter().enumerate() {
            if let Some(source) = machine.load_source(region) {
                let (name, source_space) = (&region.name, machine.regions[source].space);
                loaded.push(format!("each({index}, {name:?}, {}, {source_space})", region.space));
            }
        }
        if !loaded.is_empty() {
            self.define("__Z_LOADED_REGIONS(each)", loaded.join(" "));
        }
    }
}
