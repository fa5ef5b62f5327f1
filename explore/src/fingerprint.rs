//! Digests of all that results depend on, so that rows from different inputs are never mixed.

use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3;
use zsim_diag::Report;
use zsim_driver::{Compiler, Input, Stage};
use zsim_isa::Machine;

use crate::{Program, Sweep};

fn digest(value: impl Hash) -> String {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.digest())
}

impl Sweep {
    /// Of the command line alone, so that the same command finds its journal again.
    pub(crate) fn request_fingerprint(&self) -> String {
        let Sweep { space, programs, options, arguments, function, max_cycles, exit_status, check, input: _ } = self;
        digest(format!("{:?}", (space, programs, options, arguments, function, max_cycles, exit_status, check)))
    }

    /// Of the whole sweep, which its shards must share. It fails if no machine is legal or a file cannot be read.
    pub(crate) fn fingerprint(&self) -> Result<String, Report> {
        let first = self.space.first_machine()?;
        let bases = self.space.bases().into_iter().map(|base| Machine::load(base, &[]).ok().map(|it| it.to_bytes()));
        let mut programs = Vec::new();
        for program in &self.programs {
            program.inputs().iter().try_for_each(|input| input.read().map(drop))?;
            programs.push(self.row_fingerprint(program, &first));
        }
        Ok(digest((self.request_fingerprint(), bases.collect::<Vec<_>>(), programs)))
    }

    /// Of a machine, and of a program as that machine sees it, headers included.
    pub(crate) fn row_fingerprint(&self, program: &Program, machine: &Machine) -> String {
        let inputs = program.inputs();
        let files: Vec<Option<Vec<u8>>> = inputs.iter().map(|it| it.read().ok().map(|text| text.to_vec())).collect();
        let (assembly, sources): (Vec<_>, _) =
            inputs.into_iter().filter(Input::is_source).partition(Input::is_assembly);
        let compiler = Compiler::new(machine, &self.options);
        let stages = [(sources, Stage::Preprocessed { markers: false }), (assembly, Stage::Object)];
        let units = stages.iter().flat_map(|(inputs, stage)| compiler.translate(inputs, *stage));
        let texts: Vec<_> = units.flatten().map(|unit| unit.ok().map(|unit| unit.bytes)).collect();
        digest((env!("CARGO_PKG_VERSION"), machine.to_bytes(), files, texts, &self.input))
    }
}
