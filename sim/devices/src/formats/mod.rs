//! The file formats that devices read and write.

pub(crate) mod vcd;
pub(crate) mod wav;
