//! The files of an extracted project.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

use anyhow::{Result, anyhow, bail};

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

/// The folder must be vacant, and is left so after a failure.
pub fn write(folder: &Path, snapshot: Snapshot, options: &Options, device: &str) -> Result<()> {
    let (is_new, mut files) = (!folder.exists(), Vec::new());
    let written = each_file(folder, snapshot, options, device, |name, bytes| {
        let path = folder.join(name);
        files.push(path.clone());
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, bytes))
            .map_err(|cause| {
                anyhow!("cannot write {}: {cause}; choose another place with -o", path.display())
            })
    });
    written.inspect_err(|_| {
        files.iter().for_each(|file| drop(fs::remove_file(file)));
        let parents = files.iter().filter_map(|file| file.parent()).filter(|it| *it != folder);
        parents.chain(is_new.then_some(folder)).for_each(|made| drop(fs::remove_dir(made)));
    })
}

fn each_file(
    folder: &Path,
    mut snapshot: Snapshot,
    options: &Options,
    device: &str,
    mut put: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let mut digest = DefaultHasher::new();
    // Another copy of the same launch may have been edited.
    std::path::absolute(folder)?.hash(&mut digest);
    let mut write = |name: &str, bytes: &[u8]| {
        digest.write(bytes);
        put(name, bytes)
    };
    let code = Code::of(&snapshot, options, device)?;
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
    put("Cargo.toml", manifest(snapshot.launch, digest.finish(), checkout()).as_bytes())
}

/// The folder of the crate `clforge` that this was built with, if it is still there.
pub fn checkout() -> Option<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("clforge");
    let folder = Some(folder).filter(|folder| folder.join("Cargo.toml").is_file())?;
    folder.into_os_string().into_string().ok().filter(|path| !path.contains(char::is_control))
}

/// Within one target folder, Cargo would take a project for an earlier one of the same name and version.
fn manifest(launch: u64, digest: u64, checkout: Option<String>) -> String {
    let version = env!("CARGO_PKG_VERSION");
    // A version alone would fetch whatever has that name in a registry.
    let path = checkout.unwrap_or_else(|| "CHECKOUT/crates/clforge".to_owned());
    let path = path.replace('\\', "\\\\").replace('"', "\\\"");
    format!(
        "[package]\nname = \"launch-{launch}\"\nversion = \"0.0.0+{digest:016x}\"\n\
         edition = \"2024\"\npublish = false\n\n\
         [dependencies]\n\
         # The path must lead to a copy of clforge's source. `git = \"URL\"` can stand in its place.\n\
         clforge = {{ version = \"{version}\", path = \"{path}\" }}\n\n\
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
        let dependency = dependency(&manifest(1, 0, Some(path.to_owned())));
        assert_eq!(dependency["path"].as_str(), Some(path));
    }

    #[test]
    fn without_a_checkout_nothing_comes_from_a_registry() {
        assert!(dependency(&manifest(1, 0, None)).contains_key("path"));
    }
}
