//! A file to compile or link, on disk or in memory.

use std::path::{Path, PathBuf};

use zsim_diag::{Context, MAX_SOURCE_BYTES, Report, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    /// C in which no macro is predefined.
    PreprocessedC,
    Assembly,
    /// Assembly that goes through the C preprocessor.
    AssemblyWithMacros,
    Llvm,
    /// The text form of our own IR.
    Ir,
    /// An object or an archive.
    Binary,
    /// An archive whose members are all linked, needed or not.
    WholeArchive,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    pub language: Language,
    contents: Option<Text>,
}

impl Language {
    /// As in gcc, any file that is not known to be source goes to the linker.
    fn of_path(path: &Path) -> Language {
        match path.extension().and_then(|extension| extension.to_str()).unwrap_or("") {
            "c" | "C" | "h" | "H" => Language::C,
            "i" => Language::PreprocessedC,
            "s" | "asm" | "ASM" => Language::Assembly,
            "S" | "sx" => Language::AssemblyWithMacros,
            "ll" => Language::Llvm,
            "zir" => Language::Ir,
            _ => Language::Binary,
        }
    }

    /// The operand of `-x`.
    pub fn named(name: &str) -> Option<Language> {
        Some(match name {
            "c" | "c-header" => Language::C,
            "cpp-output" => Language::PreprocessedC,
            "assembler" => Language::Assembly,
            "assembler-with-cpp" => Language::AssemblyWithMacros,
            "ir" | "llvm" => Language::Llvm,
            "zir" => Language::Ir,
            _ => return None,
        })
    }
}

impl Input {
    /// A file whose extension gives its language.
    pub fn file(path: impl Into<PathBuf>) -> Input {
        let path = path.into();
        Input { language: Language::of_path(&path), path, contents: None }
    }

    /// Contents that stand for a file of this name.
    pub fn memory(name: impl Into<PathBuf>, contents: impl Into<Text>) -> Input {
        Input { contents: Some(contents.into()), ..Input::file(name) }
    }

    pub fn is_source(&self) -> bool {
        !matches!(self.language, Language::Binary | Language::WholeArchive)
    }

    pub fn is_assembly(&self) -> bool {
        matches!(self.language, Language::Assembly | Language::AssemblyWithMacros)
    }

    /// Whether it becomes IR.
    pub fn has_ir(&self) -> bool {
        self.is_source() && !self.is_assembly()
    }

    pub fn is_on_disk(&self) -> bool {
        self.contents.is_none()
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn read(&self) -> Result<Text, Report> {
        self.contents.clone().map_or_else(|| self.read_owned().map(Text::from), Ok)
    }

    pub(crate) fn read_owned(&self) -> Result<Vec<u8>, Report> {
        if let Some(contents) = &self.contents {
            return Ok(contents.to_vec());
        }
        zsim_files::read_at_most(&self.path, MAX_SOURCE_BYTES).with_context(|| format!("cannot read '{}'", self.name()))
    }
}
