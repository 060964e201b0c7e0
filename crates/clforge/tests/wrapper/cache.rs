//! The cache of binaries.

use std::fs;
use std::path::{Path, PathBuf};

use clforge::{Compiler, ErrorKind, Queue};
use clforge_mock::Steer;
use clforge_test_support::{Driver, example, require, run};

use crate::support::*;

const SOURCE: &str = "kernel void nothing() {}";

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_key_is_source_options_device_and_driver() {
    with_mock(&[], |mock| {
        let (queue, folder) = (Queue::open()?, tempfile::tempdir().unwrap());
        let compiler = Compiler::new(queue.context()).cache(folder.path().join("a/b é"))?;
        let hits = |compiler: &Compiler, source| {
            [(); 2].map(|()| compiler.build(source).unwrap().was_cached())
        };
        assert_eq!(hits(&compiler, SOURCE), [false, true]);
        assert_eq!(hits(&compiler, "kernel void other() {}"), [false, true]);
        assert_eq!(hits(&compiler.clone().options("-w"), SOURCE), [false, true]);
        for name in ["CL_DEVICE_NAME", "CL_DRIVER_VERSION"] {
            mock.steer(Steer::Answer(name.into(), b"another\0".into()));
            assert_eq!(hits(&compiler, SOURCE), [false, true], "{name}");
        }
        for source in [
            "# inc\\\nlude \"changes.h\"",
            "# inc\\ \r\nlude \"changes.h\"",
            "#/* a\n# b */ include \"changes.h\"",
            "%:include \"changes.h\"",
            "??=include \"changes.h\"",
            "#import \"changes.h\"",
            "#if __has_include(\"changes.h\")",
        ] {
            assert_eq!(hits(&compiler, source), [false, false], "{source}");
        }
        assert_eq!(hits(&compiler.clone().options("-imacros changes.h"), SOURCE), [false, false]);
        assert_eq!(hits(&compiler, "#define N 4 // includes the edge"), [false, true]);

        mock.steer(Steer::Fail("clCreateProgramWithBinary".into(), -42));
        assert_eq!(hits(&compiler, SOURCE), [false, false]);
        Ok(())
    });
}

#[test]
fn a_damaged_entry_never_reaches_the_driver_and_is_replaced() {
    with_mock(&[], |mock| {
        let (queue, folder) = (Queue::open()?, tempfile::tempdir().unwrap());
        let compiler = Compiler::new(queue.context()).cache(&folder)?;
        compiler.build("kernel void other() {}")?;
        let [other] = &entries(folder.path())[..] else { panic!("one entry") };
        let of_another_key = fs::read(other).unwrap();
        fs::remove_file(other).unwrap();
        compiler.build(SOURCE)?;
        let [entry] = &entries(folder.path())[..] else { panic!("one entry") };

        let whole = fs::read(entry).unwrap();
        let cut = (0..whole.len()).step_by(7).map(|length| whole[..length].to_vec());
        let flipped = (0..whole.len()).rev().step_by(7).map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x80;
            bytes
        });
        for damaged in cut.chain(flipped).chain([of_another_key]) {
            fs::write(entry, damaged).unwrap();
            received(mock);
            assert!(!compiler.build(SOURCE)?.was_cached());
            assert!(!received(mock).contains(&"clCreateProgramWithBinary".into()));
            assert!(compiler.build(SOURCE)?.was_cached());
        }

        let not_a_folder = Compiler::new(queue.context()).cache(entry);
        fails(not_a_folder, ErrorKind::System, &[entry.to_str().unwrap(), "another folder"]);
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn a_folder_that_anyone_can_write_to_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    with_mock(&[], |_| {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o1777)).unwrap();
        let open = Compiler::new(Queue::open()?.context()).cache(&folder);
        fails(open, ErrorKind::System, &["every user can write", "another folder"]);
        Ok(())
    });
}

#[test]
fn processes_share_a_folder() {
    let (pocl, folder) = (require!(Driver::Pocl.environment()), tempfile::tempdir().unwrap());
    let program = example("clforge", "binary_cache");
    let build = || run(pocl.command(&program).arg(folder.path())).stdout;
    let outputs = std::thread::scope(|threads| {
        [(); 3].map(|()| threads.spawn(build)).map(|thread| thread.join().unwrap())
    });
    assert!(outputs.iter().any(|output| output.starts_with("compiled")), "{outputs:?}");
    assert_eq!(entries(folder.path()).len(), 1);
    assert!(build().starts_with("loaded"));
}
