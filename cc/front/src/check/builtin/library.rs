//! What the compiler knows of the C library: types, attributes, and the calls that become operations.

use zsim_diag::Span;
use zsim_ir::{MemoryUse, Op};

use super::Checker;
use crate::check::node::Lets;
use crate::tree::{Attribute, ExprId, ExprKind, FormatStyle, Intrinsic, Linkage, Object, ObjectId, Storage};
use crate::types::{Qualifiers, Signature, Ty, TypeKind};
use crate::warning;

/// A shape, and the functions that have it.
type Group = (&'static str, &'static [&'static str]);

/// Each header with its functions, grouped by shape: a letter for the result, then one for each parameter.
///
/// `v` void, `i` int, `l` long, `q` long long, `z` size_t, `d` double, `f` float, `p` and `P` pointers
/// to void and to const void, `s` and `S` the same to char, `.` more arguments. In a family with the suffixes `f`
/// and `l`, `r` is its real type and `c` its complex one. `D` and `F` are complex double and float.
#[rustfmt::skip]
const LIBRARY: &[(&str, &[Group])] = &[
    ("string.h", &[
        ("ppPz", &["memcpy", "memmove", "mempcpy"]), ("ppiz", &["memset"]), ("iPPz", &["memcmp", "bcmp"]),
        ("pPiz", &["memchr"]), ("zS", &["strlen"]), ("zSz", &["strnlen"]), ("iSS", &["strcmp"]), ("iSSz", &["strncmp"]),
        ("ssS", &["strcpy", "strcat", "stpcpy"]), ("ssSz", &["strncpy", "strncat"]), ("sSi", &["strchr", "strrchr"]),
        ("sSS", &["strstr", "strpbrk"]), ("zSS", &["strspn", "strcspn"]), ("sS", &["strdup"]), ("sSz", &["strndup"]),
        ("si", &["strerror"]), ("vpz", &["bzero"]), ("vPpz", &["bcopy"]),
    ]),
    ("stdlib.h", &[
        ("v", &["abort"]), ("vi", &["exit", "_Exit", "_exit"]), ("pz", &["malloc", "alloca"]),
        ("pzz", &["calloc", "aligned_alloc"]), ("ppz", &["realloc"]), ("vp", &["free"]), ("ii", &["abs"]),
        ("ll", &["labs"]),
        ("qq", &["llabs", "imaxabs"]), ("iS", &["atoi"]), ("lS", &["atol"]), ("dS", &["atof"]), ("vpzzp", &["qsort"]),
    ]),
    ("stdio.h", &[
        ("iS.", &["printf", "scanf"]), ("ipS.", &["fprintf", "fscanf"]), ("isS.", &["sprintf"]), ("iSS.", &["sscanf"]),
        ("iszS.", &["snprintf"]), ("iSp", &["vprintf", "fputs"]), ("ipSp", &["vfprintf"]), ("isSp", &["vsprintf"]),
        ("iszSp", &["vsnprintf"]), ("iS", &["puts"]), ("ii", &["putchar"]), ("iip", &["fputc", "putc"]),
        ("zPzzp", &["fwrite"]), ("ip", &["fflush"]),
    ]),
    ("ctype.h", &[("ii", &[
        "isalnum", "isalpha", "isblank", "iscntrl", "isdigit", "isgraph", "islower", "isprint", "ispunct", "isspace",
        "isupper", "isxdigit", "tolower", "toupper",
    ])]),
    ("setjmp.h", &[("ip", &["setjmp", "_setjmp"]), ("ipi", &["sigsetjmp"]),
    ("vpi", &["longjmp", "_longjmp", "siglongjmp"])]),
    ("math.h", &[
        ("rr", &[
            "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc", "exp",
            "exp2",
            "expm1", "fabs", "floor", "lgamma", "log", "log10", "log1p", "log2", "logb", "nearbyint", "rint",
            "round", "sin",
            "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
        ]),
        ("rrr", &["atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder"]),
        ("rrrr", &["fma"]), ("rri", &["ldexp", "scalbn"]), ("rrp", &["frexp", "modf"]), ("ir", &["ilogb"]),
        ("lr", &["lrint", "lround"]), ("qr", &["llrint", "llround"]),
    ]),
    ("complex.h", &[
        ("rc", &["cabs", "carg", "cimag", "creal"]), ("ccc", &["cpow"]),
        ("cc", &["ccos", "cexp", "clog", "conj", "cproj", "csin", "csqrt", "ctan"]),
        ("Ddddd", &["__muldc3", "__divdc3"]), ("Fffff", &["__mulsc3", "__divsc3"]),
    ]),
];

/// Headers that declare the names that programs most often use without them, other than functions.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("stddef.h", &["NULL", "size_t", "ptrdiff_t", "wchar_t"]),
    ("stdio.h", &["FILE", "EOF", "stdin", "stdout", "stderr"]),
    (
        "stdint.h",
        &[
            "int8_t",
            "int16_t",
            "int32_t",
            "int64_t",
            "uint8_t",
            "uint16_t",
            "uint32_t",
            "uint64_t",
            "intptr_t",
            "uintptr_t",
        ],
    ),
    ("stdbool.h", &["bool", "true", "false"]),
    ("stdarg.h", &["va_list"]),
    ("assert.h", &["assert"]),
    ("errno.h", &["errno"]),
];

#[derive(Clone, Copy)]
struct Known {
    header: &'static str,
    shape: &'static str,
    /// The name without the suffix of its family.
    stem: &'static str,
    real: Ty,
}

fn find(name: &str) -> Option<Known> {
    [("", Ty::DOUBLE), ("f", Ty::FLOAT), ("l", Ty::LONG_DOUBLE)].into_iter().find_map(|(suffix, real)| {
        let stem = name.strip_suffix(suffix)?;
        let mut groups = LIBRARY
            .iter()
            .flat_map(|&(header, groups)| groups.iter().map(move |&(shape, names)| (header, shape, names)));
        groups.find_map(|(header, shape, names)| {
            let stem = *names.iter().find(|&&known| known == stem)?;
            (suffix.is_empty() || shape.contains(['r', 'c'])).then_some(Known { header, shape, stem, real })
        })
    })
}

pub fn has(name: &str) -> bool {
    find(name).is_some()
}

pub fn header_declaring(name: &str) -> Option<&'static str> {
    find(name)
        .map(|known| known.header)
        .or_else(|| Some(OTHER_NAMES.iter().find(|(_, names)| names.contains(&name))?.0))
}

