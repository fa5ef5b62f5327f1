//! The C library's functions whose types are not the same for clang's target as for the machine.

use zsim_ir::{Convention, Leaf, Symbol, Type};

use crate::attributes::Attributes;
use crate::call::Argument;
use crate::function::{Lowering, Operand, Parts};
use crate::lexer::Token;
use crate::reader::{Reader, Result};

/// The size of `wchar_t` on every machine.
const WIDE_CHARACTER_BYTES: u32 = 4;

/// For `double`. All their parameters are complex.
const COMPLEX: &str = "cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj \
    creal csin csinh csqrt ctan ctanh";

/// Those with a `wchar_t` or a `wint_t` in their type.
const WIDE: &str = "btowc fgetwc fgetws fputwc fputws fwprintf fwscanf getwc getwchar iswalnum iswalpha iswblank \
    iswcntrl iswctype iswdigit iswgraph iswlower iswprint iswpunct iswspace iswupper iswxdigit mbrtowc mbsrtowcs \
    mbstowcs mbtowc putwc putwchar swprintf swscanf towctrans towlower towupper ungetwc vfwprintf vfwscanf vswprintf \
    vswscanf vwprintf vwscanf wcrtomb wcscat wcschr wcscmp wcscoll wcscpy wcscspn wcsftime wcslen wcsncat wcsncmp \
    wcsncpy wcspbrk wcsrchr wcsrtombs wcsspn wcsstr wcstod wcstof wcstoimax wcstok wcstol wcstold wcstoll wcstombs \
    wcstoul wcstoull wcstoumax wcsxfrm wctob wctomb wmemchr wmemcmp wmemcpy wmemmove wmemset wprintf wscanf";

/// Clang's `char32_t` for msp430 has 16 bits.
const WITH_CHAR32: &str = "c32rtomb mbrtoc32";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Whether a format of `printf` or `scanf` has `%ls`, `%lc` or `%l[`.
fn has_wide_conversion(format: &[u8]) -> bool {
    let mut rest = format;
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        let specification = &rest[percent + 1..];
        let options = specification.iter().take_while(|byte| b"0123456789$#-+ '.*".contains(byte)).count();
        match &specification[options..] {
            [b'l', b's' | b'c' | b'[', ..] => return true,
            after => rest = after.get(1..).unwrap_or_default(),
        }
    }
    false
}

impl Reader<'_> {
    fn has_narrow_wide_characters(&self) -> bool {
        self.wide_character_bytes.is_some_and(|bytes| bytes != WIDE_CHARACTER_BYTES)
    }

    fn wide_character_error(&self, token: Token, what: &str) -> Box<zsim_diag::Diagnostic> {
        let bits = self.wide_character_bytes.unwrap_or_default() * 8;
        let message = format!("{what} needs 32-bit wide characters, but this file was made with {bits}-bit ones");
        self.error(token, message).help("compile the C that uses wide characters with zsim itself").into()
    }

    /// Refuses the declaration of a library function that would be given the wrong size of character.
    pub fn check_declared(&self, name: Token) -> Result<()> {
        let text = name.name();
        let has_narrow_char32 = self.module.model.word_bits == 16 && is_among(WITH_CHAR32, &text);
        if self.has_narrow_wide_characters() && (is_among(WIDE, &text) || has_narrow_char32) {
            return Err(self.wide_character_error(name, &format!("the library's '{text}'")));
        }
        Ok(())
    }

    /// Whether this file passes the halves of a library function's complex arguments as separate floats.
    pub fn splits_arguments_of(&self, symbol: Symbol) -> bool {
        let name = &*self.module.symbols[symbol].name;
        self.module.calls.convention == Convention::LlvmHardFloat
            && !self.defined_functions.contains(&symbol)
            && (is_among(COMPLEX, name) || name.strip_suffix('f').is_some_and(|stem| is_among(COMPLEX, stem)))
    }
}

impl Lowering<'_, '_> {
    /// The arguments of a direct call, as the library takes them if the callee is one of its functions.
    pub fn suit_library(&mut self, callee: Symbol, arguments: Vec<Argument>) -> Result<Vec<Argument>> {
        let name = &self.reader.module.symbols[callee].name;
        let takes_format = name.ends_with("printf") || name.ends_with("scanf");
        if takes_format && self.reader.has_narrow_wide_characters() && !self.reader.defined_functions.contains(&callee)
        {
            // The format is the last named argument, and no string comes before it.
            let format = arguments.iter().find_map(|argument| self.constant_bytes(&argument.operand));
            if format.is_some_and(has_wide_conversion) {
                return Err(self.reader.wide_character_error(self.opcode, "this format"));
            }
        }
        if !self.reader.splits_arguments_of(callee) {
            return Ok(arguments);
        }

        let mut joined = Vec::new();
        for halves in arguments.chunks(2) {
            let [real, imaginary] = halves else { return Err(self.wrong_type(halves[0].operand.ty, "two floats")) };
            let mut parts = Parts::new();
            for half in [real, imaginary] {
                parts.push(self.scalar(&half.operand, Type::is_float, "a float")?);
            }
            let ty = self.reader.types.pair(real.operand.ty, imaginary.operand.ty);
            joined.push(Argument { operand: Operand { ty, parts }, attributes: Attributes::default() });
        }
        Ok(joined)
    }

    /// The contents of the constant that an operand points to.
    fn constant_bytes(&self, operand: &Operand) -> Option<&[u8]> {
        let Leaf::Symbol(symbol, offset) = self.build.function.as_leaf(*operand.parts.first()?)? else { return None };
        let data = self.reader.module.data[symbol].as_ref().filter(|data| data.read_only)?;
        data.bytes.get(usize::try_from(offset).ok()?..)
    }
}
