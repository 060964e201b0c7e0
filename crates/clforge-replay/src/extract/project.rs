//! The files of an extracted project.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail};

use super::code::{Code, variable};
use super::snapshot::Snapshot;
use crate::Options;

pub fn check_vacant(folder: &Path) -> Result<()> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(false) => bail!("{} is not empty; choose a new folder", folder.display()),
        Err(error) => bail!("{}: {error}; choose a new folder", folder.display()),
    }
}

pub fn write(folder: &Path, mut snapshot: Snapshot, options: &Options, device: &str) -> Result<()> {
    let code = Code::of(&snapshot, options, device)?;
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, bytes));
        written.with_context(|| {
            format!("cannot write {}; choose a folder that has room", path.display())
        })
    };
    let names: Vec<_> =
        (0..snapshot.memory.len()).map(|position| variable(&snapshot, position)).collect();
    snapshot.contents(|position, is_after, bytes| {
        write(
            &format!("data/{}.{}", names[position], if is_after { "expected" } else { "in" }),
            bytes,
        )
    })?;
    code.files.iter().try_for_each(|(name, bytes)| write(name, bytes))?;
    write("src/main.rs", code.main.as_bytes())?;
    write("src/numbers.rs", include_bytes!("../verify/numbers.rs"))?;
    write("src/support.rs", include_bytes!("../../template/support.rs"))?;
    write(".gitignore", b"/target\n")?;
    write("Cargo.toml", manifest(snapshot.launch, checkout()).as_bytes())
}

pub const SOURCE_REMEDY: &str =
    "add `git = \"URL\"` or `path = \"CHECKOUT/crates/clforge\"` to its dependency";

/// The folder of the crate `clforge` that this was built with, if it is still there.
pub fn checkout() -> Option<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("clforge");
    let folder = Some(folder).filter(|folder| folder.join("Cargo.toml").is_file())?;
    folder.into_os_string().into_string().ok().filter(|path| !path.contains(char::is_control))
}

fn manifest(launch: u64, checkout: Option<String>) -> String {
    let version = env!("CARGO_PKG_VERSION");
    let dependency = match checkout {
        Some(path) => {
            let path = path.replace('\\', "\\\\").replace('"', "\\\"");
            format!(
                "# The path is where clforge was built. On another machine, change it, or put `git = \"URL\"` in its place.\n\
                 clforge = {{ version = \"{version}\", path = \"{path}\" }}"
            )
        }
        None => format!(
            "# To use a copy of clforge's source, {SOURCE_REMEDY}.\nclforge = {{ version = \"{version}\" }}"
        ),
    };
    format!(
        "[package]\nname = \"launch-{launch}\"\nedition = \"2024\"\npublish = false\n\n\
         [dependencies]\n{dependency}\n\n\
         # It stands alone, even within another workspace.\n[workspace]\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dependency(manifest: &str) -> toml::Table {
        let manifest: toml::Table = manifest.parse().unwrap();
        manifest["dependencies"]["clforge"].as_table().unwrap().clone()
    }

    #[test]
    fn the_path_of_the_checkout_stays_text() {
        let path = r#"/a "new" \n folder, ü #1/crates/clforge"#;
        let dependency = dependency(&manifest(1, Some(path.to_owned())));
        assert_eq!(dependency["path"].as_str(), Some(path));
    }

    #[test]
    fn without_a_checkout_the_manifest_names_the_version_and_the_remedy() {
        let manifest = manifest(1, None);
        let version = ("version".to_owned(), env!("CARGO_PKG_VERSION").into());
        assert_eq!(dependency(&manifest), toml::Table::from_iter([version]));
        assert!(manifest.contains(SOURCE_REMEDY), "{manifest}");
    }
}
