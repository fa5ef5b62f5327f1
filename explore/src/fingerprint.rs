//! Digests of all that results depend on, so that rows from different inputs are never mixed.
//!
//! The files come from the record of what was read, so nothing here knows how one file can name another.

use std::collections::BTreeMap;
use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3;
use zsim_diag::Result;
use zsim_driver::{Compiler, Input, Stage};
use zsim_files::FileRead;
use zsim_isa::Machine;

use crate::{Program, Sweep};

/// Paths, each with a digest of what its file held.
pub(crate) type FileDigests = BTreeMap<String, String>;

pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.digest())
}

pub(crate) fn file_digests(files: &[FileRead]) -> FileDigests {
    files.iter().map(|file| (file.path.to_string_lossy().into_owned(), format!("{:016x}", file.digest))).collect()
}

/// Whether these files still hold what they did.
pub(crate) fn are_unchanged(files: &FileDigests) -> bool {
    let (_, now) = zsim_files::record(|| files.keys().try_for_each(|path| zsim_files::read(path).map(drop)));
    file_digests(&now) == *files
}

/// What all the shards of a sweep must share.
pub(crate) struct SweepFingerprint {
    pub digest: String,
    /// Of the part that every row depends on: the command, its inputs, and the build of zsim.
    pub conditions: String,
    /// The files that `digest` covers. A row can read more, such as a header that only its machine includes.
    pub files: FileDigests,
}

impl Sweep {
    /// Of the command line alone, so that the same command finds its journal again.
    pub(crate) fn request_fingerprint(&self) -> String {
        let Sweep {
            space,
            programs,
            flags,
            arguments,
            function,
            max_cycles,
            exit_status,
            check,
            options: _,
            input: _,
            stimulus: _,
        } = self;
        digest(format!("{:?}", (space, programs, flags, arguments, function, max_cycles, exit_status, check)))
    }

    /// It fails if no machine is legal, or a program's file cannot be read.
    pub(crate) fn fingerprint(&self) -> Result<SweepFingerprint> {
        let first = self.space.first_machine()?;
        let (readable, mut files) = zsim_files::record(|| {
            for base in self.space.bases() {
                // One that is not legal by itself is read all the same.
                Machine::load(base, &[]).ok();
            }
            self.programs.iter().flat_map(|program| &program.inputs).try_for_each(|input| input.read().map(drop))
        });
        readable?;
        for program in &self.programs {
            files.extend(self.files_found_by_preprocessing(program, &first));
        }

        let files = file_digests(&files);
        let date = zsim_driver::source_date();
        let conditions = digest((
            self.request_fingerprint(),
            &self.input,
            &self.stimulus,
            zsim_files::digest_of_this_program()?,
            date,
        ));
        Ok(SweepFingerprint { digest: digest((&conditions, &files)), conditions, files })
    }

    /// Of a machine, and of the files that a program's `#include` lines lead to now on that machine.
    pub(crate) fn row_fingerprint(&self, sweep: &SweepFingerprint, program: &Program, machine: &Machine) -> String {
        let files = file_digests(&self.files_found_by_preprocessing(program, machine));
        digest((&sweep.conditions, machine.to_bytes(), files))
    }

    /// Assembly is assembled too, since it has directives of its own that read files.
    fn files_found_by_preprocessing(&self, program: &Program, machine: &Machine) -> Vec<FileRead> {
        let sources = program.inputs.iter().filter(|input| input.is_source()).cloned();
        let (assembly, others): (Vec<Input>, Vec<Input>) = sources.partition(Input::is_assembly);
        let compiler = Compiler::new(machine, &self.options);
        // The row reports any errors when it is built.
        compiler.translate(&others, Stage::Preprocessed { markers: false }).ok();
        compiler.translate(&assembly, Stage::Object).ok();
        compiler.take_dependencies().files
    }
}