fn attribute(known: Known) -> Option<Attribute> {
    let format = |style| {
        let string = known.shape.rfind('S').unwrap_or(0) as u32;
        Attribute::Format { style, string, first: if known.shape.ends_with('.') { string + 1 } else { 0 } }
    };
    Some(match known.stem {
        "abort" | "exit" | "_Exit" | "_exit" | "longjmp" | "_longjmp" | "siglongjmp" => Attribute::NoReturn,
        "setjmp" | "_setjmp" | "sigsetjmp" => Attribute::ReturnsTwice,
        "memcmp" | "memchr" | "strlen" | "strnlen" | "strcmp" | "strncmp" | "strchr" | "strrchr" | "strstr"
        | "strpbrk" | "strspn" | "strcspn" => Attribute::Memory(MemoryUse::Reads),
        "ceil" | "floor" | "trunc" | "round" | "rint" | "nearbyint" => Attribute::Memory(MemoryUse::None),
        stem if stem.ends_with("printf") => format(FormatStyle::Print),
        stem if stem.ends_with("scanf") => format(FormatStyle::Scan),
        _ => return None,
    })
}

impl Checker<'_> {
    fn library_type(&mut self, known: Known) -> Ty {
        let mut types = known.shape.trim_end_matches('.').chars().map(|letter| match letter {
            'i' => Ty::INT,
            'l' => Ty::LONG,
            'q' => Ty::LONG_LONG,
            'z' => self.types.size_type(),
            'd' => Ty::DOUBLE,
            'f' => Ty::FLOAT,
            'r' => known.real,
            'c' => self.types.intern(TypeKind::Complex(known.real)),
            'D' => self.types.intern(TypeKind::Complex(Ty::DOUBLE)),
            'F' => self.types.intern(TypeKind::Complex(Ty::FLOAT)),
            'p' => Ty::VOID_POINTER,
            'P' => self.types.pointer(Ty::VOID.with(Qualifiers::CONST)),
            's' => self.types.pointer(Ty::CHAR),
            'S' => self.types.pointer(Ty::CHAR.with(Qualifiers::CONST)),
            _ => Ty::VOID,
        });
        let (result, params) = (types.next().unwrap_or(Ty::VOID), types.collect());
        self.types.function(Signature { result, params, variadic: known.shape.ends_with('.'), prototyped: true })
    }

    /// Whether two function types pass everything alike, or `declared` says too little to tell.
    fn passes_alike(&self, declared: Ty, actual: Ty) -> bool {
        let (Some(a), Some(b)) = (self.types.signature(declared), self.types.signature(actual)) else { return false };
        let alike = |(&x, &y): (&Ty, &Ty)| {
            self.types.value_type(x) == self.types.value_type(y)
                && (!self.types.is_aggregate(x) || self.types.compatible(x, y))
        };
        !a.prototyped && a.params.is_empty()
            || (a.variadic == b.variadic
                && a.params.len() == b.params.len()
                && a.params.iter().zip(&b.params).chain([(&a.result, &b.result)]).all(alike))
    }

    /// If a newly declared function is one of the library's, adds what is known of it.
    pub(in crate::check) fn recognize_library_function(&mut self, object: &mut Object, is_builtin: bool) {
        let Some(known) = find(&object.name) else { return };
        let (ty, is_trusted) = (self.library_type(known), is_builtin || self.options.knows_function(&object.name));
        if is_builtin {
            object.ty = ty;
        }
        let is_alike = self.passes_alike(object.ty, ty);
        if !is_alike && is_trusted {
            let message =
                format!("conflicting types for library function '{}', which has type {}", object.name, self.quote(ty));
            self.warn(warning::BUILTIN_MISMATCH, object.span, message);
        }
        object.library_type = is_alike.then_some(ty);
        object.is_builtin = is_alike && is_trusted;
        if let Some(attribute) =
            attribute(known).filter(|attribute| object.is_builtin || *attribute == Attribute::ReturnsTwice)
        {
            object.attributes.push(attribute, Span::NONE);
        }
    }

    /// Calls a library function, whatever the program has declared under its name.
    pub(in crate::check) fn call_library(&mut self, name: &str, arguments: &[ExprId], span: Span) -> Option<ExprId> {
        let id = self.library.get(name).copied().unwrap_or_else(|| {
            let mut object =
                Object { linkage: Linkage::External, ..Object::new(name, Ty::ERROR, Span::NONE, Storage::Static) };
            self.recognize_library_function(&mut object, true);
            let id = self.objects.push(object);
            self.library.insert(name.to_owned(), id);
            id
        });
        let callee = self.object(id, span);
        Some(self.call(callee, arguments, span))
    }

    /// The operations that a call to a library function comes to, if it need not be a call.
    pub(in crate::check) fn expand_known_call(
        &mut self,
        function: ObjectId,
        values: &[ExprId],
        span: Span,
    ) -> Option<ExprId> {
        let object =
            Some(&self.objects[function]).filter(|object| object.is_builtin && object.linkage == Linkage::External)?;
        let (known, declared) = (find(&object.name)?, self.types.signature(object.ty)?.result);
        let Signature { params, result, .. } = self.types.signature(object.library_type?)?.clone();
        let converts = |(&value, &param): (&ExprId, &Ty)| self.converts_plainly(self.ty(value), param);
        if values.len() != params.len()
            || !values.iter().zip(&params).all(converts)
            || !(self.types.is_void(declared) || self.converts_plainly(result, declared))
        {
            return None;
        }
        let values: Vec<ExprId> = values.iter().zip(params).map(|(&value, param)| self.convert(value, param)).collect();
        let mut lets = Lets::default();
        let value = self.expansion(&mut lets, known, &values, span)?;
        let value = self.bind(lets, value);
        let value = self.convert(value, declared);
        Some(self.spanning(value, span))
    }

    fn converts_plainly(&self, from: Ty, to: Ty) -> bool {
        (self.types.is_arithmetic(from) && self.types.is_arithmetic(to))
            || (self.types.is_pointer(from) && self.types.value_type(from) == self.types.value_type(to))
    }

    /// Whether `sqrt` must stay a call, for the optimiser to split. The library's own needs the bare operation.
    fn may_set_errno(&self, value: ExprId) -> bool {
        let is_positive = self.folded(value).is_some_and(|bits| bits >> (self.types.bits(self.ty(value)) - 1) == 0);
        self.options.math_errno && self.options.builtins && !is_positive
    }

    fn expansion(&mut self, lets: &mut Lets, known: Known, values: &[ExprId], span: Span) -> Option<ExprId> {
        Some(match (known.stem, values) {
            ("memcpy" | "memmove", _) => {
                self.intrinsic(Intrinsic::Copy { may_overlap: known.stem == "memmove" }, values, Ty::VOID_POINTER, span)
            }
            ("memset", &[to, value, size]) => {
                let byte = self.convert(value, Ty::UNSIGNED_CHAR);
                self.intrinsic(Intrinsic::Fill, &[to, byte, size], Ty::VOID_POINTER, span)
            }
            ("strlen", &[string]) => self.number(self.types.size_type(), self.string_bytes(string)?.len() as i128),
            ("strcmp", &[left, right]) => {
                self.number(Ty::INT, self.string_bytes(left)?.cmp(self.string_bytes(right)?) as i128)
            }
            ("alloca", &[size]) if self.is_in_function() => self.alloca(size, self.types.model.max_align()),
            ("abs" | "labs" | "llabs" | "imaxabs", &[value]) => {
                let value = self.share(lets, value);
                let (is_negative, negated) = (self.combine_number(Op::SLt, value, 0), self.negate(value));
                self.choose(is_negative, negated, value)
            }
            ("ceil" | "floor" | "trunc" | "round" | "rint" | "nearbyint", &[value]) if self.options.optimize => {
                // Rounding a widened `float` gives a `float`, and the narrower function is quicker.
                let ExprKind::Unary(Op::FConvert, narrow, _) = *self.kind(value) else { return None };
                (known.real != Ty::FLOAT).then(|| self.call_library(&format!("{}f", known.stem), &[narrow], span))??
            }
            ("fabs", &[value]) => self.apply(Op::FAbs, value, known.real),
            ("sqrt", &[value]) if !self.may_set_errno(value) => self.apply(Op::FSqrt, value, known.real),
            ("fmin", &[left, right]) => self.combine(Op::FMin, left, right),
            ("fmax", &[left, right]) => self.combine(Op::FMax, left, right),
            ("copysign", &[magnitude, sign]) => {
                let (magnitude, sign) = (self.float_bits(magnitude), self.float_bits(sign));
                let top = 1 << (self.types.bits(known.real) - 1);
                let (magnitude, sign) =
                    (self.combine_number(Op::And, magnitude, top - 1), self.combine_number(Op::And, sign, top));
                let bits = self.combine(Op::Or, magnitude, sign);
                self.apply(Op::Bitcast, bits, known.real)
            }
            ("creal" | "cimag", &[value]) => self.part(value, known.stem == "cimag", span),
            ("conj", &[value]) => self.negate_complex(value, false),
            _ => return None,
        })
    }
}
