//! Sets the preprocessor up for one source file.

use zsim_diag::{Report, Sink};
use zsim_front::Standard;
use zsim_preprocess::Preprocessed;

use crate::{Compiler, Folder, Input, Language};

const HEADERS: Folder = Folder::Embedded {
    label: "<zsim>/include",
    system: true,
    read: |name| zsim_runtime::header(name).map(|file| file.bytes),
};

fn header_names() -> Vec<&'static str> {
    zsim_runtime::headers().iter().map(|file| file.path).collect()
}

/// `__DATE__` is fixed, so that the same input gives the same bytes, unless the build says when it is.
fn epoch() -> u64 {
    std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse().ok()).unwrap_or(0)
}

impl Compiler<'_> {
    fn search_path(&self) -> Vec<Folder> {
        let mut folders = self.options.folders.clone();
        folders.sort_by_key(|folder| match folder {
            Folder::Quoted(_) => 0,
            Folder::User(_) | Folder::Embedded { .. } => 1,
            Folder::System(_) => 2,
        });
        folders.extend((!self.options.no_standard_headers).then_some(HEADERS));
        folders.extend(self.options.last_folders.iter().cloned());
        folders
    }

    pub(crate) fn preprocess(
        &self,
        input: &Input,
        for_printing: bool,
        sink: &mut Sink,
    ) -> Result<Preprocessed, Report> {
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
        let settings = zsim_preprocess::Options {
            keywords: zsim_front::KEYWORDS,
            predefined,
            command_line: &command_line,
            supports: Some(&|query, name| zsim_front::supports(self.machine, query, name)),
            folders: &self.search_path(),
            standard_headers: Some(header_names),
            assembly,
            for_printing,
            trigraphs: options.trigraphs || !language.gnu && language.standard < Standard::C23,
            c89_comments: !language.gnu && language.standard == Standard::C89,
            true_is_keyword: language.standard == Standard::C23,
            missing_headers_are_generated: options.missing_headers_are_generated,
            list_macros: options.list_macros,
            epoch: epoch(),
        };
        Ok(zsim_preprocess::preprocess(&input.name(), input.read()?, &settings, sink))
    }
}
