//! CMSIS-DSP's portable C, as it is built for a core without Arm's extensions.

use std::process::Command;

use anyhow::Result;

use super::{Build, Row, Side, native, program};
use crate::packages::python_source;
use crate::process::output;

/// The folders of `Source`, each with its files by name, less `arm_` and `.c`.
const FILES: [(&str, &str); 7] = [
    ("BasicMathFunctions", "add_q15 dot_prod_q15 dot_prod_q31 scale_q31"),
    ("CommonTables", "common_tables const_structs"),
    ("ComplexMathFunctions", "cmplx_mult_cmplx_q15"),
    (
        "FilteringFunctions",
        "biquad_cascade_df1_q15 biquad_cascade_df1_q31 conv_q15 correlate_q31 fir_q15 fir_q31 lms_q15",
    ),
    ("MatrixFunctions", "mat_mult_q31"),
    ("StatisticsFunctions", "power_q31"),
    ("TransformFunctions", "bitreversal bitreversal2 cfft_q15 cfft_q31 cfft_radix4_q15 cfft_radix4_q31"),
];

/// The cycles of one call of each kernel: those of a run with two, less those of a run with one.
pub(super) fn measure(sides: &[Side; 2]) -> Result<Vec<Row>> {
    let folder = python_source("cmsisdsp", "1.10.3")?;
    let mut sources = Vec::new();
    for (group, files) in FILES {
        sources.extend(files.split_whitespace().map(|file| folder.join(format!("Source/{group}/arm_{file}.c"))));
    }
    let headers = vec![folder.join("Include"), folder.join("PrivateInclude")];
    // The macro stands for any compiler without Arm's own headers.
    let program = program("cmsis", "cmsis.c", sources, headers, &["-D__GNUC_PYTHON__"]);

    let native = native(&program, &[])?;
    let builds = [sides[0].build(&program, &[])?, sides[1].build(&program, &[])?];
    let mut rows = Vec::new();
    for kernel in output(&mut Command::new(&native))?.lines() {
        let one_call = |build: &Build| -> Result<u64> {
            Ok(build.cycles(&native, &[kernel, "2"])? - build.cycles(&native, &[kernel, "1"])?)
        };
        rows.push(Row { name: kernel.to_owned(), cycles: [one_call(&builds[0])?, one_call(&builds[1])?] });
    }
    Ok(rows)
}
