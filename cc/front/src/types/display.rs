//! Spells types as C declares them.

use zsim_preprocess::{Name, Names};

use super::{Integer, Length, Precision, Qualifiers, Rank, Ty, TypeKind, Types};

impl Qualifiers {
    /// Each qualifier, followed by a space.
    pub fn spell(self) -> String {
        let words = [
            (Qualifiers::CONST, "const "),
            (Qualifiers::VOLATILE, "volatile "),
            (Qualifiers::RESTRICT, "restrict "),
            (Qualifiers::ATOMIC, "_Atomic "),
        ];
        let text: String = words.iter().filter(|(qualifier, _)| self.has(*qualifier)).map(|&(_, word)| word).collect();
        if self.space == 0 { text } else { format!("{text}address_space({}) ", self.space) }
    }
}

impl Integer {
    fn spell(self) -> String {
        let name = match self.rank {
            Rank::Bool => return "_Bool".to_owned(),
            Rank::PlainChar => return "char".to_owned(),
            Rank::Char if self.signed => "signed char",
            Rank::Char => "char",
            Rank::Short => "short",
            Rank::Int => "int",
            Rank::Long => "long",
            Rank::LongLong => "long long",
            Rank::Precise => &format!("_BitInt({})", self.bits),
        };
        format!("{}{name}", if self.signed { "" } else { "unsigned " })
    }
}

impl Types {
    pub fn spell(&self, ty: Ty, names: &Names) -> String {
        self.declaration(ty, String::new(), names, true)
    }

    /// The type in quotes, followed by what its typedefs stand for.
    pub fn quote(&self, ty: Ty, names: &Names) -> String {
        let (written, plain) = (self.spell(ty, names), self.declaration(ty, String::new(), names, false));
        if written == plain || plain.contains("(unnamed)") {
            format!("'{written}'")
        } else {
            format!("'{written}' (aka '{plain}')")
        }
    }

    /// Declares `inner`, an abstract declarator, to have type `ty`.
    fn declaration(&self, ty: Ty, inner: String, names: &Names, typedefs: bool) -> String {
        let declare = |ty, inner| self.declaration(ty, inner, names, typedefs);
        let tagged =
            |word: &str, tag: Option<Name>| format!("{word} {}", tag.map_or("(unnamed)".into(), |tag| names.text(tag)));
        let grouped = if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let mut qualifiers = ty.qualifiers;
        let base = match (self.as_typedef(ty).filter(|_| typedefs), self.kind(ty)) {
            (Some((name, target)), _) => {
                qualifiers = qualifiers.without(target.qualifiers);
                names.text(name).into_owned()
            }
            (_, TypeKind::Pointer(target)) => {
                return declare(target, format!("*{}{inner}", qualifiers.spell()).trim_end().to_owned());
            }
            (_, TypeKind::Array(element, length)) => {
                let length = match length {
                    Length::Unknown => String::new(),
                    Length::Fixed(length) => length.to_string(),
                    Length::Variable(_) => "*".to_owned(),
                };
                return declare(element.with(qualifiers), format!("{grouped}[{length}]"));
            }
            (_, TypeKind::Function(id)) => {
                let signature = &self.signatures[id];
                let mut params: Vec<String> = signature.params.iter().map(|&ty| declare(ty, String::new())).collect();
                params.extend(signature.variadic.then(|| "...".to_owned()));
                params.extend((params.is_empty() && signature.prototyped).then(|| "void".to_owned()));
                return declare(signature.result, format!("{grouped}({})", params.join(", ")));
            }
            (_, TypeKind::Error) => "<error>".to_owned(),
            (_, TypeKind::Void) => "void".to_owned(),
            (_, TypeKind::Nullptr) => "nullptr_t".to_owned(),
            (_, TypeKind::Int(integer)) => integer.spell(),
            (_, TypeKind::Float(Precision::Float)) => "float".to_owned(),
            (_, TypeKind::Float(Precision::Double)) => "double".to_owned(),
            (_, TypeKind::Float(Precision::LongDouble)) => "long double".to_owned(),
            (_, TypeKind::Complex(part)) => format!("_Complex {}", declare(part, String::new())),
            (_, TypeKind::Vector(lane, lanes)) => format!("vector of {lanes} {}", declare(lane, String::new())),
            (_, TypeKind::Record(id)) => {
                tagged(if self.records[id].is_union { "union" } else { "struct" }, self.records[id].tag)
            }
            (_, TypeKind::Enum(id)) => tagged("enum", self.enums[id].tag),
        };
        let gap = if inner.is_empty() || inner.starts_with('[') { "" } else { " " };
        format!("{}{base}{gap}{inner}", qualifiers.spell())
    }
}
