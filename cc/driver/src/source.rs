//! Reads one source file: into tokens, into IR, or into an object if it is assembly.

use std::path::PathBuf;

use zsim_asm::Object;
use zsim_diag::{Report, Sink};
use zsim_front::Standard;
use zsim_ir::{Interlock, Module, text};
use zsim_preprocess::Preprocessed;
use zsim_preprocess::warning::MISSING_FOLDER;

use crate::compiler::Unit;
use crate::dependencies::{digests_so_far, with_digests};
use crate::{Compiler, Folder, Input, Language, Options};

const HEADERS: Folder = Folder::Embedded {
    label: zsim_runtime::HEADER_LABEL,
    system: true,
    read: |name| zsim_runtime::header(name).map(|file| file.bytes),
};

fn header_names() -> Vec<&'static str> {
    zsim_runtime::headers().iter().map(|file| file.path).collect()
}

/// `__DATE__` is fixed, so that the same input gives the same bytes, unless the build says when it is.
pub fn source_date() -> u64 {
    std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse().ok()).unwrap_or(0)
}

impl Options {
    /// The folders in which headers are looked for, in order.
    pub fn search_path(&self) -> Vec<Folder> {
        let mut folders = self.folders.clone();
        folders.sort_by_key(|folder| match folder {
            Folder::Quoted(_) => 0,
            Folder::User(_) | Folder::Embedded { .. } => 1,
            Folder::System(_) => 2,
        });
        folders.extend((!self.no_standard_headers).then_some(HEADERS));
        folders.extend(self.last_folders.iter().cloned());
        // A folder that came twice would lead `#include_next` back to the same header.
        let mut seen = rustc_hash::FxHashSet::default();
        folders.retain(|folder| {
            matches!(folder, Folder::Quoted(_)) || folder.path().is_none_or(|path| seen.insert(path.to_owned()))
        });
        folders
    }
}

impl Compiler<'_> {
    fn preprocess(&self, input: &Input, for_printing: bool, sink: &mut Sink) -> Result<Preprocessed, Report> {
        let (options, language) = (self.options, &self.options.language);
        let (assembly, has_macros) = (input.is_assembly(), input.language != Language::PreprocessedC);
        let predefined = match has_macros && !options.no_predefined_macros {
            true => self.predefined.get_or_init(|| zsim_front::predefined_macros(self.machine, &options.front())),
            false => "",
        };
        let command_line = match (has_macros, assembly) {
            (false, _) => String::new(),
            (true, false) => options.directives.clone(),
            (true, true) => format!("#define __ASSEMBLER__ 1\n{}", options.directives),
        };
        for path in options.folders.iter().filter_map(Folder::path).filter(|path| !path.is_dir()) {
            let message = format!("there is no folder '{}' to look for headers in", path.display());
            sink.emit(
                &Default::default(),
                zsim_diag::Diagnostic::warning(MISSING_FOLDER, zsim_diag::Span::NONE, message),
            );
        }
        let settings = zsim_preprocess::Options {
            keywords: zsim_front::KEYWORDS,
            predefined,
            command_line: &command_line,
            supports: Some(&|query, name| zsim_front::supports(self.machine, query, name)),
            folders: &options.search_path(),
            standard_headers: Some(header_names),
            assembly,
            for_printing,
            trigraphs: options.trigraphs || !language.gnu && language.standard < Standard::C23,
            c89_comments: !language.gnu && language.standard == Standard::C89,
            before_c99: language.standard < Standard::C99,
            before_c23: language.standard < Standard::C23,
            true_is_keyword: language.standard == Standard::C23,
            unsigned_char: language.unsigned_char,
            missing_headers_are_generated: options.missing_headers_are_generated,
            list_macros: options.list_macros,
            keep_comments: options.keep_comments && for_printing && !assembly,
            prefixes: Some(&options.macro_prefixes),
            epoch: source_date(),
        };
        Ok(zsim_preprocess::preprocess(&input.name(), input.read()?, &settings, sink))
    }

    /// Runs a reader, and fails with all its messages if any is an error.
    fn with_sink<T>(
        &self,
        read: impl FnOnce(&mut Sink, &mut Vec<(PathBuf, bool)>) -> Result<Option<T>, Report>,
    ) -> Result<Unit<T>, Report> {
        let (mut sink, mut headers) = (Sink::new(self.options.warnings.clone()), Vec::new());
        let code = read(&mut sink, &mut headers)?.filter(|_| !sink.has_errors());
        let warnings = sink.finish();
        match code {
            Some(code) => Ok(Unit { headers, warnings, ..Unit::new(code) }),
            None => Err(warnings),
        }
    }

    pub(crate) fn preprocessed_text(&self, input: &Input, markers: bool) -> Result<Unit<Vec<u8>>, Report> {
        self.with_sink(|sink, headers| {
            if matches!(input.language, Language::Assembly | Language::Llvm | Language::Ir) {
                return Ok(Some(input.read()?.to_vec()));
            }
            let mut unit = self.preprocess(input, true, sink)?;
            *headers = std::mem::take(&mut unit.dependencies);
            Ok(Some(if self.options.list_macros { unit.macros } else { unit.to_text(markers) }))
        })
    }

    pub(crate) fn read_assembly(&self, input: &Input) -> Result<Unit<Object>, Report> {
        let text = self.preprocessed_text(input, true)?;
        text.then(|text| {
            let mut object = self.options.assembler_options().assemble_text(&input.name(), &text, self.machine)?;
            crate::printf_parts::request_for_object(&mut object);
            Ok(with_digests(object, &digests_so_far()))
        })
    }

    /// Unoptimised IR, from C or from either kind of IR text.
    pub(crate) fn read_module(&self, input: &Input) -> Result<Unit<Module>, Report> {
        let mut unit = self.with_sink(|sink, headers| match input.language {
            Language::C | Language::PreprocessedC => {
                let mut unit = self.preprocess(input, false, sink)?;
                *headers = std::mem::take(&mut unit.dependencies);
                let mut module = zsim_front::translate(&unit, self.machine, &self.options.front(), sink);
                if let Some(module) = &mut module {
                    self.report_diagnosed_calls(module, &unit.sources, sink);
                }
                Ok(module)
            }
            Language::Llvm => {
                zsim_llvm::read(&input.name(), input.read()?, self.machine.model, Interlock::of(self.machine)).map(Some)
            }
            Language::Ir => text::read(&input.name(), &input.read()?, self.machine.model).map(Some),
            _ => Err(Report::error(format!("'{}' has no IR: only .c, .ll and .zir files do", input.name()))),
        })?;
        // The front end restricts each function itself, since an attribute can overrule the flags.
        if matches!(input.language, Language::Llvm | Language::Ir) {
            unit.code.restrict(&self.options.restrictions());
        }
        for path in unit.code.debug.files.values_mut() {
            *path = self.options.debug_prefixes.apply(path).into();
        }
        if self.options.keep_globals {
            let Module { symbols, data, .. } = &mut unit.code;
            symbols
                .iter_mut()
                .for_each(|(symbol, info)| info.used |= data[symbol].as_ref().is_some_and(|data| !data.read_only));
        }
        crate::printf_parts::request_for_module(&mut unit.code);
        Ok(unit)
    }
}
