//! Outside programs and sources, fetched by package name from Debian, crates.io and PyPI.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{is_root, output};
use crate::workspace::{cargo, store};

/// Installs those of these Debian packages that are missing.
pub fn install(packages: &[&str]) -> Result<()> {
    let is_installed = |package: &str| {
        output(Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]))
            .is_ok_and(|status| status.starts_with("installed"))
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("installing {}", missing.join(" "));
    let is_root = is_root()?;
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", "--no-install-recommends"]);
        command
    };
    output(apt().arg("update"))?;
    output(apt().arg("install").args(&missing))?;
    Ok(())
}

/// The first file or folder of a Debian package whose path ends like this.
pub fn debian_file(package: &str, ending: &str) -> Result<PathBuf> {
    install(&[package])?;
    let paths = output(Command::new("dpkg").args(["--listfiles", package]))?;
    let path = paths.lines().find(|path| path.ends_with(ending));
    path.map(PathBuf::from).with_context(|| format!("{package} has no {ending}"))
}

/// The folder in which cargo has unpacked this version of a crate.
pub fn crate_folder(name: &str, version: &str) -> Result<PathBuf> {
    let manifest = store(&format!("crates/{name}"))?.join("Cargo.toml");
    let text = format!(
        "[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n[workspace]\n\
         [dependencies]\n{name} = {{ version = \"={version}\", default-features = false }}\n"
    );
    std::fs::write(&manifest, text)?;
    let metadata = output(cargo().args(["metadata", "--format-version=1", "--manifest-path"]).arg(&manifest))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let path = package.and_then(|package| package["manifest_path"].as_str());
    Ok(PathBuf::from(path.with_context(|| format!("cargo did not fetch {name}"))?).with_file_name(""))
}

/// The folder in which this version of a Python package's source archive has been unpacked.
pub fn python_source(name: &str, version: &str) -> Result<PathBuf> {
    let downloads = store("python")?;
    let folder = downloads.join(format!("{name}-{version}"));
    if !folder.exists() {
        if output(Command::new("python3").args(["-m", "pip", "--version"])).is_err() {
            install(&["python3-pip"])?;
        }
        let scratch = tempfile::tempdir_in(&downloads)?;
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--no-deps", "--no-binary", name]).arg(format!("{name}=={version}"));
        output(pip.current_dir(scratch.path()))?;
        output(Command::new("tar").arg("-xf").arg(format!("{name}-{version}.tar.gz")).current_dir(scratch.path()))?;
        std::fs::rename(scratch.path().join(format!("{name}-{version}")), &folder)?;
    }
    Ok(folder)
}
