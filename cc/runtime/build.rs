//! Makes cargo embed the C files again when one of them changes.

fn main() {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=library");
}
