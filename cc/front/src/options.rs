//! What the command line says about the language.

use zsim_ir::Restrictions;

/// An edition of ISO C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C89,
    C99,
    C11,
    C17,
    C23,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub standard: Standard,
    /// `-std=gnu17` rather than `-std=c17`.
    pub gnu: bool,
    /// `-g`
    pub debug: bool,
    /// Adds what the IR interpreter needs to check bounds and lifetimes. Such IR is not meant to be compiled.
    pub marks: bool,
    /// Any level but `-O0`.
    pub optimize: bool,
    /// `-Os`
    pub optimize_size: bool,
    /// Not `-ffreestanding`.
    pub hosted: bool,
    /// Not `-fno-builtin`.
    pub builtins: bool,
    /// Each `-fno-builtin-NAME`.
    pub disabled_builtins: Vec<String>,
    /// `-fwrapv`
    pub wrapping: bool,
    pub strict_aliasing: bool,
    /// Not `-fno-math-errno`.
    pub math_errno: bool,
    /// `-ffast-math` and `-ffinite-math-only`, which the program sees in macros.
    pub fast_math: bool,
    pub finite_math: bool,
    /// Not `-fno-asm`: `asm` and `typeof` are keywords in the GNU dialects.
    pub gnu_keywords: bool,
    /// `-funsigned-bitfields`
    pub unsigned_bit_fields: bool,
    /// `-fstrict-volatile-bitfields`
    pub strict_volatile_bit_fields: bool,
    /// `-fkeep-inline-functions`, `-fkeep-static-functions` and `-fkeep-static-consts`.
    pub keep_inline_functions: bool,
    pub keep_static_functions: bool,
    pub keep_static_constants: bool,
    pub gnu89_inline: bool,
    /// `-fcommon`
    pub common: bool,
    pub unsigned_char: bool,
    pub short_enums: bool,
    /// `-fsingle-precision-constant`
    pub single_precision_constants: bool,
    /// `-fpack-struct=N`
    pub pack: Option<u32>,
    /// What the flags ask of the optimiser, for each function.
    pub restrictions: Restrictions,
    /// Applies one flag of the attribute `optimize` that is about the optimiser, and says whether it is one.
    pub tune: fn(&mut Restrictions, &str) -> bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            standard: Standard::C17,
            gnu: true,
            debug: false,
            marks: false,
            optimize: false,
            optimize_size: false,
            hosted: true,
            builtins: true,
            disabled_builtins: Vec::new(),
            wrapping: false,
            strict_aliasing: true,
            math_errno: true,
            fast_math: false,
            finite_math: false,
            gnu_keywords: true,
            unsigned_bit_fields: false,
            strict_volatile_bit_fields: false,
            keep_inline_functions: false,
            keep_static_functions: false,
            keep_static_constants: false,
            gnu89_inline: false,
            common: false,
            unsigned_char: false,
            short_enums: false,
            single_precision_constants: false,
            pack: None,
            restrictions: Restrictions::default(),
            tune: |_, _| false,
        }
    }
}

impl Options {
    /// Applies `-std=NAME`, and says whether there is such a standard.
    pub fn set_standard(&mut self, name: &str) -> bool {
        let Some(year) = ["gnu", "c", "iso9899:"].iter().find_map(|prefix| name.strip_prefix(prefix)) else {
            return false;
        };
        self.standard = match year {
            "89" | "90" | "1990" | "199409" => Standard::C89,
            "99" | "9x" | "1999" => Standard::C99,
            "11" | "1x" | "2011" => Standard::C11,
            "17" | "18" | "2017" | "2018" => Standard::C17,
            "23" | "2x" | "2024" => Standard::C23,
            _ => return false,
        };
        self.gnu = name.starts_with("gnu");
        true
    }

    /// Applies `-fFLAG`, and says whether it is one of the front end's.
    pub fn set_feature(&mut self, flag: &str) -> bool {
        let (name, on) = flag.strip_prefix("no-").map_or((flag, true), |name| (name, false));
        match name {
            "freestanding" => (self.hosted, self.builtins) = (!on, !on),
            "hosted" => (self.hosted, self.builtins) = (on, on),
            "builtin" => self.builtins = on,
            "wrapv" => self.wrapping = on,
            "strict-overflow" => self.wrapping = !on,
            "strict-aliasing" => self.strict_aliasing = on,
            "math-errno" => self.math_errno = on,
            "fast-math" => (self.fast_math, self.finite_math, self.math_errno) = (on, on, !on),
            "finite-math-only" => self.finite_math = on,
            "asm" => self.gnu_keywords = on,
            "unsigned-bitfields" => self.unsigned_bit_fields = on,
            "signed-bitfields" => self.unsigned_bit_fields = !on,
            "strict-volatile-bitfields" => self.strict_volatile_bit_fields = on,
            "keep-inline-functions" => self.keep_inline_functions = on,
            "keep-static-functions" => self.keep_static_functions = on,
            "keep-static-consts" => self.keep_static_constants = on,
            "gnu89-inline" => self.gnu89_inline = on,
            "common" => self.common = on,
            "unsigned-char" => self.unsigned_char = on,
            "signed-char" => self.unsigned_char = !on,
            "short-enums" => self.short_enums = on,
            "single-precision-constant" => self.single_precision_constants = on,
            "pack-struct" => self.pack = on.then_some(1),
            "pack-struct=1" | "pack-struct=2" | "pack-struct=4" | "pack-struct=8" | "pack-struct=16" => {
                self.pack = name.rsplit('=').next().and_then(|bytes| bytes.parse().ok());
            }
            _ => match name.strip_prefix("builtin-") {
                Some(function) if !on => self.disabled_builtins.push(function.to_owned()),
                _ => return false,
            },
        }
        true
    }

    pub(crate) fn has_gnu89_inline(&self) -> bool {
        self.gnu89_inline || self.standard == Standard::C89
    }

    /// Whether a call to the library function of this name is known to do what the standard says.
    pub(crate) fn knows_function(&self, name: &str) -> bool {
        self.builtins && !self.disabled_builtins.iter().any(|disabled| disabled == name)
    }
}
