use std::fs::{self, File};
use std::time::SystemTime;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::*;

fn generated(body: &str) -> String {
    format!("// {MARKER}\n{body}\n")
}

fn files(names: &[&str]) -> Files {
    names.iter().map(|name| (name.to_string(), generated(name))).collect()
}

fn changes(changed: &[&str], missing: &[&str], orphaned: &[&str]) -> Changes {
    let list = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    Changes { changed: list(changed), missing: list(missing), orphaned: list(orphaned) }
}

fn folder_with(names: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    write(folder.path(), &files(names)).unwrap();
    folder
}

fn put(dir: &Path, name: &str, text: &str) {
    let path = dir.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Every file under `dir`, and every empty folder.
fn contents(dir: &Path) -> Files {
    let entries = WalkDir::new(dir).min_depth(1).into_iter().map(|entry| entry.unwrap());
    entries
        .filter(|entry| fs::read_dir(entry.path()).map_or(true, |mut inner| inner.next().is_none()))
        .map(|entry| {
            let name = entry.path().strip_prefix(dir).unwrap().to_str().unwrap().replace('\\', "/");
            (name, fs::read_to_string(entry.path()).unwrap_or_default())
        })
        .collect()
}

#[track_caller]
fn assert_refused(dir: &Path, files: &Files, cause: &str) {
    let before = contents(dir);
    let message = write(dir, files).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
    assert_eq!(contents(dir), before);
}

#[test]
fn a_new_folder_gets_exactly_the_files() {
    let parent = TempDir::new().unwrap();
    let (dir, files) = (parent.path().join("new/out"), files(&["a/src/lib.rs", "b.md"]));
    assert_eq!(check(&dir, &files).unwrap(), changes(&[], &["a/src/lib.rs", "b.md"], &[]));
    assert!(!dir.exists());
    write(&dir, &files).unwrap();
    assert_eq!(contents(&dir), files);
    assert!(check(&dir, &files).unwrap().is_empty());
}

#[test]
fn check_foretells_what_write_does() {
    let folder = folder_with(&["a/edited.rs", "a/same.rs", "old/src/b.md", "b.md"]);
    put(folder.path(), "a/edited.rs", &generated("a/EDITED.rs"));
    let (before, files) =
        (contents(folder.path()), files(&["a/edited.rs", "a/new.rs", "a/same.rs", "b.md"]));
    let expected = changes(&["a/edited.rs"], &["a/new.rs"], &["old/src/b.md"]);
    assert_eq!(check(folder.path(), &files).unwrap(), expected);
    assert_eq!(contents(folder.path()), before);
    assert_eq!(write(folder.path(), &files).unwrap(), expected);
    assert_eq!(contents(folder.path()), files);
}

#[test]
fn an_unchanged_file_keeps_its_time() {
    let folder = folder_with(&["same.rs"]);
    let path = folder.path().join("same.rs");
    File::options().write(true).open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    write(folder.path(), &files(&["same.rs", "new.rs"])).unwrap();
    assert_eq!(fs::metadata(path).unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
}

#[test]
fn nothing_but_orphans_is_removed() {
    let folder = folder_with(&["lib.rs", "old/orphan.rs"]);
    put(folder.path(), "old/notes.txt", &format!("Mine. Theirs begin with\n{MARKER}"));
    put(folder.path(), "a/target/package/lib.rs", &generated(""));
    put(folder.path(), ".git/lib.rs", &generated(""));
    fs::create_dir(folder.path().join("empty")).unwrap();
    let mut expected = contents(folder.path());
    expected.remove("old/orphan.rs").unwrap();
    write(folder.path(), &files(&["lib.rs"])).unwrap();
    assert_eq!(contents(folder.path()), expected);
}

#[test]
fn another_output_further_down_is_spared() {
    let folder = folder_with(&["generated/a/lib.rs", "generated/a/older.rs"]);
    let written = write(folder.path(), &files(&["a/lib.rs"])).unwrap();
    assert_eq!(written, changes(&[], &["a/lib.rs"], &[]));
    assert!(check(folder.path(), &files(&["a/lib.rs"])).unwrap().is_empty());
}

#[test]
fn somebodys_project_is_not_overwritten() {
    let folder = folder_with(&["vendor/copied.rs"]);
    put(folder.path(), "README.md", "# My project");
    assert_refused(folder.path(), &files(&["README.md", "a/lib.rs"]), "README.md: this file would");
}

#[test]
fn damaged_files_in_real_output_are_repaired() {
    let names = ["binary.rs", "emptied.rs", "whole.rs"];
    let folder = folder_with(&names);
    fs::write(folder.path().join("binary.rs"), b"\xff\xfe\0").unwrap();
    put(folder.path(), "emptied.rs", "");
    assert_eq!(write(folder.path(), &files(&names)).unwrap().changed, names[..2]);
    assert_eq!(contents(folder.path()), files(&names));
}

#[test]
fn an_orphan_makes_way_for_a_folder() {
    let folder = folder_with(&["a"]);
    write(folder.path(), &files(&["a/lib.rs"])).unwrap();
    assert_eq!(contents(folder.path()), files(&["a/lib.rs"]));
}

#[test]
fn anything_else_in_the_way_is_refused() {
    let folder = folder_with(&["lib.rs"]);
    put(folder.path(), "mine/notes", "");
    assert_refused(folder.path(), &files(&["lib.rs", "mine"]), "this is a folder");
    assert_refused(folder.path(), &files(&["mine/notes/a.rs"]), "a generated folder belongs");
    assert_refused(&folder.path().join("lib.rs"), &files(&["a.rs"]), "a folder is needed");
}

#[test]
fn an_emitters_invalid_file_is_refused() {
    let folder = TempDir::new().unwrap();
    for name in ["a/../b.rs", "a//b.rs", "target/b.rs"] {
        assert_refused(folder.path(), &files(&[name]), "plain relative path");
    }
    assert_refused(folder.path(), &Files::from([("a.rs".into(), "//\n".into())]), MARKER);
}

/// A name that no file system takes, which shows only in the last rename of all.
fn unwritable_name() -> String {
    format!("z/z/{}", "z".repeat(300))
}

#[test]
fn a_failure_part_way_leaves_the_old_output_whole() {
    let folder = folder_with(&["a/changed.rs", "becomes-folder", "old/orphan.rs", "same.rs"]);
    let mut files =
        files(&["becomes-folder/src/lib.rs", "new/lib.rs", "same.rs", &unwritable_name()]);
    files.insert("a/changed.rs".into(), generated("anew"));
    assert_refused(folder.path(), &files, "the old output is as it was");
}

#[test]
fn a_failure_in_a_new_folder_leaves_no_folder() {
    let parent = TempDir::new().unwrap();
    write(&parent.path().join("new/out"), &files(&["a.rs", &unwritable_name()])).unwrap_err();
    assert_eq!(contents(parent.path()), Files::new());
}

#[test]
fn what_a_killed_run_staged_is_cleared_away() {
    let folder = folder_with(&["a/lib.rs"]);
    put(folder.path(), ".staging-abc/new-0", &generated(""));
    write(folder.path(), &files(&["a/lib.rs"])).unwrap();
    assert_eq!(contents(folder.path()), files(&["a/lib.rs"]));
}

#[cfg(unix)]
#[test]
fn links_inside_the_output_are_never_followed() {
    use std::os::unix::fs::symlink;

    let (folder, outside) = (folder_with(&["lib.rs"]), folder_with(&["theirs.rs"]));
    symlink(outside.path(), folder.path().join("folder")).unwrap();
    symlink(outside.path().join("theirs.rs"), folder.path().join("file.rs")).unwrap();
    assert!(write(folder.path(), &files(&["lib.rs"])).unwrap().is_empty());
    assert_refused(folder.path(), &files(&["lib.rs", "folder/theirs.rs"]), "through a link");

    write(folder.path(), &files(&["lib.rs", "file.rs"])).unwrap();
    assert!(!folder.path().join("file.rs").is_symlink());
    assert_eq!(contents(outside.path()), files(&["theirs.rs"]));
}

#[cfg(unix)]
#[test]
fn the_output_itself_may_be_a_link() {
    let (parent, real) = (TempDir::new().unwrap(), folder_with(&["old.rs"]));
    std::os::unix::fs::symlink(real.path(), parent.path().join("out")).unwrap();
    write(&parent.path().join("out"), &files(&["new.rs"])).unwrap();
    assert_eq!(contents(real.path()), files(&["new.rs"]));
}
